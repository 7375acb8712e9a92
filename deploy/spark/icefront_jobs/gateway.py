"""Calls the gateway: claims a job, reports on it, and keeps its lease and its operation."""

import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from pyspark.sql import SparkSession

CATALOG = "icefront_jobs"
REQUEST_SECONDS = 30
MAX_OPERATIONS_A_JOB = 50

log = logging.getLogger("icefront")


class RefusedError(Exception):
    """An answer of the gateway's that is not a success."""

    def __init__(self, error: HTTPError) -> None:
        super().__init__(f"the gateway answered {error.code}: {error.read().decode(errors='replace')}")
        self.status = error.code


@dataclass
class Gateway:
    uri: str
    workspace: str
    client_id: str
    client_secret: str = field(repr=False)
    _token: str = field(default="", repr=False)
    _renew_at: float = 0.0

    def post(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Calls a route of the workspace's admin API."""
        headers = {"Authorization": f"Bearer {self._current_token()}", "Content-Type": "application/json"}
        route = f"/api/v1/workspaces/{quote(self.workspace, safe='')}{path}"
        return self._send(route, json.dumps(body or {}), headers)

    def catalog_settings(self, name: str, uri: str) -> dict[str, str]:
        """The settings of a catalog at `uri` that signs in at the gateway."""
        settings = {
            "": "org.apache.iceberg.spark.SparkCatalog",
            ".type": "rest",
            ".uri": uri,
            ".warehouse": self.workspace,
            ".rest.auth.type": "oauth2",
            ".oauth2-server-uri": f"{self.uri}/v1/oauth/tokens",
            ".credential": f"{self.client_id}:{self.client_secret}",
            ".cache-enabled": "false",
        }
        return {f"spark.sql.catalog.{name}{key}": value for key, value in settings.items()}

    def _current_token(self) -> str:
        if time.monotonic() >= self._renew_at:
            form = {"grant_type": "client_credentials", "client_id": self.client_id}
            answer = self._send("/v1/oauth/tokens", urlencode(form | {"client_secret": self.client_secret}), {})
            self._token, self._renew_at = answer["access_token"], time.monotonic() + answer["expires_in"] / 2
        return self._token

    def _send(self, route: str, body: str, headers: dict[str, str]) -> Any:
        try:
            with urlopen(Request(self.uri + route, body.encode(), headers), timeout=REQUEST_SECONDS) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            raise RefusedError(error) from None


@dataclass(frozen=True)
class Job:
    gateway: Gateway
    id: str
    on: list[str]
    lease: str
    lease_seconds: int
    copy: dict[str, Any] | None = field(repr=False)
    """The order for a restricted copy. A compaction has none."""

    def report(self, status: str, **details: Any) -> None:
        self.gateway.post(f"/jobs/{self.id}/report", {"lease": self.lease, "status": status, **details})


def claim(gateway: Gateway) -> Job | None:
    job = gateway.post("/job-claims")["job"]
    return job and Job(gateway, job["id"], job["on"], job["lease"], job["lease_seconds"], job.get("copy"))


def open_operation(job: Job) -> str:
    """Opens the operation that lets this principal at the job's table alone, and stamps its commits."""
    for number in range(1, MAX_OPERATIONS_A_JOB):
        name = job.id if number == 1 else f"{job.id}.{number}"
        try:
            job.gateway.post("/operations", {"id": name, "targets": [job.on], "inputs": []})
        except RefusedError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            conflict = error
            # An earlier attempt had this id. If it was killed, its operation still reserves the table.
            with suppress(RefusedError):
                job.gateway.post(f"/operations/{name}/close")
        else:
            return name
    raise conflict


@contextmanager
def holding(spark: SparkSession, job: Job) -> Iterator[None]:
    """Keeps the job and its operation. If the job is cancelled or lost, Spark is stopped and can commit no more."""
    operation = open_operation(job)
    has_ended = threading.Event()

    def stop() -> None:
        spark.sparkContext.cancelAllJobs()
        job.gateway.post(f"/operations/{operation}/close")

    def renew() -> None:
        while not has_ended.wait(job.lease_seconds / 3):
            try:
                job.report("running")
                job.gateway.post(f"/operations/{operation}/renew")
            except (RefusedError, OSError) as error:
                log.warning("job %s: %s", job.id, error)
                if isinstance(error, RefusedError) and error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    stop()
                    return

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()
        stop()


def table_name(on: list[str]) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in [CATALOG, *on])


def table_literal(on: list[str]) -> str:
    """A table's name as an SQL string. Every character is escaped, so that none can be taken for SQL."""
    return "'" + "".join(f"\\U{ord(character):08X}" for character in table_name(on)) + "'"


def cause_of(error: Exception) -> str:
    """The innermost cause of an error, without Java's stack."""
    lines = [line for line in str(error).splitlines() if not line.startswith("\t")]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    return causes[-1] if causes else " ".join(lines)
