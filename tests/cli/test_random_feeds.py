"""Weir against the reference model. A failure names its seed.

WEIR_FAULTY_FEEDS=1000 plays every feed under the faults too, which takes most of an hour.
"""

import os
import random
import signal
import subprocess

import pytest

from tests.support.project import SANITIZED, Project
from tests.support.random_feeds import Feed, play_feeds

FEEDS = 100 if SANITIZED else 1000
FAULTY_FEEDS = int(os.environ.get("WEIR_FAULTY_FEEDS", 40))


def groups(count, size):
    return pytest.mark.parametrize(
        "seeds",
        [range(first, first + size) for first in range(0, count, size)],
        ids=lambda seeds: f"seeds{seeds[0]}",
    )


@groups(FEEDS, 20)
def test_weir_agrees_with_the_model(project, seeds):
    play_feeds(project, seeds, lambda arguments: project.run(*arguments, status=None))


@groups(60, 10)
def test_a_target_that_only_upserts_deletes_and_scans_does_too(tmp_path, seeds):
    project = Project(tmp_path, "tiny")
    play_feeds(project, seeds, lambda arguments: project.run(*arguments, status=None))


def without_numbered_loads(seeds):
    """A run that is cut short and then repeated is two runs, and so two loads."""
    return [seed for seed in seeds if Feed(seed, 0).settings.loads != "new"]


@groups(FAULTY_FEEDS, 20)
def test_a_fault_at_each_step_of_a_commit_changes_nothing(tmp_path, seeds):
    project = Project(tmp_path, "faulty")

    def run(arguments):
        """Each pass lets a commit get one step further, until the fault comes after it."""
        for step in range(1, 40):
            outcome = project.run(*arguments, status=None, env={"WEIR_FAULT": f"error {step}"})
            if "injected" not in outcome.err:
                return outcome
        raise AssertionError("a commit has no end of steps")

    play_feeds(project, without_numbered_loads(seeds), run, reloads=False)


@groups(FAULTY_FEEDS, 20)
def test_kills_change_nothing(tmp_path, seeds):
    project = Project(tmp_path, "faulty")
    rng = random.Random(seeds[0])
    kills = []

    def run(arguments):
        for step in range(1, 9):
            kills.append(project.run(*arguments, status=None, env={"WEIR_FAULT": f"kill {step}"}).status)
        for _ in range(4):
            process = project.start(
                "run", project.path, *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            try:
                process.wait(rng.uniform(0.1, 0.8))
            except subprocess.TimeoutExpired:
                process.kill()
            kills.append(process.wait())
        return project.run(*arguments, status=None)

    play_feeds(project, without_numbered_loads(seeds), run, reloads=False)
    assert kills.count(-signal.SIGKILL) > 10
