"""icefront's memory while many clients load a table of 30 MB, or do not read it."""

import itertools
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from . import servers, wrk
from .bench import Bench
from .watch import repeating, watched

SNAPSHOTS = 47_000
CLIENTS, IDLE_CLIENTS, SECONDS = 200, 50, 10
SPENT_KEYS = {"s3.access-key-id": "id", "s3.session-token": "token", "s3.session-token-expires-at-ms": "1"}


@dataclass
class Case:
    what: str
    nginx: str = "etag on;"
    config: dict[str, str] = field(default_factory=dict)
    changes: bool = False
    tables: int = 1
    gzip: bool = False
    reads: bool = True


CASES = [
    Case("200 loads of a table that keeps changing", changes=True),
    Case("200 loads, with keys that are spent", config=SPENT_KEYS),
    Case("200 loads, with no ETag", nginx=""),
    Case("200 loads of a changing table, with gzip", changes=True, gzip=True),
    Case("200 loads of 200 tables", tables=CLIENTS),
    Case("200 loads of 200 tables, of no stated length", nginx="ssi on; ssi_types *;", tables=CLIENTS),
    Case("50 clients that never read, each another version", changes=True, reads=False),
]


def run(bench: Bench) -> None:
    for number, case in enumerate(CASES):
        upstream = servers.static_upstream(bench, f"upstream{number}", big=case.nginx, is_big="$request_method = GET")
        gateway = servers.icefront(bench, str(number), upstream)
        for n in range(case.tables):
            gateway.create(f"t{n}")
        watched(case.what, gateway, partial(apply, bench, case, gateway))
        gateway.process.stop()


def apply(bench: Bench, case: Case, gateway: servers.Gateway) -> str:
    table, versions = servers.load_result(SNAPSHOTS, case.config), itertools.count(2)
    assert 29e6 < len(table) < 32e6, len(table)
    servers.set_big_table(bench, table)
    reader, paths = gateway.user("reader", "viewer"), [f"{gateway.tables}/t{n}" for n in range(case.tables)]
    if case.gzip:
        reader.headers["Accept-Encoding"] = "gzip"

    def change() -> None:
        if case.changes:
            servers.set_big_table(bench, table.replace("00001.metadata", f"{next(versions):05}.metadata", 1))

    if case.reads:
        with repeating(change, 0.5):
            result = wrk.load(bench, reader, paths[0], connections=CLIENTS, script=wrk.in_turn(paths), seconds=SECONDS)
        return f"{result.requests} loads"

    headers = "".join(f"{name}: {value}\r\n" for name, value in reader.headers.items())
    with ExitStack() as connections:
        for _ in range(IDLE_CLIENTS):
            change()
            idle = connections.enter_context(socket.create_connection(("127.0.0.1", reader.address.port or 0)))
            idle.sendall(f"GET {paths[0]} HTTP/1.1\r\nHost: h\r\n{headers}\r\n".encode())
            time.sleep(0.15)
        change()
        reader.send("GET", paths[0])
    return f"another's load took {reader.seconds:.1f} s"
