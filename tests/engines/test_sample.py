"""A sample has the rows that engines read, and never one that was deleted."""

import pyarrow as pa
import pytest
from pyarrow import parquet

# These go by the files, which are the same over both local upstreams.
pytestmark = pytest.mark.without_upstream("apache")


@pytest.fixture
def sampled(admin, table):
    def sampled(limit=1000):
        answer = admin.get("/sample", on=["main", *table], limit=limit)
        return [dict(zip([column["name"] for column in answer["columns"]], row, strict=True)) for row in answer["rows"]]

    return sampled


def ids(rows):
    return sorted(row["id"] for row in rows)


def test_each_engines_deletes_and_merges_are_applied(engine, sampled, table, sample):
    engine.create_table_as(table, sample[:300])
    engine.append(table, sample[300:600])
    engine.delete(table, "id < 50 OR id > 310")
    engine.merge(table, sample[40:60])
    engine.rename_column(table, "origin", "airport")
    engine.add_string_column(table, "note")

    rows = sampled()
    assert ids(rows) == list(range(40, 311))
    (written,) = sample[40:41].rename_columns({"origin": "airport"}).to_pylist()
    written |= {"time_hour": f"{written['time_hour']:%Y-%m-%dT%H:%M:%SZ}", "note": None}
    assert min(rows, key=lambda row: row["id"]) == written
    assert len(set(ids(sampled(7))) & set(range(40, 311))) == 7


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("deleter", ["spark", "duckdb"])
def test_delete_files_and_vectors_over_partitions_and_row_groups(connect, spark, sampled, table, version, deleter):
    name = spark.name(table)
    spark.sql(
        f"CREATE TABLE {name} PARTITIONED BY (side) TBLPROPERTIES ('format-version' = {version}, "
        "'write.delete.mode' = 'merge-on-read', 'write.parquet.row-group-size-bytes' = 100000) "
        "AS SELECT id, CAST(id % 2 AS STRING) AS side, sha2(CAST(id AS STRING), 512) AS filler FROM range(40000)"
    )
    engine = connect(deleter)
    engine.delete(table, "id < 10000 AND id % 1000 > 1")
    assert all(row["id"] >= 10000 or row["id"] % 1000 <= 1 for row in sampled())
    assert len(sampled()) == 1000
    engine.delete(table, "id >= 9000 AND id < 39998")
    assert ids(sampled()) == ids(spark.read(table).to_pylist())
    assert {row["side"] for row in sampled()} == {"0", "1"}


def test_nested_and_odd_values_are_text(spark, admin, table):
    spark.sql(
        f"CREATE TABLE {spark.name(table)} TBLPROPERTIES ('format-version' = 3) AS SELECT 9007199254740993 AS big, "
        "CAST(1.50 AS DECIMAL(9,2)) AS price, DOUBLE('NaN') AS nan, true AS flag, DATE '2026-01-31' AS day, "
        "array(1, NULL) AS list, named_struct('a', 'x') AS pair, map('k', 2) AS lookup, X'00ff' AS raw, "
        "repeat('é', 2000) AS long"
    )
    assert admin.get("/sample", on=["main", *table])["rows"] == [
        [
            "9007199254740993",
            "1.50",
            "NaN",
            True,
            "2026-01-31",
            "[1, null]",
            "{a: x}",
            "{k: 2}",
            "00ff",
            "é" * 1000 + "…",
        ]
    ]


def test_a_structs_fields_are_found_by_id_among_deleted_rows(spark, sampled, table):
    name = spark.name(table)
    spark.sql(
        f"CREATE TABLE {name} TBLPROPERTIES ('write.delete.mode' = 'merge-on-read') AS SELECT id, "
        "array(named_struct('a', id, 'b', -id, 'at', TIMESTAMP '2026-01-31 08:00:00Z')) AS pairs FROM range(1, 5, 1, 1)"
    )
    spark.delete(table, "id IN (1, 3)")
    for change in [
        "RENAME COLUMN pairs.element.a TO c",
        "RENAME COLUMN pairs.element.b TO a",
        "ADD COLUMN pairs.element.b INT",
    ]:
        spark.sql(f"ALTER TABLE {name} {change}")
    assert sampled() == [
        {"id": id, "pairs": f"[{{c: {id}, a: -{id}, at: 2026-01-31T08:00:00Z, b: null}}]"} for id in [2, 4]
    ]


@pytest.mark.without_upstream("external")
def test_a_file_with_no_field_ids_goes_by_the_name_mapping(pyiceberg, sampled, table):
    rows = pa.table({"id": [1], "point": [{"x": 3, "y": 4}]})
    created = pyiceberg.catalog.create_table(table, rows.schema)
    file = f"{created.location()}/added.parquet"
    parquet.write_table(rows, file.removeprefix("file:"))
    created.add_files([file])
    created.update_schema().rename_column(("point", "x"), "east").commit()
    assert sampled() == [{"id": 1, "point": "{east: 3, y: 4}"}]


def test_a_variant_is_left_out(duckdb, admin, table):
    duckdb.sql(f"CREATE TABLE {duckdb.name(table)} (id INT, v VARIANT) WITH ('format-version' = '3')")
    duckdb.sql(f"INSERT INTO {duckdb.name(table)} VALUES (1, 5::VARIANT)")
    answer = admin.get("/sample", on=["main", *table])
    assert (answer["rows"], answer["left_out"]) == ([[1]], ["v"])
