"""Half an hour of --follow under load, with kills. `tools/dev test tests/long` runs it."""

import os
import random
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import pytest

from tests.support import databases
from tests.support.project import Project
from tools import servers

SECONDS = float(os.environ.get("WEIR_SOAK_MINUTES", 30)) * 60


def sample(process, seconds):
    """The megabytes and the open files of the process, a few times a second."""
    samples = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.2)
        pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
        samples.append((pages * os.sysconf("SC_PAGE_SIZE") / 1e6, len(os.listdir(f"/proc/{process.pid}/fd"))))
    return samples


def follow_and_kill(project, seconds):
    with open(project.folder / "errors.log", "a") as errors:
        process = project.start("run", project.path, "--follow", stdout=subprocess.DEVNULL, stderr=errors)
    try:
        samples = sample(process, seconds)
    finally:
        process.kill()
    assert process.wait() == -signal.SIGKILL
    return samples


@pytest.mark.parametrize("target", ["duckdb", "merge-on-read"])
def test_memory_and_files_stay_flat_and_the_copy_is_right(tmp_path, target):
    with closing(servers.Postgres()) as server:
        source = databases.Postgres(server, "bank")
        subprocess.run(["pgbench", "-iq", source.url], check=True, capture_output=True)
        source.sql("ALTER TABLE pgbench_history ADD hid bigserial PRIMARY KEY")
        project = Project(tmp_path, target)
        project.manifest(
            source=source.native | {"changes": True},
            datasets={"public.%": {}, "pgbench_accounts": {"history": True}},
        )
        rng = random.Random(target)
        with subprocess.Popen(
            ["pgbench", "-n", "-R100", f"-T{SECONDS:.0f}", source.url], stdout=subprocess.DEVNULL
        ):
            # Short lives first, and then one that is long enough to show a leak.
            deadline = time.monotonic() + SECONDS / 3
            while time.monotonic() < deadline:
                follow_and_kill(project, rng.uniform(0.5, 20))
            samples = follow_and_kill(project, SECONDS * 2 / 3)
        project.run()
        project.command("verify")

    quarter = len(samples) // 4
    (early_memory, early_files), (late_memory, late_files) = (
        zip(*part, strict=True) for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    print(
        f"{target}: {median(early_memory):.0f} then {median(late_memory):.0f} MB, {max(early_files)} then {max(late_files)} files"
    )
    assert median(late_memory) < median(early_memory) * 1.25 and median(late_files) <= median(early_files) + 2
    assert "a fault" not in (tmp_path / "errors.log").read_text()
