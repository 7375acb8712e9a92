"""Checks what a snapshot's manifests say against what its files hold."""

import io
import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import parquet
from pyiceberg import types as t
from pyiceberg.conversions import from_bytes, to_bytes
from pyiceberg.manifest import DataFile, ManifestFile
from pyiceberg.table import Table

from files.rows import plain


def has_partitions_in_nanos(table: Table) -> bool:
    """PyIceberg cannot read the manifests of such a table."""
    fields = [field for spec in table.specs().values() for field in spec.partition_type(table.schema()).fields]
    return any(isinstance(field.field_type, t.TimestampNanoType | t.TimestamptzNanoType) for field in fields)


def check_statistics(table: Table) -> None:
    snapshot = table.current_snapshot()
    assert snapshot
    for manifest in snapshot.manifests(table.io):
        files = [entry.data_file for entry in manifest.fetch_manifest_entry(table.io)]
        assert manifest.manifest_length == len(table.io.new_input(manifest.manifest_path))
        assert (manifest.added_files_count, manifest.existing_files_count) == (len(files), 0)
        assert manifest.added_rows_count == sum(file.record_count for file in files)
        _check_partitions(table, manifest, files)
        for file in files:
            _check_file(table, file)


def _check_partitions(table: Table, manifest: ManifestFile, files: list[DataFile]) -> None:
    fields = table.specs()[manifest.partition_spec_id].partition_type(table.schema()).fields
    for at, (field, summary) in enumerate(zip(fields, manifest.partitions or [], strict=True)):
        values = [file.partition[at] for file in files]
        assert summary.contains_null == (None in values)
        assert summary.contains_nan == any(map(_is_nan, values))
        known = [value for value in values if value is not None and not _is_nan(value)]
        if not known:
            assert (summary.lower_bound, summary.upper_bound) == (None, None)
            continue
        for bound, end in [(summary.lower_bound, min(known)), (summary.upper_bound, max(known))]:
            kind: Any = field.field_type
            assert bound is not None
            assert from_bytes(kind, bound) == from_bytes(kind, to_bytes(kind, end)), field


def _check_file(table: Table, file: DataFile) -> None:
    with table.io.new_input(file.file_path).open() as stream:
        contents = stream.read()
    rows = parquet.read_table(io.BytesIO(contents))
    assert (file.file_size_in_bytes, file.record_count) == (len(contents), len(rows))

    for column in table.schema().fields:
        for field, values in _leaves(column, rows[column.name].combine_chunks()):
            id, kind = field.field_id, field.field_type
            known = [value for value in plain(values, kind) if value is not None and not _is_nan(value)]
            assert (file.value_counts[id], file.null_value_counts[id]) == (len(rows), values.null_count), field
            assert file.column_sizes[id] > 0
            if isinstance(kind, t.FloatType | t.DoubleType):
                assert file.nan_value_counts[id] == len(rows) - values.null_count - len(known), field
            _check_bounds(kind, known, (file.lower_bounds or {}).get(id), (file.upper_bounds or {}).get(id))


def _check_bounds(kind: Any, values: list[Any], lower: bytes | None, upper: bytes | None) -> None:
    if not values:
        assert (lower, upper) == (None, None), kind
        return

    def decode(bound: bytes) -> Any:
        value = bound if isinstance(kind, t.UUIDType) else from_bytes(kind, bound)
        in_micros = isinstance(kind, t.TimeType | t.TimestampType | t.TimestamptzType)
        return value * 1000 if in_micros else value

    least, most = min(values), max(values)
    is_cut = isinstance(kind, t.StringType | t.BinaryType)
    assert lower is not None
    assert decode(lower) == (least[:16] if is_cut else least), kind
    if not is_cut or len(most) <= 16:
        assert upper is not None
        assert decode(upper) == most, kind
    elif upper is None:
        assert set(most[:16]) in [{"\U0010ffff"}, {0xFF}]
    else:
        assert decode(upper) > most
        assert most.startswith(decode(upper)[:-1])
        assert len(decode(upper)) <= 16


def _leaves(field: t.NestedField, values: pa.Array) -> Iterator[tuple[t.NestedField, pa.Array]]:
    """The fields that have one value for each row. A null struct makes all of its own null."""
    if isinstance(field.field_type, t.StructType):
        for inner, inner_values in zip(field.field_type.fields, values.flatten(), strict=True):
            yield from _leaves(inner, inner_values)
    elif field.field_type.is_primitive:
        yield field, values


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
