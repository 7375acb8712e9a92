"""What only Spark does."""

import pyarrow.compute as pc
import pytest
from pyiceberg.io.fsspec import FsspecFileIO

from support.engines.base import Table
from support.flights import assert_same_rows


def test_metadata_tables_are_found_behind_the_table_name(spark, table, sample):
    spark.create_table_as(table, sample[:400])
    spark.append(table, sample[400:])
    name = spark.name(table)

    snapshots = spark.sql(
        f"SELECT operation, summary['added-records'] added, summary['carbon.principal'] principal "
        f"FROM {name}.snapshots ORDER BY committed_at"
    )
    assert snapshots.to_pylist() == [
        {"operation": "append", "added": "400", "principal": "admin"},
        {"operation": "append", "added": "600", "principal": "admin"},
    ]
    assert spark.sql(f"SELECT sum(record_count) n FROM {name}.files").to_pylist() == [{"n": 1000}]


def test_a_table_may_have_the_name_of_a_metadata_table(spark, table, sample):
    history = Table(table.schema, "history")

    spark.create_table_as(history, sample)

    assert_same_rows(spark.read(history), sample)


def test_replacing_a_table_keeps_its_identity(spark, pyiceberg, table, sample):
    replace = f"CREATE OR REPLACE TABLE {spark.name(table)}"
    spark.sql(f"{replace} AS SELECT * FROM {spark.view(sample)}")
    uuid = pyiceberg.catalog.load_table(table).metadata.table_uuid

    spark.sql(f"{replace} PARTITIONED BY (origin) AS SELECT id, origin FROM {spark.view(sample)}")

    replaced = pyiceberg.catalog.load_table(table)
    assert replaced.metadata.table_uuid == uuid
    assert [field.name for field in replaced.spec().fields] == ["origin"]
    assert_same_rows(pyiceberg.read(table), sample.select(["id", "origin"]))


def test_a_failed_create_table_as_leaves_the_name_free(spark, table, sample):
    with pytest.raises(Exception, match="no such flight"):
        spark.sql(
            f"CREATE TABLE {spark.name(table)} AS "
            f"SELECT if(id < 500, id, raise_error('no such flight')) id FROM {spark.view(sample)}"
        )
    assert spark.tables(table.schema) == []

    spark.create_table_as(table, sample)
    assert_same_rows(spark.read(table), sample)


def test_a_branch_is_written_apart_and_then_published(spark, pyiceberg, table, sample):
    spark.create_table_as(table, sample[:400])
    name = spark.name(table)

    spark.sql(f"ALTER TABLE {name} CREATE BRANCH audit")
    spark.sql(f"INSERT INTO {name}.branch_audit SELECT * FROM {spark.view(sample[400:])}")
    assert_same_rows(pyiceberg.read(table), sample[:400])

    spark.sql(f"CALL system.fast_forward('{name}', 'main', 'audit')")
    assert_same_rows(pyiceberg.read(table), sample)


def test_compaction_and_expiry_keep_the_rows(spark, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample[:400])
    pyiceberg.append(table, sample[400:])
    name = spark.name(table)

    spark.sql(f"CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'))")
    spark.sql(f"CALL system.expire_snapshots(table => '{name}', older_than => TIMESTAMP '2100-01-01')")

    (snapshot,) = pyiceberg.catalog.load_table(table).snapshots()
    assert snapshot.summary["total-data-files"] == "1"
    assert_same_rows(pyiceberg.read(table), sample)


def test_a_partition_is_overwritten_alone(spark, duckdb, table, sample):
    name = spark.name(table)
    spark.sql(f"CREATE TABLE {name} PARTITIONED BY (origin) AS SELECT * FROM {spark.view(sample)}")

    spark.view(sample[:100].filter(pc.field("origin") == "JFK"))
    spark.session.table("given").writeTo(name).overwritePartitions()

    assert_same_rows(duckdb.read(table), sample.filter((pc.field("origin") != "JFK") | (pc.field("id") < 100)))


@pytest.mark.parametrize("as_printed", [True, False], ids=["by the gateway", "by Spark"])
def test_a_purge_deletes_the_files_after_the_table_is_gone(spark, pyiceberg, admin, table, sample, as_printed):
    """Left to itself, Spark drops the table and then deletes its files, so on S3 its access must outlast the drop."""
    if not as_printed:
        spark.session.conf.unset("spark.sql.catalog.lake.rest-catalog-purge")
    spark.create_table_as(table, sample)
    loaded = pyiceberg.catalog.load_table(table)
    (file,) = [task.file.file_path for task in loaded.scan().plan_files()]
    # A plain read, because `exists` goes on to a listing, which Lakekeeper does not sign.
    files = FsspecFileIO(loaded.io.properties).get_fs("s3" if file.startswith("s3:") else "file")
    assert files.cat_file(file, start=0, end=4) == b"PAR1"

    spark.sql(f"DROP TABLE {spark.name(table)} PURGE")

    assert spark.tables(table.schema) == []
    with pytest.raises(FileNotFoundError):
        files.cat_file(file, start=0, end=4)
    dropped = [one for one in admin.get("/dropped")["dropped"] if one["dataset"] == ["main", *table]]
    assert len(dropped) == (0 if as_printed else 1)
    # What is left upstream has no metadata file. Apache's server cannot load it, but it can still be dropped.
    for one in dropped:
        admin.send("DELETE", f"/dropped/{one['id']}")
