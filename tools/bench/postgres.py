"""The workloads that need PostgreSQL."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Contender, Workload, alike
from tools.bench.peers import python_with
from tools.bench.workloads import BUILD, FOLDER_SOURCE, Bench, each_column, loaded_postgres
from tools.servers import Postgres

DECIMALS = ["quantity", "extendedprice", "discount", "tax"]
TRANSACTIONS = 500


def psql(server: Postgres, command: str) -> list[str]:
    return [*server.client("postgres"), "-c", command]


def summary_of(bench: Bench, server: Postgres, table: str) -> str:
    server.sql(f"\\copy (SELECT {each_column('{}')} FROM {table}) TO '{bench.folder}/found.csv' (FORMAT csv)")
    types = bench.sql(
        "SELECT string_agg(format('{}: ''{}''', column_name, column_type), ', ') FROM (DESCRIBE FROM lineitem(0))"
    ).strip('"')
    return bench.summary(f"read_csv('found.csv', header = false, columns = {{{types}}})")


def require(found: str, expected: str) -> None:
    if found != expected:
        raise RuntimeError("the result does not hold the expected rows")


def by_peer(bench: Bench, name: str, python: str, script: str, address: str) -> Contender:
    """The peers give decimals as text or as doubles, which the check turns back."""
    casts = ", ".join(f"{column}::DECIMAL(15,2) AS {column}" for column in DECIMALS)
    columns = f"* REPLACE ({casts}, partkey::INT AS partkey, suppkey::INT AS suppkey)"
    command = [python, str(Path(__file__).parent / script), address, "out/bench/lineitem/peer.parquet"]
    return Contender(name, command, bench.empty_folder, bench.expect_files(bench.all_rows, columns))


def by_weir(bench: Bench, source: Mapping[str, object]) -> Contender:
    command = bench.weir(source, {}, {"plugin": "files", "url": "out"})
    return Contender("Weir", command, bench.empty_folder, bench.expect_files(bench.all_rows))


@contextmanager
def extract(bench: Bench) -> Iterator[Workload]:
    adbc = python_with("adbc", "adbc-driver-postgresql", "pyarrow", "importlib_resources")
    with loaded_postgres(bench, stays_unchanged=True) as server:
        url = server.url("postgres")
        floor = psql(server, "\\copy lineitem TO '/dev/null' (FORMAT binary)")
        contenders = [
            Contender("psql, discarded", floor, bench.empty_folder, str),
            by_peer(bench, "ADBC and PyArrow", adbc, "by_adbc.py", url),
            by_weir(bench, {"plugin": "postgres", "url": url}),
        ]
        yield Workload("PostgreSQL to Parquet", bench.rows, contenders)


@contextmanager
def extract_by_odbc(bench: Bench) -> Iterator[Workload]:
    turbodbc = python_with("turbodbc", "turbodbc", "pyarrow", "setuptools<80")
    with loaded_postgres(bench, stays_unchanged=True) as server:
        connection = server.connection("postgres")
        streaming = connection + ";UseDeclareFetch=1;Fetch=10000"
        loop = [str(BUILD / "tools/bench/odbc_floor"), streaming, "SELECT * FROM lineitem"]
        # Its own environment has no driver.
        located = streaming.replace("psqlodbcw.so", f"{sys.prefix}/lib/psqlodbca.so")
        rows = str(bench.rows)
        contenders = [
            Contender("bare block cursor", loop, bench.empty_folder, lambda out: require(out.strip(), rows)),
            by_peer(bench, "turbodbc", turbodbc, "by_turbodbc.py", located),
            by_weir(bench, {"plugin": "odbc", "connection": connection}),
        ]
        yield Workload("ODBC to Parquet", bench.rows, contenders)


@contextmanager
def load(bench: Bench) -> Iterator[Workload]:
    with loaded_postgres(bench, stays_unchanged=True) as server:
        server.sql(
            f"\\copy lineitem TO '{bench.folder}/lineitem.bin' (FORMAT binary)\nALTER TABLE lineitem RENAME TO model; CHECKPOINT"
        )
        bench.first_file()
        expected = bench.summary(bench.all_rows)

        def reset() -> None:
            server.sql(
                "SET client_min_messages = warning; DROP TABLE IF EXISTS lineitem, _weir_state, _weir_entries; CHECKPOINT"
            )

        def check(_: str) -> None:
            require(summary_of(bench, server, "lineitem"), expected)

        copy = psql(server, "CREATE TABLE lineitem (LIKE model)")
        copy += ["-c", "\\copy lineitem FROM 'lineitem.bin' (FORMAT binary)"]
        target = {"plugin": "postgres", "url": server.url("postgres")}
        weir = bench.weir(FOLDER_SOURCE, {"columns": {"exclude": "_weir_file"}}, target)
        yield Workload("Parquet to PostgreSQL", bench.rows, alike({"psql": copy, "Weir": weir}, reset, check))
        server.sql(
            "DROP TABLE lineitem, _weir_state, _weir_entries, _weir_runs, _weir_rejects, _weir_schema_changes; ALTER TABLE model RENAME TO lineitem"
        )


def change_rows(server: Postgres, rows: int) -> int:
    """A quarter of the rows: 80% updates, 10% inserts and 10% deletes, of scattered keys."""
    tenth = rows // 4 // TRANSACTIONS // 10
    others = each_column("{}").removeprefix("id, ")

    def transaction(number: int) -> str:
        a, b = number * 9 * tenth + 1, (number * 9 + 8) * tenth
        return f"""BEGIN; UPDATE lineitem SET quantity = quantity + 1, updated_at = '2027-01-01' WHERE id IN (SELECT g::bigint * 7919 % {rows} + 1 FROM generate_series({a}, {b}) g);
        DELETE FROM lineitem WHERE id IN (SELECT g::bigint * 7919 % {rows} + 1 FROM generate_series({b} + 1, {b} + {tenth}) g);
        INSERT INTO lineitem SELECT id + {rows}::bigint * (1 + {number}), {others} FROM lineitem WHERE id <= {rows} ORDER BY id LIMIT {tenth}; COMMIT;"""

    server.sql("".join(map(transaction, range(TRANSACTIONS))))
    return tenth * 10 * TRANSACTIONS


@contextmanager
def drain(bench: Bench) -> Iterator[Workload]:
    with loaded_postgres(bench) as server:
        url = server.url("postgres")
        server.sql("ALTER TABLE lineitem ADD PRIMARY KEY (id); ANALYZE; CHECKPOINT")
        weir = bench.weir({"plugin": "postgres", "url": url, "changes": True, "slot": "bench"}, {})
        bench.load_first(weir)
        server.sql("SELECT pg_copy_logical_replication_slot('bench', 'saved')")
        changes = change_rows(server, bench.rows)
        end = server.sql("SELECT pg_current_wal_flush_lsn()").strip()
        server.sql("VACUUM lineitem; CHECKPOINT")
        expected = summary_of(bench, server, "lineitem")

        def reset() -> None:
            bench.start_from("first.duckdb")()
            server.sql("""SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE active;
                SELECT pg_drop_replication_slot('bench'); SELECT pg_copy_logical_replication_slot('saved', 'bench')""")

        receive = f"pg_recvlogical -d {url} -S bench --start --no-loop -E {end} -F 0 -f /dev/null".split()
        receive += ["-o", "proto_version=1", "-o", "publication_names=bench"]
        rival = Contender("pg_recvlogical, discarded", receive, reset, str)
        own = Contender("Weir", weir, reset, bench.expect({"lineitem": expected}))
        yield Workload("Log changes into DuckDB", changes, [rival, own])
