"""A column that icefront does not decode is copied unchanged, or its table is refused."""

import pytest

from files import tool
from support.admin import log_in
from support.lake import User
from support.rest import Rest

pytestmark = pytest.mark.without_upstream("embedded", "external")


@pytest.fixture
def copy(gateway, table):
    def copy():
        user = User(gateway, gateway.admin, None)
        url = user.table_url(table)
        Rest(url, log_in(gateway.uri, gateway.admin)).call("POST", "", json=tool.copy(user.get(url).json()))

    return copy


def test_a_variant_is_copied_at_any_depth(spark, table, copy):
    name = spark.name(table)
    spark.sql(
        f"CREATE TABLE {name} TBLPROPERTIES ('format-version' = 3) AS SELECT id, parse_json(text) AS v, "
        """array(parse_json(text)) AS vs FROM VALUES (1, '{"a": [1, "é"]}'), (2, 'null'), (3, NULL) AS t(id, text)"""
    )
    query = f"SELECT id, to_json(v) AS v, to_json(vs[0]) AS vs FROM {name} ORDER BY id"
    before = spark.sql(query).to_pylist()
    assert before[0] == {"id": 1, "v": '{"a":[1,"é"]}', "vs": '{"a":[1,"é"]}'}

    copy()

    spark.refresh(table)
    assert "-icefront" in spark.sql(f"SELECT file_path FROM {name}.files")["file_path"][0].as_py()
    assert spark.sql(query).to_pylist() == before


def test_a_shredded_variant_is_refused(duckdb, table, copy):
    duckdb.sql(f"CREATE TABLE {duckdb.name(table)} (v VARIANT) WITH ('format-version' = '3')")
    duckdb.sql(f"INSERT INTO {duckdb.name(table)} VALUES (5::VARIANT)")
    with pytest.raises(tool.RefusedError, match='"v" is shredded'):
        copy()


def test_a_geometry_is_copied(duckdb, table, copy):
    name = duckdb.name(table)
    duckdb.sql(f"CREATE TABLE {name} (id INT, place GEOMETRY) WITH ('format-version' = '3')")
    duckdb.sql(f"INSERT INTO {name} VALUES (1, 'POINT (3 4)'), (2, NULL)")

    copy()

    places = duckdb.sql(f"SELECT place::VARCHAR AS place FROM {name} ORDER BY id")["place"].to_pylist()
    assert places == ["POINT (3 4)", None]
