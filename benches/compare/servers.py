"""The servers under test: icefront, and nginx as a static upstream and as a plain proxy."""

import json
import os
import socket
import time
from dataclasses import dataclass
from pathlib import Path

from .bench import Bench, Process
from .client import SCHEMA, Client, append

ADMIN_API = "/api/v1/workspaces/demo"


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

    def grant(self, name: str, role: str, on: list[str]) -> None:
        self.admin.call("POST", f"{ADMIN_API}/grants", {"principal": name, "privilege": role, "on": on})


def log_in(uri: str, credentials: dict[str, str]) -> Client:
    form = "grant_type=client_credentials&client_id={client_id}&client_secret={client_secret}".format(**credentials)
    return Client(uri, json.loads(Client(uri).send("POST", "/v1/oauth/tokens", form.encode()))["access_token"])


def icefront(
    bench: Bench, name: str, upstream: str, warehouse: str = "static", env: str = "dev", binary: str | None = None
) -> Gateway:
    """With default settings: authentication, grants, access events and metrics are on."""
    data = bench.directory / name
    connection = data / "connection.json"
    connection.unlink(missing_ok=True)
    command = [binary or os.environ["ICEFRONT_BIN"], "dev", f"--data-dir={data}", "--listen=127.0.0.1:0"]
    command += [f"--upstream={upstream}", f"--upstream-warehouse={warehouse}"]
    started = time.monotonic()
    process = bench.start(command, connection.exists, {**os.environ, "ICEFRONT__ENV": env})
    start_seconds = time.monotonic() - started
    settings = json.loads(connection.read_text())
    admin = log_in(settings["uri"], settings)
    return Gateway(process, data, admin, admin.prefix("demo/main") + "/namespaces/default/tables", start_seconds)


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
        daemon off; worker_processes {workers}; pid {home}/{name}.pid; error_log stderr; events {{}}
        http {{
            access_log off; keepalive_requests 100000000; client_max_body_size 0; {temp_paths} {http}
            server {{ listen 127.0.0.1:{port} reuseport; {server} }}
        }}
    """)
    return bench.start(
        ["nginx", "-e", "stderr", "-c", str(config)], (home / f"{name}.pid").exists
    ), f"http://127.0.0.1:{port}"


def load_result(snapshots: int) -> dict[str, object]:
    location = "s3://lake/static/0193d1c6-7f4b-7a31-9d5e-3c1f0b8a2e47"
    metadata = {"format-version": 2, "table-uuid": location[-36:], "location": location, "last-sequence-number": 0}
    added = [update["snapshot"] for update in append(metadata, snapshots)["updates"][::2]]
    return {
        "metadata-location": f"{location}/metadata/00001.metadata.json",
        "metadata": {**metadata, "schemas": [{"fields": SCHEMA["fields"][:3]}], "snapshots": added},
        "config": {"s3.region": "us-east-1"},
    }


def static_upstream(bench: Bench) -> str:
    """Answers every table request with the same 3 kB and no ETag. `?snapshots=refs` gets the file `big.json`."""
    small = json.dumps(load_result(4), separators=(",", ":"))
    assert 3000 <= len(small) < 3500, len(small)
    server = f"""
        default_type application/json; etag off;
        location = /v1/config {{ return 200 '{{"defaults":{{}},"overrides":{{"prefix":"p"}}}}'; }}
        location = /big.json {{ root {bench.directory}; }}
        location / {{ if ($arg_snapshots) {{ rewrite ^ /big.json last; }} return 200 '{small}'; }}
    """
    return nginx(bench, "upstream", "1", "", server)[1]


def with_one_table(bench: Bench, name: str, upstream: str, binary: str | None = None) -> Gateway:
    gateway = icefront(bench, name, upstream, binary=binary)
    gateway.admin.call("POST", gateway.tables, {"name": "orders", "schema": SCHEMA})
    return gateway
