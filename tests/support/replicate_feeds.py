"""The seeded random feeds, as Replicate would write them."""

from dataclasses import replace

from tests.support.model import VALUES, Change
from tests.support.random_feeds import Feed, instant
from tests.support.replicate_files import Bare, Task

COLUMNS = {"id": "INT4*", "a": "STRING", "b": "INT4", "at": "DATETIME"}
HEADER = {
    "header__change_seq": "STRING",
    "header__change_oper": "STRING",
    "header__change_mask": "BYTES",
    "header__timestamp": "DATETIME",
}


def values(key, row):
    row = row or dict.fromkeys(VALUES)
    return key, row["a"], row["b"], row["at"] is not None and Bare(instant(row["at"], "")) or None


class ReplicateFeed(Feed):
    """A snapshot is a full load, a commit a change file, a change of key has a before image, and a mask marks what changed."""

    def __init__(self, seed, zone_hours, in_order):
        self.promises_order = in_order
        super().__init__(seed, zone_hours)
        self.dataset = "dbo." + self.name
        self.task = None
        self.last_load = 0

    def restricted(self, settings):
        feed = {
            "has_operations": True,
            "has_sequences": True,
            "has_times": True,
            "ordered": self.promises_order,
        }
        # A load that failed would be written over by the next.
        return replace(settings, write="merge", loads=None, max_deletes=None, **feed)

    def first_reloaded_commit(self):
        return self.last_load

    def deliver(self, project, run, reloaded):
        rng = self.rng
        self.task = self.task or Task(
            lambda name, data: project.write(f"task/{name}", data),
            header=rng.choice(["both", "names", "types", "none"]),
            gzipped=rng.random() < 0.5,
        )
        project.manifest(
            source={
                "plugin": "replicate",
                "url": "task",
                "settle": "0s",
                "change_mask": True,
                "in_order": self.promises_order,
            }
        )
        if self.has_snapshots and rng.random() < 0.5:
            self.last_load = len(self.commits)
            self.commits.append(self.random_snapshot(run, reloaded))
            rows = [
                values(event.key, event.row)
                if isinstance(event, Change)
                else (event[1] or "bad", "x", "bad", None)
                for event in self.commits[-1][1:-1]
            ]
            self.task.load(self.dataset, COLUMNS, rows)
        for _ in range(rng.choice([1, 1, 2])):
            changes = [self.random_change(run) for _ in range(rng.randint(0, 6))]
            self.commits.append([replace(change, explicit=change.row is not None) for change in changes])
            rows = [row for change in changes for row in self.records(change)]
            self.task.write(f"{self.dataset}__ct/{len(self.commits):09}", HEADER | COLUMNS, rows)

    def records(self, change):
        mask = sum(
            1 << place
            for place, name in enumerate(HEADER | COLUMNS)
            if name in COLUMNS and name not in change.unchanged
        )
        time = None if change.time is None else Bare(instant(change.time, ""))
        if change.old_key:
            yield change.sequence, "B", None, time, *values(change.old_key, None)
        yield (
            change.sequence,
            "U" if change.row else "D",
            Bare(f"{mask:02X}"),
            time,
            *values(change.key, change.row),
        )
