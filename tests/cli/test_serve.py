"""`weir serve` on the real clock, and the hooks that tell of a run."""

import http.client
import itertools
import json
import socket
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.project import BUILD, TARGETS, wait_for
from tests.support.served import other_manifest

MARKER = "s3cretMarker"


def keep_input(name):
    return ["/bin/sh", "-c", f"/bin/cat >> {name}"]


@pytest.fixture
def shop(project):
    project.source_sql("CREATE TABLE t AS SELECT range AS id FROM range(3)")
    return project


def test_a_workflow_runs_again_and_again_without_overlap(shop, serve):
    shop.manifest(schedule={"every": "100ms"})
    mart = other_manifest(
        shop,
        "mart",
        schedule={"after": "test"},
        source=shop.target_options,
        datasets={"totals": {"query": "SELECT count(*) AS n FROM t"}},
    )
    server = serve(mart, shop.path)
    server.wait_for_runs("mart", 3)
    metrics = server.get("metrics")
    assert server.get("healthz") == "ok\n"
    server.close()
    runs = shop.query("SELECT pipeline, started_at, finished_at FROM _weir_runs ORDER BY started_at")
    assert [run[0] for run in runs[:6]] == ["test", "mart"] * 3
    assert all(earlier[2] < later[1] for earlier, later in itertools.pairwise(runs))
    assert shop.rows("totals") == [(3,)]
    assert (
        "# TYPE weir_runs_total counter\n" in metrics
        and 'weir_runs_total{pipeline="test",status="failed"} 0\n' in metrics
    )
    assert (
        'weir_dataset_last_run_rows{pipeline="mart",dataset="totals",source="",count="read"} 1\n' in metrics
    )


@pytest.mark.parametrize(("age", "runs"), [("1 minute", 1), ("30 days", 2)])
def test_after_downtime_it_catches_up_once(shop, serve, age, runs):
    shop.run()
    shop.query(f"UPDATE _weir_runs SET started_at = started_at - INTERVAL {age}")
    server = serve()
    wait_for(lambda: len(server.pipeline()["runs"]) == runs)
    time.sleep(1)
    assert (server.pipeline()["state"], server.pipeline()["run_counts"]["ok"]) == ("ok", runs - 1)


def test_bad_manifests_stop_no_other_and_are_picked_up_once_mended(shop, serve):
    bad = {
        "cron": {"schedule": {"cron": "61 * * * *"}},
        "typo": {"source": {"plugin": "duckbd"}},
        "hen": {"schedule": {"after": "egg"}},
        "egg": {"schedule": {"after": "hen"}},
    }
    server = serve(shop.path, *(other_manifest(shop, name, **settings) for name, settings in bad.items()))
    server.wait_for_runs()
    for name, cause in [
        ("cron.yaml", "'61' is not a minute"),
        ("typo", "did you mean 'duckdb'"),
        ("hen", "a cycle: hen after egg after hen"),
    ]:
        wait_for(
            lambda name=name, cause=cause: (
                cause in server.pipeline(name)["problem"] and cause in server.log.read_text()
            )
        )
        assert server.pipeline(name)["state"] == "invalid"
    for name in ("cron", "typo"):
        other_manifest(shop, name, naming={"prefix": name})
        wait_for(lambda name=name: f'"name":"{name}"' in server.get("pipelines.json"))
        server.wait_for_runs(name)
    for command in ("serve", "validate"):
        flags = ["--listen=0"] if command == "serve" else []
        assert (
            "a cycle"
            in shop.weir(command, shop.folder / "hen.yaml", shop.folder / "egg.yaml", *flags, status=2).err
        )


def test_a_crash_takes_down_its_run_and_calls_the_hook(shop, serve):
    shop.env |= {"WEIR_FLAW": "crashes", "WEIR_PLUGIN_PATH": str(BUILD / "tests/flawed/raw.so")}
    crash = other_manifest(
        shop, "crash", source={"plugin": "raw"}, hooks={"on_failure": keep_input("failed.json")}
    )
    server = serve(crash, shop.path)
    server.wait_for_runs("crash", status="failed")
    server.wait_for_runs()
    told = json.loads((shop.folder / "failed.json").read_text())
    assert told["pipeline"] == "crash" and told["error"] == server.pipeline("crash")["last_failure"]["error"]
    assert "the source 'raw' crashed" in told["error"]


def test_a_run_that_is_killed_calls_the_hook_too(shop, serve):
    shop.env["WEIR_FAULT"] = "kill 1"
    shop.manifest(target=TARGETS["faulty"], hooks={"on_failure": keep_input("failed.json")})
    serve().wait_for_runs(status="failed")
    assert "'weir run' ended with signal 9" in json.loads((shop.folder / "failed.json").read_text())["error"]


def test_hooks_get_the_result_and_may_open_the_target(shop):
    reads = [str(BUILD / "bin/weir"), "verify", "pipeline.yaml"]
    shop.manifest(hooks={"on_success": reads, "on_failure": keep_input("failed.json")})
    outcome = shop.run()
    assert outcome.json["status"] == "ok" and "source rows" in outcome.err and "hooks" not in outcome.err
    shop.manifest(hooks={"on_success": ["no-such; touch x"], "on_failure": keep_input("failed.json")})
    assert "hooks.on_success ended with exit status 127: cannot start 'no-such;'\n" in shop.run().err
    shop.source_sql("DROP TABLE t")
    assert shop.run(status=1).json == json.loads((shop.folder / "failed.json").read_text())


def test_no_page_metric_or_hook_input_carries_a_secret(project, serve, postgres):
    project.env["PASSWORD"] = MARKER
    url = "postgresql://${env:PASSWORD}:${env:PASSWORD}@" + postgres.url.split("@")[1]
    project.manifest(
        source={"plugin": "postgres", "url": url},
        hooks={"on_failure": [*keep_input("failed.json"), "${env:PASSWORD}"]},
    )
    server = serve()
    server.wait_for_runs(status="failed")
    shown = [
        server.get("pipelines.json"),
        server.log.read_text(),
        (project.folder / "failed.json").read_text(),
    ]
    assert all("***" in text for text in shown) and MARKER not in "".join([*shown, server.get("metrics")])


def test_what_the_server_refuses(shop, serve):
    server = serve()
    address = urlsplit(server.url)

    def status(method, path, **more):
        with closing(http.client.HTTPConnection(address.netloc)) as connection:
            connection.request(method, path, **more)
            return connection.getresponse().status

    assert status("POST", "/") == 405 and status("GET", "/../pipeline.yaml") == 404
    assert status("GET", "/", headers={"Host": "elsewhere.example"}) == 403
    assert status("POST", "/", headers={"Content-Length": "9000000000"}) == 413
    assert status("GET", "/" + "x" * 9000) == 414 and status("GET", "/", headers={"X": "x" * 9000}) == 400
    assert "it is in use" in shop.weir("serve", shop.path, "--listen", address.netloc, status=1).err
    with socket.create_connection((address.hostname, address.port)) as slow, pytest.raises(OSError):
        slow.sendall(b"GET / HTTP/1.1\r\nX: ")
        for _ in range(40):
            assert status("GET", "/healthz") == 200
            slow.sendall(b"x")
            time.sleep(0.25)


def test_status_has_recent_runs_and_totals_by_month(shop):
    shop.manifest(defaults={"detect": {"plugin": "watermark", "column": "id"}})
    for _ in range(7):
        shop.run()
    shop.query("UPDATE _weir_runs SET started_at = '2020-05-31 23:00:00Z' WHERE inserted > 0")
    shop.manifest(timezone="Europe/Oslo")
    status = shop.command("status")
    assert [run["rows"] for run in status.json["recent_runs"]] == [1] * 6 + [3]
    assert status.json["months"][-1] == {"month": "2020-06", "runs": 1, "failed": 0, "rows": 3, "bytes": 24}
    assert status.dataset()["last_changed"].startswith("2020-05-31")
    assert "2020-06" in shop.weir("status", shop.path).out
