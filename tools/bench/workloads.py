"""Each workload: its data, Weir's manifest, what Weir is compared with, and the check of both."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tools.bench.measure import Contender, Workload
from tools.servers import Postgres

BUILD = Path(os.environ["WEIR_BUILD"])
SETTINGS = "SET autoinstall_known_extensions = false; SET TimeZone = 'UTC';"
MACROS = (Path(__file__).parent / "lineitem.sql").read_text().replace("CREATE MACRO", "CREATE TEMP MACRO")
POSTGRES_TABLE = """CREATE TABLE lineitem (id bigint, orderkey bigint, partkey int, suppkey int,
    quantity numeric(15,2), extendedprice numeric(15,2), discount numeric(15,2), tax numeric(15,2),
    returnflag varchar(1), linestatus varchar(1), shipdate date, commitdate date, updated_at timestamp,
    shipinstruct varchar(25), shipmode varchar(10), comment varchar(64))"""
COLUMNS = """id orderkey partkey suppkey quantity extendedprice discount tax returnflag linestatus shipdate
    commitdate updated_at shipinstruct shipmode comment"""
LATER = "2027-01-01 00:00:00+00"


def shell(database: str, statements: str) -> list[str]:
    return [
        "duckdb",
        "-init",
        "/dev/null",
        "-bail",
        "-csv",
        "-noheader",
        database,
        "-c",
        SETTINGS + statements,
    ]


def each_column(pattern: str, separator: str = ", ") -> str:
    return separator.join(pattern.format(name) for name in COLUMNS.split())


class Bench:
    """A folder to work in. Weir and its rivals all leave their result in out.duckdb."""

    def __init__(self, folder: Path, rows: int) -> None:
        self.folder = folder
        self.rows = rows

    def sql(self, statements: str, database: str = ":memory:") -> str:
        return subprocess.check_output(
            shell(database, MACROS + statements), cwd=self.folder, text=True
        ).splitlines()[-1]

    def summary(self, relation: str, database: str = ":memory:") -> str:
        return self.sql(f"SELECT count(*), sum(hash({each_column('{}')})) FROM {relation}", database)

    def expect(self, summaries: dict[str, str]) -> Callable[[str], None]:
        def check(_: str) -> None:
            for relation, expected in summaries.items():
                if self.summary(relation, "out.duckdb") != expected:
                    raise RuntimeError(f"{relation} does not hold the expected rows")

        return check

    def start_from(self, database: str | None) -> Callable[[], None]:
        def reset() -> None:
            for stale in self.folder.glob("out.duckdb*"):
                stale.unlink()
            if database:
                shutil.copy(self.folder / database, self.folder / "out.duckdb")

        return reset

    def weir(self, source: dict[str, str], settings: dict[str, object], *arguments: str) -> list[str]:
        target = {"plugin": "duckdb", "path": "out.duckdb"}
        manifest = {"weir": 1, "name": "bench", "source": source, "target": target, "defaults": settings}
        (self.folder / "bench.json").write_text(json.dumps(manifest))
        return [str(BUILD / "bin/weir"), "run", "bench.json", *arguments]

    def load_first(self, command: list[str]) -> None:
        self.start_from(None)()
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        (self.folder / "out.duckdb").rename(self.folder / "first.duckdb")


@contextmanager
def odbc_load(bench: Bench) -> Iterator[Workload]:
    with closing(Postgres()) as server:
        server.sql(POSTGRES_TABLE)
        export = shell(":memory:", f"{MACROS} COPY (FROM lineitem({bench.rows})) TO 'lineitem.csv'")
        subprocess.run(export, cwd=bench.folder, check=True, stdout=subprocess.DEVNULL)
        server.sql(
            f"BEGIN; TRUNCATE lineitem;\n\\copy lineitem FROM '{bench.folder}/lineitem.csv' (FORMAT csv, HEADER, FREEZE)\nCOMMIT; CHECKPOINT"
        )
        (bench.folder / "lineitem.csv").unlink()
        connection = server.connection("postgres")

        def check_count(output: str) -> None:
            if int(output) != bench.rows:
                raise RuntimeError("the loop did not fetch every row")

        loop = [
            str(BUILD / "tools/bench/odbc_floor"),
            connection + ";UseDeclareFetch=1;Fetch=10000",
            "SELECT * FROM lineitem",
        ]
        weir = bench.weir({"plugin": "odbc", "connection": connection}, {})
        check = bench.expect({"lineitem": bench.summary(f"lineitem({bench.rows})")})
        yield Workload(
            "ODBC to DuckDB",
            bench.rows,
            [
                Contender("bare block cursor", loop, lambda: None, check_count),
                Contender("Weir", weir, bench.start_from(None), check),
            ],
        )


def changed_rows(bench: Bench, one_in: int) -> str:
    """Scattered updates, and a tenth as many inserts."""
    inserts = bench.rows // one_in // 10
    return f"""SELECT * REPLACE ((quantity + 1)::DECIMAL(15,2) AS quantity, TIMESTAMP '2027-01-01' AS updated_at)
        FROM lineitem({bench.rows + inserts}) WHERE id > {bench.rows} OR pick(id, 30, {one_in * 10}) < 9"""


def merge_sql(changes: str) -> str:
    return f"MERGE INTO lineitem USING {changes} USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT;"


@contextmanager
def merge(bench: Bench, history: bool) -> Iterator[Workload]:
    folder = bench.folder / "in/lineitem"
    shutil.rmtree(folder.parent, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"key": "id", "history": history, "columns": {"exclude": "_weir_file"}}
    weir = bench.weir({"plugin": "files", "url": "in"}, settings)
    bench.sql(f"COPY (FROM lineitem({bench.rows})) TO '{folder}/1.parquet'; SELECT 1")
    bench.load_first([*weir, "--now", "2026-06-01"])
    changes = f"'{folder}/2.parquet'"
    count = int(bench.sql(f"COPY ({changed_rows(bench, 10)}) TO {changes}; SELECT count(*) FROM {changes}"))

    current = bench.summary(
        f"(FROM {changes} UNION ALL FROM lineitem({bench.rows}) ANTI JOIN {changes} USING (id))"
    )
    expected = {"lineitem": current}
    by_hand = merge_sql(changes)
    if history:
        expected["lineitem__history WHERE _weir_to IS NULL"] = current
        expected["lineitem__history"] = bench.summary(f"'{folder}/*.parquet'")
        differs = each_column("h.{0} IS DISTINCT FROM c.{0}", " OR ")
        by_hand = f"""BEGIN;
            UPDATE lineitem__history h SET _weir_to = '{LATER}' FROM {changes} c
                WHERE h.id = c.id AND _weir_to IS NULL AND ({differs});
            INSERT INTO lineitem__history SELECT c.*, '{LATER}', NULL FROM {changes} c
                ANTI JOIN lineitem__history h ON h.id = c.id AND _weir_to IS NULL;
            {by_hand} COMMIT"""
    reset, check = bench.start_from("first.duckdb"), bench.expect(expected)
    yield Workload(
        "10% changes merged" + (", with history" if history else ""),
        count,
        [
            Contender("DuckDB SQL", shell("out.duckdb", by_hand), reset, check),
            Contender("Weir", [*weir, "--now", LATER], reset, check),
        ],
    )


@contextmanager
def compare(bench: Bench) -> Iterator[Workload]:
    weir = bench.weir({"plugin": "files", "url": "lineitem.parquet"}, {"key": "id", "detect": "compare"})
    bench.sql(f"COPY (FROM lineitem({bench.rows})) TO 'lineitem.parquet'; SELECT 1")
    bench.load_first(weir)
    bench.sql(f"""CREATE TABLE c AS {changed_rows(bench, 100)};
        COPY (FROM c UNION ALL FROM lineitem({bench.rows}) ANTI JOIN c USING (id) WHERE pick(id, 31, 1000) > 0 ORDER BY id)
        TO 'lineitem.parquet'; SELECT 1""")
    differs = each_column("t.{0} IS DISTINCT FROM s.{0}", " OR ")
    by_hand = f"""BEGIN;
        CREATE TEMP TABLE changed AS SELECT s.* FROM 'lineitem.parquet' s LEFT JOIN lineitem t USING (id) WHERE {differs};
        DELETE FROM lineitem WHERE id NOT IN (SELECT id FROM 'lineitem.parquet');
        {merge_sql("changed")} COMMIT"""
    reset, check = (
        bench.start_from("first.duckdb"),
        bench.expect({"lineitem": bench.summary("'lineitem.parquet'")}),
    )
    yield Workload(
        "Compare, 1% changed",
        bench.rows,
        [
            Contender("DuckDB SQL", shell("out.duckdb", by_hand), reset, check),
            Contender("Weir", weir, reset, check),
        ],
    )
