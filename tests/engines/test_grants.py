"""Grants hold in every engine, and a refusal reaches the user in words that help."""

import re

import pytest

from support.engines.base import Table
from support.flights import assert_same_rows


def test_a_reader_reads_and_changes_nothing(connect, engine_name, admin, guest, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample)
    before = pyiceberg.catalog.load_table(table).metadata_location
    admin.grant(guest, "TABLE_READ_DATA", ["main", *table])
    reader = connect(engine_name, guest)

    assert_same_rows(reader.read(table), sample)

    # On S3 an append is stopped at its first file, by the store or the signer, and never gets to a commit.
    no_write = "TABLE_WRITE_DATA" if before.startswith(("file:", "/")) else r"TABLE_WRITE_DATA|\b403\b|Access Denied"
    attempts = {
        no_write: lambda: reader.append(table, sample),
        "TABLE_WRITE_PROPERTIES": lambda: reader.add_string_column(table, "remark"),
        "TABLE_CREATE": lambda: reader.create_table(Table(table.schema, "mine"), sample.schema),
        "TABLE_DROP": lambda: reader.drop_table(table),
    }
    for refusal, attempt in attempts.items():
        with pytest.raises(Exception, match=refusal):
            attempt()
    assert pyiceberg.tables(table.schema) == [table.name]
    assert pyiceberg.catalog.load_table(table).metadata_location == before
    assert_same_rows(pyiceberg.read(table), sample)


def test_a_table_without_a_grant_looks_like_one_that_is_missing(
    connect, engine_name, admin, guest, pyiceberg, table, sample
):
    pyiceberg.create_table(table, sample.schema)
    pyiceberg.create_table(Table(table.schema, "secret_1"), sample.schema)
    admin.grant(guest, "TABLE_READ_DATA", ["main", *table])
    reader = connect(engine_name, guest)

    def error_for(name):
        with pytest.raises(Exception, match=r"does not exist|cannot be found") as raised:
            reader.read(Table(table.schema, name))
        return raised.type, re.sub(name, "<name>", str(raised.value).splitlines()[0])

    assert reader.schemas() == [table.schema]
    assert reader.tables(table.schema) == [table.name]
    assert error_for("secret_1") == error_for("secret_2")


def test_a_grant_on_a_schema_lets_an_editor_work_until_it_is_revoked(
    connect, engine_name, admin, guest, pyiceberg, table, sample
):
    pyiceberg.create_table_as(table, sample[:400])
    admin.grant(guest, "editor", ["main", table.schema])
    editor = connect(engine_name, guest)
    own = Table(table.schema, "own")

    editor.append(table, sample[400:])
    editor.create_table_as(own, sample)
    admin.revoke(guest, "editor", ["main", table.schema])

    assert_same_rows(pyiceberg.read(table), sample)
    with pytest.raises(Exception, match=r"does not exist|cannot be found"):
        editor.read(table)
    assert_same_rows(editor.read(own), sample)  # Its creator owns it.
