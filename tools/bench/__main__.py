"""Measures Weir beside the least that the same work can cost, and prints a Markdown table."""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from tools.bench import workloads
from tools.bench.measure import HEADING, Workload, measure

WORKLOADS: dict[str, Callable[[workloads.Bench], AbstractContextManager[Workload]]] = {
    "odbc": workloads.odbc_load,
    "merge": partial(workloads.merge, history=False),
    "history": partial(workloads.merge, history=True),
    "compare": workloads.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("workload", nargs="*", choices=list(WORKLOADS), help="all by default")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="work here, and leave the files behind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=workloads.BUILD) as temporary:
        folder = (options.folder or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        print(HEADING, flush=True)
        for name in options.workload or WORKLOADS:
            with WORKLOADS[name](workloads.Bench(folder, options.rows)) as workload:
                print(measure(workload, folder, options.repeats), flush=True)


main()
