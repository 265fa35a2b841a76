"""Each scenario, on every target that merges. CI plays each on DuckDB, and on one of the others in turn."""

import pytest

from tests.support.project import SQL_TARGETS
from tests.support.sampling import exhaustive
from tests.support.scenarios import FOLDER, play, scenarios_of

OTHERS = ["tiny", "merge-on-read", *SQL_TARGETS]


def scenarios():
    named = [
        (path.stem, *one) for path in sorted(FOLDER.glob("*.yaml")) for one in scenarios_of(path.stem).items()
    ]
    for number, (subject, name, scenario) in enumerate(named):
        assert set(scenario.get("except", [])) <= {"duckdb", *OTHERS}
        for target in ["duckdb", *OTHERS]:
            marks = [] if target in ("duckdb", OTHERS[number % len(OTHERS)]) else [exhaustive]
            if target not in scenario.get("except", []):
                yield pytest.param(scenario, target, id=f"{subject}: {name} [{target}]", marks=marks)


@pytest.mark.parametrize(("scenario", "target"), list(scenarios()))
def test_scenario(project_on, scenario, target):
    play(project_on(target), scenario)
