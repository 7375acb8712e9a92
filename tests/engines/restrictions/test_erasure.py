"""After an erasure no file in the bucket has the value, and every other row is there."""

import threading
from contextlib import closing
from io import BytesIO

import pyarrow as pa
import pytest
from pyarrow import parquet

from support.admin import Admin
from support.contents import readable
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark
from support.gateway import run_gateway
from support.jobs import ended, eventually, maintain
from support.lake import run_signing_lake
from support.signer import run_signer

# It sorts last and is short, so that it is a file's whole upper bound.
VALUE = "zz-erase-me"
SETTINGS = {
    "ICEFRONT__MAINTENANCE__ORPHAN_AGE": "0s",
    "ICEFRONT__WORKER__LEASE": "2s",
    "ICEFRONT__UPSTREAM__TIMEOUT": "15s",
}
ROWS = pa.table({"id": list(range(40)), "email": [VALUE if id_ % 10 == 7 else f"user{id_}" for id_ in range(40)]})


def files_with_value(store):
    return [file for file in store.files("s3://lake") if VALUE in readable(file, store.content(file) or b"")]


def others(rows):
    return [row for row in rows.to_pylist() if row["email"] != VALUE]


def fill(gateway, store, spark, schema):
    """Puts the value in every kind of place. Returns the rows that each table or ref is to keep, by its name in SQL."""
    api, name = Admin(gateway.uri, gateway.admin), f"main.{schema}"
    with closing(PyIceberg(gateway.settings())) as python, closing(DuckDB(gateway.settings())) as duckdb:
        python.create_schema(schema)
        plain, dropped = Table(schema, "plain"), Table(schema, "dropped")
        python.create_table_as(plain, ROWS[:10])
        spark.sql(f"ALTER TABLE {name}.plain CREATE TAG first")
        python.append(plain, ROWS[10:20])
        spark.refresh(plain)
        spark.sql(f"ALTER TABLE {name}.plain CREATE BRANCH audit")
        spark.sql(f"INSERT INTO {name}.plain.branch_audit SELECT * FROM {spark.view(ROWS[20:30])}")
        duckdb.delete(plain, "id IN (3, 17)")
        python.create_table_as(dropped, ROWS)
        python.drop_table(dropped)

        orphan = BytesIO()
        parquet.write_table(ROWS.cast(python.catalog.load_table(plain).schema().as_arrow()), orphan)
        store.call("PUT", f"{python.catalog.load_table(plain).location()}/data/orphan.parquet", orphan.getvalue())

    properties = "'format-version' = '3', 'write.delete.mode' = 'merge-on-read', 'write.summary.partition-limit' = '99'"
    spark.sql(
        f"CREATE TABLE {name}.parts PARTITIONED BY (email) TBLPROPERTIES ({properties}) "
        f"AS SELECT * FROM {spark.view(ROWS[5:18])}"
    )
    spark.sql(f"DELETE FROM {name}.parts WHERE id % 10 = 7 AND id < 10")
    reader = api.create_principal("reader")
    api.grant(reader, "viewer", ["main", schema])
    masks = [{"column": "id", "with": "hash"}]
    api.send("PUT", "/restrictions/r", {"on": ["main", schema], "except": ["admin"], "masks": masks})
    assert [VALUE] in [row[1:] for row in Admin(gateway.uri, reader).get("/sample", on=["main", *plain])["rows"]]
    return {
        f"{name}.plain": [row for row in others(ROWS[:20]) if row["id"] != 3],
        f"{name}.plain.tag_first": others(ROWS[:10]),
        f"{name}.plain.branch_audit": others(ROWS[:30]),
        f"{name}.parts": others(ROWS[5:18]),
        f"{name}.dropped": others(ROWS),
    }


@pytest.mark.parametrize(
    "killed_after", [pytest.param(None, marks=pytest.mark.slow), b"remove-snapshots"], ids=["whole", "killed"]
)
def test_no_file_in_the_bucket_has_the_value(apache, store, spark_root, tmp_path, unused_name, killed_after):
    request, reached, killed = {"on": ["main"], "where": f"email = '{VALUE}'"}, threading.Event(), threading.Event()

    def hold(body):
        if killed_after and killed_after in body and not reached.is_set():
            reached.set()
            killed.wait(60)

    with run_signer(apache, store, advertised=False) as proxy:
        variables = SETTINGS | {"ICEFRONT__STORAGE__READERS": "sign-only", "ICEFRONT__COMMITS__WAIT": "5s"}
        with run_gateway(tmp_path, proxy.upstream, variables, graceful=False) as gateway:
            kept = fill(gateway, store, Spark(gateway.settings(), spark_root, tmp_path), unused_name)
            assert len(files_with_value(store)) > 15
            proxy.on_answer = hold
            api = Admin(gateway.uri, gateway.admin)
            job = api.send("POST", "/erasures", request)["job"]
            assert reached.wait(60) if killed_after else ended(api, job)
        killed.set()
        assert bool(files_with_value(store)) == bool(killed_after)

        with run_gateway(tmp_path, proxy.upstream, variables) as gateway:
            api = Admin(gateway.uri, gateway.admin)
            done = ended(api, job)
            assert (done["error"], done["attempts"]) == (None, 2 if killed_after else 1)
            rows = {table["object"][2]: table["erased"]["rows"] for table in done["result"]["tables"]}
            assert rows == {"dropped": 4, "parts": 1, "plain": 1}
            assert files_with_value(store) == []

            [dropped] = api.get("/dropped")["dropped"]
            eventually(lambda: undrop(api, dropped))
            spark = Spark(gateway.settings(), spark_root, tmp_path)
            assert {name: spark.sql(f"SELECT * FROM {name} ORDER BY id").to_pylist() for name in kept} == kept
    assert [
        file.name for file in tmp_path.rglob("*") if is_gateways(file) and VALUE.encode() in file.read_bytes()
    ] == []


def test_where_no_listing_is_signed_all_that_the_table_names_is_erased(apache, store, tmp_path):
    with run_signer(apache, store) as signer:
        signer.signs_listings = False
        signer.config = {name: value for name, value in signer.config.items() if name not in store.keys}
        with run_signing_lake(tmp_path, signer) as lake:
            python, table = lake.owner.pyiceberg(), Table("default", "people")
            python.create_table_as(table, ROWS[:20])
            # A summary can show a value, which only the metadata files then hold.
            python.catalog.load_table(table).append(ROWS[20:], {"partition": VALUE})
            report = maintain(lake.admin, ["main", *table])
            assert report["files_compacted"] == 2
            assert "cannot be listed" in report["notes"][0]

            request = {"on": ["main"], "where": f"email = '{VALUE}'"}
            done = ended(lake.admin, lake.admin.send("POST", "/erasures", request)["job"])
            assert done["status"] == "failed"
            assert "files that no snapshot names were not searched" in done["error"]
            assert python.read(table).sort_by("id").to_pylist() == others(ROWS)
            assert files_with_value(store) == []

            # The table's log still names the metadata files that are gone.
            python.append(table, ROWS[7:8])
            loaded = python.catalog.load_table(table)
            folder, logged = f"{loaded.location()}/", {entry.metadata_file for entry in loaded.metadata.metadata_log}
            before = set(store.files(folder))
            done = ended(lake.admin, lake.admin.send("POST", "/erasures", request)["job"])
            [report] = done["result"]["tables"]
            after = python.catalog.load_table(table)
            own = {entry.metadata_file for entry in after.metadata.metadata_log} - logged
            assert report["files_deleted"] == len((before | own) - set(store.files(folder)))


def undrop(api, dropped):
    """It is put off for as long as a killed replica's commit may still land."""
    try:
        return api.send("POST", f"/dropped/{dropped['id']}/undrop", {})
    except RuntimeError as error:
        if "answered 503" not in str(error):
            raise
        return None


def is_gateways(file):
    """Whether it is the Index or a log."""
    return file.is_file() and (file.suffix == ".log" or file.parent.name == "data")
