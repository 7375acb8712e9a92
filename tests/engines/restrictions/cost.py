"""Measures restricted copies: `tests/engines/run restricted [loads] [queries] [appends]`. It needs wrk."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow import compute

from maintenance.cost import table_of_files
from support.admin import Admin, Principal, log_in
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.flights import load_flights
from support.gateway import Gateway, run_gateway
from support.jobs import eventually
from support.lake import User
from support.network import no_default_store

ROUNDS, QUERIES, APPENDS = 5, 41, 21
WHERE = "origin <> 'EWR'"


@contextmanager
def with_reader(folder: Path, variables: dict[str, str]) -> Iterator[tuple[Gateway, User]]:
    with run_gateway(folder, None, variables) as gateway, ExitStack() as connections:
        admin = Admin(gateway.uri, gateway.admin)
        reader = admin.create_principal("reader")
        admin.grant(reader, "viewer", ["main"])
        yield gateway, User(gateway, reader, connections)


def restrict(gateway: Gateway, reader: User, table: Table) -> float:
    """Returns how many seconds the first copy took."""
    rows = [{"to": ["reader"], "where": WHERE}]
    restriction = {"on": ["main", *table], "except": ["admin"], "rows": rows}
    began = time.monotonic()
    Admin(gateway.uri, gateway.admin).send("PUT", f"/restrictions/{table.name}", restriction)
    eventually(lambda: reader.get(reader.table_url(table)).ok, seconds=900)
    return time.monotonic() - began


def twins(gateway: Gateway, reader: User, rows: pa.Table) -> list[Table]:
    """A restricted table, and a plain one with the rows that its reader gets."""
    tables = [Table("default", "restricted"), Table("default", "plain")]
    with closing(PyIceberg(gateway.settings())) as python:
        python.create_table_as(tables[0], rows)
        python.create_table_as(tables[1], rows.filter(compute.field("origin") != "EWR"))
    restrict(gateway, reader, tables[0])
    return tables


def report(what: str, unit: str, rounds: list[list[float]]) -> None:
    first, second = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"{what}: {first:.1f} {unit} against {second:.1f} {unit}, ratio {first / second:.2f}", flush=True)


def median_load(gateway: Gateway, reader: Principal, url: str) -> float:
    """In µs, on one connection."""
    bearer = f"Authorization: Bearer {log_in(gateway.uri, reader)}"
    command = ["wrk", "-t1", "-c1", "-d2s", "--latency", "-H", bearer, url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    [(value, unit)] = re.findall(r"50%\s+([\d.]+)(\w+)", output)
    return float(value) * {"us": 1, "ms": 1e3, "s": 1e6}[unit]


def loads(folder: Path) -> None:
    for freshness in ["upstream", "index"]:
        (folder / freshness).mkdir()
        with with_reader(folder / freshness, {"ICEFRONT__CACHE__FRESHNESS": freshness}) as (gateway, reader):
            urls = [reader.table_url(table) for table in twins(gateway, reader, load_flights())]
            rounds = [[median_load(gateway, reader.principal, url) for url in urls] for _ in range(ROUNDS)]
        report(f"a load of a copy and a plain one, with freshness by the {freshness}", "µs", rounds)


def queries(folder: Path) -> None:
    with with_reader(folder, {}) as (gateway, reader):

        def query(table: Table) -> float:
            """It has a new connection, so that DuckDB has no file in its cache."""
            with closing(DuckDB(gateway.settings(reader.principal))) as duckdb:
                began = time.monotonic()
                duckdb.sql(f"SELECT carrier, avg(dep_delay), max(dest) FROM {duckdb.name(table)} GROUP BY carrier")
                return (time.monotonic() - began) * 1e3

        tables = twins(gateway, reader, pa.concat_tables([load_flights()] * 10))
        report("a query on a copy and on a plain table", "ms", [[query(t) for t in tables] for _ in range(QUERIES)])


def appends(folder: Path) -> None:
    flights = load_flights()
    # So that the load does the work, and not the upkeep before it.
    variables = {"ICEFRONT__RECONCILER__INTERVAL": "1h"}
    with with_reader(folder, variables) as (gateway, reader), closing(PyIceberg(gateway.settings())) as python:
        tables = [table_of_files(gateway, flights, files) for files in [10_000, 1000]]
        report("the first copy of 10,000 files and of 1,000", "s", [[restrict(gateway, reader, t) for t in tables]])

        def load_after_append(table: Table) -> float:
            url = reader.table_url(table)
            python.append(table, flights[:100])
            began = time.monotonic()
            reader.get(url).raise_for_status()
            return (time.monotonic() - began) * 1e3

        rounds = [[load_after_append(table) for table in tables] for _ in range(APPENDS)]
        report("the load after an append, with 10,000 files and with 1,000", "ms", rounds)


def main() -> None:
    parts = {part.__name__: part for part in [loads, queries, appends]}
    for name in sys.argv[1:] or parts:
        with no_default_store(), tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
