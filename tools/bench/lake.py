"""The Iceberg workloads. Weir and PyIceberg both leave their result in ./lake, and PyIceberg reads it back."""

import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Contender, Workload
from tools.bench.workloads import FOLDER_SOURCE, MERGE, Bench, changed_rows

PYICEBERG = [sys.executable, str(Path(__file__).parent / "by_pyiceberg.py")]
TARGET = {"plugin": "iceberg", "warehouse": "lake"}


def start_from(bench: Bench, saved: str | None) -> Callable[[], None]:
    def reset() -> None:
        shutil.rmtree(bench.folder / "lake", ignore_errors=True)
        if saved:
            shutil.copytree(bench.folder / saved, bench.folder / "lake")

    return reset


def expect(bench: Bench, relation: str) -> Callable[[str], None]:
    expected = bench.summary(relation)

    def check(_: str) -> None:
        bench.run([*PYICEBERG, "export", "found.parquet"])
        if bench.summary("'found.parquet'") != expected:
            raise RuntimeError("the table does not hold the expected rows")

    return check


def load_first(bench: Bench, command: list[str], saved: str | None) -> None:
    start_from(bench, None)()
    bench.run(command)
    if saved:
        shutil.rmtree(bench.folder / saved, ignore_errors=True)
        (bench.folder / "lake").rename(bench.folder / saved)


@contextmanager
def append(bench: Bench) -> Iterator[Workload]:
    first = bench.first_file()
    weir = bench.weir({"plugin": "files", "url": str(first)}, {"table": "lineitem"}, target=TARGET)
    reset, check = start_from(bench, None), expect(bench, f"'{first}'")
    rival = Contender("PyIceberg", [*PYICEBERG, "append", str(first)], reset, check)
    yield Workload("Iceberg append", bench.rows, [rival, Contender("Weir", weir, reset, check)])


@contextmanager
def upsert(bench: Bench) -> Iterator[Workload]:
    """Each merges into the table that it made itself."""
    first = bench.first_file()
    weir = bench.weir(FOLDER_SOURCE, MERGE, target=TARGET)
    load_first(bench, weir, "by_weir")
    load_first(bench, [*PYICEBERG, "append", str(first)], "by_pyiceberg")
    second = first.with_name("2.parquet")
    count = bench.save(changed_rows(bench, 100), second)
    check = expect(bench, f"(FROM '{second}' UNION ALL FROM '{first}' ANTI JOIN '{second}' USING (id))")
    rival = Contender(
        "PyIceberg", [*PYICEBERG, "upsert", str(second)], start_from(bench, "by_pyiceberg"), check
    )
    own = Contender("Weir", weir, start_from(bench, "by_weir"), check)
    yield Workload("Iceberg, 1% upserted", count, [rival, own])


def small_commits(bench: Bench, commits: int = 505) -> str:
    """A run for each, of 50 new rows and updates to the 50 before them."""
    first = bench.first_file()
    weir = bench.weir(FOLDER_SOURCE, MERGE, target=TARGET)
    load_first(bench, weir, None)
    shutil.rmtree(bench.folder / "waiting", ignore_errors=True)
    all_rows = f"lineitem({bench.rows + 50 * commits})"
    new_rows = f"(FROM {all_rows} WHERE id > {bench.rows - 50})"
    bench.sql(f"""COPY (SELECT * EXCLUDE later REPLACE (partkey + later AS partkey), (id + 49 - {bench.rows}) // 50 + later AS turn
        FROM {new_rows}, (VALUES (0), (1)) v(later)) TO 'waiting' (FORMAT parquet, PARTITION_BY turn); SELECT 1""")
    seconds = []
    for turn in range(1, commits + 1):
        (file,) = (bench.folder / f"waiting/turn={turn}").iterdir()
        file.rename(first.with_name(f"2-{turn:04}.parquet"))
        start = time.perf_counter()
        bench.run(weir)
        seconds.append(time.perf_counter() - start)
    updated = f"id BETWEEN {bench.rows - 49} AND {bench.rows + 50 * (commits - 1)}"
    expect(bench, f"(SELECT * REPLACE (partkey + ({updated})::INT AS partkey) FROM {all_rows})")("")
    early, late = (statistics.median(seconds[middle - 6 : middle + 5]) for middle in (10, commits - 5))
    figures = {
        "around the 10th": early,
        f"around the {commits - 5}th": late,
        "mean of the last 100": statistics.mean(seconds[-100:]),
    }
    return "\n".join(
        f"| Iceberg, small commits | Weir, {name} | {wall:.2f} | {wall / early:.2f} | | | |"
        for name, wall in figures.items()
    )
