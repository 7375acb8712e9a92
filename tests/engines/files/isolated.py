"""DuckDB in a process of its own, since some tables make it abort."""

import multiprocessing
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import cache
from typing import Any

import pyarrow as pa

from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.settings import Settings


@cache
def _connection(settings: Settings) -> DuckDB:
    return DuckDB(settings)


def _call(settings: Settings, method: str, *arguments: Any) -> Any:
    try:
        return getattr(_connection(settings), method)(*arguments)
    except Exception as error:
        # Some errors end the connection, and some cannot be sent to another process.
        _connection.cache_clear()
        raise RuntimeError(str(error)) from None


class IsolatedDuckDB:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process = self._start()

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return self._process.submit(_call, self._settings, method, *arguments).result()
        except BrokenProcessPool:
            self._process = self._start()
            raise

    def append(self, table: Table, rows: pa.Table) -> None:
        self._call("append", table, rows)

    def delete(self, table: Table, condition: str) -> None:
        self._call("delete", table, condition)

    def read(self, table: Table) -> pa.Table:
        return self._call("read", table)

    def close(self) -> None:
        self._process.shutdown()
