"""PyIceberg, on warehouse `demo/main`."""

from typing import Any

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.types import StringType
from s3fs import S3FileSystem

from support.engines.base import Engine, Table
from support.settings import Settings

# s3fs would share one client among all tables, threads and principals. PyIceberg 0.11 takes that client's signer off
# and puts its own on for each of them, and a request that another thread makes meanwhile goes out unsigned.
S3FileSystem.cachable = False


class PyIceberg(Engine):
    def __init__(self, settings: Settings) -> None:
        defined: dict[str, Any] = {}
        exec(settings.pyiceberg_code, defined)
        self.catalog: Catalog = defined["catalog"]

    def create_schema(self, schema: str) -> None:
        self.catalog.create_namespace((schema,))

    def drop_schema(self, schema: str) -> None:
        self.catalog.drop_namespace((schema,))

    def schemas(self) -> list[str]:
        return sorted(schema for (schema,) in self.catalog.list_namespaces())

    def tables(self, schema: str) -> list[str]:
        return sorted(name for _, name in self.catalog.list_tables((schema,)))

    def create_table(self, table: Table, columns: pa.Schema) -> None:
        self.catalog.create_table(table, columns)

    def create_table_as(self, table: Table, rows: pa.Table) -> None:
        with self.catalog.create_table_transaction(table, rows.schema) as transaction:
            transaction.append(rows)

    def rename_table(self, table: Table, name: str) -> None:
        self.catalog.rename_table(table, (table.schema, name))

    def drop_table(self, table: Table) -> None:
        self.catalog.drop_table(table)

    def read(self, table: Table, snapshot_id: int | None = None) -> pa.Table:
        return self.catalog.load_table(table).scan(snapshot_id=snapshot_id).to_arrow()

    def snapshot_ids(self, table: Table) -> list[int]:
        snapshots = sorted(self.catalog.load_table(table).snapshots(), key=lambda s: s.sequence_number or 0)
        return [snapshot.snapshot_id for snapshot in snapshots]

    def append(self, table: Table, rows: pa.Table) -> None:
        self.catalog.load_table(table).append(rows)

    def overwrite(self, table: Table, rows: pa.Table) -> None:
        self.catalog.load_table(table).overwrite(rows)

    def merge(self, table: Table, rows: pa.Table) -> None:
        self.catalog.load_table(table).upsert(rows, join_cols=["id"])

    def delete(self, table: Table, condition: str) -> None:
        self.catalog.load_table(table).delete(condition)

    def add_string_column(self, table: Table, column: str) -> None:
        self.catalog.load_table(table).update_schema().add_column(column, StringType()).commit()

    def rename_column(self, table: Table, column: str, name: str) -> None:
        self.catalog.load_table(table).update_schema().rename_column(column, name).commit()

    def drop_column(self, table: Table, column: str) -> None:
        self.catalog.load_table(table).update_schema().delete_column(column).commit()

    def close(self) -> None:
        self.catalog.close()
