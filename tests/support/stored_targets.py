"""Pipelines that leave each kind of state, and their targets as archives that a later build can resume from."""

import json
import os
import subprocess
import tarfile

import pyarrow.fs
import pyarrow.parquet

from tests.support import lake
from tests.support.project import ROOT, Project, text_form
from tests.support.replicate_files import Task

FROZEN = ROOT / "tests/frozen"
KINDS = ["duckdb", "postgres", "iceberg", "files"]
WATERMARK = {"plugin": "watermark", "column": "changed", "lookback": "1d"}
# The archives hold what these made, so a change here must leave them valid.
APPENDING = {
    "events": {
        "source": {"plugin": "duckdb", "path": "source.duckdb"},
        "datasets": {"main.events": {"detect": WATERMARK}},
    },
    "drops": {"source": {"plugin": "files", "url": "drops"}},
}
MERGING = {
    "shop": {
        "source": {"plugin": "duckdb", "path": "source.duckdb"},
        "datasets": {
            "main.orders": {"detect": WATERMARK, "history": {"from": "changed"}},
            "main.stock": {"detect": "compare", "deletes": "soft", "store_changes": True},
        },
    },
    "task": {"source": {"plugin": "replicate", "url": "task", "settle": "0s"}, "defaults": {"history": True}},
    "tap": {"source": {"plugin": "stitch", "file": "tap.jsonl"}},
}


class StoredTarget:
    def __init__(self, kind, folder, request):
        self.kind, self.folder = kind, folder
        folder.mkdir()
        self.pipelines = APPENDING | ({} if kind == "files" else MERGING)
        database = request.getfixturevalue("new_postgres")() if kind == "postgres" else None
        self.project = Project(folder, "merge-on-read" if kind == "iceberg" else kind, database)
        self.target = self.project.target_options
        if kind == "iceberg":
            # Iceberg's files name each other in full, so they are kept in a bucket, which is the same anywhere.
            self.bucket = request.getfixturevalue("bucket")
            self.bucket.client.create_dir("frozen")
            self.bucket.client.delete_dir_contents("frozen")
            self.target = {
                "plugin": "iceberg",
                "warehouse": "s3://frozen",
                "s3": self.bucket.settings,
                "catalog": {"url": "lake/catalog.db"},
            }
        self.task = Task(lambda name, data: self.put(f"task/{name}", data))

    def put(self, name, content):
        # A ledger of files goes by their times.
        os.utime(self.project.write(name, content), (1.7e9, 1.7e9))

    def give_first_rows(self):
        self.project.source_sql("""
            CREATE TABLE events AS FROM (VALUES ('a', DATE '2030-01-01'), ('b', '2030-01-05'), ('b', '2030-01-05')) v(what, changed);
            CREATE TABLE orders (id INT PRIMARY KEY, total DECIMAL(9, 2), changed TIMESTAMP);
            INSERT INTO orders VALUES (1, 1.5, '2030-01-01'), (2, 2.5, '2030-01-05');
            CREATE TABLE stock (item TEXT PRIMARY KEY, held INT); INSERT INTO stock VALUES ('nut', 1), ('bölt', 2), ('pin', 3)""")
        self.put("drops/visits/1.csv", "page,n\nhome,1\n")
        self.task.load("s.people", {"id": "INT4*", "v": "STRING"}, [(1, "a"), (2, "b")])
        self.task.changes(
            "s.people", {"id": "INT4*", "v": "STRING"}, [(5, "U", 5, 1, "c"), (6, "D", 6, 2, None)]
        )
        self.give_messages(1, "open")

    def give_more_rows(self):
        self.project.source_sql("""
            INSERT INTO events VALUES ('b', '2030-01-05');
            UPDATE orders SET total = 9, changed = '2030-01-06' WHERE id = 1;
            DELETE FROM stock WHERE item = 'nut'; UPDATE stock SET held = 7 WHERE item = 'pin'""")
        self.put("drops/visits/2.csv", "page,n\ncart,2\n")
        # The first is older than the delete, and must not bring its row back.
        self.task.changes(
            "s.people", {"id": "INT4*", "v": "STRING"}, [(4, "U", 4, 2, "late"), (7, "I", 7, 3, "d")]
        )
        self.give_messages(2, "shut")

    def give_messages(self, ticket, status):
        properties = {"id": {"type": "integer"}, "status": {"type": "string"}}
        messages = [
            {
                "type": "SCHEMA",
                "stream": "tickets",
                "schema": {"properties": properties},
                "key_properties": ["id"],
            },
            {"type": "RECORD", "stream": "tickets", "record": {"id": ticket, "status": status}},
            {"type": "STATE", "value": {"ticket": ticket}},
        ]
        self.project.write("tap.jsonl", "".join(json.dumps(one) + "\n" for one in messages))

    def use(self, name, settings):
        self.project.settings = {}
        naming = {"schema": "test", "control_schema": "test"} if self.kind == "iceberg" else None
        self.project.manifest(name=name, target=self.target, naming=naming, **settings)

    def run(self, now):
        """The rows inserted, updated and deleted, by dataset."""
        counts = {}
        for name, settings in self.pipelines.items():
            self.use(name, settings)
            for one in self.project.run("--now", now).json["datasets"]:
                counts[one["name"]] = (one["inserted"], one["updated"], one["deleted"])
        return counts

    def rows(self):
        """Of each table of data, sorted."""
        if self.kind == "files":
            tables = {
                listing.parent.name: [
                    row
                    for file in lake.listed_files(listing.parent)
                    for row in pyarrow.parquet.read_table(file).to_pylist()
                ]
                for listing in self.folder.glob("out/*/*/_weir_manifest.json")
            }
        else:
            if self.kind == "iceberg":
                self.project.catalog.properties |= lake.s3_properties(self.bucket.settings)
            tables = self.project.tables()
        return {
            name: sorted((tuple(map(text_form, row.values())) for row in rows), key=str)
            for name, rows in tables.items()
            if not name.startswith("_weir_")
        }

    def archive(self, path):
        if self.kind == "postgres":
            subprocess.run(
                [
                    "pg_dump",
                    "--no-owner",
                    "--format=custom",
                    "--file",
                    self.folder / "out.dump",
                    self.target["url"],
                ],
                check=True,
            )
        if self.kind == "iceberg":
            for file in self.bucket.client.get_file_info(pyarrow.fs.FileSelector("frozen", recursive=True)):
                if file.is_file:
                    self.project.write(
                        file.path.replace("frozen", "out", 1),
                        self.bucket.client.open_input_file(file.path).read(),
                    )
        with tarfile.open(path, "x:xz") as archive:
            for made in [*self.folder.glob("out*"), *self.folder.glob("lake")]:
                archive.add(made, made.name)

    def restore(self, path):
        with tarfile.open(path) as archive:
            archive.extractall(self.folder, filter="data")
        if self.kind == "postgres":
            subprocess.run(
                ["pg_restore", "--no-owner", "--dbname", self.target["url"], self.folder / "out.dump"],
                check=True,
            )
        if self.kind == "iceberg":
            pyarrow.fs.copy_files(
                str(self.folder / "out"), "frozen", destination_filesystem=self.bucket.client
            )
