"""What every engine can do."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import pyarrow as pa


class Table(NamedTuple):
    """A table in catalog `main`."""

    schema: str
    name: str


class Engine(ABC):
    """Each method does what a user of that engine would. A `condition` is a SQL predicate."""

    @abstractmethod
    def create_schema(self, schema: str) -> None: ...

    @abstractmethod
    def drop_schema(self, schema: str) -> None: ...

    @abstractmethod
    def schemas(self) -> list[str]: ...

    @abstractmethod
    def tables(self, schema: str) -> list[str]: ...

    @abstractmethod
    def create_table(self, table: Table, columns: pa.Schema) -> None: ...

    @abstractmethod
    def create_table_as(self, table: Table, rows: pa.Table) -> None:
        """Creates a table and its first snapshot in one commit."""

    @abstractmethod
    def rename_table(self, table: Table, name: str) -> None: ...

    @abstractmethod
    def drop_table(self, table: Table) -> None: ...

    @abstractmethod
    def read(self, table: Table, snapshot_id: int | None = None) -> pa.Table: ...

    @abstractmethod
    def snapshot_ids(self, table: Table) -> list[int]:
        """Oldest first."""

    @abstractmethod
    def append(self, table: Table, rows: pa.Table) -> None: ...

    @abstractmethod
    def overwrite(self, table: Table, rows: pa.Table) -> None: ...

    @abstractmethod
    def merge(self, table: Table, rows: pa.Table) -> None:
        """Replaces the rows that have the same `id`, and inserts the others."""

    @abstractmethod
    def delete(self, table: Table, condition: str) -> None: ...

    @abstractmethod
    def add_string_column(self, table: Table, column: str) -> None: ...

    @abstractmethod
    def rename_column(self, table: Table, column: str, name: str) -> None: ...

    @abstractmethod
    def drop_column(self, table: Table, column: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
