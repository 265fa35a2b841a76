"""Each target, read back by a program that is not Weir. A new target adds a class, and a line to TARGETS."""

import json
import sqlite3
from contextlib import closing

import pyarrow
import pyarrow.csv
import pyarrow.parquet

from tests.matrix.column_types import literal
from tests.matrix.tables import MODES
from tests.support import lake
from tests.support.project import Project, connect


class Target:
    plugin = ""
    modes = list(MODES)
    reads_text = False  # Whether `read` gives text forms, in place of typed values.

    def __init__(self, request, folder, name):
        self.request, self.folder, self.name = request, folder, name
        self.project = self.open()

    def open(self):
        return self.request.getfixturevalue("project_on")(self.name)

    def read(self, table, columns):
        """An Arrow table that has at least these columns, which map names to types."""
        raise NotImplementedError


def read_csv(data, names, delimiter=",", null="", header=False):
    if not data:
        return pyarrow.table(dict.fromkeys(names, pyarrow.array([], pyarrow.string())))
    return pyarrow.csv.read_csv(
        pyarrow.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=None if header else list(names), block_size=1 << 24),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pyarrow.string()),
            null_values=[null],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


class Duckdb(Target):
    plugin = "duckdb"

    def read(self, table, columns):
        with connect(self.folder / "out.duckdb", read_only=True) as target:
            return target.sql(f"FROM {table}").to_arrow_table()


class Postgres(Target):
    plugin, reads_text = "postgres", True

    def read(self, table, columns):
        cells = (f"encode({name}, 'hex')" if one.kind == "binary" else name for name, one in columns.items())
        path = self.folder / "read.csv"
        self.project.database.sql(
            f"SET TimeZone = 'UTC';\n\\copy (SELECT {', '.join(cells)} FROM {table}) TO {literal(str(path))} (FORMAT csv)"
        )
        return read_csv(path.read_bytes(), columns)


class OdbcPostgres(Postgres):
    plugin = "odbc"


class OdbcMariadb(Target):
    plugin, reads_text = "odbc", True

    def read(self, table, columns):
        def cell(name, one):
            # A FLOAT is printed with six digits.
            text = {"binary": f"HEX({name})", "float": f"{name} + 0e0"}.get(one.kind, name)
            return f"""CONCAT('"', REPLACE({text}, '"', '""'), '"')""" if one.sql == "text" else text

        path = self.project.database.server.folder / f"{self.project.database.name}.csv"
        self.project.database.sql(
            f"""SELECT {", ".join(cell(*column) for column in columns.items())} FROM {table}
                INTO OUTFILE {literal(str(path))} CHARACTER SET utf8mb4 FIELDS ESCAPED BY ''"""
        )
        data = path.read_bytes()
        path.unlink()
        return read_csv(data, columns, "\t", "NULL")


class OdbcSqlite(Target):
    plugin = "odbc"

    def read(self, table, columns):
        with closing(sqlite3.connect(self.project.database.path)) as target:
            rows = target.execute(f"SELECT {', '.join(columns)} FROM {table}").fetchall()
        return pyarrow.table({name: [row[place] for row in rows] for place, name in enumerate(columns)})


class Iceberg(Target):
    plugin = "iceberg"

    def read(self, table, columns):
        return self.project.iceberg(table).scan().to_arrow()


class Parquet(Target):
    plugin, modes = "files", ["replace"]

    def open(self):
        project = Project(self.folder, "files")
        project.manifest(target=project.target_options | {"format": self.name, "empty_files": True})
        return project

    def read(self, table, columns):
        files = lake.listed_files(self.folder / "out/test" / table)
        return pyarrow.concat_tables(self.read_file(file, columns) for file in files)

    def read_file(self, file, columns):
        return pyarrow.parquet.read_table(file)


class Csv(Parquet):
    reads_text = True

    def read_file(self, file, columns):
        return read_csv(file.read_bytes(), columns, header=True)


class JsonLines(Csv):
    def read_file(self, file, columns):
        def text(value):
            is_text = value is None or isinstance(value, str)
            return value if is_text else json.dumps(value, ensure_ascii=False, separators=(",", ":"))

        rows = json.loads(
            b"[" + b",".join(file.read_bytes().splitlines()) + b"]", parse_float=str, parse_int=str
        )
        return pyarrow.table(
            {name: pyarrow.array([text(row[name]) for row in rows], "string") for name in columns}
        )


class Trino(Target):
    plugin = "trino"

    def open(self):
        return self.request.getfixturevalue("trino_project")

    def read(self, table, columns):
        schema = self.project.database
        return schema.lake.catalog.load_table((schema.name, table)).scan().to_arrow()


TARGETS = {
    "duckdb": Duckdb,
    "postgres": Postgres,
    "odbc-postgres": OdbcPostgres,
    "odbc-mariadb": OdbcMariadb,
    "odbc-sqlite": OdbcSqlite,
    "merge-on-read": Iceberg,
    "copy-on-write": Iceberg,
    "parquet": Parquet,
    "csv": Csv,
    "jsonl": JsonLines,
    "trino": Trino,
}
