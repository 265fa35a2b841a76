"""What each command shows and does."""

import os
import pty
import re
import subprocess

import pytest

from tests.support.project import ROOT, SQL_TARGETS, WEIR
from tests.support.sampling import one_of_each

COMMANDS = [
    "run",
    "validate",
    "check",
    "discover",
    "preview",
    "plan",
    "prepare",
    "status",
    "profile",
    "state",
    "maintain",
    "drop",
    "plugins",
    "new-plugin",
    "verify",
    "copy",
    "init",
    "serve",
    "completion",
]
BY_ID = {"plugin": "watermark", "column": "id"}


@pytest.fixture
def shop(project):
    project.source_sql(
        "CREATE TABLE t (id INT PRIMARY KEY, city TEXT, price DECIMAL(4,2)); INSERT INTO t VALUES (1, 'Oslo', 1.5), (2, 'Oslo', NULL), (3, 'Rome', 2)"
    )
    project.manifest(defaults={"detect": BY_ID})
    return project


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_json(project, command):
    assert re.search(rf"^  {command} ", project.weir("--help").out, re.M)
    assert "--json" in project.weir(command, "--help").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rn"], "did you mean 'run'?"),
        (["run"], "Usage: weir run MANIFEST"),
        (["run", "M", "--relo"], "--relo"),
        (["run", "M", "--now", "noon"], "--now"),
        (["run", "M", "--dataset", "main.u"], "did you mean 'main.t'?"),
        (["run", "M", "--source", "eu"], "--source"),
        (["run", "nowhere.yaml"], "cannot read nowhere.yaml"),
        (["plugins", "odcb"], "did you mean 'odbc'?"),
    ],
)
def test_bad_usage(shop, arguments, message):
    assert message in shop.weir(*(shop.path if one == "M" else one for one in arguments), status=2).err


def test_run_prints_a_summary_and_records_itself(shop):
    outcome = shop.weir("run", shop.path)
    assert re.search(r"^main\.t +ok +3 +3 +0 +0 +0 ", outcome.out, re.M) and outcome.err == ""
    assert shop.query("SELECT pipeline, status, rows, inserted, bytes > 0 FROM _weir_runs") == [
        ("test", "ok", 3, 3, True)
    ]


def test_commands_that_only_look_create_nothing(shop):
    for command in ("validate", "check", "discover", "plan", "status", "state show"):
        assert shop.command(command).json["status"] == "ok"
        assert shop.weir(*command.split(), shop.path).out
    assert not (shop.folder / "out.duckdb").exists()


def test_preview_shows_rows_through_the_transforms(shop):
    shop.manifest(defaults={"transform": {"add": {"city": "upper(city) || chr(27)"}}})
    assert shop.command("preview", "t", "--limit", "2").json["rows"] == [
        {"id": 1, "city": "OSLO\x1b", "price": "1.50"},
        {"id": 2, "city": "OSLO\x1b", "price": None},
    ]
    assert re.search(r"2  OSLO\\x1b +NULL", shop.weir("preview", shop.path, "t").out)


def test_preview_stops_early_on_an_endless_dataset(project):
    project.source_sql("CREATE VIEW t AS FROM range(1000000000000)")
    assert len(project.command("preview", "t").json["rows"]) == 10


def test_plan_shows_lineage_types_and_pending_changes_which_prepare_applies(shop):
    shop.manifest(
        defaults={
            "detect": BY_ID,
            "history": True,
            "transform": [{"add": {"label": "city || price"}}, {"rename": {"label": "tag"}}],
        }
    )
    planned = shop.command("plan").dataset()
    assert planned["stages"] == ["duckdb", "watermark", "sql", "sql", "apply", "duckdb"]
    assert planned["new_tables"] == ["main.t", "main.t__history"]
    assert [(c["name"], c["from"], c["target_type"]) for c in planned["columns"][2:]] == [
        ("price", ["price"], "DECIMAL(4,2)"),
        ("tag", ["city", "price"], "VARCHAR"),
    ]
    shop.command("prepare")
    assert shop.rows("t") == shop.rows("t__history") == []
    assert shop.run().counts() == {"read": 3, "inserted": 3}
    shop.source_sql("ALTER TABLE t ADD note TEXT")
    assert "pending: column 'note' added (text)" in shop.weir("plan", shop.path).out
    assert "note" not in shop.types("t")
    shop.command("prepare")
    assert "note" in shop.types("t__history") and shop.command("plan").dataset()["schema_changes"] == []
    assert shop.command("status").dataset()["incomplete_columns"] == ["note"]
    shop.run("--reload")
    assert shop.command("status").dataset()["incomplete_columns"] == []


def test_status_tells_checked_from_changed_and_fails_when_stale(shop):
    shop.command("status", "--max-age", "1h", status=1)
    shop.run()
    shop.run()
    found = shop.command("status", "--max-age", "1h").dataset()
    assert found["position"] == "3" and found["last_changed"] < found["last_checked"]
    assert "(stale)" in shop.weir("status", shop.path, "--max-age", "1ms", status=1).out


def test_a_position_can_be_set_before_the_first_run(shop):
    shop.command("state set", "t", "2")
    assert shop.run().counts() == {"read": 2, "inserted": 2}


def test_profile_covers_the_newest_load_or_all(shop):
    shop.manifest(defaults={"detect": BY_ID, "loads": "new"})
    shop.run()
    shop.source_sql("INSERT INTO t VALUES (4, 'Lima', NULL)")
    shop.run()
    names = ("rows", "nulls", "distinct", "least", "greatest", "most_common", "most_common_rows")

    def profile(*arguments):
        return {
            one["column"]: [one[name] for name in names]
            for one in shop.command("profile", "t", *arguments).json["columns"]
        }

    assert profile()["price"] == [1, 1, 0, None, None, None, 0]
    assert profile("--all")["city"] == [4, 0, 3, "Lima", "Rome", "Oslo", 2]


def test_drop_asks_and_removes_only_what_the_pipeline_made(shop):
    shop.manifest(defaults={"detect": BY_ID, "history": True})
    shop.run()
    shop.manifest(name="other", naming={"prefix": "o_"}, defaults={"loads": "new"})
    shop.run()
    assert "--yes" in shop.command("drop", status=2).err
    for answer, tables in (
        (b"n\n", ["o_t", "o_t__latest", "t", "t__history"]),
        (b"y\n", ["t", "t__history"]),
    ):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        shop.start("drop", shop.path, stdin=terminal).wait()
        assert shop.data_tables() == tables
    assert shop.query("SELECT pipeline FROM _weir_state UNION SELECT pipeline FROM _weir_runs") == [("test",)]
    assert shop.run().counts() == {"read": 3, "inserted": 3}


@one_of_each("target")
@pytest.mark.parametrize("target", ["duckdb", "merge-on-read", "files", *SQL_TARGETS])
def test_drop_spares_a_table_that_was_loaded_while_it_asked(project_on, target):
    project = project_on(target)
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    project.run()
    assert "committed first" in project.run_while_drop_asks()
    project.command("verify")


def test_plugins_lists_and_describes(project):
    assert {("source", "odbc"), ("target", "duckdb"), ("detector", "watermark"), ("transform", "sql")} <= {
        (one["kind"], one["name"]) for one in project.weir("plugins", "--json").json["plugins"]
    }
    assert re.search(r"connection +text, secret +\(required\)", project.weir("plugins", "odbc").out)


def test_a_terminal_gets_a_progress_bar(project, postgres):
    project.manifest(source=postgres.source, datasets={"slow": {"query": "SELECT pg_sleep(0.6)::text AS s"}})
    screen, terminal = pty.openpty()
    assert project.start("run", project.path, stderr=terminal).wait() == 0
    assert b"] 0/1 datasets, 0 rows" in os.read(screen, 10_000)


def test_hooks_run_once_round_the_datasets_and_a_failing_one_stops_the_run(shop):
    shop.source_sql("CREATE TABLE u AS SELECT 1 AS id")
    shop.manifest(
        hooks={"before": "CREATE TABLE audit (n INT)", "after": ["INSERT INTO audit SELECT count(*) FROM t"]}
    )
    shop.run()
    shop.source_sql("INSERT INTO u VALUES (2)")
    assert "hooks.before" in shop.run(status=1).json["error"]
    assert (shop.rows("audit"), shop.rows("u")) == ([(3,)], [(1,)])


def test_debug_settings(shop):
    shop.manifest(defaults={"detect": BY_ID, "store_changes": True}, debug={"stop_after_staging": True})
    shop.run()
    assert shop.data_tables() == [] and len(shop.rows("_weir_staging_t")) == 3
    shop.manifest(debug={"keep_staging": True, "keep_temporary": True, "log_statements": True})
    temporary = shop.write("tmp/.keep", "").parent
    outcome = shop.run(env={"TMPDIR": str(temporary)})
    assert len(shop.rows("t")) == len(shop.rows("_weir_staging_t")) == 3
    kept = re.search(r"kept in (.*)", outcome.err)[1]
    assert shop.query(f"SELECT count(*) FROM '{kept}/*-changes.parquet'") == [(3,)]
    assert shop.query(
        "SELECT count(*) FROM _weir_statements WHERE dataset = 'main.t' AND statement = 'COMMIT' AND seconds > 0"
    ) == [(1,)]


def test_an_index_is_built_when_asked_for_and_outlasts_merges_and_new_columns(shop):
    for indexes, expected in (("deferred", 0), (True, 1), ("auto", 1), (False, 0)):
        shop.manifest(defaults={"detect": "compare", "indexes": indexes})
        shop.source_sql(f"ALTER TABLE t ADD c_{indexes} INT DEFAULT 1")
        assert "index" not in shop.run().err
        assert shop.query("SELECT count(*) FROM duckdb_indexes()") == [(expected,)]


def test_the_demo_loads_and_then_picks_up_only_the_changes(tmp_path):
    shown = subprocess.run(
        [ROOT / "examples/demo/run.sh", WEIR, tmp_path / "demo"], check=True, capture_output=True, text=True
    ).stdout
    runs = re.findall(r"^main.orders +ok +(\S+) +(\S+) +(\S+)", shown, re.M)
    assert runs == [("10,000", "10,000", "0"), ("63", "1", "1")]
    assert re.search(r"Lima.*2020-01-05.*2020-01-09", shown)


def test_a_dataset_whose_name_has_a_dot_is_not_dropped_for_another(project):
    for name in ("orders", "old.orders"):
        project.write(f"in/{name}.csv", "n\n1\n")
    project.manifest(source={"plugin": "files", "url": "in"})
    project.run()
    assert "an operand is empty" in project.weir("state", "accept", project.path, "", status=2).err
    project.command("drop", "--dataset=orders", "--yes")
    assert project.data_tables() == ["old.orders"]
