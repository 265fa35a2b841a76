"""Saved Singer messages into DuckDB."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Contender, Workload
from tools.bench.workloads import COLUMNS, Bench, shell

SCHEMAS: dict[str, dict[str, object]] = {
    "BIGINT": {"type": "integer"},
    "DECIMAL(38,2)": {"type": "number", "multipleOf": 0.01},
    "DATE": {"type": "string", "format": "date"},
    "TIMESTAMPTZ": {"type": "string", "format": "date-time"},
    "VARCHAR": {"type": ["string", "null"]},
}
IN_ORDER = (
    ["BIGINT"] * 4
    + ["DECIMAL(38,2)"] * 4
    + ["VARCHAR"] * 2
    + ["DATE"] * 2
    + ["TIMESTAMPTZ"]
    + ["VARCHAR"] * 3
)
TYPES = dict(zip(COLUMNS.split(), IN_ORDER, strict=True))


@contextmanager
def load(bench: Bench) -> Iterator[Workload]:
    rows = bench.rows // 4
    definitions = ", ".join(f"{name} {kind}" for name, kind in TYPES.items())
    typed = "(SELECT {} FROM lineitem({}))".format(
        ", ".join(f"{name}::{kind} AS {name}" for name, kind in TYPES.items()), rows
    )
    spelt = f"(SELECT * REPLACE (strftime(updated_at, '%Y-%m-%dT%H:%M:%S.%fZ') AS updated_at) FROM lineitem({rows}))"
    bench.sql(
        f"COPY (SELECT 'RECORD' AS type, 'lineitem' AS stream, record FROM {spelt} AS record) TO 'records.jsonl'; SELECT 1"
    )
    schema = {
        "type": "SCHEMA",
        "stream": "lineitem",
        "schema": {"properties": {name: SCHEMAS[kind] for name, kind in TYPES.items()}},
    }
    with (
        open(bench.folder / "messages.jsonl", "w") as messages,
        open(bench.folder / "records.jsonl") as records,
    ):
        print(json.dumps(schema), file=messages)
        messages.writelines(records)

    floor = f"CREATE TABLE lineitem AS SELECT record.* FROM read_json('messages.jsonl', columns = {{type: 'VARCHAR', record: 'STRUCT({definitions})'}}) WHERE type = 'RECORD'"
    commands = {
        "DuckDB's read_json": shell("out.duckdb", floor),
        "Python's json": [
            sys.executable,
            str(Path(__file__).parent / "by_json_loop.py"),
            "messages.jsonl",
            definitions,
        ],
        "Weir": bench.weir({"plugin": "stitch", "file": "messages.jsonl"}, {}),
    }
    check = bench.expect({"lineitem": bench.summary(typed)})
    yield Workload(
        "Singer records into DuckDB",
        rows,
        [Contender(name, command, bench.start_from(None), check) for name, command in commands.items()],
    )
