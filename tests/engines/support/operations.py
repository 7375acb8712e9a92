"""The operations API of workspace `demo`, as one principal."""

from typing import Any

from support.admin import Principal
from support.engines.base import Table
from support.rest import Rest


class Operations:
    def __init__(self, uri: str, caller: Principal) -> None:
        form = {
            "grant_type": "client_credentials",
            "client_id": caller.client_id,
            "client_secret": caller.client_secret,
        }
        token = Rest(uri).call("POST", "/v1/oauth/tokens", data=form)["access_token"]
        self._api = Rest(f"{uri.rstrip('/')}/api/v1/workspaces/demo", token)

    def create_executor(self, name: str) -> Principal:
        """A principal that writes only under an operation."""
        created = self._api.call("POST", "/principals", json={"name": name, "require_operation": True})
        return Principal(name, created["client_id"], created["client_secret"])

    def open(self, operation: str, target: Table, executor: Principal, once: bool = False) -> None:
        body = {"id": operation, "targets": [["main", *target]], "executor": executor.name, "once": once}
        self._api.call("POST", "/operations", json=body)

    def close(self, operation: str) -> Any:
        """Returns the operation's report."""
        return self._api.call("POST", f"/operations/{operation}/close", json={})
