"""The replicate source, into DuckDB unless the lake is what is tested."""

import datetime
import json
import os
import re
import shutil
import signal
import time
from decimal import Decimal

import pytest

from tests.support import lake
from tests.support.project import ROOT, TARGETS, Project
from tests.support.replicate_files import HEADER, Bare, Task

COLUMNS = {"id": "INT4*", "v": "STRING"}


def set_source(project, **options):
    project.manifest(source={"plugin": "replicate", "url": "task", "settle": "0s"} | options)


@pytest.fixture
def task(project):
    set_source(project)
    project.manifest(defaults={"history": True})
    return Task(lambda name, data: project.write(f"task/{name}", data))


def history(project):
    return project.query(
        "SELECT id, v, strftime(_weir_from, '%y-%d'), strftime(_weir_to, '%y-%d') FROM t__history ORDER BY id, _weir_from"
    )


def files_left(project):
    return sorted(str(path.relative_to(project.folder / "task")) for path in project.folder.glob("task/*/*"))


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_the_mbta_sample_gives_five_rows_and_six_versions(tmp_path, samples, request, place):
    project = Project(tmp_path, "merge-on-read")
    folder = samples / "replicate-mbta"
    set_source(project, url=str(folder))
    properties = {}
    if place == "s3":
        bucket = request.getfixturevalue("bucket")
        for path in folder.glob("*/*"):
            bucket.put(f"in/{path.relative_to(folder)}", path.read_bytes())
        set_source(project, url=bucket.url + "/in", s3=bucket.settings)
        project.manifest(
            target={
                "plugin": "iceberg",
                "warehouse": bucket.url + "/lake",
                "s3": bucket.settings,
                "catalog": {"url": "lake/catalog.db"},
            }
        )
        properties = lake.s3_properties(bucket.settings)
    project.manifest(defaults={"history": True, "finer_times": "truncate"})
    assert project.run().counts() == {"read": 7, "inserted": 5}
    assert project.run().counts() == {}
    project.catalog.properties |= properties
    names = ["Sample 1 🔥", "Sample 2 🔥🔥", "Sample 3", "Sample 4 🔥🔥🔥🔥", "Sample 5 🔥🔥🔥🔥🔥"]
    assert lake.rows_of(project.iceberg("SAMPLE"), "SAMPLE_ID", "SAMPLE_NAME") == list(enumerate(names, 1))
    versions = lake.rows_of(project.iceberg("SAMPLE__history"), "SAMPLE_NAME", "_weir_to")
    assert len(versions) == 6
    assert [(name, str(end)) for name, end in versions if end] == [
        ("Sample 2", "2021-10-08 13:12:31.320000+00:00")
    ]


def test_the_example_runs_with_no_server(tmp_path):
    shutil.copytree(ROOT / "examples/replicate", tmp_path / "example", ignore=shutil.ignore_patterns("lake"))
    Project(tmp_path).weir("run", tmp_path / "example/lake.yaml")
    catalog = lake.local_catalog(tmp_path / "example/lake")
    assert lake.rows_of(catalog.load_table("shop.customers"), "id", "city") == [
        (1, "Lima"),
        (3, "Kyoto"),
        (4, "Accra"),
    ]
    assert len(lake.rows_of(catalog.load_table("shop.customers__history"))) == 5


def test_types_hold_for_the_load_and_for_its_changes(project, task):
    types = {"id": "bigint", "v": "date", "all double": "decimal(5,2)"}
    project.manifest(defaults={"history": True, "source": {"types": types}})
    columns = COLUMNS | {"price": "REAL8"}
    task.load("s.t", columns, [(1, "2030-01-31", 1.5), (2, "2030-02-01", 2.25)])
    project.run()
    task.changes("s.t", columns, [(1, "U", 2, 1, "2030-03-31", 3.75), (2, "D", 3, 2, None, None)])
    project.run()
    assert list(project.types("t").values()) == ["BIGINT", "DATE", "DECIMAL(5,2)"]
    assert project.rows("t") == [(1, datetime.date(2030, 3, 31), Decimal("3.75"))]
    assert len(history(project)) == 3


def test_a_load_and_its_changes_make_history_and_stored_changes(project, task):
    project.manifest(defaults={"history": True, "store_changes": True})
    task.load("s.t", COLUMNS, [(1, "a")], [(2, "b")])
    task.changes(
        "s.t", COLUMNS, [(1, "B", 2, 1, "a"), (1, "U", 2, 1, "c"), (2, "D", 3, 2, None), (3, "B", 4, 1, "c")]
    )
    project.command("prepare")
    project.run()
    # The before image of this change of key was the last line of the file before.
    task.changes("s.t", COLUMNS, [(3, "U", 4, 9, "c")])
    project.run()
    assert project.rows("t") == [(9, "c")]
    assert history(project) == [
        (1, "a", "70-01", "30-02"),
        (1, "c", "30-02", "30-04"),
        (2, "b", "70-01", "30-03"),
        (9, "c", "30-04", None),
    ]
    assert sorted(project.query("SELECT header__change_oper, id FROM t__ct")) == [
        ("D", 1),
        ("D", 2),
        ("I", 9),
        ("U", 1),
    ]


def test_every_type_is_exact(project, task):
    cells = {
        "INT1": ("-128", -128), "INT2": ("32767", 32767), "INT8": ("-9223372036854775808", -(2**63)), "UINT1": ("255", 255),
        "UINT2": ("65535", 65535), "UINT4": ("4294967295", 2**32 - 1), "UINT8": (str(2**64 - 1), Decimal(2**64 - 1)),
        "REAL4": ("1.5", 1.5), "REAL8": ("1E-7", 1e-7), "NUMERIC(10,3)": (".5", Decimal("0.500")), "NUMERIC(50,0)": ("9" * 50, "9" * 50),
        "WSTRING": ('""', ""), "CLOB": ('"007"', "007"), "BYTES": ("0x00fF", b"\0\xff"), "BLOB": ("AB", b"\xab"), "BOOLEAN": ("TRUE", True),
        "DATE": ("2030-01-31", datetime.date(2030, 1, 31)), "TIME": ("23:59:59", datetime.time(23, 59, 59)),
        "DATETIME": ("2030-01-31 01:02:03.123456789", datetime.datetime(2030, 1, 31, 1, 2, 3, 123456)),
    }  # fmt: skip
    columns = {"id": "INT4*"} | {f"c{place}": kind for place, kind in enumerate(cells)}
    task.load("s.t", columns, [(1, *(Bare(text) for text, _ in cells.values())), (2, *[None] * len(cells))])
    assert "set 'finer_times'" in project.run(status=1).dataset()["error"]
    project.manifest(defaults={"finer_times": "truncate"})
    project.run()
    assert project.rows("t") == [(1, *(value for _, value in cells.values())), (2, *[None] * len(cells))]


@pytest.mark.parametrize(
    "how",
    [
        {"header": "none", "gzipped": True},
        {"header": "names", "options": {"recordDelimiter": "\r\n"}},
        {"header": "types", "options": {"fieldDelimiter": "|", "nullValue": "attNULL"}},
        {"options": {"fieldDelimiter": "0x0102", "recordDelimiter": "0x0103", "nullValue": "0x04"}},
        {
            "options": {
                "fieldDelimiter": "#$#",
                "recordDelimiter": "#@#",
                "quoteChar": "'",
                "escapeChar": "\\",
            }
        },
        {"options": {"escapeChar": '"'}, "encoding": "windows-1252"},
    ],
    ids=str,
)
def test_every_csv_option_and_header_gives_the_same_rows(project, task, how):
    vars(task).update(how)
    set_source(project, encoding=task.encoding)
    columns = {"id": "NUMERIC(38,0)*", "v": "STRING"}
    texts = [None, "", "attNULL", "a,b|c#$#d#@#\r\n'é\" \\", "v"]
    task.load("s.t", columns, list(enumerate(texts)), [])
    task.changes("s.t", columns, [(1, "I", 1, 5, texts[3])])
    project.run()
    assert project.rows("t") == list(enumerate([*texts, texts[3]]))


def test_without_dfm_files_the_header_gives_the_columns(project, task):
    set_source(project, dfm=False, delimiter=";", suffix="_cdc", prefix="h_")
    project.manifest(defaults={"key": "id"})
    project.write("task/s.t/LOAD00000001.csv", "id:DECIMAL(38,0);v:VARCHAR(10);w\n1;a;01\n2;b;02\n")
    project.write(
        "task/s.t_cdc/1/20300101-1.csv", "h_operation:STRING;id:DECIMAL(38,0);v:VARCHAR(10);w\nDELETE;1;;\n"
    )
    project.run()
    assert project.rows("t") == [(2, "b", "02")]


def test_json_files_are_read_too(project, task):
    task.write("s.t/LOAD00000001", COLUMNS, [], count=2, hold=[".csv"])
    project.write("task/s.t/LOAD00000001.json", '{"v": "a", "id": 1}\n{"id": 2, "v": null}\n')
    project.run()
    assert project.rows("t") == [(1, "a"), (2, None)]


@pytest.mark.parametrize("missing", [".dfm", ".csv"])
def test_half_a_pair_waits_and_so_do_the_files_after_it(project, task, missing):
    arrive = task.write("s.t/LOAD00000001", COLUMNS, [(1, "a")], hold=[missing])
    assert "waiting" in project.run().err
    assert project.data_tables() == []
    arrive()
    task.changes("s.t", COLUMNS, [(1, "I", 1, 2, "b")])
    arrive = task.changes("s.t", COLUMNS, [(2, "U", 2, 2, "c")], hold=[missing])
    task.changes("s.t", COLUMNS, [(3, "I", 3, 3, "d")])
    assert re.search("20300101-000000003.* waits for its", project.run().err)
    assert project.rows("t") == [(1, "a"), (2, "b")]
    arrive()
    project.run()
    assert project.rows("t") == [(1, "a"), (2, "c"), (3, "d")]


def test_a_load_waits_until_it_has_settled_and_so_do_its_changes(project, task):
    set_source(project, settle="15m")
    task.load("s.t", COLUMNS, [(1, "a")])
    task.changes("s.t", COLUMNS, [(1, "U", 2, 1, "b")])
    assert "'settle'" in project.run().err
    assert project.data_tables() == []
    for path in project.folder.glob("task/s.t/*"):
        os.utime(path, (time.time() - 1000,) * 2)
    project.run()
    assert history(project) == [(1, "a", "70-01", "30-02"), (1, "b", "30-02", None)]


def test_tables_that_come_later_are_found_unless_future_is_off(project, task):
    task.load("s.t", COLUMNS, [(1, "a")])
    project.run()
    task.changes("s.only_changes", COLUMNS, [(1, "I", 1, 1, "a")])
    project.manifest(select={"future": False})
    project.run()
    task.load("s.later", COLUMNS, [(1, "a")])
    assert [one["name"] for one in project.run().json["datasets"]] == ["s.only_changes", "s.t"]
    project.manifest(select=None)
    assert project.run().counts("s.later")["inserted"] == 1
    assert project.command("preview", "s.later").json["rows"]


@pytest.mark.parametrize("stamped", [True, False], ids=["by the dfm", "by file times"])
def test_a_second_load_is_a_snapshot_and_only_later_changes_apply(project, task, stamped):
    task.stamped = stamped
    task.load("s.t", COLUMNS, [(1, "a"), (2, "b")], [(3, "left over")])
    task.changes("s.t", COLUMNS, [(1, "I", 1, 4, "read before")])
    project.run("--now=2030-01-02")
    task.changes("s.t", COLUMNS, [(2, "I", 3, 5, "not read before")])
    time.sleep(0.02)
    task.load("s.t", COLUMNS, [(1, "a"), (2, "new")])
    task.changes("s.t", COLUMNS, [(3, "I", 5, 6, "after")])
    project.run("--now=2030-01-04")
    assert project.rows("t") == [(1, "a"), (2, "new"), (6, "after")]
    assert [row for row in history(project) if row[0] in (1, 5)] == [
        (1, "a", "70-01", None),
        (5, "not read before", "30-03", "30-04"),
    ]
    assert project.run().counts() == {}
    if stamped:
        assert "LOAD00000002.csv is older" in project.run("--reload").err
        assert project.rows("t") == [(1, "a"), (2, "new"), (6, "after")]


def test_changes_that_were_read_while_a_load_was_under_way_apply_again(project, task):
    task.load("s.t", COLUMNS, [(1, "a")])
    project.run()
    arrive = task.write("s.t/LOAD00000001", COLUMNS, [(1, "b")], hold=[".csv", ".dfm"])
    task.changes("s.t", COLUMNS, [(1, "U", 1, 1, "c")])
    project.run()
    arrive()
    project.run()
    assert project.rows("t") == [(1, "c")]


def test_a_load_file_that_comes_after_settle_joins_its_load(project, task):
    task.load("s.t", COLUMNS, [(1, "a")])
    task.changes("s.t", COLUMNS, [(1, "U", 1, 1, "newer"), (2, "U", 1, 2, "newer")])
    project.run()
    task.load("s.t", COLUMNS, [(2, "b"), (3, "c")], first=2)
    project.run()
    assert project.rows("t") == [(1, "newer"), (2, "newer"), (3, "c")]


def test_files_in_order_need_no_journal(project, task):
    set_source(project, in_order=True)
    task.changes("s.t", COLUMNS, [(1, "I", 1, 1, "a"), (2, "U", 2, 1, "b")])
    project.command("prepare")
    project.run()
    assert [name for name in project.tables() if "journal" in name] == []
    assert project.rows("t") == [(1, "b")]


def test_copying_the_files_again_changes_nothing(project, task):
    task.load("s.t", COLUMNS, [(1, "a")])
    task.changes("s.t", COLUMNS, [(1, "U", 1, 1, "b")])
    project.run()
    for path in project.folder.glob("task/*/*"):
        path.touch()
    assert project.run().counts() == {}


def test_a_late_change_file_does_not_undo_a_newer_one(project, task):
    task.changes("s.t", COLUMNS, [(3, "U", 3, 1, "new"), (4, "D", 4, 2, None)], number=9)
    project.run()
    task.changes("s.t", COLUMNS, [(1, "I", 1, 1, "old"), (2, "I", 2, 2, "old")], number=8)
    set_source(project, in_order=True)
    assert "though 'in_order' is set" in project.run(status=1).err
    set_source(project)
    project.run()
    assert history(project) == [
        (1, "old", "30-01", "30-03"),
        (1, "new", "30-03", None),
        (2, "old", "30-02", "30-04"),
    ]


@pytest.mark.parametrize("told_by", ["a row", "DDL History", "both", "DDL History, late"])
def test_a_truncate_removes_the_rows_before_it(project, task, told_by):
    header = HEADER | {"header__operation": "STRING"}
    task.load("s.t", COLUMNS, [(1, "a")])
    row = [(2, None, 2, "TRUNCATE", None, None)] if told_by in ("a row", "both") else []
    task.changes(
        "s.t", COLUMNS, [(1, "I", 1, "INSERT", 2, "b"), *row, (3, "I", 3, "INSERT", 3, "c")], header=header
    )
    if "late" in told_by:
        project.run()
    if told_by != "a row":
        task.ddl("s.t", 2, "TRUNCATE_TABLE", 1)
    project.run()
    assert project.rows("t") == [(3, "c")]
    assert project.query("SELECT id FROM t__history WHERE _weir_to IS NULL") == [(3,)]
    assert project.run().counts() == {}
    if told_by == "a row":
        assert history(project) == [
            (1, "a", "70-01", "30-02"),
            (2, "b", "30-01", "30-02"),
            (3, "c", "30-03", None),
        ]


@pytest.mark.parametrize("target", ["duckdb", "merge-on-read"])
def test_columns_follow_the_dfm_and_renames_follow_ddl_history(project, task, target):
    project.target_options = TARGETS[target]
    project.manifest(target=project.target_options)
    task.load("s.t", {"id": "NUMERIC(10,0)*", "v": "STRING", "fax": "STRING"}, [(1, "a", "f")])
    task.ddl("s.t", 0, "CREATE_TABLE", 1)
    project.run()
    set_source(project, settle="1h")
    after = {"key": "NUMERIC(19,0)*", "w": "STRING", "tier": "INT4"}
    task.changes("s.t", after, [(2, "I", 2, 2, "b", 3)], version=2)
    assert "waits for the DDL History" in project.run().err
    task.ddl("s.t", 1, "ALTER_TABLE", 2, renames={"id": "key", "v": "w"})
    set_source(project)
    for arguments in ([], ["--reload"]):
        project.run(*arguments)
        assert sorted(list(row.items()) for row in project.tables()["t"]) == [
            [("key", "1"), ("w", "a"), ("fax", "f"), ("tier", None)],
            [("key", "2"), ("w", "b"), ("fax", None), ("tier", "3")],
        ]
    assert len(project.tables()["t__history"]) == 2


def test_apply_exceptions_are_copied_to_the_rejects_once(project, task):
    task.load("s.t", COLUMNS, [(1, "a")])
    columns = dict.fromkeys(
        ["TASK_NAME", "TABLE_OWNER", "TABLE_NAME", "ERROR_TIME", "STATEMENT", "ERROR"], "STRING"
    )
    rows = [("x", "s", table, "2030-01-01", "UPDATE ...", "0 rows affected") for table in ("t", "other")]
    task.write("ATTREP_APPLY_EXCEPTIONS/20300101-1", columns, rows)
    assert project.run().counts() == {"read": 2, "inserted": 1, "rejected": 1}
    project.run()
    ((dataset, place, reason, record),) = project.query(
        "SELECT dataset, place, reason, record FROM _weir_rejects"
    )
    assert (dataset, place, record) == ("s.t", "ATTREP_APPLY_EXCEPTIONS/20300101-1.csv, line 2", "UPDATE ...")
    assert "0 rows affected" in reason


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("count", r"3\.csv disagrees with .*3\.dfm: it has 2 records, not 3"),
        ("header", r"3\.csv disagrees with .*3\.dfm: its header has the columns"),
        ("fields", r"3\.csv disagrees with .*3\.dfm: line 1 has 5 fields, not 6"),
        ("gzip", r"cannot read s.t__ct/.*3\.csv\.gz"),
        ("quote", r"3\.csv, line 3: a quote is never closed"),
        ("dfm", r"3\.dfm: it is cut short or corrupt"),
        ("value", r"3\.csv, line 3, column 'id': 'x' does not fit"),
    ],
)
def test_a_bad_file_is_named_and_nothing_of_it_commits_or_is_deleted(project, task, fault, cause):
    set_source(project, delete_after_ingest=True)
    task.load("s.t", COLUMNS, [(1, "a")])
    task.changes("s.t", COLUMNS, [(1, "I", 1, 2, "b")])
    project.run()
    task.gzipped, task.header = fault == "gzip", "none" if fault == "fields" else "both"
    how = {"count": {"count": 3}} | dict.fromkeys(
        ["header", "fields"], {"described": HEADER | COLUMNS | {"w": "STRING"}}
    )
    task.changes(
        "s.t",
        COLUMNS,
        [(2, "I", 2, 3, "c"), (3, "I", 2, Bare("x") if fault == "value" else 4, "long enough")],
        **how.get(fault, {}),
    )
    for path in project.folder.glob(
        {"gzip": "task/*/*.gz", "quote": "task/*/*.csv", "dfm": "task/*/*.dfm"}.get(fault, "none")
    ):
        path.write_bytes(path.read_bytes()[:-9])
    assert re.search(cause, project.run(status=1).err)
    assert project.rows("t") == [(1, "a"), (2, "b")]
    assert len(files_left(project)) == 2


def test_files_are_deleted_only_after_their_commit(tmp_path):
    project = Project(tmp_path, "faulty")
    set_source(project, delete_after_ingest=True)
    task = Task(lambda name, data: project.write(f"task/{name}", data))
    task.load("s.t", COLUMNS, [(1, "a")])
    task.changes("s.t", COLUMNS, [(1, "I", 1, 2, "b")])
    project.command("preview", "s.t")
    for step in range(1, 20):
        project.run(status=-signal.SIGKILL, env={"WEIR_FAULT": f"kill {step}"})
        assert len(files_left(project)) == 4
        if project.generations():
            break
    assert project.run().counts() == {}
    assert (files_left(project), project.rows("t")) == ([], [(1, "a"), (2, "b")])
    assert "since the source has deleted what it delivered" in project.run("--reload", status=1).err
    task.load("s.t", COLUMNS, [(3, "c")])
    project.run()
    assert (files_left(project), project.rows("t")) == ([], [(3, "c")])
    task.load("s.t", COLUMNS, [(4, "d")], first=2)
    assert "adds to a full load" in project.run(status=1).err
    assert project.rows("t") == [(3, "c")]


def test_a_bucket_that_is_emptied_is_quiet_and_not_stale(project, bucket):
    set_source(project, url=bucket.url + "/task", s3=bucket.settings, delete_after_ingest=True)
    task = Task(lambda name, data: bucket.put(f"task/{name}", data))
    task.load("s.t", COLUMNS, [(1, "a")])
    project.run()
    assert bucket.names() == []
    assert project.run().dataset("s.t")["status"] == "ok"
    status = project.command("status", "--max-age=1m").dataset()
    assert status["last_checked"] > status["last_changed"]
    task.changes("s.t", COLUMNS, [(1, "U", 1, 1, "b")])
    project.run()
    assert (bucket.names(), project.rows("t")) == ([], [(1, "b")])
    assert json.loads(project.query("SELECT document FROM _weir_state")[0][0])["as_of"] > 0


def test_reading_a_table_whole_is_refused_where_it_would_miss_changes(project, task):
    task.load("s.t", COLUMNS, [(1, "a")])
    project.manifest(defaults={"write": "replace"})
    project.run()
    assert project.rows("t") == [(1, "a")]
    task.changes("s.t", COLUMNS, [(1, "U", 1, 1, "b")])
    assert "it has change files" in project.run(status=1).err
