"""What the upstream holds, asked directly.

This file sorts last, so that in a full run its first test also inspects all that the other tests left.
"""

import re
from pathlib import Path
from urllib.parse import urlparse

import pytest

from support.engines.base import Table


def stored(gateway, uuid):
    """The upstream's tables that have this UUID: their metadata, by name."""
    return {name: held for name, held in gateway.upstream.tables("dev").items() if held["table-uuid"] == str(uuid)}


def uuid_of(pyiceberg, table):
    return pyiceberg.catalog.load_table(table).metadata.table_uuid


def test_the_upstream_holds_only_physical_names_and_stamped_snapshots(gateway, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample)

    namespaces = [name for (name,) in gateway.upstream.namespaces()]
    journal = [name for name in namespaces if name.startswith("icefront_journal_")]
    assert sorted(namespaces) == ["dev", *sorted(journal)]
    assert [name for name in journal if gateway.upstream.tables(name)] == []
    tables = gateway.upstream.tables("dev")
    assert [name for name in tables if not re.fullmatch("ds_[0-9a-f]{32}", name)] == []
    summaries = [snapshot["summary"] for held in tables.values() for snapshot in held.get("snapshots", [])]
    assert summaries
    assert [s for s in summaries if not (s.get("carbon.operation-id") and s.get("carbon.principal"))] == []


def test_each_write_is_stamped_with_its_writer_and_its_own_operation(
    gateway, connect, engine_name, admin, guest, pyiceberg, table, sample
):
    admin.grant(guest, "editor", ["main", table.schema])
    connect(engine_name, guest).create_table_as(table, sample[:400])
    connect(engine_name).append(table, sample[400:])
    connect(engine_name, guest).delete(table, "origin = 'LGA'")

    (held,) = stored(gateway, uuid_of(pyiceberg, table)).values()
    summaries = [snapshot["summary"] for snapshot in sorted(held["snapshots"], key=lambda s: s["sequence-number"])]
    assert [summary["carbon.principal"] for summary in summaries] == [guest.name, "admin", guest.name]
    assert len({summary["carbon.operation-id"] for summary in summaries}) == 3


def test_a_client_may_label_its_operation_but_not_choose_its_principal(gateway, spark, pyiceberg, table, sample):
    spark.session.conf.set("spark.sql.iceberg.snapshot-property.carbon.operation-id", "nightly-7")
    spark.session.conf.set("spark.sql.iceberg.snapshot-property.carbon.principal", "someone-else")

    spark.create_table_as(table, sample)

    (held,) = stored(gateway, uuid_of(pyiceberg, table)).values()
    (snapshot,) = held["snapshots"]
    assert snapshot["summary"]["carbon.operation-id"] == "nightly-7"
    assert snapshot["summary"]["carbon.principal"] == "admin"


def test_a_rename_and_a_drop_change_nothing_upstream(gateway, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample)
    uuid = uuid_of(pyiceberg, table)
    before = stored(gateway, uuid)
    assert len(before) == 1

    pyiceberg.rename_table(table, "departures")
    pyiceberg.drop_table(Table(table.schema, "departures"))

    assert stored(gateway, uuid) == before


def test_a_purge_removes_the_table_upstream(gateway, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample)
    uuid = uuid_of(pyiceberg, table)
    assert len(stored(gateway, uuid)) == 1

    pyiceberg.catalog.purge_table(table)

    assert stored(gateway, uuid) == {}


@pytest.mark.without_upstream("external")
def test_a_purge_takes_the_files_of_expired_snapshots_too(gateway, admin, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample[:10])
    pyiceberg.overwrite(table, sample[10:20])
    loaded = pyiceberg.catalog.load_table(table)
    old = [snapshot.snapshot_id for snapshot in loaded.snapshots()[:-1]]
    loaded.maintenance.expire_snapshots().by_ids(old).commit()
    folder = Path(urlparse(loaded.location()).path)
    assert len(list(folder.rglob("*.parquet"))) == 2
    pyiceberg.drop_table(table)

    (dropped,) = (one for one in admin.get("/dropped")["dropped"] if one["dataset"][1:] == list(table))
    admin.send("DELETE", f"/dropped/{dropped['id']}")

    assert not folder.exists()
