"""Asks the catalog behind the gateway directly."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from support.rest import Rest


@dataclass(frozen=True)
class Upstream:
    uri: str
    warehouse: str
    token: str | None = field(default=None, repr=False)

    def namespaces(self) -> list[list[str]]:
        return self._list("/namespaces", "namespaces")

    def tables(self, namespace: str) -> dict[str, Any]:
        """The metadata of every table in a namespace, by table name."""
        path = f"/namespaces/{namespace}/tables"
        names = [identifier["name"] for identifier in self._list(path, "identifiers")]
        return {name: self._catalog.call("GET", f"{path}/{name}")["metadata"] for name in names}

    def _list(self, path: str, key: str) -> list[Any]:
        page = self._catalog.call("GET", path)
        items = list(page[key])
        while token := page.get("next-page-token"):
            page = self._catalog.call("GET", path, params={"pageToken": token})
            items += page[key]
        return items

    @cached_property
    def _catalog(self) -> Rest:
        base = f"{self.uri.rstrip('/')}/v1"
        config = Rest(base, self.token).call("GET", "/config", params={"warehouse": self.warehouse})
        prefix = (config["defaults"] | config["overrides"]).get("prefix", "")
        return Rest(f"{base}/{prefix}", self.token)
