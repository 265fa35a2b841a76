"""Changes as users get them: with sequences, times and deletes, and with keys that come more than once."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tools.bench import singer
from tools.bench.measure import Workload, alike
from tools.bench.workloads import COLUMNS, Bench, each_column, shell

HEADERS = "header__change_seq AS n, header__change_oper AS op, header__timestamp AS changed_at"
AS_HEADERS = "lpad(n::VARCHAR, 35, '0') AS header__change_seq, op AS header__change_oper, changed_at AS header__timestamp"
REPLICATE_TYPES = {"BIGINT": "INT8", "INTEGER": "INT4", "DATE": "DATE", "TIMESTAMP": "DATETIME"}


@dataclass
class Feed:
    """first.parquet has the rows, and changes.parquet the changes, each with its `n`, `op` and `changed_at`."""

    bench: Bench
    key: str = "id"
    history: bool = True
    soft: bool = False

    def save(self, changes_per_key: int) -> int:
        rows, count = self.bench.rows // 2, self.bench.rows // 20
        keys = rows if changes_per_key == 1 else count // changes_per_key
        is_text = "," in self.key
        spelt = f"SELECT * REPLACE ({'md5(id::VARCHAR)' if is_text else 'id'} AS id)"
        self.bench.save(f"{spelt} FROM lineitem({rows})", "first.parquet")
        return self.bench.save(
            f"""{spelt} FROM (
                SELECT n, op, TIMESTAMP '2026-07-01' + to_milliseconds(n) AS changed_at, l.* REPLACE (-n::INTEGER AS partkey)
                FROM (SELECT n, CASE n % 10 WHEN 0 THEN 'I' WHEN 1 THEN 'D' ELSE 'U' END AS op,
                             CASE op WHEN 'I' THEN {rows} + n // 10 ELSE 1 + pick(n, 40, {keys}) * ({rows} // {keys}) END AS id
                      FROM range(1, {count} + 1) t(n))
                JOIN lineitem({rows + count // 10}) l USING (id)) ORDER BY n""",
            "changes.parquet",
        )

    def settings(self) -> dict[str, object]:
        return {"key": self.key.split(", "), "history": self.history} | (
            {"deletes": "soft"} if self.soft else {}
        )

    def by_hand(self, changes: str) -> str:
        """It trusts that no change comes late or twice, and that each one differs from the one before."""
        same = " AND ".join(f"t.{name} = c.{name}" for name in self.key.split(", "))
        differs = each_column("t.{0} IS DISTINCT FROM c.{0}", " OR ")
        values, mark = each_column("{0} = c.{0}"), ", _weir_deleted_at = NULL" * self.soft
        versions = f"""UPDATE lineitem__history t SET _weir_to = changed_at FROM c
                WHERE {same} AND is_first AND _weir_to IS NULL AND (op = 'D' OR {differs});
            INSERT INTO lineitem__history SELECT {each_column("{}")}, changed_at, until FROM c WHERE op <> 'D';"""
        delete = f"UPDATE SET {values}, _weir_deleted_at = changed_at" if self.soft else "DELETE"
        return f"""BEGIN; CREATE TEMP TABLE c AS
            SELECT *, lead(changed_at) OVER w AS until, lag(n) OVER w IS NULL AS is_first FROM {changes}
            WINDOW w AS (PARTITION BY {self.key} ORDER BY n); {versions * self.history}
            MERGE INTO lineitem t USING (FROM c WHERE until IS NULL) c ON {same}
                WHEN MATCHED AND op = 'D' THEN {delete} WHEN MATCHED THEN UPDATE SET {values}{mark}
                WHEN NOT MATCHED AND op <> 'D' THEN INSERT ({each_column("{}")}) VALUES ({each_column("c.{}")}); COMMIT"""

    def check(self, columns: str = each_column("{}")) -> Callable[[str], None]:
        states = f"""(SELECT *, lead(changed_at) OVER (PARTITION BY {self.key} ORDER BY n) AS until
            FROM (SELECT 0 AS n, 'I' AS op, TIMESTAMP '1970-01-01' AS changed_at, * FROM 'first.parquet'
                  UNION ALL FROM 'changes.parquet')) WHERE op <> 'D'"""
        live = " WHERE _weir_deleted_at IS NULL" * self.soft
        expected = {
            f"(SELECT {columns} FROM lineitem{live})": f"(SELECT {columns} FROM {states} AND until IS NULL)"
        }
        if self.history:
            found = f"(SELECT {columns}, _weir_to::TIMESTAMP AS until FROM lineitem__history)"
            expected[found] = f"(SELECT {columns}, until FROM {states})"
        return self.bench.expect({found: self.bench.summary(rows) for found, rows in expected.items()})

    def workload(self, name: str, count: int, by_hand: str, weir: list[str], *columns: str) -> Workload:
        commands = {"DuckDB SQL": shell("out.duckdb", by_hand), "Weir": weir}
        return Workload(
            name, count, alike(commands, self.bench.start_from("first.duckdb"), self.check(*columns))
        )


@contextmanager
def change_table(
    bench: Bench, name: str, key: str = "id", soft: bool = False, changes_per_key: int = 1
) -> Iterator[Workload]:
    feed = Feed(bench, key, history=not soft, soft=soft)
    count = feed.save(changes_per_key)
    changes = f"SELECT {AS_HEADERS}, {each_column('{}')} FROM 'changes.parquet'"
    (bench.folder / "source.duckdb").unlink(missing_ok=True)
    bench.sql(
        f"CREATE TABLE lineitem AS FROM 'first.parquet'; CREATE TABLE lineitem__ct AS {changes} LIMIT 0; SELECT 1",
        "source.duckdb",
    )
    detect = {"detect": {"plugin": "watermark", "preset": "replicate"}}
    weir = bench.weir({"plugin": "duckdb", "path": "source.duckdb"}, feed.settings() | detect)
    bench.load_first(weir)
    bench.sql(f"INSERT INTO lineitem__ct {changes}; SELECT 1", "source.duckdb")
    by_hand = feed.by_hand(f"(SELECT {HEADERS}, {each_column('{}')} FROM source.lineitem__ct)")
    yield feed.workload(name, count, "ATTACH 'source.duckdb' (READ_ONLY);" + by_hand, weir)


def save_as_replicate(bench: Bench, query: str, stem: str) -> dict[str, str]:
    """Writes a data file and its .dfm, and gives the columns' types."""
    file = bench.folder / f"in/{stem}.csv"
    file.parent.mkdir(parents=True)
    count = int(bench.sql(f"COPY ({query}) TO '{file}' (HEADER false); SELECT count(*) FROM ({query})"))
    listed = bench.sql(f"SELECT string_agg(column_name || ':' || column_type, ' ') FROM (DESCRIBE {query})")
    types = dict(one.split(":") for one in listed.strip('"').split())
    columns = [
        {"ordinal": place, "name": name, "length": 0, "primaryKeyPos": int(name == "id")}
        | (
            {"type": "NUMERIC", "precision": 15, "scale": 2}
            if kind.startswith("DECIMAL")
            else {"type": REPLICATE_TYPES.get(kind, "STRING"), "precision": 0, "scale": 0}
        )
        for place, (name, kind) in enumerate(types.items(), 1)
    ]
    options = {"fieldDelimiter": ",", "recordDelimiter": "\n", "nullValue": "", "quoteChar": '"'}
    description = {
        "dfmVersion": "1.1",
        "fileInfo": {"recordCount": count},
        "formatInfo": {"format": "delimited", "options": options},
        "dataInfo": {
            "sourceSchema": "shop",
            "sourceTable": "lineitem",
            "tableVersion": 1,
            "columns": columns,
        },
    }
    file.with_suffix(".dfm").write_text(json.dumps(description))
    return types


@contextmanager
def replicate_files(bench: Bench) -> Iterator[Workload]:
    feed = Feed(bench)
    count = feed.save(1)
    shutil.rmtree(bench.folder / "in", ignore_errors=True)
    save_as_replicate(bench, "FROM 'first.parquet'", "shop.lineitem/LOAD00000001")
    weir = bench.weir({"plugin": "replicate", "url": "in", "settle": "0s"}, feed.settings())
    bench.load_first(weir)
    stem = "shop.lineitem__ct/20260701-000000001"
    types = save_as_replicate(bench, f"SELECT {AS_HEADERS}, {each_column('{}')} FROM 'changes.parquet'", stem)
    read = f"read_csv('in/{stem}.csv', header = false, auto_detect = false, columns = {types})"
    by_hand = feed.by_hand(f"(SELECT {HEADERS}, {each_column('{}')} FROM {read})")
    yield feed.workload("History from Replicate's files", count, by_hand, weir)


@contextmanager
def tap(bench: Bench) -> Iterator[Workload]:
    feed = Feed(bench, history=False)
    count = feed.save(1)
    types = singer.TYPES | {"_sdc_deleted_at": "TIMESTAMPTZ"}
    first = "SELECT *, NULL::TIMESTAMP AS _sdc_deleted_at FROM 'first.parquet'"
    singer.save_messages(bench, first, types, ["id"])
    weir = bench.weir({"plugin": "stitch", "file": "messages.jsonl"}, {})
    bench.load_first(weir)
    deleted_at = "CASE op WHEN 'D' THEN changed_at END AS _sdc_deleted_at"
    singer.save_messages(
        bench, f"SELECT {each_column('{}')}, {deleted_at} FROM 'changes.parquet'", types, ["id"]
    )
    by_hand = feed.by_hand(f"""(SELECT *, row_number() OVER () AS n, n AS changed_at,
        CASE WHEN _sdc_deleted_at IS NULL THEN 'U' ELSE 'D' END AS op FROM ({singer.records(types)}))""")
    casts = ", ".join(f"{name}::{singer.TYPES[name]} AS {name}" for name in COLUMNS.split())
    yield feed.workload("A tap's changes merged", count, by_hand, weir, casts)
