"""Times whole processes, in turns, and lays out the result."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Reset = Callable[[], object]
Check = Callable[[str], object]


@dataclass
class Contender:
    name: str
    command: list[str]
    # Neither is timed. `check` gets what the command printed, and raises if the work was not done right.
    reset: Reset
    check: Check


@dataclass
class Workload:
    name: str
    rows: int
    contenders: list[Contender]  # The first is what the others are compared with, and the last is Weir.


def alike(commands: dict[str, list[str]], reset: Reset, check: Check) -> list[Contender]:
    """Contenders that start from the same state, and must leave the same result."""
    return [Contender(name, command, reset, check) for name, command in commands.items()]


def run_once(contender: Contender, folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    contender.reset()
    os.sync()
    with open(folder / "output.txt", "w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(contender.command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise RuntimeError(f"{contender.name} failed with status {process.returncode}")
        output.seek(0)
        contender.check(output.read())
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


HEADING = "| Workload | Program | Wall s | Ratio | Rows/s | CPU s | Peak MB |\n|---|---|--:|--:|--:|--:|--:|"


def measure(workload: Workload, folder: Path, repeats: int) -> str:
    """Lines of a table of medians. The contenders take turns, so that a busy moment hits them alike."""
    # Weir waits for a file that was changed in the last two seconds.
    time.sleep(2)
    turns = [[run_once(contender, folder) for contender in workload.contenders] for _ in range(repeats)]
    medians = [
        [statistics.median(figure) for figure in zip(*runs, strict=True)] for runs in zip(*turns, strict=True)
    ]
    return "\n".join(
        f"| {workload.name} | {contender.name} | {wall:.2f} | {wall / medians[0][0]:.2f} | {workload.rows / wall:,.0f} | {cpu:.2f} | {peak:.0f} |"
        for contender, (wall, cpu, peak) in zip(workload.contenders, medians, strict=True)
    )
