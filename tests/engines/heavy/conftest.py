"""These tests share a gateway whose tables are on S3. Each engine has only the keys that its loads bring."""

from uuid import uuid4

import pytest

from support.apache import run_apache
from support.lake import run_sts_lake
from support.seaweed import run_seaweed, with_session_keys


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    with (
        run_seaweed(tmp_path_factory.mktemp("seaweed")) as store,
        run_apache(tmp_path_factory.mktemp("apache"), store) as apache,
        run_sts_lake(tmp_path_factory.mktemp("gateway"), apache, store, with_session_keys(store)) as lake,
    ):
        yield lake


@pytest.fixture(scope="module")
def schema(lake):
    name = f"s_{uuid4().hex[:8]}"
    lake.owner.pyiceberg().create_schema(name)
    return name


@pytest.fixture(scope="module")
def editor(lake, schema):
    editor = lake.admin.create_principal(f"editor_{schema}")
    lake.admin.grant(editor, "editor", ["main", schema])
    return editor


@pytest.fixture(scope="module")
def viewer(lake, schema):
    viewer = lake.admin.create_principal(f"viewer_{schema}")
    lake.admin.grant(viewer, "viewer", ["main", schema])
    return viewer
