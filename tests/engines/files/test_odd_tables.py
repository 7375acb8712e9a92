"""Tables that other projects' users have reported, as the gateway's rules, rebases and samples meet them."""

import time
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet
from pyiceberg import manifest
from pyiceberg.schema import Schema
from pyiceberg.table.update import AddSchemaUpdate, SetCurrentSchemaUpdate
from pyiceberg.types import TimestampType

# They write local files. Of the two local upstreams, only Apache's server takes each of these tables.
pytestmark = pytest.mark.without_upstream("embedded", "external")


@pytest.fixture
def on(table):
    return ["main", *table]


@pytest.fixture
def sampled(admin, on):
    return lambda: sorted(admin.get("/sample", on=on)["rows"], key=lambda row: row[0])


@pytest.fixture
def expect(admin, on, unused_name):
    return lambda **check: admin.send("PUT", f"/rules/{unused_name}", {"kind": "expect", "on": on, **check})


def local(location):
    return Path(location.removeprefix("file:").replace("//", "/"))


@pytest.mark.parametrize("column", ["región", "地区"])
def test_a_partition_column_in_any_script_takes_rules_rebases_and_samples(pyiceberg, table, expect, sampled, column):
    def row(id):
        return pa.table({"id": [id], column: ["eu"]})

    properties = {"icefront.rebase-appends": "admin", "commit.retry.num-retries": "0"}
    created = pyiceberg.catalog.create_table(table, row(0).schema, properties=properties)
    created.update_spec().add_identity(column).commit()
    expect(check="not-null", column=column)
    stale = pyiceberg.catalog.load_table(table)

    pyiceberg.append(table, row(1))
    stale.append(row(2))

    assert "-icefront-" in pyiceberg.catalog.load_table(table).current_snapshot().manifest_list
    assert sampled() == [[1, "eu"], [2, "eu"]]


def test_sparks_own_old_timestamps_are_read_once_they_are_imported(spark, pyiceberg, table, sampled):
    spark.sql(f"CREATE TABLE {spark.name(table)} (id INT, at TIMESTAMP)")
    folder = f"{pyiceberg.catalog.load_table(table).location()}/imported"
    rows = "VALUES (1, TIMESTAMP '2026-01-31 08:00:00.000001Z'), (2, TIMESTAMP '9999-12-31 00:00:00Z') AS t(id, at)"
    spark.session.sql(f"SELECT * FROM {rows}").coalesce(1).write.parquet(folder)
    assert parquet.read_metadata(next(local(folder).glob("*.parquet"))).schema.column(1).physical_type == "INT96"

    spark.sql(f"CALL system.add_files('{'.'.join(['main', *table])}', '`parquet`.`{folder}`')")

    assert sampled() == [[1, "2026-01-31T08:00:00.000001Z"], [2, "9999-12-31T00:00:00Z"]]


def import_file(created, name, rows, size=None):
    path = f"{created.location()}/{name}"
    local(path).parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(rows, local(path), store_schema=False)
    described = {"file_path": path, "file_format": "PARQUET", "record_count": len(rows), "partition": manifest.Record()}
    file = manifest.DataFile.from_args(content=0, file_size_in_bytes=size or local(path).stat().st_size, **described)
    file.spec_id = 0
    with created.transaction() as transaction:
        transaction.set_properties({"schema.name-mapping.default": created.schema().name_mapping.model_dump_json()})
        with transaction.update_snapshot().fast_append() as snapshot:
            snapshot.append_data_file(file)


def test_bare_bytes_milliseconds_doubled_slashes_and_wrong_sizes(pyiceberg, table, sampled):
    columns = pa.schema({"id": pa.int64(), "text": pa.string(), "at": pa.timestamp("us"), "time": pa.time64("us")})
    created = pyiceberg.catalog.create_table(table, columns)
    for id, (name, size) in enumerate([("data//x.parquet", None), ("short.parquet", 12), ("long.parquet", 10**12)]):
        times = {"at": pa.array([1001], pa.timestamp("ms")), "time": pa.array([1001], pa.time32("ms"))}
        import_file(created, name, pa.table({"id": pa.array([id], pa.uint8()), "text": ["é".encode()], **times}), size)

    assert sampled() == [[id, "é", "1970-01-01T00:00:01.001", "00:00:01.001"] for id in range(3)]


@pytest.mark.parametrize(
    ("stored", "saying"),
    [
        (pa.array([b"\xff"]), "UTF"),
        (pa.array([1.5]), "the file has Float64, which is not of the table's type"),
        (pa.array([{"a": "b"}]), "is not of the table's type"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_and_is_no_null(pyiceberg, table, sampled, stored, saying):
    created = pyiceberg.catalog.create_table(table, pa.schema({"text": pa.string()}))
    import_file(created, "odd.parquet", pa.table({"text": stored}))
    with pytest.raises(RuntimeError, match=f"(?i)422.*odd.parquet.*text.*{saying}"):
        sampled()


def test_a_date_that_has_become_a_timestamp(spark, pyiceberg, table, sampled):
    spark.sql(
        f"CREATE TABLE {spark.name(table)} TBLPROPERTIES ('format-version' = 3) "
        "AS SELECT 1 AS id, DATE '1969-12-31' AS day"
    )
    loaded = pyiceberg.catalog.load_table(table)
    id, day = loaded.schema().fields
    wider = Schema(id, day.model_copy(update={"field_type": TimestampType()}), schema_id=1)
    pyiceberg.catalog.commit_table(loaded, (), (AddSchemaUpdate(schema=wider), SetCurrentSchemaUpdate(schema_id=-1)))

    assert sampled() == [[1, "1969-12-31T00:00:00"]]


def test_duckdbs_bound_that_ends_inside_a_character(duckdb, table, expect, sampled):
    duckdb.sql(f"CREATE TABLE {duckdb.name(table)} (text VARCHAR)")
    expect(check="between", column="text", min="0", max="1")
    duckdb.sql(f"INSERT INTO {duckdb.name(table)} VALUES ('0123456789abcde地区')")
    assert sampled() == [["0123456789abcde地区"]]


def test_a_manifest_with_nothing_of_icebergs_in_its_header(pyiceberg, table, expect, sampled, monkeypatch):
    rows = pa.table({"id": [1]})
    created = pyiceberg.catalog.create_table(table, rows.schema)
    created.update_spec().add_identity("id").commit()
    expect(check="not-null", column="id")
    monkeypatch.setattr(manifest.ManifestWriterV2, "_meta", {"avro.codec": "null"})

    created.append(rows)

    (written,) = created.current_snapshot().manifests(created.io)
    assert b"partition-spec" not in local(written.manifest_path).read_bytes()
    assert sampled() == [[1]]


def test_partitions_by_a_uuid_and_by_both_days_and_hours(spark, pyiceberg, table, sampled):
    key, at = "ffffffff-0000-4000-8000-000000000001", datetime(2026, 1, 31, 8, tzinfo=UTC)
    columns = pa.schema({"id": pa.int64(), "key": pa.uuid(), "at": pa.timestamp("us", "UTC")})
    pyiceberg.catalog.create_table(table, columns, properties={"write.delete.mode": "merge-on-read"})
    for id, field in enumerate(["key", "days(at)", "hours(at)"]):
        spark.sql(f"ALTER TABLE {spark.name(table)} ADD PARTITION FIELD {field}")
        spark.sql(f"INSERT INTO {spark.name(table)} SELECT id, '{key}', TIMESTAMP '{at}' FROM range({id}, 6, 3, 1)")
    spark.delete(table, "id > 2")

    assert sampled() == [[id, key, "2026-01-31T08:00:00Z"] for id in range(3)]


def test_equality_deletes_on_a_field_that_has_been_dropped(spark, pyiceberg, table, sampled):
    spark.sql(
        f"CREATE TABLE {spark.name(table)} AS SELECT id, "
        "IF(id = 0, NULL, named_struct('key', IF(id = 1, NULL, id), 'other', 0)) AS nested FROM range(4)"
    )
    loaded = pyiceberg.catalog.load_table(table)
    nested, key = (loaded.schema().find_field(name).field_id for name in ["nested", "nested.key"])
    inner = pa.field("key", pa.int64(), metadata={"PARQUET:field_id": str(key)})
    outer = pa.field("nested", pa.struct([inner]), metadata={"PARQUET:field_id": str(nested)})
    path = local(f"{loaded.location()}/keys.parquet")
    parquet.write_table(pa.table([[{"key": None}, {"key": 3}]], schema=pa.schema([outer])), path)

    jvm, session = spark.session._jvm, spark.session
    name = f"{session.conf.get('spark.sql.defaultCatalog')}.{spark.name(table)}"
    java = jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(session._jsparkSession, name)
    ids = session.sparkContext._gateway.new_array(jvm.int, 1)
    ids[0] = key
    file = jvm.org.apache.iceberg.FileMetadata.deleteFileBuilder(java.spec()).ofEqualityDeletes(ids).withPath(str(path))
    java.newRowDelta().addDeletes(file.withFileSizeInBytes(path.stat().st_size).withRecordCount(2).build()).commit()
    spark.drop_column(table, "nested")

    assert sampled() == [[2]]


def test_a_nan_is_not_between(engine, table, expect, sampled):
    engine.create_table_as(table, pa.table({"x": [1.0]}))
    expect(check="between", column="x", min=0, max=10)

    engine.append(table, pa.table({"x": [2.0, None]}))
    with pytest.raises(Exception, match=r"1 NaN in x|no bounds for x"):
        engine.append(table, pa.table({"x": [3.0, float("nan")]}))

    assert len(engine.read(table)) == 3


@pytest.mark.parametrize("writer", ["pyiceberg", "spark"])
def test_a_null_struct_is_a_null_in_its_float(connect, table, expect, writer):
    engine, columns = connect(writer), pa.schema({"point": pa.struct({"x": pa.float64()})})
    engine.create_table_as(table, pa.table([[{"x": 1.0}]], schema=columns))
    expect(check="not-null", column="point.x")
    with pytest.raises(Exception, match=r"1 null in point\.x|no count of the nulls"):
        engine.append(table, pa.table([[{"x": 1.0}, None]], schema=columns))


@pytest.mark.parametrize("deleter", ["duckdb", "spark"])
def test_rows_and_sizes_come_to_be_exact_after_deletes(connect, duckdb, pyiceberg, admin, table, on, expect, deleter):
    duckdb.create_table_as(table, pa.table({"id": range(100)}))
    merge_on_read = {"write.delete.mode": "merge-on-read"}
    pyiceberg.catalog.load_table(table).transaction().set_properties(merge_on_read).commit_transaction()
    expect(check="not-null", column="id")
    engine = connect(deleter)
    engine.delete(table, "id < 10")
    engine.delete(table, "id < 15 OR id = 99")
    files = pyiceberg.catalog.load_table(table).inspect.files()
    size = sum(files["file_size_in_bytes"].to_pylist())

    def shown():
        history = [(one["rows"], one["rows_exact"]) for one in admin.get("/history", on=on)["snapshots"]]
        tables = [one for one in admin.get("/information_schema/tables") if one["table_schema"] == table.schema]
        return history, [(one["row_count"], one["row_count_exact"], one["size_bytes"]) for one in tables]

    assert [result["detail"] for result in admin.get("/quality", on=on)["results"]] == ["84 rows"]
    expected, deadline = ([(84, True), (90, True), (100, True)], [(84, "YES", size)]), time.monotonic() + 20
    while shown() != expected and time.monotonic() < deadline:
        time.sleep(0.2)
    assert shown() == expected


def test_the_first_import_is_judged_by_the_name_mapping_that_it_brings(pyiceberg, table, expect, sampled):
    rows = pa.table({"x": [1.0]})
    created = pyiceberg.catalog.create_table(table, rows.schema)
    expect(check="between", column="x", max=5)
    file = local(created.location()) / "imported.parquet"
    parquet.write_table(rows, file)

    created.add_files([f"file://{file}"])

    assert sampled() == [[1.0]]


def test_long_text_that_pyarrow_leaves_out_of_the_bounds_is_not_between(pyiceberg, table, expect, sampled):
    def rows(letter):
        return pa.table({"text": ["a", letter * 5000]})

    pyiceberg.catalog.create_table(table, rows("b").schema, properties={"write.parquet.row-group-limit": "1"})
    expect(check="between", column="text", max="m")

    with pytest.raises(Exception, match="values of text up to a text outside the range"):
        pyiceberg.append(table, rows("z"))
    pyiceberg.append(table, rows("b"))
    assert len(sampled()) == 2


def test_duckdbs_nanoseconds_are_judged_by_their_values(duckdb, table, expect, sampled):
    duckdb.sql(f"CREATE TABLE {duckdb.name(table)} (t TIMESTAMP_NS) WITH ('format-version' = 3)")
    insert = f"INSERT INTO {duckdb.name(table)} VALUES ('2030-01-01')"

    expect(check="between", column="t", min="2030-01-01T00:00:00.000000001")
    with pytest.raises(Exception, match="Rule"):
        duckdb.sql(insert)
    expect(check="between", column="t", max="2030-01-01T00:00:00")
    duckdb.sql(insert)
    assert len(sampled()) == 1


@pytest.mark.parametrize("is_list", [False, True])
def test_an_avro_file_that_is_cut_after_its_header_is_refused(pyiceberg, table, sampled, is_list):
    pyiceberg.create_table_as(table, pa.table({"id": [1]}))
    loaded = pyiceberg.catalog.load_table(table)
    snapshot = loaded.current_snapshot()
    file = local(snapshot.manifest_list if is_list else snapshot.manifests(loaded.io)[0].manifest_path)
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.index(whole[-16:]) + 16])

    with pytest.raises(Exception, match=f"{file.name}.* cannot be read"):
        sampled()
