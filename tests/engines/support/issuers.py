"""Stand-ins for hosted issuers. Each gives the claims that its own documents show, and no others.

None has a device flow or a page of its own: whoever is sent to one is signed in as its one user.
"""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from support.web import Answer, run_server

Claims = dict[str, Any]
# The claims of the ID token and of the access token, for a client and its scopes. An access token with none is opaque.
Dialect = Callable[[str, list[str]], tuple[Claims, Claims | None]]

CLERK_USER, CLERK_ORGANIZATION = "user_2ann", "org_2finance"
OBJECT_ID, GROUP_ID = "00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000f"


def clerk(client: str, scopes: list[str]) -> tuple[Claims, Claims | None]:
    organization = {"org_id": CLERK_ORGANIZATION} if "user:org:read" in scopes else {}
    own = {"sub": CLERK_USER, "jti": uuid4().hex}
    return own | {"aud": [client]}, own | {"client_id": client, "scope": " ".join(scopes)} | organization


def cognito(client: str, scopes: list[str]) -> tuple[Claims, Claims | None]:
    own = {"sub": OBJECT_ID, "cognito:groups": ["finance"], "jti": uuid4().hex}
    id_token = {"aud": client, "token_use": "id", "cognito:username": "ann"}
    return own | id_token, own | {"client_id": client, "token_use": "access", "scope": " ".join(scopes)}


def entra(client: str, scopes: list[str]) -> tuple[Claims, Claims | None]:
    profile = {"oid": OBJECT_ID, "preferred_username": "ann@example.com"} if "profile" in scopes else {}
    return {
        "sub": f"only-for-{client}",
        "aud": client,
        "groups": [GROUP_ID],
        "uti": uuid4().hex,
        "ver": "2.0",
    } | profile, None


def zitadel(client: str, _scopes: list[str]) -> tuple[Claims, Claims | None]:
    roles = {"urn:zitadel:iam:org:project:roles": {"finance": {"201": "example.com"}}}
    return {"sub": "301", "aud": [client, "101"], "azp": client, "client_id": client} | roles, None


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


@dataclass
class Issuer:
    dialect: Dialect
    uri: str = ""
    seconds: int = 3600
    renews_id_tokens: bool = True
    # Whether its discovery document promises an `iss` with each code, which it never sends.
    promises_iss: bool = False
    sign_ins: int = 0
    _key: rsa.RSAPrivateKey = field(default_factory=lambda: rsa.generate_private_key(65537, 2048))
    # The request that each code and each refresh token goes back to. Either works once.
    _grants: dict[str, dict[str, str]] = field(default_factory=dict)

    def sign(self, claims: Claims) -> str:
        now = int(time.time())
        payload = {"iss": self.uri, "iat": now, "exp": now + self.seconds} | claims
        signed = ".".join(_base64(json.dumps(part).encode()) for part in [{"alg": "RS256", "kid": "only"}, payload])
        return f"{signed}.{_base64(self._key.sign(signed.encode(), padding.PKCS1v15(), SHA256()))}"

    def answer(self, path: str, fields: dict[str, str]) -> Answer:
        if path == "/.well-known/openid-configuration":
            paths = {"jwks_uri": "keys", "authorization_endpoint": "authorize", "token_endpoint": "token"}
            document = {"issuer": self.uri, "authorization_response_iss_parameter_supported": self.promises_iss}
            return Answer(200, document | {name: f"{self.uri}/{path}" for name, path in paths.items()})
        if path == "/keys":
            modulus = _base64(self._key.public_key().public_numbers().n.to_bytes(256))
            return Answer(200, {"keys": [{"kty": "RSA", "use": "sig", "kid": "only", "n": modulus, "e": "AQAB"}]})
        if path == "/authorize":
            self.sign_ins += 1
            back = urlencode({"code": self._grant(fields), "state": fields["state"]})
            return Answer(302, headers={"Location": f"{fields['redirect_uri']}?{back}"})
        return self._tokens(fields) if path == "/token" else Answer(404)

    def _grant(self, asked: dict[str, str]) -> str:
        self._grants[secret := uuid4().hex] = asked
        return secret

    def _tokens(self, fields: dict[str, str]) -> Answer:
        is_code = "code" in fields
        asked = self._grants.pop(fields["code" if is_code else "refresh_token"], None)
        proof = _base64(sha256(fields.get("code_verifier", "").encode()).digest())
        if not asked or (
            is_code and (proof, fields["redirect_uri"]) != (asked["code_challenge"], asked["redirect_uri"])
        ):
            return Answer(400, {"error": "invalid_grant"})

        scopes = asked["scope"].split()
        id_token, access_token = self.dialect(asked["client_id"], scopes)
        tokens: Claims = {"token_type": "Bearer", "access_token": self.sign(access_token) if access_token else "opaque"}
        # Entra ID's first version sends this as text.
        seconds = max(self.seconds, 1)
        tokens["expires_in"] = str(seconds) if self.dialect is entra else seconds
        if is_code or self.renews_id_tokens:
            tokens["id_token"] = self.sign(id_token)
        if self.dialect in [clerk, cognito] or "offline_access" in scopes:
            tokens["refresh_token"] = self._grant(asked)
        return Answer(200, tokens)


@contextmanager
def run_issuer(dialect: Dialect) -> Iterator[Issuer]:
    issuer = Issuer(dialect)
    with run_server(issuer.answer) as issuer.uri:
        yield issuer
