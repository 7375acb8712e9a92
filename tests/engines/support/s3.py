"""A bare S3 client. It sends a request as it is given, and only to the store that it was made for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote
from xml.etree import ElementTree

import requests
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials


@dataclass(frozen=True)
class Store:
    endpoint: str
    region: str
    bucket: str
    keys: dict[str, str] = field(repr=False)
    """As Iceberg's `s3.` settings."""

    @property
    def settings(self) -> dict[str, str]:
        """What tells an Iceberg client where the store is."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.path-style-access": "true",
            "s3.region": self.region,
            "client.region": self.region,
        }

    def url(self, location: str) -> str:
        """A partition's `=` is escaped, as a signature has it."""
        path, mark, query = location.removeprefix("s3://").partition("?")
        return f"{self.endpoint}/{path.replace('=', '%3D')}{mark}{query}"

    def sign(self, method: str, url: str, headers: Mapping[str, str], body: str | None = None) -> dict[str, str]:
        """Returns `headers` with a signature. It covers the body only if given one, as for a bulk delete."""
        request = AWSRequest(method, url, dict(headers), body and body.encode())
        credentials = Credentials(
            self.keys["s3.access-key-id"], self.keys["s3.secret-access-key"], self.keys.get("s3.session-token")
        )
        (S3SigV4Auth if body else _UnsignedPayload)(credentials, "s3", self.region).add_auth(request)
        return dict(request.headers.items())

    def call(self, method: str, location: str, body: bytes = b"") -> requests.Response:
        url = self.url(location)
        return self.send(method, url, self.sign(method, url, {}), body)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> requests.Response:
        if not url.startswith(f"{self.endpoint}/"):
            raise ValueError(f"{url} is not in the store at {self.endpoint}")
        return requests.request(method, url, headers=headers, data=body, timeout=30, allow_redirects=False)

    def content(self, location: str) -> bytes | None:
        """None if there is no such object."""
        answer = self.call("GET", location)
        if answer.status_code == 404:
            return None
        answer.raise_for_status()
        return answer.content

    def listing_url(self, prefix: str) -> str:
        key = prefix.removeprefix(f"s3://{self.bucket}").lstrip("/")
        return f"{self.endpoint}/{self.bucket}?list-type=2&prefix={quote(key, safe='')}"

    def files(self, prefix: str) -> list[str]:
        """The locations of all objects whose location begins so."""
        found: list[str] = []
        url = self.listing_url(prefix)
        while True:
            page = self.send("GET", url, self.sign("GET", url, {}))
            page.raise_for_status()
            tree = ElementTree.fromstring(page.content)
            found += [f"s3://{self.bucket}/{key.text}" for key in tree.findall("{*}Contents/{*}Key")]
            if not (token := tree.findtext("{*}NextContinuationToken")):
                return found
            url = f"{self.listing_url(prefix)}&continuation-token={quote(token, safe='')}"


class _UnsignedPayload(S3SigV4Auth):  # type: ignore[misc]
    def payload(self, request: AWSRequest) -> str:
        return "UNSIGNED-PAYLOAD"
