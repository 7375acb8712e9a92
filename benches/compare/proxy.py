"""icefront beside nginx as a plain keep-alive proxy, over one static upstream; and the cost of large bodies."""

import json
import statistics
from functools import partial

from . import servers, wrk
from .bench import Bench, median_of, report
from .client import Client, append


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    gateway = servers.with_one_table(bench, "gateway", upstream)
    reader, path = gateway.user("reader", "viewer"), f"{gateway.tables}/orders"
    pool = (
        f"upstream behind {{ server {upstream.removeprefix('http://')}; keepalive 64; keepalive_requests 100000000; }}"
    )
    passing = 'location / { proxy_pass http://behind; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    nginx, address = servers.nginx(bench, "proxy", "auto", pool, passing)
    plain = Client(address)
    plain.headers = reader.headers

    for connections in (1, 32):
        ours, theirs = bench.in_turn(
            partial(wrk.load, bench, reader, path, connections=connections, watch=gateway.process),
            partial(wrk.load, bench, plain, path, connections=connections, watch=nginx),
        )
        for what, unit, field in [
            ("throughput", "req/s", "per_second"),
            ("median", "us", "p50_us"),
            ("p99", "us", "p99_us"),
            ("CPU a request", "us", "cpu_us"),
        ]:
            figures = [statistics.median(getattr(one, field) for one in results) for results in (ours, theirs)]
            report(f"3 kB load at {connections}: {what}", unit, ("icefront", figures[0]), ("nginx", figures[1]))

    def large_load(snapshots: int) -> wrk.Result:
        draft = bench.directory / "draft.json"
        draft.write_text(json.dumps(servers.load_result(snapshots)))
        draft.replace(bench.directory / "big.json")
        return wrk.load(bench, reader, f"{path}?snapshots=refs", seconds=1)

    large, small = bench.in_turn(partial(large_load, 10_000), partial(large_load, 1000))
    medians = [median_of(results, lambda result: result.p50_us) for results in (large, small)]
    report("load of 10,000 and 1,000 snapshots", "us", ("10,000", medians[0]), ("1,000", medians[1]))

    writer = gateway.user("writer", "editor")
    metadata = writer.call("GET", path)["metadata"]

    def large_commit(snapshots: int) -> float:
        metadata["last-sequence-number"] += snapshots
        writer.call("POST", path, append(metadata, snapshots))
        return writer.seconds * 1000

    slow, quick = bench.in_turn(partial(large_commit, 10_000), partial(large_commit, 1000))
    report(
        "commit of 10,000 and 1,000 snapshots",
        "ms",
        ("10,000", statistics.median(slow)),
        ("1,000", statistics.median(quick)),
    )
