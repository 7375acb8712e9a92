"""icefront with a large Index beside itself with a small one."""

import sqlite3
import statistics
from contextlib import closing
from functools import partial

from . import servers, wrk
from .bench import Bench, median_of, report
from .client import Client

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

    INSERT INTO principal_grants
    SELECT id || '/' || printf('%032x', n % 10000) || '/viewer', id, printf('%032x', n % 10000), 'viewer'
    FROM fresh WHERE n % 10 = 1;
"""


def gateway_with(bench: Bench, upstream: str, datasets: int) -> servers.Gateway:
    first = servers.with_one_table(bench, str(datasets), upstream)
    first.process.stop()
    with closing(sqlite3.connect(first.data / "index.sqlite")) as index:
        index.execute("PRAGMA cache_size = -1000000")
        index.executescript(FILL.format(datasets=datasets, per_schema=PER_SCHEMA, schemas=datasets // PER_SCHEMA))
    return servers.icefront(bench, str(datasets), upstream)


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    small, middle, large = (gateway_with(bench, upstream, count) for count in (1000, 100_000, 1_000_000))

    def start_another(datasets: int) -> float:
        replica = servers.icefront(bench, str(datasets), upstream)
        replica.process.stop()
        return replica.start_seconds

    slow, quick = map(
        statistics.median, bench.in_turn(partial(start_another, 1_000_000), partial(start_another, 100_000))
    )
    report("start-up: median", "s", ("1,000,000", slow), ("100,000", quick))
    growth = large.process.resident_bytes() - small.process.resident_bytes()
    print(f"  memory: {growth / 999_000:.0f} bytes a dataset, with one grant for every ten")

    def compare(what: str, targets: list[tuple[Client, str]], larger: str = "1,000,000") -> None:
        results = bench.in_turn(*(partial(wrk.load, bench, client, path) for client, path in targets))
        first, second = (median_of(side, lambda result: result.p50_us) for side in results)
        report(what, "us", (larger, first), ("1,000", second))

    browsers = [one.user("browser", "BROWSE") for one in (middle, small)]
    for what, path in [
        ("explorer, a page of 200", "children?on=main&on=default&limit=200"),
        ("explorer, a search that finds nothing", "search?q=nothing"),
    ]:
        compare(f"{what}: median", [(one, f"{servers.ADMIN_API}/{path}") for one in browsers], "100,000")
    middle.process.stop()

    compare("load: median", [(one.user("reader", "viewer"), f"{one.tables}/orders") for one in (large, small)])

    listers = []
    names = sorted(f"customer_orders_{n}" for n in range(50, 1000, 100))
    for one in (large, small):
        user = one.user("narrow", None)
        for name in names:
            one.grant("narrow", "viewer", ["main", "default", name])
        listed = [table["name"] for table in user.call("GET", one.tables)["identifiers"]]
        if listed != names:
            raise RuntimeError(f"the list is {listed}, not {names}")
        listers.append((user, one.tables))
    compare("list of 10 among 100,000 and 1,000: median", listers)

    def rename_a_few(gateway: servers.Gateway) -> float:
        path, taken = gateway.tables.replace("namespaces/default/tables", "tables/rename"), []
        for n in range(1, 1000, 50):
            there, back = ({"namespace": ["default"], "name": name} for name in (f"customer_orders_{n}", "away"))
            for source, destination in [(there, back), (back, there)]:
                gateway.admin.call("POST", path, {"source": source, "destination": destination})
                taken.append(gateway.admin.seconds * 1e6)
        return statistics.median(taken)

    slow, quick = map(statistics.median, bench.in_turn(partial(rename_a_few, large), partial(rename_a_few, small)))
    report("one change, stored and applied: median", "us", ("1,000,000", slow), ("1,000", quick))
    report("of which the gateway's own time: mean", "us", ("1,000,000", own_us(large)), ("1,000", own_us(small)))


def own_us(gateway: servers.Gateway) -> float:
    """A rename's time less its waits for the Index. Applying it to the snapshot is part of that."""
    scrape = dict(line.rsplit(" ", 1) for line in gateway.admin.send("GET", "/metrics").decode().splitlines())
    total, count = (float(scrape[f'icefront_own_seconds_{part}{{route="rename_table"}}']) for part in ("sum", "count"))
    return total / count * 1e6
