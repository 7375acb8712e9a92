"""The rows that a table should have, by what was asked of its engines. It decides where they disagree."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from pyiceberg import types as t
from pyiceberg.schema import Schema

from files.rows import plain
from files.values import arrow_type

Row = dict[int, Any]
"""Plain values by field id. A struct is such a mapping too."""


class Model:
    def __init__(self) -> None:
        self._rows: dict[int, Row] = {}
        self._deleted: set[int] = set()

    def add(self, rows: pa.Table, schema: Schema, like: int | None = None) -> None:
        """The columns that `rows` lacks are as in the row with the id `like`."""
        for id, row in zip(rows["id"].to_pylist(), _by_field_id(rows, schema), strict=True):
            self._rows[id] = row if like is None else self._whole(like, schema) | row

    def delete(self, ids: Iterable[int]) -> None:
        self._deleted.update(ids)

    def delete_by_key(self, among: list[int], keys: pa.Table, schema: Schema) -> None:
        for key in _by_field_id(keys, schema):
            self.delete(id for id in among if self._whole(id, schema) | key == self._whole(id, schema))

    def plain_rows(self, schema: Schema) -> list[str]:
        live = (row for id, row in self._rows.items() if id not in self._deleted)
        return sorted(repr(_project(row, schema.as_struct())) for row in live)

    def _whole(self, id: int, schema: Schema) -> Row:
        return {one.field_id: self._rows[id].get(one.field_id, _default(one)) for one in schema.fields}


def _by_field_id(rows: pa.Table, schema: Schema) -> list[Row]:
    kind = t.StructType(*map(schema.find_field, rows.column_names))
    columns = [plain(rows[one.name], one.field_type) for one in kind.fields]
    return [_label(row, kind) for row in zip(*columns, strict=True)]


def _label(value: Any, kind: t.IcebergType) -> Any:
    """Gives the values in each struct their field ids."""
    if value is None:
        return None
    if isinstance(kind, t.StructType):
        return {one.field_id: _label(item, one.field_type) for one, item in zip(kind.fields, value, strict=True)}
    if isinstance(kind, t.ListType):
        return [_label(item, kind.element_type) for item in value]
    if isinstance(kind, t.MapType):
        return [(key, _label(item, kind.value_type)) for key, item in value]
    return value


def _project(value: Any, kind: t.IcebergType) -> Any:
    """Makes a labelled value plain again, in the shape that its type has now."""
    if value is None:
        return None
    if isinstance(kind, t.StructType):
        return tuple(_project(value.get(one.field_id, _default(one)), one.field_type) for one in kind.fields)
    if isinstance(kind, t.ListType):
        return [_project(item, kind.element_type) for item in value]
    if isinstance(kind, t.MapType):
        return [(key, _project(item, kind.value_type)) for key, item in value]
    return value


def _default(field: t.NestedField) -> Any:
    if field.initial_default is None:
        return None
    return plain(pa.array([field.initial_default], arrow_type(field.field_type)), field.field_type)[0]
