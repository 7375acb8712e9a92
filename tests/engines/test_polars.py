"""Polars reads and writes the tables that PyIceberg loads for it."""

import polars as pl
import pytest
from pyiceberg.exceptions import ForbiddenError

from support.flights import assert_same_rows


def test_polars_writes_and_reads_under_grants(pyiceberg, connect, admin, guest, table, sample):
    pyiceberg.create_table(table, sample.schema)
    pl.from_arrow(sample[:400]).write_iceberg(pyiceberg.catalog.load_table(table), mode="append")
    pl.from_arrow(sample[400:]).lazy().sink_iceberg(pyiceberg.catalog.load_table(table), mode="append")
    admin.grant(guest, "viewer", ["main", *table])
    theirs = connect("pyiceberg", guest).catalog.load_table(table)

    assert_same_rows(pl.scan_iceberg(theirs).collect().to_arrow(), sample)
    assert [snapshot.summary["carbon.principal"] for snapshot in theirs.snapshots()] == ["admin", "admin"]
    # On S3 the store stops it at its first file.
    with pytest.raises(PermissionError if theirs.location().startswith("s3:") else ForbiddenError):
        pl.from_arrow(sample).write_iceberg(theirs, mode="append")
