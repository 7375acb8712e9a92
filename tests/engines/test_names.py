"""Each engine encodes a name in its own way, and all of them must mean the same table by it."""

import pytest

from support.engines.base import Table
from support.flights import assert_same_rows

# Space and plus are confused by form encoding; "%20" shows a name that is decoded twice.
ODD = "Año 2013+東京 5%20%"


def test_an_odd_name_from_one_engine_works_in_all(engine, engines, unused_name, sample):
    table = Table(f"{unused_name} {ODD}", f"Flights {ODD}")
    engine.create_schema(table.schema)
    engine.create_table_as(table, sample[:400])
    engine.append(table, sample[400:])

    for reader in engines:
        assert table.schema in reader.schemas()
        assert reader.tables(table.schema) == [table.name]
        assert_same_rows(reader.read(table), sample)


def test_names_that_differ_only_by_encoding_are_different_tables(engine, pyiceberg, table, sample):
    contents = {Table(table.schema, name): sample[n : n + 1] for n, name in enumerate(["a b", "a+b", "a%20b"])}
    for each, rows in contents.items():
        pyiceberg.create_table_as(each, rows)

    for each, rows in contents.items():
        assert_same_rows(engine.read(each), rows)


def test_a_name_keeps_its_case_and_is_found_and_unique_without_it(engine, pyiceberg, table, sample):
    pyiceberg.create_table_as(Table(table.schema, "LateFlights"), sample)

    assert engine.tables(table.schema) == ["LateFlights"]
    assert_same_rows(engine.read(Table(table.schema.upper(), "lateflights")), sample)
    with pytest.raises(Exception, match="already exists"):
        engine.create_table(Table(table.schema, "LATEFLIGHTS"), sample.schema)
