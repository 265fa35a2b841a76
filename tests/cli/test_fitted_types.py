"""Numbers without digits, arrays and fine times, on targets that lack their types, and the option `types`."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.support import lake
from tests.support.project import BUILD
from tests.support.replicas import answers


def planned(project, name):
    return next(one for one in project.command("plan").dataset()["columns"] if one["name"] == name)


def stored(project, column, table="t"):
    return [row[column] for row in sorted(project.tables()[table], key=lambda row: Decimal(row["id"]))]


@pytest.mark.parametrize("target", ["duckdb", "merge-on-read", "odbc-mariadb", "odbc-sqlite"])
@pytest.mark.parametrize("changes", [True, False])
def test_a_number_without_digits_gets_the_places_that_it_needs(project_on, postgres, target, changes):
    project = project_on(target)
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, price numeric); INSERT INTO t VALUES (1, 98.64), (2, 685.00)"
    )
    project.manifest(source=postgres.native | {"changes": changes}, defaults={"history": True})
    assert planned(project, "price")["type"] == "decimal(38,2)"
    project.run()
    postgres.sql("INSERT INTO t VALUES (3, 1e-30)")
    assert project.command("verify", status=3).dataset()["missing"] == 1
    assert project.run().counts().keys() == {"read", "inserted"}
    assert planned(project, "price")["type"] == "decimal(38,30)"
    assert list(map(Decimal, stored(project, "price"))) == [Decimal("98.64"), 685, Decimal("1e-30")]
    assert len(project.tables()["t__history"]) == 3 and project.command("verify").json["status"] == "ok"


@pytest.mark.parametrize("target", ["duckdb", "merge-on-read", "odbc-mariadb"])
@pytest.mark.parametrize(("misfit", "history"), [("'NaN'", True), ("1e70", False)])
def test_it_is_text_only_if_no_number_type_holds_it(project_on, postgres, target, misfit, history):
    project = project_on(target)
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (0, 1.50), (-1, 100)")
    project.manifest(source=postgres.native | {"changes": True}, defaults={"history": history})
    project.run()
    # Each change of the type comes in a later batch of one commit.
    postgres.sql(f"""INSERT INTO t SELECT g, 2.5 FROM generate_series(1, 40000) g; INSERT INTO t VALUES (-2, 0.125);
        INSERT INTO t SELECT g, 2.5 FROM generate_series(40001, 80000) g; INSERT INTO t VALUES (-3, {misfit});
        UPDATE t SET n = n WHERE id IN (0, 1)""")
    project.run()
    column = planned(project, "n")
    assert column["type"] == "text" and "no number type" in column["note"]
    assert "it is text, since no number type" in project.weir("plan", project.path).out
    assert project.command("verify").json["status"] == "ok"
    if history:
        assert project.run("--reload").counts() == {"read": 80004}
        assert len(project.tables()["t__history"]) == 80004
    postgres.sql("UPDATE t SET n = 1000 WHERE id = -1")
    assert project.command("verify", status=3).dataset()["changed"] == 1


def test_a_number_that_has_become_text_in_the_source_is_left_as_it_is(project, postgres):
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 1.50)")
    project.manifest(source=postgres.native | {"changes": True})
    project.run()
    postgres.sql("INSERT INTO t VALUES (2, 'NaN')")
    project.run()
    postgres.sql("ALTER TABLE t ALTER n TYPE text; INSERT INTO t VALUES (3, '007'), (4, '1.10')")
    project.run()
    assert stored(project, "n") == ["1.50", "NaN", "007", "1.10"]


def test_a_number_that_another_source_has_turned_into_text_is_still_equal(project, new_postgres):
    sources = {"a": new_postgres(), "b": new_postgres()}
    for source, value in zip(sources.values(), ("1.125", "0"), strict=True):
        source.sql(f"CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, {value})")
    project.manifest(sources={name: one.native for name, one in sources.items()}, defaults={"history": True})
    project.run()
    sources["a"].sql("INSERT INTO t VALUES (2, 'NaN')")
    for _ in range(2):
        project.run()
    assert project.types("t")["n"] == "VARCHAR" and len(project.rows("t__history")) == 3
    assert project.command("verify").json["status"] == "ok"


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_number_by_which_rows_are_found_keeps_its_type(project, postgres, key):
    postgres.sql(
        f"CREATE TABLE t (id numeric {key}); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1.5), (2.25)"
    )
    project.manifest(source=postgres.native | {"changes": True})
    project.run()
    postgres.sql("INSERT INTO t VALUES ('NaN'); DELETE FROM t WHERE id = 1.5")
    assert "types: {id: text}" in project.run(status=1).dataset()["error"]
    project.manifest(defaults={"source": {"types": {"id": "text"}}})
    project.run("--reload")
    assert sorted(project.rows("t")) == [("2.25",), ("NaN",)]


def test_a_number_that_loses_its_digits_keeps_room_for_its_history(project, postgres):
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY, n numeric(30,0)); INSERT INTO t VALUES (1, 1e29)")
    project.manifest(source=postgres.native, defaults={"history": True})
    project.run()
    postgres.sql("ALTER TABLE t ALTER n TYPE numeric; UPDATE t SET n = 1e-20")
    project.run()
    assert sorted(map(Decimal, stored(project, "n", "t__history"))) == [Decimal("1e-20"), Decimal("1e29")]


def test_a_key_that_gains_places_counts_as_no_removal(project, postgres):
    postgres.sql("CREATE TABLE t (id numeric PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 40000)")
    project.manifest(source=postgres.native, defaults={"max_deletes": 1})
    project.run()
    postgres.sql("INSERT INTO t VALUES (0.125)")
    project.run()
    assert len(project.rows("t")) == 40001
    postgres.sql("DELETE FROM t WHERE id IN (1, 2)")
    assert "max_deletes" in project.run(status=1).dataset()["error"]


def test_plan_tells_of_text_before_the_first_load_and_parquet_holds_wide_numbers(project_on, postgres):
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t SELECT g, g FROM generate_series(1, 40000) g; INSERT INTO t VALUES (0, 1e40 + 0.25)"
    )
    project = project_on("duckdb")
    project.manifest(source=postgres.native)
    assert "no number type" in planned(project, "n")["note"]
    project = project_on("files")
    project.manifest(source=postgres.native)
    project.run()
    files = [pyarrow.parquet.read_table(file) for file in lake.listed_files(project.folder / "out/test/t")]
    assert {file["n"].type for file in files} == {pa.decimal256(76, 2)}
    assert max(pa.concat_tables(files)["n"].to_pylist()) == Decimal("1" + "0" * 40 + ".25")


def test_a_watermark_finds_the_deletes_of_a_key_without_digits(project, postgres):
    postgres.sql(
        "CREATE TABLE t (id numeric PRIMARY KEY, at int); INSERT INTO t VALUES (1, 1), (1.5, 2), (2.25, 3)"
    )
    project.manifest(source=postgres.native, defaults={"detect": {"plugin": "watermark", "column": "at"}})
    project.run()
    postgres.sql("DELETE FROM t WHERE id = 1.5; INSERT INTO t VALUES (3.125, 4)")
    project.run()
    assert project.rows("t") == [(1, 1), (Decimal("2.25"), 3), (Decimal("3.125"), 4)]


def test_a_lookup_matches_numbers_of_any_scale(project, postgres):
    postgres.sql("""CREATE TABLE rates (id numeric PRIMARY KEY, tags text[]); INSERT INTO rates VALUES (10, '{a}'), (0.25, '{b}');
        CREATE TABLE t (id int PRIMARY KEY, rate numeric); INSERT INTO t VALUES (1, 10.0), (2, 0.250), (3, 1)""")
    lookup = {"table": "rates", "on": {"rate": "id"}, "add": {"tags": "tags"}}
    project.manifest(
        source=postgres.native, datasets={"public.rates": {}, "public.t": {"transform": {"lookup": lookup}}}
    )
    project.run()
    assert project.query("SELECT tags FROM t ORDER BY id") == [(["a"],), (["b"],), (None,)]


def test_an_array_of_another_shape_is_a_bad_row(project, postgres):
    postgres.sql("""CREATE TABLE t (id int PRIMARY KEY, flat int[], mixed int[], prices numeric[], grid int[][]);
        INSERT INTO t VALUES (1, '{1}', '{1}', '{1.5,2.25}', '{{1},{2}}'), (2, '{}', '{{1},{2}}', NULL, '{}')""")
    project.manifest(source=postgres.native)
    project.run()
    assert list(project.types("t").values())[1:] == ["INTEGER[]", "VARCHAR", "DECIMAL(38,2)[]", "INTEGER[][]"]
    postgres.sql("INSERT INTO t VALUES (3, '[0:0]={7}')")
    error = project.run(status=1).dataset()["error"]
    assert "key id='3', column 'flat'" in error and "types: {flat: text}" in error
    project.manifest(defaults={"source": {"types": {"flat": "text"}}})
    project.run()
    assert stored(project, "flat") == ["{1}", "{}", "[0:0]={7}"]


FINE = 1893456000_123456789  # 2030-01-01 00:00:00.123456789


def write_times(project, *nanos, **options):
    rows = pa.table({"id": range(len(nanos)), "at": pa.array(nanos, pa.timestamp("ns"))})
    pyarrow.parquet.write_table(rows, project.folder / "t.parquet", **options)
    project.manifest(source={"plugin": "files", "url": "t.parquet"})


@pytest.mark.parametrize("target", ["postgres", "merge-on-read", "odbc-mariadb"])
def test_a_time_that_the_target_would_cut_is_a_bad_row_unless_it_is_to_be_rounded(project_on, target):
    project = project_on(target)
    write_times(project, FINE - 789, FINE)
    error = project.run(status=1).dataset()["error"]
    assert "00:00:00.123456789" in error and "'finer_times'" in error
    for setting, last in (("round", "123457"), ("truncate", "123456")):
        project.manifest(defaults={"finer_times": setting})
        project.run()
        assert [at[-6:] for at in stored(project, "at")] == ["123456", last]
        assert project.command("verify").json["status"] == "ok"


def test_a_key_is_never_rounded(project_on):
    project = project_on("postgres")
    write_times(project, FINE, FINE + 1)
    project.manifest(defaults={"finer_times": "round", "key": "at"})
    assert "a key is never rounded" in project.run(status=1).dataset()["error"]


def test_times_are_rounded_to_the_digits_of_an_adopted_column(project_on):
    project = project_on("postgres")
    project.database.sql("CREATE TABLE t (id bigint, at timestamp(1))")
    project.write("t.csv", "id,at\n1,2030-01-01 00:00:00.25\n")
    project.manifest(source={"plugin": "files", "url": "t.csv"}, defaults={"adopt": True})
    assert "'finer_times'" in project.run(status=1).dataset()["error"]
    project.manifest(defaults={"adopt": True, "finer_times": "truncate"})
    project.run()
    assert answers(project.database, "SELECT at::text FROM t") == [("2030-01-01 00:00:00.2",)]


def test_sparks_timestamps_have_nanoseconds_if_they_need_them(project):
    write_times(project, FINE - 789, use_deprecated_int96_timestamps=True)
    project.run()
    assert project.types("t")["at"] == "TIMESTAMP"
    write_times(project, FINE - 789, FINE, use_deprecated_int96_timestamps=True)
    project.run()
    assert project.query('SELECT epoch_ns("at") FROM t ORDER BY id') == [(FINE - 789,), (FINE,)]


def test_nanoseconds_can_be_a_watermark_date_history_and_partition(project_on):
    project = project_on("duckdb")
    project.source_sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, \"at\" TIMESTAMP_NS); INSERT INTO t VALUES (1, 1, '2020-01-01 00:00:00.000000001')"
    )
    project.manifest(defaults={"detect": {"plugin": "watermark", "column": "at"}, "history": {"from": "at"}})
    project.run()
    project.source_sql("UPDATE t SET v = 2, \"at\" = '2020-01-02 00:00:00.000000002'")
    project.run()
    assert project.query('SELECT v, "at"::text, _weir_from::date::text FROM t__history ORDER BY v') == [
        (1, "2020-01-01 00:00:00.000000001", "2020-01-01"),
        (2, "2020-01-02 00:00:00.000000002", "2020-01-02"),
    ]
    project.manifest(
        target={"plugin": "files", "url": "out"}, defaults={"target": {"partition_by": ["day(at)"]}}
    )
    project.run()
    assert [file.parent.name for file in lake.listed_files(project.folder / "out/test/t")] == [
        "at_day=2020-01-02"
    ]


@pytest.mark.parametrize("source", ["postgres", "odbc", "duckdb", "parquet"])
def test_types_can_be_given_for_a_column_or_for_all_of_a_type(project, postgres, source):
    rows = "SELECT 1 AS id, 1.5::numeric(4,1) AS a, 2.5::numeric(5,2) AS b, 3.5::numeric(4,1) AS c, '2030-01-31' AS day"
    if source in ("postgres", "odbc"):
        postgres.sql(f"CREATE TABLE t AS {rows}")
        project.manifest(source=postgres.native if source == "postgres" else postgres.source)
    else:
        project.source_sql(f"CREATE TABLE t AS {rows}; COPY t TO '{project.folder}/t.parquet'")
    if source == "parquet":
        project.manifest(source={"plugin": "files", "url": "t.parquet"})
    project.manifest(
        defaults={"source": {"types": {"all decimal": "double", "c": "decimal(9,3)", "day": "date"}}}
    )
    project.run()
    assert list(project.types("t").values()) == ["INTEGER", "DOUBLE", "DOUBLE", "DECIMAL(9,3)", "DATE"]
    assert project.rows("t") == [(1, 1.5, 2.5, Decimal("3.5"), datetime.date(2030, 1, 31))]
    project.manifest(defaults={"source": {"types": {"a": "integer"}}})
    assert "does not fit the type integer" in project.run("--reload", status=1).dataset()["error"]


def test_a_key_is_not_rounded_to_a_float(project, postgres):
    postgres.sql("CREATE TABLE t (id numeric PRIMARY KEY); INSERT INTO t VALUES (1e20), (1e20 + 1)")
    project.manifest(
        source=postgres.native | {"changes": True}, defaults={"source": {"types": {"all numeric": "double"}}}
    )
    assert "'100000000000000000001' does not fit" in project.run(status=1).dataset()["error"]


def test_text_is_taken_apart_as_json_unless_it_is_an_array(project, postgres):
    postgres.sql("""CREATE TABLE t (id int PRIMARY KEY, place varchar(30), tags int[]);
        INSERT INTO t VALUES (1, '{"x": 1}', '{}'), (2, '{}', NULL)""")
    project.manifest(source=postgres.native, defaults={"source": {"types": {"place": "struct(x integer)"}}})
    project.run()
    assert project.query("SELECT place FROM t ORDER BY id") == [({"x": 1},), ({"x": None},)]
    project.manifest(defaults={"source": {"types": {"tags": "struct(x integer, y integer)"}}})
    assert "'{}' does not fit" in project.run("--reload", status=1).dataset()["error"]


def test_a_wrong_type_is_refused_before_anything_is_read(project):
    project.source_sql("CREATE TABLE t (a INT)")
    project.manifest(defaults={"source": {"types": {"a": "list(nonsense)"}}})
    assert "is not a type" in project.command("validate", status=2).json["error"]


def test_json_can_be_read_as_a_nested_type(project):
    project.write("t.jsonl", '{"id": 1, "at": {"x": 1.5, "tags": ["a", null]}}\n')
    types = {"at": "struct(x decimal(4,2), tags list(text))"}
    project.manifest(source={"plugin": "files", "url": "t.jsonl"}, defaults={"source": {"types": types}})
    project.run()
    assert project.rows("t") == [(1, {"x": Decimal("1.50"), "tags": ["a", None]})]


@pytest.mark.parametrize("target", ["duckdb", "merge-on-read"])
def test_a_struct_gains_members_without_a_new_version(project_on, target):
    project = project_on(target)
    project.manifest(source={"plugin": "files", "url": "t.parquet"}, defaults={"key": "id", "history": True})
    for rows in ([{"a": 1}], [{"b": "x", "a": 1 << 40}, {"b": None, "a": 1}], [{"a": 1}]):
        pyarrow.parquet.write_table(
            pa.table({"id": range(len(rows) - 1, -1, -1), "s": rows}), project.folder / "t.parquet"
        )
        assert "updated" not in project.run().counts()
    assert stored(project, "s", "t__history") == [str({"a": 1, "b": None}), str({"a": 1 << 40, "b": "x"})]


def test_plugins_that_declare_no_extended_types_get_json(project):
    project.env["WEIR_PLUGIN_PATH"] += f":{BUILD}/tests/frozen"
    rows = {"id": [1], "s": [{"a": [1.5, None], "b": "é"}], "at": pa.array([FINE - 789], pa.timestamp("ns"))}
    pyarrow.parquet.write_table(pa.table(rows), project.folder / "t.parquet")
    project.manifest(
        source={"plugin": "files", "url": "t.parquet"}, defaults={"transform": {"plugin": "relay"}}
    )
    assert "greetings from ABI 1.0" in project.run().err
    assert list(project.types("t").values()) == ["BIGINT", "JSON", "TIMESTAMP"]
    assert project.query("SELECT s FROM t") == [('{"a":[1.5,null],"b":"é"}',)]
    # One decides what is read, and the other is a target.
    project.manifest(
        target={"plugin": "tiny", "path": "out.json"},
        defaults={"key": "id", "detect": {"plugin": "rising", "column": "id"}},
    )
    project.run()
    assert '{\\"a\\":[1.5,null]' in (project.folder / "out.json").read_text()
