"""Makes a restricted copy of a table.

A copy is in no catalog. So Spark appends to it through a catalog of one table on loopback, which keeps the commit's
manifest list for the report.
"""

import hmac
import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pyspark.sql import SparkSession, functions
from pyspark.sql.types import BinaryType

from icefront_jobs.gateway import CATALOG, Job, table_name

TARGET_CATALOG = "icefront_copy"


class OneTableCatalog(ThreadingHTTPServer):
    def __init__(self, table: dict[str, Any]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.table = table
        # The table comes with keys, so other users of this machine must not guess its address.
        self.root = f"/{secrets.token_hex(16)}"
        self.uri = f"http://127.0.0.1:{self.server_port}{self.root}"
        self.manifest_list: str | None = None


class _Handler(BaseHTTPRequestHandler):
    server: OneTableCatalog

    def do_GET(self) -> None:
        self._answer({"defaults": {}, "overrides": {}} if "/v1/config" in self.path else self.server.table)

    def do_POST(self) -> None:
        commit = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for update in commit.get("updates", []):
            if update["action"] == "add-snapshot" and self._is_spark():
                self.server.manifest_list = update["snapshot"]["manifest-list"]
        self._answer(self.server.table)

    def _is_spark(self) -> bool:
        return self.path.startswith(f"{self.server.root}/")

    def _answer(self, content: dict[str, Any]) -> None:
        if not self._is_spark():
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = json.dumps(content).encode()
        self.send_response_only(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _define_hash(spark: SparkSession, keys: dict[str, str]) -> None:
    """It is a function of Python's, so that no query plan shows a key."""

    def keyed_hash(workspace: str, value: bytes | None) -> bytes | None:
        return None if value is None else hmac.digest(bytes.fromhex(keys[workspace]), bytes(value), "sha256")

    spark.udf.register("icefront_hash", functions.udf(keyed_hash, BinaryType()))


def copy(root: SparkSession, job: Job, order: dict[str, Any]) -> dict[str, str | None]:
    """Returns the details for the report."""
    with OneTableCatalog(order["target"]) as catalog:
        threading.Thread(target=catalog.serve_forever, daemon=True).start()
        spark = root.newSession()
        settings = {
            "spark.sql.variable.substitute": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.caseSensitive": "true",
            **job.gateway.catalog_settings(CATALOG, job.gateway.uri),
            **job.gateway.catalog_settings(TARGET_CATALOG, catalog.uri),
        }
        for key, value in settings.items():
            spark.conf.set(key, value)
        _define_hash(spark, order["hash_keys"])

        source = f"sha2(concat('{order['salt']}', _file), 256) AS {order['source_column']}"
        try:
            table = spark.read.option("versionAsOf", order["snapshot_id"]).table(table_name(job.on))
            rows = table.where(order["query"]["where"]).selectExpr(*order["query"]["select"], source)
            rows.writeTo(f"{TARGET_CATALOG}.copies.copy").append()
        finally:
            catalog.shutdown()
        return {"manifest_list": catalog.manifest_list}
