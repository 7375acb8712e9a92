"""dbt and dlt replace a table on each run. Their settings here are those of docs/reference/recipes.md."""

import pytest

from support.dbt import run_dbt, run_tool, write_dbt_project
from support.engines.base import Table
from support.flights import assert_same_rows
from support.recipes import recipe


@pytest.fixture
def builder(admin, table):
    builder = admin.create_principal(f"builder_{table.schema}")
    admin.grant(builder, "editor", ["main", table.schema])
    admin.send("PATCH", "/objects", {"on": ["main", table.schema], "properties": {"icefront.rebuilds": "keep"}})
    return builder


def test_dbts_second_run_keeps_the_grant_comment_history_and_lineage(
    gateway, admin, builder, guest, connect, pyiceberg, table, sample, tmp_path
):
    late = Table(table.schema, "late")
    on = ["main", *late]
    models = {"late": f"SELECT * FROM lake.{table.schema}.flights WHERE dep_delay > 0"}
    write_dbt_project(tmp_path, gateway, table.schema, models)

    pyiceberg.create_table_as(table, sample[:400])
    run_dbt(tmp_path, builder, "first")
    admin.grant(guest, "viewer", on)
    admin.send("PATCH", "/objects", {"on": on, "comment": "Flights that left late"})
    first = admin.get("/objects", on=on)

    pyiceberg.append(table, sample[400:])
    run_dbt(tmp_path, builder, "second")

    second = admin.get("/objects", on=on)
    assert second["id"] != first["id"]
    assert second["comment"] == "Flights that left late"
    delays = sample["dep_delay"].to_pylist()
    assert_same_rows(connect("duckdb", guest).read(late), sample.filter([(delay or 0) > 0 for delay in delays]))
    assert [one["id"] for one in admin.get("/history", on=on)["predecessors"]] == [first["id"]]
    (edge,) = admin.get("/lineage", on=on)["edges"]
    assert (edge["from"], edge["to"]) == (admin.get("/objects", on=["main", *table])["id"], second["id"])
    assert (edge["operations"], edge["last_operation_id"]) == (2, "second")


# dlt chooses each table's location. Only these two upstreams let a test put a table in a folder of its own.
@pytest.mark.without_upstream("external")
def test_dlts_refresh_makes_its_table_again_in_the_same_place_with_its_grant(
    gateway, admin, builder, guest, connect, table, tmp_path
):
    folder = f"file://{tmp_path}/lake"
    admin.send(
        "PATCH", "/objects", {"on": ["main", table.schema], "properties": {"location": f"{folder}/{table.schema}"}}
    )
    (tmp_path / "load.py").write_text(recipe("load.py", gateway, table.schema).replace("s3://lake/demo", folder))
    orders = Table(table.schema, "orders")

    run_tool(tmp_path, builder, "load.py")
    admin.grant(guest, "viewer", ["main", *orders])
    first = connect("pyiceberg", guest).catalog.load_table(orders)
    run_tool(tmp_path, builder, "load.py")

    second = connect("pyiceberg", guest).catalog.load_table(orders)
    assert second.metadata.table_uuid != first.metadata.table_uuid
    assert second.location() == first.location()
    assert second.scan().to_arrow()["id"].to_pylist() == [1, 2]
