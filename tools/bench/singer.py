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


def definitions_of(types: dict[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in types.items())


def save_messages(bench: Bench, query: str, types: dict[str, str], key: list[str]) -> None:
    """Writes messages.jsonl."""
    times = [name for name, kind in types.items() if kind == "TIMESTAMPTZ"]
    spelt = ", ".join(f"strftime({name}, '%Y-%m-%dT%H:%M:%S.%fZ') AS {name}" for name in times)
    rows = f"(SELECT * REPLACE ({spelt}) FROM ({query}))"
    bench.sql(
        f"COPY (SELECT 'RECORD' AS type, 'lineitem' AS stream, record FROM {rows} AS record) TO 'records.jsonl'; SELECT 1"
    )
    properties = {name: SCHEMAS[kind] for name, kind in types.items()}
    schema = {"type": "SCHEMA", "stream": "lineitem", "schema": {"properties": properties}}
    with (
        open(bench.folder / "messages.jsonl", "w") as messages,
        open(bench.folder / "records.jsonl") as lines,
    ):
        print(json.dumps(schema | {"key_properties": key}), file=messages)
        messages.writelines(lines)


def records(types: dict[str, str]) -> str:
    """A query of that file."""
    columns = f"{{type: 'VARCHAR', record: 'STRUCT({definitions_of(types)})'}}"
    return f"SELECT record.* FROM read_json('messages.jsonl', columns = {columns}) WHERE type = 'RECORD'"


@contextmanager
def load(bench: Bench) -> Iterator[Workload]:
    rows = bench.rows // 4
    casts = ", ".join(f"{name}::{kind} AS {name}" for name, kind in TYPES.items())
    save_messages(bench, f"FROM lineitem({rows})", TYPES, [])
    script = str(Path(__file__).parent / "by_json_loop.py")
    commands = {
        "DuckDB's read_json": shell("out.duckdb", "CREATE TABLE lineitem AS " + records(TYPES)),
        "Python's json": [sys.executable, script, "messages.jsonl", definitions_of(TYPES)],
        "Weir": bench.weir({"plugin": "stitch", "file": "messages.jsonl"}, {}),
    }
    check = bench.expect({"lineitem": bench.summary(f"(SELECT {casts} FROM lineitem({rows}))")})
    yield Workload("Singer records into DuckDB", rows, alike(commands, bench.start_from(None), check))
