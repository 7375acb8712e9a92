"""Runs SeaweedFS on loopback, as an S3 with STS that checks signatures and enforces session policies."""

import json
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import requests
from botocore.session import get_session

from support import installed
from support.process import free_ports, serve
from support.s3 import Store

# It may do anything, so only the session policy that the gateway sends can hold a reader back.
ROLE_ARN = "arn:aws:iam::000000000000:role/Unlimited"


@contextmanager
def run_seaweed(directory: Path) -> Iterator[Store]:
    """Yields an empty bucket and the keys of the store's admin. STS answers at the same endpoint."""
    parts = ["master", "volume", "filer", "s3"]
    ports = free_ports([f"{part}.port{kind}" for part in parts for kind in ["", ".grpc"]])
    keys = {"s3.access-key-id": "admin", "s3.secret-access-key": secrets.token_hex(16)}
    store = Store(f"http://127.0.0.1:{ports['s3.port']}", "local-01", "lake", keys)
    iam = directory / "iam.json"
    iam.write_text(json.dumps(_iam(store)))
    command = [
        *(str(installed.weed_binary()), f"-logdir={directory}", "server", f"-dir={directory}"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *(f"-{name}={port}" for name, port in ports.items()),
        *("-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.preStopSeconds=0"),
        *("-filer", "-s3", "-s3.port.iceberg=0", f"-s3.config={iam}", f"-s3.iam.config={iam}"),
        # Relative, because a socket's path may have only about 100 bytes.
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
    ]
    with serve(command, directory, ready=lambda _: _takes_writes(store), graceful=False):
        yield store


def with_session_keys(store: Store) -> Store:
    """The same rights in keys that have a session token, as a catalog vends them. Trino ignores any others."""
    sts = get_session().create_client(
        "sts",
        region_name=store.region,
        endpoint_url=store.endpoint,
        aws_access_key_id=store.keys["s3.access-key-id"],
        aws_secret_access_key=store.keys["s3.secret-access-key"],
    )
    keys = sts.assume_role(RoleArn=ROLE_ARN, RoleSessionName="upstream")["Credentials"]
    names = {
        "s3.access-key-id": "AccessKeyId",
        "s3.secret-access-key": "SecretAccessKey",
        "s3.session-token": "SessionToken",
    }
    return replace(store, keys={setting: keys[name] for setting, name in names.items()})


def _iam(store: Store) -> dict[str, Any]:
    def allow(**statement: str) -> dict[str, Any]:
        return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}

    keys = {"accessKey": store.keys["s3.access-key-id"], "secretKey": store.keys["s3.secret-access-key"]}
    return {
        "identities": [{"name": "admin", "credentials": [keys], "actions": ["Admin", "Read", "List", "Write"]}],
        "sts": {
            "tokenDuration": "1h",
            "maxSessionLength": "12h",
            "issuer": "seaweedfs-sts",
            "signingKey": b64encode(secrets.token_bytes(32)).decode(),
        },
        "roles": [
            {
                "roleName": ROLE_ARN.rpartition("/")[2],
                "roleArn": ROLE_ARN,
                "trustPolicy": allow(Principal="*", Action="sts:AssumeRole"),
                "attachedPolicies": ["Everything"],
            }
        ],
        "policies": [{"name": "Everything", "document": allow(Action="*", Resource="*")}],
    }


def _takes_writes(store: Store) -> bool:
    probe = f"s3://{store.bucket}/ready"
    try:
        store.call("PUT", f"s3://{store.bucket}")
        return store.call("PUT", probe, b"ready").ok and store.call("DELETE", probe).ok
    except (requests.ConnectionError, requests.Timeout):
        return False
