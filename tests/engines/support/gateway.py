"""Runs `icefront dev`."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support import installed
from support.admin import Principal
from support.process import serve
from support.settings import Settings
from support.upstream import Upstream


@dataclass(frozen=True)
class Gateway:
    uri: str
    admin: Principal
    upstream: Upstream
    data: Path
    stdout: str = field(repr=False)
    env: Mapping[str, str] = field(repr=False)

    def settings(self, principal: Principal | None = None, workspace: str = "demo") -> Settings:
        """The settings as printed, or with another principal's credentials in place of the admin's."""
        caller = principal or self.admin
        printed = self.stdout.replace(self.admin.client_secret, caller.client_secret)
        return Settings(printed.replace(self.admin.client_id, caller.client_id).replace("demo", workspace))

    def fleet(self, *arguments: str) -> tuple[int, list[dict[str, Any]]]:
        """Runs a fleet command, such as `census`, beside this gateway. Returns its exit code and its findings."""
        status, answer = self._run(*arguments)
        return status, answer["findings"]

    def create_workspace(self, name: str) -> Principal:
        """Returns its admin."""
        _, created = self._run("workspace", "create", name, "--warehouse", self.upstream.warehouse)
        return Principal("admin", created["client_id"], created["client_secret"])

    def _run(self, *arguments: str) -> tuple[int, Any]:
        command = [str(installed.gateway_binary()), *arguments, "--data-dir", str(self.data), "--json"]
        child = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=120, check=False)
        if not child.stdout:
            raise RuntimeError(f"`icefront {arguments[0]}` exited with status {child.returncode}:\n{child.stderr}")
        return child.returncode, json.loads(child.stdout)


@contextmanager
def run_gateway(
    directory: Path,
    upstream: Upstream | None,
    variables: Mapping[str, str] | None = None,
    demo: bool = False,
    graceful: bool = True,
) -> Iterator[Gateway]:
    """With no `upstream`, the gateway runs its embedded one. `variables` are added to its environment."""
    data = directory / "data"
    command = [str(installed.gateway_binary()), "dev", "--data-dir", str(data), "--listen", "127.0.0.1:0"]
    env = {**os.environ, **(variables or {})}
    # An earlier gateway's would say that this one is ready.
    (data / "connection.json").unlink(missing_ok=True)
    if demo:
        command.append("--demo")
    if upstream:
        command += ["--upstream", upstream.uri, "--upstream-warehouse", upstream.warehouse]
        if upstream.token and "ICEFRONT__UPSTREAM__CLIENT_ID" not in env:
            env["ICEFRONT__UPSTREAM__TOKEN"] = upstream.token

    with serve(
        command, directory, ready=lambda _: _holds_json(data / "connection.json"), env=env, graceful=graceful
    ) as stdout:
        connection = json.loads((data / "connection.json").read_text())
        if not upstream:
            embedded = json.loads((data / "upstream.json").read_text())
            upstream = Upstream(embedded["uri"], embedded["warehouse"], embedded["token"])
        admin = Principal("admin", connection["client_id"], connection["client_secret"])
        yield Gateway(connection["uri"], admin, upstream, data, stdout, env)


def _holds_json(file: Path) -> bool:
    try:
        json.loads(file.read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return False
    return True
