"""Each engine takes a table from birth to death."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support.engines.base import Table
from support.flights import assert_same_rows


def test_a_schema_is_created_listed_and_dropped(engine, pyiceberg, unused_name):
    engine.create_schema(unused_name)
    assert unused_name in engine.schemas()
    assert engine.tables(unused_name) == []

    engine.drop_schema(unused_name)
    assert unused_name not in engine.schemas()
    assert unused_name not in pyiceberg.schemas()


def test_appends_add_up_and_each_can_be_travelled_to(engine, table, sample):
    engine.create_table(table, sample.schema)
    assert_same_rows(engine.read(table), sample[:0])

    engine.append(table, sample[:400])
    engine.append(table, sample[400:])

    first, _ = engine.snapshot_ids(table)
    assert_same_rows(engine.read(table), sample)
    assert_same_rows(engine.read(table, first), sample[:400])


def test_an_overwrite_replaces_the_rows_and_keeps_the_history(engine, table, sample):
    engine.create_table_as(table, sample[:400])
    (before,) = engine.snapshot_ids(table)

    engine.overwrite(table, sample[400:])

    assert_same_rows(engine.read(table), sample[400:])
    assert_same_rows(engine.read(table, before), sample[:400])


def test_every_engine_sees_a_merge_and_a_delete(engine, engines, table, sample):
    engine.create_table_as(table, sample[:600])
    changes = sample[550:650].set_column(1, "carrier", pa.array(["ZZ"] * 100))

    engine.merge(table, changes)
    engine.delete(table, "origin = 'LGA'")

    expected = pa.concat_tables([sample[:550], changes]).filter(pc.field("origin") != "LGA")
    for reader in engines:
        assert_same_rows(reader.read(table), expected)


def test_every_engine_reads_old_rows_through_an_evolved_schema(engine, engines, table, sample):
    engine.create_table_as(table, sample[:400])

    engine.add_string_column(table, "remark")
    engine.rename_column(table, "carrier", "airline")
    engine.drop_column(table, "dep_delay")
    evolved = (
        sample.append_column("remark", pa.array([None] * 400 + ["new"] * 600))
        .rename_columns({"carrier": "airline"})
        .drop_columns("dep_delay")
    )
    engine.append(table, evolved[400:])

    for reader in engines:
        assert_same_rows(reader.read(table), evolved)


def test_a_renamed_table_keeps_its_rows_and_takes_more(engine, table, sample):
    engine.create_table_as(table, sample[:400])
    renamed = Table(table.schema, "departures")

    engine.rename_table(table, renamed.name)
    engine.append(renamed, sample[400:])

    assert engine.tables(table.schema) == ["departures"]
    assert_same_rows(engine.read(renamed), sample)
    with pytest.raises(Exception, match=r"does not exist|cannot be found"):
        engine.read(table)


def test_a_dropped_table_frees_its_name_for_a_new_one(engine, table, sample):
    engine.create_table_as(table, sample[:400])

    engine.drop_table(table)
    assert engine.tables(table.schema) == []

    engine.create_table_as(table, sample[400:])
    assert_same_rows(engine.read(table), sample[400:])
    assert len(engine.snapshot_ids(table)) == 1


def test_a_taken_name_is_refused_and_its_table_is_unharmed(engine, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample)

    with pytest.raises(Exception, match="already exists"):
        engine.create_table(table, sample.schema)

    assert_same_rows(pyiceberg.read(table), sample)
