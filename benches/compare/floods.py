"""What a caller with no grant costs another workspace: its commits under each flood, beside the same in calm."""

import json
import os
import resource
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from . import servers, wrk
from .bench import Bench, report
from .client import SCHEMA, Client

DISTINCT_NAMES = """
local n = 0
function request()
  n = n + 1
  return wrk.format("GET", wrk.path .. n)
end
"""

MANY_HEADERS = """
local headers = {}
for n = 1, 40000 do headers[n] = '"h' .. n .. '":["v"]' end
wrk.method = "POST"
wrk.body = '{"method":"GET","region":"r","uri":"http://localhost/a/b","headers":{' .. table.concat(headers, ",") .. '}}'
"""

FLOOD_SECONDS = 8


def run(bench: Bench) -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    upstream = servers.static_upstream(bench)
    gateway = servers.icefront(bench, "gateway", upstream)
    flooder = gateway.user("flooder", None)
    victim, table = other_workspace(gateway)

    def commits(seconds: float) -> list[float]:
        """The time of each. A load goes before it, and either one's failure ends the run."""
        times: list[float] = []
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            victim.call("GET", table)
            update = {"action": "set-properties", "updates": {"n": str(len(times))}}
            victim.call("POST", table, {"requirements": [], "updates": [update]})
            times.append(victim.seconds * 1e6)
            time.sleep(0.005)
        return times

    mount = flooder.prefix("demo")
    sign, missing = f"{mount}/aws/s3/sign", f"{mount}/namespaces/main%1Fdefault/tables/missing"
    for what, path, connections, script in [
        ("one missing table", missing, 1500, ""),
        ("distinct missing tables", missing, 32, DISTINCT_NAMES),
        ("40,000 headers to sign", sign, 32, MANY_HEADERS),
    ]:
        calm = commits(FLOOD_SECONDS / 2)
        with ThreadPoolExecutor(1) as pool:
            arguments = (bench, flooder, path)
            flood = pool.submit(
                wrk.load, *arguments, connections=connections, script=script, seconds=FLOOD_SECONDS, may_fail=True
            )
            flooded = commits(FLOOD_SECONDS)
            sent = flood.result().requests
        print(f"  {what}, on {connections} connections: {sent:,} answers; all {len(flooded)} loads were answered")
        report("a commit: median", "us", ("flooded", statistics.median(flooded)), ("calm", statistics.median(calm)))
        report("a commit: mean", "us", ("flooded", statistics.mean(flooded)), ("calm", statistics.mean(calm)))
        time.sleep(FLOOD_SECONDS)
    metrics = victim.send("GET", "/metrics").decode().splitlines()
    print(" ", *(line for line in metrics if line.startswith("icefront_access_events_lost_total")))


def other_workspace(gateway: servers.Gateway) -> tuple[Client, str]:
    """Its admin, and the path of a table in it."""
    command = [os.environ["ICEFRONT_BIN"], "workspace", "create", "other", "--warehouse=static", "--json"]
    made = subprocess.run([*command, f"--data-dir={gateway.data}"], capture_output=True, check=True)
    admin = servers.log_in(gateway.admin.base, json.loads(made.stdout))
    tables = admin.prefix("other/main") + "/namespaces/default/tables"
    admin.call("POST", tables, {"name": "orders", "schema": SCHEMA})
    return admin, f"{tables}/orders"
