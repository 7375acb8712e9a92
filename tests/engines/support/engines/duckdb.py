"""DuckDB, attached to warehouse `demo/main` as `lake`."""

import duckdb
import pyarrow as pa

from support import installed
from support.engines.base import Table
from support.engines.sql import SqlEngine
from support.settings import Settings


class DuckDB(SqlEngine):
    catalog = "lake"
    quote_mark = '"'
    instant_type = "TIMESTAMPTZ"

    def __init__(self, settings: Settings) -> None:
        self._connection = duckdb.connect(
            config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        )
        for extension in ["avro", "httpfs", "iceberg"]:
            self._connection.load_extension(str(installed.duckdb_extension(extension)))
        self._connection.execute(settings.duckdb_sql)

    def sql(self, statement: str) -> pa.Table:
        return self._connection.execute(statement).to_arrow_table()

    def view(self, rows: pa.Table) -> str:
        self._connection.register("given", rows)
        return "given"

    def schemas(self) -> list[str]:
        return sorted(self.sql("FROM duckdb_schemas() WHERE database_name = 'lake'")["schema_name"].to_pylist())

    def tables(self, schema: str) -> list[str]:
        return sorted(self.sql(f"SHOW TABLES FROM {self.quote(self.catalog, schema)}")["name"].to_pylist())

    def read(self, table: Table, snapshot_id: int | None = None) -> pa.Table:
        version = "" if snapshot_id is None else f"AT (VERSION => {snapshot_id})"
        return self.sql(f"FROM {self.name(table)} {version}")

    def snapshot_ids(self, table: Table) -> list[int]:
        snapshots = self.sql(f"FROM iceberg_snapshots({self.name(table)}) ORDER BY sequence_number")
        return list(snapshots["snapshot_id"].to_pylist())

    def overwrite(self, table: Table, rows: pa.Table) -> None:
        name = self.name(table)
        self.sql(f"BEGIN; DELETE FROM {name}; INSERT INTO {name} FROM {self.view(rows)}; COMMIT")

    def close(self) -> None:
        self._connection.close()
