"""Keeps clients on this machine."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import pytest


@contextmanager
def no_default_store() -> Iterator[None]:
    """A client that is told of no S3 endpoint would go to AWS. This sends it to a port that refuses connections."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for name, value in {"AWS_ENDPOINT_URL": f"http://{address}", "DUCKDB_S3_ENDPOINT": address}.items():
            patch.setenv(name, os.environ.get(name, value))
        # Polars, given no keys, asks the cloud's metadata service whatever AWS_EC2_METADATA_DISABLED says.
        patch.setenv("AWS_METADATA_ENDPOINT", f"http://{address}")
        yield
