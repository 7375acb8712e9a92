"""Trino, with the catalog file of docs/reference/recipes.md.

`lake` is an editor's catalog, `reader` a viewer's, and `restricted` that of a restricted reader.
"""

import pytest

from restrictions.story import Story
from support.engines.base import Table
from support.recipes import recipe
from support.trino import TrinoError, run_trino


@pytest.fixture(scope="module")
def story(lake):
    return Story(lake)


@pytest.fixture(scope="module")
def trino(lake, schema, editor, viewer, story, tmp_path_factory):
    def catalog(principal):
        return (
            recipe("etc/catalog/lake.properties", lake.gateway, schema)
            .replace("${ENV:ICEFRONT_CLIENT_ID}", principal.client_id)
            .replace("${ENV:ICEFRONT_CLIENT_SECRET}", principal.client_secret)
            .replace("https://s3.eu-west-1.amazonaws.com", lake.store.endpoint)
            .replace("eu-west-1", lake.store.region)
        )

    catalogs = {"lake": catalog(editor), "reader": catalog(viewer), "restricted": catalog(story.reader)}
    with run_trino(tmp_path_factory.mktemp("trino"), catalogs) as trino:
        yield trino


def test_trino_creates_writes_reads_and_drops(trino, lake, schema, editor):
    orders, pyiceberg = f"lake.{schema}.orders", lake.owner.pyiceberg()
    trino.sql(f"CREATE TABLE {orders} (id BIGINT, item VARCHAR) WITH (partitioning = ARRAY['item'])")
    trino.sql(f"INSERT INTO {orders} VALUES (1, 'tea'), (2, 'jam'), (3, 'tea')")
    trino.sql(f"UPDATE {orders} SET id = 4 WHERE id = 3")
    trino.sql(f"DELETE FROM {orders} WHERE id = 2")
    trino.sql(f"ALTER TABLE {orders} ADD COLUMN note VARCHAR")
    trino.sql(f"ALTER TABLE {orders} EXECUTE optimize")

    assert trino.sql(f"SELECT * FROM {orders} ORDER BY id") == [[1, "tea", None], [4, "tea", None]]
    stored = pyiceberg.catalog.load_table(Table(schema, "orders"))
    assert sorted(stored.scan().to_arrow()["id"].to_pylist()) == [1, 4]
    assert {snapshot.summary["carbon.principal"] for snapshot in stored.snapshots()} == {editor.name}

    trino.sql(f"ALTER TABLE {orders} RENAME TO {orders}_old")
    assert ["orders_old"] in trino.sql(f"SHOW TABLES FROM lake.{schema}")
    trino.sql(f"DROP TABLE {orders}_old")
    assert not {"orders", "orders_old"} & set(pyiceberg.tables(schema))


def test_trino_creates_a_table_from_a_query_replaces_it_and_views_it(trino, schema):
    sums = f"lake.{schema}.sums"
    trino.sql(f"CREATE TABLE {sums} AS SELECT 1 AS total")
    trino.sql(f"CREATE OR REPLACE TABLE {sums} AS SELECT 2 AS total")
    trino.sql(f"CREATE VIEW {sums}_doubled AS SELECT total FROM {sums}")
    trino.sql(f"CREATE OR REPLACE VIEW {sums}_doubled AS SELECT 2 * total AS total FROM {sums}")

    assert trino.sql(f"SELECT * FROM {sums}_doubled") == [[4]]
    trino.sql(f"DROP VIEW {sums}_doubled")
    assert ["sums_doubled"] not in trino.sql(f"SHOW TABLES FROM lake.{schema}")


def test_trino_puts_its_tables_under_their_schemas_location(trino, lake, editor):
    folder = f"s3://{lake.store.bucket}/warehouse/placed"
    lake.owner.pyiceberg().catalog.create_namespace("placed", {"location": folder})
    lake.admin.grant(editor, "editor", ["main", "placed"])

    for name in ["one", "two"]:
        trino.sql(f"CREATE TABLE lake.placed.{name} AS SELECT '{name}' AS name")

    assert trino.sql("SELECT * FROM lake.placed.one UNION SELECT * FROM lake.placed.two ORDER BY 1") == [
        ["one"],
        ["two"],
    ]
    assert lake.owner.pyiceberg().catalog.load_table("placed.two").location().startswith(f"{folder}/")


def test_a_viewers_trino_reads_and_changes_nothing(trino, schema):
    trino.sql(f"CREATE TABLE lake.{schema}.prices AS SELECT 5 AS price")
    prices = f"reader.{schema}.prices"

    with pytest.raises(TrinoError, match=r"403|Access Denied"):
        trino.sql(f"INSERT INTO {prices} VALUES (6)")
    with pytest.raises(TrinoError, match="Forbidden"):
        trino.sql(f"DROP TABLE {prices}")

    assert trino.sql(f"SELECT * FROM {prices}") == [[5]]


def test_a_restricted_trino_gets_the_rows_of_the_model(trino, story):
    people = f"restricted.{story.table.schema}.people"
    for step in story.steps():
        columns = [column for column, *_ in trino.sql(f"DESCRIBE {people}")]
        rows = [dict(zip(columns, row, strict=True)) for row in trino.sql(f"SELECT * FROM {people} ORDER BY id")]
        assert rows == [row | {"joined": row["joined"].isoformat()} for row in story.expected()], step
        assert trino.sql(f"SELECT count(*) FROM {people}") == [[len(rows)]]

    with pytest.raises(TrinoError, match=r"403|Access Denied|restricted"):
        trino.sql(f"DELETE FROM {people} WHERE id > 0")
