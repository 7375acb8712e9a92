"""Times one user's whole job, a query over 20 tables, directly and through the gateway.

See docs/reference/performance.md.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from support.admin import Admin
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark, run_spark
from support.engines.sql import SqlEngine
from support.gateway import run_gateway
from support.network import no_default_store
from support.selection import external_upstream
from support.settings import Settings
from support.upstream import Upstream

TABLES, APPENDS, ROWS, ROUNDS = 20, 3, 1000, 15


def direct_settings(upstream: Upstream) -> Settings:
    conf = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "rest"}
    conf |= {".uri": upstream.uri, ".warehouse": upstream.warehouse}
    spark = " ".join(f"--conf spark.sql.catalog.direct{key}={value}" for key, value in conf.items())
    return Settings(
        f"-- DuckDB\nATTACH '{upstream.warehouse}' AS lake (TYPE iceberg, ENDPOINT '{upstream.uri}',"
        f" AUTHORIZATION_TYPE 'none');\n\n# Spark\nspark-sql {spark}"
    )


def seconds(connect: Callable[[], SqlEngine], names: list[str]) -> float:
    """From connecting, as a new job does, to the answer."""
    started = time.monotonic()
    with closing(connect()) as engine:
        rows = " UNION ALL ".join(f"SELECT n FROM {name}" for name in names)
        total = engine.sql(f"SELECT CAST(sum(n) AS BIGINT) AS total FROM ({rows}) every")["total"][0].as_py()
    if total != TABLES * APPENDS * sum(range(ROWS)):
        raise RuntimeError(f"The query's answer is wrong: {total}")
    return time.monotonic() - started


def main(directory: Path, stack: ExitStack) -> None:
    upstream, env = external_upstream(), f"job_{uuid4().hex[:8]}"
    stack.enter_context(no_default_store())
    variables = {"ICEFRONT__ENV": env, "ICEFRONT__CACHE__FRESHNESS": "index"}
    gateway = stack.enter_context(run_gateway(directory, upstream, variables))
    admin = Admin(gateway.uri, gateway.admin)
    user = admin.create_principal("user")
    admin.grant(user, "editor", ["main", "default"])
    through, direct = gateway.settings(user), direct_settings(upstream)

    writer, rows = stack.enter_context(closing(PyIceberg(through))), pa.table({"n": range(ROWS)})
    logical = [f"t{n}" for n in range(TABLES)]
    for name in logical:
        table = writer.catalog.create_table(Table("default", name), rows.schema)
        for _ in range(APPENDS):
            table.append(rows)
    physical = list(upstream.tables(env))

    spark = stack.enter_context(run_spark(directory))
    jobs: dict[str, list[tuple[Callable[[], SqlEngine], list[str]]]] = {
        "DuckDB": [
            (lambda: DuckDB(through), [f'lake."default".{name}' for name in logical]),
            (lambda: DuckDB(direct), [f"lake.{env}.{name}" for name in physical]),
        ],
        "Spark": [
            (lambda: Spark(through, spark, directory), [f"lake.main.default.{name}" for name in logical]),
            (lambda: Spark(direct, spark, directory), [f"direct.{env}.{name}" for name in physical]),
        ],
    }
    for engine, sides in jobs.items():
        rounds = [[seconds(*side) for side in sides] for _ in range(1 + ROUNDS)][1:]
        ours, theirs = (statistics.median(side) * 1000 for side in zip(*rounds, strict=True))
        print(f"{engine:<7} through icefront {ours:6.0f} ms  directly {theirs:6.0f} ms  ratio {ours / theirs:.2f}")


if not os.environ.get("ICEFRONT_TEST_UPSTREAM"):
    sys.exit("Set ICEFRONT_TEST_UPSTREAM and ICEFRONT_TEST_WAREHOUSE to a scratch catalog with no authentication.")
with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
    main(Path(scratch), servers)
