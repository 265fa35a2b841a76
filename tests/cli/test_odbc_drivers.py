"""Drivers that the system registers by their bare file names, as Debian does."""

from pathlib import Path

import pytest

DRIVER = "libsqlite3odbc.so"


@pytest.fixture
def registry(project, sqlite):
    """The environment in which the driver is Bare, and the database is the data source shop."""
    if not any(Path("/usr/lib").glob(f"*/odbc/{DRIVER}")):
        pytest.skip("libsqliteodbc is not installed in the system's own folder")
    sqlite.sql("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1)")
    project.write("odbc/odbcinst.ini", f"[Bare]\nDriver={DRIVER}\n")
    project.write("odbc/odbc.ini", f"[shop]\nDriver=Bare\nDatabase={sqlite.path}\n")
    return {"ODBCSYSINI": str(project.folder / "odbc")}


@pytest.mark.parametrize(
    "connection", ["Driver=Bare;Database={}", f"Driver={DRIVER};Database={{}}", "DSN=shop"]
)
def test_a_driver_is_found_in_the_systems_folder(project, sqlite, registry, connection):
    project.manifest(source={"plugin": "odbc", "connection": connection.format(sqlite.path)})
    project.run(env=registry)
    assert project.rows("t") == [(1,)]
