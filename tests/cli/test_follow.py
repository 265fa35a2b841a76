"""run --follow, and maintain on a SQL target."""

import json
import signal
from contextlib import contextmanager

import pytest

from tests.support.lake import rows_of
from tests.support.project import Project, wait_for
from tests.support.replicate_files import Task

COLUMNS = {"id": "INT4*", "v": "STRING"}


@contextmanager
def following(project, stop=signal.SIGTERM, status=0):
    """Gives a function that waits for the next result."""
    process = project.start("run", project.path, "--follow", "--json")
    try:
        yield lambda: json.loads(process.stdout.readline())
        process.send_signal(stop)
        errors = process.communicate(timeout=20)[1]
        assert process.returncode == status, errors
        project.errors = errors
    finally:
        process.kill()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_new_files_and_tables_are_picked_up_until_a_signal_comes(tmp_path, stop):
    project = Project(tmp_path, "merge-on-read")
    project.manifest(
        source={"plugin": "replicate", "url": "task", "settle": "0s"}, schedule={"commit_every": "50ms"}
    )
    task = Task(
        lambda name, data: project.write("draft", data).rename(
            project.write(f"task/{name.split('/')[0]}/.keep", "").parent / name.split("/")[1]
        )
    )
    task.load("s.t", COLUMNS, [(1, "a")])
    with following(project, stop) as next_result:
        assert next_result()["datasets"][0]["inserted"] == 1
        task.changes("s.t", COLUMNS, [(1, "U", 1, 1, "b")])
        assert next_result()["datasets"][0]["updated"] == 1
        task.load("s.u", COLUMNS, [(2, "c")])
        assert next_result()["datasets"][1]["inserted"] == 1
    assert "error" not in project.errors
    assert rows_of(project.iceberg("t")) + rows_of(project.iceberg("u")) == [(1, "b"), (2, "c")]
    assert rows_of(project.iceberg("_weir_runs"), "status") == [("ok",)] * 3


def test_a_failure_is_told_once_and_following_goes_on(project):
    project.manifest(source={"plugin": "files", "url": "in"}, schedule={"commit_every": "20ms"})
    project.write("in/t/1.csv", 'n\n"1\n')
    with following(project) as next_result:
        assert next_result()["status"] == "failed"
        project.write("draft", "n\n1\n").rename(project.folder / "in/t/1.csv")
        assert next_result()["status"] == "ok"
    assert project.errors.count("never closed") == 1
    assert project.query("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize(("every", "is_reloaded"), [("6h", False), ("1ms", True)])
def test_datasets_without_changes_are_reloaded_on_the_schedule(project, every, is_reloaded):
    project.manifest(
        source={"plugin": "files", "url": "in"}, schedule={"commit_every": "20ms", "every": every}
    )
    project.write("in/whole.csv", "n\n1\n")
    project.write("in/feed/1.csv", "n\n1\n")
    with following(project) as next_result:
        next_result()
        project.write("draft", "n\n2\n").rename(project.folder / "in/feed/2.csv")
        while not (datasets := next_result()["datasets"])[0]["inserted"]:
            pass
    assert [one["name"] for one in datasets] == ["feed", *["whole"] * is_reloaded]


def test_a_duckdb_file_is_free_between_polls(project):
    project.manifest(source={"plugin": "squares"}, schedule={"commit_every": "1h"})

    def is_free():
        try:
            return project.data_tables()
        except Exception as error:
            assert "lock" in str(error)
            return False

    with following(project) as next_result:
        next_result()
        wait_for(is_free)


def test_what_cannot_be_followed_is_refused(project):
    project.source_sql("CREATE TABLE t (id INT PRIMARY KEY, since DATE)")
    assert "--now cannot go with --follow" in project.run("--follow", "--now=2030-01-01", status=2).err
    project.manifest(defaults={"history": {"from": "since", "backdated": "truncate"}})
    assert "cannot go with --follow" in project.run("--follow", status=2).err
    project.manifest(source={"plugin": "files", "url": "nowhere"}, defaults=None)
    assert "check 'url'" in project.run("--follow", status=1).err


def test_maintain_builds_deferred_indexes_and_runs_keep_them(project):
    def indexes():
        return project.query("SELECT table_name, expressions FROM duckdb_indexes() ORDER BY ALL")

    project.source_sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1); CREATE TABLE u AS FROM t"
    )
    project.manifest(datasets={"t": {"indexes": "deferred", "history": True}, "u": {"key": "id"}})
    project.run()
    assert indexes() == []
    project.command("maintain")
    project.source_sql("UPDATE t SET v = 2")
    assert project.run().counts("main.t")["updated"] == 1
    assert indexes() == [("t", "[id]"), ("t__history", "[id, _weir_from]")]


def test_a_dataset_that_is_read_whole_keeps_the_pipeline_failed_until_it_is_mended(project):
    project.manifest(source={"plugin": "files", "url": "in"}, schedule={"commit_every": "20ms"})
    project.write("in/whole.csv", "n\n1\n")
    project.run()
    project.write("in/whole.csv", "n,m\n" + "1,2\n" * 300 + "1,2,3\n")
    with following(project, status=1) as next_result:
        assert next_result()["status"] == "failed"
        project.write("in/feed/.draft", "n\n1\n").rename(project.folder / "in/feed/1.csv")
        assert next_result()["datasets"][0]["name"] == "feed"
    assert project.run("--follow", "--reload", status=1).json["status"] == "failed"


def test_a_table_that_clashes_does_not_end_following(project):
    project.manifest(
        source={"plugin": "files", "url": "in"}, schedule={"commit_every": "20ms"}, naming={"case": "lower"}
    )
    project.write("in/t/1.csv", "n\n1\n")
    with following(project) as next_result:
        next_result()
        project.write("other/1.csv", "n\n1\n").parent.rename(project.folder / "in/T")
        assert next_result()["status"] == "failed"
        (project.folder / "in/T").rename(project.folder / "other")
        assert next_result()["status"] == "ok"
