"""Seeded random feeds, played both to Weir and to the model."""

import datetime
import random
from collections import Counter
from dataclasses import replace

from tests.support.model import VALUES, Change, Model, Settings, TooManyDeletes

RUNS = 3
HOURS_PER_RUN = 60
KEYS = range(1, 5)


def instant(hours, zone="+00:00"):
    return (
        None if hours is None else f"{datetime.datetime(2030, 1, 1) + datetime.timedelta(hours=hours)}{zone}"
    )


def random_settings(rng, zone_hours):
    def chance(share):
        return rng.random() < share

    s = Settings(
        zone_hours=zone_hours, ordered=chance(0.4), has_sequences=chance(0.65), has_times=chance(0.5)
    )
    if chance(0.06):
        return replace(s, write="append", loads=rng.choice([None, "new", "append"]))
    s.has_operations = chance(0.85)
    if chance(0.04):
        return replace(s, write="none", store_changes=True)
    s.history = chance(0.7)
    if s.history:
        s.dated, s.by_day, s.ignore = chance(0.35), chance(0.25), rng.choice([(), (), ("b",), ("at",)])
        s.truncate = s.dated and chance(0.3)
    s.deletes = rng.choice(["hard", "hard", "soft", "ignore"])
    s.keep_on_null, s.store_changes = chance(0.2), chance(0.35)
    s.max_deletes = rng.choice([None, None, None, 1])
    return s


class Feed:
    commits_per_run = (1, 1, 2)

    def __init__(self, seed, zone_hours):
        self.rng = rng = random.Random(seed)
        self.name = self.dataset = f"seed{seed}"
        self.settings = s = self.restricted(random_settings(rng, zone_hours))
        self.model = Model(s)
        self.in_order = not self.model.is_journaled()
        merges = s.write == "merge"
        self.has_partial_rows = merges and rng.random() < 0.3
        # Where rows come out of order, a row that moves has no one row to take values from.
        self.has_moves = (
            merges
            and s.has_operations
            and rng.random() < 0.3
            and (self.in_order or not (self.has_partial_rows or s.keep_on_null))
        )
        self.has_snapshots = merges and rng.random() < 0.4
        # A snapshot that is refused takes a later run's time, which an ordered feed's times may not go back from.
        if self.has_snapshots and s.ordered and s.has_times and s.history:
            s.max_deletes = None
        self.sequence, self.clock = 100, 0
        self.delivered = []
        self.commits = []
        self.committed = 0

    def restricted(self, settings):
        """To what the source can say."""
        return settings

    def first_reloaded_commit(self):
        return 0

    def deliver(self, project, run, reloaded):
        project.feed(self.name, self.grow(run, reloaded))

    def __str__(self):
        return "\n".join(
            map(
                str,
                [
                    self.name,
                    self.settings,
                    *(event for commit in self.commits for event in [*commit, "commit"]),
                ],
            )
        )

    def manifest_entry(self):
        s = self.settings
        entry = {
            "write": s.write,
            "deletes": s.deletes,
            "on_null": "keep" if s.keep_on_null else "overwrite",
            "store_changes": s.store_changes,
            "on_bad_row": "reject",
        }
        if s.history:
            entry["history"] = {"resolution": "day" if s.by_day else "exact", "ignore": list(s.ignore)}
            entry["history"] |= (
                {"from": "at", "backdated": "truncate" if s.truncate else "splice"} if s.dated else {}
            )
        return entry | {
            key: value
            for key, value in {"max_deletes": s.max_deletes, "loads": s.loads}.items()
            if value is not None
        }

    def columns(self):
        s = self.settings
        optional = {
            "_weir_op": ("text", s.has_operations),
            "_weir_seq": ("text", s.has_sequences),
            "_weir_time": ("timestamptz", s.has_times),
            "_weir_old_id": ("integer", self.has_moves),
            "_weir_unchanged_a": ("boolean", self.has_partial_rows),
            "_weir_unchanged_b": ("boolean", self.has_partial_rows),
        }
        return {"id": "integer", "a": "text", "b": "integer", "at": "timestamp"} | {
            name: kind for name, (kind, present) in optional.items() if present
        }

    def random_row(self, run):
        rng, s = self.rng, self.settings
        at = rng.randrange(0, (run + 2) * HOURS_PER_RUN, 10) if s.dated else rng.choice([0, 0, 0, 10])
        return {
            "a": rng.choice(["x", "x", "y", "", None]),
            "b": rng.choice([1, 1, 2, None]),
            "at": None if rng.random() < 0.03 else at,
        }

    def random_change(self, run):
        rng, s = self.rng, self.settings
        if self.delivered and not self.in_order and rng.random() < 0.15:
            return rng.choice(self.delivered)
        change = Change(
            None if rng.random() < 0.02 else rng.choice(KEYS),
            self.random_row(run),
            explicit=s.has_operations and rng.random() < 0.5,
        )
        if s.has_operations and rng.random() < 0.25:
            change.row, change.explicit = None, False
        elif self.has_moves and change.key and rng.random() < 0.25:
            change.old_key = rng.choice([key for key in KEYS if key != change.key])
        if self.has_partial_rows and change.row and rng.random() < 0.4:
            change.unchanged = frozenset(rng.sample(["a", "b"], rng.randint(1, 2)))
            change.row |= dict.fromkeys(change.unchanged)
        self.sequence += rng.choice([0, 1, 1, 1])
        self.clock = max(self.clock, run * HOURS_PER_RUN) + rng.choice([0, 1, 5])
        if s.has_sequences:
            change.sequence = str(self.sequence if s.ordered else rng.randint(100, self.sequence + 3))
        if s.has_times:
            change.time = (
                min(self.clock, (run + 1) * HOURS_PER_RUN)
                if s.ordered
                else rng.choice([None, *range(0, (run + 1) * HOURS_PER_RUN, 15)])
            )
        self.delivered.append(change)
        return change

    def random_snapshot(self, run, reloaded):
        rng = self.rng
        events = [Change(key, self.random_row(run)) for key in KEYS if rng.random() < 0.6]
        if rng.random() < 0.2 and not reloaded:
            events.insert(0, ("rejected", rng.choice([None, *KEYS])))
        # Its rows take the run's time, which an ordered feed's later times may not go back from.
        self.clock = (run + 1) * HOURS_PER_RUN
        return ["begin", *events, "end"]

    def grow(self, run, reloaded):
        """The events of one more run, cut into batches and commits."""
        rng = self.rng
        events = (
            []
            if self.commits
            else [{"schema": self.columns(), "key": ["id"], "ordered": self.settings.ordered}]
        )
        for _ in range(rng.choice(self.commits_per_run)):
            # A reload plays all commits as one, in which snapshots would come among unordered changes.
            snapshots = (
                self.has_snapshots
                and rng.random() < 0.4
                and (self.in_order or not reloaded or not self.commits)
            )
            commit = (
                self.random_snapshot(run, reloaded)
                if snapshots and (not self.settings.truncate or not events)
                else []
            )
            commit += [self.random_change(run) for _ in range(rng.randint(0, 6))]
            self.commits.append(commit)
            for event in commit:
                if not isinstance(event, Change):
                    events.append(
                        event if isinstance(event, str) else {"reject": event[1] and {"id": str(event[1])}}
                    )
                elif events and "rows" in events[-1] and rng.random() < 0.6:
                    events[-1]["rows"].append(self.cells(event))
                else:
                    events.append({"rows": [self.cells(event)]})
            events.append("checkpoint")
        return events

    def cells(self, change):
        row = change.row or dict.fromkeys(VALUES)
        cells = row | {
            "id": change.key,
            "at": instant(row["at"], ""),
            "_weir_seq": change.sequence,
            "_weir_time": instant(change.time),
            "_weir_old_id": change.old_key,
        }
        cells["_weir_op"] = "D" if change.row is None else "U" if change.explicit else None
        cells |= {f"_weir_unchanged_{column}": column in change.unchanged for column in "ab"}
        return [cells[name] for name in self.columns()]

    def play(self, now, force, reload):
        """To the model, as one run. Returns whether it succeeds."""
        start = self.first_reloaded_commit() if reload else self.committed
        due = self.commits[start:]
        whole_run = reload or self.settings.truncate
        try:
            for i, commit in enumerate([sum(due, [])] if whole_run else due):
                self.model.commit(commit, now, force, reload, first_of_run=i == 0)
                self.committed = len(self.commits) if whole_run else self.committed + 1
        except TooManyDeletes:
            return False
        return True

    def check(self, tables, rejects, repeated_runs):
        def spelt(row):
            times = {
                name: instant(value, "" if name == "at" else "+00:00")
                for name, value in row.items()
                if name == "at" or name.endswith(("_at", "_from", "_to"))
            }
            return {name: None if value is None else str(value) for name, value in row.items()} | times

        def same(table, found, expected):
            found, expected = (
                sorted((sorted(row.items()) for row in rows), key=str) for rows in (found, expected)
            )
            assert found == expected, (
                f"{Counter(map(str, found)) - Counter(map(str, expected))} for {Counter(map(str, expected)) - Counter(map(str, found))}\n{table} differs for {self}"
            )

        # A run that is cut short and then repeated is two runs, and so two loads.
        unknown = {"_weir_load": None} if repeated_runs and self.settings.loads == "new" else {}
        same(
            "the table",
            (row | unknown for row in tables.get(self.name, [])),
            (spelt(row) | unknown for row in self.model.main()),
        )

        if self.settings.history:
            same("history", tables.get(self.name + "__history", []), map(spelt, self.model.history()))
        if self.settings.store_changes:
            given = {sequence for _, _, sequence in self.model.log}
            found = [
                {name: row[name] for name in ("id", *VALUES)}
                | {
                    "gone": str(row["header__change_oper"] == "D"),
                    "sequence": row["header__change_seq"] if row["header__change_seq"] in given else None,
                }
                for row in tables.get(self.name + "__ct", [])
            ]
            same(
                "the change table",
                found,
                (
                    spelt(
                        {"id": key, "gone": row is None, "sequence": sequence}
                        | (row or dict.fromkeys(VALUES))
                    )
                    for key, row, sequence in self.model.log
                ),
            )
        assert rejects[self.dataset] == self.model.rejected, f"rejects differ for {self}"


class UsualFeed(Feed):
    """Most of its changes come in order, under settings that let them take apply's shortcut."""

    commits_per_run = (3, 5)

    def __init__(self, seed, zone_hours):
        super().__init__(seed, zone_hours)
        self.has_snapshots = self.has_snapshots and self.rng.random() < 0.3

    def restricted(self, settings):
        history = self.rng.random() < 0.6
        return replace(
            settings,
            write="merge",
            loads=None,
            has_operations=True,
            has_sequences=settings.has_sequences or not settings.ordered,
            history=history,
            dated=False,
            truncate=False,
            by_day=history and settings.by_day,
            ignore=self.rng.choice([(), ("b",), ("b", "at")]) if history else (),
            deletes=self.rng.choice(["hard", "soft"]),
            keep_on_null=settings.keep_on_null and self.rng.random() < 0.5,
            store_changes=False,
            max_deletes=None,
        )

    def random_change(self, run):
        known = len(self.delivered)
        change = super().random_change(run)
        if len(self.delivered) > known and not self.settings.ordered and self.rng.random() < 0.9:
            self.sequence += 4
            change.sequence = str(self.sequence)
            if self.settings.has_times:
                change.time = min(self.clock, (run + 1) * HOURS_PER_RUN)
        return change


class Run:
    """One run of some feeds, which may be attempted several times."""

    def __init__(self, project, feeds, now, force, reload):
        self.project, self.reload = project, reload
        self.options = ["--now", instant(now), *["--force"] * force, *["--reload"] * reload]
        self.names = [feed.dataset for feed in feeds]
        self.before = None

    def arguments(self):
        """None once nothing is left to do: a reload that has committed is not asked for again."""
        if self.reload:
            now = self.project.generations()
            self.before = now if self.before is None else self.before
            self.names = [name for name in self.names if now.get(name) == self.before.get(name)]
        return [*self.options, *(f"--dataset={name}" for name in self.names)] if self.names else None

    def finish(self):
        """The error of each feed that failed."""
        arguments = self.arguments()
        if not arguments:
            # A lake's tables may still be a commit behind its state.
            self.project.command("prepare")
            return {}
        datasets = self.project.run(*arguments, status=(0, 1)).json["datasets"]
        assert len(datasets) == len(self.names)
        return {dataset["name"]: dataset["error"] for dataset in datasets if "error" in dataset}


def play_feeds(project, seeds, disturb=None, make_feed=Feed):
    """`disturb(run)` makes attempts that fail, before each run is carried through."""
    rng = random.Random(seeds[0])
    zone, zone_hours = rng.choice([("UTC", 0), ("Asia/Tokyo", 9), ("America/Phoenix", -7)])
    reload_at = [1, None, 2][seeds[0] // len(seeds) % 3]
    feeds = [make_feed(seed, zone_hours) for seed in seeds]
    if project.target == "tiny":
        feeds = [feed for feed in feeds if feed.settings.write == "merge"]
    assert feeds
    for number in range(RUNS):
        now, force, reload = (number + 1) * HOURS_PER_RUN, number == RUNS - 1, number == reload_at
        for feed in feeds:
            feed.deliver(project, number, reload_at is not None)
        project.manifest(
            timezone=zone,
            schedule={"commit_every": "0s"},
            datasets={feed.dataset: feed.manifest_entry() for feed in feeds},
        )
        run = Run(project, feeds, now, force, reload)
        if disturb:
            disturb(run)
        errors = run.finish()
        for feed in feeds:
            error = errors.get(feed.dataset, "")
            assert not error if feed.play(now, force, reload) else "max_deletes" in error, (
                f"{error} in {feed}"
            )
        tables = project.tables()
        rejects = Counter(row["dataset"] for row in tables["_weir_rejects"])
        for feed in feeds:
            feed.check(tables, rejects, repeated_runs=disturb is not None)
