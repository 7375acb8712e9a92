"""Each engine works on a branch with only its warehouse changed."""

import pytest

from branches.rows import contents, numbered
from support.engines.base import Table
from support.moments import moment


def test_an_engine_works_on_a_branch_while_main_is_written(admin, connect, engine_name, pyiceberg, orders, request):
    busy, empty, old, new = (Table(orders.schema, name) for name in ["busy", "empty", "old", "new"])
    pyiceberg.create_table_as(busy, numbered(1))
    pyiceberg.create_table_as(old, numbered(1))
    pyiceberg.create_table(empty, numbered().schema)
    branch = request.getfixturevalue("branch")
    engine = connect(engine_name, at=branch)

    pyiceberg.append(busy, numbered(2))
    pyiceberg.add_string_column(busy, "more")
    engine.append(orders, numbered(4))
    engine.delete(orders, "id = 1")
    engine.merge(orders, numbered(2, 5))
    engine.append(empty, numbered(6))
    engine.create_table_as(new, numbered(7).select(["id"]))
    engine.drop_table(old)
    engine.rename_table(new, old.name)
    with pytest.raises(Exception, match="shares its schema with main"):
        engine.add_string_column(orders, "more")

    on_branch = {"busy": [1], "empty": [6], "flights": [2, 3, 4, 5], "old": [7]}
    assert contents(engine, orders.schema) == on_branch
    assert engine.read(busy).column_names == ["id", "note"]
    untouched = {"busy": [1, 2], "empty": [], "flights": [1, 2, 3], "old": [1]}
    assert contents(connect(engine_name), orders.schema) == untouched

    admin.send("POST", f"/branches/{branch}/publish", {})
    on_main = connect(engine_name)
    assert contents(on_main, orders.schema) == on_branch | {"busy": [1, 2]}
    on_main.append(orders, numbered(8))
    assert contents(pyiceberg, orders.schema)["flights"] == [2, 3, 4, 5, 8]


def test_main_and_a_branch_write_one_table_in_turn(admin, connect, engine_name, orders, branch):
    on_branch, on_main = connect(engine_name, at=branch), connect(engine_name)
    for id_ in [4, 5]:
        on_branch.append(orders, numbered(id_))
        on_main.append(orders, numbered(id_ * 10))

    assert contents(on_branch, orders.schema) == {"flights": [1, 2, 3, 4, 5]}
    with pytest.raises(RuntimeError, match=r"409.*flights: main has changed its rows"):
        admin.send("POST", f"/branches/{branch}/publish", {})
    assert contents(on_main, orders.schema) == {"flights": [1, 2, 3, 40, 50]}


def test_spark_replaces_a_tables_rows_on_a_branch(admin, connect, pyiceberg, orders, branch):
    spark = connect("spark", at=branch)
    spark.sql(f"CREATE OR REPLACE TABLE {spark.name(orders)} AS SELECT * FROM {spark.view(numbered(9))}")

    assert contents(spark, orders.schema) == {"flights": [9]}
    assert contents(pyiceberg, orders.schema) == {"flights": [1, 2, 3]}
    admin.send("POST", f"/branches/{branch}/publish", {})
    assert contents(pyiceberg, orders.schema) == {"flights": [9]}


@pytest.mark.parametrize("mount", ["branch", "time"])
def test_sparks_clean_ups_through_a_mount_harm_nothing_of_main(connect, pyiceberg, orders, branch, mount):
    at = branch if mount == "branch" else moment()
    pyiceberg.overwrite(orders, numbered(4))
    history = {id_: pyiceberg.read(orders, id_).num_rows for id_ in pyiceberg.snapshot_ids(orders)}
    spark = connect("spark", at=at)
    name = spark.name(orders)

    for procedure in ["remove_orphan_files", "expire_snapshots"]:
        with pytest.raises(Exception, match="GC is disabled"):
            spark.sql(f"CALL system.{procedure}(table => '{name}', older_than => TIMESTAMP '2020-01-01')")
    with pytest.raises(Exception, match=r"shares its properties|read-only"):
        spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('gc.enabled' = 'true')")
    with pytest.raises(Exception, match="GC is disabled"):
        spark.sql(f"DROP TABLE {name} PURGE")

    assert {id_: pyiceberg.read(orders, id_).num_rows for id_ in pyiceberg.snapshot_ids(orders)} == history
    assert contents(pyiceberg, orders.schema) == {"flights": [4]}
