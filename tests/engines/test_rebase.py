"""Stale appends land, and every engine then reads what a serial replay of the commits gives."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException, ValidationException
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType

from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway

ON = {"icefront.rebase-appends": "admin"}
WRITERS, INSERTS = 4, 15
IDS = pa.schema({"id": pa.int64()})


def rows(*ids):
    return pa.table({"id": ids}, IDS)


def ids(table):
    return sorted(table["id"].to_pylist())


def rebased(admin, table):
    return [one for one in admin.get("/ledger", on=["main", *table], limit=1000)["commits"] if one["rebased"]]


def insert(engine, table, row):
    engine.sql(f"INSERT INTO {engine.name(table)} VALUES ({row})")


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("client", [DuckDB, PyIceberg], ids=["duckdb", "pyiceberg"])
def test_four_writers_land_all_sixty_rows(gateway, admin, pyiceberg, table, tmp_path, client, replicas):
    pyiceberg.catalog.create_table(table, IDS, properties={**ON, "commit.retry.num-retries": "0"})
    index = gateway.env.get("ICEFRONT__INDEX__URL", f"sqlite://{gateway.data / 'index.sqlite'}")

    def write(number, engine):
        for row in range(number * INSERTS, (number + 1) * INSERTS):
            insert(engine, table, row) if client is DuckDB else engine.append(table, rows(row))

    with ExitStack() as stack:
        gateways = [gateway]
        if replicas == 2:
            gateways += [stack.enter_context(run_gateway(tmp_path, gateway.upstream, {"ICEFRONT__INDEX__URL": index}))]
        writers = [stack.enter_context(closing(client(gateways[n % replicas].settings()))) for n in range(WRITERS)]
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(write, range(WRITERS), writers))
        assert ids(writers[0].read(table)) == list(range(WRITERS * INSERTS))

    assert rebased(admin, table)
    assert pyiceberg.catalog.load_table(table).current_snapshot().summary["total-records"] == "60"


@pytest.mark.filterwarnings("ignore:Delete operation did not match any records")
@pytest.mark.parametrize("value", ["true", "another"])
def test_two_stale_overwrites_of_a_new_key_leave_it_once(pyiceberg, table, value):
    properties = {"icefront.rebase-appends": value, "commit.retry.num-retries": "0"}
    pyiceberg.catalog.create_table(table, IDS, properties=properties).append(rows(1))
    first, second = (pyiceberg.catalog.load_table(table) for _ in range(2))
    first.overwrite(rows(7), "id = 7")
    with pytest.raises(CommitFailedException, match="name admin in that property"):
        second.overwrite(rows(7), "id = 7")
    assert ids(pyiceberg.read(table)) == [1, 7]


def test_appends_land_on_whatever_came_between(pyiceberg, spark, duckdb, engines, admin, table):
    pyiceberg.catalog.update_namespace_properties((table.schema,), updates=ON)
    pyiceberg.create_table_as(table, rows(*range(10)))
    name, load = spark.name(table), lambda: pyiceberg.catalog.load_table(table)
    compact = f"CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'))"
    between = [
        (lambda: spark.append(table, rows(10, 11)), lambda now: [*now, 10, 11]),
        (lambda: duckdb.delete(table, "id < 3 OR id > 1000"), lambda now: [id for id in now if 3 <= id <= 1000]),
        (lambda: spark.sql(compact), lambda now: now),
        (lambda: spark.delete(table, "id = 5"), lambda now: [id for id in now if id != 5]),
        (lambda: pyiceberg.overwrite(table, rows(20, 21)), lambda _: [20, 21]),
        (lambda: load().update_spec().add_field("id", BucketTransform(2)).commit(), lambda now: now),
        (lambda: load().update_schema().add_column("note", StringType()).commit(), lambda now: now),
    ]
    model, history = list(range(10)), {}
    for n, (act, replay) in enumerate(between):
        stale = load()
        spark.refresh(table)
        act()
        pyiceberg.append(table, rows(100 + n))
        stale.append(rows(2000 + n))
        model = sorted([*replay(model), 100 + n, 2000 + n])
        history[load().current_snapshot().snapshot_id] = model
        assert [ids(engine.read(table)) for engine in engines] == [model] * len(engines)
    assert len(rebased(admin, table)) == len(between)

    for snapshot, then in list(history.items())[::3]:
        assert [ids(engine.read(table, snapshot)) for engine in engines] == [then] * len(engines)
    *_, start, _, end = history
    changes = spark.session.read.option("start-snapshot-id", start).option("end-snapshot-id", end).table(name)
    assert ids(changes.toArrow()) == [105, 106, 2005, 2006]

    spark.sql(f"CALL system.expire_snapshots(table => '{name}', older_than => TIMESTAMP '2100-01-01')")
    assert [ids(engine.read(table)) for engine in engines] == [model] * len(engines)


@pytest.mark.without_upstream("external")
def test_spark_finds_no_orphan_and_expires_every_file(pyiceberg, spark, table):
    pyiceberg.catalog.create_table(table, IDS, properties=ON)
    for n, stale in enumerate([pyiceberg.catalog.load_table(table) for _ in range(4)]):
        stale.append(rows(n))
    loaded = pyiceberg.catalog.load_table(table)
    folder = Path(loaded.location().removeprefix("file:"))
    lists = {Path(snapshot.manifest_list).name for snapshot in loaded.snapshots()}
    deadline = time.monotonic() + 60
    while {file.name for file in folder.rglob("snap-*")} != lists:
        assert time.monotonic() < deadline, "the unused manifest lists stay"
        time.sleep(0.2)

    for file in folder.rglob("*.*"):
        os.utime(file, (0, 0))
    name = spark.name(table)
    orphans = spark.sql(f"CALL system.remove_orphan_files(table => '{name}')")["orphan_file_location"].to_pylist()
    assert [file for file in orphans if not file.endswith(".metadata.json")] == []
    spark.overwrite(table, rows(9))
    spark.sql(f"CALL system.expire_snapshots(table => '{name}', older_than => TIMESTAMP '2100-01-01')")
    assert [len(list(folder.rglob(pattern))) for pattern in ["[!.]*.parquet", "snap-*"]] == [1, 1]
    assert ids(pyiceberg.read(table)) == [9]


def test_racing_writers_of_every_kind_leave_the_acknowledged_rows(connect, spark, engines, pyiceberg, table):
    pyiceberg.catalog.create_table(table, IDS, properties=ON).append(rows(*range(20)))
    name = spark.name(table)

    def append(engine, first):
        for row in range(first, first + 10):
            engine.append(table, rows(row))

    def try_deletes(engine):
        deleted = []
        for row in range(20):
            with suppress(CommitFailedException, ValidationException):
                engine.delete(table, f"id = {row}")
                deleted.append(row)
        return deleted

    def compact_and_append():
        for row in range(300, 303):
            spark.append(table, rows(row))
            try:
                spark.sql(f"CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'))")
            except Exception as error:
                if not re.search("ValidationException|CommitFailedException", str(error)):
                    raise

    with ThreadPoolExecutor(4) as pool:
        appends = [pool.submit(append, connect("duckdb"), 100), pool.submit(append, connect("pyiceberg"), 200)]
        deleted = pool.submit(try_deletes, connect("pyiceberg"))
        compact_and_append()
    for done in appends:
        done.result()
    expected = sorted({*range(20), *range(100, 110), *range(200, 210), 300, 301, 302} - {*deleted.result()})
    assert [ids(engine.read(table)) for engine in engines] == [expected] * len(engines)


def test_row_ids_of_format_3_follow_the_order_of_landing(connect, spark, admin, table):
    name = spark.name(table)
    properties = "'format-version' = 3, 'icefront.rebase-appends' = 'admin'"
    spark.sql(f"CREATE TABLE {name} (id BIGINT) TBLPROPERTIES ({properties})")
    spark.sql(f"INSERT INTO {name} VALUES (0)")
    writers = [connect("duckdb") for _ in range(3)]
    for n, writer in enumerate(writers):
        writer.sql(f"BEGIN; INSERT INTO {writer.name(table)} VALUES ({2 * n + 1}), ({2 * n + 2})")
    for writer in writers:
        writer.sql("COMMIT")
    spark.refresh(table)
    spark.sql(f"INSERT INTO {name} VALUES (7)")

    assert len(rebased(admin, table)) == 2
    for engine in [spark, writers[0]]:
        found = engine.sql(f"SELECT id, _row_id, _last_updated_sequence_number FROM {engine.name(table)} ORDER BY id")
        assert [tuple(row.values()) for row in found.to_pylist()] == [(id, id, (id + 1) // 2 + 1) for id in range(8)]


def test_sparks_own_stale_append_is_rebased_and_its_clean_up_spares_it(pyiceberg, spark, admin, table):
    pyiceberg.catalog.create_table(table, IDS, properties={**ON, "commit.retry.num-retries": "0"})
    with ThreadPoolExecutor(1) as pool:
        spark_rows, own_rows = [], []

        def keep_appending():
            while not rebased_by_spark():
                spark_rows.append(1000 + len(spark_rows))
                spark.append(table, rows(spark_rows[-1]))

        def rebased_by_spark():
            return len(spark_rows) > 40 or any("spark" in one["engine"] for one in rebased(admin, table))

        appending = pool.submit(keep_appending)
        while not appending.done():
            own_rows.append(len(own_rows))
            pyiceberg.append(table, rows(own_rows[-1]))
        appending.result()
    assert any("spark" in one["engine"] for one in rebased(admin, table))
    assert ids(spark.read(table)) == own_rows + spark_rows
