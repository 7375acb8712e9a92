"""Runs Apache Iceberg's REST server over a SQLite JDBC catalog and local files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import installed
from support.process import serve
from support.upstream import Upstream


@contextmanager
def run_apache(directory: Path) -> Iterator[Upstream]:
    properties = {
        "catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
        "uri": f"jdbc:sqlite:{directory / 'catalog.db'}",
        "jdbc.schema-version": "V1",
        "clients": "1",  # SQLite takes one writer at a time.
        "warehouse": f"file://{directory}/warehouse",
    }
    command = [
        *("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", installed.apache_class_path()),
        "org.apache.iceberg.rest.LoopbackServer",
        *(f"{key}={value}" for key, value in properties.items()),
    ]
    with serve(command, directory, ready=lambda stdout: stdout.endswith("\n")) as stdout:
        # This server has one warehouse, which answers to any name.
        yield Upstream(stdout.strip(), warehouse="apache")
