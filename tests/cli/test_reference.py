"""What is generated from the schemas and the commands, and the examples that go with it."""

import json
import shutil
import subprocess

import jsonschema
import pytest
import yaml

from tests.support.project import ROOT, WEIR, connect

SCHEMA = ROOT / "docs/manifest.schema.json"
VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
START = {"weir": 1, "name": "n", "source": {"plugin": "files", "url": "in"}}


@pytest.mark.parametrize(
    ("flag", "file"), [("--schema", SCHEMA), ("--markdown", ROOT / "docs/reference/options.md")]
)
def test_the_generated_pages_are_current(project, flag, file):
    printed = project.weir("plugins", flag, env={"WEIR_PLUGIN_PATH": ""}).out
    assert printed == file.read_text(), f"run: weir plugins {flag} > {file.relative_to(ROOT)}"


def test_the_schema_takes_the_examples():
    manifests = [
        yaml.safe_load(file.read_text())
        for file in ROOT.glob("examples/**/*.yaml")
        if file.stem != "conformance"
    ]
    assert len(manifests) > 8
    VALIDATOR.check_schema(VALIDATOR.schema)
    for manifest in [*manifests, START | {"limits": {"connections": "${env:N}"}}]:
        VALIDATOR.validate(manifest)


@pytest.mark.parametrize(
    "wrong",
    [
        {"shedule": {}},
        {"target": {"plugin": "duckdb", "pth": "x"}},
        {"datasets": {"t": {"deletes": "gentle"}}},
        {"defaults": {"detect": {"plugin": "watermark", "colum": "x"}}},
        {"defaults": {"transform": [{"filtre": "true"}]}},
    ],
)
def test_the_schema_finds_slips(wrong):
    with pytest.raises(jsonschema.ValidationError):
        VALIDATOR.validate(START | wrong)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ve", "verify"), ("verify m --re", "--repair"), ("state a", "accept"), ("run m", "")],
)
def test_completion(typed, offered):
    script = 'source <("$0" completion); COMP_WORDS=(weir $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weir; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash", "-c", script, WEIR, typed], text=True).strip() == offered


def test_the_mart_example(project, serve):
    folder = shutil.copytree(
        ROOT / "examples/mart", project.folder / "example", ignore=shutil.ignore_patterns("*.duckdb")
    )
    server = serve(folder / "shop.yaml", folder / "mart.yaml")
    server.wait_for_runs("mart")
    with connect(folder / "mart.duckdb", read_only=True) as mart:
        assert mart.sql("SELECT city, orders, total::text FROM sales_by_city ORDER BY 1").fetchall() == [
            ("Bergen", 1, "40.00"),
            ("Oslo", 2, "19.75"),
        ]
