"""The life of a restricted table, with a plain model of what its reader is to get."""

from collections.abc import Iterator
from datetime import date
from typing import Any
from uuid import uuid4

import pyarrow as pa

from support.admin import Admin, Principal
from support.engines.base import Table
from support.jobs import NO_HISTORY, maintain
from support.lake import Lake

Row = dict[str, Any]
# It is in every hidden row and value, and in the table's own properties and summaries.
MARKER = "qzsecret"
HIDDEN_SALARY = 918273645


def person(number: int) -> Row:
    region = ["EU", f"{MARKER}-land", None][number % 3]
    return {
        "id": number,
        "region": region,
        "name": f"name {number}" if region == "EU" else MARKER,
        "email": f"{MARKER}.{number}@example.org",
        "salary": HIDDEN_SALARY,
        "joined": date(2001 + number % 20, 7, 14),
    }


def sorted_rows(rows: pa.Table) -> list[Row]:
    return list(rows.sort_by("id").to_pylist())


class Story:
    def __init__(self, lake: Lake) -> None:
        self.lake, self.owner = lake, lake.owner.pyiceberg()
        self.table = Table(f"s_{uuid4().hex[:8]}", "people")
        self.on = ["main", *self.table]
        self.reader = lake.admin.create_principal(f"reader_{self.table.schema}")
        self.owner.create_schema(self.table.schema)
        lake.admin.grant(self.reader, "editor", self.on[:2])
        self._rows: list[Row] = []
        self._names = {"region": "region", "email": "email"}

    def expected(self) -> list[Row]:
        def masked(row: Row) -> Row:
            hidden = "".join("n" if c.isdigit() else c if c in ".@" else "x" for c in row[self._names["email"]][:-4])
            shown = {name: value for name, value in row.items() if name != "salary"}
            return shown | {self._names["email"]: f"{hidden}.org", "joined": date(row["joined"].year, 1, 1)}

        return [masked(row) for row in self._rows if row[self._names["region"]] == "EU"]

    def steps(self) -> Iterator[str]:
        """Changes the table, and names each change once it is made."""
        self._create(range(12))
        self.lake.admin.send("PUT", "/tags", {"on": self.on, "column": "email", "key": "pii"})
        self.restrict([self.reader.name])
        yield "the first copy"
        self._append(range(12, 30))
        yield "an append"
        self.owner.delete(self.table, "id = 3")
        self.lake.owner.duckdb().delete(self.table, "id IN (6, 7, 15)")
        self._rows = [row for row in self._rows if row["id"] not in (3, 6, 7, 15)]
        yield "deletes, by a rewrite and by positions"
        yield from self._schema_changes()
        assert maintain(self.lake.admin, self.on, **NO_HISTORY)["files_compacted"] > 0
        yield "a compaction"
        before = list(self._rows)
        self._append(range(40, 46), label=self.table.schema)
        yield "a labelled append"
        self.lake.admin.send("POST", f"/operations/{self.table.schema}/undo", {})
        self._rows = before
        yield "its undo"
        self._rebuild()
        yield "a rebuild"

    def restrict(self, to: list[str], region: str = "region") -> None:
        restriction = {
            "on": self.on,
            "except": ["admin"],
            "rows": [{"to": to, "where": f"{region} = 'EU'"}],
            "masks": [
                {"tag": "pii", "with": "show-last-4"},
                {"column": "salary", "with": "hide"},
                {"column": "joined", "with": "truncate-to-year"},
            ],
        }
        self.lake.admin.send("PUT", f"/restrictions/{self.table.schema}", restriction)

    def share(self) -> tuple[Principal, str]:
        """Shares the table with a new workspace, in a schema of the same name. Returns its admin and its name."""
        workspace = f"w_{self.table.schema}"
        recipient = self.lake.gateway.create_workspace(workspace)
        share = self.lake.admin.send("POST", "/shares", {"on": self.on, "to": workspace, "name": workspace})["id"]
        Admin(self.lake.gateway.uri, recipient, workspace).send("POST", f"/shares/{share}/accept", {"as": self.on[:2]})
        self.restrict([self.reader.name, f"share:{workspace}"], self._names["region"])
        return recipient, workspace

    def _create(self, numbers: range) -> None:
        columns = pa.Table.from_pylist([person(0)]).schema
        created = self.owner.catalog.create_table(self.table, columns, properties={"note": MARKER})
        created.update_spec().add_identity("region").commit()
        self._append(numbers)

    def _append(self, numbers: range, label: str = "first", **more: Any) -> None:
        table = self.owner.catalog.load_table(self.table)
        columns = table.schema().as_arrow()
        renamed = [{self._names.get(key, key): value for key, value in person(n).items()} | more for n in numbers]
        rows = [{name: row.get(name) for name in columns.names} for row in renamed]
        table.append(pa.Table.from_pylist(rows, columns), {"carbon.operation-id": label, "note": MARKER})
        self._rows += rows

    def _schema_changes(self) -> Iterator[str]:
        self.owner.add_string_column(self.table, "city")
        self._rows = [row | {"city": None} for row in self._rows]
        self._append(range(30, 36), city="Oslo")
        yield "a new column"
        for old, new in [("region", "area"), ("email", "mail")]:
            self.owner.rename_column(self.table, old, new)
            self._names[old] = new
            self._rows = [{new if key == old else key: value for key, value in row.items()} for row in self._rows]
        self.owner.drop_column(self.table, "city")
        self._rows = [{key: value for key, value in row.items() if key != "city"} for row in self._rows]
        yield "renamed columns, and a dropped one"

    def _rebuild(self) -> None:
        """As dbt does it. The new table has its columns in another order, and so other field ids."""
        self._rows = [row for row in self._rows if row["id"] != 0]
        rows = pa.Table.from_pylist(self._rows)
        new, backup = Table(self.table.schema, "people__tmp"), Table(self.table.schema, "people__backup")
        self.owner.create_table_as(new, rows.select(rows.column_names[::-1]))
        self.owner.rename_table(self.table, backup.name)
        self.owner.rename_table(new, self.table.name)
        self.owner.drop_table(backup)
