"""The servers under test: icefront, and nginx as a static upstream and as a plain proxy."""

import itertools
import json
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .bench import Bench, Process
from .client import SCHEMA, Client, append

ADMIN_API = "/api/v1/workspaces/demo"
LOCATION = "s3://lake/static/0193d1c6-7f4b-7a31-9d5e-3c1f0b8a2e47"
FILE_TIMES = itertools.count(1)
FRESHNESS = ("upstream", "index")
"""The default comes first."""
QUIET_SECONDS = 6.5
"""After so long with no commit, every replica takes a table for quiet, and loads it without asking the Index."""


@dataclass
class Gateway:
    process: Process
    data: Path
    admin: Client
    tables: str
    """The path of the tables in main.default."""
    start_seconds: float

    def user(self, name: str, role: str | None) -> Client:
        """A principal that is no admin, with this role on the schema."""
        credentials = self.admin.call("POST", f"{ADMIN_API}/principals", {"name": name})
        if role:
            self.grant(name, role, ["main", "default"])
        return log_in(self.admin.base, credentials)

    def create(self, name: str) -> Any:
        """Returns the new table's metadata."""
        return self.admin.call("POST", self.tables, {"name": name, "schema": SCHEMA})["metadata"]

    def grant(self, name: str, role: str, on: list[str]) -> None:
        self.admin.call("POST", f"{ADMIN_API}/grants", {"principal": name, "privilege": role, "on": on})


def log_in(uri: str, credentials: dict[str, str]) -> Client:
    form = "grant_type=client_credentials&client_id={client_id}&client_secret={client_secret}".format(**credentials)
    return Client(uri, json.loads(Client(uri).send("POST", "/v1/oauth/tokens", form.encode()))["access_token"])


def new_index(url: str) -> dict[str, str]:
    """The settings for an Index in a new schema of this PostgreSQL database."""
    return {"index.url": url, "index.schema": f"bench_{uuid.uuid4().hex}"}


def modes(bench: Bench, freshness: tuple[str, ...] = FRESHNESS) -> dict[str, dict[str, str]]:
    """The settings of each gateway to be measured, by its name. Those on PostgreSQL come first."""
    found: dict[str, dict[str, str]] = {}
    if bench.options.postgres:
        found |= {f"{mode}, PG": {"cache.freshness": mode} | new_index(bench.options.postgres) for mode in freshness}
    if not bench.options.postgres_only:
        found |= {mode: {"cache.freshness": mode} for mode in freshness}
    return found


def icefront(
    bench: Bench,
    name: str,
    upstream: str,
    warehouse: str = "static",
    settings: dict[str, str] | None = None,
    binary: str | None = None,
) -> Gateway:
    """With default settings but for these: authentication, grants, access events and metrics are on."""
    variables = {f"ICEFRONT__{key.replace('.', '__').upper()}": value for key, value in (settings or {}).items()}
    data = bench.directory / name
    connection = data / "connection.json"
    connection.unlink(missing_ok=True)
    command = [binary or os.environ["ICEFRONT_BIN"], "dev", f"--data-dir={data}", "--listen=127.0.0.1:0"]
    command += [f"--upstream={upstream}", f"--upstream-warehouse={warehouse}"]
    started = time.monotonic()
    process = bench.start(command, connection.exists, {**os.environ, **variables})
    start_seconds = time.monotonic() - started
    credentials = json.loads(connection.read_text())
    admin = log_in(credentials["uri"], credentials)
    return Gateway(process, data, admin, admin.prefix("demo/main") + "/namespaces/default/tables", start_seconds)


def replicas(
    bench: Bench,
    name: str,
    upstream: str,
    warehouse: str = "static",
    *,
    settings: dict[str, str],
    binary: str | None = None,
) -> list[Gateway]:
    """Two replicas on the Index that the settings name, or a single one on its own SQLite if they name none."""
    first = icefront(bench, name, upstream, warehouse, settings, binary)
    if "index.url" not in settings:
        return [first]
    # Without the admin's saved secret, `dev` would make a new one.
    data = bench.directory / f"{name} 2"
    data.mkdir()
    shutil.copy(first.data / "admin.json", data)
    return [first, icefront(bench, data.name, upstream, warehouse, settings, binary)]


def stop(gateways: Iterable[Gateway]) -> None:
    """Stops them, so that their polls do not slow the next measurement. One that has died fails the run."""
    for gateway in gateways:
        if gateway.process.child.poll() is not None:
            raise RuntimeError(f"the gateway {gateway.data.name} died while it was measured")
        gateway.process.stop()


def nginx(bench: Bench, name: str, workers: str, http: str, server: str) -> tuple[Process, str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home = bench.directory
    home.chmod(0o755)
    temp_paths = "".join(
        f"{kind}_temp_path {home}/{name}-temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config = home / f"{name}.conf"
    config.write_text(f"""
        daemon off; worker_processes {workers}; pid {home}/{name}.pid; error_log stderr;
        events {{ worker_connections 2000; }}
        http {{
            access_log off; keepalive_requests 100000000; client_max_body_size 0; {temp_paths} {http}
            server {{ listen 127.0.0.1:{port} reuseport; {server} }}
        }}
    """)
    return bench.start(
        ["nginx", "-e", "stderr", "-c", str(config)], (home / f"{name}.pid").exists
    ), f"http://127.0.0.1:{port}"


def load_result(snapshots: int, config: dict[str, str] | None = None, version: int = 1) -> str:
    metadata = {"format-version": 2, "table-uuid": LOCATION[-36:], "location": LOCATION, "last-sequence-number": 0}
    added = [update["snapshot"] for update in append(metadata, snapshots)["updates"][::2]]
    schemas = [{"schema-id": 0, "fields": SCHEMA["fields"][:3]}]
    result = {
        "metadata-location": f"{LOCATION}/metadata/{version:05}.metadata.json",
        "metadata": {**metadata, "current-schema-id": 0, "schemas": schemas, "snapshots": added},
        "config": {"s3.region": "us-east-1", **(config or {})},
    }
    return json.dumps(result, separators=(",", ":"))


def set_big_table(bench: Bench, text: str) -> None:
    draft = bench.directory / "draft.json"
    draft.write_text(text)
    # nginx makes its ETag from the file's time, in seconds.
    os.utime(draft, (0, next(FILE_TIMES)))
    draft.replace(bench.directory / "big.json")


def static_upstream(
    bench: Bench, name: str = "upstream", config: dict[str, str] | None = None, big: str = "", is_big: str = ""
) -> str:
    """Answers a table request with the same 3 kB and no ETag, and gives each new table a location of its own.

    A request that meets `is_big`, by default `?snapshots=refs`, gets what `set_big_table` was last given, served with
    the directives `big`."""
    small = load_result(4, config)
    assert 3000 <= len(small) < 3500, len(small)
    endpoints = [f"POST /v1/{{prefix}}/namespaces/{{namespace}}/{kind}" for kind in ("tables", "views")]
    catalog = json.dumps({"defaults": {}, "overrides": {"prefix": "p"}, "endpoints": endpoints})
    created = load_result(0).replace(LOCATION, "s3://lake/created/$request_id")
    server = f"""
        default_type application/json; etag off;
        location = /v1/config {{ return 200 '{catalog}'; }}
        location = /big.json {{ root {bench.directory}; sendfile on; {big} }}
        location = /v1/p/namespaces/dev/tables {{ return 200 '{created}'; }}
        location / {{ if ({is_big or "$arg_snapshots"}) {{ rewrite ^ /big.json last; }} return 200 '{small}'; }}
    """
    return nginx(bench, name, "1", "", server)[1]


def with_one_table(bench: Bench, name: str, upstream: str, binary: str | None = None) -> Gateway:
    gateway = icefront(bench, name, upstream, binary=binary)
    gateway.create("orders")
    return gateway
