"""Each rule stops what it names and nothing else, the engine shows the rule's message, and the table is unchanged."""

import pyarrow.compute as pc
import pytest

from support.engines.base import Table
from support.flights import assert_same_rows


@pytest.fixture
def rule(admin, table):
    """`rule(kind)` sets a rule on the test's schema, which is named after that."""

    def rule(kind, **more):
        admin.send("PUT", f"/rules/{table.schema}", {"kind": kind, "on": ["main", table.schema], **more})

    return rule


@pytest.fixture
def refused(pyiceberg, table):
    def refused(saying, statement, *arguments):
        before = pyiceberg.catalog.load_table(table).metadata_location, pyiceberg.read(table)
        with pytest.raises(Exception, match=rf"Rule \\*\"{table.schema}\\*\" .* this would {saying}"):
            statement(*arguments)
        assert pyiceberg.catalog.load_table(table).metadata_location == before[0]
        assert_same_rows(pyiceberg.read(table), before[1])

    return refused


def test_frozen(engine, rule, refused, table, sample):
    engine.create_table_as(table, sample[:400])
    rule("frozen")

    # On a store, a writer has only a reader's access, and fails before its commit.
    refused("commit to it", engine.add_string_column, table, "note")
    refused("rename it", engine.rename_table, table, "other")
    refused("drop it", engine.drop_table, table)
    refused("create it", engine.create_table_as, Table(table.schema, "other"), sample)
    assert_same_rows(engine.read(table), sample[:400])


@pytest.mark.without_upstream("external")
def test_frozen_stops_an_append_to_local_files(engine, rule, refused, table, sample):
    engine.create_table_as(table, sample[:400])
    rule("frozen")
    refused("commit to it", engine.append, table, sample[400:])


def test_append_only(engine, rule, refused, table, sample):
    rule("append-only")
    engine.create_table_as(table, sample[:400])

    refused("move main over", engine.delete, table, "id < 100")
    refused("move main over", engine.overwrite, table, sample[:10])
    changed = sample[:10].set_column(3, "dep_delay", pc.add(sample["dep_delay"][:10], 1))
    refused("move main over", engine.merge, table, changed)
    refused("drop it", engine.drop_table, table)

    engine.append(table, sample[400:])
    engine.drop_column(table, "origin")
    engine.rename_table(table, "other")
    assert_same_rows(engine.read(Table(table.schema, "other")), sample.drop_columns("origin"))


def test_protected_ref(engine, rule, refused, table, sample):
    engine.create_table_as(table, sample[:400])
    rule("protected-ref")

    refused("move main", engine.append, table, sample[400:])
    refused("move main", engine.delete, table, "id < 100")
    refused("drop it", engine.drop_table, table)
    engine.add_string_column(table, "note")
    assert engine.read(table).column_names[-1] == "note"


def test_stable_schema(engine, rule, refused, table, sample):
    rule("stable-schema")
    engine.create_table_as(table, sample)

    refused("drop the column origin", engine.drop_column, table, "origin")
    refused("rename the column origin to airport", engine.rename_column, table, "origin", "airport")
    refused("drop it", engine.drop_table, table)
    engine.overwrite(table, sample[:10])
    engine.add_string_column(table, "note")
    assert_same_rows(engine.read(table).drop_columns("note"), sample[:10])


def call(spark, procedure, table, *arguments):
    given = ", ".join([f"table => '{spark.name(table)}'", *arguments])
    return spark.sql(f"CALL system.{procedure}({given})").to_pylist()


def test_spark_compacts_and_expires_under_append_only_but_cannot_replace_or_roll_back(
    spark, rule, refused, table, sample
):
    rule("append-only")
    spark.create_table_as(table, sample[:400])
    spark.append(table, sample[400:])
    first, _ = spark.snapshot_ids(table)

    refused("move main back", call, spark, "rollback_to_snapshot", table, f"snapshot_id => {first}")
    refused("(remove|move) main", spark.sql, f"REPLACE TABLE {spark.name(table)} AS SELECT * FROM {spark.view(sample)}")
    refused("move main over", spark.sql, f"TRUNCATE TABLE {spark.name(table)}")
    (compacted,) = call(spark, "rewrite_data_files", table, "options => map('rewrite-all', 'true')")
    call(spark, "expire_snapshots", table, "older_than => TIMESTAMP '2100-01-01 00:00:00'")

    assert compacted["rewritten_data_files_count"] == 2
    assert len(spark.snapshot_ids(table)) == 1
    assert_same_rows(spark.read(table), sample)


@pytest.mark.parametrize("version", [2, 3])
def test_spark_compacts_a_table_with_delete_files_under_rules_that_read_manifests(
    spark, admin, rule, table, sample, version
):
    name = spark.name(table)
    properties = f"'format-version' = '{version}', 'write.delete.mode' = 'merge-on-read'"
    spark.sql(f"CREATE TABLE {name} TBLPROPERTIES ({properties}) AS SELECT * FROM {spark.view(sample[:400])}")
    spark.append(table, sample[400:])
    for remainder in [0, 1]:
        spark.sql(f"DELETE FROM {name} WHERE id % 10 = {remainder}")
    left = spark.read(table)
    rule("append-only")
    # Old rows break the first, and the second would refuse any write.
    for fields in [{"check": "between", "column": "id", "max": 5}, {"check": "rows-added", "min": 10**6}]:
        admin.send(
            "PUT", f"/rules/{table.schema}-{fields['check']}", {"kind": "expect", "on": ["main", *table], **fields}
        )

    everything = "options => map('rewrite-all', 'true')"
    before = len(spark.snapshot_ids(table))
    call(spark, "rewrite_manifests", table)
    call(spark, "rewrite_position_delete_files", table, everything)
    call(spark, "rewrite_data_files", table, everything)
    call(spark, "rewrite_position_delete_files", table, everything)

    assert len(spark.snapshot_ids(table)) >= before + (
        3 if version == 2 else 2
    )  # It leaves deletion vectors as they are.
    assert_same_rows(spark.read(table), left)


def test_spark_writes_audits_and_publishes_under_protected_ref(
    connect, admin, guest, spark, rule, refused, pyiceberg, table, sample
):
    spark.create_table_as(table, sample[:400])
    spark.sql(f"ALTER TABLE {spark.name(table)} SET TBLPROPERTIES ('write.wap.enabled' = 'true')")
    admin.grant(guest, "editor", ["main", table.schema])
    rule("protected-ref", **{"except": [guest.name]})
    admin.send("PUT", f"/rules/{table.schema}-too", {"kind": "append-only", "on": ["main", *table]})

    spark.sql("SET spark.wap.branch = audit")
    spark.append(table, sample[400:])
    assert_same_rows(spark.sql(f"SELECT * FROM {spark.name(table)} VERSION AS OF 'audit'"), sample)
    spark.sql("RESET spark.wap.branch")
    assert_same_rows(pyiceberg.read(table), sample[:400])

    publish = ["fast_forward", table, "branch => 'main'", "to => 'audit'"]
    refused("move main", call, spark, *publish)
    call(connect("spark", guest), *publish)
    spark.refresh(table)
    spark.sql(f"ALTER TABLE {spark.name(table)} DROP BRANCH audit")
    assert_same_rows(pyiceberg.read(table), sample)
