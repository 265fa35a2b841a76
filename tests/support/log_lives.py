"""The life of a table that is read from PostgreSQL's log. Its server is its own, to crash and to restore."""

import time

from tests.support.lives import PARTITION_KEYS, RUNS, Life, differences

GIVEN = {"ALL TABLES", "TABLES IN SCHEMA public"}


class LogLife(Life):
    def __init__(self, seed, database):
        super().__init__(seed, database)
        self.is_restored = False
        self.sql("ALTER TABLE t ADD document text; ALTER TABLE t ALTER document SET STORAGE EXTERNAL")

    def indexable_columns(self):
        return [name for name, kind in self.columns().items() if kind != "text"]

    def events(self):
        upkeep = ["attach_empty_partition", "use_partition_briefly", "change_detached_partition"]
        return (
            super().events()
            | {
                "write_large_value": 2,
                "change_key": 1,
                "crash": 0.3,
                "back_up": 0.4,
                "restore": 0.6,
                "vacuum": 0.3,
            }
            | dict.fromkeys(upkeep if self.is_partitioned else [], 0.7)
        )

    def write_large_value(self):
        self.end_transactions()
        if self.columns().get("document"):
            self.sql(f"UPDATE t SET document = repeat('x{next(self.numbers)}', 2000) WHERE id % 3 = 0")

    def change_key(self):
        self.end_transactions()
        self.write("insert")
        key = self.next_key - 1
        self.sql(
            f"DELETE FROM t WHERE id = {key}; UPDATE t SET id = {key} WHERE id = (SELECT min(id) FROM t)"
        )

    def vacuum(self):
        self.end_transactions()
        self.diary.append("VACUUM FULL t")
        self.database.sql("VACUUM FULL t")

    def migrations(self):
        number = next(self.numbers)
        has_generated = any(name.startswith("sum") for name in self.columns())
        yield from (one for one in super().migrations() if not (has_generated and " id TYPE" in one))
        yield f"ALTER TABLE t ADD sum{number} bigint GENERATED ALWAYS AS (id * 3 + 1) STORED"
        yield f"ALTER TYPE mood ADD VALUE 'new{number}'"
        yield from ["ALTER TABLE t DROP cents"] * 2 if "cents" in self.columns() else []

    def migrate(self):
        self.end_transactions()
        # Renaming a generated column would hide it from the rules above, and a copy cannot be given its values.
        generated = self.sql(
            "SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attgenerated <> ''"
        )
        barred = ["RENAME sum", "TABLE copy"] if generated else []
        self.sql(
            self.rng.choice([one for one in self.migrations() if not any(word in one for word in barred)])
        )

    def next_partition(self):
        self.end_transactions()
        self.next_key = (self.next_key // PARTITION_KEYS + 1) * PARTITION_KEYS
        return self.bounds(self.next_key)

    def attach_empty_partition(self):
        name, bounds = self.next_partition()
        self.sql(
            f"CREATE TABLE {name} (LIKE t INCLUDING ALL); ALTER TABLE t ATTACH PARTITION {name} {bounds}"
        )

    def use_partition_briefly(self):
        name, _ = self.next_partition()
        self.write("insert")
        self.sql(f"DROP TABLE {name}")

    def change_detached_partition(self):
        self.end_transactions()
        for name in self.partitions()[:1]:
            self.sql(f"""ALTER TABLE t DETACH PARTITION {name}; UPDATE {name} SET n = -n;
                ALTER TABLE t ATTACH PARTITION {name} {self.bounds(int(name[1:]))[1]}""")

    def interrupt(self, what, action):
        self.end_transactions()
        self.diary.append(what)
        action()

    def crash(self):
        server = self.database.server
        self.interrupt("the server crashes", lambda: (server.stop(), server.start()))

    def back_up(self):
        self.interrupt("the data folder is copied", self.database.server.back_up)
        self.has_backup = True

    def restore(self):
        if self.has_backup:
            self.interrupt("the data folder is restored", self.database.server.restore)
            self.is_restored = True

    def holds_up_a_snapshot(self):
        return self.open and self.sql("SELECT 1 FROM pg_locks WHERE NOT granted")

    def close(self):
        self.end_transactions()
        self.database.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
        super().close()


def run_beside(life, project, *arguments):
    """A load waits for the transactions under way, so those end. The run is then made again, to catch up."""
    with project.start("run", project.path, *arguments) as run:
        had_to_wait = False
        while run.poll() is None and not had_to_wait:
            time.sleep(0.02)
            had_to_wait = life.holds_up_a_snapshot()
        if had_to_wait:
            life.end_transactions()
        errors = run.communicate(timeout=120)[1]
    life.diary.append(f"run {' '.join(arguments)}: {errors}")
    if run.returncode != 0:
        return errors or "it failed without a word"
    return run_beside(life, project) if had_to_wait else ""


def play_log_life(project, database, seed):
    life = LogLife(seed, database)
    rng = life.rng
    settings = rng.choice(
        [{}, {}, {}, {"history": True}, {"deletes": "soft"}, {"transform": {"add": {"twice": "id * 2"}}}]
    )
    source = database.native | {"changes": True}
    if rng.random() < 0.25:
        life.sql(
            f"CREATE PUBLICATION given FOR {rng.choice(sorted(GIVEN))} WITH (publish_via_partition_root)"
        )
        source["publication"] = "given"
    project.manifest(source=source, datasets={"public.t": settings})
    try:
        for number in range(RUNS):
            life.live_a_little()
            arguments = []
            if number > 0 and not settings and rng.random() < 0.08:
                life.diary.append("a row of the target is deleted by hand")
                project.query("DELETE FROM t WHERE id = (SELECT min(id) FROM t)")
                arguments = ["--now", f"{2100 + number}-01-01T00:00:00Z"]
            elif rng.random() < 0.15:
                life.interrupt("a run is killed", lambda: project.run_and_kill(rng.randint(1, 120)))
                life.live_a_little()
            failure = run_beside(life, project, *arguments)
            # Only the operator can say that the rows which a restore has undone may go.
            if life.is_restored and "--reload" in failure:
                failure = run_beside(life, project, "--reload")
            life.is_restored = False
            wrong = [failure] if failure else list(differences(life, project, settings))
            assert not wrong, "\n".join([*(one[:2000] for one in wrong), str(settings), *life.diary])
    finally:
        life.close()
