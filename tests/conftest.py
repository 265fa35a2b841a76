import configparser
import itertools
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.project import Project
from tools import servers

numbers = itertools.count()


def require(present, what):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and in CI nothing may be skipped")
    pytest.skip(f"{what} is missing")


def require_driver(name, package):
    registry = configparser.ConfigParser()
    registry.read("/etc/odbcinst.ini")
    require(name in registry, f"the ODBC driver {name!r} (Debian's {package})")


class Database:
    """A new, empty database, with its own client."""

    def __init__(self, kind, connection, sql, schema, server=None):
        self.kind, self.connection, self.sql, self.server = kind, connection, sql, server
        self.prefix = f"{schema}." if schema else ""
        self.source = {"plugin": "odbc", "connection": connection}


def new_database(kind, server, schema=None):
    name = f"db{next(numbers)}"
    server.sql(f"CREATE DATABASE {name}")
    database = Database(
        kind, server.connection(name), lambda text: server.sql(text, name), schema or name, server
    )
    database.name = name
    return database


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("WEIR_SAMPLES")
    if not folder:
        # Other people's files, which not even CI is sure to have.
        pytest.skip("WEIR_SAMPLES does not name a folder of sample data")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres_server():
    require(servers.find_program("postgres"), "PostgreSQL")
    with closing(servers.Postgres()) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    require(
        servers.find_program("mariadbd") and servers.find_program("mariadb"),
        "MariaDB (Debian's mariadb-server-core and mariadb-client-core)",
    )
    require_driver("MariaDB Unicode", "odbc-mariadb")
    with closing(servers.Mariadb()) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    return new_database("postgres", postgres_server, "public")


@pytest.fixture
def mariadb(mariadb_server):
    return new_database("mariadb", mariadb_server)


@pytest.fixture
def sqlite(tmp_path):
    require_driver("SQLite3", "libsqliteodbc")
    path = tmp_path / "source.sqlite"

    def sql(text):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(text)

    database = Database("sqlite", "Driver=SQLite3;Database=source.sqlite", sql, "")
    database.path = path
    return database


@pytest.fixture(params=["postgres", "mariadb", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)
