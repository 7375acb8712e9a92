"""What it costs to make a branch of a large catalog, and to load a table on one, over the static upstream."""

import statistics
import time
from functools import partial

from . import large_index, servers, wrk
from .bench import Bench, median_of, report

BRANCHES = 50


def make_branch(gateway: servers.Gateway) -> float:
    path = f"{servers.ADMIN_API}/branches/dev"
    gateway.admin.call("PUT", path, {"on": ["main"]})
    seconds = gateway.admin.seconds
    gateway.admin.call("DELETE", path)
    return seconds * 1e6


def compare_sizes(bench: Bench, upstream: str) -> None:
    gateways = []
    for tables in (100_000, 100):
        large_index.make(bench, str(tables), upstream, tables)
        gateways.append(servers.icefront(bench, str(tables), upstream))
    times = [[make_branch(gateway) for gateway in gateways] for _ in range(BRANCHES * bench.options.rounds)]
    large, small = (statistics.median(side) for side in zip(*times, strict=True))
    report("making a branch: median", "us", ("100,000", large), ("100 tables", small))
    servers.stop(gateways)


def compare_loads(bench: Bench, upstream: str) -> None:
    for mode, settings in servers.modes(bench).items():
        replicas = servers.replicas(bench, mode, upstream, settings=settings)
        gateway = replicas[0]
        gateway.create("orders")
        user = gateway.user("user", "editor")
        gateway.admin.call("PUT", f"{servers.ADMIN_API}/branches/dev", {"on": ["main"]})
        time.sleep(servers.QUIET_SECONDS)
        paths = [f"{user.prefix(mount)}/namespaces/default/tables/orders" for mount in ("demo/main@dev", "demo/main")]
        for connections in (1, 32):
            results = bench.in_turn(*(partial(wrk.load, bench, user, path, connections=connections) for path in paths))
            branch, main = (median_of(side, lambda result: result.p50_us) for side in results)
            report(f"{mode}: load at {connections}: median", "us", ("a branch", branch), ("main", main))
        servers.stop(replicas)


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    compare_sizes(bench, upstream)
    compare_loads(bench, upstream)
