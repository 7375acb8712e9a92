"""icefront over a real Lakekeeper, beside that Lakekeeper asked directly."""

import random
import statistics
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from . import servers, wrk
from .bench import Bench, median_of, report
from .client import SCHEMA, Client, Table

APPENDS = 150
WRITERS, APPENDS_A_WRITER = 64, 10
QUIET_TABLES = range(5, 35)
HEAD = 'wrk.method = "HEAD"'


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
    for number, (name, settings) in enumerate(servers.modes(bench).items()):
        env = {"env": f"{namespace}_{number}"}
        gateway = servers.replicas(bench, name, uri, warehouse, settings=env | settings)[0]
        found[name] = Side.make(gateway.admin, gateway.user("user", "editor"), gateway.tables)
    return found


def median_appends(every: dict[str, Side], tables: Sequence[int]) -> list[float]:
    """Each side's median time for an append to each of these tables. The sides take turns, so that they grow alike."""
    times: dict[str, list[float]] = {name: [] for name in every}
    order = random.Random(0)
    for n in tables:
        for name in order.sample(list(every), len(every)):
            times[name].append(every[name].tables[n].append())
    return [statistics.median(one) for one in times.values()]


def many_writers(side: Side) -> float:
    """Appends a second, to tables that a first append has made busy."""
    tables = side.tables[-WRITERS:]
    with ThreadPoolExecutor(WRITERS) as writers:
        list(writers.map(Table.append, tables))
        started = time.monotonic()
        list(writers.map(lambda table: [table.append() for _ in range(APPENDS_A_WRITER)], tables))
        return WRITERS * APPENDS_A_WRITER / (time.monotonic() - started)


def run(bench: Bench) -> None:
    every = sides(bench)
    names = list(every)[1:]
    for side in every.values():
        side.tables[1].append(1000)
        for n in (0, *QUIET_TABLES):
            side.tables[n].append()
    time.sleep(servers.QUIET_SECONDS)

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

    # With two replicas, such a commit waits until the other one's lease has run out.
    report_ours_first("the first append to a quiet table: median", "us", median_appends(every, QUIET_TABLES))
    for side in every.values():
        side.tables[2].append()
    report_ours_first(f"{APPENDS} appends to a busy table: median", "us", median_appends(every, [2] * APPENDS))
    report_ours_first("property commit: median", "us", medians("/t3", wrk.COMMIT_A_PROPERTY))

    rates = bench.in_turn(*(partial(many_writers, side) for side in every.values()))
    report_ours_first(f"{WRITERS} writers on as many tables: appends", "/s", [statistics.median(one) for one in rates])

    for name in [names[0], "direct"]:
        client, path = every[name].client, f"{every[name].path}/t4"
        result = wrk.load(bench, client, path, connections=24, script=wrk.COMMIT_A_PROPERTY, seconds=10, may_fail=True)
        print(f"  24 writers on one table for 10 s, {name}: {result.failures} of {result.requests} commits failed")
