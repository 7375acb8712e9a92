"""Compacts a table."""

from pyspark.sql import SparkSession

from icefront_jobs.gateway import CATALOG, cause_of, log, table_literal

# icefront's own default. Spark's is four times that.
TARGET_FILE_BYTES = 128 * 2**20


def rewrite(spark: SparkSession, table: str, in_parts: bool) -> dict[str, int]:
    """Rewrites a table's small files, and those that have deletes. Returns the figures for the report."""
    properties = {row.key: row.value for row in spark.sql(f"SHOW TBLPROPERTIES IDENTIFIER({table})").collect()}
    strategy = "sort" if "sort-order" in properties else "binpack"
    options = {
        "target-file-size-bytes": int(properties.get("write.target-file-size-bytes", TARGET_FILE_BYTES)),
        "min-input-files": 2,
        "delete-file-threshold": 1,
        "partial-progress.enabled": in_parts,
        "partial-progress.max-failed-commits": 0,
    }
    pairs = ", ".join(f"'{key}', '{value}'" for key, value in options.items())
    call = f"rewrite_data_files(table => {table}, strategy => '{strategy}', options => map({pairs}))"
    [result] = spark.sql(f"CALL {CATALOG}.system.{call}").collect()
    if result.failed_data_files_count:
        raise RuntimeError(f"{result.failed_data_files_count} files were not rewritten")
    return {
        "files_compacted": result.rewritten_data_files_count,
        "bytes_compacted": result.rewritten_bytes_count,
        "files_written": result.added_data_files_count,
    }


def compact(spark: SparkSession, on: list[str]) -> dict[str, int]:
    """Parts that have been committed survive a kill. But Spark does not say why a part failed, so what is left is then
    tried as a whole, which either succeeds or raises the cause."""
    table = table_literal(on)
    try:
        return rewrite(spark, table, in_parts=True)
    except Exception as error:
        log.warning("trying the rest in one commit, after: %s", cause_of(error))
        return rewrite(spark, table, in_parts=False)
