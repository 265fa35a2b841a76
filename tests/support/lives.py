"""A seeded life of a PostgreSQL table: writes, long transactions, migrations, partition upkeep and restores.

After each run, the target must equal the source. The two are read by their own clients.
"""

import datetime
import decimal
import itertools
import random
from collections import Counter
from contextlib import suppress

import psycopg2

RUNS = 8
PARTITION_KEYS = 20


def comparable(value):
    """The same for a value in any type that holds it."""
    if isinstance(value, datetime.datetime):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
    with suppress(decimal.InvalidOperation):
        return decimal.Decimal(str(value))
    return value if value is None else str(value).lower()


class Transaction:
    def __init__(self, url, stamp):
        self.connection = psycopg2.connect(url, options="-c TimeZone=UTC")
        self.stamp = stamp  # As now() does, it keeps the time at which it began.
        self.keys = set()
        self.execute("SELECT 1")

    def execute(self, statement):
        with self.connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def end(self, commits=True):
        if commits:
            self.connection.commit()
        self.connection.close()


class Life:
    """Each method that `events` names is something that may happen between two runs."""

    def __init__(self, seed, database):
        self.rng = random.Random(seed)
        self.database = database
        self.diary = [f"seed {seed}"]
        self.clock = datetime.datetime(2020, 1, 1)
        self.numbers = itertools.count(1)
        self.counts_versions = self.rng.random() < 0.3
        self.is_partitioned = self.rng.random() < 0.3
        self.open = []
        self.has_backup = False
        self.next_key = 1
        kind = "bigint" if self.counts_versions else self.rng.choice(["timestamp", "timestamptz"])
        self.sql(f"""CREATE TYPE mood AS ENUM ('calm', 'glad');
            CREATE TABLE t (id int PRIMARY KEY, changed {kind}, n int, cents int, code text, mood mood)
            {"PARTITION BY RANGE (id)" if self.is_partitioned else ""}""")
        for _ in range(self.rng.randint(0, 12)):
            self.write("insert")

    def events(self):
        upkeep = ["drop_partition", "truncate_partition", "attach_partition"] if self.is_partitioned else []
        return {
            "write": 14,
            "begin": 3,
            "write_in_transaction": 6,
            "end_transaction": 3,
            "write_odd_row": 2,
            "migrate": 2,
            "back_up": 1,
            "restore": 1,
        } | dict.fromkeys(upkeep, 0.5)

    def live_a_little(self):
        events = self.events()
        for name in self.rng.choices(list(events), events.values(), k=self.rng.randint(0, 7)):
            getattr(self, name)()

    def tick(self):
        self.clock += datetime.timedelta(seconds=self.rng.choice([0, 1, 40, 7200]))
        return f"'{self.clock}'"

    def sql(self, statement, within=None):
        """In a transaction of its own, unless it is given one."""
        if not statement.startswith("SELECT"):
            self.diary.append(statement if not within else f"[{self.open.index(within)}] {statement}")
        transaction = within or Transaction(self.database.url, None)
        found = transaction.execute(statement)
        if not within:
            transaction.end()
        return found

    def columns(self):
        return dict(
            self.sql("""SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
                        WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum""")
        )

    def indexable_columns(self):
        return list(self.columns())

    def partitions(self):
        return [
            name
            for (name,) in self.sql(
                "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = 't'::regclass ORDER BY 1"
            )
        ]

    def bounds(self, key):
        first = key // PARTITION_KEYS * PARTITION_KEYS
        return f"p{first}", f"FOR VALUES FROM ({first}) TO ({first + PARTITION_KEYS})"

    def write(self, operation=None, within=None, stamp=None):
        rng = self.rng
        operation = operation or rng.choice(["insert", "insert", "update", "update", "update", "delete"])
        if operation == "insert" and self.is_partitioned:
            name, bounds = self.bounds(self.next_key)
            if name not in self.partitions():
                self.end_transactions()
                self.sql(f"CREATE TABLE {name} PARTITION OF t {bounds}")
                within = None
        number = next(self.numbers)
        stamp = stamp or (number if self.counts_versions else within.stamp if within else self.tick())
        if operation == "insert":
            key, self.next_key = self.next_key, self.next_key + 1
            values = {"id": key, "changed": stamp, "n": number, "cents": number * 7, "code": f"'{number}'"}
            values["mood"] = "(enum_range(NULL::mood))[1]"
            values = {name: str(value) for name, value in values.items() if name in self.columns()}
            self.sql(f"INSERT INTO t ({', '.join(values)}) VALUES ({', '.join(values.values())})", within)
        else:
            locked = set().union(*(other.keys for other in self.open if other is not within))
            if within and operation == "update":
                # No watermark can see an update that leaves its column as it was.
                unmoved = {key for (key,) in self.sql(f"SELECT id FROM t WHERE changed = {stamp}", within)}
                locked |= unmoved - within.keys
            keys = [key for (key,) in self.sql("SELECT id FROM t ORDER BY id", within) if key not in locked]
            if not keys:
                return
            key = rng.choice(keys)
            change = (
                "DELETE FROM t" if operation == "delete" else f"UPDATE t SET n = {number}, changed = {stamp}"
            )
            self.sql(f"{change} WHERE id = {key}", within)
        if within:
            within.keys.add(key)

    def old_stamp(self):
        return "0" if self.counts_versions else "'1999-01-01'"

    def write_odd_row(self):
        """An import that keeps its old times, a row without one, or one with a slip of the finger."""
        self.write(
            "insert",
            stamp=self.rng.choice(
                [self.old_stamp(), "NULL", "NULL" if self.counts_versions else "'2062-01-01'"]
            ),
        )

    def begin(self):
        self.diary.append(f"[{len(self.open)}] BEGIN")
        self.open.append(Transaction(self.database.url, self.tick()))

    def write_in_transaction(self):
        if not self.open:
            self.begin()
        self.write(within=self.rng.choice(self.open))

    def end_transaction(self):
        if self.open:
            index, commits = self.rng.randrange(len(self.open)), self.rng.random() < 0.85
            self.diary.append(f"[{index}] {'COMMIT' if commits else 'ROLLBACK'}")
            self.open.pop(index).end(commits)

    def end_transactions(self):
        while self.open:
            self.end_transaction()

    def migrations(self):
        """What Rails, Django and Alembic send. None of them touches the watermark's values."""
        columns, number = self.columns(), next(self.numbers)
        spare = [name for name in columns if name not in ("id", "changed", "n")]
        labels = self.sql("SELECT enumlabel FROM pg_enum ORDER BY enumsortorder")
        yield f"ALTER TABLE t ADD plan{number} text NOT NULL DEFAULT 'free'"
        yield f"ALTER TABLE t ADD flag{number} boolean DEFAULT true; ALTER TABLE t ALTER flag{number} DROP DEFAULT"
        yield f"ALTER TABLE t ADD twice{number} int; UPDATE t SET twice{number} = id * 2"
        yield f"ALTER TABLE t ADD later{number} int"
        yield f"ALTER TYPE mood RENAME VALUE '{labels[0][0]}' TO 'mood{number}'"
        yield f"CREATE INDEX ON t ({self.rng.choice(self.indexable_columns())})"
        yield (
            "ALTER TABLE t ALTER id TYPE bigint"
            if not self.is_partitioned
            else "ALTER TABLE t ALTER n TYPE bigint"
        )
        yield "ALTER TABLE t ALTER n TYPE int USING n + 1"
        yield "TRUNCATE t"
        for name in (name for name in spare if name.startswith("later")):
            yield (
                f"UPDATE t SET {name} = 0 WHERE {name} IS NULL; "
                f"ALTER TABLE t ALTER {name} SET DEFAULT 0, ALTER {name} SET NOT NULL"
            )
        if columns.get("cents") == "integer":
            yield "ALTER TABLE t ALTER cents DROP DEFAULT, ALTER cents TYPE numeric(12, 2) USING cents / 100.0"
        if columns.get("code") == "text":
            yield "ALTER TABLE t ALTER code TYPE int USING code::int"
        if columns["changed"] == "timestamp without time zone":
            yield "ALTER TABLE t ALTER changed TYPE timestamptz"
        if "cents" in columns:
            yield "ALTER TABLE t DROP cents; ALTER TABLE t ADD cents int DEFAULT 5"
        elif spare:
            yield "ALTER TABLE t ADD cents int"
            yield from (f"ALTER TABLE t RENAME {name} TO cents" for name in spare if name.startswith("twice"))
        if spare:
            yield f"ALTER TABLE t DROP {self.rng.choice(spare)}"
            yield f"ALTER TABLE t RENAME {self.rng.choice(spare)} TO renamed{number}"
        if not self.is_partitioned:
            yield (
                "CREATE TABLE copy (LIKE t INCLUDING ALL); INSERT INTO copy SELECT * FROM t; "
                "UPDATE copy SET n = -n; DROP TABLE t; ALTER TABLE copy RENAME TO t"
            )

    def migrate(self):
        self.end_transactions()
        self.sql(self.rng.choice(list(self.migrations())))

    def drop_partition(self):
        self.end_transactions()
        for name in self.partitions()[:1]:
            self.sql(f"ALTER TABLE t DETACH PARTITION {name}; DROP TABLE {name}")

    def truncate_partition(self):
        self.end_transactions()
        for name in self.partitions()[-1:]:
            self.sql(f"TRUNCATE {name}")

    def attach_partition(self):
        self.end_transactions()
        key = (self.next_key // PARTITION_KEYS + 1) * PARTITION_KEYS
        name, bounds = self.bounds(key)
        self.next_key = key + 2
        self.sql(f"""CREATE TABLE {name} (LIKE t INCLUDING DEFAULTS INCLUDING GENERATED);
            INSERT INTO {name} (id, changed, n) VALUES ({key}, {self.old_stamp()}, 1), ({key + 1}, {self.old_stamp()}, 2);
            ALTER TABLE t ATTACH PARTITION {name} {bounds}""")

    def copy_database(self, source, copy):
        self.end_transactions()
        self.diary.append(f"copy {source} to {copy}")
        self.database.server.sql(
            f"DROP DATABASE IF EXISTS {copy} WITH (FORCE); CREATE DATABASE {copy} TEMPLATE {source} STRATEGY FILE_COPY"
        )

    def back_up(self):
        self.copy_database(self.database.name, f"{self.database.name}_backup")
        self.has_backup = True
        self.backed_up_at = next(self.numbers), self.next_key

    def restore(self):
        if self.has_backup:
            self.copy_database(f"{self.database.name}_backup", self.database.name)
            # Its counters go back with it.
            self.numbers, self.next_key = itertools.count(self.backed_up_at[0]), self.backed_up_at[1]

    def close(self):
        self.end_transactions()
        for name in (self.database.name, f"{self.database.name}_backup"):
            self.database.server.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def differences(life, project, settings):
    names = ", ".join(life.columns())
    expected = Counter(tuple(map(comparable, row)) for row in life.sql(f"SELECT {names} FROM t"))
    views = ["t WHERE _weir_deleted_at IS NULL" if settings.get("deletes") == "soft" else "t"]
    views += ["t__history WHERE _weir_to IS NULL"] if settings.get("history") else []
    for view in views:
        found = Counter(tuple(map(comparable, row)) for row in project.query(f"SELECT {names} FROM {view}"))
        if found != expected:
            yield f"{view} lacks {list(expected - found)}, and has {list(found - expected)}"


def play_life(project, database, source, seed):
    life = Life(seed, database)
    rng = life.rng
    settings = rng.choice(
        [{}, {}, {}, {"history": True}, {"deletes": "soft"}, {"transform": {"add": {"twice": "id * 2"}}}]
    )
    detect = {"plugin": "watermark", "column": "changed"}
    project.manifest(source=source, datasets={"public.t": {"detect": detect} | settings})
    try:
        for number in range(RUNS):
            life.live_a_little()
            if number > 0 and rng.random() < 0.08:
                life.diary.append("a row of the target is deleted by hand")
                project.query("DELETE FROM t WHERE id = (SELECT min(id) FROM t)")
            if rng.random() < 0.15:
                life.diary.append("a run is killed")
                project.run_and_kill(rng.randint(1, 80))
                life.live_a_little()
            outcome = project.run(status=(0, 1))
            life.diary.append(f"run: {outcome.counts()} {outcome.err}")
            wrong = [outcome.err] if outcome.status else list(differences(life, project, settings))
            assert not wrong, "\n".join([*wrong, str(settings), *life.diary])
    finally:
        life.close()
