"""Spark, on warehouse `demo` as its default catalog. One JVM serves the run; each connection is a session in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import SparkSession

from support import installed
from support.engines.base import Table
from support.engines.sql import SqlEngine
from support.settings import Settings

# Spark reads these once, when it starts, so a session cannot take them from the printed settings.
STATIC_CONF = {"spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"}
QUICK_COMPILER = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"


@contextmanager
def run_spark(directory: Path, fully_compiled: bool = False) -> Iterator[SparkSession]:
    """Tests do without the JVM's second compiler, which pays only in long runs."""
    conf: dict[str, str | int | float | bool | None] = {
        **STATIC_CONF,
        "spark.master": "local[2]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "" if fully_compiled else QUICK_COMPILER,
        "spark.jars": ",".join(map(str, installed.spark_jars())),
        "spark.local.dir": str(directory),
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.config(map=conf).getOrCreate() as root:
        yield root


class Spark(SqlEngine):
    catalog = "main"
    quote_mark = "`"
    instant_type = "TIMESTAMP"

    def __init__(self, settings: Settings, root: SparkSession, scratch: Path) -> None:
        self.session = root.newSession()
        self._scratch = scratch
        for key, value in settings.spark_conf.items():
            if STATIC_CONF.get(key) != value:
                self.session.conf.set(key, value)

    def sql(self, statement: str) -> pa.Table:
        result = self.session.sql(statement)
        return result.toArrow() if result.columns else pa.table({})

    def view(self, rows: pa.Table) -> str:
        file = self._scratch / f"{uuid4()}.parquet"
        parquet.write_table(rows, file)
        self.session.read.parquet(str(file)).createOrReplaceTempView("given")
        return "given"

    def schemas(self) -> list[str]:
        paths = self.sql(f"SHOW SCHEMAS IN {self.catalog}")["namespace"].to_pylist()
        return sorted(path.removeprefix(f"{self.catalog}.").strip("`") for path in paths)

    def tables(self, schema: str) -> list[str]:
        return sorted(self.sql(f"SHOW TABLES IN {self.quote(self.catalog, schema)}")["tableName"].to_pylist())

    def read(self, table: Table, snapshot_id: int | None = None) -> pa.Table:
        self.refresh(table)
        version = "" if snapshot_id is None else f"VERSION AS OF {snapshot_id}"
        return self.sql(f"SELECT * FROM {self.name(table)} {version}")

    def snapshot_ids(self, table: Table) -> list[int]:
        self.refresh(table)
        snapshots = self.sql(f"SELECT snapshot_id FROM {self.name(table)}.snapshots ORDER BY committed_at")
        return list(snapshots["snapshot_id"].to_pylist())

    def overwrite(self, table: Table, rows: pa.Table) -> None:
        self.sql(f"INSERT OVERWRITE {self.name(table)} SELECT * FROM {self.view(rows)}")

    def refresh(self, table: Table) -> None:
        """Spark caches a table for 30 s, and would miss what another engine did meanwhile."""
        self.sql(f"REFRESH TABLE {self.name(table)}")

    def close(self) -> None:
        """A session cannot be stopped without stopping the others."""
