caveat: The Redshift dialect was written from its manual, and has not been tested against the service.
backslash_escapes: true
names: lower
max_name_bytes: 127

types:
  decimal: numeric({precision},{scale})
  text: character varying(65535)
  json: character varying(65535)
  uuid: character varying(36)
  binary: binary varying(1024000)
  time: time without time zone
  timestamp: timestamp without time zone
refuses: [nul, infinite_time]
first_year: 1
last_year: 9999

commit_every_ms: 60000
session: SET timezone TO 'UTC'
default_schema: SELECT current_schema()
ddl_commits: false

has_schema: SELECT 1 FROM pg_namespace WHERE nspname = {schema_literal}
columns:
  SELECT a.attname, format_type(a.atttypid, a.atttypmod)
  FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = {schema_literal} AND c.relname = {name_literal} AND a.attnum > 0 AND NOT a.attisdropped
  ORDER BY a.attnum

retype_column:
  - ALTER TABLE {table} RENAME COLUMN {column} TO _weir_former
  - ALTER TABLE {table} ADD COLUMN {column} {type}
  - UPDATE {table} SET {column} = CAST(_weir_former AS {type})
  - ALTER TABLE {table} DROP COLUMN _weir_former

load:
  csv: COPY {table} FROM {file} IAM_ROLE default FORMAT AS CSV IGNOREHEADER 1 NULL AS '' TIMEFORMAT 'auto'
  parquet: COPY {table} FROM {file} IAM_ROLE default FORMAT AS PARQUET

delete: DELETE FROM {table} WHERE ({columns}) IN (SELECT {values} FROM {stage} AS s)
update: UPDATE {table} AS t SET {assignments} FROM {stage} AS s WHERE {same_key} AND ({differs})
# A plain = ignores spaces at the end.
equals: {text: "{stored} = {value} AND OCTET_LENGTH({stored}) = OCTET_LENGTH({value})"}
differs:
  default: ({stored} <> {value} OR ({stored} IS NULL) <> ({value} IS NULL))
  text: ({stored} || '.' <> {value} || '.' OR ({stored} IS NULL) <> ({value} IS NULL))
from_hex: FROM_HEX({value})
