caveat: The Snowflake dialect was written from its manual, and has not been tested against the service.
backslash_escapes: true
max_name_bytes: 255

adds_places: false
types:
  boolean: BOOLEAN
  tinyint: NUMBER(3,0)
  smallint: NUMBER(5,0)
  integer: NUMBER(10,0)
  bigint: NUMBER(19,0)
  float: FLOAT
  double: FLOAT
  decimal: NUMBER({precision},{scale})
  text: TEXT
  json: TEXT
  uuid: TEXT
  binary: BINARY
  date: DATE
  time: TIME
  timestamp: TIMESTAMP_NTZ
  timestamptz: TIMESTAMP_TZ
read_as: {timestamp_ltz: timestamptz}
refuses: [infinite_time]
first_year: 1
last_year: 9999

commit_every_ms: 60000
session: ALTER SESSION SET TIMEZONE = 'UTC', QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE
use_database: USE DATABASE {database}
default_schema: SELECT CURRENT_SCHEMA()
begin: BEGIN TRANSACTION

stage_name: '{schema}."{name}"'
load:
  csv: COPY INTO {table} FROM {file}
    FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '"'
                   ESCAPE_UNENCLOSED_FIELD = NONE NULL_IF = ())
    ON_ERROR = ABORT_STATEMENT FORCE = TRUE
  parquet: COPY INTO {table} FROM {file}
    FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE)
    MATCH_BY_COLUMN_NAME = CASE_SENSITIVE ON_ERROR = ABORT_STATEMENT FORCE = TRUE

delete: DELETE FROM {table} AS t USING {stage} AS s WHERE {same}
from_hex: TO_BINARY({value}, 'HEX')
