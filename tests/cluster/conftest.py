import itertools
from contextlib import closing
from types import SimpleNamespace

import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.conftest import Bucket, require
from tests.support import databases
from tests.support.lake import s3_properties
from tests.support.project import Project
from tools import trino

numbers = itertools.count()


@pytest.fixture(scope="session")
def lake(minio, postgres_server):
    """The cluster, and other ways into its catalog: PyIceberg's, and that of the `iceberg` target."""
    require(trino.HOME.exists(), "Trino ('tools/dev test --cluster' installs it)")
    bucket, url = Bucket(minio), databases.Postgres(postgres_server, "lake").url
    catalog = SqlCatalog(
        "lake", uri=url.replace("postgresql", "postgresql+psycopg2"), **s3_properties(bucket.settings)
    )
    warehouse = bucket.url + "/lake"
    direct = {
        "plugin": "iceberg",
        "warehouse": warehouse,
        "s3": bucket.settings,
        "catalog": {"url": url, "name": "lake"},
    }
    with closing(trino.Trino(postgres_server.port, "lake", warehouse, bucket.settings)) as cluster:
        yield SimpleNamespace(trino=cluster, bucket=bucket, catalog=catalog, direct=direct)


class Schema:
    """One pipeline's, as PyIceberg reads it."""

    def __init__(self, lake):
        self.lake, self.name = lake, f"pipeline{next(numbers)}"
        staging = {"url": lake.bucket.url + "/staging", "s3": lake.bucket.settings}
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


@pytest.fixture
def project(lake, tmp_path):
    project = Project(tmp_path, "trino", Schema(lake))
    project.manifest(name=project.database.name)
    return project
