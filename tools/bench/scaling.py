"""What resuming, shards and a cluster cost."""

import itertools
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from tools.bench.files import save_small_tables
from tools.bench.measure import Contender, Workload, alike
from tools.bench.postgres import require
from tools.bench.workloads import FOLDER_SOURCE, MERGE, Bench, changed_rows, loaded_postgres
from tools.servers import Minio, Postgres
from tools.trino import Trino


@contextmanager
def first_load(bench: Bench) -> Iterator[Workload]:
    with loaded_postgres(bench) as server:
        server.sql("ALTER TABLE lineitem ADD PRIMARY KEY (id); ANALYZE; CHECKPOINT")
        source = {"plugin": "postgres", "url": server.url("postgres")}
        target = {"plugin": "files", "url": "out", "folder": "bench"}
        check = bench.expect_files(bench.all_rows)
        whole = bench.weir(source, {"source": {"range_rows": 0}}, target, name="whole")
        commands = {"in one commit": whole, "Weir": bench.weir(source, {}, target)}
        yield Workload("A keyed first load", bench.rows, alike(commands, bench.empty_folder, check))


@contextmanager
def shards(bench: Bench) -> Iterator[Workload]:
    names = save_small_tables(bench)
    with closing(Postgres("fsync=on")) as server:
        weir = bench.weir(FOLDER_SOURCE, {}, {"plugin": "postgres", "url": server.url("copy")})

        def reset() -> None:
            server.sql("DROP DATABASE IF EXISTS copy; CREATE DATABASE copy")

        def check(_: str) -> None:
            counts = server.sql("".join(f"SELECT count(*) FROM {name};" for name in names), "copy")
            require(counts, "100\n" * len(names))

        together = f"seq 0 2 | xargs -P 3 -I INDEX {shlex.join(weir)} --shard INDEX/3"
        commands = {"one process": weir, "Weir, 3 shards": ["sh", "-c", together]}
        yield Workload("1,000 small tables into PostgreSQL", 100 * len(names), alike(commands, reset, check))


@contextmanager
def cluster_merge(bench: Bench) -> Iterator[Workload]:
    """Each turn changes the same keys again, in a table of the contender's own."""
    with ExitStack() as stack:
        store, catalog = stack.enter_context(closing(Minio())), stack.enter_context(closing(Postgres()))
        store.make_bucket("lake")
        s3, listed_in = store.settings(), {"url": catalog.url(""), "name": "lake"}
        direct = {"plugin": "iceberg", "warehouse": "s3://lake/tables", "s3": s3, "catalog": listed_in}
        first = bench.first_file()
        alone = bench.weir(FOLDER_SOURCE, MERGE, direct, name="alone")
        bench.run(alone)
        trino = stack.enter_context(closing(Trino(catalog.port, "postgres", "s3://lake/tables", s3)))
        staging = {"url": "s3://lake/staging", "s3": s3}
        staged = {"plugin": "trino", "url": trino.url, "catalog": "lake", "staging": staging}
        merged = bench.weir(FOLDER_SOURCE, MERGE, staged)
        bench.run(merged)
        count = bench.save(changed_rows(bench, 10), "changes.parquet")
        turns = itertools.count(2)

        def next_turn() -> None:
            turn = next(turns)
            changes = f"SELECT * REPLACE (-{turn} AS partkey) FROM 'changes.parquet'"
            bench.save(changes, first.with_stem(f"2-{turn:02}"))

        def contender(name: str, command: list[str], schema: str, adds_changes: bool) -> Contender:
            def check(_: str) -> None:
                turn = len(list(first.parent.iterdir()))
                found = trino.sql(
                    f"SELECT count_if(partkey = -{turn}), count(*) - count(DISTINCT id) FROM lake.{schema}.lineitem"
                )
                require(str(found), str([[count, 0]]))

            return Contender(name, command, next_turn if adds_changes else lambda: None, check)

        rival = contender("the iceberg target", alone, "alone", True)
        own = contender("Weir, on Trino", merged, "bench", False)
        yield Workload("10% changes merged into a lake", count, [rival, own])
