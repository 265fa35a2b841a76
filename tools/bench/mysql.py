"""The workloads that need MariaDB."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from tools.bench.measure import Contender, Workload
from tools.bench.postgres import TRANSACTIONS, by_weir, require, summary_of
from tools.bench.streams import SECONDS, wait_for
from tools.bench.workloads import BUILD, POSTGRES_TABLE, Bench, each_column
from tools.mysql_servers import LoggingServer
from tools.servers import Postgres

# As durable as by default, and with as much memory as PostgreSQL gets.
SETTINGS = """--innodb-buffer-pool-size=2G --innodb-log-file-size=1G --innodb-flush-method=O_DIRECT --innodb-doublewrite=1
    --innodb-flush-log-at-trx-commit=1"""
MERGE = f"""BEGIN; SET work_mem = '256MB'; SET temp_buffers = '256MB';
    CREATE TEMP TABLE upserts (LIKE lineitem); CREATE TEMP TABLE deletes (id bigint);
    \\copy upserts FROM 'upserts.csv' (FORMAT csv, HEADER)
    \\copy deletes FROM 'deletes.csv' (FORMAT csv, HEADER)
    ANALYZE upserts (id), deletes; DELETE FROM lineitem t USING deletes s WHERE t.id = s.id;
    MERGE INTO lineitem t USING upserts s ON t.id = s.id WHEN MATCHED THEN UPDATE SET {each_column("{0} = s.{0}")}
        WHEN NOT MATCHED THEN INSERT VALUES ({each_column("s.{}")}); COMMIT"""
CHECKSUM = "CHECKSUM TABLE bench.lineitem"


@contextmanager
def loaded_mariadb(bench: Bench, *settings: str) -> Iterator[LoggingServer]:
    bench.sql(
        f"COPY (FROM {bench.all_rows} ORDER BY id) TO 'lineitem.tsv' (DELIMITER '\t', HEADER false, NULL '\\N'); SELECT 1"
    )
    table = POSTGRES_TABLE.replace("timestamp", "datetime(6)").replace("id bigint", "id bigint PRIMARY KEY")
    with closing(LoggingServer("mariadb", *SETTINGS.split(), *settings)) as server:
        server.sql(f"""SET sql_log_bin = 0; CREATE DATABASE bench; USE bench; {table};
            LOAD DATA LOCAL INFILE '{bench.folder}/lineitem.tsv' INTO TABLE lineitem; ANALYZE TABLE lineitem;
            FLUSH TABLES lineitem FOR EXPORT""")
        (bench.folder / "lineitem.tsv").unlink()
        yield server


@contextmanager
def extract(bench: Bench) -> Iterator[Workload]:
    with loaded_mariadb(bench) as server:
        floor = [
            "sh",
            "-c",
            'exec "$@" >/dev/null',
            "sh",
            *server.client("bench"),
            "--quick",
            "-e",
            "SELECT * FROM lineitem",
        ]
        source = {"plugin": "mysql", "url": server.url("bench")}
        # Files cannot be merged into, so each row comes with the three columns that describe a change.
        check = bench.expect_files(bench.all_rows, each_column("{}"))
        first = bench.weir(source | {"changes": True}, {}, {"plugin": "files", "url": "out"})
        (bench.folder / first[2]).rename(bench.folder / "log.json")
        first[2] = "log.json"
        contenders = [
            Contender("mariadb --quick, discarded", floor, bench.empty_folder, str),
            Contender("Weir, with changes: true", first, bench.empty_folder, check),
            by_weir(bench, source),
        ]
        yield Workload("MariaDB to Parquet", bench.rows, contenders)


def change_rows(server: LoggingServer, rows: int) -> int:
    """As for PostgreSQL's log."""
    tenth = rows // 4 // TRANSACTIONS // 10
    others = each_column("{}").removeprefix("id, ")

    def transaction(number: int) -> str:
        keys = [str((number * 9 * tenth + step) * 7919 % rows + 1) for step in range(1, 9 * tenth + 1)]
        return f"""BEGIN; UPDATE lineitem SET quantity = quantity + 1, updated_at = '2027-01-01' WHERE id IN ({",".join(keys[tenth:])});
        DELETE FROM lineitem WHERE id IN ({",".join(keys[:tenth])});
        INSERT INTO lineitem SELECT id + {rows * (1 + number)}, {others} FROM (SELECT * FROM lineitem ORDER BY id LIMIT {tenth}) AS firsts; COMMIT;"""

    server.sql("".join(map(transaction, range(TRANSACTIONS))), "bench")
    return tenth * 10 * TRANSACTIONS


@contextmanager
def drain(bench: Bench) -> Iterator[Workload]:
    with (
        loaded_mariadb(bench) as source,
        loaded_mariadb(bench, "--skip-log-bin", "--skip-slave-start") as replica,
        closing(Postgres("fsync=on", "shared_buffers=2GB")) as target,
    ):
        options = {"plugin": "mysql", "url": source.url("bench"), "changes": True}
        weir = bench.weir(options, {}, {"plugin": "postgres", "url": target.url("postgres")})
        bench.run(weir)
        target.sql("CREATE EXTENSION pg_prewarm; VACUUM ANALYZE; CHECKPOINT")
        replica.replicate(source)
        replica.sql("STOP REPLICA")
        target.back_up()
        replica.back_up()
        changes = change_rows(source, bench.rows)
        bench.empty_folder()
        bench.run(bench.weir(options | {"changes": False}, {}, {"plugin": "files", "url": "out"}, "copy"))
        expected = bench.summary("'out/copy/lineitem/*.parquet'")

        def reset_replica() -> None:
            replica.restore()
            replica.sql(CHECKSUM)

        def reset_target() -> None:
            target.restore()
            target.sql(
                "SELECT pg_prewarm(oid) FROM pg_class WHERE relname LIKE '%lineitem%' OR relname LIKE '_weir_key%'"
            )

        before, after = bench.all_rows, "'out/copy/lineitem/*.parquet'"
        bench.sql(f"""COPY (FROM {after} EXCEPT FROM {before}) TO 'upserts.csv';
            COPY (SELECT id FROM {before} EXCEPT SELECT id FROM {after}) TO 'deletes.csv'; SELECT 1""")
        (bench.folder / "merge.sql").write_text(MERGE)

        def check_target(_: str) -> None:
            require(summary_of(bench, target, "lineitem"), expected)

        apply = [*replica.client(""), "-e", f"START REPLICA; SELECT MASTER_GTID_WAIT('{source.gtids()}')"]
        contenders = [
            Contender(
                "a MariaDB replica",
                apply,
                reset_replica,
                lambda _: require(replica.sql(CHECKSUM), source.sql(CHECKSUM)),
            ),
            Contender(
                "psql, from files",
                [*target.client("postgres"), "-f", "merge.sql"],
                reset_target,
                check_target,
            ),
            Contender("Weir", weir, reset_target, check_target),
        ]
        yield Workload("MariaDB's changes into PostgreSQL", changes, contenders)


def transfer(source: LoggingServer, rate: int) -> None:
    """As pgbench does, but in a procedure, so that Python can keep the pace."""
    start, numbers = time.monotonic(), itertools.count()

    def work(_: int) -> None:
        with source.connect("bench") as connection:
            while (number := next(numbers)) < rate * SECONDS:
                time.sleep(max(0, start + number / rate - time.monotonic()))
                connection.query(
                    f"CALL transfer({number * 7919 % 400_000 + 1}, {number % 4 + 1}, {number % 99 - 49})"
                )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


BANK = """CREATE DATABASE bench; USE bench;
    CREATE TABLE accounts (id int PRIMARY KEY, balance int, filler char(84)) SELECT seq AS id, 0 AS balance FROM seq_1_to_400000;
    CREATE TABLE tellers (id int PRIMARY KEY, balance int) SELECT seq AS id, 0 AS balance FROM seq_1_to_40;
    CREATE TABLE branches (id int PRIMARY KEY, balance int) SELECT seq AS id, 0 AS balance FROM seq_1_to_4;
    CREATE TABLE history (account int, balance int, made timestamp(6));
    DELIMITER //
    CREATE PROCEDURE transfer(account int, branch int, amount int) BEGIN
      DECLARE began timestamp(6) DEFAULT NOW(6);
      START TRANSACTION;
      UPDATE accounts SET balance = balance + amount WHERE id = account;
      UPDATE tellers SET balance = balance + amount WHERE id = account % 40 + 1;
      UPDATE branches SET balance = balance + amount WHERE id = branch;
      INSERT INTO history VALUES (account, amount, began);
      COMMIT;
    END//"""


def lag(bench: Bench) -> list[tuple[str, str]]:
    sums = ", ".join(
        f"(SELECT sum(balance) FROM {name})" for name in ("accounts", "tellers", "branches", "history")
    )
    with (
        closing(LoggingServer("mariadb")) as source,
        closing(Postgres("track_commit_timestamp=on")) as target,
    ):
        source.sql(BANK)
        options = {"plugin": "mysql", "url": source.url("bench"), "changes": True}
        command = bench.weir(options, {}, {"plugin": "postgres", "url": target.url("postgres")})
        bench.run(command)

        def is_following() -> bool:
            status = subprocess.check_output(
                [BUILD / "bin/weir", "status", command[2], "--json"], cwd=bench.folder
            )
            return bool(json.loads(status)["following"])

        with subprocess.Popen(
            [*command, "--follow"], cwd=bench.folder, stdout=subprocess.DEVNULL
        ) as follower:
            try:
                wait_for(is_following)
                transfer(source, 1000)
                query = f"SELECT count(*), {sums} FROM history"
                wait_for(lambda: target.sql(query).replace("|", "\t") == source.sql(query, "bench"))
            finally:
                follower.terminate()
        delay = "extract(epoch FROM pg_xact_commit_timestamp(xmin) - made)"
        figures = ", ".join(
            f"percentile_disc({share}) WITHIN GROUP (ORDER BY {delay})" for share in (0.5, 0.99)
        )
        rate = "count(*) / extract(epoch FROM max(made) - min(made))"
        made, median, slow = map(float, target.sql(f"SELECT {rate}, {figures} FROM history").split("|"))
    return [
        ("Transactions a second", f"{made:,.0f}"),
        ("Lag at the median", f"{median:.2f} s"),
        ("Lag at the 99th percentile", f"{slow:.2f} s"),
    ]
