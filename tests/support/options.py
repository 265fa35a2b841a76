"""With --check-options, the run fails unless each option of docs/reference/options.md was set by a test that passed.

An option counts when it is in the manifest of a command that opens the pipeline. Validating it is not enough.
"""

import re
from pathlib import Path

import pytest

REFERENCE = Path(__file__).parents[2] / "docs/reference/options.md"
SECOND_NAMES = {"s3": "files"}
of_this_test, of_passed_tests = set(), set()


def section(kind, plugin, of_dataset=False):
    return f"{kind} {SECOND_NAMES.get(plugin, plugin)}" + (", for a dataset" if of_dataset else "")


def documented():
    """Pairs of a section and an option."""
    found, plugin, current = set(), None, None
    for line in REFERENCE.read_text().splitlines():
        if heading := re.fullmatch(r"## (\w+) `(\w+)`", line):
            plugin = heading.groups()
        elif table := re.match(r"\| (Key|Dataset setting|Option|Dataset option) \|", line):
            own = {"Key": "manifest", "Dataset setting": "dataset"}
            current = own.get(table[1]) or section(*plugin, table[1] == "Dataset option")
        elif option := re.match(r"\| `([\w.]+)` \|", line):
            found.add((current, option[1]))
    return found


def note(where, settings, prefix=""):
    for name, value in settings.items() if isinstance(settings, dict) else []:
        of_this_test.add((where, f"{prefix}{name}"))
        note(where, value, f"{prefix}{name}.")


def note_manifest(manifest):
    note("manifest", manifest)
    ends = {
        "source": [*manifest.get("sources", {}).values(), manifest.get("source")],
        "target": [manifest.get("target")],
    }
    datasets = [one for one in [manifest.get("defaults"), *manifest.get("datasets", {}).values()] if one]
    for kind, plugins in ends.items():
        for plugin in (one for one in plugins if isinstance(one, dict)):
            note(section(kind, plugin.get("plugin")), plugin)
            for dataset in datasets:
                note(section(kind, plugin.get("plugin"), True), dataset.get(kind))
    for dataset in datasets:
        note("dataset", dataset)
        steps = dataset.get("transform", [])
        stages = [("transform", step) for step in (steps if isinstance(steps, list) else [steps])]
        for kind, stage in [*stages, ("detector", dataset.get("detect"))]:
            if isinstance(stage, dict):
                note(section(kind, stage.get("plugin", "sql")), stage)


def note_command(arguments, manifest):
    if arguments[0] != "validate":
        note_manifest(manifest)
    # The options of the stage `verify` are given by way of its command.
    if arguments[0] == "verify" and any(str(one).startswith("--limit") for one in arguments):
        of_this_test.add(("transform verify", "examples"))
    if arguments[0] == "verify" and ("detector compare", "ignore") in of_this_test:
        of_this_test.add(("transform verify", "ignore"))
    # That of the stage `read_as` is given by way of the source.
    if (section("source", "postgres", True), "types") in of_this_test:
        of_this_test.add(("transform read_as", "types"))


def pytest_addoption(parser):
    parser.addoption("--check-options", action="store_true", help=__doc__.splitlines()[0])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """The options go with the report, which is all that another process gets to see."""
    report = yield
    if call.when != "setup":
        report.options_set = sorted(of_this_test) if call.when == "call" and report.passed else []
        of_this_test.clear()
    return report


def pytest_runtest_logreport(report):
    of_passed_tests.update(map(tuple, getattr(report, "options_set", [])))


def never_set(config):
    if not config.option.check_options or hasattr(config, "workerinput"):
        return []
    missing = documented() - of_passed_tests
    return sorted((where, name) for where, name in missing if ("trino" in where) == config.option.cluster)


def pytest_sessionfinish(session):
    if never_set(session.config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    for where, name in never_set(config):
        terminalreporter.line(f"No test sets {name!r} ({where})", red=True)
