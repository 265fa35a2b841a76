"""Weir against the reference model. A failure names its seed.

WEIR_FEEDS=1000 plays more feeds. WEIR_FAULTY_FEEDS=1000 plays them under the faults too, and WEIR_LAKE_FEEDS=1000 into Iceberg. Those two take half an hour each.
"""

import functools
import os
import random
import signal

import pytest

from tests.support.project import BUILD, SANITIZED, SQL_TARGETS, Project
from tests.support.random_feeds import play_feeds
from tests.support.random_tables import play_tables
from tests.support.replicate_feeds import ReplicateFeed

FEEDS = int(os.environ.get("WEIR_FEEDS", 100 if SANITIZED else 200))
LAKE_FEEDS = int(os.environ.get("WEIR_LAKE_FEEDS", 20))
FAULTY_FEEDS = int(os.environ.get("WEIR_FAULTY_FEEDS", 20))


def groups(count, size):
    return pytest.mark.parametrize(
        "seeds",
        [range(first, first + size) for first in range(0, count, size)],
        ids=lambda seeds: f"seeds{seeds[0]}",
    )


@groups(FEEDS, 20)
def test_weir_agrees_with_the_model(project, seeds):
    play_feeds(project, seeds)


@groups(FEEDS // 5, 20)
def test_a_merge_in_several_passes_does_too(project, seeds):
    project.env["WEIR_PLUGIN_PATH"] += f":{BUILD}/tests/cramped"
    play_feeds(project, seeds)


@groups(60, 10)
def test_a_target_that_only_upserts_deletes_and_scans_does_too(tmp_path, seeds):
    play_feeds(Project(tmp_path, "tiny"), seeds)


@pytest.mark.parametrize("target", SQL_TARGETS)
@groups(40, 20)
def test_the_sql_targets_do_too(project_on, seeds, target):
    play_feeds(project_on(target), seeds)


@pytest.mark.parametrize("target", SQL_TARGETS)
def test_kills_change_nothing_in_a_sql_target(project_on, target):
    project = project_on(target)
    rng = random.Random(target)
    kills = []

    def disturb(run):
        for _ in range(6):
            if arguments := run.arguments():
                kills.append(project.run_and_kill(rng.uniform(0.2, 0.9), *arguments))

    play_feeds(project, range(40, 60), disturb)
    assert -signal.SIGKILL in kills


@groups(FEEDS // 5, 20)
def test_the_detectors_find_what_changed_in_a_table(project, seeds):
    play_tables(project, seeds)


@groups(FAULTY_FEEDS, 20)
def test_a_fault_at_each_step_of_a_commit_changes_nothing(tmp_path, seeds):
    project = Project(tmp_path, "faulty")

    def disturb(run):
        """Each pass lets a commit get one step further, until the fault comes after it."""
        for step in range(1, 60):
            arguments, fault = run.arguments(), {"WEIR_FAULT": f"error {step}"}
            if not arguments or "injected" not in project.run(*arguments, status=None, env=fault).err:
                return
        raise AssertionError("a commit has no end of steps")

    play_feeds(project, seeds, disturb)


@groups(FAULTY_FEEDS, 20)
def test_kills_change_nothing(tmp_path, seeds):
    project = Project(tmp_path, "faulty")
    rng = random.Random(seeds[0])
    kills = []

    def disturb(run):
        for step in range(1, 9):
            if arguments := run.arguments():
                kills.append(project.run(*arguments, status=None, env={"WEIR_FAULT": f"kill {step}"}).status)
        for _ in range(4):
            if arguments := run.arguments():
                kills.append(project.run_and_kill(rng.uniform(0.1, 0.8), *arguments))

    play_feeds(project, seeds, disturb)
    assert kills.count(-signal.SIGKILL) > 10


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
@groups(LAKE_FEEDS, 10)
def test_replicate_files_give_the_same_tables_in_iceberg_under_kills(tmp_path, seeds, mode):
    project = Project(tmp_path, mode)
    rng = random.Random(seeds[0])
    kills = []

    def disturb(run):
        """A change set has some 60 steps. Each run gets a little further, and then dies at any of them."""
        for _ in range(6):
            if arguments := run.arguments():
                kills.append(project.run_until_sync(rng.randint(1, 120), *arguments))

    play_feeds(project, seeds, disturb, functools.partial(ReplicateFeed, in_order=seeds[0] % 20 == 10))
    assert kills.count(-signal.SIGKILL) > 10
