"""Every type that Weir has, with values that every connector can hold. Odder values have tests of their own."""

from dataclasses import dataclass


def literal(text):
    return "'" + text.replace("'", "''") + "'"


@dataclass(frozen=True)
class Type:
    name: str  # As a manifest spells it.
    formula: str  # DuckDB's SQL for the value number {i}. It gives no value twice, and none of the edges.
    edges: tuple[str, ...] = ()
    non_keys: tuple[str, ...] = ()  # More edges, which some database cannot have in a key.
    count: int = 2_000_000  # How many values the formula has.

    @property
    def kind(self):
        return self.name.partition("(")[0]

    @property
    def column(self):
        return "v_" + "".join(filter(str.isalnum, self.name))

    @property
    def sql(self):
        """The type in which it is compared. JSON and UUIDs must keep their very text."""
        return {"binary": "blob", "json": "text", "uuid": "text"}.get(self.name, self.name)

    def parsed(self, text):
        return f"unhex({text})" if self.kind == "binary" else f"CAST({text} AS {self.sql})"

    def spelt(self, value):
        return f"hex({value})" if self.kind == "binary" else f"CAST({value} AS text)"

    def _case(self, choice, edges, i):
        cases = "".join(f"WHEN {n} THEN {self.parsed(literal(edge))} " for n, edge in enumerate(edges))
        usual = f"CAST({self.formula.format(i=f'(({i}) % {self.count})')} AS {self.sql})"
        return f"CASE {choice} {cases}ELSE {usual} END" if edges else usual

    def key(self, i):
        """Distinct for each `i` below `count`. The edges are every third key, so some stay and some go."""
        return self._case(f"if({i} % 3 = 0, {i} // 3, -1)", self.edges, i)

    def value(self, i):
        """NULLs and edges come again and again, and no two neighbours are equal."""
        return f"if(({i}) % 7 = 3, NULL, {self._case(f'({i}) % 251', self.edges + self.non_keys, i)})"


def integer(name, bits, formula, count=2_000_000):
    return Type(name, formula, (str(-(2 ** (bits - 1))), str(2 ** (bits - 1) - 1)), count=count)


def decimal(digits, places, formula, count=2_000_000):
    most = "9" * (digits - places) + "." + "9" * places
    return Type(f"decimal({digits},{places})", formula, (most, "-" + most), count=count)


def moment(name, start, *edges):
    return Type(name, f"{name} '{start}' + to_microseconds({{i}} * 61000007)", edges)


# Each third of the list is about as wide as the others; see `tables_of`.
TYPES = [
    Type("boolean", "{i} = 1", count=2),
    integer("tinyint", 8, "{i} - 125", 250),
    integer("smallint", 16, "{i} - 30000", 60_000),
    integer("integer", 32, "{i} * 1009 - 5045"),
    integer("bigint", 64, "{i} * 4000000000037 - 20000000000185"),
    Type("float", "({i} - 50.3) / 7", ("3.402823e38", "-1.1754944e-38", "0", "16777216", "1.2345678")),
    Type("double", "({i} - 50.3) / 7e3", ("1.7976931348623157e308", "-5e-324", "0", "0.30000000000000004")),
    decimal(9, 2, "({i} - 50) * 1.01"),
    decimal(18, 4, "({i} - 50) * 1234567.0001"),
    decimal(38, 10, "({i} - 50)::int * 123456789012345.0000000001"),
    Type(
        "text",
        "'row ' || {i}",
        ("", " ", "a", "A", "a ", "ä", "NULL", "\\N", "007", 'it\'s "so",\ta\\b\r\n🔥'),
        ("é" * 2500,),
    ),
    Type("json", """'["v' || {i} || '"]'""", ("{}", "[]"), ('{"é":["a \\"b\\"\\n",null,true],"a":{}}',)),
    Type(
        "uuid",
        "(md5({i}::text)[:12] || '4' || md5({i}::text)[14:16] || '8' || md5({i}::text)[18:])::uuid",
        ("00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"),
    ),
    Type("binary", "unhex(md5({i}::text)[:16])", ("", "00", "0000", "20", "ff005c27"), ("ff00" * 2500,)),
    Type("date", "DATE '1969-12-01' + {i}::int", ("0001-01-01", "9999-12-31", "1582-10-10")),
    Type("time", "TIME '00:00:01' + to_microseconds({i} * 40001)", ("00:00:00", "23:59:59.999999")),
    moment("timestamp", "1969-12-31 23:00:00", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"),
    moment("timestamptz", "2030-03-31 00:00:00Z", "1969-12-31 23:59:59.999999Z", "9999-12-31 00:00:00Z"),
]
