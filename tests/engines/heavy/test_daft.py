"""Daft, with the script of docs/reference/recipes.md."""

import os
import subprocess

import pyarrow as pa
import pytest

from support import installed
from support.engines.base import Table
from support.flights import assert_same_rows
from support.recipes import recipe


@pytest.fixture
def daft(lake, schema, tmp_path):
    def run(principal, *more):
        script = "\n".join([recipe("copy_orders.py", lake.gateway, schema), *more])
        login = {"ICEFRONT_CLIENT_ID": principal.client_id, "ICEFRONT_CLIENT_SECRET": principal.client_secret}
        env = os.environ | login | {"DO_NOT_TRACK": "1", "HOME": str(tmp_path)}
        command = [installed.heavy("daft") / "bin" / "python", "-c", script]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    return run


def test_daft_reads_and_writes_under_grants(daft, lake, schema, editor, viewer, sample):
    pyiceberg, copy = lake.owner.pyiceberg(), Table(schema, "orders_copy")
    pyiceberg.create_table_as(Table(schema, "orders"), sample)
    pyiceberg.create_table(copy, sample.schema)

    refused = daft(viewer)
    assert refused.returncode == 1
    assert "Denied" in refused.stderr
    lake.admin.grant(viewer, "TABLE_WRITE_DATA", ["main", *copy])
    for principal in [editor, viewer]:
        done = daft(principal)
        assert done.returncode == 0, done.stderr

    assert_same_rows(pyiceberg.read(copy), pa.concat_tables([sample, sample]))
    writers = [snapshot.summary["carbon.principal"] for snapshot in pyiceberg.catalog.load_table(copy).snapshots()]
    assert sorted(writers) == [editor.name, viewer.name]
