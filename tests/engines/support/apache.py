"""Runs Apache Iceberg's REST server over a SQLite JDBC catalog, with its tables in local files or on S3."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import installed
from support.process import serve
from support.s3 import Store
from support.upstream import Upstream


@contextmanager
def run_apache(directory: Path, store: Store | None = None) -> Iterator[Upstream]:
    properties = {
        "catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
        "uri": f"jdbc:sqlite:{directory / 'catalog.db'}",
        "jdbc.schema-version": "V1",
        "clients": "1",  # SQLite takes one writer at a time.
        "warehouse": f"file://{directory}/warehouse",
    }
    class_path = [installed.apache_class_path()]
    if store:
        properties |= store.settings | store.keys
        properties |= {"io-impl": "org.apache.iceberg.aws.s3.S3FileIO", "warehouse": f"s3://{store.bucket}/warehouse"}
        class_path += map(str, installed.spark_jars())  # They hold S3FileIO and the AWS SDK.
    command = [
        *("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(class_path)),
        "org.apache.iceberg.rest.LoopbackServer",
        *(f"{key}={value}" for key, value in properties.items()),
    ]
    with serve(command, directory, ready=lambda stdout: stdout.endswith("\n")) as stdout:
        # This server has one warehouse, which answers to any name.
        yield Upstream(stdout.strip(), warehouse="apache")
