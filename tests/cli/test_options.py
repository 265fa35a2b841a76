"""Options that no other test has a reason to set. Each must make the difference that the reference promises."""

import datetime
import gzip
from decimal import Decimal

import pyarrow.parquet
import pytest

from tests.support.lake import listed_files, live_files, rows_of
from tests.support.project import Project, wait_for
from tests.support.replicate_files import Task

CSV_OPTIONS = [
    ({"delimiter": ":"}, b"a:b\n1:2\n", (1, 2)),
    ({"quote": "'"}, b"a,b\n'x,y',2\n", ("x,y", 2)),
    ({"quote": ""}, b'a,b\n"x,2\n', ('"x', 2)),
    ({"escape": "\\"}, b'a,b\n"x\\"y",2\n', ('x"y', 2)),
    ({"encoding": "windows-1252"}, b"a,b\n\xe5,2\n", ("å", 2)),
    ({"decimal": ","}, b"a;b\n1,234;2\n", (Decimal("1.234"), 2)),
    ({"thousands": ","}, b"a;b\n1,234;2\n", (1234, 2)),
    ({"trim": True}, b"a,b\n x ,2\n", ("x", 2)),
    ({"date_format": "%d/%m/%Y"}, b"a,b\n01/02/2030,2\n", (datetime.date(2030, 2, 1), 2)),
    ({"skip": 1}, b"x,y\na,b\n1,2\n", (1, 2)),
    ({"header": False}, b"1,2\n", (1, 2)),
    ({"null_text": "NA"}, b"a,b\nNA,2\n", (None, 2)),
]


def test_each_file_may_have_csv_options_of_its_own(project):
    for number, (_, content, _) in enumerate(CSV_OPTIONS):
        project.write(f"in/t{number}.csv", content)
    datasets = {f"t{number}": {"source": options} for number, (options, _, _) in enumerate(CSV_OPTIONS)}
    project.manifest(source={"plugin": "files", "url": "in"}, datasets=datasets)
    project.run()
    assert [project.rows(name) for name in datasets] == [[row] for _, _, row in CSV_OPTIONS]


def test_a_datasets_option_overrules_the_sources(project):
    project.write("in/single.csv", "a,b\n'x,y',2\n")
    project.write("in/twice.csv", 'a,b\n"x,y",2\n')
    project.manifest(
        source={"plugin": "files", "url": "in", "quote": "'"},
        datasets={"single": {}, "twice": {"source": {"quote": '"'}}},
    )
    project.run()
    assert project.rows("single") == project.rows("twice") == [("x,y", 2)]


def test_the_manifest_overrules_what_a_dfm_says_of_its_file(project):
    task = Task(lambda name, data: project.write(f"task/{name}", data))
    task.write("s.t/LOAD00000001", {"id": "INT4*", "v": "STRING"}, [], count=2, hold=[".csv"])
    project.write("task/s.t/LOAD00000001.csv", "1,'it\\'s, so'#2,none#")
    options = {"record_delimiter": "#", "null_text": "none", "quote": "'", "escape": "\\"}
    project.manifest(source={"plugin": "replicate", "url": "task", "settle": "0s"} | options)
    project.run()
    assert project.rows("t") == [(1, "it's, so"), (2, None)]


def test_a_watermark_takes_its_order_and_its_times_from_other_columns(project):
    project.source_sql("""CREATE TABLE t AS FROM (VALUES (1, 'last', 1, 9, DATE '2030-01-02'), (1, 'first', 2, 8, DATE '2030-01-01'))
        r(id, v, arrived, number, since)""")
    detect = {"plugin": "watermark", "column": "arrived", "sequence": "number", "from": "since"}
    project.manifest(defaults={"key": "id", "history": True, "detect": detect})
    project.run()
    assert project.query("SELECT v FROM t") == [("last",)]
    assert project.query("SELECT v, day(_weir_from) FROM t__history ORDER BY 2") == [
        ("first", 1),
        ("last", 2),
    ]


def test_the_slot_has_the_name_that_is_given(project, postgres):
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY)")
    name = "chosen_" + postgres.name
    project.manifest(source=postgres.native | {"changes": True, "slot": name})
    project.run()
    names = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database(); SELECT pubname FROM pg_publication"
    assert postgres.sql(names).split() == [name, name]


@pytest.mark.parametrize("target", ["postgres", "odbc-mariadb"])
def test_the_tables_can_go_into_another_database(project_on, request, target):
    project = project_on(target)
    other = request.getfixturevalue("new_" + project.database.kind)()
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    project.manifest(naming={"database": other.name})
    project.run()
    assert other.tables()["t"] == [{"id": 1}] and project.database.tables() == {}


def test_each_dataset_may_have_files_of_its_own_kind(tmp_path):
    project = Project(tmp_path, "files")
    project.source_sql("CREATE TABLE t AS SELECT '=1+1' AS v; CREATE TABLE u AS FROM t")
    own = {"compression": "gzip", "guard_formulas": True}
    project.manifest(
        target=project.target_options | {"format": "csv"}, datasets={"t": {"target": own}, "u": {}}
    )
    project.run()
    (guarded,), (plain,) = (listed_files(tmp_path / "out/test" / name) for name in "tu")
    assert gzip.decompress(guarded.read_bytes()).split()[1] == b'"\'=1+1"'
    assert plain.read_bytes().split()[1] == b'"=1+1"'


def test_an_iceberg_tables_compression_mode_and_age(tmp_path):
    project = Project(tmp_path, "merge-on-read")
    project.source_sql("CREATE TABLE t AS SELECT range AS id, 0 AS v FROM range(9); CREATE TABLE u AS FROM t")
    project.manifest(
        target=project.target_options | {"compression": "gzip"},
        defaults={"key": "id", "detect": "compare"},
        datasets={"t": {"target": {"mode": "copy-on-write"}}, "u": {}},
    )
    project.run()
    project.source_sql("UPDATE t SET v = 1 WHERE id = 0; UPDATE u SET v = 1 WHERE id = 0")
    project.run()
    assert [len(live_files(project.iceberg(name), content=1)) for name in "tu"] == [0, 1]
    path = live_files(project.iceberg("t"))[0].file_path.removeprefix("file://")
    assert pyarrow.parquet.read_metadata(path).row_group(0).column(0).compression == "GZIP"
    project.command("maintain")
    assert len(project.iceberg("t").snapshots()) > 1
    project.manifest(target=project.target_options | {"snapshot_age": "1ms"})
    project.command("maintain")
    assert len(project.iceberg("t").snapshots()) == 1 and len(rows_of(project.iceberg("t"))) == 9


@pytest.mark.parametrize("end", ["files source", "replicate source", "files target", "iceberg target"])
def test_a_temporary_key_for_s3_needs_its_token(project, bucket, end):
    plugin, kind = end.split()
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    Task(lambda name, data: bucket.put(f"replicate/{name}", data)).load("s.t", {"id": "INT4*"}, [(1,)])
    bucket.put("files/t.csv", "id\n1\n")
    place = {
        "files source": {"url": bucket.url + "/files"},
        "replicate source": {"url": bucket.url + "/replicate", "settle": "0s"},
        "files target": {"url": bucket.url + "/out"},
        "iceberg target": {"warehouse": bucket.url + "/lake", "catalog": {"url": "catalog.db"}},
    }[end]
    keys = bucket.server.temporary_settings()
    without = {name: value for name, value in keys.items() if name != "session_token"}
    project.manifest(**{kind: {"plugin": plugin, "s3": without} | place})
    assert "s3://" in project.run(status=1).err
    project.manifest(**{kind: {"plugin": plugin, "s3": keys} | place})
    assert project.run().counts() == {"read": 1, "inserted": 1}


def test_shared_settings_tags_and_schedules_reach_the_server(project, serve):
    project.write("base.yaml", "source: {plugin: squares}\n")
    project.manifest(
        extends="base.yaml", tags=["night"], schedule={"cron": "30 2 1 1 *", "start": "2090-06-01"}
    )
    server = serve()
    wait_for(lambda: server.pipeline()["next_run"])
    assert server.pipeline()["next_run"].startswith("2091-01-01") and server.pipeline()["tags"] == ["night"]
    assert server.pipeline()["run_counts"]["ok"] == 0
