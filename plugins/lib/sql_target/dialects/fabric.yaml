extends: sqlserver
caveat: The Fabric dialect was written from its manual, and has not been tested against the service.
names: exact

adds_places: false
types: {text: varchar(max), json: varchar(max), uuid: varchar(36), timestamptz: datetime2(6)}
key_types: {text: varchar(8000), json: varchar(8000), binary: varbinary(8000)}

commit_every_ms: 60000
session: null
ddl_commits: true

indexes: null
create_index: null
drop_index: null
retype_column: null

stage_name: "{schema}.[{name}]"
takes_offsets: false
load:
  csv: COPY INTO {table} FROM {file} WITH (FILE_TYPE = 'CSV', FIRSTROW = 2, ROWTERMINATOR = '0x0A')
  parquet: COPY INTO {table} FROM {file} WITH (FILE_TYPE = 'PARQUET')
