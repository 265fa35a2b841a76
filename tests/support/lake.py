"""Iceberg tables and written files, as PyIceberg and PyArrow read them."""

import io
import json

import fastavro
from pyiceberg.catalog.sql import SqlCatalog


def local_catalog(folder):
    return SqlCatalog("weir", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")


def s3_properties(settings):
    names = {
        "endpoint": "endpoint",
        "region": "region",
        "access_key": "access-key-id",
        "secret_key": "secret-access-key",
    }
    return {f"s3.{theirs}": settings[ours] for ours, theirs in names.items()}


def rows_of(table, *columns, **scan):
    """As sorted tuples."""
    rows = table.scan(**scan).to_arrow().to_pylist()
    return sorted((tuple(row[name] for name in columns or row) for row in rows), key=str)


def live_files(table, content=None):
    """Content 0 is data, 1 position deletes and 2 equality deletes."""
    manifests = table.current_snapshot().manifests(table.io) if table.current_snapshot() else []
    files = [entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]
    return [file for file in files if content in (None, file.content)]


def avro_file(table, url):
    with table.io.new_input(url).open() as stream:
        return fastavro.reader(io.BytesIO(stream.read()))


def listed_files(folder):
    """Of a table that the `files` target wrote."""
    return [
        folder / file["path"] for file in json.loads((folder / "_weir_manifest.json").read_text())["files"]
    ]
