"""Pipelines with the columns that release 1.0 stored as text, as JSON or in microseconds."""

import os

import pyarrow as pa
import pyarrow.parquet

from tests.support.stored_targets import StoredTarget

FINE = 1893456000_123456000


class StoredTypes(StoredTarget):
    def __init__(self, kind, folder, request):
        super().__init__(kind, folder, request)
        self.source = request.getfixturevalue("new_postgres")()
        defaults = {} if kind == "files" else {"history": True, "key": "id"}
        measuring = {"transform": {"add": {"spelling": "length(tags)"}}}
        self.pipelines = {
            "server": {
                "source": self.source.native,
                "defaults": defaults,
                "datasets": {"public.goods": {}, "public.measured": measuring},
            },
            "file": {"source": {"plugin": "duckdb", "path": "source.duckdb"}, "defaults": defaults},
            "lake": {"source": {"plugin": "files", "url": "events.parquet"}, "defaults": defaults},
        }

    def write_events(self, *times):
        rows = {
            "id": range(len(times)),
            "at": pa.array(times, pa.timestamp("ns")),
            "counts": [[1, None]] * len(times),
            "place": [{"name": "é", "x": 1.5}] * len(times),
        }
        pyarrow.parquet.write_table(pa.table(rows), self.folder / "events.parquet")
        os.utime(self.folder / "events.parquet", (1.7e9 + len(times),) * 2)

    def give_first_rows(self):
        self.source.sql("""CREATE TYPE size AS ENUM ('s', 'l');
            CREATE TABLE goods (id numeric PRIMARY KEY, price numeric, odd numeric, tags text[], facts jsonb, size size, name varchar(9), wait interval);
            INSERT INTO goods VALUES (1, 98.64, 'NaN', '{a,"b c"}', '{"a": 1}', 's', 'nut', '1 mon'), (2, 685.000, 1, '{}', NULL, 'l', NULL, NULL);
            CREATE TABLE measured AS SELECT id::int, tags FROM goods""")
        self.project.source_sql("""CREATE TABLE parts AS SELECT 1 AS id, {'x': 1.0::DOUBLE, 'raw': 'ab\\x00'::BLOB, 'at': TIMESTAMPTZ '2030-01-01'} AS shape,
            MAP {1: 'a'} AS names, INTERVAL 2 MONTH AS wait, 5::HUGEINT AS total""")
        self.write_events(FINE)

    def give_more_rows(self):
        self.source.sql("UPDATE goods SET price = 7.5, tags = '{c}' WHERE id = 1")
        self.project.source_sql("UPDATE parts SET total = 6")
        self.write_events(FINE, FINE + 1000)

    def each_pipeline(self):
        """Makes each the project's manifest in turn."""
        for name, settings in self.pipelines.items():
            self.use(name, settings)
            yield self.project
