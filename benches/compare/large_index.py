"""Fills an Index far quicker than its API could."""

import sqlite3
from contextlib import closing

from . import servers
from .bench import Bench

PER_SCHEMA = 100_000

# Datasets with random ids, as adopted ones have. The first schema is main.default, and the others are made here.
FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {schemas})
    INSERT INTO schemas (id, name, name_key, owner_id, properties, created_at, workspace_id, catalog_id)
    SELECT printf('%032x', n), 's' || n, 's' || n, owner_id, '{{}}', 0, workspace_id, catalog_id FROM numbers, schemas;

    CREATE TEMP TABLE fresh AS
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {datasets})
    SELECT n, lower(hex(randomblob(16))) AS id, 'customer_orders_' || n AS name FROM numbers;

    INSERT INTO datasets (id, workspace_id, catalog_id, schema_id, name, name_key, kind, owner_id,
                          upstream_namespace, upstream_name, locations, state, created_at)
    SELECT fresh.id, workspace_id, catalog_id, iif(n < {per_schema}, schema_id, printf('%032x', n / {per_schema})),
           fresh.name, fresh.name, kind, owner_id, 'dev', 'ds_' || fresh.id,
           '["s3://lakehouse/w_' || workspace_id || '/' || fresh.id || '"]', state, created_at
    FROM fresh, datasets;

    INSERT INTO principal_grants (id, object_id, principal_id, privilege)
    SELECT id || '/' || printf('%032x', n % 10000) || '/viewer', id, printf('%032x', n % 10000), 'viewer'
    FROM fresh WHERE n % 10 = 1;
"""


def execute(gateway: servers.Gateway, script: str) -> None:
    """Stops the gateway, and runs this on its Index."""
    gateway.process.stop()
    with closing(sqlite3.connect(gateway.data / "index.sqlite")) as index:
        index.executescript(f"PRAGMA cache_size = -2000000; PRAGMA journal_mode = OFF; {script}")
        index.execute("PRAGMA journal_mode = WAL")


def make(bench: Bench, name: str, upstream: str, datasets: int, binary: str | None = None) -> servers.Gateway:
    """An Index with so many datasets, and a grant for every ten. Its gateway is stopped."""
    gateway = servers.with_one_table(bench, name, upstream, binary)
    execute(gateway, FILL.format(datasets=datasets, per_schema=PER_SCHEMA, schemas=datasets // PER_SCHEMA))
    return gateway
