"""The gateway's admin API."""

from dataclasses import dataclass, field
from typing import Any

from support.engines.base import Table
from support.rest import Rest


@dataclass(frozen=True)
class Principal:
    name: str
    client_id: str
    client_secret: str = field(repr=False)


def log_in(uri: str, caller: Principal) -> str:
    """Returns a bearer token."""
    form = {"grant_type": "client_credentials", "client_id": caller.client_id, "client_secret": caller.client_secret}
    return str(Rest(uri).call("POST", "/v1/oauth/tokens", data=form)["access_token"])


def act_for(uri: str, executor: Principal, token: str) -> str:
    """Returns a token with which `executor` acts for the holder of `token`."""
    form = {"grant_type": "urn:ietf:params:oauth:grant-type:token-exchange", "subject_token": token}
    login = (executor.client_id, executor.client_secret)
    return str(Rest(uri).call("POST", "/v1/oauth/tokens", data=form, auth=login)["access_token"])


class Admin:
    """Calls the API as `caller`, who need not be an admin."""

    def __init__(self, uri: str, caller: Principal, workspace: str = "demo") -> None:
        self._api = Rest(f"{uri.rstrip('/')}/api/v1/workspaces/{workspace}", log_in(uri, caller))

    def get(self, path: str, **query: Any) -> Any:
        return self._api.call("GET", path, params=query)

    def send(self, method: str, path: str, body: Any = None) -> Any:
        return self._api.call(method, path, json=body)

    def create_principal(self, name: str, require_operation: bool = False) -> Principal:
        created = self._api.call("POST", "/principals", json={"name": name, "require_operation": require_operation})
        return Principal(name, created["client_id"], created["client_secret"])

    def grant(self, principal: Principal, privilege: str, on: list[str]) -> None:
        self._api.call("POST", "/grants", json={"principal": principal.name, "privilege": privilege, "on": on})

    def revoke(self, principal: Principal, privilege: str, on: list[str]) -> None:
        self._api.call("DELETE", "/grants", json={"principal": principal.name, "privilege": privilege, "on": on})

    def open_operation(self, operation: str, target: Table, executor: Principal, **more: Any) -> None:
        body = {"id": operation, "targets": [["main", *target]], "executor": executor.name, **more}
        self._api.call("POST", "/operations", json=body)

    def close_operation(self, operation: str) -> Any:
        """Returns the operation's report."""
        return self._api.call("POST", f"/operations/{operation}/close", json={})
