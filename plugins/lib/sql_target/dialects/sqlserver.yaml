caveat: The SQL Server dialect was written from its manual, and has not been tested against the service.
quotes: "[]"
literal: N{text}
names: caseless

types:
  boolean: bit
  integer: int
  double: float
  text: nvarchar(max)
  json: nvarchar(max)
  uuid: uniqueidentifier
  binary: varbinary(max)
  time: time(6)
  timestamp: datetime2(6)
  timestamptz: datetimeoffset(6)
key_types: {text: nvarchar(220), json: nvarchar(220), binary: varbinary(440)}
read_as: {datetime: timestamp}
refuses: [nan, infinity, infinite_time]
first_year: 1
last_year: 9999

commit_every_ms: 250
session: [SET XACT_ABORT ON, SET ANSI_WARNINGS ON]
use_database: USE {database}
default_schema: SELECT SCHEMA_NAME()
begin: BEGIN TRANSACTION
ddl_commits: false

has_schema: SELECT 1 FROM sys.schemas WHERE name = {schema_literal}
columns:
  SELECT COLUMN_NAME,
    CASE WHEN DATA_TYPE IN ('decimal', 'numeric')
           THEN CONCAT(DATA_TYPE, '(', NUMERIC_PRECISION, ',', NUMERIC_SCALE, ')')
         WHEN CHARACTER_MAXIMUM_LENGTH = -1 THEN CONCAT(DATA_TYPE, '(max)')
         WHEN CHARACTER_MAXIMUM_LENGTH > 0 THEN CONCAT(DATA_TYPE, '(', CHARACTER_MAXIMUM_LENGTH, ')')
         WHEN DATA_TYPE <> 'date' AND DATETIME_PRECISION IS NOT NULL
           THEN CONCAT(DATA_TYPE, '(', DATETIME_PRECISION, ')')
         ELSE DATA_TYPE END
  FROM INFORMATION_SCHEMA.COLUMNS
  WHERE TABLE_SCHEMA = {schema_literal} AND TABLE_NAME = {name_literal} ORDER BY ORDINAL_POSITION
is_view: SELECT 1 FROM sys.views WHERE object_id = OBJECT_ID({table_literal})
indexes:
  SELECT name FROM sys.indexes
  WHERE object_id = OBJECT_ID({table_literal}) AND (is_primary_key = 1 OR name LIKE '[_]weir[_]key[_]%')

add_column: ALTER TABLE {table} ADD {column} {type}
rename_column: EXEC sp_rename {former_literal}, {column_literal}, 'COLUMN'
alteration: ALTER TABLE {table} ALTER COLUMN {column} {type}
create_index: CREATE UNIQUE CLUSTERED INDEX {index} ON {table} ({columns})
drop_index: DROP INDEX {index} ON {table}
create_view:
  CREATE OR ALTER VIEW {view} AS SELECT * FROM {table} WHERE {column} = (SELECT MAX({column}) FROM {table})

stage_name: "#{name}"
create_stage: CREATE TABLE {stage} ({definitions})
load:
  csv: BULK INSERT {table} FROM {file}
    WITH (FORMAT = 'CSV', FIRSTROW = 2, CODEPAGE = '65001', ROWTERMINATOR = '0x0a', KEEPNULLS, MAXERRORS = 0)

delete: DELETE t FROM {table} AS t JOIN {stage} AS s ON {same}
update: UPDATE t SET {assignments} FROM {table} AS t JOIN {stage} AS s ON {same_key} WHERE {differs}
# A plain = ignores padding at the end, and may ignore letter case.
equals:
  text: "{stored} = {value} COLLATE DATABASE_DEFAULT
    AND CAST({stored} AS varbinary(max)) = CAST({value} AS varbinary(max))"
  binary: "{stored} = {value} AND DATALENGTH({stored}) = DATALENGTH({value})"
differs:
  default: EXISTS (SELECT {stored} EXCEPT SELECT {value})
  text: EXISTS (SELECT CAST({stored} AS varbinary(max)) EXCEPT SELECT CAST({value} AS varbinary(max)))
from_hex: CONVERT(varbinary(max), {value}, 2)
