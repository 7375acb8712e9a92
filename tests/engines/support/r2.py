"""A gate before an S3 store that checks keys as Cloudflare documents for R2, and passes on only what they allow.

developers.cloudflare.com/r2/api/s3/temporary-credentials
"""

import hashlib
import re
import secrets
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import OctKey

from support.process import in_thread
from support.s3 import Store

ACCOUNT_ID = "0123456789abcdef0123456789abcdef"
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/\d+/(\S+?)/s3/aws4_request, ?SignedHeaders=(\S+), ?Signature=(\w+)"
)
METHODS = {"object-read-only": {"GET", "HEAD"}, "object-read-write": {"GET", "HEAD", "PUT", "POST", "DELETE"}}


class DeniedError(Exception):
    pass


class Gate(ThreadingHTTPServer):
    def __init__(self, behind: Store) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind, self.host = behind, f"127.0.0.1:{self.server_port}"
        self._id, self._secret = secrets.token_hex(16), secrets.token_hex(32)
        keys = {"s3.access-key-id": self._id, "s3.secret-access-key": self._secret}
        self.store = replace(behind, endpoint=f"http://{self.host}", region="auto", keys=keys)
        """With the parent keys, which may do anything."""
        self.passed: list[tuple[str, str]] = []
        """The method and path of each request that temporary keys got through."""

    def check(self, method: str, target: str, headers: Mapping[str, str]) -> None:
        if "x-amz-security-token" not in headers:
            self._check_signature(method, target, headers, self._secret)
            return
        token = b64decode(headers["x-amz-security-token"]).decode()
        if not token.startswith("jwt/"):
            raise DeniedError("the session token is no JWT")
        token = token.removeprefix("jwt/")
        claims = self._claims(token)
        self._check_signature(method, target, headers, hashlib.sha256(token.encode()).hexdigest())

        url = urlsplit(target)
        bucket, _, key = unquote(url.path).removeprefix("/").partition("/")
        if not key and method == "GET":
            key = parse_qs(url.query).get("prefix", [""])[0]
        paths = claims.get("paths", {"prefixPaths": [""]})
        is_open = key.startswith(tuple(paths["prefixPaths"])) or key in paths.get("objectPaths", [])
        if bucket != claims["bucket"] or not is_open or method not in METHODS[claims["scope"]]:
            raise DeniedError("the keys do not cover this")
        self.passed.append((method, url.path))

    def _claims(self, token: str) -> dict[str, Any]:
        expected = jwt.JWTClaimsRegistry(
            sub={"essential": True, "value": ACCOUNT_ID},
            iss={"essential": True, "value": self._id},
            aud={"essential": True, "value": self.host},
            iat={"essential": True},
            exp={"essential": True},
        )
        try:
            claims = jwt.decode(token, OctKey.import_key(self._secret), ["HS256"]).claims
            expected.validate(claims)
        except JoseError as error:
            raise DeniedError(error.error) from None
        return claims

    def _check_signature(self, method: str, target: str, headers: Mapping[str, str], secret: str) -> None:
        given = AUTHORIZATION.fullmatch(headers.get("authorization", ""))
        if not given or given[1] != self._id or given[2] not in ["auto", "us-east-1"]:
            raise DeniedError("no such key or region")
        request = AWSRequest(
            method, self.store.endpoint + target, {name: headers[name] for name in given[3].split(";")}
        )
        request.context["timestamp"] = headers["x-amz-date"]
        signer = S3SigV4Auth(Credentials(self._id, secret), "s3", given[2])
        if signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request) != given[4]:
            raise DeniedError("the signature does not match")


@contextmanager
def run_gate(behind: Store) -> Iterator[Gate]:
    with Gate(behind) as gate, in_thread(gate):
        yield gate


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Gate

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            self.server.check(self.command, self.path, headers)
        except DeniedError as why:
            self.answer(403, {}, f"<Error><Code>AccessDenied</Code><Message>{why}</Message></Error>".encode())
            return
        store = self.server.behind
        url, kept = store.endpoint + self.path, {name: headers[name] for name in ["range"] if name in headers}
        reply = store.send(self.command, url, store.sign(self.command, url, kept), body)
        passed = ["Content-Length", "Content-Range", "ETag", "Last-Modified"]
        self.answer(
            reply.status_code, {name: reply.headers[name] for name in passed if name in reply.headers}, reply.content
        )

    def answer(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in ({"Content-Length": str(len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve  # noqa: N815
