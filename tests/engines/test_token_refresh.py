"""Spark logs in once and then exchanges each token for the next, on a timer. It does not log in again after a 401."""

import time
from contextlib import closing

import pytest
import requests

from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark
from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.lossy_proxy import run_proxy
from support.settings import Settings

LIFETIME_SECONDS = 6


@pytest.fixture
def hasty_gateway(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ICEFRONT__AUTH__TOKEN_LIFETIME", f"{LIFETIME_SECONDS}s")
    with run_gateway(tmp_path_factory.mktemp("gateway-short-tokens"), None) as gateway:
        yield gateway


def wait_until(what, condition):
    deadline = time.monotonic() + LIFETIME_SECONDS + 30
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting until {what}"
        time.sleep(0.1)


def test_spark_keeps_working_across_several_token_lifetimes(spark_root, hasty_gateway, tmp_path, sample):
    table = Table("travel", "flights")

    with run_proxy(hasty_gateway.uri) as proxy:
        spark = Spark(Settings(hasty_gateway.stdout.replace(hasty_gateway.uri, proxy.uri)), spark_root, tmp_path)

        def outlive_the_last_token():
            last = max(n for n, each in enumerate(proxy.exchanges) if "/namespaces" in each.path)
            headers = {"Authorization": f"Bearer {proxy.exchanges[last].token}"}
            config = f"{hasty_gateway.uri}/v1/config?warehouse=demo"
            wait_until("it expires", lambda: requests.get(config, headers=headers, timeout=30).status_code == 401)
            # On a busy machine Spark's timer may be late, which is no fault of the gateway.
            wait_until(
                "Spark has a new token",
                lambda: any(each.path == "/v1/oauth/tokens" and each.status == 200 for each in proxy.exchanges[last:]),
            )

        spark.create_schema(table.schema)
        spark.create_table(table, sample.schema)
        for rows in [sample[:300], sample[300:600], sample[600:]]:
            outlive_the_last_token()
            spark.append(table, rows)

    assert len({each.token for each in proxy.exchanges if each.adds_snapshot and each.status == 200}) == 3
    with closing(PyIceberg(hasty_gateway.settings())) as pyiceberg:
        assert_same_rows(pyiceberg.read(table), sample)
