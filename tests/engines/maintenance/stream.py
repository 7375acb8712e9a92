"""A stream of small appends to a table on S3, under rules and a standing setting."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from support.admin import Admin
from support.apache import run_apache
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.gateway import Gateway, run_gateway
from support.s3 import Store
from support.seaweed import run_seaweed, with_session_keys
from support.signer import run_signer

WRITERS = 4
ROWS_AN_APPEND = 5


def events(start: int, count: int) -> pa.Table:
    ids = range(start, start + count)
    return pa.table({"id": ids, "kind": [f"kind {id_ % 7}" for id_ in ids], "amount": [1 + id_ % 90 for id_ in ids]})


@dataclass
class Lake:
    gateway: Gateway
    store: Store

    @property
    def admin(self) -> Admin:
        return Admin(self.gateway.uri, self.gateway.admin)

    def create(self, table: Table) -> None:
        """With no retries, an append that is refused once has failed."""
        properties = {"icefront.rebase-appends": "true", "commit.retry.num-retries": "0"}
        with closing(PyIceberg(self.gateway.settings())) as python:
            python.catalog.create_table(table, events(0, 1).schema, properties=properties)
        on = ["main", *table]
        self.admin.send("PUT", f"/rules/{table.name}-grows", {"kind": "append-only", "on": on})
        positive = {"kind": "expect", "check": "between", "column": "amount", "min": "1", "on": on}
        self.admin.send("PUT", f"/rules/{table.name}-positive", positive)

    def stream(self, table: Table, appends: int) -> None:
        """Raises if an append fails."""

        def write(writer: int) -> None:
            with closing(DuckDB(self.gateway.settings())) as duckdb:
                for number in range(writer, appends, WRITERS):
                    duckdb.append(table, events(number * ROWS_AN_APPEND, ROWS_AN_APPEND))

        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(write, range(WRITERS)))

    def stored(self, table: Table) -> dict[str, int]:
        """The size of each file in the table's location, as the store itself lists them."""
        with closing(PyIceberg(self.gateway.settings())) as python:
            location = python.catalog.load_table(table).location()
        keys = {"access_key": "s3.access-key-id", "secret_key": "s3.secret-access-key"}
        bucket = fs.S3FileSystem(
            endpoint_override=self.store.endpoint,
            region=self.store.region,
            **{argument: self.store.keys[name] for argument, name in keys.items()},
        )
        listed = bucket.get_file_info(fs.FileSelector(location.removeprefix("s3://"), recursive=True))
        return {file.path: file.size for file in listed if file.is_file}


@contextmanager
def run_lake(folder: Path, variables: dict[str, str]) -> Iterator[Lake]:
    for part in ["seaweed", "apache", "gateway"]:
        (folder / part).mkdir()
    with (
        run_seaweed(folder / "seaweed") as store,
        run_apache(folder / "apache", store) as catalog,
        run_signer(catalog, with_session_keys(store), advertised=False) as proxy,
        run_gateway(folder / "gateway", proxy.upstream, variables) as gateway,
    ):
        yield Lake(gateway, store)
