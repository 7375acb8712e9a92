"""Engines read and write what maintenance leaves."""

import pyarrow as pa
import pytest
from pyarrow import compute

from support.flights import assert_same_rows
from support.jobs import NO_HISTORY, maintain


def create(spark, table, version, clauses=""):
    modes = ", ".join(f"'write.{verb}.mode' = 'merge-on-read'" for verb in ["delete", "update", "merge"])
    spark.sql(
        f"CREATE TABLE {spark.name(table)} (id BIGINT, carrier STRING, origin STRING) USING iceberg {clauses} "
        f"TBLPROPERTIES ('format-version' = '{version}', {modes})"
    )


def query(spark, table, text):
    spark.refresh(table)
    return spark.sql(text.format(table=spark.name(table))).to_pylist()


@pytest.fixture
def rows(sample):
    return sample.select(["id", "carrier", "origin"])


@pytest.mark.parametrize("version", [2, 3])
def test_every_engine_reads_and_writes_a_maintained_table(admin, engines, spark, pyiceberg, table, rows, version):
    # PyIceberg does not write format 3.
    writers = [engine for engine in engines if version == 2 or not isinstance(engine, type(pyiceberg))]
    parts = iter(rows[start : start + 50] for start in range(0, len(rows), 50))
    create(spark, table, version, "PARTITIONED BY (origin)")
    expected = rows[:0]

    for divisor in [7, 5]:
        for writer in writers * 2:
            part = next(parts)
            writer.append(table, part)
            expected = pa.concat_tables([expected, part])
        spark.refresh(table)
        spark.delete(table, f"id % {divisor} = 0")
        expected = expected.filter(pa.array([id_ % divisor != 0 for id_ in expected["id"].to_pylist()]))

        report = maintain(admin, ["main", *table], **NO_HISTORY)

        assert min(report["deletes_applied"], report["snapshots_expired"], report["files_deleted"]) > 0
        files = query(spark, table, "SELECT content, partition.origin FROM {table}.files ORDER BY origin")
        assert files == [{"content": 0, "origin": origin} for origin in ["EWR", "JFK", "LGA"]]
        for engine in engines:
            assert_same_rows(engine.read(table), expected)

    for writer, origin in zip(writers, ["EWR", "JFK", "LGA"], strict=False):
        writer.delete(table, f"origin = '{origin}' AND carrier = 'AA'")
        expected = expected.filter((compute.field("origin") != origin) | (compute.field("carrier") != "AA"))
    for engine in engines:
        assert_same_rows(engine.read(table), expected)


def test_spark_finds_the_same_row_lineage_after_a_compaction(admin, spark, table, rows):
    lineage = "SELECT id, carrier, _row_id, _last_updated_sequence_number FROM {table} ORDER BY id"
    create(spark, table, 3)
    for start in [0, 100, 200]:
        spark.append(table, rows[start : start + 100])
    spark.sql(f"UPDATE {spark.name(table)} SET carrier = 'XX' WHERE id % 10 = 3")
    before = query(spark, table, lineage)

    assert maintain(admin, ["main", *table], **NO_HISTORY)["files_written"] == 1

    assert query(spark, table, lineage) == before
    spark.append(table, rows[300:400])
    assert len({row["_row_id"] for row in query(spark, table, lineage)}) == 400


def test_a_compaction_keeps_the_sort_order_that_spark_set(admin, spark, table, rows):
    create(spark, table, 2)
    spark.sql(f"ALTER TABLE {spark.name(table)} WRITE ORDERED BY carrier DESC, id")
    for start in [0, 100, 200]:
        spark.append(table, rows[start : start + 100])

    maintain(admin, ["main", *table])

    in_file = query(spark, table, "SELECT id, carrier, origin FROM {table} ORDER BY _pos")
    assert in_file == rows[:300].sort_by([("carrier", "descending"), ("id", "ascending")]).to_pylist()
    assert query(spark, table, "SELECT sort_order_id FROM {table}.files") == [{"sort_order_id": 1}]


def test_appends_that_began_before_a_compaction_land_without_a_retry(admin, pyiceberg, duckdb, table, rows):
    pyiceberg.catalog.create_table(table, rows.schema, properties={"commit.retry.num-retries": "0"})
    for start in [0, 100]:
        pyiceberg.append(table, rows[start : start + 100])

    stale = pyiceberg.catalog.load_table(table)
    assert maintain(admin, ["main", *table])["files_compacted"] == 2
    stale.append(rows[200:300])

    duckdb.sql("BEGIN")
    duckdb.append(table, rows[300:400])
    assert maintain(admin, ["main", *table])["files_compacted"] > 0
    duckdb.sql("COMMIT")

    assert_same_rows(duckdb.read(table), rows[:400])
