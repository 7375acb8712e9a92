"""On random tables, icefront reads the rows that engines read, and engines read icefront's copy the same.

`ICEFRONT_TEST_TABLES` is the number of local tables, or a range of seeds such as `100-200`. A fifth as many are on S3.
"""

import os
import random
from contextlib import ExitStack, closing, contextmanager

import pyarrow as pa
import pytest

from files.differential import Differential
from files.history import Engines, UncastSpark
from files.isolated import IsolatedDuckDB
from support.apache import run_apache
from support.engines.base import Table
from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.jobs import AT_ONCE
from support.lake import User
from support.seaweed import run_seaweed, with_session_keys
from support.signer import run_signer

first, _, last = os.environ.get("ICEFRONT_TEST_TABLES", "15").rpartition("-")
DAMAGED_BY_ENGINES = {
    186: "PyIceberg rewrites a file without DuckDB's deletes, which lack its partition",
    498: "DuckDB cuts a partition's decimal short in a manifest, which no engine can then read",
}
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.xfail(reason=DAMAGED_BY_ENGINES[seed])] if seed in DAMAGED_BY_ENGINES else [])
    for seed in range(int(first or 0), int(last))
]


@contextmanager
def differential_over(upstream, request, delegation="vended-credentials"):
    directory = request.getfixturevalue("tmp_path_factory").mktemp("differential")
    variables = AT_ONCE | {"ICEFRONT__STORAGE__READERS": "sign-only"}
    with run_gateway(directory, upstream, variables) as gateway, ExitStack() as connections:
        owner = User(gateway, gateway.admin, connections)
        spark = UncastSpark(gateway.settings(), request.getfixturevalue("spark_root"), directory)
        spark.session.conf.set("spark.sql.codegen.wholeStage", False)
        spark.session.conf.set("spark.sql.adaptive.enabled", False)
        duckdb = connections.enter_context(closing(IsolatedDuckDB(gateway.settings())))
        differential = Differential(gateway, owner, Engines(owner.pyiceberg(), duckdb, spark), delegation)
        yield differential

    reporter = request.config.pluginmanager.get_plugin("terminalreporter")
    with request.config.pluginmanager.get_plugin("capturemanager").global_and_fixture_disabled():
        reporter.write_line("\n" + "\n".join(f"{times:6} {what}" for what, times in sorted(differential.tally.items())))
    # A run in which the engines could read nothing has shown nothing.
    compared = sum(times for what, times in differential.tally.items() if what.startswith("tables of format"))
    assert not differential.tally or differential.tally["original: 0 of the engines agree"] * 5 < compared


@pytest.fixture(scope="module")
def local(request, tmp_path_factory):
    with run_apache(tmp_path_factory.mktemp("apache")) as upstream, differential_over(upstream, request) as made:
        yield made


@pytest.fixture(scope="module")
def on_s3(tmp_path_factory):
    with (
        run_seaweed(tmp_path_factory.mktemp("seaweed")) as store,
        run_apache(tmp_path_factory.mktemp("apache-s3"), store) as catalog,
    ):
        yield catalog, store


@pytest.fixture(scope="module", params=["vended-credentials", "remote-signing"])
def remote(request, on_s3):
    catalog, store = on_s3
    signs = request.param == "remote-signing"
    with run_signer(catalog, store if signs else with_session_keys(store), advertised=signs) as proxy:
        if signs:
            proxy.config = {name: value for name, value in proxy.config.items() if name not in store.keys}
        with differential_over(proxy.upstream, request, request.param) as made:
            yield made


@pytest.mark.parametrize("seed", SEEDS)
def test_a_local_table(local, seed):
    local.check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::5])
def test_a_table_on_s3(remote, seed):
    remote.check(seed)


@pytest.mark.slow
def test_a_large_file_is_read_by_ranges_and_written_in_parts(remote):
    name, noise = Table("default", f"large_{remote.delegation[0]}"), random.Random(0)
    rows = pa.table({"id": range(20_000), "noise": [noise.randbytes(1000) for _ in range(20_000)]})
    remote.engines.pyiceberg.create_table_as(name, rows)

    remote.copy(name)

    (task,) = remote.engines.pyiceberg.catalog.load_table(name).scan().plan_files()
    assert task.file.file_path.endswith("-icefront.parquet")
    assert task.file.file_size_in_bytes > 16 << 20
    assert_same_rows(remote.engines.pyiceberg.read(name), rows)
