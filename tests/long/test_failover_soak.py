"""Half an hour of --follow with kills, restarts, migrations, reloads and a failover. `tools/dev test tests/long` runs it."""

import random
import subprocess
import threading
import time
from contextlib import closing, suppress
from statistics import median

import psycopg2

from tests.long.test_soak import SECONDS, sample
from tests.support import databases
from tests.support.followers import Follower
from tests.support.project import Project, wait_for
from tools import servers

ROWS = 150_000
# Each update raises `n` by one, so a history that lacks a version, or has one out of order, shows it.
TABLES = f"""CREATE TABLE counters (id int PRIMARY KEY, n int, cents int);
    INSERT INTO counters SELECT g, 0, g FROM generate_series(1, {ROWS}) g;
    CREATE TABLE orders (region text, id int, n int, PRIMARY KEY (region, id));
    INSERT INTO orders SELECT 'r' || g % 7, g, 0 FROM generate_series(1, {ROWS}) g;
    CREATE TABLE events (counter int); ALTER TABLE events REPLICA IDENTITY FULL;
    CREATE TABLE regions AS SELECT g AS id, 'r' || g AS name FROM generate_series(0, 6) g; ALTER TABLE regions ADD PRIMARY KEY (id);
    CREATE TABLE tallies (id int PRIMARY KEY, n int); INSERT INTO tallies SELECT g, 0 FROM generate_series(0, 999) g;
    CREATE TABLE east (id int PRIMARY KEY, n int); INSERT INTO east SELECT 2 * g, 0 FROM generate_series(1, 9999) g;
    CREATE TABLE west (LIKE east INCLUDING ALL); INSERT INTO west SELECT id + 1, n FROM east"""
# Its lookup has it polled beside the stream.
TALLIES = {
    "history": True,
    "transform": [{"lookup": {"table": "regions", "on": {"id": "id"}, "add": {"region": "name"}}}],
}
WRITE = """UPDATE counters SET n = n + 1 WHERE id = {hot}; INSERT INTO events VALUES ({hot} % 50);
    UPDATE tallies SET n = n + 1 WHERE id = {any} % 1000;
    UPDATE west SET n = n + 1 WHERE id = 3 + 2 * ({any} % 500) AND id <> 2 * {other} + 1;
    DELETE FROM east WHERE id = 2 * {any}; INSERT INTO west VALUES (2 * {other} + 1, 0) ON CONFLICT (id) DO UPDATE SET n = west.n + 1;
    DELETE FROM orders WHERE (region, id) = ('r' || {any} % 7, {any});
    INSERT INTO orders VALUES ('r' || {other} % 7, {other}, 0) ON CONFLICT (region, id) DO UPDATE SET n = orders.n + 1"""
FAULTY_HISTORY = """SELECT count(*) FROM {0} c LEFT JOIN (
      SELECT id, max(n) AS last, count(DISTINCT n) AS versions, bool_and(n >= before) AS in_order
      FROM (SELECT id, n, lag(n, 1, 0) OVER (PARTITION BY id ORDER BY _weir_from) AS before FROM {0}__history) h
      GROUP BY id) h USING (id)
    WHERE (last, versions, in_order) IS DISTINCT FROM (c.n, c.n + 1, true)"""


def write_until(done, url):
    rng = random.Random(1)
    while not done.wait(0.1):
        with (
            suppress(psycopg2.OperationalError, psycopg2.InterfaceError),
            closing(psycopg2.connect(url)) as connection,
        ):
            connection.autocommit = True
            while not done.wait(0.005):
                keys = {
                    "hot": rng.randrange(1, ROWS, 61),
                    "any": rng.randint(1, ROWS),
                    "other": rng.randint(1, ROWS),
                }
                connection.cursor().execute(WRITE.format(**keys))


class Soak:
    def __init__(self, project, source, standby):
        self.project, self.source, self.standby = project, source, standby
        self.rng = random.Random(2)
        self.follower = Follower(project)
        self.logs, self.requests, self.events = [], [], []
        self.peak = 0

    def stop(self):
        assert self.follower.process.poll() is None, self.follower.log()
        self.follower.process.kill()
        self.follower.process.wait()
        self.logs.append(self.follower.log())

    def kill(self):
        self.stop()
        for request in self.requests:
            request.kill()
            request.wait()
        self.follower = Follower(self.project)

    def restart(self):
        server = self.rng.choice([self.source.server, self.project.database.server])
        server.stop()
        server.start()

    def migrate(self):
        column = f"c{len(self.events)}"
        self.source.sql(
            self.rng.choice(
                [
                    "ALTER TABLE counters ALTER cents TYPE bigint USING cents + 1",
                    f"ALTER TABLE {self.rng.choice(['counters', 'orders'])} ADD {column} boolean DEFAULT true",
                    f"ALTER TABLE {self.rng.choice(['east', 'west'])} ADD {column} boolean DEFAULT true",
                    f"ALTER TABLE events ADD {column} int; DELETE FROM events WHERE ctid < '(3,0)'",
                ]
            )
        )

    def reload(self):
        if self.follower.phases() and all(request.poll() is not None for request in self.requests):
            arguments = [
                "run",
                self.project.path,
                "--reload",
                "--dataset",
                *self.rng.choice(["counters", "counters --force", "orders", "tallies", "east"]).split(),
            ]
            self.requests.append(
                self.project.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )

    def fail_over(self):
        synchronized = "SELECT 1 FROM pg_replication_slots WHERE synced AND NOT temporary"
        wait_for(
            lambda: self.source.sql("SELECT pg_log_standby_snapshot()") and self.standby.sql(synchronized)
        )
        self.source.server.stop()
        self.standby.sql("SELECT pg_promote()")
        self.source.server = self.standby

    def watch(self, seconds):
        megabytes = [one for one, _ in sample(self.follower.process, seconds)]
        self.peak = max(self.peak, *megabytes)
        return megabytes

    def go_through(self, events, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            event = self.rng.choice(events)
            event()
            self.events.append(event.__name__)
            self.watch(self.rng.uniform(2, 25))

    def megabytes_at_rest(self):
        """While it only streams. A backfill takes more for as long as it lasts."""
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            megabytes = self.watch(10)
            is_asked = any(request.poll() is None for request in self.requests)
            if set(self.follower.phases().values()) == {"current"} and not is_asked:
                return median(self.watch(5))
        raise AssertionError(f"it never came to rest, and has {megabytes[-1]} MB")


def test_the_copy_and_its_history_are_right_and_memory_stays_flat(tmp_path):
    with closing(servers.Postgres(version=18)) as primary, closing(servers.Postgres()) as target_server:
        source, target = databases.Postgres(primary, "shop"), databases.Postgres(target_server, "copy")
        source.sql(TABLES)
        with closing(
            servers.Standby(primary, "hot_standby_feedback=on", "sync_replication_slots=on")
        ) as standby:
            primary.sql("ALTER SYSTEM SET synchronized_standby_slots = standby; SELECT pg_reload_conf()")
            url = f"postgresql://postgres@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/shop?target_session_attrs=primary"
            project = Project(tmp_path, "postgres", target)
            project.manifest(
                source={"plugin": "postgres", "url": url, "changes": True},
                datasets={"public.%": {}, "counters": {"history": True}, "tallies": TALLIES}
                | {name: {"table": "shared", "history": True} for name in ("east", "west")},
                limits={},
            )
            project.run()
            done = threading.Event()
            writer = threading.Thread(target=write_until, args=[done, url])
            writer.start()
            soak = Soak(project, source, standby)
            try:
                # Short lives first, and then one that is long enough to show a leak.
                soak.go_through(
                    [soak.kill, soak.kill, soak.restart, soak.migrate, soak.reload], SECONDS * 0.4
                )
                soak.fail_over()
                rests = []
                for _ in range(3):
                    soak.go_through([soak.restart, soak.migrate, soak.reload], SECONDS * 0.2)
                    rests.append(round(soak.megabytes_at_rest()))
                done.set()
                writer.join()
                for request in soak.requests:
                    request.wait(300)
                wait_for(lambda: soak.follower.phases() != {})
                project.run()
            finally:
                done.set()
                soak.stop()
                (tmp_path / "all.log").write_text("".join(soak.logs))
            project.command("verify")
            for table in ("counters", "tallies", "shared"):
                assert target.sql(FAULTY_HISTORY.format(table)) == "0\n"
            assert target.sql("SELECT id, n FROM shared ORDER BY id") == source.sql(
                "SELECT id, n FROM east UNION ALL SELECT id, n FROM west ORDER BY id"
            )
            versions = target.sql("SELECT count(*) FROM counters__history").strip()

    counts = {name: soak.events.count(name) for name in sorted(set(soak.events))}
    print(f"{counts}, {versions} versions, {rests} MB at rest, {soak.peak:.0f} MB at most")
    assert rests[-1] < rests[0] * 1.25 and soak.peak < 1024
    assert not any(words in log for log in soak.logs for words in ("a fault", "--reload"))
