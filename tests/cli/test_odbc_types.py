"""Every value arrives as the database holds it, or its row is bad."""

import csv
import datetime
import io
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal

import pytest

from tests.support.project import SANITIZED, text_form
from tests.support.sampling import one_of_each

TEXT = 'naïve ก 😀 "quoted" it\'s; a\ttab'
SQL_TEXT = "'" + TEXT.replace("'", "''") + "'"
NINES = "9" * 38
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

# For each type: DuckDB's type, then pairs of a literal and how DuckDB prints what must arrive.
POSTGRES = {
    "boolean": ("BOOLEAN", {"true": "true", "false": "false"}),
    "smallint": ("SMALLINT", {"-32768": "-32768", "32767": "32767"}),
    "integer": ("INTEGER", {"-2147483648": "-2147483648", "2147483647": "2147483647"}),
    "bigint": (
        "BIGINT",
        {"-9223372036854775808": "-9223372036854775808", "9223372036854775807": "9223372036854775807"},
    ),
    "real": (
        "FLOAT",
        {"'3.4028235e38'": "3.4028235e+38", "'1e-45'": "1e-45", "'NaN'": "nan", "'1.2345678'": "1.2345678"},
    ),
    "float8": (
        "DOUBLE",
        {
            "'1.7976931348623157e308'": "1.7976931348623157e+308",
            "'5e-324'": "5e-324",
            "'-Infinity'": "-inf",
            "'-0'": "-0.0",
            "'0.30000000000000004'": "0.30000000000000004",
        },
    ),
    "numeric(15,4)": ("DECIMAL(15,4)", {"71": "71.0000", "71.5": "71.5000", "-0.0001": "-0.0001"}),
    "numeric(38,0)": ("DECIMAL(38,0)", {NINES: NINES, "-" + NINES: "-" + NINES}),
    "numeric(28,6)": ("DECIMAL(28,6)", {"2.5": "2.500000"}),
    "numeric(3,-2)": ("DECIMAL(5,0)", {"99900": "99900"}),
    "numeric(50,2)": ("VARCHAR", {NINES + "9.01": NINES + "9.01"}),
    "numeric": (
        "VARCHAR",
        {"2.5": "2.5", "0.123456789012": "0.123456789012", "1e40": "1" + "0" * 40, "'NaN'": "NaN"},
    ),
    "money": ("DECIMAL(19,2)", {"'92233720368547758.07'": "92233720368547758.07"}),
    "char(4)": ("VARCHAR", {"'a'": "a   "}),
    "varchar(40)": ("VARCHAR", {SQL_TEXT: TEXT, "''": ""}),
    "text": ("VARCHAR", {"E'a\\nb\\r\\nc\\\\'": "a\nb\r\nc\\", "' '": " "}),
    "bytea": ("BLOB", {"'\\x00ff00'": "\\x00\\xFF\\x00", "''": ""}),
    "date": (
        "DATE",
        {
            "'4713-01-01 BC'": "4713-01-01 (BC)",
            "'5874897-12-31'": "5874897-12-31",
            "'infinity'": "infinity",
            "'0001-01-01'": "0001-01-01",
        },
    ),
    "time": (
        "TIME",
        {"'00:00:00'": "00:00:00", "'23:59:59.999999'": "23:59:59.999999", "'24:00:00'": "24:00:00"},
    ),
    "timetz": ("VARCHAR", {"'10:00:00+05:45'": "10:00:00+05:45"}),
    "timestamp": (
        "TIMESTAMP",
        {
            "'4713-01-01 BC'": "4713-01-01 (BC) 00:00:00",
            "'294246-12-31 23:59:59.999999'": "294246-12-31 23:59:59.999999",
            "'-infinity'": "-infinity",
        },
    ),
    "timestamptz": (
        "TIMESTAMP WITH TIME ZONE",
        {"'2030-01-01 00:30:00.000001+09'": "2029-12-31 15:30:00.000001+00", "'infinity'": "infinity"},
    ),
    "interval": ("INTERVAL", {"'1 year 2 days 00:00:00.000001'": "1 year 2 days 00:00:00.000001"}),
    "uuid": ("UUID", {f"'{UUID.upper()}'": UUID}),
    "json": ("JSON", {'\'{"a":  1.10, "a": 1e400}\'': '{"a":  1.10, "a": 1e400}'}),
    "jsonb": ("JSON", {"'[\"ก\", null]'": '["ก", null]'}),
    "integer[]": ("INTEGER[]", {"'{1,NULL}'": "[1, NULL]"}),
    "inet": ("VARCHAR", {"'127.0.0.1'": "127.0.0.1"}),
    "bit(3)": ("VARCHAR", {"B'101'": "101"}),
    "mood": ("VARCHAR", {"'glad'": "glad"}),
    "price": ("DECIMAL(6,2)", {"1.5": "1.50"}),
}
MARIADB = {
    "tinyint": ("TINYINT", {"-128": "-128", "127": "127"}),
    "boolean": ("TINYINT", {"true": "1", "7": "7"}),
    "tinyint unsigned": ("SMALLINT", {"255": "255"}),
    "smallint unsigned": ("INTEGER", {"65535": "65535"}),
    "mediumint": ("INTEGER", {"-8388608": "-8388608"}),
    "int": ("INTEGER", {"-2147483648": "-2147483648"}),
    "int(5) zerofill": ("BIGINT", {"42": "42"}),
    "int unsigned": ("BIGINT", {"4294967295": "4294967295"}),
    "bigint": (
        "BIGINT",
        {"-9223372036854775808": "-9223372036854775808", "9223372036854775807": "9223372036854775807"},
    ),
    "bigint unsigned": ("DECIMAL(20,0)", {"18446744073709551615": "18446744073709551615"}),
    "float": ("FLOAT", {"1.2345678": "1.2345678", "3.402823e38": "3.402823e+38"}),
    "double": (
        "DOUBLE",
        {
            "1.7976931348623157e308": "1.7976931348623157e+308",
            "5e-324": "5e-324",
            "0.30000000000000004e0": "0.30000000000000004",
        },
    ),
    "decimal(15,4)": ("DECIMAL(15,4)", {"71": "71.0000", "71.5": "71.5000", "-0.0001": "-0.0001"}),
    "decimal(38,0)": ("DECIMAL(38,0)", {"-" + NINES: "-" + NINES}),
    "decimal(10,2) unsigned": ("DECIMAL(10,2)", {"99999999.99": "99999999.99"}),
    "decimal(65,30)": ("VARCHAR", {"9" * 35 + "." + "9" * 30: "9" * 35 + "." + "9" * 30}),
    "bit(1)": ("BOOLEAN", {"1": "true", "0": "false"}),
    "bit(64)": ("DECIMAL(20,0)", {"18446744073709551615": "18446744073709551615"}),
    "year": ("SMALLINT", {"2155": "2155"}),
    "varchar(40)": ("VARCHAR", {SQL_TEXT: TEXT, "''": "", "'a\\0b'": "a\0b"}),
    "char(2) character set latin1": ("VARCHAR", {"'é€'": "é€"}),
    "longtext": ("VARCHAR", {"'a\\nb\\r\\n'": "a\nb\r\n", "''": ""}),
    "varbinary(3)": ("BLOB", {"x'00ff00'": "\\x00\\xFF\\x00", "''": ""}),
    "blob": ("BLOB", {"x'00ff00'": "\\x00\\xFF\\x00", "''": ""}),
    "date": ("DATE", {"'1000-01-01'": "1000-01-01", "'9999-12-31'": "9999-12-31"}),
    "time(6)": ("VARCHAR", {"'-838:59:59'": "-838:59:59.000000", "'23:59:59.999999'": "23:59:59.999999"}),
    "datetime(6)": (
        "TIMESTAMP",
        {"'1000-01-01'": "1000-01-01 00:00:00", "'9999-12-31 23:59:59.999999'": "9999-12-31 23:59:59.999999"},
    ),
    "timestamp(6) null": (
        "TIMESTAMP WITH TIME ZONE",
        {"'2030-01-01 00:30:00.000001'": "2029-12-31 18:45:00.000001+00"},
    ),
    "json": ("VARCHAR", {"'{\"a\":  1.10}'": '{"a":  1.10}'}),
    "enum('glad')": ("VARCHAR", {"'glad'": "glad"}),
    "set('a','b')": ("VARCHAR", {"'a,b'": "a,b"}),
    "uuid": ("UUID", {f"'{UUID}'": UUID}),
}
SQLITE = {
    "integer": (
        "BIGINT",
        {"-9223372036854775808": "-9223372036854775808", "9223372036854775807": "9223372036854775807"},
    ),
    "boolean": ("BOOLEAN", {"1": "true", "0": "false"}),
    "real": (
        "DOUBLE",
        {
            "1.7976931348623157e308": "1.7976931348623157e+308",
            "4.9406564584124654e-324": "5e-324",
            "0.1 + 0.2": "0.30000000000000004",
            "-9e999": "-inf",
        },
    ),
    "decimal(15, 4)": (
        "DECIMAL(15,4)",
        {"71": "71.0000", "71.5": "71.5000", "-0.0001": "-0.0001", "0.99": "0.9900"},
    ),
    "numeric": ("VARCHAR", {"9223372036854775807": "9223372036854775807", "2.5": "2.5", "'n/a'": "n/a"}),
    "varchar(5)": ("VARCHAR", {"printf('%.900c', 'z')": "z" * 900, SQL_TEXT: TEXT}),
    "text": ("VARCHAR", {"''": "", "'a' || char(0) || 'b'": "a\0b", "'X''00'''": "X'00'"}),
    "blob": ("BLOB", {"x'00ff00'": "\\x00\\xFF\\x00", "x''": ""}),
    "date": ("DATE", {"'0001-01-01'": "0001-01-01", "'9999-12-31'": "9999-12-31"}),
    "time": ("TIME", {"'23:59:59.999999'": "23:59:59.999999"}),
    "datetime": (
        "TIMESTAMP",
        {
            "'9999-12-31 23:59:59.999999'": "9999-12-31 23:59:59.999999",
            "'2030-01-01T10:00'": "2030-01-01 10:00:00",
        },
    ),
    "timestamptz": ("TIMESTAMP WITH TIME ZONE", {"'2030-01-01T00:30:00+09:00'": "2029-12-31 15:30:00+00"}),
    "": ("BIGINT", {"7": "7"}),
}


def check_types(project, database, types, source=None):
    """One wide table, and one for each type, so that both block and row fetches are used. The last row is NULL."""
    depth = max(len(values) for _, values in types.values()) + 1
    padded = [[*values.items(), *[("NULL", None)] * depth][:depth] for _, values in types.values()]
    everything = list(range(len(types)))
    tables = {"wide": everything} | {f"t{i}": [i] for i in everything}
    script = []
    for table, columns in tables.items():
        script.append(
            f"CREATE TABLE {table} (id integer PRIMARY KEY, {', '.join(f'c{i} {list(types)[i]}' for i in columns)});"
        )
        script += [
            f"INSERT INTO {table} VALUES ({row}, {', '.join(padded[i][row][0] for i in columns)});"
            for row in range(depth)
        ]
    database.sql("\n".join(script))
    project.manifest(source=source or database.source)
    # Through a replace and through a merge with history, which takes the values through every other path.
    for settings in ({}, {"write": "merge", "store_changes": True, "history": True}):
        project.manifest(datasets={"wide": settings, "t%": {}})
        project.run("--reload", env={"TZ": "America/St_Johns", "LC_ALL": "C"})
        for table, columns in (tables | {"wide__history": everything} if settings else tables).items():
            stored = project.types(table)
            found = project.query(
                f"SELECT {', '.join(f'c{i}::VARCHAR' for i in columns)} FROM {table} ORDER BY id"
            )
            for place, i in enumerate(columns):
                name = list(types)[i]
                assert (name, stored[f"c{i}"], [row[place] for row in found]) == (
                    name,
                    types[name][0],
                    [shown for _, shown in padded[i]],
                )
    assert project.run().counts(database.prefix + "wide") == {"read": depth}


def test_every_type_arrives_exact(project, database):
    if database.kind == "postgres":
        database.sql("CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(6,2)")
    check_types(
        project, database, {"postgres": POSTGRES, "mariadb": MARIADB, "sqlite": SQLITE}[database.kind]
    )


def test_a_database_that_weir_does_not_know_is_read_by_what_its_driver_declares(project, postgres):
    names = ["smallint", "bigint", "float8", "numeric(15,4)", "bytea", "uuid"]
    types = {name: POSTGRES[name] for name in names} | {
        "timestamp": ("TIMESTAMP", {"'2030-01-01 10:00:00.700001'": "2030-01-01 10:00:00.700001"})
    }
    check_types(project, postgres, types, postgres.source | {"dialect": "standard"})


def test_an_unknown_driver_that_understates_a_width_is_caught(project, sqlite):
    sqlite.sql("CREATE TABLE t (v varchar(5)); INSERT INTO t VALUES (printf('%.900c', 'z'))")
    source = {"plugin": "odbc", "connection": f"Driver=SQLite3;Database={sqlite.path}", "dialect": "standard"}
    project.manifest(source=source)
    assert "block_rows: 1" in project.run(status=1).dataset()["error"]
    project.manifest(source=source | {"block_rows": 1})
    project.run()
    assert project.rows("t") == [("z" * 900,)]


@pytest.mark.parametrize("block_rows", [1, 4096])
def test_text_and_binary_of_any_length_arrive_whole(project, database, block_rows):
    text, binary = {
        "postgres": ("text", "bytea"),
        "mariadb": ("longtext", "longblob"),
        "sqlite": ("text", "blob"),
    }[database.kind]
    lengths = [0, 1, 127, 128, 129, 130, 4095, 4096, 4097, 3_000_000, 2]
    values = [("abcdefg" * (length // 7 + 1))[:length] for length in lengths]
    rows = "".join(
        f"INSERT INTO t VALUES ({i}, '{value}', '{value}', 'k');" for i, value in enumerate(values)
    )
    database.sql(f"CREATE TABLE t (id integer PRIMARY KEY, a {text}, b {binary}, c {text});{rows}")
    project.manifest(source=database.source | {"block_rows": block_rows})
    project.run()
    assert project.rows("t") == [(i, value, value.encode(), "k") for i, value in enumerate(values)]


def test_columns_declared_huge_take_little_memory(project, database):
    text = "longtext" if database.kind == "mariadb" else "text"
    database.sql(
        f"CREATE TABLE t (a {text}, b {text}, c {text}, d {text}); INSERT INTO t VALUES ('k', 'k', 'k', 'k')"
    )
    project.manifest(source=database.source, limits={"memory": "200MB"})
    assert project.peak_megabytes() < 200 or SANITIZED
    assert project.rows("t") == [("k", "k", "k", "k")]


@one_of_each("database")
def test_a_result_larger_than_the_memory_limit_streams(project, database, thorough):
    rows, width, megabytes = (1_000_000, 500, 450) if thorough else (300_000, 1000, 280)
    settings = {"detect": {"plugin": "watermark", "column": "g", "start_at": 1}}
    if database.kind == "postgres":
        settings["query"] = f"select g, repeat('z',{width}) AS z from generate_series(1,{rows}) g"
    elif database.kind == "mariadb":
        database.sql(
            f"CREATE TABLE t (g int PRIMARY KEY, z text) SELECT seq AS g, repeat('z', {width}) AS z FROM seq_1_to_{rows}"
        )
    else:
        numbers = f"WITH RECURSIVE n(g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM n LIMIT {rows})"
        database.sql(f"CREATE VIEW t AS {numbers} SELECT g, printf('%.{width}c', 'z') AS z FROM n")
    project.manifest(source=database.source, datasets={"t": settings}, limits={"memory": f"{megabytes}MB"})
    assert project.peak_megabytes() < megabytes or SANITIZED
    assert project.query("SELECT count(*), sum(g), min(length(z)) FROM t") == [
        (rows, rows * (rows + 1) // 2, width)
    ]


def test_a_zero_date_is_a_bad_row_or_null_and_never_invented(project, mariadb):
    mariadb.sql(
        "CREATE TABLE t (id int PRIMARY KEY, d date); INSERT INTO t VALUES (1, '0000-00-00'), (2, '2030-00-09'), (3, '2030-02-03')"
    )
    good = (3, datetime.date(2030, 2, 3))
    project.manifest(source=mariadb.source)
    error = project.run(status=1).dataset()["error"]
    assert "key id='1', column 'd': '0000-00-00'" in error and "zero_dates" in error
    project.manifest(defaults={"on_bad_row": "reject"})
    assert project.run().counts() == {"read": 3, "inserted": 1, "rejected": 2}
    assert project.rows("t") == [good]
    project.manifest(source=mariadb.source | {"zero_dates": "as_null"})
    assert "zero dates loaded as NULL: 2" in project.run().err
    assert project.rows("t") == [(1, None), (2, None), good]


def test_a_value_that_does_not_fit_fails_its_dataset_and_changes_nothing(project, sqlite):
    sqlite.sql("CREATE TABLE t (id integer PRIMARY KEY, total numeric(6,2)); INSERT INTO t VALUES (1, 1.5)")
    project.manifest(source=sqlite.source)
    project.run()
    sqlite.sql("UPDATE t SET total = 2; INSERT INTO t VALUES (2, 0.125)")
    failed = project.run(status=1)
    assert "test: t: key id='2', column 'total': '0.125' does not fit the type decimal(6,2)" in failed.err
    assert len(failed.err.splitlines()) == 1
    assert project.rows("t") == [(1, Decimal("1.50"))]
    project.manifest(datasets={"t": {"source": {"types": {"total": "decimal(7,3)"}}}})
    project.run()
    assert project.rows("t") == [(1, 2), (2, Decimal("0.125"))]


def test_digits_that_a_column_does_not_declare_are_cut_only_on_request_and_never_in_a_key(project, sqlite):
    sqlite.sql(
        "CREATE TABLE t (at datetime); INSERT INTO t VALUES ('2030-01-01 10:00:00.0000011'), ('2030-01-01 10:00:00.0000029')"
    )
    project.manifest(source=sqlite.source)
    assert "set 'finer_times'" in project.run(status=1).dataset()["error"]
    project.manifest(defaults={"finer_times": "truncate"})
    project.run()
    assert [at.microsecond for (at,) in project.rows("t")] == [1, 2]
    project.manifest(defaults={"key": "at", "finer_times": "truncate"})
    assert "a key is never rounded" in project.run(status=1).err


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_chinook_is_equal_to_what_the_database_gives_its_own_client(project, request, samples, kind):
    database = request.getfixturevalue(kind)
    if kind == "postgres":
        script = (samples / "chinook/Chinook_PostgreSql.sql").read_text("utf-8-sig")
        database.sql(script.split("\\c chinook;")[1])
        invoice = "INSERT INTO invoice (invoice_id, customer_id, invoice_date, total) VALUES (413, 1, '2026-01-01', 9.99)"
    else:
        database.sql((samples / "chinook/Chinook_Sqlite.sql").read_text("utf-8-sig"))
        invoice = "INSERT INTO Invoice (InvoiceId, CustomerId, InvoiceDate, Total) VALUES (413, 1, '2026-01-01 00:00:00', 9.99)"

    def own_rows(table):
        if kind == "postgres":
            text = database.sql(f"COPY {table} TO STDOUT (FORMAT csv, NULL '<null>')")
            return [
                [None if cell == "<null>" else cell for cell in row] for row in csv.reader(io.StringIO(text))
            ]
        with closing(sqlite3.connect(database.path)) as client:
            return [
                [f"{cell:.2f}" if isinstance(cell, float) else text_form(cell) for cell in row]
                for row in client.execute(f"SELECT * FROM {table}")
            ]

    def check_all(expected):
        tables = {name: rows for name, rows in project.tables().items() if not name.startswith("_weir_")}
        for name, rows in tables.items():
            assert sorted((list(row.values()) for row in rows), key=str) == sorted(own_rows(name), key=str)
        assert sum(map(len, tables.values())) == expected

    detect = {"plugin": "watermark", "column": ["invoice_date", "InvoiceDate"], "otherwise": "reload"}
    project.manifest(source=database.source, defaults={"detect": detect})
    project.run()
    check_all(15_607)
    database.sql(invoice)
    assert project.run().counts("public.invoice" if kind == "postgres" else "Invoice") == {
        "read": 2,
        "inserted": 1,
    }
    check_all(15_608)


def test_duckdb_types_arrive_exact(project):
    project.source_sql(f"""CREATE TABLE t AS SELECT 18446744073709551615::UBIGINT AS a, 170141183460469231731687303715884105727::HUGEINT AS b,
        '{UUID}'::UUID AS c, [1, NULL] AS d, {{'k': 'ก'}} AS e, INTERVAL 1 DAY AS f, 0.1::DOUBLE AS g, 'x'::ENUM('x') AS h,
        '2030-01-01 10:00:00.0000019'::TIMESTAMP_NS AS i, '2030-01-01'::TIMESTAMP_S AS j, 1.5::DECIMAL(4,2) AS k""")
    project.run()
    assert project.query("SELECT i::VARCHAR FROM t") == [("2030-01-01 10:00:00.0000019",)]
    (row,) = project.rows("t")
    assert row == (
        2**64 - 1,
        2**127 - 1,
        uuid.UUID(UUID),
        [1, None],
        {"k": "ก"},
        datetime.timedelta(days=1),
        0.1,
        "x",
        datetime.datetime(2030, 1, 1, 10, 0, 0, 1),
        datetime.datetime(2030, 1, 1),
        Decimal("1.50"),
    )


def test_decimals_keep_their_scale_however_the_driver_spells_them(project, database):
    database.sql(
        "CREATE TABLE t (id integer PRIMARY KEY, n varchar(20)); INSERT INTO t VALUES (1, '71'), (2, '71.5'), (3, '-.0001')"
    )
    project.manifest(source=database.source, defaults={"source": {"types": {"n": "decimal(15,4)"}}})
    project.run()
    assert project.query("SELECT n::VARCHAR FROM t ORDER BY id") == [("71.0000",), ("71.5000",), ("-0.0001",)]


@pytest.mark.parametrize("dialect", ["mariadb", "standard"])
def test_unsigned_numbers_are_the_same_on_every_read_path(project, mariadb, dialect):
    mariadb.sql(
        "CREATE TABLE t (a int unsigned, b bigint unsigned PRIMARY KEY); INSERT INTO t VALUES (4294967295, 18446744073709551615)"
    )
    query = {"query": "SELECT a, b FROM t"}
    marked = query | {"detect": {"plugin": "watermark", "column": "b"}}
    project.manifest(
        source=mariadb.source | {"dialect": dialect}, datasets={"t": {}, "q": query, "w": marked}
    )
    for _ in range(2):
        project.run()
        for table in "tqw":
            assert project.types(table) == {"a": "BIGINT", "b": "DECIMAL(20,0)"}
            assert project.rows(table) == [(2**32 - 1, 2**64 - 1)]
