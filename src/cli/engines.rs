//! Settings to paste into each engine.

pub fn settings(uri: &str, workspace: &str, client_id: &str, client_secret: &str) -> String {
    // DuckDB would delete a commit's files on any failure, even one that may have landed.
    // PyIceberg's plain `credential` does not renew its token for signed reads.
    format!(
        r#"-- DuckDB
ATTACH '{workspace}/main' AS lake (TYPE iceberg, ENDPOINT '{uri}',
    CLIENT_ID '{client_id}',
    CLIENT_SECRET '{client_secret}',
    REMOVE_FILES_ON_DELETE false);

# PyIceberg
from pyiceberg.catalog import load_catalog
catalog = load_catalog("lake", type="rest", uri="{uri}", warehouse="{workspace}/main",
    auth={{"type": "oauth2", "oauth2": {{"token_url": "{uri}/v1/oauth/tokens",
        "client_id": "{client_id}",
        "client_secret": "{client_secret}"}}}})

# Spark
spark-sql --packages org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.11.0 \
    --conf spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions \
    --conf spark.sql.defaultCatalog=lake \
    --conf spark.sql.catalog.lake=org.apache.iceberg.spark.SparkCatalog \
    --conf spark.sql.catalog.lake.type=rest \
    --conf spark.sql.catalog.lake.uri={uri} \
    --conf spark.sql.catalog.lake.warehouse={workspace} \
    --conf spark.sql.catalog.lake.rest.auth.type=oauth2 \
    --conf spark.sql.catalog.lake.oauth2-server-uri={uri}/v1/oauth/tokens \
    --conf spark.sql.catalog.lake.credential={client_id}:{client_secret}
"#
    )
}
