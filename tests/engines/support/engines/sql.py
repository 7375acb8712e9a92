"""The statements that DuckDB and Spark spell alike."""

from abc import abstractmethod

import pyarrow as pa

from support.engines.base import Engine, Table

SQL_TYPES = {pa.int64(): "BIGINT", pa.string(): "STRING"}


class SqlEngine(Engine):
    catalog: str
    quote_mark: str
    instant_type: str

    @abstractmethod
    def sql(self, statement: str) -> pa.Table: ...

    @abstractmethod
    def view(self, rows: pa.Table) -> str:
        """Makes `rows` a temporary view, and returns its name."""

    def quote(self, *names: str) -> str:
        mark = self.quote_mark
        return ".".join(mark + name.replace(mark, mark * 2) + mark for name in names)

    def name(self, table: Table) -> str:
        return self.quote(self.catalog, *table)

    def create_schema(self, schema: str) -> None:
        self.sql(f"CREATE SCHEMA {self.quote(self.catalog, schema)}")

    def drop_schema(self, schema: str) -> None:
        self.sql(f"DROP SCHEMA {self.quote(self.catalog, schema)}")

    def create_table(self, table: Table, columns: pa.Schema) -> None:
        types = SQL_TYPES | {pa.timestamp("us", "UTC"): self.instant_type}
        definitions = ", ".join(f"{self.quote(column.name)} {types[column.type]}" for column in columns)
        self.sql(f"CREATE TABLE {self.name(table)} ({definitions})")

    def create_table_as(self, table: Table, rows: pa.Table) -> None:
        self.sql(f"CREATE TABLE {self.name(table)} AS SELECT * FROM {self.view(rows)}")

    def rename_table(self, table: Table, name: str) -> None:
        self.sql(f"ALTER TABLE {self.name(table)} RENAME TO {self.quote(name)}")

    def drop_table(self, table: Table) -> None:
        self.sql(f"DROP TABLE {self.name(table)}")

    def append(self, table: Table, rows: pa.Table) -> None:
        self.sql(f"INSERT INTO {self.name(table)} SELECT * FROM {self.view(rows)}")

    def merge(self, table: Table, rows: pa.Table) -> None:
        self.sql(
            f"MERGE INTO {self.name(table)} t USING {self.view(rows)} s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )

    def delete(self, table: Table, condition: str) -> None:
        self.sql(f"DELETE FROM {self.name(table)} WHERE {condition}")

    def add_string_column(self, table: Table, column: str) -> None:
        self.sql(f"ALTER TABLE {self.name(table)} ADD COLUMN {self.quote(column)} STRING")

    def rename_column(self, table: Table, column: str, name: str) -> None:
        self.sql(f"ALTER TABLE {self.name(table)} RENAME COLUMN {self.quote(column)} TO {self.quote(name)}")

    def drop_column(self, table: Table, column: str) -> None:
        self.sql(f"ALTER TABLE {self.name(table)} DROP COLUMN {self.quote(column)}")
