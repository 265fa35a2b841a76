"""Copies lineitem from an ODBC database to a Parquet file with turbodbc and PyArrow."""

import sys

import pyarrow.parquet
import turbodbc

options = turbodbc.make_options(read_buffer_size=turbodbc.Rows(10_000))
cursor = turbodbc.connect(connection_string=sys.argv[1], turbodbc_options=options).cursor()
cursor.execute("SELECT * FROM lineitem")
batches = cursor.fetcharrowbatches()
first = next(batches)
with pyarrow.parquet.ParquetWriter(sys.argv[2], first.schema) as writer:
    writer.write_table(first)
    for batch in batches:
        writer.write_table(batch)
