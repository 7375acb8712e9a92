"""Engines share tables, with the whole data set."""

from itertools import cycle

import pyarrow.compute as pc

from support.engines.base import Table
from support.flights import assert_same_rows


def test_every_engine_reads_every_value_that_one_wrote(engine, engines, table, flights):
    assert flights.num_rows == 336_776

    engine.create_table_as(table, flights)

    for reader in engines:
        assert_same_rows(reader.read(table), flights)


def test_engines_append_to_one_table_and_agree_on_its_history(engines, pyiceberg, table, flights):
    pyiceberg.create_table(table, flights.schema)
    parts = [flights.filter(pc.field("origin") == airport) for airport in ["EWR", "JFK", "LGA"]]

    for writer, part in zip(cycle(engines), parts):
        writer.append(table, part)

    history = pyiceberg.snapshot_ids(table)
    assert len(history) == 3
    for reader in engines:
        assert reader.snapshot_ids(table) == history
        assert_same_rows(reader.read(table), flights)
        assert_same_rows(reader.read(table, history[0]), parts[0])


def test_sql_engines_create_tables_from_queries_on_each_others_tables(pyiceberg, duckdb, spark, table, flights):
    late, counts = Table(table.schema, "late"), Table(table.schema, "counts")
    pyiceberg.create_table_as(table, flights)

    duckdb.sql(f"CREATE TABLE {duckdb.name(late)} AS FROM {duckdb.name(table)} WHERE dep_delay > 60")
    spark.sql(f"CREATE TABLE {spark.name(counts)} AS SELECT origin, count(*) n FROM {spark.name(late)} GROUP BY origin")

    assert pyiceberg.read(counts).sort_by("origin").to_pydict() == {
        "origin": ["EWR", "JFK", "LGA"],
        "n": [10_940, 8_401, 7_240],
    }
