"""Appends with real manifests over a Lakekeeper on S3: many to one table, and what rebasing and rules add to one."""

import itertools
import random
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import servers
from .bench import Bench, report
from .client import SCHEMA, Client, RefusedError, append
from .manifests import Bucket, manifest, manifest_list

WRITERS, EACH, IN_TURN = 64, 5, 150
REBASE = {"icefront.rebase-appends": "user"}
IDS = itertools.count(1)


class Appender:
    def __init__(self, client: Client, path: str) -> None:
        self.client, self.path = client.another(), path
        loaded = self.client.call("GET", path)
        self.bucket, self.location = Bucket(loaded["config"]), loaded["metadata"]["location"]
        self.client.headers["X-Iceberg-Access-Delegation"] = "client-managed"

    def append(self, retries: bool = False) -> float:
        """Returns how many microseconds the commit that landed took. It retries as Java does, but without end."""
        snapshot = next(IDS)
        file = f"{self.location}/metadata/{snapshot}-m0.avro"
        self.bucket.send("PUT", file, manifest(snapshot, self.location))
        for attempt in itertools.count():
            try:
                self.commit(snapshot, file, f"{self.location}/metadata/snap-{snapshot}-{attempt}.avro")
                break
            except RefusedError as error:
                if not retries or error.status != 409:
                    raise
            time.sleep(min(0.1 * 2**attempt, 60) * random.uniform(1, 1.1))
        return self.client.seconds * 1e6

    def commit(self, snapshot: int, file: str, listed: str) -> None:
        table = self.client.call("GET", f"{self.path}?snapshots=refs")["metadata"]
        head = next(
            (one for one in table.get("snapshots") or [] if one["snapshot-id"] == table["current-snapshot-id"]), None
        )
        inherited = self.bucket.send("GET", head["manifest-list"]) if head else None
        self.bucket.send("PUT", listed, manifest_list(snapshot, table["last-sequence-number"] + 1, file, inherited))
        body, parent = append(table), head["snapshot-id"] if head else None
        body["requirements"].append({"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent})
        body["updates"][0]["snapshot"] |= {
            "snapshot-id": snapshot,
            "parent-snapshot-id": parent,
            "manifest-list": listed,
        }
        body["updates"][1]["snapshot-id"] = snapshot
        self.client.call("POST", self.path, body)


@dataclass
class Side:
    creator: Client
    user: Client
    tables: str

    def create(self, name: str, properties: dict[str, str]) -> str:
        self.creator.call("POST", self.tables, {"name": name, "schema": SCHEMA, "properties": properties})
        return f"{self.tables}/{name}"

    def crowd(self, retries: bool) -> float:
        """Appends a second, from the first one's start to the last one's answer."""
        path = self.create(f"crowd{next(IDS)}", REBASE)
        appenders = [Appender(self.user, path) for _ in range(WRITERS)]
        with ThreadPoolExecutor(WRITERS) as writers:
            started = time.monotonic()
            list(writers.map(lambda one: [one.append(retries) for _ in range(EACH)], appenders))
            seconds = time.monotonic() - started
        landed = len(self.user.call("GET", path)["metadata"]["snapshots"])
        if landed != WRITERS * EACH:
            raise RuntimeError(f"{landed} snapshots landed")
        return landed / seconds


def run(bench: Bench) -> None:
    uri, warehouse, client = bench.options.lakekeeper, bench.options.warehouse, Client(bench.options.lakekeeper)
    namespace, namespaces = f"b{uuid.uuid4().hex[:12]}", f"{client.prefix(warehouse)}/namespaces"
    client.call("POST", namespaces, {"namespace": [namespace]})
    gateway = servers.icefront(bench, "gateway", uri, warehouse, {"env": f"{namespace}_0", "cache.freshness": "index"})
    direct = Side(client, client, f"{namespaces}/{namespace}/tables")
    through = Side(gateway.admin, gateway.user("user", "editor"), gateway.tables)

    names = ["plain", "rebasing", "append-only", "expect"]
    tables = {
        name: Appender(through.user, through.create(name, REBASE if name == "rebasing" else {})) for name in names
    }
    for name, more in [("append-only", {}), ("expect", {"check": "rows-added", "min": "1"})]:
        gateway.admin.call(
            "PUT", f"{servers.ADMIN_API}/rules/{name}", {"on": ["main", "default", name], "kind": name, **more}
        )
    times: dict[str, list[float]] = {name: [] for name in names}
    order = random.Random(0)
    for _ in range(IN_TURN):
        for name in order.sample(names, len(names)):
            times[name].append(tables[name].append())
    plain, *others = (statistics.median(times[name]) for name in names)
    for name, figure in zip(names[1:], others, strict=True):
        report("an append that is not stale: median", "us", (name, figure), ("plain", plain))

    ours, theirs = map(statistics.median, bench.in_turn(lambda: through.crowd(False), lambda: direct.crowd(True)))
    report(f"{WRITERS} appenders on one table: appends", "/s", ("rebased", ours), ("retried", theirs))
