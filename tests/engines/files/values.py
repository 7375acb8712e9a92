"""Random Iceberg schemas, and random rows for them."""

import math
from dataclasses import dataclass, field
from decimal import Context, Decimal
from itertools import count
from random import Random
from typing import Any

import pyarrow as pa
from pyiceberg import types as t
from pyiceberg.schema import Schema

NAMES = ["a", "b", "total", "región", "地区", "two words", "Mixed", "9th", "x-y"]
TEXTS = ["", "a", "eu", "us", "é" * 20, "0123456789abcde地区", "a/b=c %2F", "\U0010ffff" * 17, "z" * 300]
FLOATS = [0.0, -0.0, 1.5, -2.25, 2.0**100, math.inf, -math.inf, math.nan]
MICROS_A_DAY = 86_400_000_000


@dataclass
class Schemas:
    """Makes types and names. No name is used twice, and the catalog gives the fields their real ids."""

    random: Random
    version: int
    numbers: Any = field(default_factory=lambda: count(2))

    def schema(self) -> Schema:
        columns = [self.field(depth=0) for _ in range(self.random.randint(2, 6))]
        return Schema(t.NestedField(1, "id", t.LongType(), required=False), *columns)

    def name(self) -> str:
        return f"{self.random.choice(NAMES)}{next(self.numbers)}"

    def field(self, depth: int) -> t.NestedField:
        return t.NestedField(next(self.numbers), self.name(), self.type(depth), required=self.random.random() < 0.1)

    def type(self, depth: int) -> t.IcebergType:
        shape = self.random.random() if depth < 3 else 1.0
        number = next(self.numbers)
        if shape < 0.14:
            return t.StructType(*(self.field(depth + 1) for _ in range(self.random.randint(1, 3))))
        if shape < 0.22:
            return t.ListType(number, self.type(depth + 1), element_required=False)
        if shape < 0.28:
            key = self.random.choice([t.StringType(), t.IntegerType()])
            return t.MapType(number, key, next(self.numbers), self.type(depth + 1), value_required=False)
        return self.primitive()

    def primitive(self) -> t.PrimitiveType:
        precision = self.random.choice([1, 4, 9, 10, 18, 19, 38])
        common: list[t.PrimitiveType] = [
            *(t.BooleanType(), t.IntegerType(), t.LongType(), t.FloatType(), t.DoubleType(), t.DateType()),
            *(t.TimestampType(), t.TimestamptzType(), t.StringType(), t.StringType(), t.BinaryType()),
            t.DecimalType(precision, self.random.randint(0, precision - 1)),
        ]
        # Each of these keeps some engine from writing or reading the table.
        rare: list[t.PrimitiveType] = [t.UUIDType(), t.UUIDType(), t.FixedType(3), t.FixedType(20), t.TimeType()]
        if self.version >= 3:
            rare.append(t.TimestampNanoType())
        return self.random.choice(rare if self.random.random() < 0.08 else common)


def random_value(random: Random, kind: t.IcebergType, required: bool = False) -> Any:
    """Dates and times are numbers of their unit, and a UUID is its bytes."""
    if not required and random.random() < 0.15:
        return None
    match kind:
        case t.StructType():
            return {one.name: random_value(random, one.field_type, one.required) for one in kind.fields}
        case t.ListType():
            return [random_value(random, kind.element_type) for _ in range(random.randint(0, 3))]
        case t.MapType():
            keys = dict.fromkeys(random_value(random, kind.key_type, True) for _ in range(random.randint(0, 3)))
            return [(key, random_value(random, kind.value_type)) for key in keys]
        case t.BooleanType():
            return random.random() < 0.5
        case t.IntegerType():
            return random.choice([0, 1, -1, 7, 100, 2**31 - 1, -(2**31) + 100])
        case t.LongType():
            return random.choice([0, 1, -1, 7, 2**53 + 1, 2**63 - 1, -(2**63) + 100])
        case t.FloatType() | t.DoubleType():
            return random.choice(FLOATS)
        case t.DecimalType():
            most = 10**kind.precision - 1
            digits = random.choice([0, 1, -1, most, -most // 2, min(most, 128)])
            return Decimal(digits).scaleb(-kind.scale, Context(prec=38))
        case t.DateType():
            return random.choice([0, -1, 19_000, 19_001, 20_500, -25_000])
        case t.TimeType():
            return random.choice([0, 1, 45_296_789_012, MICROS_A_DAY - 1])
        case t.TimestampType() | t.TimestamptzType() | t.TimestampNanoType():
            return random.choice([0, -1, 1_700_000_000_123_456, 1_700_003_600_000_000, -2_000_000_000_000_001])
        case t.StringType():
            return random.choice(TEXTS)
        case t.UUIDType():
            return bytes([random.choice([0, 0x7F, 0x80, 0xFF])]) + bytes(range(15))
        case t.FixedType():
            return bytes([random.choice([0, 0x7F, 0x80, 0xFF])]) * len(kind)
    return random.choice([b"", b"\x00", b"abc", b"\xff" * 20, bytes(range(40))])


def arrow_type(kind: t.IcebergType) -> pa.DataType:
    """With no field ids."""
    match kind:
        case t.StructType():
            return pa.struct([pa.field(one.name, arrow_type(one.field_type), not one.required) for one in kind.fields])
        case t.ListType():
            return pa.list_(pa.field("element", arrow_type(kind.element_type)))
        case t.MapType():
            return pa.map_(arrow_type(kind.key_type), arrow_type(kind.value_type))
        case t.DecimalType():
            return pa.decimal128(kind.precision, kind.scale)
        case t.FixedType():
            return pa.binary(len(kind))
    return {
        "boolean": pa.bool_(),
        "int": pa.int32(),
        "long": pa.int64(),
        "float": pa.float32(),
        "double": pa.float64(),
        "date": pa.date32(),
        "time": pa.time64("us"),
        "timestamp": pa.timestamp("us"),
        "timestamptz": pa.timestamp("us", "UTC"),
        "timestamp_ns": pa.timestamp("ns"),
        "string": pa.string(),
        "uuid": pa.binary(16),
        "binary": pa.binary(),
    }[str(kind)]


def random_rows(random: Random, schema: Schema, ids: range) -> pa.Table:
    rows = [random_value(random, schema.as_struct(), required=True) | {"id": id} for id in ids]
    return pa.Table.from_pylist(rows, pa.schema(arrow_type(schema.as_struct())))


def retyped(kind: pa.DataType, change: Any) -> pa.DataType:
    """The same nesting, with `change` applied to each primitive type."""
    if pa.types.is_struct(kind):
        return pa.struct([one.with_type(retyped(one.type, change)) for one in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, retyped(kind.item_type, change))
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(retyped(kind.value_type, change)))
    return change(kind)
