"""A small keep-alive client, for setting things up and for requests that depend on the answer before."""

import http.client
import json
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

SCHEMA = {
    "type": "struct",
    "fields": [{"id": n, "name": f"column_{n}", "type": "long", "required": False} for n in range(1, 11)],
}


class RefusedError(RuntimeError):
    """An answer that is not a success."""

    def __init__(self, request: str, status: int, answer: bytes) -> None:
        super().__init__(f"{request}: {status} {answer[:500]!r}")
        self.status = status
        self.answer = answer


def require_loopback(host: str | None) -> None:
    if host not in ("127.0.0.1", "localhost", "::1"):
        raise ValueError(f"the benchmarks load only this machine, not {host!r}")


class Client:
    def __init__(self, base: str, token: str | None = None) -> None:
        self.base = base
        self.address = urlsplit(base)
        require_loopback(self.address.hostname)
        # As DuckDB and PyIceberg ask.
        self.headers = {"X-Iceberg-Access-Delegation": "vended-credentials"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.connection = http.client.HTTPConnection(self.address.netloc)
        self.last_used = 0.0
        self.seconds = 0.0
        """How long the last request took."""

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        if time.monotonic() - self.last_used > 5:
            self.connection.close()
        started = time.monotonic()
        headers = {**self.headers, "Content-Type": "application/json"}
        self.connection.request(method, self.address.path + path, body, headers)
        response = self.connection.getresponse()
        answer = response.read()
        self.last_used = time.monotonic()
        self.seconds = self.last_used - started
        if response.status >= 300:
            raise RefusedError(f"{method} {path}", response.status, answer)
        return answer

    def call(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.send(method, path, None if body is None else json.dumps(body).encode()) or b"null")

    def another(self, base: str | None = None) -> "Client":
        """The same caller, on a connection of its own, to the same server or to the one at `base`."""
        client = Client(base or self.base)
        client.headers = dict(self.headers)
        return client

    def prefix(self, warehouse: str) -> str:
        config = self.call("GET", f"/v1/config?warehouse={warehouse}")
        return "/v1/" + str({**config["defaults"], **config["overrides"]}["prefix"])


@dataclass
class Table:
    client: Client
    path: str
    metadata: dict[str, Any]

    @staticmethod
    def create(client: Client, tables: str, name: str) -> "Table":
        created = client.call("POST", tables, {"name": name, "schema": SCHEMA})
        return Table(client, f"{tables}/{name}", created["metadata"])

    def append(self, snapshots: int = 1) -> float:
        """Returns how many microseconds it took."""
        body = json.dumps(append(self.metadata, snapshots)).encode()
        self.metadata["last-sequence-number"] += snapshots
        self.client.send("POST", self.path, body)
        return self.client.seconds * 1e6


def append(metadata: dict[str, Any], count: int = 1) -> dict[str, Any]:
    """A commit that adds `count` snapshots, with summaries like Spark's."""
    first = metadata["last-sequence-number"] + 1
    totals = ("records", "data-files", "delete-files", "files-size", "position-deletes", "equality-deletes")
    summary = {f"{kind}-{name}": "123456" for kind in ("added", "total") for name in totals}
    updates = []
    for number in range(first, first + count):
        snapshot = {
            "snapshot-id": 2**62 + number,
            "parent-snapshot-id": 2**62 + number - 1 if number > 1 else None,
            "sequence-number": number,
            "timestamp-ms": int(time.time() * 1000),
            "manifest-list": f"{metadata['location']}/metadata/snap-{2**62 + number}.avro",
            "summary": {"operation": "append", **summary},
            "schema-id": 0,
        }
        updates += [
            {"action": "add-snapshot", "snapshot": snapshot},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": 2**62 + number},
        ]
    return {"requirements": [{"type": "assert-table-uuid", "uuid": metadata["table-uuid"]}], "updates": updates}
