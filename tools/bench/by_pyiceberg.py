"""The rival's side of the Iceberg workloads. Usage: by_pyiceberg.py append|upsert|export FILE"""

import sys
from pathlib import Path

import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog

action, file = sys.argv[1:]
lake = Path("lake").absolute()
lake.mkdir(exist_ok=True)
catalog = SqlCatalog("weir", uri=f"sqlite:///{lake}/catalog.db", warehouse=f"file://{lake}")
if action == "append":
    rows = pyarrow.parquet.read_table(file)
    catalog.create_namespace("bench")
    catalog.create_table("bench.lineitem", rows.schema).append(rows)
elif action == "upsert":
    catalog.load_table("bench.lineitem").upsert(pyarrow.parquet.read_table(file), ["id"])
else:
    pyarrow.parquet.write_table(catalog.load_table("bench.lineitem").scan().to_arrow(), file)
