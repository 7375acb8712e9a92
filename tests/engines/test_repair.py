"""A sort order that uses a dropped column stops Iceberg 1.11's writes. `census` finds it, and `repair` removes it."""

import pytest

from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.selection import external_upstream

# Its JdbcCatalog inherits `Catalog.registerTable`, which throws if asked to overwrite (Iceberg 1.12.0).
pytestmark = pytest.mark.without_upstream("apache")


@pytest.fixture(scope="session")
def gateway(request, tmp_path_factory):
    """In place of the shared one, which refuses the commit that makes an orphan."""
    upstream = external_upstream() if request.param == "external" else None
    variables = {"ICEFRONT__COMMITS__ORPHAN_SORT_ORDERS": "warn"}
    with run_gateway(tmp_path_factory.mktemp(f"gateway-repair-{request.param}"), upstream, variables) as gateway:
        yield gateway


def test_an_orphan_sort_order_is_found_and_repaired(gateway, admin, guest, connect, spark, pyiceberg, table, sample):
    name, path, rows = spark.name(table), ["main", *table], sample.drop_columns("carrier")
    repair = ["repair", "sort-orders", ".".join(path), "--workspace", "demo"]

    def about_the_table(*command):
        status, findings = gateway.fleet(*command)
        # An external warehouse also holds other gateways' tables, each of which the census reports.
        own = [each for each in findings if each["dataset"] == ["demo", *path]]
        return status, {(each["verdict"], each["topic"]) for each in own}

    spark.create_table_as(table, sample[:300])
    spark.sql(f"ALTER TABLE {name} WRITE ORDERED BY carrier")
    spark.append(table, sample[300:600])
    spark.sql(f"ALTER TABLE {name} WRITE UNORDERED")
    spark.drop_column(table, "carrier")
    admin.grant(guest, "viewer", path)
    before = pyiceberg.catalog.load_table(table).metadata
    assert len(before.snapshots) == 2

    assert about_the_table("census") == (1, {("ok", "present"), ("wrong", "orphan sort order")})
    assert about_the_table(*repair) == (0, {("planned", "repair")})
    assert pyiceberg.catalog.load_table(table).metadata == before
    assert about_the_table(*repair, "--apply") == (0, {("done", "repair")})

    after = pyiceberg.catalog.load_table(table).metadata
    assert [order.order_id for order in after.sort_orders] == [0]
    assert (after.table_uuid, after.current_snapshot_id) == (before.table_uuid, before.current_snapshot_id)
    assert {each.snapshot_id: each for each in after.snapshots} == {each.snapshot_id: each for each in before.snapshots}
    assert_same_rows(connect("pyiceberg", guest).read(table), rows[:600])

    spark.refresh(table)
    spark.append(table, rows[600:])
    assert_same_rows(spark.read(table), rows)
    assert about_the_table("census")[1] == {("ok", "present")}
    assert about_the_table(*repair, "--apply") == (0, {("ok", "no orphan sort order")})
