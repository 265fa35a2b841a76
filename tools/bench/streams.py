"""`run --follow` from one PostgreSQL server to another, with default settings."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.bench.workloads import BUILD, Bench
from tools.servers import Postgres

HEADING = "| Following | Measure | Result |\n|---|---|--:|"
SECONDS = 20
SUMS = """(SELECT sum(abalance) FROM pgbench_accounts WHERE abalance <> 0), (SELECT sum(tbalance) FROM pgbench_tellers),
    (SELECT sum(bbalance) FROM pgbench_branches), (SELECT sum(delta) FROM pgbench_history)"""


def wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the follower has not caught up")
        time.sleep(0.5)


def cpu_seconds(process: int | str) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Follower:
    source: Postgres
    target: Postgres
    manifest: Path
    process: subprocess.Popen[bytes]

    def weir(self, command: str, *arguments: str) -> str:
        words = [str(BUILD / "bin/weir"), command, str(self.manifest), "--json"]
        return subprocess.check_output([*words, *arguments], text=True)

    def wait_until_current(self, count: int) -> None:
        def is_current() -> bool:
            status = json.loads(self.weir("status"))
            phases = [one["phase"] for one in status["datasets"]]
            return bool(status["following"]) and phases == ["current"] * count

        wait_for(is_current)

    def expect_equal(self, query: str) -> None:
        expected = self.source.sql(query)
        wait_for(lambda: self.target.sql(query) == expected)

    def cpu_with_servers(self) -> float:
        """Its own seconds, and those of the servers' processes that work for it."""
        query = "SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'weir%'"
        others = [pid for server in (self.source, self.target) for pid in server.sql(query).split()]
        return cpu_seconds(self.process.pid) + sum(map(cpu_seconds, others))

    def lags(self, since: str, *shares: float) -> list[float]:
        """From the start of each of pgbench's transactions to its commit in the target, in seconds."""
        lag = "extract(epoch FROM pg_xact_commit_timestamp(xmin) - mtime)"
        figures = ", ".join(f"percentile_disc({share}) WITHIN GROUP (ORDER BY {lag})" for share in shares)
        found = self.target.sql(f"SELECT {figures} FROM pgbench_history WHERE mtime > '{since}'")
        return [float(figure) for figure in found.split("|")]


@contextmanager
def following(bench: Bench, prepare: Callable[[Postgres], object], tables: int) -> Iterator[Follower]:
    with closing(Postgres()) as source, closing(Postgres("track_commit_timestamp=on")) as target:
        prepare(source)
        manifest = bench.folder / "follow.yaml"
        settings = {
            "weir": 1,
            "name": "bench",
            "source": {"plugin": "postgres", "url": source.url("postgres"), "changes": True},
            "target": {"plugin": "postgres", "url": target.url("postgres")},
            "select": {"include": ["public.%"]},
        }
        manifest.write_text(json.dumps(settings))
        command = [str(BUILD / "bin/weir"), "run", str(manifest), "--follow"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                follower = Follower(source, target, manifest, process)
                follower.wait_until_current(tables)
                yield follower
            finally:
                process.terminate()


@contextmanager
def pgbench(source: Postgres, rate: int, *options: str) -> Iterator[str]:
    """Gives the time at which it started."""
    start = source.sql("SELECT now()").strip()
    command = ["pgbench", "-n", "-c4", "-Mprepared", f"-R{rate}", "-T3600", *options, source.url("postgres")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield start
        finally:
            process.kill()
    wait_for(lambda: source.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'pgbench'") == "")


def make_bank(source: Postgres) -> None:
    subprocess.run(["pgbench", "-iq", "-s4", source.url("postgres")], check=True, capture_output=True)
    source.sql("ALTER TABLE pgbench_history REPLICA IDENTITY FULL, ALTER mtime TYPE timestamptz")


def lag(bench: Bench) -> list[tuple[str, str]]:
    with following(bench, make_bank, 4) as follower:
        snapshots = 0
        with pgbench(follower.source, 1000) as start:
            deadline = time.monotonic() + SECONDS
            while time.monotonic() < deadline:
                time.sleep(0.4)
                sums = follower.target.sql(f"SELECT {SUMS}").strip().split("|")
                if len({int(one or 0) for one in sums}) != 1:
                    raise RuntimeError(f"a reader saw balances that disagree: {sums}")
                snapshots += 1
        follower.expect_equal(f"SELECT count(*), {SUMS} FROM pgbench_history")
        rate = int(follower.target.sql("SELECT count(*) FROM pgbench_history")) / SECONDS
        median, slow = follower.lags(start, 0.5, 0.99)
    return [
        ("Transactions a second", f"{rate:,.0f}"),
        ("Lag at the median", f"{median:.2f} s"),
        ("Lag at the 99th percentile", f"{slow:.2f} s"),
        ("Readers' snapshots, in all of which the balances agree", str(snapshots)),
    ]


def beside(bench: Bench) -> list[tuple[str, str]]:
    rows = bench.rows * 5 // 2

    def prepare(source: Postgres) -> None:
        make_bank(source)
        source.sql(f"""CREATE SCHEMA later;
            CREATE TABLE later.big AS SELECT g AS id, g % 1000 AS n, md5(g::text) AS v FROM generate_series(1, {rows}) g;
            ALTER TABLE later.big ADD PRIMARY KEY (id); VACUUM ANALYZE later.big; CHECKPOINT""")

    def migrate(statement: str) -> None:
        follower.source.sql(statement)
        time.sleep(8)
        follower.wait_until_current(5)

    figures = []
    with following(bench, prepare, 4) as follower:
        events: dict[str, Callable[[], object]] = {
            "added": lambda: migrate("ALTER TABLE later.big SET SCHEMA public"),
            "reloaded": lambda: follower.weir("run", "--reload", "--dataset", "big"),
            "backfilled": lambda: migrate("ALTER TABLE big ADD more int DEFAULT 7"),
        }
        for name, event in events.items():
            with pgbench(follower.source, 1000) as start:
                event()
                time.sleep(3)
            follower.expect_equal("SELECT count(*) FROM pgbench_history")
            follower.expect_equal("SELECT count(*), sum(hashtext(big::text)) FROM big")
            (longest,) = follower.lags(start, 1)
            figures.append((f"Greatest lag of the others while it is {name}", f"{longest:.2f} s"))
    return figures


def commit_cost(bench: Bench, tables: int) -> tuple[float, float]:
    """The seconds of CPU for a commit, and the share of a core that the follower takes while nothing changes."""
    columns = "(id bigserial PRIMARY KEY, at timestamptz DEFAULT now(), n int, v text)"
    script = bench.folder / "busy.sql"
    script.write_text("INSERT INTO t0 (n, v) VALUES (1, 'a')")
    create = "".join(f"CREATE TABLE t{number} {columns};" for number in range(tables))
    with following(bench, lambda source: source.sql(create + "VACUUM ANALYZE"), tables) as follower:
        # Until each table has had its turn to move its position.
        time.sleep(60)
        before = cpu_seconds(follower.process.pid)
        # Some of its work comes only once a minute.
        time.sleep(60)
        idle = (cpu_seconds(follower.process.pid) - before) / 60
        with pgbench(follower.source, 1000, "-f", str(script)):
            commits = "SELECT count(DISTINCT xmin::text) FROM t0"
            time.sleep(2)
            cpu, count = follower.cpu_with_servers(), int(follower.target.sql(commits))
            time.sleep(SECONDS)
            cost = (follower.cpu_with_servers() - cpu) / (int(follower.target.sql(commits)) - count)
        follower.expect_equal("SELECT count(*) FROM t0")
    return cost, idle


def many_tables(bench: Bench) -> list[tuple[str, str]]:
    (one, _), (many, idle) = commit_cost(bench, 1), commit_cost(bench, 1000)
    return [
        ("CPU for a commit, with one table", f"{one * 1000:.1f} ms"),
        ("The same with 1,000 tables, and its ratio", f"{many * 1000:.1f} ms, {many / one:.2f}"),
        ("Share of a core while nothing changes", f"{idle:.2%}"),
    ]
