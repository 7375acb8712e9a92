"""icefront's memory and its /healthz while it answers listings of 100,000 tables and a ledger of 1,000,000 rows."""

import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from . import large_index, servers
from .bench import Bench
from .client import SCHEMA, Client, append
from .watch import watched

TABLES, COMMITS, VIEWERS, SNAPSHOTS = 100_000, 1_000_000, 20, 1000
NOW_MS = int(time.time() * 1000)

DETAILS = f"""
    INSERT OR REPLACE INTO dataset_details (dataset_id, workspace_id, columns)
    SELECT id, workspace_id, '{json.dumps(SCHEMA["fields"])}' FROM datasets;
"""
# One commit a second to main.default.orders, all under one label, as a streaming job makes them.
LEDGER = f"""
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {COMMITS}),
         times AS (SELECT n, {NOW_MS} - 1000 * ({COMMITS} - n) AS at FROM numbers)
    INSERT INTO dataset_transactions (commit_id, part, workspace_id, dataset_id, operation_id, rule, opener_id,
        opener_name, executor_id, executor_name, engine, change_kind, evidence, status, request_id, created_at,
        deadline, settled_at)
    SELECT printf('%012x%020x', at, n), 0, workspace_id, id, 'stream', 'header', owner_id, 'admin', owner_id, 'admin',
        'flink', 'append', json_object('creates', json('false'), 'reshapes', json('false'), 'refs', json_array(),
        'snapshots', json_array(json_object(
            'id', n, 'sequence_number', n, 'manifest_list', 'snap-' || n))), 'committed', n, at, at, at
    FROM times, datasets WHERE name = 'orders';
"""


def streamed_table() -> str:
    """Its newest snapshots, and one old one that a tag has kept."""
    table = json.loads(servers.load_result(0))
    like = append(table["metadata"])["updates"][0]["snapshot"]
    like["summary"]["carbon.operation-id"] = "stream"
    table["metadata"]["snapshots"] = [
        like | {"snapshot-id": n, "manifest-list": f"snap-{n}", "timestamp-ms": NOW_MS - 1000 * (COMMITS - n)}
        for n in [COMMITS // 2, *range(COMMITS - SNAPSHOTS, COMMITS)]
    ]
    return json.dumps(table)


def download(client: Client, path: str, status: int, lacking: bytes) -> int:
    connection, size = http.client.HTTPConnection(client.address.netloc), 0
    connection.request("GET", path, headers=client.headers)
    response = connection.getresponse()
    while piece := response.read(1 << 20):
        if response.status != status or lacking in piece:
            raise RuntimeError(f"{path}: {response.status} {piece[:300]!r}")
        size += len(piece)
    return size


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench, is_big="$request_method = GET")
    servers.set_big_table(bench, streamed_table())
    large_index.execute(large_index.make(bench, "large", upstream, TABLES), DETAILS + LEDGER)
    gateway = servers.icefront(bench, "large", upstream)
    for n in range(VIEWERS):
        gateway.user(f"viewer{n}", "viewer")
    manager, narrow = gateway.user("manager", "admin"), gateway.user("narrow", None)
    gateway.grant("narrow", "viewer", ["main", "default", "orders"])
    gateway.process.stop()

    def ask(client: Client, path: str, count: int, status: int) -> str:
        with ThreadPoolExecutor(count) as threads:
            sizes = list(threads.map(lambda _: download(client, path, status, b'"status":null'), range(count)))
        return f"{sizes[0] / 1e6:,.3f} MB"

    api, orders = servers.ADMIN_API, "on=main&on=default&on=orders"
    as_view = gateway.tables.replace("default/tables", "information_schema/views/table_privileges")
    for what, client, path, count, status in [
        ("table_privileges", manager, f"{api}/information_schema/table_privileges", 1, 200),
        ("table_privileges as a view, refused", manager, as_view, 16, 400),
        ("columns", manager, f"{api}/information_schema/columns", 1, 200),
        ("tables", manager, f"{api}/information_schema/tables", 16, 200),
        ("columns, for a user who sees one table", narrow, f"{api}/information_schema/columns", 16, 200),
        ("who wrote one snapshot", manager, f"{api}/history?{orders}&snapshot={COMMITS // 2}", 1, 200),
        ("who wrote 1,001 snapshots", manager, f"{api}/history?{orders}", 1, 200),
        ("a page of the table's ledger", manager, f"{api}/ledger?{orders}", 1, 200),
        ("a page of the workspace's ledger", gateway.admin, f"{api}/ledger", 1, 200),
        ("the unsettled commits", gateway.admin, f"{api}/ledger?unsettled=true", 1, 200),
        ("the label's report", manager, f"{api}/operations/stream", 1, 200),
        ("the table's lineage", manager, f"{api}/lineage?{orders}", 1, 200),
        ("the whole tree", manager, f"{api}/tree", 1, 200),
        ("the whole tree", manager, f"{api}/tree", 16, 200),
        ("the policy", gateway.admin, f"{api}/policy", 1, 200),
        ("the schema's tables, unpaged", manager, gateway.tables, 16, 200),
    ]:
        # A new process for each, which holds no memory that an earlier query has freed.
        fresh = servers.icefront(bench, "large", upstream)
        caller = Client(fresh.admin.base)
        caller.headers = client.headers
        time.sleep(1)
        watched(f"{count} x {what}", fresh, partial(ask, caller, path, count, status))
        fresh.process.stop()
