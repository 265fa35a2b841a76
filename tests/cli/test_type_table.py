"""The manual's table of types is what `weir plan` says. With WEIR_REWRITE=1, this test writes the page."""

import os

import pyarrow as pa
import pyarrow.parquet

from tests.support.databases import Sqlite
from tests.support.project import ROOT, Project

PAGE = ROOT / "docs/reference/types.md"
INTRODUCTION = """# Types on each target

This table gives the type that a new column gets in each target. It is generated from what `weir plan` reports.
[Types](../guides/types.md) explains the rules, and how to choose another type.

A database's number that has no declared digits, or more than 38, gets [the places that its values need](../guides/types.md#numbers-without-digits).
Here the `numeric` column holds 98.64, and the others are empty. The column for Parquet has Weir's own names of the types.

"""
TARGETS = {
    "PostgreSQL": "postgres",
    "DuckDB": "duckdb",
    "Iceberg": "merge-on-read",
    "Parquet": "files",
    "MariaDB": "odbc-mariadb",
    "SQLite": "odbc-sqlite",
}
POSTGRES = """boolean; smallint; integer; bigint; real; double precision; numeric(12,2); numeric(50,2); numeric; money; text;
    varchar(9); char(4); bytea; uuid; json; jsonb; date; time; timetz; timestamp; timestamp(3); timestamptz; interval; integer[];
    text[]; inet; int4range; an_enum; a_domain; a_composite"""
DUCKDB = """BOOLEAN; TINYINT; SMALLINT; INTEGER; BIGINT; UTINYINT; UBIGINT; HUGEINT; FLOAT; DOUBLE; DECIMAL(12,2); VARCHAR; BLOB; UUID;
    JSON; DATE; TIME; TIMESTAMP; TIMESTAMP_S; TIMESTAMP_NS; TIMESTAMPTZ; INTERVAL; ENUM('a'); INTEGER[]; STRUCT(a INTEGER);
    MAP(VARCHAR, INTEGER)"""
MARIADB = """tinyint; smallint; int; bigint; bigint unsigned; float; double; decimal(12,2); decimal(50,2); varchar(9); text; blob; date;
    time; datetime(6); timestamp; enum('a')"""
SQLITE = "integer; real; text; blob; boolean; decimal(12,2); date; datetime"
PARQUET = [
    pa.bool_(), pa.int8(), pa.int32(), pa.int64(), pa.uint64(), pa.float32(), pa.float64(), pa.decimal128(12, 2),
    pa.decimal256(50, 2), pa.string(), pa.binary(), pa.date32(), pa.time64("us"), pa.time64("ns"), pa.timestamp("us"),
    pa.timestamp("ns"), pa.timestamp("us", "UTC"), pa.timestamp("ns", "UTC"), pa.list_(pa.int32()),
    pa.struct([("a", pa.int32())]), pa.map_(pa.string(), pa.int32()),
]  # fmt: skip


def make_table(run, listed):
    types = [one.strip() for one in listed.split(";")]
    run(f"CREATE TABLE t ({', '.join(f'c{n} {one}' for n, one in enumerate(types))})")
    if "numeric" in types:
        run(f"INSERT INTO t (c{types.index('numeric')}) VALUES (98.64)")
    return types


def test_the_table_of_types_is_up_to_date(tmp_path, project_on, new_postgres, new_mariadb):
    folder = tmp_path / "sources"
    folder.mkdir()
    server, mariadb, local = new_postgres(), new_mariadb(), Project(folder)
    server.sql(
        "CREATE TYPE an_enum AS ENUM ('a'); CREATE DOMAIN a_domain AS int; CREATE TYPE a_composite AS (a int)"
    )
    sqlite = Sqlite(tmp_path / "source.sqlite")
    schema = pa.schema([(f"c{n}", one) for n, one in enumerate(PARQUET)])
    pyarrow.parquet.write_table(schema.empty_table(), folder / "t.parquet")
    sources = {
        "PostgreSQL": (server.native, make_table(server.sql, POSTGRES)),
        "DuckDB": (
            {"plugin": "duckdb", "path": str(folder / "source.duckdb")},
            make_table(local.source_sql, DUCKDB),
        ),
        "Parquet": ({"plugin": "files", "url": str(folder / "t.parquet")}, list(map(str, PARQUET))),
        "MariaDB": (mariadb.source, make_table(mariadb.sql, MARIADB)),
        "SQLite": (sqlite.source, make_table(sqlite.sql, SQLITE)),
    }
    rows = {source: [[source, f"`{one}`"] for one in types] for source, (_, types) in sources.items()}
    for target in TARGETS.values():
        project = project_on(target)
        for source, (options, _) in sources.items():
            project.manifest(source=options)
            for row, column in zip(rows[source], project.command("plan").dataset()["columns"], strict=True):
                row.append(f"`{column['target_type']}`")
    lines = [
        ["Source", "Its type", *TARGETS],
        ["---"] * (len(TARGETS) + 2),
        *(row for some in rows.values() for row in some),
    ]
    page = INTRODUCTION + "".join(f"| {' | '.join(line)} |\n" for line in lines)
    if os.environ.get("WEIR_REWRITE"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page
