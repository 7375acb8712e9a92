"""Commits that meet, and commits that span tables."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pyiceberg.exceptions import CommitFailedException

from support.engines.base import Table
from support.flights import assert_same_rows


def test_a_commit_from_a_stale_table_is_a_conflict_and_works_after_a_refresh(pyiceberg, duckdb, table, sample):
    pyiceberg.create_table_as(table, sample[:100])
    stale = pyiceberg.catalog.load_table(table)
    stale.transaction().set_properties({"commit.retry.num-retries": "0"}).commit_transaction()
    duckdb.append(table, sample[100:400])

    with pytest.raises(CommitFailedException) as raised:
        stale.append(sample[400:])
    assert "ds_" not in str(raised.value)
    assert_same_rows(pyiceberg.read(table), sample[:400])

    stale.refresh().append(sample[400:])
    assert_same_rows(pyiceberg.read(table), sample)


def test_racing_writers_each_land_exactly_once(connect, pyiceberg, table, sample):
    pyiceberg.create_table(table, sample.schema)
    writers = [connect("pyiceberg") for _ in range(4)]

    def append_with_retries(writer, rows):
        # A conflict means that another writer has finished, so this many tries are enough.
        for _ in writers[1:]:
            try:
                return writer.append(table, rows)
            except CommitFailedException:
                continue
        return writer.append(table, rows)

    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(append_with_retries, writers, [sample[n : n + 250] for n in range(0, 1000, 250)]))

    assert len(pyiceberg.snapshot_ids(table)) == 4
    assert_same_rows(pyiceberg.read(table), sample)


def test_of_two_staged_creates_the_first_to_commit_gets_the_name(pyiceberg, table, sample):
    loser = pyiceberg.catalog.create_table_transaction(table, sample.schema)
    loser.append(sample[:400])
    assert pyiceberg.tables(table.schema) == []

    pyiceberg.create_table_as(table, sample[400:])

    with pytest.raises(CommitFailedException, match="already exists"):
        loser.commit_transaction()
    assert_same_rows(pyiceberg.read(table), sample[400:])


def test_a_duckdb_transaction_writes_two_tables_at_its_commit(duckdb, pyiceberg, table, sample):
    tables = [table, Table(table.schema, "copy")]
    for each in tables:
        pyiceberg.create_table(each, sample.schema)

    duckdb.sql("BEGIN")
    for each in tables:
        duckdb.append(each, sample)
    assert [pyiceberg.snapshot_ids(each) for each in tables] == [[], []]
    duckdb.sql("COMMIT")

    for each in tables:
        assert_same_rows(pyiceberg.read(each), sample)
