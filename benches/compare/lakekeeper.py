"""icefront over a real Lakekeeper, beside that Lakekeeper asked directly."""

import statistics
import time
from functools import partial

from . import servers, wrk
from .bench import Bench, median_of, report
from .client import SCHEMA, Client, append

APPENDS = 150
HEAD = 'wrk.method = "HEAD"'


def run(bench: Bench) -> None:
    uri, warehouse, env = bench.options.lakekeeper, bench.options.warehouse, f"bench{int(time.time())}"
    direct = Client(uri)
    gateway = servers.icefront(bench, "gateway", uri, warehouse, env)
    user, tables = gateway.user("user", "editor"), f"{direct.prefix(warehouse)}/namespaces/{env}/tables"

    created = [gateway.admin.call("POST", gateway.tables, {"name": f"t{n}", "schema": SCHEMA}) for n in range(100)]
    for n, snapshots in [(0, 1), (1, 1000)]:
        user.call("POST", f"{gateway.tables}/t{n}", append(created[n]["metadata"], snapshots))
    # Ids begin with their time, so the physical names sort as the tables were made.
    physical = sorted(table["name"] for table in direct.call("GET", tables)["identifiers"])

    def pair(n: int) -> list[tuple[Client, str]]:
        return [(direct, f"{tables}/{physical[n]}"), (user, f"{gateway.tables}/t{n}")]

    def compare(targets: list[tuple[Client, str]], script: str = "") -> tuple[float, float]:
        results = bench.in_turn(*(partial(wrk.load, bench, client, path, script=script) for client, path in targets))
        first, second = (median_of(side, lambda result: result.p50_us) for side in results)
        return first, second

    for what, targets, script in [
        ("small load", pair(0), ""),
        ("load with 1,000 snapshots", pair(1), ""),
        ("list of 100 tables", [(direct, tables), (user, gateway.tables)], ""),
        ("existence check", pair(0), HEAD),
    ]:
        theirs, ours = compare(targets, script)
        report(f"{what}: median", "us", ("direct", theirs), ("icefront", ours))

    columns = f"{servers.ADMIN_API}/information_schema/columns"
    if len(user.call("GET", columns)) != 1000:
        raise RuntimeError("information_schema.columns does not have the 1,000 columns that were made")
    ours, theirs = compare([(user, columns), pair(7)[0]])
    report("1,000 columns, and 2 direct loads: median", "us", ("icefront", ours), ("direct", 2 * theirs))

    # Two tables that grow alike, one commit to each in turn.
    sides = [(pair(2)[0], created[2]["metadata"]), (pair(3)[1], created[3]["metadata"])]
    times: list[list[float]] = [[], []]
    for _ in range(APPENDS):
        for ((client, path), metadata), taken in zip(sides, times, strict=True):
            metadata.update(client.call("POST", path, append(metadata))["metadata"])
            taken.append(client.seconds * 1e6)
    theirs, ours = map(statistics.median, times)
    report(f"{APPENDS} appends: median", "us", ("icefront", ours), ("direct", theirs))
    theirs, ours = compare(pair(4), wrk.COMMIT_A_PROPERTY)
    report("property commit: median", "us", ("icefront", ours), ("direct", theirs))

    for name, (client, path) in [("icefront", pair(5)[1]), ("direct", pair(6)[0])]:
        result = wrk.load(bench, client, path, connections=24, script=wrk.COMMIT_A_PROPERTY, seconds=10, may_fail=True)
        print(f"  24 writers on one table for 10 s, {name}: {result.failures} of {result.requests} commits failed")
