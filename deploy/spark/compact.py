"""Runs the compactions that are too large for icefront's own workers. See docs/guides/maintenance.md.

    spark-submit --packages ICEBERG_RUNTIME \\
        --conf spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions \\
        deploy/spark/compact.py [--until-idle]

It signs in with ICEFRONT_URI, ICEFRONT_WORKSPACE, ICEFRONT_CLIENT_ID and ICEFRONT_CLIENT_SECRET.
"""

import argparse
import json
import logging
import os
import signal
import sys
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
POLL_SECONDS = 10
REQUEST_SECONDS = 30
# icefront's own default. Spark's is four times that.
TARGET_FILE_BYTES = 128 * 2**20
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

    def catalog_settings(self) -> dict[str, str]:
        settings = {
            "": "org.apache.iceberg.spark.SparkCatalog",
            ".type": "rest",
            ".uri": self.uri,
            ".warehouse": self.workspace,
            ".rest.auth.type": "oauth2",
            ".oauth2-server-uri": f"{self.uri}/v1/oauth/tokens",
            ".credential": f"{self.client_id}:{self.client_secret}",
            ".cache-enabled": "false",
        }
        return {f"spark.sql.catalog.{CATALOG}{key}": value for key, value in settings.items()}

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

    def report(self, status: str, **details: Any) -> None:
        self.gateway.post(f"/jobs/{self.id}/report", {"lease": self.lease, "status": status, **details})


def claim(gateway: Gateway) -> Job | None:
    job = gateway.post("/job-claims")["job"]
    return job and Job(gateway, job["id"], job["on"], job["lease"], job["lease_seconds"])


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


def table_literal(on: list[str]) -> str:
    """A table's name as an SQL string. Every character is escaped, so that none can be taken for SQL."""
    name = ".".join("`" + part.replace("`", "``") + "`" for part in [CATALOG, *on])
    return "'" + "".join(f"\\U{ord(character):08X}" for character in name) + "'"


def cause_of(error: Exception) -> str:
    """The innermost cause of an error, without Java's stack."""
    lines = [line for line in str(error).splitlines() if not line.startswith("\t")]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    return causes[-1] if causes else " ".join(lines)


def rewrite(spark: SparkSession, table: str, in_parts: bool) -> dict[str, int]:
    """Rewrites a table's small files, and those that have deletes. Returns the figures for the report."""
    properties = {row.key: row.value for row in spark.sql(f"SHOW TBLPROPERTIES IDENTIFIER({table})").collect()}
    strategy = "sort" if "sort-order" in properties else "binpack"
    options = {
        "target-file-size-bytes": int(properties.get("write.target-file-size-bytes", TARGET_FILE_BYTES)),
        "min-input-files": 2,
        "delete-file-threshold": 1,
        "partial-progress.enabled": in_parts,
        "partial-progress.max-failed-commits": 0,
    }
    pairs = ", ".join(f"'{key}', '{value}'" for key, value in options.items())
    call = f"rewrite_data_files(table => {table}, strategy => '{strategy}', options => map({pairs}))"
    [result] = spark.sql(f"CALL {CATALOG}.system.{call}").collect()
    if result.failed_data_files_count:
        raise RuntimeError(f"{result.failed_data_files_count} files were not rewritten")
    return {
        "files_compacted": result.rewritten_data_files_count,
        "bytes_compacted": result.rewritten_bytes_count,
        "files_written": result.added_data_files_count,
    }


def compact(spark: SparkSession, on: list[str]) -> dict[str, int]:
    """Parts that have been committed survive a kill. But Spark does not say why a part failed, so what is left is then
    tried as a whole, which either succeeds or raises the cause."""
    table = table_literal(on)
    try:
        return rewrite(spark, table, in_parts=True)
    except Exception as error:
        log.warning("trying the rest in one commit, after: %s", cause_of(error))
        return rewrite(spark, table, in_parts=False)


def run(spark: SparkSession, job: Job) -> None:
    log.info("job %s: compacting %r", job.id, job.on)
    try:
        with holding(spark, job):
            figures = compact(spark, job.on)
    except (KeyboardInterrupt, SystemExit):
        job.report("queued")
        raise
    except Exception as error:
        log.exception("job %s failed", job.id)
        job.report("failed", error=cause_of(error))
    else:
        log.info("job %s: %s", job.id, figures)
        job.report("done", **figures)


def work(spark: SparkSession, gateway: Gateway, until_idle: bool) -> None:
    # Otherwise Spark would fill in a ${...} in a table's name.
    spark.conf.set("spark.sql.variable.substitute", False)
    for key, value in gateway.catalog_settings().items():
        spark.conf.set(key, value)
    while True:
        try:
            if job := claim(gateway):
                run(spark, job)
                continue
            if until_idle:
                return
        except (RefusedError, OSError) as error:
            # A job that could not be reported on is claimed again once its lease has run out.
            if until_idle:
                raise
            log.warning("%s", error)
        time.sleep(POLL_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the compactions that icefront leaves to Spark.")
    parser.add_argument("--until-idle", action="store_true", help="stop once no job is waiting")
    arguments = parser.parse_args()
    names = ["ICEFRONT_URI", "ICEFRONT_WORKSPACE", "ICEFRONT_CLIENT_ID", "ICEFRONT_CLIENT_SECRET"]
    if missing := [name for name in names if not os.environ.get(name)]:
        parser.error(f"set {', '.join(missing)}")
    uri, workspace, client_id, client_secret = (os.environ[name] for name in names)

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with SparkSession.builder.appName("icefront compaction").getOrCreate() as spark:
        work(spark, Gateway(uri.rstrip("/"), workspace, client_id, client_secret), arguments.until_idle)


if __name__ == "__main__":
    main()
