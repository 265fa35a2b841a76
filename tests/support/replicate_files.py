"""Writes the files of a Qlik Replicate task: data files, each with its .dfm."""

import datetime
import gzip
import json
import re
from dataclasses import dataclass, field

HEADER = {"header__change_seq": "STRING", "header__change_oper": "STRING", "header__timestamp": "DATETIME"}


class Bare(str):
    """A cell that goes into the file just so."""


@dataclass
class Task:
    """`put(name, bytes)` stores a file. Columns map names to types, and a key's type ends in a star."""

    put: object
    header: str = "both"  # or "names", "types", "none"
    gzipped: bool = False
    stamped: bool = True  # Whether a .dfm says when its file was written.
    encoding: str = "utf-8"
    options: dict = field(default_factory=dict)
    clock: int = 0

    def load(self, table, columns, *files, **how):
        for number, rows in enumerate(files, how.pop("first", 1)):
            self.write(f"{table}/LOAD{number:08X}", columns, rows, **how)

    def changes(self, table, columns, rows, number=None, header=HEADER, **how):
        """Each row starts with its sequence, operation and day of January 2030."""
        stem = f"{table}__ct/20300101-{number or self.clock + 1:09}"
        rows = [
            (Bare(f"{row[0]:035}"), row[1], row[2] and Bare(f"2030-01-{row[2]:02} 00:00:00.000000"), *row[3:])
            for row in rows
        ]
        return self.write(stem, header | columns, rows, **how)

    def ddl(self, table, sequence, kind, version, renames=None):
        names = "TABLE_OWNER TABLE_NAME CHANGE_SEQ TIMESTAMP TABLE_VERSION DDL_TYPE DETAILS"
        details = {
            "columns": {
                old: {"columnNewName": new, "action": "ALTER"} for old, new in (renames or {}).items()
            }
        }
        row = (
            *table.split("."),
            f"{sequence:035}",
            self.time(1).replace("T", " "),
            version,
            kind,
            json.dumps(details),
        )
        self.write(f"attrep_ddl_history/{self.clock + 1:09}", dict.fromkeys(names.split(), "STRING"), [row])

    def time(self, seconds=0):
        return (datetime.datetime(2030, 1, 1) + datetime.timedelta(seconds=self.clock + seconds)).isoformat()

    def write(self, stem, columns, rows, version=1, count=None, hold=(), described=None):
        """Gives a function that stores the files whose endings are in `hold`."""
        self.clock += 1
        options = {
            "fieldDelimiter": ",",
            "recordDelimiter": "\n",
            "nullValue": "",
            "quoteChar": '"',
            "escapeChar": "",
        } | self.options
        data = self.text(columns, rows, options).encode(self.encoding)
        times = dict.fromkeys(
            ["startWriteTimestamp", "endWriteTimestamp"], self.time() if self.stamped else ""
        )
        schema, table = [*stem.split("/")[0].removesuffix("__ct").split("."), ""][:2]
        dfm = {
            "dfmVersion": "1.1",
            "fileInfo": {"recordCount": len(rows) if count is None else count} | times,
            "formatInfo": {"format": "delimited", "options": options},
            "dataInfo": {
                "sourceSchema": schema,
                "sourceTable": table,
                "tableVersion": version,
                "columns": describe(described or columns),
            },
        }
        files = {".csv.gz": gzip.compress(data)} if self.gzipped else {".csv": data}
        files[".dfm"] = json.dumps(dfm).encode()
        for ending in files.keys() - set(hold):
            self.put(stem + ending, files[ending])
        return lambda: [self.put(stem + ending, files[ending]) for ending in hold]

    def text(self, columns, rows, options):
        def spelt(name):
            value = options[name]
            return bytes.fromhex(value[2:]).decode() if value.startswith("0x") else value

        def cell(value):
            quote, escape = spelt("quoteChar"), spelt("escapeChar") or spelt("quoteChar")
            if isinstance(value, str) and not isinstance(value, Bare):
                value = value.replace(escape, escape * 2) if escape != quote else value
                return quote + value.replace(quote, escape + quote) + quote
            return spelt("nullValue") if value is None else str(value)

        form = {"both": "{}:{}", "names": "{}", "types": "{1}", "none": None}[self.header]
        lines = [[form.format(name, kind.rstrip("*")) for name, kind in columns.items()]] if form else []
        lines += [map(cell, row) for row in rows]
        return "".join(spelt("fieldDelimiter").join(line) + spelt("recordDelimiter") for line in lines)


def describe(columns):
    keys = [name for name, kind in columns.items() if kind.endswith("*")]
    entries = []
    for ordinal, (name, kind) in enumerate(columns.items(), 1):
        precision, scale = map(int, re.findall(r"(\d+),(\d+)", kind)[0] if "," in kind else (0, 0))
        entries.append(
            {
                "ordinal": ordinal,
                "name": name,
                "type": re.match(r"\w+", kind)[0],
                "length": 0,
                "precision": precision,
                "scale": scale,
            }
            | {"primaryKeyPos": keys.index(name) + 1 if name in keys else 0}
        )
    return entries
