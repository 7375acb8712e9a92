"""icefront over a real Lakekeeper, beside that Lakekeeper asked directly."""

import json
import random
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import servers, wrk
from .bench import Bench, median_of, report
from .client import SCHEMA, Client, append

APPENDS = 150
WRITERS = 64
HEAD = 'wrk.method = "HEAD"'


@dataclass
class Table:
    client: Client
    path: str
    metadata: dict[str, Any]

    def append(self, snapshots: int = 1) -> float:
        """Returns how many microseconds it took."""
        self.client.send("POST", self.path, json.dumps(append(self.metadata, snapshots)).encode())
        self.metadata["last-sequence-number"] += snapshots
        return self.client.seconds * 1e6


@dataclass
class Side:
    """A way to Lakekeeper, with 100 tables of its own."""

    client: Client
    path: str
    tables: list[Table]

    @staticmethod
    def make(creator: Client, user: Client, path: str) -> "Side":
        created = [creator.call("POST", path, {"name": f"t{n}", "schema": SCHEMA}) for n in range(100)]
        return Side(
            user, path, [Table(user.another(), f"{path}/t{n}", one["metadata"]) for n, one in enumerate(created)]
        )


def sides(bench: Bench) -> dict[str, Side]:
    uri, warehouse, direct = bench.options.lakekeeper, bench.options.warehouse, Client(bench.options.lakekeeper)
    namespace, namespaces = f"b{uuid.uuid4().hex[:12]}", f"{direct.prefix(warehouse)}/namespaces"
    direct.call("POST", namespaces, {"namespace": [namespace]})
    found = {"direct": Side.make(direct, direct, f"{namespaces}/{namespace}/tables")}
    for number, (name, settings) in enumerate(servers.modes(bench, "index", "upstream").items()):
        gateway = servers.icefront(bench, name, uri, warehouse, {"env": f"{namespace}_{number}", **settings})
        found[name] = Side.make(gateway.admin, gateway.user("user", "editor"), gateway.tables)
    return found


def run(bench: Bench) -> None:
    every = sides(bench)
    names = list(every)[1:]
    for side in every.values():
        side.tables[0].append()
        side.tables[1].append(1000)

    def medians(suffix: str, script: str = "") -> list[float]:
        runs = (partial(wrk.load, bench, side.client, side.path + suffix, script=script) for side in every.values())
        return [median_of(results, lambda result: result.p50_us) for results in bench.in_turn(*runs)]

    for what, suffix, script in [
        ("small load", "/t0", ""),
        ("load with 1,000 snapshots", "/t1", ""),
        ("list of 100 tables", "", ""),
        ("existence check", "/t0", HEAD),
    ]:
        theirs, *ours = medians(suffix, script)
        for name, figure in zip(names, ours, strict=True):
            report(f"{what}: median", "us", ("direct", theirs), (name, figure))

    def report_ours_first(what: str, unit: str, figures: list[float]) -> None:
        for name, figure in zip(names, figures[1:], strict=True):
            report(what, unit, (name, figure), ("direct", figures[0]))

    # Tables that grow alike, one commit to each in turn.
    times: dict[str, list[float]] = {name: [] for name in every}
    order = random.Random(0)
    for _ in range(APPENDS):
        for name in order.sample(list(every), len(every)):
            times[name].append(every[name].tables[2].append())
    report_ours_first(f"{APPENDS} appends: median", "us", [statistics.median(one) for one in times.values()])
    report_ours_first("property commit: median", "us", medians("/t3", wrk.COMMIT_A_PROPERTY))

    def many_writers(side: Side, each: int = 5) -> float:
        with ThreadPoolExecutor(WRITERS) as writers:
            started = time.monotonic()
            list(writers.map(lambda table: [table.append() for _ in range(each)], side.tables[-WRITERS:]))
            return WRITERS * each / (time.monotonic() - started)

    rates = bench.in_turn(*(partial(many_writers, side) for side in every.values()))
    report_ours_first(f"{WRITERS} writers on as many tables: appends", "/s", [statistics.median(one) for one in rates])

    for name in ["index", "direct"]:
        client, path = every[name].client, f"{every[name].path}/t4"
        result = wrk.load(bench, client, path, connections=24, script=wrk.COMMIT_A_PROPERTY, seconds=10, may_fail=True)
        print(f"  24 writers on one table for 10 s, {name}: {result.failures} of {result.requests} commits failed")
