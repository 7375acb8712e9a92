"""icefront beside nginx as a plain keep-alive proxy, over one static upstream; and the cost of large bodies."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from . import plot, servers, wrk
from .bench import Bench, Process, median_of, report
from .client import Client, append

TABLES = 1000
KEYS_WITH_NO_EXPIRY = {"s3.access-key-id": "id", "s3.secret-access-key": "secret", "s3.session-token": "token"}
FIGURES = [
    ("throughput", "req/s", "per_second"),
    ("median", "us", "p50_us"),
    ("p99", "us", "p99_us"),
    ("CPU a request", "us", "cpu_us"),
]

# A client, the path of its tables, and the server whose CPU time counts.
Side = tuple[Client, str, Process]


@contextmanager
def sides(bench: Bench, label: str, upstream: str, tables: int) -> Iterator[dict[str, Side]]:
    """nginx comes last, and gets the same requests as the gateways. A second replica gets none."""
    found: dict[str, Side] = {}
    running = []
    for name, settings in servers.modes(bench).items():
        replicas = servers.replicas(bench, f"{label} {name}", upstream, settings=settings)
        running += replicas
        gateway = replicas[0]
        for n in range(tables):
            gateway.create(f"t{n}")
        found[name] = gateway.user("reader", "viewer"), gateway.tables, gateway.process
    pool = (
        f"upstream behind {{ server {upstream.removeprefix('http://')}; keepalive 64; keepalive_requests 100000000; }}"
    )
    passing = 'location / { proxy_pass http://behind; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    nginx, address = servers.nginx(bench, f"{label}-proxy", "auto", pool, passing)
    plain, (reader, path, _) = Client(address), next(iter(found.values()))
    plain.headers = reader.headers
    time.sleep(servers.QUIET_SECONDS)
    yield {**found, "nginx": (plain, path, nginx)}
    servers.stop(running)


def compare(bench: Bench, case: str, every: dict[str, Side], tables: int, connections: int) -> dict[str, float]:
    """Returns each side's throughput over nginx's."""

    def load(client: Client, path: str, process: Process) -> wrk.Result:
        script = wrk.in_turn([f"{path}/t{n}" for n in range(tables)]) if tables > 1 else ""
        return wrk.load(bench, client, f"{path}/t0", connections=connections, script=script, watch=process)

    results = dict(zip(every, bench.in_turn(*(partial(load, *side) for side in every.values())), strict=True))

    def figure(name: str, field: str) -> float:
        return float(statistics.median(getattr(one, field) for one in results[name]))

    for what, unit, field in FIGURES:
        for name in list(every)[:-1]:
            report(f"{case}: {what}", unit, (name, figure(name, field)), ("nginx", figure("nginx", field)))
    return {name: figure(name, "per_second") / figure("nginx", "per_second") for name in every}


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    cases = {"1 connection": (1, 1), "32 connections, one table": (1, 32), "32 connections, 1,000 tables": (TABLES, 32)}
    with sides(bench, "plain", upstream, TABLES) as every:
        ratios = {case: compare(bench, case, every, *shape) for case, shape in cases.items()}
    if bench.options.plot:
        Path(bench.options.plot).write_text(plot.bars("Loads a second, as a multiple of nginx's", ratios))
    vending = servers.static_upstream(bench, "vending", KEYS_WITH_NO_EXPIRY)
    with sides(bench, "keys", vending, 1) as every:
        compare(bench, "32 connections, keys with no expiry", every, 1, 32)
    large_bodies(bench, upstream)


def large_bodies(bench: Bench, upstream: str) -> None:
    settings = next(iter(servers.modes(bench).values()))
    gateway = servers.replicas(bench, "large", upstream, settings=settings)[0]
    metadata: dict[str, Any] = gateway.create("orders")
    reader, path = gateway.user("reader", "viewer"), f"{gateway.tables}/orders"

    time.sleep(servers.QUIET_SECONDS)

    def large_load(snapshots: int) -> wrk.Result:
        servers.set_big_table(bench, servers.load_result(snapshots))
        return wrk.load(bench, reader, f"{path}?snapshots=refs", seconds=1)

    large, small = bench.in_turn(partial(large_load, 10_000), partial(large_load, 1000))
    medians = [median_of(results, lambda result: result.p50_us) for results in (large, small)]
    report("load of 10,000 and 1,000 snapshots", "us", ("10,000", medians[0]), ("1,000", medians[1]))

    writer = gateway.user("writer", "editor")

    def large_commit(snapshots: int) -> float:
        metadata["last-sequence-number"] += snapshots
        writer.call("POST", path, append(metadata, snapshots))
        return writer.seconds * 1000

    # The table is busy from here on.
    large_commit(1)
    slow, quick = bench.in_turn(partial(large_commit, 10_000), partial(large_commit, 1000))
    report(
        "commit of 10,000 and 1,000 snapshots",
        "ms",
        ("10,000", statistics.median(slow)),
        ("1,000", statistics.median(quick)),
    )
