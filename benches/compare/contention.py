"""Revokes, loads and commits on two replicas, while a large policy is applied and a large audit is queried."""

import http.client
import itertools
import json
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import large_audit, postgres, servers
from .bench import Bench
from .client import SCHEMA, Client, RefusedError, Table
from .servers import ADMIN_API, Gateway
from .watch import repeating

ROUND_TRIP_MS, AUDITORS = 5, 12
TABLES = [["main", f"s{schema}", f"t{table}"] for schema in range(10) for table in range(20)]
PAUSE_SECONDS = 0.01
"""What each client waits between its requests."""

Grant = dict[str, Any]


@dataclass
class Request:
    started: float
    ended: float
    failure: str | None

    @property
    def ms(self) -> float:
        return (self.ended - self.started) * 1000


def attempt(client: Client, send: Callable[[], object]) -> Request:
    """Times a request, which may fail."""
    started = time.monotonic()
    failure = None
    try:
        send()
    except RefusedError as error:
        failure = f"{error.status} {error.answer[:200].decode(errors='replace')}"
    except (OSError, http.client.HTTPException) as error:
        failure = repr(error)
        client.connection.close()
    return Request(started, time.monotonic(), failure)


class Traffic:
    """Clients on threads of their own, which run until `stack` is closed, and their requests by kind."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.requests: defaultdict[str, list[Request]] = defaultdict(list)
        self.by_filter: defaultdict[str, list[Request]] = defaultdict(list)

    def repeat(self, kind: str, client: Client, send: Callable[[], object]) -> None:
        requests = self.requests[kind]
        self.stack.enter_context(repeating(lambda: requests.append(attempt(client, send)), PAUSE_SECONDS))

    def load(self, client: Client, path: str) -> None:
        self.repeat("loads", client, partial(client.send, "GET", path))

    def commit(self, table: Table) -> None:
        self.repeat("commits", table.client, table.append)

    def revoke(self, admin: Client, grants: Iterator[Grant]) -> None:
        def send() -> None:
            grant = next(grants, None)
            if grant is None:
                raise RuntimeError("every spare grant was revoked before the policy had been applied")
            admin.call("DELETE", f"{ADMIN_API}/grants", grant)

        self.repeat("revokes", admin, send)

    def query_audit(self, auditor: Client, first: int) -> None:
        """Goes round the filters from this one on."""
        filters = itertools.islice(itertools.cycle(large_audit.filters().items()), first, None)

        def step() -> None:
            name, query = next(filters)
            request = attempt(auditor, partial(auditor.send, "GET", f"{ADMIN_API}/access-events?{query}"))
            self.requests["audit queries"].append(request)
            self.by_filter[name].append(request)

        self.stack.enter_context(repeating(step, PAUSE_SECONDS))


def make_objects(gateway: Gateway) -> None:
    """The tables that the policy and the events are about, and a schema that has hardly any events."""
    namespaces = gateway.tables.removesuffix("/default/tables")
    for schema, tables in itertools.groupby([*TABLES, ["main", "quiet", "t0"]], lambda path: path[1]):
        gateway.admin.call("POST", f"{ADMIN_API}/objects", {"on": ["main", schema]})
        for _, _, name in tables:
            gateway.admin.call("POST", f"{namespaces}/{schema}/tables", {"name": name, "schema": SCHEMA})


def plan_grants(gateway: Gateway, prefix: str, count: int) -> list[Grant]:
    """Makes as many principals as it takes for so many grants on the tables, and returns those, not yet given."""
    grants = []
    for n in range(count):
        principal, table = divmod(n, len(TABLES))
        if table == 0:
            gateway.admin.call("POST", f"{ADMIN_API}/principals", {"name": f"{prefix}_{principal}"})
        grants.append({"principal": f"{prefix}_{principal}", "privilege": "viewer", "on": TABLES[table]})
    return grants


def make_manager(gateway: Gateway, name: str) -> Client:
    manager = gateway.user(name, None)
    gateway.grant(name, "MANAGE", [])
    return manager


def run(bench: Bench) -> None:
    options = bench.options
    settings = servers.new_index(postgres.distant(bench, ROUND_TRIP_MS).url)
    schema = settings["index.schema"]
    # The audit takes gigabytes.
    bench.stack.callback(postgres.psql, options.postgres, f"DROP SCHEMA IF EXISTS {schema} CASCADE;")
    replicas = servers.replicas(bench, "gateway", servers.static_upstream(bench), settings=settings)
    first = replicas[0]

    make_objects(first)
    policy = json.dumps({"grants": plan_grants(first, "user", options.grants)}).encode()
    spare = plan_grants(first, "spare", max(400, options.grants // 20))
    first.admin.call("POST", f"{ADMIN_API}/policy/apply", {"grants": spare})
    revoker = make_manager(first, "revoker")
    auditors = [make_manager(first, f"auditor_{n}") for n in range(AUDITORS)]
    user = first.user("user", "editor")
    quiet = Table.create(user, first.tables, "quiet")
    busy = [Table.create(user.another(one.admin.base), one.tables, f"busy{n}") for n, one in enumerate(replicas)]
    large_audit.fill(bench, schema, options.events)
    time.sleep(servers.QUIET_SECONDS)

    with ExitStack() as clients:
        traffic = Traffic(clients)
        for n, replica in enumerate(replicas):
            base = replica.admin.base
            traffic.commit(busy[n])
            for table in (quiet, busy[n - 1]):
                traffic.load(user.another(base), table.path)
            traffic.revoke(revoker.another(base), iter(spare[n :: len(replicas)]))
        for n, auditor in enumerate(auditors):
            traffic.query_audit(auditor.another(replicas[n % len(replicas)].admin.base), n)
        time.sleep(options.seconds)
        applying = attempt(first.admin, partial(first.admin.send, "POST", f"{ADMIN_API}/policy/apply", policy))
        # The other replica has yet to take the policy in.
        time.sleep(options.seconds)

    outcome = (
        f"failed after {applying.ms:,.0f} ms: {applying.failure}" if applying.failure else f"{applying.ms:,.0f} ms"
    )
    print(f"  applying {options.grants:,} grants, beside queries of {options.events:,} events: {outcome}")
    print_traffic(traffic, applying, options.seconds)
    if not applying.failure:
        require_applied(replicas[-1], options.grants)


def require_applied(gateway: Gateway, expected: int) -> None:
    grants = gateway.admin.call("GET", f"{ADMIN_API}/policy")["grants"]
    found = sum(grant["principal"].startswith("user_") for grant in grants)
    if found != expected:
        raise RuntimeError(f"the other replica has {found} of the policy's {expected} grants")


def print_traffic(traffic: Traffic, applying: Request, margin_seconds: int) -> None:
    revokes = traffic.requests["revokes"]
    overlapping = [one for one in revokes if one.ended > applying.started and one.started < applying.ended]
    print_requests("revokes during the apply", overlapping)
    print(f"  from {margin_seconds} s before it until {margin_seconds} s after it:")
    for kind in ("revokes", "loads", "commits", "audit queries"):
        print_requests(kind, traffic.requests[kind])
        for failure, count in Counter(one.failure for one in traffic.requests[kind] if one.failure).most_common(3):
            print(f"      {count:,} got {failure}")
    for name in large_audit.filters():
        print_requests(f"  {name}", traffic.by_filter[name])


def print_requests(what: str, requests: list[Request]) -> None:
    """The times are those of all requests, failed or not."""
    failed = sum(one.failure is not None for one in requests)
    line = f"  {what:<34}{len(requests) - failed:>7,} succeeded {failed:>6,} failed"
    if times := [one.ms for one in requests]:
        line += f"   median {statistics.median(times):>8,.1f} ms   slowest {max(times):>8,.1f} ms"
    print(line, flush=True)
