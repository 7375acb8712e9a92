"""Measures maintenance: `tests/engines/run upkeep [stream] [spark] [growth] [loads]`. It needs Linux and wrk."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from maintenance.stream import ROWS_AN_APPEND, Lake, events, run_lake
from support.admin import Admin, log_in
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark, run_spark
from support.flights import assert_same_rows, load_flights
from support.gateway import Gateway, run_gateway
from support.jobs import NO_HISTORY, eventually, maintain, usage
from support.lake import User
from support.network import no_default_store

APPENDS, QUERIES = 1536, 41
FILES, ROWS_A_FILE, FILES_A_COMMIT, ROUNDS = 2000, 168, 200, 3
NAMES = (f"t{number}" for number in count())


def query_seconds(lake: Lake, tables: list[Table], rounds: int = QUERIES) -> list[float]:
    """Each query has a new connection, so that DuckDB has no file in its cache."""

    def query(table: Table) -> float:
        with closing(DuckDB(lake.gateway.settings())) as duckdb:
            began = time.monotonic()
            duckdb.sql(f"SELECT kind, sum(amount) FROM {duckdb.name(table)} GROUP BY kind")
            return time.monotonic() - began

    times = [[query(table) for table in tables] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def last_report(admin: Admin) -> Any:
    [job] = admin.get("/jobs", status="done", limit=1)["jobs"]
    return next(iter(job["result"]["tables"]), {})


def stream(folder: Path) -> None:
    streamed, whole = Table("default", "streamed"), Table("default", "whole")
    on, rows = ["main", *streamed], events(0, APPENDS * ROWS_AN_APPEND)

    def report(state: str) -> None:
        ours, theirs = query_seconds(lake, [streamed, whole])
        stored = lake.stored(streamed)
        times = f"a query takes {ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms, ratio {ours / theirs:.2f}"
        print(f"{state}: {times}; {len(stored)} files of {sum(stored.values()) / 1e6:.2f} MB", flush=True)

    # Only the grace is shortened, from a day.
    with run_lake(folder, {"ICEFRONT__MAINTENANCE__GRACE": "60s"}) as lake:
        lake.create(streamed)
        lake.admin.send("PUT", "/maintenance", {"on": on})
        began = time.monotonic()
        lake.stream(streamed, APPENDS)
        print(f"{APPENDS} appends in {time.monotonic() - began:.0f} s, and none failed", flush=True)
        with closing(DuckDB(lake.gateway.settings())) as duckdb:
            duckdb.create_table_as(whole, rows)

        eventually(lambda: usage(lake.admin, on), lambda seen: (seen["rows"], seen["manifests"]) == (len(rows), 1), 600)
        report("with all its history")
        lake.admin.send("PUT", "/maintenance", {"on": on, "keep": "0s"})
        eventually(lambda: last_report(lake.admin).get("snapshots_in_grace"), seconds=600)
        eventually(lambda: last_report(lake.admin).get("snapshots_in_grace") == 0, seconds=600)
        report("once that has expired")
        with closing(DuckDB(lake.gateway.settings())) as duckdb:
            assert_same_rows(duckdb.read(streamed), rows)


def table_of_files(gateway: Gateway, rows: pa.Table, files: int, rows_a_file: int = ROWS_A_FILE) -> Table:
    name = Table("default", next(NAMES))
    with closing(PyIceberg(gateway.settings())) as python:
        table = python.catalog.create_table(name, rows.schema)
        folder = Path(table.location().removeprefix("file://")) / "data"
        paths = [folder / f"{number}.parquet" for number in range(files)]
        for number, path in enumerate(paths):
            start = number * rows_a_file % (len(rows) - rows_a_file + 1)
            parquet.write_table(rows[start : start + rows_a_file], path, compression="zstd")
        for start in range(0, files, FILES_A_COMMIT):
            locations = [f"file://{path}" for path in paths[start : start + FILES_A_COMMIT]]
            table.add_files(locations, check_duplicate_files=False)
    return name


def child_process(word: str) -> Path:
    """The folder in /proc of the child that has `word` in its command."""
    children = [pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()]
    [found] = [Path("/proc", pid) for pid in children if word in Path("/proc", pid, "cmdline").read_text()]
    return found


def measure(process: Path, work: Callable[[Table], object], table: Table) -> tuple[float, float]:
    """Returns the work's seconds, and the process's peak memory meanwhile, in MB."""
    (process / "clear_refs").write_text("5")
    began = time.monotonic()
    work(table)
    seconds = time.monotonic() - began
    [peak] = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return seconds, int(peak) * 1024 / 1e6


def medians(rounds: list[tuple[float, float]]) -> tuple[float, float]:
    seconds, memory = zip(*rounds, strict=True)
    return statistics.median(seconds), statistics.median(memory)


@contextmanager
def compacting(folder: Path) -> Iterator[tuple[Gateway, Callable[[Table], tuple[float, float]]]]:
    """Yields a gateway, and a function that measures a whole job of maintenance there."""
    with run_gateway(folder, None) as gateway:
        admin = Admin(gateway.uri, gateway.admin)

        def compact(table: Table) -> None:
            assert maintain(admin, ["main", *table], seconds=900)["files_compacted"] >= FILES

        yield gateway, lambda table: measure(child_process(str(gateway.data)), compact, table)


def spark(folder: Path) -> None:
    flights = load_flights()
    with compacting(folder) as (gateway, with_icefront), run_spark(folder, fully_compiled=True) as root:
        engine = Spark(gateway.settings(), root, folder)

        def rewrite(table: Table) -> None:
            [result] = engine.sql(f"CALL lake.system.rewrite_data_files('lake.{engine.name(table)}')").to_pylist()
            assert result["rewritten_data_files_count"] == FILES

        def with_spark() -> tuple[float, float]:
            return measure(child_process("SparkSubmit"), rewrite, table_of_files(gateway, flights, FILES))

        for _ in range(2):
            with_spark()
        rounds = [(with_icefront(table_of_files(gateway, flights, FILES)), with_spark()) for _ in range(ROUNDS)]
    (seconds, memory), (their_seconds, their_memory) = (medians(list(side)) for side in zip(*rounds, strict=True))
    print(f"{FILES} files: icefront {seconds:.2f} s, Spark {their_seconds:.2f} s, ratio {seconds / their_seconds:.2f}")
    print(f"memory: icefront {memory:.0f} MB, Spark {their_memory:.0f} MB, ratio {memory / their_memory:.2f}")


def growth(folder: Path) -> None:
    flights = load_flights()
    with compacting(folder) as (gateway, with_icefront):
        few, _ = medians([with_icefront(table_of_files(gateway, flights, FILES)) for _ in range(ROUNDS)])
        many, memory = with_icefront(table_of_files(gateway, flights, FILES * 10))
    print(f"{FILES * 10} files: {many:.2f} s against {few:.2f} s, ratio {many / few:.1f}, in {memory:.0f} MB")


def loads(folder: Path) -> None:
    flights = load_flights()
    with run_gateway(folder, None) as gateway, ExitStack() as connections:
        admin = Admin(gateway.uri, gateway.admin)
        loaded = table_of_files(gateway, flights, 1)
        principal = admin.create_principal("reader")
        admin.grant(principal, "viewer", ["main", *loaded])
        url, token = User(gateway, principal, connections).table_url(loaded), log_in(gateway.uri, principal)

        def slowest(clients: int) -> float:
            """The 99th percentile of two seconds of loads, in µs."""
            command = ["wrk", "-t1", f"-c{clients}", "-d2s", "--latency", "-H", f"Authorization: Bearer {token}", url]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            assert "Non-2xx" not in output, output
            [(value, unit)] = re.findall(r"99%\s+([\d.]+)(\w+)", output)
            return float(value) * {"us": 1, "ms": 1e3, "s": 1e6}[unit]

        def while_busy(clients: int) -> float:
            on = ["main", *table_of_files(gateway, flights, 20, len(flights))]
            job = admin.send("POST", "/maintenance/run", {"on": on, **NO_HISTORY})["job"]
            eventually(lambda: admin.get(f"/jobs/{job}")["status"] == "running")
            time_taken = slowest(clients)
            assert admin.get(f"/jobs/{job}")["status"] == "running", "the job ended too soon"
            eventually(lambda: admin.get(f"/jobs/{job}")["ended_at"])
            return time_taken

        for clients in [32, 1]:
            rest, busy = medians([(slowest(clients), while_busy(clients)) for _ in range(ROUNDS)])
            print(f"{clients} connections: {busy:.0f} µs while busy, {rest:.0f} µs at rest, ratio {busy / rest:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in [stream, spark, growth, loads]}
    for name in sys.argv[1:] or parts:
        with no_default_store(), tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
