"""Filters keep the rows that DuckDB keeps, and a copy that Spark makes is the same as icefront's own."""

from contextlib import closing
from random import Random

import duckdb as plain_duckdb
import pyarrow as pa
import pytest
import worker
from icefront_jobs.gateway import Gateway

from restrictions.filters import awkward_rows, random_filter
from support.admin import Admin
from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway
from support.jobs import ended, eventually
from support.lake import run_sts_lake

MASKS = [
    {"column": column, "with": kind}
    for column, kind in [
        ("word", "hash"),
        ("small", "hash"),
        ("big", "hash"),
        ("bytes", "hash"),
        ("first", "show-first-4"),
        ("last", "show-last-4"),
        ("day", "truncate-to-month"),
        ("local", "truncate-to-month"),
        ("instant", "truncate-to-year"),
        ("price", "null"),
        ("flag", "hide"),
        ("home.street", "hide"),
        ("home.city", "hash"),
    ]
]


def ids_by_duckdb(rows, where):
    with plain_duckdb.connect() as connection:
        connection.register("given", rows)
        # A table of its own, since a filter on an Arrow table is handed to Arrow.
        connection.execute("SET TimeZone = 'UTC'; CREATE TABLE t AS FROM given")
        return [id_ for (id_,) in connection.execute(f"SELECT id FROM t WHERE {where} ORDER BY id").fetchall()]


def test_random_filters_keep_the_rows_that_duckdb_keeps(tmp_path):
    random = Random(26)
    rows, table = awkward_rows(random, 300), Table("default", "awkward")
    with run_gateway(tmp_path, None) as gateway, closing(PyIceberg(gateway.settings())) as python:
        api, on = Admin(gateway.uri, gateway.admin), ["main", *table]
        python.create_table_as(table, rows)
        api.grant(api.create_principal("reader"), "viewer", on)

        counts = set()
        for where in (random_filter(random) for _ in range(150)):
            api.send(
                "PUT", "/restrictions/r", {"on": on, "except": ["admin"], "rows": [{"to": ["reader"], "where": where}]}
            )
            kept = sorted(row[0] for row in api.get("/sample", on=on, principal="reader", limit=1000)["rows"])
            assert kept == ids_by_duckdb(rows, where), where
            counts.add(len(kept))
        assert len(counts) > 60


@pytest.fixture
def lake(apache, store, tmp_path):
    """It leaves every copy to Spark."""
    variables = {"ICEFRONT__WORKER__MAX_BYTES": "1 B", "ICEFRONT__RECONCILER__INTERVAL": "300ms"}
    with run_sts_lake(tmp_path, apache, store, store, variables) as lake:
        yield lake


def test_spark_makes_the_same_copies_as_icefront(lake, spark_root):
    random, api, owner = Random(62), lake.admin, lake.owner.pyiceberg()
    rows = awkward_rows(random, 200)
    texts = pa.array([word and f"(4{word}-é9) {word}@x.日本" for word in rows["word"].to_pylist()])
    homes = [word and {"street": "s", "city": word, "zip": 1} for word in rows["word"].to_pylist()]
    more = {
        "first": texts,
        "last": rows["word"],
        "bytes": texts.cast(pa.binary()),
        "home": [home or None for home in homes],
    }
    rows = pa.table({name: rows[name] for name in rows.column_names} | more)
    by_spark, by_icefront = Table("twins", "by_spark"), Table("twins", "by_icefront")
    owner.create_schema("twins")
    for table in [by_spark, by_icefront]:
        owner.create_table_as(table, rows[:120])
        owner.append(table, rows[120:])
    filters = ["id >= 0", "id < 0", *(" OR ".join(f"({random_filter(random)})" for _ in "ab") for _ in range(6))]
    readers = [api.create_principal(f"reader{number}") for number in range(len(filters))]
    spark = api.create_principal("spark", require_operation=True)
    for principal in [spark, *readers]:
        api.grant(principal, "editor", ["main", "twins"])
    entries = [{"to": [reader.name], "where": where} for reader, where in zip(readers, filters, strict=True)]
    restriction = {"on": ["main", "twins"], "except": ["admin", "spark"], "rows": entries, "masks": MASKS}
    api.send("PUT", "/restrictions/twins", restriction)

    def sparks_jobs(table):
        return [job for job in api.get("/jobs", on=["main", *table])["jobs"] if job["kind"] == "spark-copy"]

    for table in [by_icefront, by_spark]:
        eventually(lambda table=table: sparks_jobs(table), lambda jobs: len(jobs) == len(filters), 30)
    for job in sparks_jobs(by_icefront):
        api.send("DELETE", f"/jobs/{job['id']}")
    worker.work(spark_root.newSession(), Gateway(lake.gateway.uri, "demo", spark.client_id, spark.client_secret), True)
    assert [ended(api, job["id"])["error"] for job in sparks_jobs(by_spark)] == [None] * len(filters)

    for reader, where in zip(readers, filters, strict=True):
        with closing(PyIceberg(lake.gateway.settings(reader))) as python:
            theirs, own = (python.read(table).sort_by("id") for table in [by_spark, by_icefront])
            assert repr(theirs.to_pylist()) == repr(own.to_pylist()), where
            assert own["id"].to_pylist() == ids_by_duckdb(rows, where), where
            files = [task.file.file_path for task in python.catalog.load_table(by_spark).scan().plan_files()]
            assert [file for file in files if "icefront" in file.rpartition("/")[2]] == []
