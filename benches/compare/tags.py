"""What tags add to a load, over the static upstream."""

import time
from functools import partial
from itertools import product

from . import servers, wrk
from .bench import Bench, median_of, report

PLACES = [{}, *({"column": f"column_{n}"} for n in (1, 2, 3))]
KEYS = ["pii", "domain", "tier"]


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    for mode, settings in servers.modes(bench).items():
        replicas = servers.replicas(bench, mode, upstream, settings=settings)
        gateway = replicas[0]
        gateway.create("orders")
        gateway.create("tagged")
        for place, key in product(PLACES, KEYS):
            tag = {"on": ["main", "default", "tagged"], "key": key, "value": "identifier", **place}
            gateway.admin.call("PUT", f"{servers.ADMIN_API}/tags", tag)
        user = gateway.user("user", "viewer")
        assert len(user.call("GET", f"{gateway.tables}/tagged")["labels"]["fields"]) == len(PLACES) - 1
        time.sleep(servers.QUIET_SECONDS)
        results = bench.in_turn(
            *(
                partial(wrk.load, bench, user, f"{gateway.tables}/{table}", connections=32, watch=gateway.process)
                for table in ("tagged", "orders")
            )
        )
        tagged, plain = (median_of(side, lambda result: result.cpu_us) for side in results)
        report(f"{mode}: CPU a load at 32", "us", ("12 tags", tagged), ("none", plain))
        servers.stop(replicas)
