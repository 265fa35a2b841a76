"""The extended types, with values for each row number, and the one form in which values of them are compared."""

import datetime
import json
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal

import pyarrow as pa

TEXTS = ["", " ", "NULL", "null", 'a "b"', "c\\d", "{e,f}", "é🔥", "g\nh\ti"]
# Only one zero, since DuckDB's compression takes neighbouring zeros for equal, whatever their signs.
FLOATS = [math.nan, math.inf, 1e23, -0.0, 1e15, 1e-5, 0.1, 33554450.0, 1234567.0]
START = datetime.datetime(1969, 12, 31, 23)
EXACT = Context(prec=99)


@dataclass(frozen=True)
class Extended:
    name: str  # As a manifest spells it.
    arrow: pa.DataType
    make: Callable
    postgres: str = ""  # Its type there, if it has one.

    def value(self, i):
        return None if i % 7 == 3 else self.make(i)


def some(make):
    """A list of none to three, of which some are NULL. No two neighbours are equal."""
    return lambda i: [None if (i + n) % 5 == 0 else make(i + n) for n in range(i % 4)]


def text(i):
    return TEXTS[i % 20] if i % 20 < len(TEXTS) else f"row {i}"


def number(i):
    return FLOATS[i % 23] if i % 23 < len(FLOATS) else (i - 50.3) / 7e3 * 10 ** (i % 19)


def moment(i):
    return START + datetime.timedelta(microseconds=i * 61000500)


def listed(name, arrow, make, postgres):
    return Extended(f"list({name})", pa.list_(arrow), some(make), f"{postgres}[]")


POINT = pa.struct([("a", pa.int32()), ("b c", pa.string()), ("at", pa.list_(pa.timestamp("us")))])
POINT_NAME = 'struct(a integer, "b c" text, at list(timestamp))'


def point(i):
    return {"a": None if i % 5 == 0 else i, "b c": text(i), "at": some(moment)(i)}


EXTENDED = [
    listed("integer", pa.int32(), lambda i: i - 9, "integer"),
    listed("boolean", pa.bool_(), lambda i: i % 3 == 0, "boolean"),
    listed("text", pa.string(), text, "text"),
    listed("double", pa.float64(), number, "float8"),
    listed("float", pa.float32(), lambda i: struct.unpack("f", struct.pack("f", number(i)))[0], "real"),
    listed("decimal(9,2)", pa.decimal128(9, 2), lambda i: Decimal(i - 50) / 4, "numeric(9,2)"),
    listed("binary", pa.binary(), lambda i: bytes([0, i % 256, 92])[: i % 4], "bytea"),
    listed("date", pa.date32(), lambda i: datetime.date.fromordinal(1 + i * 9), "date"),
    listed(
        "timestamptz",
        pa.timestamp("us", "UTC"),
        lambda i: moment(i).replace(tzinfo=datetime.UTC),
        "timestamptz",
    ),
    Extended("list(list(bigint))", pa.list_(pa.list_(pa.int64())), some(some(lambda i: i << 40))),
    Extended(POINT_NAME, POINT, point),
    Extended(f"list({POINT_NAME})", pa.list_(POINT), some(point)),
    Extended(
        "map(text, double)",
        pa.map_(pa.string(), pa.float64()),
        lambda i: [(text(i + n), number(i)) for n in range(i % 3)],
    ),
    Extended(
        f"map(integer, {POINT_NAME})", pa.map_(pa.int32(), POINT), lambda i: [(i, point(i)), (-i - 1, None)]
    ),
    Extended("timestamp_ns", pa.timestamp("ns"), lambda i: (i - 50) * 61000007001),
    Extended("timestamptz_ns", pa.timestamp("ns", "UTC"), lambda i: (i - 50) * 61000007001),
    Extended("time_ns", pa.time64("ns"), lambda i: i * 40001001),
    Extended(
        "decimal(50,10)", pa.decimal256(50, 10), lambda i: EXACT.scaleb(Decimal((i - 50) * (10**43 + 7)), -10)
    ),
    # A month is not 30 days, nor a day 24 hours.
    Extended(
        "interval",
        pa.month_day_nano_interval(),
        lambda i: [(1, 0, 0), (0, 30, 0), (0, 0, 720 * 3600 * 10**9), (i - 99, 40 - i, (i - 77) * 1001000)][
            i % 4
        ],
        "interval",
    ),
]


def nanos_in(spelt):
    whole, _, fraction = spelt.removesuffix("Z").removesuffix("+00:00").removesuffix("+00").partition(".")
    time = datetime.datetime.fromisoformat(whole if " " in whole else f"1970-01-01 {whole}")
    return (time - datetime.datetime(1970, 1, 1)) // datetime.timedelta(seconds=1) * 10**9 + int(
        fraction.ljust(9, "0")
    )


def interval_in(spelt):
    months = days = nanos = 0
    words = iter(spelt.split())
    for word in words:
        if ":" in word:
            hours, minutes, seconds = word.lstrip("+-").split(":")
            nanos = int((int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)) * 10**9) * (
                -1 if word[0] == "-" else 1
            )
        elif (unit := next(words)).startswith("day"):
            days = int(word)
        else:
            months += int(word) * (12 if unit.startswith("year") else 1)
    return months, days, nanos


def comparable(value, kind):
    """`value` is as a program reads it: typed, or as its text form."""
    types, is_text = pa.types, isinstance(value, str)
    if value is None:
        return None
    if types.is_nested(kind) and is_text:
        value = json.loads(value, parse_float=str, parse_int=str)
    if types.is_map(kind):
        pairs = value.items() if isinstance(value, dict) else value
        return sorted((comparable(key, kind.key_type), comparable(one, kind.item_type)) for key, one in pairs)
    if types.is_list(kind):
        return [comparable(one, kind.value_type) for one in value]
    if types.is_struct(kind):
        return {field.name: comparable(value[field.name], field.type) for field in kind}
    if types.is_floating(kind):
        return (
            "nan"
            if math.isnan(float(value))
            else struct.pack("f" if types.is_float32(kind) else "d", float(value))
        )
    if types.is_interval(kind):
        return interval_in(value) if is_text else tuple(value)
    if types.is_timestamp(kind) or types.is_time(kind):
        return value if isinstance(value, int) else nanos_in(str(value))
    if types.is_binary(kind):
        return value if is_text else bytes(value).hex()
    if types.is_integer(kind) or types.is_decimal(kind):
        return Decimal(value)
    return value if types.is_boolean(kind) else str(value)
