"""Seeded random changes to source tables, and what each detector must make of them, by docs/guides/detectors.md."""

import random
from collections import Counter

RUNS = 6


class Table:
    """Rows are `id: (value, watermark)`. No value is ever used twice."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.name = f"seed{seed}"
        self.compares = rng.random() < 0.25
        self.appends = not self.compares and rng.random() < 0.3
        self.lookback = rng.choice([0, 0, 3])
        self.finds_deletes = self.compares or (not self.appends and rng.random() < 0.5)
        self.source, self.current, self.appended, self.versions = {}, {}, set(), []
        self.position, self.clock, self.values = None, 10, 0

    def manifest_entry(self):
        watermark = {"plugin": "watermark", "column": "w", "lookback": str(self.lookback)}
        if self.appends:
            return {"detect": watermark, "write": "append"}
        watermark |= {"find_deletes": "0s"} if self.finds_deletes else {}
        return {"detect": "compare" if self.compares else watermark, "history": True}

    def change(self):
        """The SQL for some changes, of which some are ties, some late, and some without a watermark."""
        rng = self.rng
        for _ in range(rng.randint(0 if self.source else 1, 5)):
            key = rng.randint(1, 8)
            self.clock += rng.choice([0, 0, 1, 2])
            self.values += 1
            mark = rng.choice([*[self.clock] * 4, self.clock - 2, self.clock - 9, None])
            # No count can show an update that leaves its watermark behind.
            is_hidden = key in self.current and mark is not None and not (self.appends or self.compares)
            self.source[key] = (self.values, self.clock if is_hidden else mark)
            if rng.random() < 0.2 and len(self.source) > 1:
                del self.source[key]
        rows = ", ".join(f"({key}, {v}, {w or 'NULL'})" for key, (v, w) in self.source.items())
        return f"""CREATE OR REPLACE TABLE {self.name} (id INT PRIMARY KEY, v INT, w INT);
            INSERT INTO {self.name} VALUES {rows};"""

    def run(self, day, reload, again):
        everything = self.compares or reload or self.position is None
        lower, upper = again or (0 if everything else self.position - self.lookback, 999)
        read = {
            key: row
            for key, row in self.source.items()
            if (not again if row[1] is None else lower <= row[1] <= upper)
        }
        if not again:
            marks = [w for _, w in self.source.values()] + [None if reload else self.position]
            self.position = max(filter(None, marks), default=None)
        self.appended = (set() if reload else self.appended) | {(key, *row) for key, row in read.items()}
        self.current |= read
        if not again:
            self.current = dict(self.source)
        for version in self.versions:
            if version[4] is None and self.current.get(version[0]) != tuple(version[1:3]):
                version[4] = day
        still_open = {version[0] for version in self.versions if version[4] is None}
        self.versions += [
            [key, *row, day, None] for key, row in self.current.items() if key not in still_open
        ]

    def check(self, project):
        expected = self.appended if self.appends else [(key, *row) for key, row in self.current.items()]
        assert Counter(project.rows(self.name)) == Counter(expected), f"{self.name}: {vars(self)}"
        if not self.appends:
            found = project.query(
                f"SELECT id, v, w, day(_weir_from), day(_weir_to) FROM {self.name}__history"
            )
            assert Counter(found) == Counter(map(tuple, self.versions)), f"{self.name}: {vars(self)}"


def play_tables(project, seeds):
    rng = random.Random(seeds[0])
    tables = [Table(seed) for seed in seeds]
    kinds = rng.sample(["plain", "plain", "range", "range", "reload"], RUNS - 1)
    for day in range(1, RUNS + 1):
        project.source_sql("".join(table.change() for table in tables))
        project.manifest(datasets={table.name: table.manifest_entry() for table in tables})
        kind = kinds.pop() if day > 1 else "plain"
        again = (lower := rng.randint(1, 14), lower + rng.randint(0, 8)) if kind == "range" else None
        running = [table for table in tables if not (again and table.compares)]
        project.run(
            f"--now=2030-01-0{day}",
            *{"plain": [], "reload": ["--reload"], "range": again and ["--range={}..{}".format(*again)]}[
                kind
            ],
            *(f"--dataset={table.name}" for table in running),
        )
        for table in running:
            table.run(day, kind == "reload", again)
            table.check(project)
