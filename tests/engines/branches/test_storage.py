"""On S3, a mount gives the storage access that it should."""

from contextlib import ExitStack, closing

import pytest

from branches.rows import contents, numbered
from support.apache import run_apache
from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.lake import run_signing_lake, run_sts_lake
from support.moments import moment
from support.seaweed import run_seaweed
from support.signer import run_signer

ORDERS = Table("default", "orders")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with (
        run_seaweed(tmp_path_factory.mktemp("seaweed")) as store,
        run_apache(tmp_path_factory.mktemp("apache-s3"), store) as apache,
    ):
        yield apache, store


@pytest.mark.parametrize("mode", ["sts", pytest.param("signing", marks=pytest.mark.slow)])
def test_a_branch_can_be_written_and_a_time_only_read(servers, mode, tmp_path):
    apache, store = servers
    with ExitStack() as stack:
        if mode == "sts":
            lake = stack.enter_context(run_sts_lake(tmp_path, apache, store, store))
        else:
            lake = stack.enter_context(run_signing_lake(tmp_path, stack.enter_context(run_signer(apache, store))))

        def mounting(at):
            return stack.enter_context(closing(PyIceberg(lake.gateway.settings().at(at))))

        main = lake.owner.pyiceberg()
        main.create_table_as(ORDERS, numbered(1))
        then = moment()
        lake.admin.send("PUT", "/branches/dev", {"on": ["main"]})
        dev = mounting("dev")
        dev.append(ORDERS, numbered(2))
        dev.rename_table(ORDERS, "renamed")
        dev.create_table_as(ORDERS, numbered(3))
        assert contents(dev, "default") == {"orders": [3], "renamed": [1, 2]}
        lake.admin.send("POST", "/branches/dev/publish", {})
        assert contents(main, "default") == {"orders": [3], "renamed": [1, 2]}
        main.drop_table(Table("default", "renamed"))

        past = mounting(then)
        assert contents(past, "default") == {"orders": [1]}
        old = past.catalog.load_table(ORDERS)
        with pytest.raises(Exception, match=r"(?i)403|denied|forbidden"):
            old.io.delete(old.metadata_location)
        assert store.content(old.metadata_location)
