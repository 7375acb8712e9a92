"""One Spark serves several people, each with a token that acts for that one."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support.admin import act_for, log_in
from support.engines.base import Table
from support.engines.spark import Spark
from support.lake import run_signing_lake
from support.signer import run_signer


@pytest.fixture
def lake(apache, store, tmp_path):
    with run_signer(apache, store) as signer, run_signing_lake(tmp_path, signer) as lake:
        yield lake


def test_two_users_share_one_spark_and_neither_reads_what_is_the_others(lake, spark_root, tmp_path):
    api, uri, owner = lake.admin, lake.gateway.uri, lake.owner.pyiceberg()
    executor = api.create_principal("spark", require_operation=True)
    api.grant(executor, "editor", ["main"])
    users = {name: api.create_principal(name) for name in ["ann", "bob"]}
    shared = Table("default", "shared")
    owner.create_table_as(shared, pa.table({"id": [1, 2], "owner": list(users)}))
    rows = [{"to": [name], "where": f"owner = '{name}'"} for name in users]
    api.send("PUT", "/restrictions/own", {"on": ["main", *shared], "except": ["admin"], "rows": rows})

    sessions = {}
    for name, user in users.items():
        owner.create_schema(name)
        api.grant(user, "editor", ["main", name])
        api.grant(user, "viewer", ["main", *shared])
        sessions[name] = spark = Spark(lake.gateway.settings(executor), spark_root, tmp_path)
        (credential,) = (key for key in lake.gateway.settings().spark_conf if key.endswith(".credential"))
        spark.session.conf.unset(credential)
        spark.session.conf.set(credential.replace("credential", "token"), act_for(uri, executor, log_in(uri, user)))

    def work(name):
        spark = sessions[name]
        spark.sql(f"CREATE TABLE main.{name}.notes AS SELECT * FROM main.default.shared")
        return [spark.read(table)["owner"].to_pylist() for table in [shared, Table(name, "notes")] * 3]

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(work, users)) == [[[name]] * 6 for name in users]
    for name, other in [("ann", "bob"), ("bob", "ann")]:
        with pytest.raises(Exception, match="TABLE_OR_VIEW_NOT_FOUND"):
            sessions[name].sql(f"SELECT * FROM main.{other}.notes")
        summary = owner.catalog.load_table(Table(name, "notes")).current_snapshot().summary
        assert (summary["carbon.principal"], summary["carbon.executor"]) == (name, "spark")

    api.send("PATCH", "/principals/ann", {"disabled": True})
    with pytest.raises(Exception, match=r"Not authorized|NotAuthorized"):
        sessions["ann"].read(shared)
    assert sessions["bob"].read(shared)["owner"].to_pylist() == ["bob"]
