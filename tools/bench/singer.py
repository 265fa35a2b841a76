"""Saved Singer messages into DuckDB."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Workload, alike
from tools.bench.workloads import COLUMNS, Bench, shell

SCHEMAS: dict[str, dict[str, object]] = {
    "BIGINT": {"type": "integer"},
    "DECIMAL(38,2)": {"type": "number", "multipleOf": 0.01},
    "DATE": {"type": "string", "format": "date"},
    "TIMESTAMPTZ": {"type": "string", "format": "date-time"},
    "VARCHAR": {"type": ["string", "null"]},
}
IN_ORDER = ["BIGINT"] * 4 + ["DECIMAL(38,2)"] * 4 + ["VARCHAR"] * 2
IN_ORDER += ["DATE"] * 2 + ["TIMESTAMPTZ"] + ["VARCHAR"] * 3
TYPES = dict(zip(COLUMNS.split(), IN_ORDER, strict=True))


@contextmanager
def load(bench: Bench) -> Iterator[Workload]:
    rows = bench.rows // 4
    definitions = ", ".join(f"{name} {kind}" for name, kind in TYPES.items())
    casts = ", ".join(f"{name}::{kind} AS {name}" for name, kind in TYPES.items())
    spelt = f"(SELECT * REPLACE (strftime(updated_at, '%Y-%m-%dT%H:%M:%S.%fZ') AS updated_at) FROM lineitem({rows}))"
    bench.sql(
        f"COPY (SELECT 'RECORD' AS type, 'lineitem' AS stream, record FROM {spelt} AS record) TO 'records.jsonl'; SELECT 1"
    )
    properties = {name: SCHEMAS[kind] for name, kind in TYPES.items()}
    schema = {"type": "SCHEMA", "stream": "lineitem", "schema": {"properties": properties}}
    with (
        open(bench.folder / "messages.jsonl", "w") as messages,
        open(bench.folder / "records.jsonl") as records,
    ):
        print(json.dumps(schema), file=messages)
        messages.writelines(records)

    floor = f"CREATE TABLE lineitem AS SELECT record.* FROM read_json('messages.jsonl', columns = {{type: 'VARCHAR', record: 'STRUCT({definitions})'}}) WHERE type = 'RECORD'"
    script = str(Path(__file__).parent / "by_json_loop.py")
    commands = {
        "DuckDB's read_json": shell("out.duckdb", floor),
        "Python's json": [sys.executable, script, "messages.jsonl", definitions],
        "Weir": bench.weir({"plugin": "stitch", "file": "messages.jsonl"}, {}),
    }
    check = bench.expect({"lineitem": bench.summary(f"(SELECT {casts} FROM lineitem({rows}))")})
    yield Workload("Singer records into DuckDB", rows, alike(commands, bench.start_from(None), check))
