"""Plays the scenarios of tests/scenarios. Its README gives the format."""

import re

import yaml

from tests.support.project import ROOT

FOLDER = ROOT / "tests/scenarios"


def scenarios_of(subject):
    return yaml.safe_load((FOLDER / f"{subject}.yaml").read_text())


def shortened(text):
    return "NULL" if text is None else re.sub(r"( 00:00:00)?(\+00:00)?$", "", text)


def check_table(rows, expected):
    header, *lines = ([cell.strip() for cell in line.split("|")] for line in expected.strip().splitlines())
    assert sorted([shortened(row[column]) for column in header] for row in rows) == sorted(lines)


def play_step(project, step):
    if "manifest" in step:
        project.manifest(**step["manifest"])
    if "source" in step:
        project.source_sql(step["source"])
    for name, events in step.get("feed", {}).items():
        project.feed(name, events)
    for name, text in step.get("files", {}).items():
        project.write(name, text)
    line = step.get("command", "run")
    command = line.split(" -")[0]
    arguments = line.removeprefix(command).split()
    before = project.tables() if "unchanged" in step else None
    outcome = project.command(command, *arguments, status=step.get("status", 1 if "error" in step else 0))
    for name in ("error", "warning"):
        assert re.search(step.get(name, ""), outcome.err), outcome.err
    if "counts" in step:
        assert outcome.counts() == step["counts"]
    for name, counts in step.get("counts_of", {}).items():
        assert outcome.counts(name) == counts
    tables = project.tables() if step.keys() & {"unchanged", "tables", "columns"} else None
    if before is not None:
        assert tables | {"_weir_runs": []} == before | {"_weir_runs": []}
    for name, expected in step.get("tables", {}).items():
        check_table(tables[name], expected)
    for name, columns in step.get("columns", {}).items():
        assert list(tables[name][0]) == columns


def play(project, scenario):
    for number, step in enumerate(scenario["steps"], 1):
        print("step", number)
        unknown = step.keys() - {
            "manifest",
            "source",
            "feed",
            "files",
            "command",
            "status",
            "error",
            "warning",
            "counts",
            "counts_of",
            "unchanged",
            "tables",
            "columns",
        }
        assert not unknown
        play_step(project, step)
