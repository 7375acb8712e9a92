"""How long icefront takes to start with a large Index, and in how much memory; beside `--baseline`, if there is one."""

import statistics
import time
from functools import partial

from . import large_index, servers, wrk
from .bench import Bench, report

FIGURES = [("start-up", "ms"), ("peak memory", "MB"), ("memory after 2 s", "MB"), ("a load", "us")]


def run(bench: Bench) -> None:
    upstream, datasets = servers.static_upstream(bench), bench.options.datasets
    binaries = {"this": None} | ({"baseline": bench.options.baseline} if bench.options.baseline else {})
    for name, binary in binaries.items():
        large_index.make(bench, name, upstream, datasets, binary)

    def start(name: str, binary: str | None) -> list[float]:
        gateway = servers.icefront(bench, name, upstream, binary=binary)
        time.sleep(2)
        peak, resident = gateway.process.peak_bytes(), gateway.process.resident_bytes()
        load = wrk.load(bench, gateway.user(f"reader{time.monotonic_ns()}", "viewer"), f"{gateway.tables}/orders")
        gateway.process.stop()
        return [gateway.start_seconds * 1000, peak / 1e6, resident / 1e6, load.p50_us]

    results = bench.in_turn(*(partial(start, *one) for one in binaries.items()))
    for at, (what, unit) in enumerate(FIGURES):
        ours, *theirs = (statistics.median(one[at] for one in side) for side in results)
        if theirs:
            report(f"{datasets:,} datasets: {what}", unit, ("this", ours), ("baseline", theirs[0]))
        else:
            print(f"  {datasets:,} datasets: {what} {ours:,.0f} {unit}")
