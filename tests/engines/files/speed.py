"""Times a copy of the flights beside pyarrow's, on one core, and measures the memory of copying a file of 2 GB.

Both read a table's one file from the local disk, and write it anew with the same codec and level.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet
from pyiceberg.table import Table

from files import tool
from support.engines.pyiceberg import PyIceberg
from support.flights import load_flights
from support.gateway import run_gateway

ROUNDS, REPEATS, LARGE_BYTES = 7, 10, 2 * 10**9
CODECS = {"zstd": 3, "snappy": None}


def table_of(engine: PyIceberg, name: str, parts: Iterator[pa.Table], codec: str, group: int) -> tuple[Table, Path]:
    first = next(parts)
    properties = {"write.parquet.compression-codec": codec}
    table = engine.catalog.create_table(("default", name), first.schema, properties=properties)
    file = Path(table.location().removeprefix("file://")) / "original.parquet"
    with parquet.ParquetWriter(file, first.schema, compression=codec, compression_level=CODECS[codec]) as writer:
        writer.write_table(first, row_group_size=group)
        for part in parts:
            writer.write_table(part, row_group_size=group)
    table.add_files([f"file://{file}"])
    return table, file


def copy_with_icefront(table: Table) -> tuple[float, int]:
    """Returns its seconds, with the start of its process, and its peak memory in bytes."""
    loaded = json.dumps({"metadata": json.loads(table.metadata.model_dump_json())}).encode()
    began = time.monotonic()
    child = subprocess.run(["/usr/bin/time", "-f", "%M", *tool.command("copy")], input=loaded, capture_output=True)
    seconds = time.monotonic() - began
    child.check_returncode()
    for file in Path(table.location().removeprefix("file://")).glob("data/*"):
        file.unlink()
    return seconds, int(child.stderr) * 1024


def copy_with_pyarrow(file: Path, codec: str) -> float:
    began, source, target = time.monotonic(), parquet.ParquetFile(file), file.with_name("copy.parquet")
    with parquet.ParquetWriter(target, source.schema_arrow, compression=codec, compression_level=CODECS[codec]) as out:
        for group in range(source.num_row_groups):
            out.write_table(source.read_row_group(group, use_threads=False))
    # icefront's files are durable once they are written.
    with target.open("rb") as written:
        os.fsync(written.fileno())
    return time.monotonic() - began


def noise(flights: pa.Table) -> Iterator[pa.Table]:
    """The flights, each with 1 kB that does not compress."""
    for _ in range(LARGE_BYTES // (len(flights) * 1000) + 1):
        column = pa.FixedSizeBinaryArray.from_buffers(
            pa.binary(1000), len(flights), [None, pa.py_buffer(os.urandom(len(flights) * 1000))]
        )
        yield flights.append_column("noise", column.cast(pa.binary()))


def main() -> None:
    flights = load_flights()
    with tempfile.TemporaryDirectory() as folder, run_gateway(Path(folder), None) as gateway:
        engine = PyIceberg(gateway.settings())
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for codec in CODECS:
            table, file = table_of(engine, codec, iter([flights] * REPEATS), codec, len(flights))
            rounds = [(copy_with_icefront(table)[0], copy_with_pyarrow(file, codec)) for _ in range(ROUNDS)]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            figures = f"icefront {ours:.2f} s, pyarrow {theirs:.2f} s, ratio {ours / theirs:.2f}"
            print(f"{codec}, {len(flights) * REPEATS:,} rows in {file.stat().st_size / 1e6:.0f} MB: {figures}")

        table, file = table_of(engine, "large", noise(flights), "zstd", len(flights))
        seconds, memory = copy_with_icefront(table)
        print(f"a file of {file.stat().st_size / 1e9:.2f} GB: {seconds:.1f} s, and {memory / 1e6:.0f} MB of memory")


if __name__ == "__main__":
    main()
