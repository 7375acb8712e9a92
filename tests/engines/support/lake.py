"""A gateway over tables on S3, and its users as they look to the store."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa
import requests

from support.admin import Admin, Principal, log_in
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.gateway import Gateway, run_gateway
from support.r2 import ACCOUNT_ID, Gate
from support.s3 import Store
from support.seaweed import ROLE_ARN
from support.signer import Signer, run_signer
from support.upstream import Upstream


@dataclass(frozen=True)
class Stored:
    """A table, and where it lies."""

    table: Table
    location: str
    data_file: str


class User:
    def __init__(self, gateway: Gateway, principal: Principal, connections: ExitStack) -> None:
        self.principal = principal
        self._gateway, self._connections = gateway, connections
        self._authorization = {"Authorization": f"Bearer {log_in(gateway.uri, principal)}"}

    def pyiceberg(self) -> PyIceberg:
        return self._connections.enter_context(closing(PyIceberg(self._gateway.settings(self.principal))))

    def duckdb(self) -> DuckDB:
        return self._connections.enter_context(closing(DuckDB(self._gateway.settings(self.principal))))

    def get(self, url: str, delegation: str = "vended-credentials", **query: str) -> requests.Response:
        headers = self._authorization | {"X-Iceberg-Access-Delegation": delegation}
        return requests.get(self._at_gateway(url), query, headers=headers, timeout=30)

    def table_url(self, table: Table) -> str:
        config = self.get(f"{self._gateway.uri}/v1/config", warehouse="demo/main").json()
        prefix = (config["defaults"] | config["overrides"])["prefix"]
        return f"{self._gateway.uri}/v1/{prefix}/namespaces/{table.schema}/tables/{table.name}"

    def config(self, table: Table) -> dict[str, str]:
        """The storage settings that come with a load."""
        answer = self.get(self.table_url(table))
        answer.raise_for_status()
        return dict(answer.json()["config"])

    def sign(
        self, table: Table, method: str, url: str, headers: Mapping[str, str] | None = None, body: str | None = None
    ) -> requests.Response:
        """Asks the signer that a load of `table` names."""
        config = self.config(table)
        request: dict[str, Any] = {
            "region": config["s3.region"],
            "method": method,
            "uri": url,
            "headers": {name: [value] for name, value in (headers or {}).items()},
            "body": body,
        }
        signer = self._at_gateway(config["s3.signer.uri"] + config["s3.signer.endpoint"])
        return requests.post(signer, json=request, headers=self._authorization, timeout=30)

    def _at_gateway(self, url: str) -> str:
        if not url.startswith(f"{self._gateway.uri}/"):
            raise ValueError(f"{url} is not an address of the gateway")
        return url


class Lake:
    def __init__(self, gateway: Gateway, store: Store, connections: ExitStack) -> None:
        self.gateway, self.store = gateway, store
        self.admin = Admin(gateway.uri, gateway.admin)
        self.owner = User(gateway, gateway.admin, connections)
        self._connections = connections

    def create_table(self, rows: pa.Table) -> Stored:
        table, pyiceberg = Table("default", f"t_{uuid4().hex[:8]}"), self.owner.pyiceberg()
        pyiceberg.create_table_as(table, rows)
        loaded = pyiceberg.catalog.load_table(table)
        (task,) = loaded.scan().plan_files()
        return Stored(table, loaded.location(), task.file.file_path)

    def create_user(self, stored: Stored, *privileges: str) -> User:
        principal = self.admin.create_principal(f"user_{uuid4().hex[:8]}")
        for privilege in privileges:
            self.admin.grant(principal, privilege, ["main", *stored.table])
        return User(self.gateway, principal, self._connections)


@contextmanager
def run_sts_lake(
    directory: Path, catalog: Upstream, store: Store, vended: Store, more: Mapping[str, str] | None = None
) -> Iterator[Lake]:
    """Writers get the keys of `vended`, and readers get keys from the store's STS."""
    area = f'{{workspaces = ["demo"], prefixes = ["s3://{store.bucket}"], roles = ["{ROLE_ARN}"]}}'
    variables = {
        "ICEFRONT__STORAGE__AREAS": f"[{area}]",
        "ICEFRONT__STORAGE__READERS": "sts",
        "ICEFRONT__STORAGE__STS__ENDPOINT": store.endpoint,
        "ICEFRONT__STORAGE__STS__REGION": store.region,
        "ICEFRONT__STORAGE__STS__ROLE_ARN": ROLE_ARN,
        "ICEFRONT__STORAGE__STS__ACCESS_KEY_ID": store.keys["s3.access-key-id"],
        "ICEFRONT__STORAGE__STS__SECRET_ACCESS_KEY": store.keys["s3.secret-access-key"],
    }
    with (
        run_signer(catalog, vended, advertised=False) as proxy,
        run_gateway(directory, proxy.upstream, variables | dict(more or {})) as gateway,
        ExitStack() as connections,
    ):
        yield Lake(gateway, store, connections)


@contextmanager
def run_r2_lake(
    directory: Path, catalog: Upstream, gate: Gate, more: Mapping[str, str] | None = None
) -> Iterator[Lake]:
    """Readers get keys that the gateway signs itself, as for R2."""
    variables = {
        "ICEFRONT__STORAGE__READERS": "r2",
        "ICEFRONT__STORAGE__R2__ACCOUNT_ID": ACCOUNT_ID,
        "ICEFRONT__STORAGE__R2__ENDPOINT": gate.store.endpoint,
        "ICEFRONT__STORAGE__R2__ACCESS_KEY_ID": gate.store.keys["s3.access-key-id"],
        "ICEFRONT__STORAGE__R2__SECRET_ACCESS_KEY": gate.store.keys["s3.secret-access-key"],
    }
    with (
        run_signer(catalog, gate.store, advertised=False) as proxy,
        run_gateway(directory, proxy.upstream, variables | dict(more or {})) as gateway,
        ExitStack() as connections,
    ):
        proxy.config["py-io-impl"] = "pyiceberg.io.fsspec.FsspecFileIO"  # The gate takes no chunked uploads.
        yield Lake(gateway, gate.store, connections)


@contextmanager
def run_signing_lake(directory: Path, signer: Signer, more: Mapping[str, str] | None = None) -> Iterator[Lake]:
    """Readers get no keys, and have each request signed."""
    variables = {"ICEFRONT__STORAGE__READERS": "sign-only", **(more or {})}
    with run_gateway(directory, signer.upstream, variables) as gateway, ExitStack() as connections:
        yield Lake(gateway, signer.store, connections)
