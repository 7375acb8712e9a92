"""Runs an OpenID Connect provider, and signs people in to it as a browser would."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests

from support.process import answers, free_ports, serve
from support.rest import Rest


@dataclass(frozen=True)
class Provider:
    issuer: str

    def sign_in(self, client: str, subject: str, **claims: Any) -> str:
        """Returns the ID token that the authorization code flow gives the application `client`."""
        server, back = Rest(self.issuer), f"{self.issuer}/never-visited"
        server.call("PUT", f"/users/{subject}", json=claims)
        asked = {"client_id": client, "redirect_uri": back, "response_type": "code", "scope": "openid"}
        url = f"{self.issuer}/oauth2/authorize"
        consent = requests.post(url, {"sub": subject}, params=asked, allow_redirects=False, timeout=30)
        consent.raise_for_status()
        (code,) = parse_qs(urlsplit(consent.headers["Location"]).query)["code"]
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": back}
        return str(server.call("POST", "/oauth2/token", data=form, auth=(client, "any secret"))["id_token"])


@contextmanager
def run_provider(directory: Path) -> Iterator[Provider]:
    port = free_ports(["http"])["http"]
    command, issuer = [sys.executable, "-m", "oidc_provider_mock", f"--port={port}"], f"http://127.0.0.1:{port}"
    env = {**os.environ, "AUTHLIB_INSECURE_TRANSPORT": "1"}  # It serves plain HTTP, on loopback.
    with serve(command, directory, ready=lambda _: answers(f"{issuer}/jwks"), env=env, graceful=False):
        yield Provider(issuer)
