"""A loopback HTTP proxy that can lose the answer to a commit after the server has accepted it."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "upgrade"}


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str
    status: int
    token: str | None = field(repr=False)
    adds_snapshot: bool
    lost: bool


class LossyProxy(ThreadingHTTPServer):
    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = urlsplit(target)
        self.uri = f"http://127.0.0.1:{self.server_port}{self.target.path}"
        self.exchanges: list[Exchange] = []
        self.losses = threading.Semaphore(0)
        self.substitute: int | None = None

    @contextmanager
    def losing_an_answer(self, substitute: int | None = None) -> Iterator[None]:
        """Loses the next success that answers a commit with a snapshot, and fails if there is none.

        In its place the proxy hangs up, or answers with the status `substitute` as a load balancer would.
        """
        start = len(self.exchanges)
        self.substitute = substitute
        self.losses.release()
        try:
            yield
        finally:
            self.losses.acquire(blocking=False)
        seen = self.exchanges[start:]
        if sum(exchange.lost for exchange in seen) != 1:
            raise AssertionError(f"The proxy did not lose an answer. It saw {seen}")


@contextmanager
def run_proxy(target: str) -> Iterator[LossyProxy]:
    """`target` is a plain HTTP URI. The proxy's `uri` stands in for it."""
    with LossyProxy(target) as proxy:
        thread = threading.Thread(target=proxy.serve_forever, args=[0.05])
        thread.start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            thread.join()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: LossyProxy

    def relay(self) -> None:
        if "Transfer-Encoding" in self.headers:
            raise NotImplementedError("The proxy does not read chunked requests")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # Host is kept, so that any address which the server makes from it leads back here.
        headers = {name: value for name, value in self.headers.items() if name.lower() not in HOP_BY_HOP}
        with closing(HTTPConnection(self.server.target.netloc, timeout=60)) as connection:
            connection.request(self.command, self.path, body or None, headers)
            answer = connection.getresponse()
            content = answer.read()

        adds_snapshot = b'"add-snapshot"' in body
        lost = adds_snapshot and answer.status in (200, 204) and self.server.losses.acquire(blocking=False)
        scheme, _, credential = self.headers.get("Authorization", "").partition(" ")
        token = credential if scheme == "Bearer" else None
        self.server.exchanges.append(Exchange(self.command, self.path, answer.status, token, adds_snapshot, lost))
        if lost:
            if self.server.substitute:
                self.send_error(self.server.substitute)
            self.close_connection = True
            return

        self.send_response_only(answer.status, answer.reason)
        for name, value in answer.getheaders():
            if name.lower() not in HOP_BY_HOP:
                self.send_header(name, value)
        if answer.chunked:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_DELETE = relay  # noqa: N815
