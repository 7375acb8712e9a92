"""An S3 and a catalog over it, which these tests share."""

import pytest

from support.apache import run_apache
from support.seaweed import run_seaweed


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    with run_seaweed(tmp_path_factory.mktemp("seaweed")) as store:
        yield store


@pytest.fixture(scope="package")
def apache(store, tmp_path_factory):
    with run_apache(tmp_path_factory.mktemp("apache-s3"), store) as upstream:
        yield upstream
