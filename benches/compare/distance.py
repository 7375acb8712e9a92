"""How many round trips each kind of request waits for, with two replicas and the Index 20 ms away.

The upstream is static and near, so nearly all of a request's time is the Index's."""

import itertools
import random
import statistics
import time
import uuid
from collections.abc import Callable

from . import postgres, servers
from .bench import Bench
from .client import Table

ROUND_TRIP_MS = 20
REQUESTS_A_ROUND = 5
LOADS_A_REQUEST = 10


class Side:
    """Two replicas, of which the first gets every request. Each method makes one, and returns its seconds."""

    def __init__(self, replicas: list[servers.Gateway]) -> None:
        self.replicas = replicas
        self.gateway = replicas[0]
        self.user = self.gateway.user("user", "editor")
        self.gateway.user("grantee", None)
        self.tables: list[Table] = []

    def create(self, n: int) -> float:
        self.tables.append(Table.create(self.user, self.gateway.tables, f"t{n}"))
        return self.user.seconds

    def grant(self, n: int) -> float:
        self.gateway.grant("grantee", "viewer", ["main", "default", f"t{n}"])
        return self.gateway.admin.seconds

    def revoke(self, n: int) -> float:
        grant = {"principal": "grantee", "privilege": "viewer", "on": ["main", "default", f"t{n}"]}
        self.gateway.admin.call("DELETE", f"{servers.ADMIN_API}/grants", grant)
        return self.gateway.admin.seconds

    def load(self) -> float:
        self.user.send("GET", self.tables[0].path)
        return self.user.seconds

    def commit(self, n: int = 0) -> float:
        self.tables[n].append()
        return self.user.seconds

    def load_after_commit(self) -> float:
        self.commit()
        return self.load()

    def commit_with_operation(self) -> float:
        self.user.headers["x-carbon-operation-id"] = f"job-{uuid.uuid4()}"
        seconds = self.commit()
        del self.user.headers["x-carbon-operation-id"]
        return seconds


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    far = postgres.distant(bench, ROUND_TRIP_MS)
    contenders = {"far": (far.url, None), "near": (bench.options.postgres, None)}
    if bench.options.baseline:
        contenders["baseline, far"] = (far.url, bench.options.baseline)

    for mode in servers.FRESHNESS:
        sides = {}
        for name, (url, binary) in contenders.items():
            settings = {"cache.freshness": mode} | servers.new_index(url)
            sides[name] = Side(servers.replicas(bench, f"{mode} {name}", upstream, settings=settings, binary=binary))
        compare(mode, sides, REQUESTS_A_ROUND * bench.options.rounds, far.round_trip_ms)
        servers.stop(itertools.chain.from_iterable(side.replicas for side in sides.values()))


def compare(mode: str, sides: dict[str, Side], count: int, round_trip_ms: float) -> None:
    pauses = random.Random(0)

    def measure(what: str, request: Callable[[Side, int], float], times: int = count) -> None:
        seconds: dict[str, list[float]] = {name: [] for name in sides}
        for n in range(times):
            for name, side in sides.items():
                # Requests come at any point between two polls.
                time.sleep(pauses.uniform(0, 0.01))
                seconds[name].append(request(side, n))
        line = f"  {mode + ': ' + what:<56}"
        for name in sides:
            ms = statistics.median(seconds[name]) * 1000
            line += f"  {name} {ms:7.2f} ms"
            if name != "near":
                line += f" = {ms / round_trip_ms:5.2f} round trips"
        print(line, flush=True)

    measure("a create", Side.create)
    # Every table gets a commit, so that none is new when it is next committed to.
    for side, n in itertools.product(sides.values(), range(count)):
        side.commit(n)
    measure("a grant", Side.grant)
    measure("a revoke", Side.revoke)

    time.sleep(servers.QUIET_SECONDS)
    measure("a load of a quiet table", lambda side, _: side.load(), count * LOADS_A_REQUEST)
    measure("the first commit to a quiet table", Side.commit)

    for side in sides.values():
        side.commit()
    measure("a commit to a busy table", lambda side, _: side.commit())
    measure("the same with an operation id", lambda side, _: side.commit_with_operation())
    measure("a load of a busy table", lambda side, _: side.load_after_commit())
