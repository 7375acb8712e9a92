"""Runs a Trino of one node on loopback, and sends it statements."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from support import installed
from support.process import free_ports, serve


class TrinoError(Exception):
    pass


@dataclass(frozen=True)
class Trino:
    uri: str

    def sql(self, statement: str) -> list[list[Any]]:
        user = {"X-Trino-User": "tester"}
        page = requests.post(f"{self.uri}/v1/statement", statement.encode(), headers=user, timeout=60).json()
        rows = page.get("data", [])
        while "nextUri" in page:
            page = requests.get(page["nextUri"], headers=user, timeout=60).json()
            rows += page.get("data", [])
        if "error" in page:
            raise TrinoError(_messages(page["error"]["failureInfo"]))
        return list(rows)


@contextmanager
def run_trino(directory: Path, catalogs: Mapping[str, str]) -> Iterator[Trino]:
    """`catalogs` has the text of each catalog's properties file."""
    home, port = installed.heavy("java/trino"), free_ports(["http"])["http"]
    uri, folder = f"http://127.0.0.1:{port}", directory / "etc" / "catalog"
    folder.mkdir(parents=True)
    for name, properties in catalogs.items():
        (folder / f"{name}.properties").write_text(properties)
    config = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": uri,
        "plugin.dir": home / "iceberg",
    }
    (directory / "etc" / "config.properties").write_text("".join(f"{key}={value}\n" for key, value in config.items()))
    command = [
        *(str(installed.heavy("jdk") / "bin" / "java"), "-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC"),
        *("-XX:ReservedCodeCacheSize=256m", "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"),
        *("-cp", str(home / "lib" / "*"), "io.trino.server.TrinoServer"),
    ]
    with serve(command, directory, ready=lambda _: _has_started(uri), graceful=False):
        yield Trino(uri)


def _has_started(uri: str) -> bool:
    try:
        answer = requests.get(f"{uri}/v1/info", timeout=5)
    except (requests.ConnectionError, requests.Timeout):
        return False
    return answer.ok and not answer.json()["starting"]


def _messages(failure: Mapping[str, Any]) -> str:
    own = failure.get("message", failure["type"])
    return f"{own}: {_messages(failure['cause'])}" if "cause" in failure else str(own)
