"""The tables of one case: what the source holds at first, how that changes, and what the target must hold."""

import functools
from dataclasses import dataclass

from tests.matrix.column_types import Type
from tests.support.project import connect

# The last size that fits and the first that does not, for DuckDB's vector, a block of ODBC's fetches, an
# array of its parameters, and a batch.
BOUNDARIES = [2048, 4096, 8192, 32768]
SIZES = [size for boundary in BOUNDARIES for size in (boundary, boundary + 1)]
BATCH_BYTES = 4 << 20
MODES = {"replace": {"write": "replace"}, "merge": {"write": "merge"}, "history": {"history": True}}


@functools.lru_cache(maxsize=2)
def pool(types, rows):
    """For each row number and type: a key, a value, and the value that it changes to."""
    cells = (
        f"{one.key('i')} AS key_{one.column}, {one.value(f'i + {place}')} AS {one.column}, "
        f"{one.value(f'i + {place + 1}')} AS next_{one.column}"
        for place, one in enumerate(types)
    )
    with connect() as maker:
        return maker.sql(f"SELECT i, {', '.join(cells)} FROM range({rows}) r(i)").to_arrow_table()


@dataclass
class Table:
    """Its rows are numbered. Half are deleted, an eighth stay, and each of the rest changes in one column.

    Enough are then added for the changed and the new ones to be `size` again, if the key has that many values.
    """

    key: Type
    values: list[Type]
    size: int
    mode: str
    padding: int = 0  # Characters that are added to each text.

    def __post_init__(self):
        self.name = f"{self.key.column.removeprefix('v_')}_key_{self.size}"
        self.columns = {"k": self.key} | {one.column: one for one in self.values}
        deleted, changed = self.size // 2, self.size // 2 + self.size // 8
        self.deleted, self.changed = range(deleted), range(changed, self.size)
        self.added = range(self.size, min(self.size + changed, self.key.count))

    def __str__(self):
        return f"{self.name}, by {self.mode}"

    def _rows(self, numbers, changed):
        cells = [f"key_{self.key.column} AS k"]
        for place, one in enumerate(self.values):
            is_changed = f"i >= {changed.start} AND i < {changed.stop} AND i % {len(self.values)} = {place}"
            padding = f" || repeat('~', {self.padding})" if one.name == "text" else ""
            cells.append(f"if({is_changed}, next_{one.column}, {one.column}){padding} AS {one.column}")
        return f"SELECT i, {', '.join(cells)} FROM pool WHERE i >= {numbers.start} AND i < {numbers.stop}"

    def make(self, bench):
        """In `bench`, a DuckDB connection that has the pool. The properties below are relations of it."""
        bench.execute(f"CREATE TABLE {self.name}_v1 AS {self._rows(range(self.size), range(0))}")
        later = range(self.deleted.stop, self.added.stop)
        bench.execute(f"CREATE TABLE {self.name}_v2 AS {self._rows(later, self.changed)}")

    def _where(self, version, condition="true"):
        return f"(SELECT * EXCLUDE (i) FROM {self.name}_v{version} WHERE {condition})"

    @property
    def before(self):
        return self._where(1)

    @property
    def after(self):
        return self._where(2)

    @property
    def deletes(self):
        return self._where(1, f"i < {self.deleted.stop}")

    @property
    def upserts(self):
        return self._where(2, f"i >= {self.changed.start}")

    @property
    def closed_versions(self):
        return self._where(1, f"i < {self.deleted.stop} OR i >= {self.changed.start}")

    def texts(self, rows, spell=Type.spelt):
        """The query for the rows' text forms."""
        return f"SELECT {', '.join(f'{spell(one, name)} AS {name}' for name, one in self.columns.items())} FROM {rows}"


def tables_of(types, pair, turn, modes, large_sizes):
    """One for each type, which is its key, and an empty one. Which key meets which size goes by the number of the pair.

    Most have a third of the types as values. In three turns each table is written in each mode, and each type is a value at each size.
    """
    roomy = [one for one in types if one.count >= 60_000]
    first = pair % len(roomy)
    keys = roomy[first:] + roomy[:first] + [one for one in types if one not in roomy]
    sizes = [*large_sizes, 300, *[100] * (len(keys) - len(large_sizes) - 1)]
    tables = []
    for number, (key, size) in enumerate([*zip(keys, sizes, strict=True), (keys[0], 0)]):
        # Only narrow rows fill a batch by their number, and only bulky ones by their bytes.
        values = types if size in (*SIZES[:2], 300) else types[(turn + number) % 3 :: 3]
        padding = BATCH_BYTES // 200 if size == 300 else 0
        tables.append(
            Table(
                key,
                values,
                min(size, key.count),
                modes[(turn + number + number // 3 + pair) % len(modes)],
                padding,
            )
        )
    return tables
