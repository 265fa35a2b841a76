caveat:
  - The Databricks dialect was written from its manual, and has not been tested against the service.
  - It commits table by table and the state last, so a run that is cut short may be seen in part, and the
    next may append its rows, stored changes and history again.
quotes: "``"
backslash_escapes: true
names: lower
max_name_bytes: 255

adds_places: false
types:
  tinyint: tinyint
  integer: int
  float: float
  double: double
  text: string
  json: string
  uuid: string
  binary: binary
  time: string
  timestamp: timestamp_ntz
  timestamptz: timestamp
refuses: [infinite_time]
first_year: 1
last_year: 9999

commit_every_ms: 60000
session: [SET TIME ZONE 'UTC', SET ANSI_MODE = true]
use_database: USE CATALOG {database}
default_schema: SELECT current_schema()
begin: null
commit: null

columns:
  SELECT column_name, full_data_type FROM information_schema.columns
  WHERE table_schema = {schema_literal} AND table_name = {name_literal} ORDER BY ordinal_position

create_table:
  CREATE TABLE {table} ({definitions})
  TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true',
                 'delta.feature.timestampNtz' = 'supported')
alteration: ALTER TABLE {table} ALTER COLUMN {column} TYPE {type}

stage_name: "{schema}.`{name}`"
create_stage: CREATE TABLE {stage} ({definitions})
load: {parquet: "COPY INTO {table} FROM {file} FILEFORMAT = PARQUET COPY_OPTIONS ('force' = 'true')"}
from_hex: unhex({value})
