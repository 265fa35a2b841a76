"""Every secret is a marker, which no output, log, stored byte or page may hold."""

import sys
from contextlib import closing

import pytest

from tests.support.proxy import Proxy
from tools.servers import free_port

MARKER = "s3cr3t-marker"
SECRET = "${env:SECRET}"
COMMANDS = ["validate", "check", "plan", "run", "status", "state show"]


def everything_seen(project, commands=COMMANDS):
    """What the commands print, and every file that they leave."""
    project.manifest(
        debug={"log_statements": True},
        limits={"retry": {"attempts": 2, "backoff": "1ms"}},
        hooks={name: ["sh", "-c", "cat >> told.json"] for name in ("on_success", "on_failure")},
    )
    given = set(project.folder.rglob("*"))
    seen = ""
    for command in commands:
        outcome = project.command(command, "--log-level=trace", status=(0, 1, 2, 3), env={"SECRET": MARKER})
        seen += outcome.out + outcome.err
    for file in set(project.folder.rglob("*")) - given:
        seen += file.read_text(errors="replace") if file.is_file() else ""
    return seen + (
        str(project.tables()) if project.database or (project.folder / "out.duckdb").exists() else ""
    )


def test_a_source_that_gives_its_secret_away(project, serve):
    project.feed("t", [{"schema": {"id": "integer"}}, {"fail": 3}])
    project.manifest(source=project.settings["source"] | {"token": SECRET})
    seen = everything_seen(project, [*COMMANDS, "discover", "verify"])
    project.env["SECRET"] = MARKER
    project.manifest(schedule={"every": "1s"})
    server = serve()
    server.wait_for_runs(status="failed")
    pages = "".join(server.get(page) for page in ("", "pipelines.json", "metrics")) + server.log.read_text()
    assert "with the token ***" in seen and "with the token ***" in pages
    assert MARKER not in seen + pages


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize(
    "form", ["odbc", "odbc user", "odbc driver", "url", "url user", "url down", "bare @", "bare /"]
)
def test_databases(project, postgres, side, form):
    postgres.sql("CREATE TABLE t AS SELECT 1 AS id")
    project.source_sql("CREATE TABLE u AS SELECT 1 AS id")

    def url(login, text=postgres.url):
        return {"plugin": "postgres", "url": text.replace("postgres@", login + "@")}

    endpoint, shown = {
        "odbc": ({"plugin": "odbc", "connection": f"{postgres.connection};Pwd={SECRET}"}, '"inserted":1'),
        "odbc user": (
            {"plugin": "odbc", "connection": postgres.connection.replace("Uid=postgres", f"Uid={SECRET}")},
            'role "***" does not exist',
        ),
        "odbc driver": (
            {"plugin": "odbc", "connection": f"Driver={SECRET};Pwd={SECRET}", "dialect": "postgres"},
            "driver was not found",
        ),
        "url": (url(f"postgres:{SECRET}"), '"inserted":1'),
        "url user": (url(SECRET), 'role "***" does not exist'),
        "url down": (
            url(f"etl:{SECRET}", f"postgresql://postgres@127.0.0.1:{free_port()}/d"),
            "connection failed",
        ),
        "bare @": (url(f"etl:a@{MARKER}"), "with %XX"),
        "bare /": (url(f"etl:{MARKER}/a"), "with %XX"),
    }[form]
    project.manifest(**{side: endpoint})
    seen = everything_seen(project, ["check", "run"]) + str(postgres.tables())
    assert shown in seen and MARKER not in seen


def test_a_password_where_none_belongs(project):
    long = "x" * 90
    project.manifest(source={"plugin": "squares", "up_to": f"postgresql://{long}:{MARKER}-and-more@db/shop"})
    seen = everything_seen(project, ["validate"])
    assert "***" in seen and MARKER not in seen


@pytest.mark.parametrize("side", ["source", "target"])
def test_wrong_keys_for_s3(project, bucket, side):
    keys = bucket.settings | dict.fromkeys(["access_key", "secret_key", "session_token"], SECRET)
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    project.manifest(**{side: {"plugin": "s3", "url": bucket.url, "s3": keys}})
    seen = everything_seen(project, ["check", "run"])
    assert bucket.name in seen and '"failed"' in seen and MARKER not in seen


@pytest.mark.parametrize("plugin", ["trino", "iceberg"])
def test_a_server_that_repeats_the_token(project, plugin):
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    with closing(Proxy(0)) as server:
        server.answer = lambda request: (401, {}, f"{'x' * 100} {request.headers['authorization']}".encode())
        options = {
            "trino": {"url": server.url, "catalog": "c", "token": SECRET},
            "iceberg": {"catalog": {"type": "rest", "url": server.url, "auth": {"token": SECRET}}},
        }[plugin]
        project.manifest(**{"source" if plugin == "trino" else "target": {"plugin": plugin} | options})
        seen = everything_seen(project, ["check", "run"])
    assert MARKER in server.requests[0].headers["authorization"] and MARKER[:6] not in seen


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("option", ["config", "config_file"])
def test_a_tap_that_prints_its_settings(project, stream, option):
    project.write("settings.json", f'{{"token": "{MARKER}"}}')
    tap = f"import json, sys; print(json.load(open(sys.argv[2])), file=sys.{stream}); sys.exit(1)"
    settings = {"token": SECRET} if option == "config" else "settings.json"
    project.manifest(source={"plugin": "stitch", "command": [sys.executable, "-c", tap], option: settings})
    seen = everything_seen(project, ["run"])
    assert {"stdout": "the tap exited with", "stderr": "{'token': '***'}"}[
        stream
    ] in seen and MARKER not in seen


def test_keys_in_the_statement_that_loads_staged_files(project_on):
    project = project_on("odbc-postgres")
    load = f"COPY {{table}} FROM {{file}} (FORMAT csv, HEADER) /* {SECRET} */"
    staging = {
        "url": str(project.database.server.folder / project.database.name),
        "format": "csv",
        "load": load,
    }
    project.source_sql("CREATE TABLE t AS SELECT 1 AS id")
    project.manifest(target=project.target_options | {"staging": staging})
    seen = everything_seen(project, ["run"])
    assert "/* *** */" in seen and MARKER not in seen
