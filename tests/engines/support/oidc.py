"""Runs an OpenID Connect provider, and signs people in to it as a browser would."""

from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import requests
from playwright.sync_api import Page

from support import installed
from support.process import answers, free_ports, serve
from support.rest import Rest

BACK, VERIFIER = "http://127.0.0.1/ui", "v" * 43


@dataclass(frozen=True)
class Provider:
    issuer: str

    def setting(self, audience: list[str], more: str = "") -> dict[str, str]:
        """The variable that makes it a gateway's issuer `corp`."""
        keys = f"name = 'corp', issuer = '{self.issuer}', audience = {audience}, subject_claim = 'name'"
        return {"ICEFRONT__AUTH__ISSUERS": f"[{{{more}{keys}, algorithms = ['RS256'], workspaces = ['*']}}]"}

    def id_token(self, client: str, login: str) -> str:
        """What the authorization code flow gives the application `client`."""
        challenge = urlsafe_b64encode(sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
        known = {"client_id": client, "redirect_uri": BACK}
        asked = {"response_type": "code", "scope": "openid profile", "code_challenge_method": "S256"}
        with requests.Session() as browser:
            page = browser.get(f"{self.issuer}/auth", params=known | asked | {"code_challenge": challenge})
            page = browser.post(page.url, {"prompt": "login", "login": login})
            page = browser.post(page.url, {"prompt": "consent"}, allow_redirects=False)
            back = browser.get(page.headers["Location"], allow_redirects=False).headers["Location"]
        (code,) = parse_qs(urlsplit(back).query)["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return str(Rest(self.issuer).call("POST", "/token", data=known | form)["id_token"])


def log_in_at_provider(page: Page, login: str) -> None:
    """Goes through the provider's own two pages."""
    page.locator("[name=login]").fill(login)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


@contextmanager
def run_provider(directory: Path) -> Iterator[Provider]:
    port = free_ports(["http"])["http"]
    command = ["node", str(installed.node_file("provider.js")), str(port)]
    issuer = f"http://127.0.0.1:{port}"
    with serve(command, directory, ready=lambda _: answers(f"{issuer}/jwks"), graceful=False):
        yield Provider(issuer)
