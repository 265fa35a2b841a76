"""Copies lineitem from PostgreSQL to a Parquet file with the ADBC driver and PyArrow."""

import sys

import adbc_driver_postgresql.dbapi
import pyarrow.parquet

with adbc_driver_postgresql.dbapi.connect(sys.argv[1]) as connection, connection.cursor() as cursor:
    cursor.execute("SELECT * FROM lineitem")
    batches = cursor.fetch_record_batch()
    with pyarrow.parquet.ParquetWriter(sys.argv[2], batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
