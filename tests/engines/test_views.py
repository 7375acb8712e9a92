"""Spark's views. A view holds SQL, which the reader's engine runs with the reader's own grants."""

import pyarrow.compute as pc
import pytest

from support.engines.base import Table
from support.flights import assert_same_rows


@pytest.fixture
def view(spark, pyiceberg, table, sample):
    """The flights from JFK. Its SQL names their table with no schema."""
    pyiceberg.create_table_as(table, sample)
    spark.sql(f"USE main.{table.schema}")
    spark.sql(f"CREATE VIEW from_jfk AS SELECT * FROM {table.name} WHERE origin = 'JFK'")
    return Table(table.schema, "from_jfk")


@pytest.fixture
def from_jfk(sample):
    return sample.filter(pc.field("origin") == "JFK")


def select(spark, view):
    return spark.sql(f"SELECT * FROM {spark.name(view)}")


def test_an_unqualified_name_means_the_table_beside_the_view(connect, spark, pyiceberg, view, table, sample, from_jfk):
    assert_same_rows(spark.sql(f"SELECT * FROM {view.name}"), from_jfk)

    namesake = Table(f"{table.schema}_other", table.name)
    pyiceberg.create_schema(namesake.schema)
    pyiceberg.create_table_as(namesake, sample[:10])
    elsewhere = connect("spark")
    elsewhere.sql(f"USE main.{namesake.schema}")

    assert_same_rows(elsewhere.sql(f"SELECT * FROM {table.name}"), sample[:10])
    assert_same_rows(select(elsewhere, view), from_jfk)


def test_a_view_is_listed_replaced_renamed_and_dropped(spark, view, table, sample):
    def views():
        return spark.sql(f"SHOW VIEWS IN main.{view.schema}").filter(~pc.field("isTemporary"))["viewName"].to_pylist()

    assert views() == [view.name]
    assert spark.tables(table.schema) == [table.name]

    renamed = Table(view.schema, "first_ten")
    spark.sql(f"CREATE OR REPLACE VIEW {view.name} AS SELECT * FROM {table.name} WHERE id < 10")
    spark.sql(f"ALTER VIEW {spark.name(view)} RENAME TO {spark.name(renamed)}")
    assert views() == [renamed.name]
    assert_same_rows(select(spark, renamed), sample[:10])

    spark.sql(f"DROP VIEW {renamed.name}")
    assert views() == []
    assert_same_rows(spark.read(table), sample)


def test_a_grant_on_a_view_does_not_open_its_table(connect, admin, guest, view, table, from_jfk):
    admin.grant(guest, "viewer", ["main", *view])
    reader = connect("spark", guest)

    (definition,) = reader.sql(f"SHOW CREATE TABLE {reader.name(view)}")["createtab_stmt"].to_pylist()
    assert "WHERE origin = 'JFK'" in definition
    with pytest.raises(Exception, match=f"`{table.name}` cannot be found"):
        select(reader, view)

    admin.grant(guest, "TABLE_READ_DATA", ["main", *table])
    assert_same_rows(select(reader, view), from_jfk)
