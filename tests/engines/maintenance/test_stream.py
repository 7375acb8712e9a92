"""A table on S3 that is streamed to stays healthy with no one acting."""

from contextlib import closing

import pytest

from maintenance.stream import ROWS_AN_APPEND, events, run_lake
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.flights import assert_same_rows
from support.jobs import AT_ONCE, NO_HISTORY, eventually, usage

APPENDS = 60


@pytest.mark.slow
def test_a_stream_from_duckdb_ends_as_one_file_and_little_else(tmp_path):
    table = Table("default", "events")
    on = ["main", *table]
    with run_lake(tmp_path, AT_ONCE | {"ICEFRONT__MAINTENANCE__GRACE": "5s"}) as lake:
        lake.create(table)
        lake.admin.send("PUT", "/maintenance", {"on": on})

        lake.stream(table, APPENDS)
        eventually(lambda: usage(lake.admin, on), lambda seen: seen["data_files"] == 1)
        lake.admin.send("PUT", "/maintenance", {"on": on, **NO_HISTORY})

        # A data file, its manifest, a list, and the metadata of the last few commits.
        eventually(lambda: lake.stored(table), lambda files: len(files) < 10)
        with closing(DuckDB(lake.gateway.settings())) as duckdb:
            assert_same_rows(duckdb.read(table), events(0, APPENDS * ROWS_AN_APPEND))
        assert lake.admin.get("/jobs", status="failed")["jobs"] == []
