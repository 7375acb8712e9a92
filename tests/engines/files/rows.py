"""Puts the rows of any engine into one form, in which equal values are equal."""

from itertools import pairwise
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyiceberg import types as t
from pyiceberg.schema import Schema

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def plain_rows(rows: pa.Table, schema: Schema) -> list[str]:
    """Each row's values in the columns of `schema`, as text, in sorted order."""
    columns = [plain(rows[one.name], one.field_type) for one in schema.fields]
    return sorted(repr(row) for row in zip(*columns, strict=True))


def plain(values: pa.Array | pa.ChunkedArray, kind: t.IcebergType) -> list[Any]:
    """Dates are days, times are nanoseconds, a UUID is its bytes, and a struct or a map is a tuple."""
    if isinstance(values, pa.ChunkedArray):
        return [value for chunk in values.chunks for value in plain(chunk, kind)]
    if isinstance(values, pa.ExtensionArray):
        return plain(values.storage, kind)
    if pa.types.is_null(values.type):
        return [None] * len(values)

    if isinstance(kind, t.StructType):
        fields = [plain(values.field(at), one.field_type) for at, one in enumerate(kind.fields)]
        return _unless_null(values, list(zip(*fields, strict=True)))
    if isinstance(kind, t.ListType | t.MapType):
        if isinstance(kind, t.ListType):
            items = plain(values.values, kind.element_type)
        else:
            keys = plain(values.values.field(0), kind.key_type)
            items = list(zip(keys, plain(values.values.field(1), kind.value_type), strict=True))
        return _unless_null(values, [items[start:end] for start, end in pairwise(values.offsets.to_pylist())])

    if pa.types.is_temporal(values.type):
        numbers = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64()).to_pylist()
        factor = NANOS[values.type.unit] if hasattr(values.type, "unit") else 1
        return [number and number * factor for number in numbers]
    if isinstance(kind, t.UUIDType):
        return [UUID(value).bytes if isinstance(value, str) else value for value in values.to_pylist()]
    return list(values.to_pylist())


def _unless_null(array: pa.Array, values: list[Any]) -> list[Any]:
    return [value if valid else None for value, valid in zip(values, array.is_valid().to_pylist(), strict=True)]


def first_difference(ours: list[str], theirs: list[str]) -> str:
    only_ours, only_theirs = sorted(set(ours) - set(theirs)), sorted(set(theirs) - set(ours))
    return f"{len(ours)} rows against {len(theirs)}\n  only here:  {only_ours[:1]}\n  only there: {only_theirs[:1]}"
