"""Each scenario, on every target that merges."""

import pytest

from tests.support.project import SQL_TARGETS
from tests.support.sampling import one_of_each
from tests.support.scenarios import FOLDER, play, scenarios_of

TARGETS = ["duckdb", "tiny", "merge-on-read", *SQL_TARGETS]


def scenarios():
    for path in sorted(FOLDER.glob("*.yaml")):
        for name, scenario in scenarios_of(path.stem).items():
            assert set(scenario.get("except", [])) <= set(TARGETS)
            for target in TARGETS:
                if target not in scenario.get("except", []):
                    yield pytest.param(scenario, target, id=f"{path.stem}: {name} [{target}]")


@one_of_each("target")
@pytest.mark.parametrize(("scenario", "target"), list(scenarios()))
def test_scenario(project_on, scenario, target):
    play(project_on(target), scenario)
