"""What resuming, shards and a cluster cost."""

import itertools
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from tools.bench.files import save_small_tables
from tools.bench.lake import MERGE
from tools.bench.measure import Contender, Workload
from tools.bench.postgres import require
from tools.bench.workloads import Bench, changed_rows, loaded_postgres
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
        yield Workload(
            "A keyed first load",
            bench.rows,
            [
                Contender("in one commit", whole, bench.empty_folder, check),
                Contender("Weir", bench.weir(source, {}, target), bench.empty_folder, check),
            ],
        )


@contextmanager
def shards(bench: Bench) -> Iterator[Workload]:
    names = save_small_tables(bench)
    with closing(Postgres("fsync=on")) as server:
        weir = bench.weir(
            {"plugin": "files", "url": "in"}, {}, {"plugin": "postgres", "url": server.url("copy")}
        )

        def reset() -> None:
            server.sql("DROP DATABASE IF EXISTS copy; CREATE DATABASE copy")

        def check(_: str) -> None:
            counts = server.sql("".join(f"SELECT count(*) FROM {name};" for name in names), "copy")
            require(counts, "100\n" * len(names))

        together = f"seq 0 2 | xargs -P 3 -I INDEX {shlex.join(weir)} --shard INDEX/3"
        yield Workload(
            "1,000 small tables into PostgreSQL",
            100 * len(names),
            [
                Contender("one process", weir, reset, check),
                Contender("Weir, 3 shards", ["sh", "-c", together], reset, check),
            ],
        )


@contextmanager
def cluster_merge(bench: Bench) -> Iterator[Workload]:
    """Each turn changes the same keys again, in a table of the contender's own."""
    with ExitStack() as stack:
        store, catalog = stack.enter_context(closing(Minio())), stack.enter_context(closing(Postgres()))
        store.make_bucket("lake")
        source, s3 = {"plugin": "files", "url": "in"}, store.settings()
        direct = {
            "plugin": "iceberg",
            "warehouse": "s3://lake/tables",
            "s3": s3,
            "catalog": {"url": catalog.url(""), "name": "lake"},
        }
        first = bench.first_file()
        alone = bench.weir(source, MERGE, direct, name="alone")
        subprocess.run(alone, cwd=bench.folder, check=True, stdout=subprocess.DEVNULL)
        trino = stack.enter_context(closing(Trino(catalog.port, "postgres", "s3://lake/tables", s3)))
        staged = {
            "plugin": "trino",
            "url": trino.url,
            "catalog": "lake",
            "staging": {"url": "s3://lake/staging", "s3": s3},
        }
        merged = bench.weir(source, MERGE, staged)
        subprocess.run(merged, cwd=bench.folder, check=True, stdout=subprocess.DEVNULL)
        count = int(
            bench.sql(
                f"COPY ({changed_rows(bench, 10)}) TO 'changes.parquet'; SELECT count(*) FROM 'changes.parquet'"
            )
        )
        turns = itertools.count(2)

        def next_turn() -> None:
            turn = next(turns)
            bench.sql(
                f"""COPY (SELECT * REPLACE (-{turn} AS partkey) FROM 'changes.parquet') TO '{first.with_stem(f"2-{turn:02}")}'; SELECT 1"""
            )

        def contender(name: str, command: list[str], schema: str, adds_changes: bool) -> Contender:
            def check(_: str) -> None:
                turn = len(list(first.parent.iterdir()))
                found = trino.sql(
                    f"SELECT count_if(partkey = -{turn}), count(*) - count(DISTINCT id) FROM lake.{schema}.lineitem"
                )
                require(str(found), str([[count, 0]]))

            return Contender(name, command, next_turn if adds_changes else lambda: None, check)

        yield Workload(
            "10% changes merged into a lake",
            count,
            [
                contender("the iceberg target", alone, "alone", True),
                contender("Weir, on Trino", merged, "bench", False),
            ],
        )
