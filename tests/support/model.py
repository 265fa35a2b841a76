"""What the tables must hold after a feed, worked out one row at a time from the rules in docs/guides/history.md.

It shares no code or method with Weir: it keeps every change of every key for ever, and derives the tables from
them. A row is a dictionary, and a time is a number of hours.
"""

import copy
from dataclasses import dataclass, field, replace

VALUES = ("a", "b", "at")
EPOCH = -21915 * 24  # 1970, in hours from the start of 2030.


@dataclass
class Settings:
    write: str = "merge"
    history: bool = False
    dated: bool = False  # history.from names the column `at`
    truncate: bool = False
    by_day: bool = False
    ignore: tuple = ()
    deletes: str = "hard"
    keep_on_null: bool = False
    store_changes: bool = False
    max_deletes: int | None = None
    loads: str | None = None
    zone_hours: int = 0
    # Of the feed.
    ordered: bool = True
    has_operations: bool = False
    has_sequences: bool = False
    has_times: bool = False


@dataclass
class Change:
    key: int | None
    row: dict | None  # None for a delete
    sequence: str | None = None
    time: int | None = None
    unchanged: frozenset = frozenset()
    old_key: int | None = None
    explicit: bool = False  # The feed says that it is an insert or an update.


@dataclass(eq=False)
class Entry:
    """A change as it counts for one key."""

    row: dict | None
    sequence: str | None
    time: int
    timed: bool = True
    inherits: frozenset = frozenset()
    needs: frozenset = frozenset()
    committed: bool = False
    own_sequence: str | None = None
    explicit: bool = False
    moved: bool = False
    arrival: int = 0
    changed: int = EPOCH  # The time of the change, whatever date its row has.
    marked: int | None = None  # The time of a delete, as the main table has shown it.
    due: int | None = None  # When history takes it, if not at `time`.
    known: dict = field(default_factory=dict)  # The row as it was first completed.
    replaced: bool = False  # A reload left its key out of the main table, so only history has the row.


class TooManyDeletes(Exception):
    pass


class Model:
    def __init__(self, settings):
        self.settings = settings
        self.entries = {}
        self.past = {}  # By key: the points of history that no later change can move.
        self.truncated = {}  # By key: the row that the table held when its versions were dropped.
        self.kept = {}  # By key: the row whose values a reload keeps in place of NULLs.
        self.appended = []
        self.log = []
        self.rejected = 0
        self.load = 0
        self.commits = 0
        self.arrivals = 0

    # The tables.

    def ordered(self, key):
        by_time = self.settings.dated
        return sorted(
            self.entries.get(key, []), key=lambda e: (e.time if by_time else 0, e.sequence or "", e.arrival)
        )

    def rows(self, key):
        """Each entry, with the row as it stands after it."""
        row = self.kept.get(key)
        for entry in self.ordered(key):
            if entry.row is None:
                row = None
            else:
                orphan = {} if self.settings.keep_on_null else entry.known
                row = entry.row | {
                    column: (orphan if row is None else row).get(column) for column in entry.inherits
                }
            yield entry, row

    def current(self, key):
        return ([None] + [row for _, row in self.rows(key)])[-1]

    def main(self):
        if self.settings.write != "merge":
            return self.appended
        table = []
        for key in self.entries:
            last, deleted_at = self.truncated.get(key), None
            for entry, row in self.rows(key):
                if row is not None:
                    last, deleted_at = None if entry.replaced else row, None
                elif deleted_at is None:
                    deleted_at = entry.time if entry.marked is None else entry.marked
            if last is None or (deleted_at is not None and self.settings.deletes != "soft"):
                continue
            table.append(
                {"id": key}
                | last
                | ({"_weir_deleted_at": deleted_at} if self.settings.deletes == "soft" else {})
            )
        return table

    def points(self, key):
        s = self.settings
        points = list(self.past.get(key, []))
        floor = points[-1][0] if points else None
        latest = floor
        for entry, row in self.rows(key):
            time = entry.time if entry.due is None else entry.due
            latest = time if latest is None else max(latest, time)
            start = (latest + s.zone_hours) // 24 * 24 - s.zone_hours if s.by_day else latest
            points.append((start if floor is None else max(start, floor), row))
        merged = []
        for time, row in points:
            if merged and merged[-1][0] == time:
                merged.pop()
            previous = merged[-1][1] if merged else None
            if self.same_version(previous, row):
                merged[-1:] = [(merged[-1][0], row)] if merged else []
            else:
                merged.append((time, row))
        return merged

    def same_version(self, a, b):
        counted = [
            c for c in VALUES if c not in self.settings.ignore and not (c == "at" and self.settings.dated)
        ]
        return a is b if a is None or b is None else all(a[c] == b[c] for c in counted)

    def history(self):
        table = []
        for key in self.entries.keys() | self.past.keys():
            points = self.points(key)
            ends = [time for time, _ in points[1:]] + [None]
            table += [
                {"id": key} | row | {"_weir_from": time, "_weir_to": end}
                for (time, row), end in zip(points, ends, strict=False)
                if row
            ]
        return table

    # A commit.

    def commit(self, events, now, force=False, reload=False, first_of_run=True):
        """`events` are changes, "begin" and "end" of snapshots, and ("rejected", key). All or nothing."""
        before = copy.deepcopy(self.__dict__)
        try:
            self.now, self.force, self.fresh_log = now, force, []
            if first_of_run:
                self.run_has_load = False
            if self.settings.write != "merge":
                self.append(events, reload)
            elif reload and self.commits:
                self.reload(events)
            else:
                self.merge(events)
            self.commits += 1
            self.note_marks()
        except TooManyDeletes:
            self.__dict__ = before
            raise

    def note_marks(self):
        """A row that is marked as deleted keeps that time, even if a late row moves the delete."""
        for key in self.entries:
            mark, has_row = None, False
            for entry in self.ordered(key):
                has_row = has_row or entry.row is not None
                mark = None if entry.row or not has_row else mark or entry
            for entry in self.entries[key]:
                entry.marked = (
                    None if entry is not mark else entry.time if entry.marked is None else entry.marked
                )

    def is_bad(self, change):
        return change.key is None or (
            self.settings.dated and change.row is not None and change.row["at"] is None
        )

    def append(self, events, reload):
        held = list(self.log) if reload else None
        if reload:
            self.appended = []
        for change in events:
            if isinstance(change, tuple) or (isinstance(change, Change) and self.is_bad(change)):
                self.rejected += 1
            elif self.settings.write == "none":
                self.store_change((change.key, change.row, change.sequence), held)
            else:
                if not self.run_has_load and (self.settings.loads == "new" or self.load == 0):
                    self.load += 1
                self.run_has_load = True
                row = {"id": change.key} | (change.row or dict.fromkeys(VALUES))
                self.appended.append(row | ({"_weir_load": self.load} if self.settings.loads else {}))

    def store_change(self, change, held):
        """After a reload, the change table skips what it holds: by sequence, or else by values."""
        if held is None or not (change in self.log if change[2] else change[:2] in (one[:2] for one in held)):
            self.log.append(change)

    def merge(self, events, logs=True):
        s = self.settings
        seen, unknown, removed = set(), False, 0
        self.before_feed = s.has_times and not s.dated and self.commits == 0
        taken = []
        for event in events:
            if event == "begin":
                seen, unknown = set(), False
            elif event == "end":
                missing = (
                    []
                    if unknown or s.deletes == "ignore"
                    else [key for key in self.entries if key not in seen and self.current(key)]
                )
                removed += len(missing)
                taken += [(key, self.add(key, Change(key, None))) for key in missing]
            elif isinstance(event, tuple):
                self.rejected += 1
                seen.add(event[1])
                unknown = unknown or event[1] is None
            else:
                seen |= {event.key, event.old_key}
                taken += self.take(event)
        self.check_deletes(removed)
        orders = self.orders_by_feed()
        for entries in self.entries.values() if orders else ():
            self.cancel_future(entries)
        if s.truncate:
            self.reject_partial_rows()
            for key in self.entries:
                for entry, row in list(self.rows(key)):
                    entry.row, entry.inherits, entry.needs = row, frozenset(), frozenset()
            taken = [(key, entry) for key, entry in taken if entry in self.entries[key]]
            for key in {key for key, _ in taken}:
                self.truncated[key] = next(
                    (row for e, row in reversed(list(self.rows(key))) if row and e.committed),
                    self.truncated.get(key),
                )
                earliest = min(entry.time for own, entry in taken if own == key)
                self.entries[key] = [e for e in self.entries[key] if not e.committed or e.time < earliest]
        for key in self.entries if orders else ():
            self.order_around_deletes(key)
        self.drop_repeats()
        rejected = self.rejected
        self.reject_partial_rows()
        for key in self.entries if orders and self.rejected > rejected else ():
            self.order_around_deletes(key)
        if logs:
            self.log_changes()
        for key in self.entries:
            for entry, row in list(self.rows(key)):
                if not entry.committed:
                    entry.committed, entry.known = True, row or {}

    def orders_by_feed(self):
        s = self.settings
        return s.dated and (s.ordered or s.has_sequences or not s.has_times)

    def cancel_future(self, entries):
        """What is still dated in the future when its key is deleted never takes effect."""

        def place(entry):
            return entry.sequence or "", not entry.committed, entry.arrival

        for delete in (entry for entry in entries if entry.row is None and not entry.committed):
            for entry in entries:
                if place(entry) <= place(delete):
                    entry.time = min(entry.time, max(self.now, delete.changed))

    def order_around_deletes(self, key):
        """The feed's order says whether the key exists, and dates only say which row it then has."""
        place = {entry: i for i, entry in enumerate(self.ordered(key))}
        fed = sorted(
            place, key=lambda e: (e.sequence or "", not e.committed, place[e] if e.committed else e.arrival)
        )
        end = latest_given = date_to_beat = EPOCH
        follows_delete = follows_new = False
        for entry in fed:
            time = earliest = entry.time
            is_last = True
            if entry.row is not None:
                date = min(time, entry.row["at"] - self.settings.zone_hours)
                is_last = follows_delete or date >= date_to_beat or (entry.committed and date < time)
                date_to_beat = date if is_last else date_to_beat
            if follows_delete and not entry.committed:
                if entry.row is None and not entry.timed:
                    earliest = EPOCH
                elif time < latest_given:
                    earliest = max(time, entry.changed)
            end = max(end, earliest)
            follows_new = follows_new or not entry.committed
            if is_last and follows_new:
                entry.time = end
                entry.timed = entry.timed or entry.time > time
            latest_given, follows_delete = max(latest_given, time), entry.row is None

    def check_deletes(self, removed):
        if self.settings.max_deletes is not None and removed > self.settings.max_deletes and not self.force:
            raise TooManyDeletes

    def take(self, change):
        if self.is_bad(change):
            self.rejected += 1
            return []
        if change.time is not None:
            self.before_feed = False
        if change.row is None and self.settings.deletes == "ignore":
            self.fresh_log.append((change.key, None, change.sequence))
            return []
        if change.old_key is None:
            return [(change.key, self.add(change.key, change))]
        # A change of key is a delete and an insert, and the row takes its values along.
        self.reject_partial_rows()
        old = self.current(change.old_key)
        if old is None and change.unchanged:
            self.rejected += 1
            return []
        row = change.row | {column: (old or {}).get(column) for column in self.inherited(change)}
        leaving = self.add(change.old_key, replace(change, row=None, explicit=False))
        arriving = self.add(change.key, replace(change, row=row, explicit=True), complete=True)
        leaving.moved = arriving.moved = True
        return [(change.old_key, leaving), (change.key, arriving)]

    def inherited(self, change):
        nulls = {
            column for column, value in change.row.items() if value is None and self.settings.keep_on_null
        }
        return frozenset(change.unchanged | nulls)

    def add(self, key, change, complete=False):
        s = self.settings
        entries = self.entries.setdefault(key, [])
        time, timed = change.time, change.time is not None
        if s.dated and change.row is not None:
            time, timed = change.row["at"] - s.zone_hours, True
        elif s.dated and not timed:
            time = max([self.now, *(entry.time for entry in entries if entry.timed or entry.committed)])
        elif not timed:
            time = (
                EPOCH
                if self.before_feed and s.history and change.sequence is None and change.row is not None
                else self.now
            )
        sequence = change.sequence or max(
            (entry.sequence for entry in entries if entry.sequence), default=None
        )
        self.arrivals += 1
        entry = Entry(
            change.row,
            sequence,
            time,
            timed,
            own_sequence=change.sequence,
            explicit=change.explicit,
            arrival=self.arrivals,
            changed=self.now if change.time is None else change.time,
        )
        if change.row is not None and not complete:
            entry.inherits, entry.needs = self.inherited(change), change.unchanged
        entries.append(entry)
        return entry

    def is_journaled(self):
        s = self.settings
        return s.dated or (not s.ordered and (s.has_sequences or (s.history and s.has_times)))

    def drop_repeats(self):
        """A change that is delivered again counts once."""
        for key in self.entries if self.is_journaled() else ():
            ordered = self.ordered(key)
            for before, entry in zip(ordered, ordered[1:], strict=False):
                comparable = self.settings.history or entry.row is None or not before.committed
                before_time = before.time if before.due is None else before.due
                same_time = entry.time == before_time or (not entry.timed and entry.own_sequence)
                same = (entry.row, entry.inherits, entry.sequence) == (
                    before.row,
                    before.inherits,
                    before.sequence,
                )
                if not entry.committed and not entry.moved and same and same_time and comparable:
                    self.entries[key].remove(entry)

    def reject_partial_rows(self):
        for key in self.entries:
            ordered, live = self.ordered(key), False
            for place, entry in enumerate(ordered):
                late = entry.inherits and any(later.committed for later in ordered[place + 1 :])
                if not entry.committed and (late or (entry.needs and not live)):
                    self.entries[key].remove(entry)
                    self.rejected += 1
                else:
                    live = entry.row is not None

    def log_changes(self, only=lambda entry: True, repeats=False):
        for key in self.entries:
            before = None
            for entry, row in self.rows(key):
                precedes_feed = (
                    self.settings.has_sequences
                    and self.commits == 0
                    and not entry.own_sequence
                    and not entry.explicit
                    and row is not None
                )
                is_change = entry.own_sequence or row != before or (entry.explicit and not repeats)
                if not entry.committed and is_change and not precedes_feed and only(entry):
                    self.fresh_log.append((key, row, entry.own_sequence))
                before = row
        for change in self.fresh_log:
            if not (change[2] and (repeats or self.is_journaled()) and change in self.log):
                self.log.append(change)
        self.fresh_log = []

    def reload(self, events):
        """The main table becomes what the feed alone gives. History records the difference, now."""
        s = self.settings
        alone = Model(replace(s, max_deletes=None))
        alone.now, alone.force, alone.fresh_log, alone.commits, alone.arrivals = (
            self.now,
            True,
            [],
            1,
            self.arrivals,
        )
        alone.merge(events, logs=False)
        for entries in alone.entries.values():
            for entry in entries:
                entry.committed = False
        alone.log, alone.fresh_log = self.log, []
        alone.log_changes(lambda entry: entry.own_sequence, repeats=True)
        self.rejected += alone.rejected
        self.arrivals = alone.arrivals
        spared = {
            event[1] if isinstance(event, tuple) else event.key
            for event in events
            if isinstance(event, tuple) or (isinstance(event, Change) and event.row is not None)
        } - {key for key, entries in alone.entries.items() if entries}
        self.check_deletes(
            sum(1 for key in self.entries.keys() - spared if self.current(key) and not alone.current(key))
        )

        stored = {key: self.current(key) for key in self.entries}
        self.past = (
            {key: self.points(key) for key in self.entries.keys() | self.past.keys()} if s.history else {}
        )
        self.entries = {}
        for key in stored.keys() | alone.entries.keys():
            kept = stored.get(key) if key in spared else None
            rows = list(alone.rows(key)) or [(Entry(kept, None, self.now), kept)]
            start = max(
                (i for i, (_, row) in enumerate(rows) if row is not None or s.deletes != "soft"), default=0
            )
            net = [
                replace(entry, row=row, inherits=frozenset(), needs=frozenset(), due=self.now, committed=True)
                for entry, row in rows[start:]
            ]
            before = stored.get(key)
            self.kept.pop(key, None)
            if s.keep_on_null and not self.force and all(row for _, row in rows[: start + 1]):
                self.kept[key] = before
                net[0].inherits = frozenset(name for name, value in net[0].row.items() if value is None)
                net[0].row = net[0].row | {name: (before or {}).get(name) for name in net[0].inherits}
            if s.dated:
                self.reload_dated(key, net if (before and not kept) or alone.entries.get(key) else [])
                if not self.current(key) and not any(entry.row for entry in net):
                    self.truncated.pop(key, None)
                    for entry in self.entries[key]:
                        entry.replaced = True
                continue
            for entry in net:
                if entry.sequence is None and entry.row != before:
                    self.log.append((key, entry.row, None))
                before = entry.row
            self.entries[key] = net
            if not any(entry.sequence for entry in net) or not self.is_journaled():
                # Nothing is left to place a late change by.
                self.past[key] = self.points(key) if s.history else []
                for entry in net:
                    entry.due = self.past[key][-1][0] if self.past[key] else EPOCH

    def reload_dated(self, key, net):
        """The stored versions stand for the key's changes. A row keeps its time unless that is before one."""
        versions = [Entry(row, None, time, committed=True) for time, row in self.past.pop(key, [])]
        for entry in net:
            if entry.row and entry.timed:
                entry.time = entry.row["at"] - self.settings.zone_hours
        if self.orders_by_feed() and net and net[-1].row is None:
            end = max(self.now, net[-1].time) if net[-1].timed else self.now
            for entry in versions + net:
                entry.time = min(entry.time, end)
        dates = [entry.time for entry in net if entry.timed]
        versions = [
            version for version in versions if version.time <= max(self.now, min(dates, default=version.time))
        ]
        latest = versions[-1].time if versions else EPOCH
        is_backdated = (
            any(entry.timed and entry.time < latest for entry in net) and not self.settings.truncate
        )
        for entry in net:
            entry.due = None
            if not entry.timed:
                entry.time = max(self.now, latest, *(other.time for other in net if other.timed))
            elif is_backdated:
                entry.time = max(self.now, latest, entry.time)
            if is_backdated and entry.row is None:
                entry.sequence = max((one.sequence for one in net if one.sequence), default=None)
                entry.arrival = self.arrivals = self.arrivals + 1
        if self.settings.truncate:
            versions = [version for version in versions if all(version.time < entry.time for entry in net)]
        before = versions[-1].row if versions else None
        for entry in net:
            if entry.sequence is None and entry.row != before:
                self.log.append((key, entry.row, None))
            before = entry.row
        self.entries[key] = versions + net
        if not any(entry.sequence for entry in net) and self.settings.deletes != "soft":
            self.entries[key] = [Entry(row, None, time, committed=True) for time, row in self.points(key)]
