"""A Trino cluster, and other ways into its catalog: PyIceberg's, and that of the `iceberg` target."""

import itertools

from pyiceberg.catalog.sql import SqlCatalog

from tests.support.lake import s3_properties
from tools import trino


class Lake:
    def __init__(self, bucket, database):
        self.bucket, self.numbers = bucket, itertools.count()
        uri = database.url.replace("postgresql", "postgresql+psycopg2")
        self.catalog = SqlCatalog("lake", uri=uri, **s3_properties(bucket.settings))
        warehouse = bucket.url + "/lake"
        self.direct = {
            "plugin": "iceberg",
            "warehouse": warehouse,
            "s3": bucket.settings,
            "catalog": {"url": database.url, "name": "lake"},
        }
        self.trino = trino.Trino(database.server.port, database.name, warehouse, bucket.settings)

    def new_name(self):
        return f"pipeline{next(self.numbers)}"

    def close(self):
        self.trino.close()


class Schema:
    """One pipeline's, as PyIceberg reads it."""

    def __init__(self, lake):
        self.lake, self.name = lake, lake.new_name()
        staging = {"url": lake.bucket.url + "/staging", "s3": lake.bucket.server.temporary_settings()}
        self.source = {"plugin": "trino", "url": lake.trino.url, "catalog": "lake", "staging": staging}

    def tables(self):
        names = (
            name for _, name in self.lake.catalog.list_tables(self.name) if not name.startswith("_weir_state")
        )
        return {
            name: self.lake.catalog.load_table((self.name, name)).scan().to_arrow().to_pylist()
            for name in names
        }

    def staged(self):
        files = [name for name in self.lake.bucket.names() if name.startswith(f"staging/{self.name}/")]
        return files + [
            name for _, name in self.lake.catalog.list_tables(self.name) if name.startswith("_weir_stage_")
        ]
