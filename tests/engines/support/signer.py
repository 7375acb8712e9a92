"""A loopback proxy that gives Apache's REST server what it lacks: storage settings for its clients, and a signer.

It guards nothing. Every load holds the keys of the store's admin, and every request to sign is signed with them.
So whatever a test sees withheld or refused, the gateway withheld or refused.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import requests

from support.process import in_thread
from support.s3 import Store
from support.upstream import Upstream

SIGNER_PATH = "v1/test-signer/sign"
SIGNER_SETTINGS = {
    "s3.signer": "S3V4RestSigner",
    "s3.remote-signing-enabled": "true",
    "s3.signer.endpoint": SIGNER_PATH,
    "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",  # PyIceberg's default cannot use a signer.
}


class Signer(ThreadingHTTPServer):
    def __init__(self, catalog: Upstream, store: Store, advertised: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.catalog, self.store = catalog, store
        self.upstream = replace(catalog, uri=f"http://127.0.0.1:{self.server_port}")
        self.config = store.settings | store.keys
        if advertised:
            self.config |= SIGNER_SETTINGS | {"s3.signer.uri": self.upstream.uri}
        self.signed: list[tuple[str, str]] = []
        """The method and URL of each request that it has signed."""
        self.signs_listings = True
        """Lakekeeper's signer does not."""
        self.on_answer: Callable[[bytes], None] = lambda _: None
        """It is called with the body of each request that the catalog has answered."""

    def sign(self, request: dict[str, Any]) -> dict[str, Any]:
        method, url = request["method"], request["uri"]
        self.signed.append((method, url))
        given = {name.lower(): ",".join(values) for name, values in request["headers"].items()}
        covered = {name: value for name, value in given.items() if name.startswith("x-amz-")}
        # PyIceberg adds these to the headers that it has, so none of those may come back.
        signed = self.store.sign(method, url, covered, request.get("body"))
        added = {name: [value] for name, value in signed.items() if name not in given}
        return {"uri": url, "headers": added}


@contextmanager
def run_signer(catalog: Upstream, store: Store, advertised: bool = True) -> Iterator[Signer]:
    """The signer's `upstream` stands in for `catalog`. Unless the signer is `advertised`, loads offer only keys."""
    with Signer(catalog, store, advertised) as signer, in_thread(signer):
        yield signer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Signer

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == f"/{SIGNER_PATH}":
            request = json.loads(body)
            if "list-type=" in request["uri"] and not self.server.signs_listings:
                self.answer(400, {"error": {"message": "It names no table", "type": "BadRequest", "code": 400}})
            else:
                self.answer(200, self.server.sign(request))
            return
        url, headers = self.server.catalog.uri + self.path, {"Content-Type": "application/json"}
        reply = requests.request(self.command, url, data=body, headers=headers, timeout=60)
        self.server.on_answer(body)
        content = reply.json() if reply.content else None
        if content and "metadata" in content:
            content["config"] = self.server.config
        self.answer(reply.status_code, content)

    def answer(self, status: int, content: dict[str, Any] | None) -> None:
        body = b"" if content is None else json.dumps(content).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_DELETE = serve  # noqa: N815
