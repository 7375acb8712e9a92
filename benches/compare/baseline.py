"""icefront beside another build of itself, such as the last release, over one static upstream."""

import statistics
from functools import partial
from typing import Any

from . import servers, wrk
from .bench import Bench, median_of, report
from .client import Client, append

APPENDS = 200


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    gateways = [
        servers.with_one_table(bench, "this", upstream),
        servers.with_one_table(bench, "baseline", upstream, bench.options.baseline),
    ]
    sides = [(gateway, gateway.user("user", "editor"), f"{gateway.tables}/orders") for gateway in gateways]

    for what, connections, script in [
        ("load at 1", 1, ""),
        ("load at 32", 32, ""),
        ("property commit", 1, wrk.COMMIT_A_PROPERTY),
    ]:
        results = bench.in_turn(
            *(
                partial(wrk.load, bench, user, path, connections=connections, script=script, watch=gateway.process)
                for gateway, user, path in sides
            )
        )
        ours, theirs = (median_of(side, lambda result: result.p50_us) for side in results)
        report(f"{what}: median", "us", ("this", ours), ("baseline", theirs))
        ours, theirs = (median_of(side, lambda result: result.cpu_us) for side in results)
        report(f"{what}: CPU a request", "us", ("this", ours), ("baseline", theirs))

    appending = [(user, f"{gateway.tables}/appended", gateway.create("appended")) for gateway, user, _ in sides]

    def commit_a_snapshot(user: Client, path: str, metadata: dict[str, Any]) -> float:
        metadata["last-sequence-number"] += 1
        user.call("POST", path, append(metadata))
        return user.seconds * 1e6

    times = [[commit_a_snapshot(*side) for side in appending] for _ in range(APPENDS * bench.options.rounds)]
    ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
    report("snapshot commit: median", "us", ("this", ours), ("baseline", theirs))
