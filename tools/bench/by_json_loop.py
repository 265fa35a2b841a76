"""Loads Singer records into DuckDB as a plain Python target would: json, then Arrow batches."""

import json
import sys

import duckdb
import pyarrow

BATCH_ROWS = 50_000
connection = duckdb.connect("out.duckdb", config={"autoinstall_known_extensions": False})
connection.execute(f"SET TimeZone = 'UTC'; BEGIN; CREATE TABLE lineitem ({sys.argv[2]})")
records: list[dict[str, object]] = []


def flush() -> None:
    connection.register("batch", pyarrow.Table.from_pylist(records))
    connection.execute("INSERT INTO lineitem BY NAME FROM batch")
    records.clear()


with open(sys.argv[1], encoding="utf-8") as lines:
    for line in lines:
        # As text, so that no digit is lost.
        message = json.loads(line, parse_float=str)
        if message["type"] == "RECORD":
            records.append(message["record"])
        if len(records) == BATCH_ROWS:
            flush()
if records:
    flush()
connection.execute("COMMIT")
connection.close()
