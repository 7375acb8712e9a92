"""`information_schema`, which Spark reads as views, and DuckDB as JSON from the admin API."""

import pyarrow as pa
import pytest
import requests

from support.admin import log_in
from support.engines.base import Table

TYPES = [
    *("BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DECIMAL(38,9)"),
    *("DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "STRING", "CHAR(3)", "VARCHAR(20)", "BINARY", "VARIANT"),
    *("ARRAY<INT>", "MAP<STRING,DECIMAL(5,2)>", "STRUCT<Id:BIGINT,at:TIMESTAMP_NTZ>"),
    "ARRAY<STRUCT<tags:MAP<INT,ARRAY<STRING>>,point:STRUCT<x:DOUBLE,y:FLOAT>>>",
]


def select(spark, what, relation, where="true"):
    rows = spark.sql(f"SELECT {what} FROM main.information_schema.{relation} WHERE {where}")
    return [tuple(row.values()) for row in rows.to_pylist()]


def test_spark_joins_the_columns_to_a_real_table(spark, pyiceberg, table, sample):
    pyiceberg.create_table(table, sample.schema)
    units = Table(table.schema, "units")
    pyiceberg.create_table_as(units, pa.table({"field": ["time_hour", "dep_delay", "gone"], "unit": ["h", "min", "m"]}))

    joined = spark.sql(
        f"SELECT c.ordinal_position, c.column_name, u.unit "
        f"FROM main.information_schema.columns c JOIN {spark.name(units)} u ON c.column_name = u.field "
        f"WHERE c.table_schema = '{table.schema}' AND c.table_name = '{table.name}' ORDER BY 1"
    )

    assert [tuple(row.values()) for row in joined.to_pylist()] == [(4, "dep_delay", "min"), (5, "time_hour", "h")]


def test_a_browser_sees_only_its_own_rows(connect, admin, guest, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample)
    pyiceberg.create_table_as(Table(table.schema, "secret"), sample)
    pyiceberg.create_schema(f"{table.schema}_secret")
    admin.grant(guest, "BROWSE", ["main", *table])
    admin.grant(admin.create_principal(f"other_{table.schema}"), "viewer", ["main", *table])
    spark = connect("spark", guest)

    assert select(spark, "schema_name", "schemata") == [(table.schema,)]
    assert select(spark, "table_schema, table_name, row_count, size_bytes", "tables") == [(*table, None, None)]
    assert select(spark, "table_name, column_name", "columns") == [(table.name, name) for name in sample.column_names]
    assert select(spark, "table_name, grantee, privilege_type", "table_privileges") == [
        (table.name, guest.name, "BROWSE")
    ]
    with pytest.raises(Exception, match="TABLE_READ_DATA"):
        spark.sql(f"SELECT * FROM {spark.name(table)}")


def test_names_and_comments_stay_text(spark, pyiceberg, table):
    texts = ['it\'s "so" `odd`', "ends in \\", "\\u0041 \\n \\'", "${env:HOME}", "'), ('x') -- /*", "Zürich 東京 😀"]
    comments = {text: f"{text}\n\t{text}" for text in texts}
    for text, comment in comments.items():
        columns = pa.schema([pa.field(text, pa.string(), metadata={"doc": comment})])
        pyiceberg.catalog.create_table((table.schema, text), columns, properties={"comment": comment})
    here = f"table_schema = '{table.schema}'"

    assert dict(select(spark, "table_name, comment", "tables", here)) == comments
    assert sorted(select(spark, "table_name, column_name, comment", "columns", here)) == sorted(
        (text, text, comment) for text, comment in comments.items()
    )


def test_types_are_those_that_spark_reports(spark, table):
    """VARIANT needs format 3. Only VOID is left out: the embedded upstream cannot read its Iceberg type, `unknown`."""
    name, columns = spark.name(table), ", ".join(f"c{number} {type_}" for number, type_ in enumerate(TYPES))
    spark.sql(f"CREATE TABLE {name} ({columns}) TBLPROPERTIES ('format-version' = '3')")
    described = spark.sql(f"DESCRIBE TABLE {name}").to_pylist()

    recorded = select(spark, "column_name, lower(data_type)", "columns", f"table_schema = '{table.schema}'")

    assert len(recorded) == len(TYPES)
    assert recorded == [(row["col_name"], row["data_type"].lower()) for row in described]


def test_an_empty_relation_keeps_its_columns(connect, spark, admin, guest, table):
    admin.grant(guest, "BROWSE", ["main", table.schema])
    browser = connect("spark", guest)

    for relation in ["tables", "views", "columns", "table_privileges"]:
        query = f"SELECT * FROM main.information_schema.{relation}"
        empty = browser.sql(query)
        assert empty.num_rows == 0
        assert empty.column_names[:3] == ["table_catalog", "table_schema", "table_name"]
        assert empty.schema.types == spark.sql(query).schema.types


def test_duckdb_reads_a_column_that_it_added(gateway, duckdb, table, sample):
    def transactions():
        lines = requests.get(f"{gateway.uri}/metrics", timeout=30).text.splitlines()
        series = 'icefront_requests_total{route="commit_transaction",status="204"} '
        return sum(int(line.removeprefix(series)) for line in lines if line.startswith(series))

    duckdb.create_table(table, sample.schema)
    token = log_in(gateway.uri, gateway.admin)
    duckdb.sql(f"CREATE SECRET icefront_api (TYPE http, BEARER_TOKEN '{token}', SCOPE '{gateway.uri}/api/')")
    query = (
        f"SELECT column_name, data_type "
        f"FROM read_json('{gateway.uri}/api/v1/workspaces/demo/information_schema/columns') "
        f"WHERE table_schema = '{table.schema}' ORDER BY ordinal_position"
    )
    columns, sent = duckdb.sql(query).to_pylist(), transactions()
    assert [column["column_name"] for column in columns] == sample.column_names

    duckdb.add_string_column(table, "note")

    assert transactions() > sent
    assert duckdb.sql(query).to_pylist() == [*columns, {"column_name": "note", "data_type": "STRING"}]
