"""What ten rules add to a commit, and what a webhook whose receiver never answers does, over the static upstream."""

import socket
import statistics
from collections.abc import Callable

from . import servers
from .bench import Bench, report
from .client import append

APPENDS = 400
KINDS = [{"kind": "append-only"}, {"kind": "stable-schema"}, {"kind": "protected-ref", "ref": "published"}]
OBJECTS = [[], ["main"], ["main", "default"], ["main", "default", "orders"]]


def appender(gateway: servers.Gateway) -> Callable[[], float]:
    """Each call appends as engines do, requiring `main` to be at the parent, and returns how long that took."""
    metadata, user = gateway.create("orders"), gateway.user("user", "editor")

    def commit() -> float:
        body = append(metadata)
        parent = body["updates"][0]["snapshot"]["parent-snapshot-id"]
        body["requirements"].append({"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent})
        metadata["last-sequence-number"] += 1
        user.call("POST", f"{gateway.tables}/orders", body)
        return user.seconds * 1e6

    return commit


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    servers.set_big_table(bench, servers.load_result(1))
    silent = bench.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
    plain, ruled, hooked = (
        servers.icefront(bench, name, upstream, settings={"webhooks.allow": f"['{url}']"})
        for name in ("plain", "ruled", "hooked")
    )
    sides = [appender(gateway) for gateway in (plain, ruled, hooked)]
    for n in range(10):
        rule = {"on": OBJECTS[n % len(OBJECTS)], **KINDS[n % len(KINDS)]}
        ruled.admin.call("PUT", f"{servers.ADMIN_API}/rules/rule{n}", rule)
    hooked.admin.call("PUT", f"{servers.ADMIN_API}/webhooks/silent", {"url": url})

    times: list[list[float]] = [[] for _ in sides]
    for n in range(APPENDS * bench.options.rounds * len(sides)):
        # Each goes first as often as the others.
        at = (n + n // len(sides)) % len(sides)
        times[at].append(sides[at]())
    none, ten, stalled = map(statistics.median, times)
    report("snapshot commit: median", "us", ("ten rules", ten), ("none", none))
    report("snapshot commit, beside a webhook: median", "us", ("stalled", stalled), ("none", none))
