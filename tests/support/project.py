"""A folder with a manifest, on which the tests run the real command line."""

import datetime
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import yaml

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD", ROOT / "build/release"))
WEIR = BUILD / "bin/weir"
SANITIZED = BUILD.name == "sanitize"
TARGETS = {
    "duckdb": {"plugin": "duckdb", "path": "out.duckdb"},
    "faulty": {"plugin": "faulty", "path": "out.duckdb"},
    "tiny": {"plugin": "tiny", "path": "out.json"},
}


def connect(path=":memory:", read_only=False):
    connection = duckdb.connect(str(path), read_only, {"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def text_form(value):
    """As plugin.h spells a value."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return value if value is None else str(value)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def dataset(self, name=None):
        (found,) = (one for one in self.json["datasets"] if name in (None, one["name"]))
        return found

    def counts(self, name=None):
        """Those that are not zero."""
        found = self.dataset(name)
        return {
            count: found[count]
            for count in ("read", "inserted", "updated", "deleted", "rejected")
            if found[count]
        }


class Project:
    def __init__(self, folder, target="duckdb"):
        self.folder = folder
        self.target = target
        self.path = folder / "pipeline.yaml"
        self.settings = {}
        self.env = {"AWS_EC2_METADATA_DISABLED": "true", "WEIR_PLUGIN_PATH": str(BUILD / "tests/plugins")}
        if SANITIZED:
            # Drivers leak, and DuckDB reads a byte past a sliced bitmap.
            self.env["ASAN_OPTIONS"] = "detect_leaks=0"

    def manifest(self, **settings):
        """Replaces these top-level keys. None removes one."""
        defaults = {
            "weir": 1,
            "name": "test",
            "target": TARGETS[self.target],
            "limits": {"retry": {"backoff": "10ms"}},
        }
        self.settings = {
            key: value for key, value in (defaults | self.settings | settings).items() if value is not None
        }
        self.path.write_text(yaml.safe_dump(self.settings, allow_unicode=True, sort_keys=False))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def source_sql(self, text):
        """On source.duckdb, which becomes the source unless there is one."""
        with connect(self.folder / "source.duckdb") as connection:
            connection.execute(text)
        if "source" not in self.settings and "sources" not in self.settings:
            self.manifest(source={"plugin": "duckdb", "path": "source.duckdb"})

    def feed(self, name, events):
        """Adds to a dataset of the `feed` source."""
        path = self.folder / f"feeds/{name}.json"
        self.write(
            path, json.dumps((json.loads(path.read_text()) if path.exists() else []) + events, default=str)
        )
        if "source" not in self.settings:
            self.manifest(source={"plugin": "feed", "path": "feeds"})

    def start(self, *arguments, env=None, **options):
        """From another folder and with a bare environment, as a scheduler would."""
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | options
        return subprocess.Popen(
            [WEIR, *map(str, arguments)], env=self.env | (env or {}), cwd="/", encoding="utf-8", **options
        )

    def weir(self, *arguments, status=0, env=None):
        process = self.start(*arguments, env=env)
        try:
            out, err = process.communicate(timeout=900)
        finally:
            process.kill()
        assert status is None or process.returncode == status, (
            f"exit status {process.returncode}\n{out}\n{err}"
        )
        return Outcome(process.returncode, out, err)

    def command(self, name, *arguments, **options):
        return self.weir(*name.split(), self.path, *arguments, "--json", **options)

    def run(self, *arguments, **options):
        return self.command("run", *arguments, **options)

    def peak_megabytes(self):
        """Of a run, which must succeed."""
        process = self.start("run", self.path, stdout=subprocess.DEVNULL)
        peak = 0
        # The figure that wait4 gives starts from our own, which the child has until it executes.
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
            try:
                process.wait(0.02)
            except subprocess.TimeoutExpired:
                continue
        assert process.returncode == 0, process.stderr.read()
        return peak / 1000

    def query(self, text):
        with connect(self.folder / "out.duckdb") as connection:
            return connection.execute(text).fetchall()

    def rows(self, table):
        return self.query(f"FROM {table} ORDER BY ALL")

    def types(self, table):
        return {row[0]: row[1] for row in self.query(f"DESCRIBE {table}")}

    def tables(self):
        """Every table of either target, as lists of dictionaries of text forms."""
        if self.target == "tiny":
            stored = json.loads((self.folder / "out.json").read_text())["tables"]
            return {
                name: [
                    {column: row.get(column) for column, _ in table["columns"]}
                    for row in table.get("rows") or []
                ]
                for name, table in stored.items()
            }
        with connect(self.folder / "out.duckdb") as connection:
            found = {}
            for (name,) in connection.execute("SHOW TABLES").fetchall():
                result = connection.execute('FROM "{}"'.format(name.replace('"', '""')))
                columns = [column[0] for column in result.description]
                found[name] = [
                    dict(zip(columns, map(text_form, row), strict=True)) for row in result.fetchall()
                ]
            return found

    def data_tables(self):
        return sorted(name for name in self.tables() if not name.startswith("_weir_"))
