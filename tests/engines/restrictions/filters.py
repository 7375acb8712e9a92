"""A table of awkward values, and seeded filters over it."""

from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa

NAN, INFINITY = float("nan"), float("inf")
# Each column's type, the values that it has, and the literals that it is compared with.
COLUMNS: dict[str, tuple[pa.DataType, list[Any], list[str]]] = {
    "small": (pa.int32(), [0, -1, 7, 2**31 - 1], ["0", "-1", "6.5", "7", "2147483647", "3000000000", "-0.5"]),
    "big": (pa.int64(), [0, 7, -(2**63), 2**53 + 1], ["7", "9007199254740992", "9007199254740993", "-1", "7.0"]),
    "price": (
        pa.decimal128(9, 2),
        [Decimal(text) for text in ["0.00", "1.00", "1.01", "-1.01", "9999999.99"]],
        ["1", "1.005", "1.01", "-1.005", "0", "9999999.99", "10000000"],
    ),
    "ratio": (
        pa.float64(),
        [0.0, -0.0, 0.1, NAN, INFINITY, -INFINITY, -2.5],
        ["0", "0.1", "-2.5", "1e300", "'NaN'", "'Infinity'", "-0.0"],
    ),
    "single": (pa.float32(), [0.0, -0.0, 0.5, NAN, -2.5], ["0", "0.5", "-2.5", "'NaN'", "1"]),
    "word": (
        pa.string(),
        ["", "a", "A", "é", "e\u0301", "ß", "日本", "🙂", "\uff5e", "a%b", "a_b", "a\\b", "it's", "a\nb"],
        ["''", "'a'", "'é'", "'ß'", "'日本'", "'🙂'", "'\uff5e'", "'it''s'", "'a\\b'", "'Z'"],
    ),
    "flag": (pa.bool_(), [True, False], ["TRUE", "FALSE"]),
    "day": (
        pa.date32(),
        [date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)],
        ["'2024-02-29'", "DATE '1970-01-01'", "TIMESTAMP '2024-02-29 12:00:00'"],
    ),
    "local": (
        pa.timestamp("us"),
        [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 31, 2, 30), datetime(2024, 3, 31)],
        ["'2024-03-31 02:30:00'", "DATE '2024-03-31'", "TIMESTAMP '1969-12-31 23:59:59.999999'", "'1970-01-01'"],
    ),
    "instant": (
        pa.timestamp("us", "UTC"),
        [datetime(2024, 3, 31, hour, 30, tzinfo=UTC) for hour in [0, 1, 23]],
        ["'2024-03-31 02:30:00+01:00'", "'2024-03-31 01:30:00'", "'2024-04-01 05:00:00+05:30'", "DATE '2024-03-31'"],
    ),
}
PATTERNS = [
    "'a%'",
    "'_'",
    "'__'",
    "'%'",
    "'a_b'",
    "'%本'",
    "'a\\b'",
    "'a!%b' ESCAPE '!'",
    "'a!_%' ESCAPE '!'",
    "'%''%'",
]
OPERATORS = ["=", "<>", "!=", "<", "<=", ">", ">="]


def awkward_rows(random: Random, count: int) -> pa.Table:
    columns = {
        name: pa.array(random.choices([*values, None], k=count), kind) for name, (kind, values, _) in COLUMNS.items()
    }
    return pa.table({"id": pa.array(range(count), pa.int64()), **columns})


def random_filter(random: Random, depth: int = 2) -> str:
    if depth and random.random() < 0.6:
        one, other = random_filter(random, depth - 1), random_filter(random, depth - 1)
        return random.choice([f"({one} AND {other})", f"({one} OR {other})", f"NOT ({one})", f"{one} OR NOT {other}"])
    name = random.choice(list(COLUMNS))
    first, second = random.choices(COLUMNS[name][2], k=2)
    maybe_not, operator = random.choice(["", "NOT "]), random.choice(OPERATORS)
    return random.choice(
        [
            f"{name} {operator} {first}",
            f"{first} {operator} {name}",
            f"{name} {maybe_not}IN ({first}, {second}{random.choice(['', '', ', NULL'])})",
            f"{name} {maybe_not}BETWEEN {first} AND {second}",
            f"{name} IS {maybe_not}NULL",
            f"word {maybe_not}LIKE {random.choice(PATTERNS)}",
            random.choice([f"small {operator} big", f"ratio {operator} single", f"{maybe_not}flag"]),
        ]
    )
