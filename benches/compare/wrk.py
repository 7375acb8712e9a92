"""Runs wrk."""

import subprocess
from dataclasses import dataclass

from .bench import Bench, Process
from .client import Client

REPORT = """
function done(summary, latency)
  local e = summary.errors
  print(string.format("RESULT %d %d %d %d %d", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99), e.status + e.connect + e.read + e.write + e.timeout))
end
"""

COMMIT_A_PROPERTY = """
local n = 0
wrk.headers["Content-Type"] = "application/json"
function request()
  n = n + 1
  local update = '{"action":"set-properties","updates":{"n":"' .. n .. '"}}'
  return wrk.format("POST", nil, nil, '{"requirements":[],"updates":[' .. update .. ']}')
end
"""


def in_turn(paths: list[str]) -> str:
    """A script that goes round these paths."""
    listed = ",".join(f'"{path}"' for path in paths)
    return f"""
        local requests, n = {{}}, 0
        function init() for at, path in ipairs({{{listed}}}) do requests[at] = wrk.format(nil, path) end end
        function request() n = n % #requests + 1; return requests[n] end
    """


@dataclass
class Result:
    requests: int
    per_second: float
    p50_us: float
    p99_us: float
    failures: int
    cpu_us: float
    """Of the process that was watched, for each request."""


def load(
    bench: Bench,
    client: Client,
    path: str,
    *,
    connections: int = 1,
    script: str = "",
    watch: Process | None = None,
    seconds: int | None = None,
    may_fail: bool = False,
) -> Result:
    file = bench.directory / f"wrk-{abs(hash(script))}.lua"
    file.write_text(script + REPORT)
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds or bench.options.seconds}s", "--timeout=30s", f"-s{file}"]
    command += [f"-H{name}: {value}" for name, value in client.headers.items()]
    cpu_before = watch.cpu_seconds() if watch else 0.0
    output = subprocess.run([*command, client.base + path], capture_output=True, text=True, check=True).stdout
    cpu = watch.cpu_seconds() - cpu_before if watch else 0.0
    requests, micros, p50, p99, failures = map(int, output.rpartition("RESULT")[2].split())
    if not may_fail and (failures or not requests):
        raise RuntimeError(f"{failures} of {requests} requests to {path} failed, so the figures would mean nothing")
    return Result(requests, requests / micros * 1e6, p50, p99, failures, cpu * 1e6 / max(requests, 1))
