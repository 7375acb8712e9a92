"""The team, and its steps. A step acts through real engines, and notes in the model what that should mean."""

import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

from month.model import Model, Name, Order, Row, Scope, User, marts
from support.admin import Admin, Principal
from support.dbt import run_dbt, run_dbt_with_openlineage, write_dbt_project
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark
from support.gateway import run_gateway
from support.jobs import AT_ONCE, eventually, usage
from support.moments import moment
from support.openlineage import run_spark_with_openlineage
from support.process import answers
from support.settings import Settings
from support.upstream import Upstream

HOME = "demo"
PARTNER = "globex"

ADMIN = User(HOME, "admin")
LOADER = User(HOME, "loader")
DBT = User(HOME, "dbt")
SPARK = User(HOME, "spark")
ANN = User(HOME, "ann")
BOB = User(HOME, "bob")
PARTNER_ADMIN = User(PARTNER, "admin")
PARTNER_READER = User(PARTNER, "reports")

ORDERS = Name(HOME, "raw", "orders")
WAGES = Name(HOME, "hr", "wages")
DAILY = Name(HOME, "marts", "daily")
CUSTOMERS = Name(HOME, "marts", "customers")
BEST = Name(HOME, "marts", "best")
ANNS_COPY = Name(HOME, "scratch", "daily_copy")
SHARED_DAILY = Name(PARTNER, "inbox", "daily")

ORDER_COLUMNS = pa.schema(dict.fromkeys(Order._fields, pa.int64()))
DBT_MODELS = {
    "daily": "SELECT day, sum(amount)::BIGINT AS total FROM {{ source('raw', 'orders') }} GROUP BY day",
    "customers": "SELECT customer, sum(amount)::BIGINT AS total FROM {{ source('raw', 'orders') }} GROUP BY customer",
    "best": "FROM {{ ref('customers') }} QUALIFY total = max(total) OVER ()",
}
DBT_SOURCES = "sources: [{name: raw, tables: [{name: orders}]}]"
RECOVERY_SECONDS = 30
KEPT_SNAPSHOTS = 12


def table(name: Name) -> Table:
    return Table(name.schema, name.table)


def path(scope: Scope) -> list[str]:
    """A schema or a table, as the admin API names it."""
    return ["main", *scope[1:]]


def arrow(orders: list[Order]) -> pa.Table:
    return pa.Table.from_pylist([order._asdict() for order in orders], ORDER_COLUMNS)


class Team:
    def __init__(self, folder: Path, upstream: Upstream | None, spark_root: SparkSession) -> None:
        self.model = Model(readers={(ADMIN.name, (HOME,))})
        self.day = 0
        self._folder = folder
        self._upstream = upstream
        self._spark_root = spark_root
        self._index = folder / "data" / "index.sqlite"
        self._backup = folder / "index.backup"
        self._order_ids = count()
        self._running = ExitStack()
        self._start_gateway()
        self.logins: dict[User, Principal] = {ADMIN: self.gateway.admin}

    def close(self) -> None:
        self._running.close()

    def settings(self, user: User) -> Settings:
        return self.gateway.settings(self.logins[user], user.workspace)

    def api(self, user: User = ADMIN) -> Admin:
        return Admin(self.gateway.uri, self.logins[user], user.workspace)

    # The first morning

    def set_up(self) -> None:
        admin = self.api()
        with closing(PyIceberg(self.settings(ADMIN))) as python:
            for schema in ["raw", "marts", "hr", "scratch"]:
                python.create_schema(schema)
            # With no retries, a stale append lands only if icefront rebases it.
            properties = {"icefront.rebase-appends": "true", "commit.retry.num-retries": "0"}
            python.catalog.create_table(table(ORDERS), ORDER_COLUMNS, properties=properties)
            python.create_table_as(table(WAGES), pa.table({"name": ["ann", "bob"], "wage": [61, 58]}))
        self.model.tables[ORDERS] = []
        self.model.tables[WAGES] = [("ann", 61), ("bob", 58)]

        admin.send("PUT", "/rules/only-grows", {"kind": "append-only", "on": ["main", "raw"]})
        positive = {"kind": "expect", "check": "between", "column": "amount", "min": "1", "on": path(ORDERS)}
        admin.send("PUT", "/rules/positive", positive)
        admin.send("PATCH", "/objects", {"on": ["main", "marts"], "properties": {"icefront.rebuilds": "keep"}})
        admin.send("PUT", "/maintenance", {"on": [], "keep": "0s", "min_snapshots": KEPT_SNAPSHOTS})
        for user in [LOADER, DBT, ANN, BOB]:
            self._create_principal(user)
        self._grant(LOADER.name, "editor", ORDERS)
        self._grant(DBT.name, "viewer", ORDERS)
        self._grant(DBT.name, "editor", (HOME, "marts"))

    # Every day

    def stream_orders(self) -> None:
        """Two DuckDBs and two PyIcebergs append: first from a head that is surely stale, and then all at once."""
        rebased_before = self._count_rebased()
        with ExitStack() as stack:
            ducks = [stack.enter_context(closing(DuckDB(self.settings(LOADER)))) for _ in range(2)]
            pythons = [stack.enter_context(closing(PyIceberg(self.settings(LOADER)))) for _ in range(2)]
            orders = self._new_orders(3)
            ducks[0].sql("BEGIN")
            ducks[0].append(table(ORDERS), arrow(orders[:1]))
            stale = pythons[0].catalog.load_table(table(ORDERS))
            pythons[1].append(table(ORDERS), arrow(orders[1:2]))
            ducks[0].sql("COMMIT")
            stale.append(arrow(orders[2:]))
            assert self._count_rebased() == rebased_before + 2

            batches = {writer: self._new_orders(2) for writer in [*ducks, *pythons]}
            with ThreadPoolExecutor(len(batches)) as pool:
                appends = [pool.submit(writer.append, table(ORDERS), arrow(rows)) for writer, rows in batches.items()]
            for append in appends:
                append.result()
        self.model.tables[ORDERS] += [*orders, *(order for rows in batches.values() for order in rows)]

    def find_orders_healthy(self) -> None:
        """No one does anything. The day's small files have been compacted, and old snapshots have expired."""

        def is_healthy(seen: Any) -> object:
            is_current = seen["rows"] == len(self._orders())
            return is_current and seen["data_files"] == 1 and seen["snapshots"] <= KEPT_SNAPSHOTS

        assert eventually(lambda: usage(self.api(), path(ORDERS)), is_healthy)["advice"] == []
        assert self.api().get("/jobs", status="failed")["jobs"] == []

    def publish_marts(self) -> None:
        """dbt builds on a branch, of which main shows nothing until it is published."""
        name = f"day-{self.day}"
        branch = self.api(DBT).send("PUT", f"/branches/{name}", {"on": ["main"]})["branch"]
        before = self.report()
        project = self._write_dbt_project(DBT_MODELS, labels=False)
        run_dbt_with_openlineage(project, self.gateway, self.logins[DBT], branch["warehouse"])
        assert self.report() == before
        self.api(DBT).send("POST", f"/branches/{name}/publish", {})
        self._note_marts(self._orders())

    # A report

    def report(self, at: str | None = None) -> dict[str, Counter[Row]]:
        """The rows of all that dbt builds, today or at an earlier time."""
        settings = self.settings(ADMIN)
        with closing(DuckDB(settings.at(at) if at else settings)) as duck:
            rows = {name: duck.read(Table("marts", name)).to_pylist() for name in duck.tables("marts")}
        return {name: Counter(tuple(row.values()) for row in found) for name, found in rows.items()}

    def file_report(self) -> None:
        self._filed = (moment(), {name: Counter(rows) for name, rows in marts(self._orders()).items()})

    def run_filed_report_again(self) -> None:
        at, rows = self._filed
        assert self.report(at) == rows != self.report()

    # Lineage, for which no job has set a header

    def trace_orders(self) -> None:
        assert self._edges(ORDERS, 3) == {("orders", "daily"), ("orders", "customers"), ("customers", "best")}

    def trace_anns_copy(self) -> None:
        assert self._edges(ANNS_COPY, 1) == {("daily", "daily_copy")}
        assert {("orders", "daily"), ("daily", "daily_copy")} <= self._edges(ORDERS, 3)

    # Rules

    def try_bad_writes(self) -> None:
        """The model stays as it is."""
        (good,) = self._new_orders(1)
        with closing(DuckDB(self.settings(LOADER))) as duck:
            with pytest.raises(Exception, match="this would bring values of amount down to -5"):
                duck.append(table(ORDERS), arrow([good, good._replace(amount=-5)]))
            with pytest.raises(Exception, match="only-grows"):
                duck.delete(table(ORDERS), "day = 1")

    # Access

    def grant_marts(self) -> None:
        self._set_group("analysts", {ANN, BOB})
        self._grant("group:analysts", "viewer", DAILY)
        self._grant(ANN.name, "viewer", BEST)
        self._grant(BOB.name, "viewer", CUSTOMERS)

    def revoke_bobs_grant(self) -> None:
        self._revoke(BOB.name, "viewer", CUSTOMERS)

    def revoke_anns_grant(self) -> None:
        self._revoke(ANN.name, "viewer", BEST)

    def move_bob_to_hr(self) -> None:
        self._set_group("analysts", {ANN})
        self._grant(BOB.name, "viewer", WAGES)

    # A share

    def share_daily(self) -> None:
        self.logins[PARTNER_ADMIN] = self.gateway.create_workspace(PARTNER)
        self.model.readers.add((PARTNER_ADMIN.name, (PARTNER,)))
        self._create_principal(PARTNER_READER)
        inbox = SHARED_DAILY[:2]
        offer = self.api().send("POST", "/shares", {"on": path(DAILY), "to": PARTNER})
        self.api(PARTNER_ADMIN).send("POST", f"/shares/{offer['id']}/accept", {"as": path(inbox)})
        self.model.shares[SHARED_DAILY] = DAILY
        self._grant(PARTNER_READER.name, "viewer", inbox)

    def withdraw_share(self) -> None:
        (offer,) = self.api().get("/shares")["offered"]
        self.api().send("DELETE", f"/shares/{offer['id']}")
        del self.model.shares[SHARED_DAILY]

    # An undo

    def rebuild_marts_badly(self) -> None:
        """Someone has left a filter in, and most orders are missing."""
        models = {name: sql.replace("GROUP BY", "WHERE id % 4 = 0 GROUP BY") for name, sql in DBT_MODELS.items()}
        run_dbt(self._write_dbt_project(models, labels=True), self.logins[DBT], "dbt-bad")
        self._note_marts([order for order in self._orders() if order.id % 4 == 0])

    def undo_bad_rebuild(self) -> None:
        """The tables are those of the day's good run again. Who may read them does not go back."""
        self.api(DBT).send("POST", "/operations/dbt-bad/undo", {})
        self._note_marts(self._orders())

    # A shared Spark

    def open_operation_for_ann(self) -> None:
        """Spark's own grants reach every table."""
        self._create_principal(SPARK, require_operation=True)
        for schema in ["raw", "marts", "hr", "scratch"]:
            self._grant(SPARK.name, "editor", (HOME, schema))
        self.api().grant(self.logins[ANN], "TABLE_CREATE", path(ANNS_COPY[:2]))
        self.api(ANN).open_operation("anns-copy", table(ANNS_COPY), self.logins[SPARK])
        self.model.executors[SPARK] = ANN

    def copy_with_spark(self) -> None:
        with closing(Spark(self.settings(SPARK), self._spark_root, self._folder)) as spark:
            copy = f"CREATE TABLE {spark.name(table(ANNS_COPY))} USING iceberg AS SELECT * FROM "
            with pytest.raises(Exception, match="TABLE_OR_VIEW_NOT_FOUND"):
                spark.sql(copy + spark.name(table(WAGES)))
        run_spark_with_openlineage(self._folder, self.gateway, self.logins[SPARK], copy + spark.name(table(DAILY)))
        self.model.tables[ANNS_COPY] = list(self.model.tables[DAILY])
        self.model.readers.add((ANN.name, ANNS_COPY))

    def close_anns_operation(self) -> None:
        self.api(ANN).close_operation("anns-copy")
        self.model.executors[SPARK] = None

    # A restore

    def back_up(self) -> None:
        with closing(sqlite3.connect(self._index)) as index, closing(sqlite3.connect(self._backup)) as backup:
            index.backup(backup)

    def restore(self) -> None:
        """The Index is replaced by its backup, and recovered. Nothing is lost, so the model stays as it is."""
        self._running.close()
        for file in self._index.parent.glob(f"{self._index.name}*"):
            file.unlink()
        self._backup.rename(self._index)
        self._start_gateway()
        with pytest.raises(Exception, match="503 Server Error"), closing(PyIceberg(self.settings(ANN))) as python:
            python.read(table(BEST))

        status, findings = self.gateway.fleet("recover", "--apply")
        assert status == 0, findings
        deadline = time.monotonic() + RECOVERY_SECONDS
        while not answers(f"{self.gateway.uri}/readyz"):
            assert time.monotonic() < deadline, "the gateway does not serve the recovered Index"
            time.sleep(0.1)

    # What the steps are made of

    def _start_gateway(self) -> None:
        variables = {
            "ICEFRONT__INDEX__URL": f"sqlite://{self._index}",
            # `recover` waits three heartbeats, to be sure that the lost Index is out of use.
            "ICEFRONT__INDEX__HEARTBEAT": "400ms",
            **AT_ONCE,
            "ICEFRONT__MAINTENANCE__GRACE": "10s",
        }
        self.gateway = self._running.enter_context(run_gateway(self._folder, self._upstream, variables))

    def _api_of(self, workspace: str) -> Admin:
        return self.api(User(workspace, "admin"))

    def _create_principal(self, user: User, require_operation: bool = False) -> None:
        self.logins[user] = self._api_of(user.workspace).create_principal(user.name, require_operation)

    def _set_group(self, name: str, members: set[User]) -> None:
        self.api().send("PUT", f"/groups/{name}", {"members": [member.name for member in members]})
        self.model.groups[f"group:{name}"] = members

    def _grant(self, grantee: str, role: str, scope: Scope) -> None:
        """`role` is one that reads."""
        self._api_of(scope[0]).send("POST", "/grants", {"principal": grantee, "privilege": role, "on": path(scope)})
        self.model.readers.add((grantee, scope))

    def _revoke(self, grantee: str, role: str, scope: Scope) -> None:
        self._api_of(scope[0]).send("DELETE", "/grants", {"principal": grantee, "privilege": role, "on": path(scope)})
        self.model.readers.remove((grantee, scope))

    def _new_orders(self, number: int) -> list[Order]:
        ids = [next(self._order_ids) for _ in range(number)]
        return [Order(id_, self.day, customer=id_ % 5, amount=1 + id_ * 37 % 90) for id_ in ids]

    def _orders(self) -> list[Order]:
        return [Order(*row) for row in self.model.tables[ORDERS]]

    def _count_rebased(self) -> int:
        commits = self.api().get("/ledger", on=path(ORDERS), limit=1000)["commits"]
        return sum(commit["rebased"] for commit in commits)

    def _write_dbt_project(self, models: dict[str, str], labels: bool) -> Path:
        project = self._folder / "dbt"
        write_dbt_project(project, self.gateway, "marts", models, labels)
        (project / "models" / "sources.yml").write_text(DBT_SOURCES)
        return project

    def _edges(self, name: Name, depth: int) -> set[tuple[str, str]]:
        graph = self.api().get("/lineage", on=path(name), depth=depth)
        tables = {node["id"]: node["on"][-1] for node in graph["nodes"]}
        return {(tables[edge["from"]], tables[edge["to"]]) for edge in graph["edges"]}

    def _note_marts(self, orders: list[Order]) -> None:
        for name, rows in marts(orders).items():
            self.model.tables[Name(HOME, "marts", name)] = rows
