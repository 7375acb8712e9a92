"""What `icefront dev` prints works when pasted, with the names that a newcomer would type next."""

from support import installed


def test_a_first_table_is_one_paste_away_in_every_engine(duckdb, pyiceberg, spark, unused_name):
    name = f"default.{unused_name}"

    duckdb.sql(f"CREATE TABLE lake.{name} AS SELECT 42 AS answer")

    assert pyiceberg.catalog.load_table(name).scan().to_arrow().to_pylist() == [{"answer": 42}]
    assert spark.sql(f"SELECT * FROM main.{name}").to_pylist() == [{"answer": 42}]
    assert spark.sql(f"SELECT * FROM lake.main.{name}").to_pylist() == [{"answer": 42}]


def test_spark_is_told_to_fetch_the_jars_that_are_tested(gateway):
    coordinates = [package.split(":") for package in gateway.settings().spark_packages]
    printed = {f"{artifact}-{version}.jar" for _, artifact, version in coordinates}

    assert {group for group, _, _ in coordinates} == {"org.apache.iceberg"}
    assert any(jar.startswith("iceberg-spark-runtime-") for jar in printed)
    assert printed <= {jar.name for jar in installed.spark_jars()}
