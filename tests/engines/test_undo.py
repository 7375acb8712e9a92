"""A job is undone, and that undo is undone, with the rows counted by engines each time."""

import pyarrow.compute as pc
import pytest

from support.engines.base import Table


@pytest.fixture
def job(admin, guest, table):
    """`job(tables)` opens an operation for the guest, and returns its id."""

    def job(tables):
        admin.grant(guest, "editor", ["main", table.schema])
        admin.send("PATCH", f"/principals/{guest.name}", {"require_operation": True})
        targets = [["main", *one] for one in tables]
        return admin.send("POST", "/operations", {"targets": targets, "executor": guest.name})["id"]

    return job


def undo(admin, operation, **request):
    return admin.send("POST", f"/operations/{operation}/undo", request)


def test_three_tables_go_back_and_forth(
    connect, engine_name, engine, engines, pyiceberg, admin, guest, job, table, sample
):
    grown, trimmed, new = tables = [Table(table.schema, name) for name in ["grown", "trimmed", "new"]]
    engine.create_table_as(grown, sample[:100])
    engine.create_table_as(trimmed, sample[:200])
    operation, worker = job(tables), connect(engine_name, guest)
    worker.append(grown, sample[100:150])
    worker.append(grown, sample[150:300])
    worker.delete(trimmed, "id < 50")
    worker.create_table_as(new, sample[:7])
    admin.close_operation(operation)

    def counts():
        """The rows of each table. PyIceberg lists them, since DuckDB goes on listing one that another has dropped."""
        listed = [Table(table.schema, name) for name in pyiceberg.tables(table.schema)]
        first, *others = [{one.name: reader.read(one).num_rows for one in listed} for reader in engines]
        assert others == [first] * len(others)
        return first

    after = counts()
    assert after == {"grown": 300, "trimmed": sample[:200].filter(pc.field("id") >= 50).num_rows, "new": 7}
    undone = undo(admin, operation)
    assert counts() == {"grown": 100, "trimmed": 200}
    redone = undo(admin, undone["id"])
    assert counts() == after

    undo(admin, redone["id"])
    for one in [grown, trimmed]:
        engine.append(one, sample[900:901])
    engine.create_table_as(new, sample[900:901])
    assert counts() == {"grown": 101, "trimmed": 201, "new": 1}


def test_sparks_replace_goes_back(connect, spark, admin, guest, job, table, sample):
    spark.create_table_as(table, sample[:100])
    operation, worker = job([table]), connect("spark", guest)
    worker.sql(f"REPLACE TABLE {worker.name(table)} AS SELECT * FROM {worker.view(sample[:3])}")
    assert spark.read(table).num_rows == 3
    undo(admin, operation)
    assert spark.read(table).num_rows == 100
