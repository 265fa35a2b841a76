"""Each workload: its data, Weir's manifest, what Weir is compared with, and the check of both."""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Contender, Workload, alike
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
FOLDER_SOURCE = {"plugin": "files", "url": "in"}
MERGE: dict[str, object] = {"key": "id", "columns": {"exclude": "_weir_file"}}


def shell(database: str, statements: str) -> list[str]:
    options = "-init /dev/null -bail -csv -noheader"
    return ["duckdb", *options.split(), database, "-c", SETTINGS + statements]


def each_column(pattern: str, separator: str = ", ") -> str:
    return separator.join(pattern.format(name) for name in COLUMNS.split())


class Bench:
    """A folder to work in. Weir and its rivals leave their result in out.duckdb, or under ./out."""

    def __init__(self, folder: Path, rows: int, memory: str | None = None) -> None:
        self.folder = folder
        self.rows = rows
        self.limits = {"limits": {"memory": memory}} if memory else {}
        self.spare_server: Postgres | None = None

    def close(self) -> None:
        if self.spare_server:
            self.spare_server.close()

    def sql(self, statements: str, database: str = ":memory:") -> str:
        return subprocess.check_output(
            shell(database, MACROS + statements), cwd=self.folder, text=True
        ).splitlines()[-1]

    def run(self, command: list[str]) -> None:
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def save(self, query: str, file: str | Path) -> int:
        """Gives the number of rows."""
        return int(self.sql(f"COPY ({query}) TO '{file}'; SELECT count(*) FROM '{file}'"))

    def summary(self, relation: str, database: str = ":memory:") -> str:
        """The number of rows, and a hash of every value but those in Weir's own columns."""
        values = "*COLUMNS(lambda name: NOT starts_with(name, '_weir_'))"
        return self.sql(f"SELECT count(*), sum(hash({values})) FROM {relation}", database)

    @functools.cached_property
    def all_rows(self) -> str:
        """As a relation. Making them takes longer than most workloads."""
        self.sql(f"COPY (FROM lineitem({self.rows})) TO 'rows.parquet'; SELECT 1")
        return "'rows.parquet'"

    def empty_folder(self) -> None:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        (self.folder / "out/bench/lineitem").mkdir(parents=True)

    def expect_files(self, relation: str, columns: str = "*") -> Callable[[str], None]:
        expected = self.summary(relation)

        def check(_: str) -> None:
            if self.summary(f"(SELECT {columns} FROM 'out/bench/lineitem/*.parquet')") != expected:
                raise RuntimeError("the files do not hold the expected rows")

        return check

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

    def first_file(self) -> Path:
        """All the rows, as the one file of the dataset in ./in."""
        file = self.folder / "in/lineitem/1.parquet"
        shutil.rmtree(self.folder / "in", ignore_errors=True)
        file.parent.mkdir(parents=True)
        shutil.copy(self.folder / self.all_rows.strip("'"), file)
        return file

    def weir(
        self,
        source: Mapping[str, object],
        settings: dict[str, object],
        target: Mapping[str, object] | None = None,
        name: str = "bench",
    ) -> list[str]:
        target = target or {"plugin": "duckdb", "path": "out.duckdb"}
        manifest = {"weir": 1, "name": name, "source": source, "target": target, "defaults": settings}
        (self.folder / f"{name}.json").write_text(json.dumps(manifest | self.limits))
        return [str(BUILD / "bin/weir"), "run", f"{name}.json"]

    def load_first(self, command: list[str]) -> None:
        self.start_from(None)()
        self.run(command)
        (self.folder / "out.duckdb").rename(self.folder / "first.duckdb")


def load_postgres(bench: Bench, server: Postgres) -> None:
    server.sql(POSTGRES_TABLE)
    bench.sql(f"COPY (FROM {bench.all_rows}) TO 'lineitem.csv'; SELECT 1")
    server.sql(
        f"BEGIN; TRUNCATE lineitem;\n\\copy lineitem FROM '{bench.folder}/lineitem.csv' (FORMAT csv, HEADER, FREEZE)\nCOMMIT; ANALYZE; CHECKPOINT"
    )
    (bench.folder / "lineitem.csv").unlink()


@contextmanager
def loaded_postgres(bench: Bench, stays_unchanged: bool = False) -> Iterator[Postgres]:
    """One that stays unchanged serves the next workload too."""
    if not bench.spare_server:
        bench.spare_server = Postgres("fsync=on", "shared_buffers=2GB")
        load_postgres(bench, bench.spare_server)
    yield bench.spare_server
    if not stays_unchanged:
        bench.close()
        bench.spare_server = None


def changed_rows(bench: Bench, one_in: int) -> str:
    """Scattered updates, and a tenth as many inserts."""
    inserts = bench.rows // one_in // 10
    return f"""SELECT * REPLACE ((quantity + 1)::DECIMAL(15,2) AS quantity, TIMESTAMP '2027-01-01' AS updated_at)
        FROM lineitem({bench.rows + inserts}) WHERE id > {bench.rows} OR pick(id, 30, {one_in * 10}) < 9"""


def merge_sql(changes: str) -> str:
    return f"MERGE INTO lineitem USING {changes} USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT;"


@contextmanager
def merge(bench: Bench, history: bool) -> Iterator[Workload]:
    folder = bench.first_file().parent
    weir = bench.weir(FOLDER_SOURCE, MERGE | {"history": history})
    bench.load_first([*weir, "--now", "2026-06-01"])
    changes = f"'{folder}/2.parquet'"
    count = bench.save(changed_rows(bench, 10), folder / "2.parquet")

    current = bench.summary(
        f"(FROM {changes} UNION ALL FROM {bench.all_rows} ANTI JOIN {changes} USING (id))"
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
    commands = {"DuckDB SQL": shell("out.duckdb", by_hand), "Weir": [*weir, "--now", LATER]}
    contenders = alike(commands, bench.start_from("first.duckdb"), bench.expect(expected))
    yield Workload("10% changes merged" + (", with history" if history else ""), count, contenders)


@contextmanager
def compare(bench: Bench) -> Iterator[Workload]:
    weir = bench.weir({"plugin": "files", "url": "lineitem.parquet"}, {"key": "id", "detect": "compare"})
    bench.sql(f"COPY (FROM {bench.all_rows}) TO 'lineitem.parquet'; SELECT 1")
    bench.load_first(weir)
    bench.sql(f"""CREATE TABLE c AS {changed_rows(bench, 100)};
        COPY (FROM c UNION ALL FROM {bench.all_rows} ANTI JOIN c USING (id) WHERE pick(id, 31, 1000) > 0 ORDER BY id)
        TO 'lineitem.parquet'; SELECT 1""")
    differs = each_column("t.{0} IS DISTINCT FROM s.{0}", " OR ")
    by_hand = f"""BEGIN;
        CREATE TEMP TABLE changed AS SELECT s.* FROM 'lineitem.parquet' s LEFT JOIN lineitem t USING (id) WHERE {differs};
        DELETE FROM lineitem WHERE id NOT IN (SELECT id FROM 'lineitem.parquet');
        {merge_sql("changed")} COMMIT"""
    commands = {"DuckDB SQL": shell("out.duckdb", by_hand), "Weir": weir}
    check = bench.expect({"lineitem": bench.summary("'lineitem.parquet'")})
    yield Workload(
        "Compare, 1% changed", bench.rows, alike(commands, bench.start_from("first.duckdb"), check)
    )


@contextmanager
def verify(bench: Bench) -> Iterator[Workload]:
    load = bench.weir({"plugin": "files", "url": "lineitem.parquet"}, {"key": "id"})
    bench.sql(f"COPY (FROM {bench.all_rows}) TO 'lineitem.parquet'; SELECT 1")
    bench.load_first(load)

    def check_report(output: str) -> None:
        if json.loads(output)["datasets"][0]["target_rows"] != bench.rows:
            raise RuntimeError("not every row was compared")

    check = bench.expect({"lineitem": bench.summary("'lineitem.parquet'")})
    rival = Contender("Weir's full load", load, bench.start_from(None), check)
    command = [load[0], "verify", load[2], "--json"]
    own = Contender("Weir", command, bench.start_from("first.duckdb"), check_report)
    yield Workload("Verify", bench.rows, [rival, own])
