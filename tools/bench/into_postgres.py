"""Changes into PostgreSQL."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from tools.bench.measure import Contender, Workload, alike
from tools.bench.postgres import psql, require, summary_of
from tools.bench.streams import SUMS
from tools.bench.workloads import (
    FOLDER_SOURCE,
    LATER,
    MERGE,
    Bench,
    changed_rows,
    each_column,
    loaded_postgres,
)
from tools.relay import Relay
from tools.servers import Postgres

SETTINGS = ["fsync=on", "shared_buffers=2GB"]
STAGE = """BEGIN; SET work_mem = '256MB'; SET temp_buffers = '256MB'; CREATE TEMP TABLE c (LIKE lineitem);
    \\copy c FROM 'changes.csv' (FORMAT csv, HEADER)
    ANALYZE c (id);"""
MERGE_STAGED = f"""MERGE INTO lineitem t USING c ON t.id = c.id WHEN MATCHED THEN UPDATE SET {each_column("{0} = c.{0}")}
    WHEN NOT MATCHED THEN INSERT VALUES ({each_column("c.{}")}); COMMIT"""


def saved_state(server: Postgres) -> Callable[[], None]:
    """Gives a function that brings it back, with the tables in memory as far as they fit."""
    server.sql("CREATE EXTENSION pg_prewarm; VACUUM ANALYZE; CHECKPOINT")
    server.back_up()

    def restore() -> None:
        server.restore()
        server.sql(
            "SELECT pg_prewarm(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relkind DESC"
        )

    return restore


def by_script(bench: Bench, url: str, statements: str) -> list[str]:
    (bench.folder / "by_hand.sql").write_text(statements)
    return ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url, "-f", "by_hand.sql"]


def save_changes(bench: Bench, query: str) -> tuple[int, str]:
    """For Weir and for psql. Gives their number, and a summary of the table that they leave."""
    count = bench.save(query, "in/lineitem/2.parquet")
    changes = "'in/lineitem/2.parquet'"
    bench.save(f"FROM {changes}", "changes.csv")
    return count, bench.summary(
        f"(FROM {changes} UNION ALL FROM {bench.all_rows} ANTI JOIN {changes} USING (id))"
    )


@contextmanager
def history(bench: Bench, delay: float = 0) -> Iterator[Workload]:
    with closing(Postgres(*SETTINGS)) as server, closing(Relay(server.port, delay)) as relay:
        url = relay.in_place_of_server(server.url("")) if delay else server.url("")
        bench.first_file()
        weir = bench.weir(FOLDER_SOURCE, MERGE | {"history": True}, {"plugin": "postgres", "url": url})
        bench.run([*weir, "--now", "2026-06-01"])
        count, current = save_changes(bench, changed_rows(bench, 10))
        versions = bench.summary("'in/lineitem/*.parquet'")

        def check(_: str) -> None:
            require(summary_of(bench, server, "lineitem"), current)
            require(summary_of(bench, server, "lineitem__history WHERE _weir_to IS NULL"), current)
            require(summary_of(bench, server, "lineitem__history"), versions)

        differs = each_column("h.{0} IS DISTINCT FROM c.{0}", " OR ")
        by_hand = f"""{STAGE}
            UPDATE lineitem__history h SET _weir_to = '{LATER}' FROM c WHERE h.id = c.id AND _weir_to IS NULL AND ({differs});
            INSERT INTO lineitem__history SELECT *, '{LATER}', NULL FROM c
                WHERE NOT EXISTS (SELECT FROM lineitem__history h WHERE h.id = c.id AND _weir_to IS NULL);
            {MERGE_STAGED}"""
        commands = {"psql, from a file": by_script(bench, url, by_hand), "Weir": [*weir, "--now", LATER]}
        name = "History into PostgreSQL" + (f", {delay * 1000:.0f} ms away" if delay else "")
        yield Workload(name, count, alike(commands, saved_state(server), check))


@contextmanager
def few_changes(bench: Bench) -> Iterator[Workload]:
    with closing(Postgres(*SETTINGS)) as server:
        bench.first_file()
        target = {"plugin": "postgres", "url": server.url("")}
        weir = bench.weir(FOLDER_SOURCE, MERGE, target)
        bench.run(weir)
        scattered = (
            f"SELECT * REPLACE (-1 AS partkey) FROM {bench.all_rows} WHERE id % {bench.rows // 1000} = 0"
        )
        count, current = save_changes(bench, scattered)
        commands = {"psql, from a file": by_script(bench, server.url(""), STAGE + MERGE_STAGED), "Weir": weir}
        contenders = alike(
            commands, saved_state(server), lambda _: require(summary_of(bench, server, "lineitem"), current)
        )
        yield Workload("1,000 changes into PostgreSQL", count, contenders)


@contextmanager
def drain(bench: Bench) -> Iterator[Workload]:
    transactions = bench.rows * 3 // 100
    with (
        closing(Postgres()) as source,
        closing(Postgres(*SETTINGS)) as subscriber,
        closing(Postgres(*SETTINGS)) as target,
    ):
        for server in (source, subscriber):
            command = ["pgbench", "-i", f"-s{bench.rows // 100_000}", server.url("")]
            subprocess.run(command, check=True, capture_output=True)
        source.sql(
            "ALTER TABLE pgbench_history REPLICA IDENTITY FULL; CREATE PUBLICATION native FOR ALL TABLES"
        )
        subscriber.sql(
            f"CREATE SUBSCRIPTION native CONNECTION '{source.url('')}' PUBLICATION native WITH (copy_data = false, enabled = false)"
        )
        options = {"plugin": "postgres", "url": source.url(""), "changes": True, "slot": "bench"}
        weir = bench.weir(options, {}, {"plugin": "postgres", "url": target.url("")})
        bench.run(weir)
        # It counts the rows on both sides, which it will not do again for an hour.
        bench.run(weir)
        for slot in ("native", "bench"):
            source.sql(f"SELECT pg_copy_logical_replication_slot('{slot}', 'saved_{slot}')")
        bench.run(["pgbench", "-n", "-c2", "-Mprepared", f"-t{transactions // 2}", source.url("")])
        source.sql("VACUUM; CHECKPOINT")
        totals = f"SELECT {SUMS}, (SELECT count(*) FROM pgbench_history)"
        last = source.sql("SELECT sum(bbalance) FROM pgbench_branches").strip()

        def contender(name: str, command: list[str], server: Postgres, slot: str) -> Contender:
            restore = saved_state(server)

            def reset() -> None:
                restore()
                source.sql(f"""SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE active;
                    SELECT pg_drop_replication_slot('{slot}'); SELECT pg_copy_logical_replication_slot('saved_{slot}', '{slot}')""")

            return Contender(name, command, reset, lambda _: require(server.sql(totals), source.sql(totals)))

        # The small table of branches shows the last transaction at little cost.
        subscribe = f"""ALTER SUBSCRIPTION native ENABLE;
            DO $$ BEGIN WHILE (SELECT sum(bbalance) FROM pgbench_branches) <> {last} LOOP
                PERFORM pg_sleep(0.01); COMMIT; END LOOP; END $$;
            ALTER SUBSCRIPTION native DISABLE"""
        contenders = [
            contender(
                "a subscription", by_script(bench, subscriber.url(""), subscribe), subscriber, "native"
            ),
            contender("Weir", weir, target, "bench"),
        ]
        yield Workload("Log changes into PostgreSQL", transactions * 4, contenders)


@contextmanager
def verify(bench: Bench) -> Iterator[Workload]:
    """Ten rows differ."""
    with (
        loaded_postgres(bench) as source,
        closing(Postgres(*SETTINGS)) as target,
        closing(Relay(source.port)) as from_source,
        closing(Relay(target.port)) as from_target,
    ):
        source.sql("ALTER TABLE lineitem ADD PRIMARY KEY (id); ANALYZE")
        urls = [source.url(""), target.url("")]
        direct, relayed = (
            [{"plugin": "postgres", "url": url} for url in ends]
            for ends in (
                urls,
                [from_source.in_place_of_server(urls[0]), from_target.in_place_of_server(urls[1])],
            )
        )
        bench.run(bench.weir(direct[0], {}, direct[1]))
        target.sql(f"UPDATE lineitem SET tax = tax + 1 WHERE id % {bench.rows // 10} = 7; VACUUM ANALYZE")
        table_bytes = int(source.sql("SELECT pg_relation_size('lineitem')"))
        program, _, manifest = bench.weir(relayed[0], {}, relayed[1])

        def check(output: str) -> None:
            (report,) = json.loads(output)["datasets"]
            require(str([report["changed"], report["target_rows"]]), str([10, bench.rows]))
            share = (from_source.take_count() + from_target.take_count()) / table_bytes
            print(f"verify moved {share:.2%} of the table's bytes", file=sys.stderr)

        copies = [
            shlex.join(psql(one, "\\copy lineitem TO '/dev/null' (FORMAT binary)"))
            for one in (source, target)
        ]
        # It ends with the status 3, since the tables differ.
        command = ["sh", "-c", '"$@"; [ $? = 3 ]', "sh", program, "verify", manifest, "--json"]
        contenders = [
            Contender("psql, both discarded", ["sh", "-c", " & ".join(copies) + "; wait"], str, str),
            Contender("Weir", command, str, check),
        ]
        yield Workload("Verify between two PostgreSQL servers", bench.rows, contenders)
