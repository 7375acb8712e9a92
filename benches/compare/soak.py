"""Resident memory under loads and commits, minute by minute."""

from concurrent.futures import ThreadPoolExecutor

from . import servers, wrk
from .bench import Bench


def run(bench: Bench) -> None:
    gateway = servers.with_one_table(bench, "gateway", servers.static_upstream(bench))
    user, path = gateway.user("user", "editor"), f"{gateway.tables}/orders"
    resident, loads, commits = [], 0, 0
    with ThreadPoolExecutor() as pool:
        for _ in range(bench.options.soak_minutes):
            writing = pool.submit(wrk.load, bench, user, path, script=wrk.COMMIT_A_PROPERTY, seconds=60)
            loads += wrk.load(bench, user, path, connections=32, seconds=60).requests
            commits += writing.result().requests
            resident.append(f"{gateway.process.resident_bytes() / 1e6:.1f}")
    print(f"  {loads:,} loads and {commits:,} commits; MB resident after each minute: {' '.join(resident)}")
