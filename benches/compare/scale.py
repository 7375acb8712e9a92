"""icefront with a large Index beside itself with a small one."""

import statistics
from functools import partial

from . import large_index, servers, wrk
from .bench import Bench, median_of, report
from .client import Client


def gateway_with(bench: Bench, upstream: str, datasets: int) -> servers.Gateway:
    large_index.make(bench, str(datasets), upstream, datasets)
    return servers.icefront(bench, str(datasets), upstream)


def run(bench: Bench) -> None:
    upstream = servers.static_upstream(bench)
    small, middle, large = (gateway_with(bench, upstream, count) for count in (1000, 100_000, 1_000_000))

    growth = large.process.resident_bytes() - small.process.resident_bytes()
    print(f"  memory: {growth / 999_000:.0f} bytes a dataset, with one grant for every ten")

    def compare(what: str, targets: list[tuple[Client, str]], larger: str = "1,000,000") -> None:
        results = bench.in_turn(*(partial(wrk.load, bench, client, path) for client, path in targets))
        first, second = (median_of(side, lambda result: result.p50_us) for side in results)
        report(what, "us", (larger, first), ("1,000", second))

    browsers = [one.user("browser", "BROWSE") for one in (middle, small)]
    for what, path in [
        ("explorer, a page of 200", "children?on=main&on=default&limit=200"),
        ("explorer, a search that finds nothing", "search?q=nothing"),
    ]:
        compare(f"{what}: median", [(one, f"{servers.ADMIN_API}/{path}") for one in browsers], "100,000")
    middle.process.stop()

    compare("load: median", [(one.user("reader", "viewer"), f"{one.tables}/orders") for one in (large, small)])

    listers = []
    names = sorted(f"customer_orders_{n}" for n in range(50, 1000, 100))
    for one in (large, small):
        user = one.user("narrow", None)
        for name in names:
            one.grant("narrow", "viewer", ["main", "default", name])
        listed = [table["name"] for table in user.call("GET", one.tables)["identifiers"]]
        if listed != names:
            raise RuntimeError(f"the list is {listed}, not {names}")
        listers.append((user, one.tables))
    compare("list of 10 among 100,000 and 1,000: median", listers)

    def rename_a_few(gateway: servers.Gateway) -> float:
        path, taken = gateway.tables.replace("namespaces/default/tables", "tables/rename"), []
        for n in range(1, 1000, 50):
            there, back = ({"namespace": ["default"], "name": name} for name in (f"customer_orders_{n}", "away"))
            for source, destination in [(there, back), (back, there)]:
                gateway.admin.call("POST", path, {"source": source, "destination": destination})
                taken.append(gateway.admin.seconds * 1e6)
        return statistics.median(taken)

    slow, quick = map(statistics.median, bench.in_turn(partial(rename_a_few, large), partial(rename_a_few, small)))
    report("one change, stored and applied: median", "us", ("1,000,000", slow), ("1,000", quick))
    report("of which the gateway's own time: mean", "us", ("1,000,000", own_us(large)), ("1,000", own_us(small)))


def own_us(gateway: servers.Gateway) -> float:
    """A rename's time less its waits for the Index. Applying it to the snapshot is part of that."""
    scrape = dict(line.rsplit(" ", 1) for line in gateway.admin.send("GET", "/metrics").decode().splitlines())
    total, count = (float(scrape[f'icefront_own_seconds_{part}{{route="rename_table"}}']) for part in ("sum", "count"))
    return total / count * 1e6
