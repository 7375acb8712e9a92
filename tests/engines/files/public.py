"""Reads other projects' test files, and compares the rows with DuckDB's, and for a bare Parquet file with pyarrow's.

    tests/engines/run public CHECKOUT_OF_DUCKDB_ICEBERG CHECKOUT_OF_PARQUET_TESTING

It fails if icefront gives rows that no peer gives, or refuses what DuckDB reads and Iceberg's types can hold.
"""

import gzip
import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyarrow import parquet
from pyiceberg import types as t
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import DataFile, ManifestEntry, ManifestEntryStatus, write_manifest, write_manifest_list
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema, assign_fresh_schema_ids
from pyiceberg.typedef import Record

from files import tool
from files.rows import first_difference, plain_rows
from support import installed

Peers = dict[str, Callable[[], pa.Table]]


def query(sql: str, *parameters: str) -> pa.Table:
    """In a process of its own, since some of the tables make DuckDB abort."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_query, sql, *parameters).result()


def _query(sql: str, *parameters: str) -> pa.Table:
    with duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}) as db:
        for extension in ["avro", "iceberg"]:
            db.load_extension(str(installed.duckdb_extension(extension)))
        db.execute("SET memory_limit = '6GB'; SET arrow_large_buffer_size = true")
        return db.execute(sql, list(parameters)).to_arrow_table()


def judge(loaded: Any, schema: Schema, peers: Peers, folder: Path | None = None) -> tuple[str, str]:
    """Returns an outcome, which is in capitals if it is a fault, and its details."""
    theirs = {}
    for name, read in peers.items():
        try:
            rows = read()
        except (duckdb.Error, BrokenProcessPool, pa.ArrowException, OSError, KeyError, UnicodeError):
            continue
        # DuckDB numbers the names that differ only by letter case.
        if rows.num_columns == len(schema.fields):
            rows = rows.rename_columns([one.name for one in schema.fields])
        # Iceberg's types cannot hold a null in a required column.
        if not any(one.required and rows[one.name].null_count for one in schema.fields):
            theirs[name] = plain_rows(rows, schema)
    try:
        ours = plain_rows(tool.read_rows(loaded, moved_to=folder), schema)
    except tool.RefusedError as error:
        return "REFUSED" if any("duckdb" in name for name in theirs) else "refused, and not read by DuckDB", str(error)
    agreeing = [name for name, rows in theirs.items() if rows == ours]
    if agreeing or not theirs:
        return f"same as {' and '.join(agreeing)}" if agreeing else "read, and by no peer", ""
    return "WRONG", first_difference(ours, next(iter(theirs.values())))[:600]


def as_long(text: str) -> int:
    """Two of the tables have snapshot ids past 63 bits, which no catalog would take."""
    return (int(text) + 2**63) % 2**64 - 2**63


def expected_rows(test: Path) -> pa.Table:
    """DuckDB's release gets one table wrong. The test that came with its fix gives the rows."""
    rows = [line.split("\t") for line in test.read_text().split("----")[1].strip().splitlines()]
    return pa.Table.from_pylist([{"part": int(part), "key": int(key), "val": val} for part, key, val in rows])


def iceberg_tables(checkout: Path) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each metadata file that has a snapshot. The tables' paths are relative to the checkout."""
    os.chdir(checkout)
    for file in sorted(Path("data/persistent").rglob("*.metadata.json")):
        contents = file.read_bytes()
        metadata = json.loads(gzip.decompress(contents) if ".gz." in file.name else contents, parse_int=as_long)
        if metadata.get("current-snapshot-id") in [None, -1]:
            continue
        schemas = [one for one in metadata.get("schemas", []) if one["schema-id"] == metadata.get("current-schema-id")]
        fields = (schemas or [metadata["schema"]])[0]["fields"]
        schema = Schema.model_validate_json(json.dumps({"fields": fields}, default=str))
        codec = "gzip" if ".gz." in file.name else "none"
        folder, version = file.parent.parent, file.name.removesuffix(".metadata.json").removesuffix(".gz")
        if folder.as_posix() in metadata["location"] and "://" not in metadata["location"]:
            scan = partial(query, "FROM iceberg_scan(?, metadata_compression_codec = ?)", str(file), codec)
        else:
            moved = "FROM iceberg_scan(?, version = ?, metadata_compression_codec = ?, allow_moved_paths = true)"
            scan = partial(query, moved, str(folder), version, codec)
        peers: Peers = {"duckdb": scan}
        if "equality_delete_cross_partition" in file.parts:
            peers["its test"] = partial(expected_rows, Path("test/sql/local/equality_delete_cross_partition.test"))
        yield str(file), judge({"metadata": metadata}, schema, peers, folder)


def iceberg_type(kind: pa.DataType) -> t.IcebergType:
    """The type that an import would give a column. Raises KeyError if Iceberg has none."""
    if isinstance(kind, pa.BaseExtensionType):
        return iceberg_type(kind.storage_type)
    if pa.types.is_struct(kind):
        return t.StructType(*(t.NestedField(at + 1, one.name, iceberg_type(one.type)) for at, one in enumerate(kind)))
    if pa.types.is_map(kind):
        return t.MapType(1, iceberg_type(kind.key_type), 2, iceberg_type(kind.item_type), value_required=False)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return t.ListType(1, iceberg_type(kind.value_type), element_required=False)
    if pa.types.is_decimal(kind):
        return t.DecimalType(kind.precision, kind.scale)
    if pa.types.is_fixed_size_binary(kind):
        return t.FixedType(kind.byte_width)
    if pa.types.is_timestamp(kind):
        return t.TimestampNanoType() if kind.unit == "ns" else t.TimestampType()
    if pa.types.is_integer(kind):
        return t.LongType()
    others: dict[str, t.IcebergType] = {
        **{"halffloat": t.FloatType(), "float": t.FloatType(), "double": t.DoubleType(), "bool": t.BooleanType()},
        **{"string": t.StringType(), "large_string": t.StringType(), "binary": t.BinaryType()},
        **{"date32[day]": t.DateType(), "null": t.IntegerType()},
    }
    return others[str(kind)]


def table_of(file: Path, schema: Schema, folder: str) -> Any:
    """A table that has imported one file. It has the file's own field ids, if there are any."""
    io, spec = PyArrowFileIO(), UNPARTITIONED_PARTITION_SPEC
    described: dict[str, Any] = {
        "file_path": str(file),
        "file_format": "PARQUET",
        "record_count": 1,
        "file_size_in_bytes": 1,
    }
    data = DataFile.from_args(content=0, partition=Record(), **described)
    with write_manifest(2, spec, schema, io.new_output(f"{folder}/manifest.avro"), 1, "null") as manifest:
        manifest.add_entry(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=1, data_file=data))
    with write_manifest_list(2, io.new_output(f"{folder}/list.avro"), 1, None, 1, "null") as manifests:
        manifests.add_manifests([manifest.to_manifest_file()])
    metadata = {
        "format-version": 2,
        "schema": json.loads(schema.model_dump_json()),
        "properties": {"schema.name-mapping.default": schema.name_mapping.model_dump_json()},
        "current-snapshot-id": 1,
        "snapshots": [{"snapshot-id": 1, "manifest-list": f"{folder}/list.avro"}],
    }
    return {"metadata": metadata}


def with_file_ids(schema: Schema, file: Path) -> Schema:
    """Gives the columns the field ids that the file has for them."""
    given = {one.name: int((one.metadata or {}).get(b"PARQUET:field_id", -1)) for one in parquet.read_schema(file)}
    if -1 in given.values():
        return schema
    return Schema(*(one.model_copy(update={"field_id": given[one.name]}) for one in schema.fields))


def noted_timestamps(notes: Path) -> pa.Table:
    """One file has a year that both peers get wrong. The notes beside it give its values."""
    values = notes.read_text().split("they correspond to:")[1].split("```")[1]
    return pa.table({"a": pa.array(json.loads(f"[{values}]"), pa.timestamp("us"))})


def parquet_files(checkout: Path) -> Iterator[tuple[str, tuple[str, str]]]:
    for file in sorted((checkout / "data").rglob("*.parquet")):
        peers: Peers = {
            "duckdb": partial(query, "FROM read_parquet(?)", str(file)),
            "pyarrow": partial(parquet.read_table, file, coerce_int96_timestamp_unit="us"),
        }
        if file.stem == "int96_from_spark":
            peers["its notes"] = partial(noted_timestamps, file.with_suffix(".md"))
        try:
            columns = parquet.ParquetFile(file, coerce_int96_timestamp_unit="us").schema_arrow
            is_known_to_arrow = True
        except (pa.ArrowException, OSError):
            columns = query("FROM read_parquet(?) LIMIT 0", str(file)).schema
            is_known_to_arrow = False
        try:
            struct: Any = iceberg_type(pa.struct(columns))
        except KeyError as error:
            yield file.name, ("has a type that Iceberg lacks", str(error))
            continue
        schema = assign_fresh_schema_ids(Schema(*struct.fields))
        schema = with_file_ids(schema, file) if is_known_to_arrow else schema
        with tempfile.TemporaryDirectory() as folder:
            yield file.name, judge(table_of(file, schema, folder), schema, peers)


def main() -> None:
    duckdb_iceberg, parquet_testing = (Path(argument).resolve() for argument in sys.argv[1:])
    # One of the files has two values of a gigabyte each.
    os.environ["ICEFRONT_MAX_BYTES"] = "8 GiB"
    faults = 0
    for source in [iceberg_tables(duckdb_iceberg), parquet_files(parquet_testing)]:
        tally: Counter[str] = Counter()
        for name, (outcome, details) in source:
            tally[outcome] += 1
            faults += outcome.isupper()
            if not outcome.startswith("same"):
                print(f"{outcome}: {name}\n  {details}", flush=True)
        print(dict(tally), flush=True)
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
