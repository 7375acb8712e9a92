"""How soon 1,000 readers, waiting on one replica, hear of a commit through another; and what their waiting costs."""

import asyncio
import json
import random
import resource
import statistics
import time
from collections.abc import Callable

from . import servers
from .bench import Bench, report
from .rules import appender

READERS, POLL_MS, IDLE_SECONDS = 1000, 250, 5


def run(bench: Bench) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    upstream = servers.static_upstream(bench)
    for name, settings in servers.modes(bench, ("upstream",)).items():
        index = {"index.url": f"sqlite://{bench.directory}/shared.sqlite"} | settings
        first, second = servers.replicas(bench, name, upstream, settings=index)
        asyncio.run(measure(bench, "PG" if "index.url" in settings else "SQLite", appender(first), second))
        servers.stop([first, second])


async def measure(bench: Bench, name: str, commit: Callable[[], float], replica: servers.Gateway) -> None:
    reader = replica.user("reader", "viewer")
    path = f"{servers.ADMIN_API}/changes?on=main&on=default&on=orders"
    headers = "".join(f"{key}: {value}\r\n" for key, value in reader.headers.items())

    async def idle_cpu() -> float:
        await asyncio.sleep(1)
        before = replica.process.cpu_seconds()
        await asyncio.sleep(IDLE_SECONDS)
        return (replica.process.cpu_seconds() - before) * 1000 / IDLE_SECONDS

    async def wait(connection: tuple[asyncio.StreamReader, asyncio.StreamWriter], after: str) -> float:
        incoming, outgoing = connection
        outgoing.write(f"GET {path}&wait=60&after={after} HTTP/1.1\r\nHost: h\r\n{headers}\r\n".encode())
        head = (await incoming.readuntil(b"\r\n\r\n")).lower()
        page = json.loads(await incoming.readexactly(int(head.partition(b"content-length:")[2].split()[0])))
        if len(page.get("changes", [])) != 1:
            raise RuntimeError(f"a reader got {page}")
        return time.monotonic()

    alone, rest = await idle_cpu(), replica.process.resident_bytes()
    connections = [await asyncio.open_connection("127.0.0.1", reader.address.port) for _ in range(READERS)]
    delays: list[float] = []
    for n in range(4 * bench.options.rounds):
        after = reader.call("GET", f"{path}&after=now")["next"]
        waiting = asyncio.gather(*(wait(connection, after) for connection in connections))
        if n == 0:
            report(f"{name}: CPU a second", "ms", ("waiting", await idle_cpu()), ("no readers", max(alone, 1)))
            print(
                f"  {name}: a waiting reader takes {(replica.process.resident_bytes() - rest) / READERS / 1e3:.0f} kB"
            )
        # At any point of a poll interval.
        await asyncio.sleep(1 + random.random() * POLL_MS / 1000)
        commit()
        answered = time.monotonic()
        delays += [(heard - answered) * 1000 for heard in await waiting]
    for _, outgoing in connections:
        outgoing.close()
    for what, delay in [("median", statistics.median(delays)), ("longest", max(delays))]:
        report(f"{name}: from a commit to a reader, {what}", "ms", ("delay", delay), ("poll", POLL_MS))
