"""Restricted engines get the rows of a plain model, and their keys and signatures reach nothing else."""

import re
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pytest

from restrictions.story import HIDDEN_SALARY, MARKER, Story, sorted_rows
from support.contents import readable
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark
from support.jobs import AT_ONCE, eventually, maintain
from support.lake import User, run_r2_lake, run_signing_lake, run_sts_lake
from support.r2 import run_gate
from support.signer import run_signer

QUICK = {name: value for name, value in AT_ONCE.items() if "MAINTENANCE" not in name}


@pytest.fixture(params=["sts", *(pytest.param(mode, marks=pytest.mark.slow) for mode in ["r2", "signing"])])
def mode(request):
    return request.param


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def lake(mode, stack, apache, store, tmp_path):
    if mode == "sts":
        return stack.enter_context(run_sts_lake(tmp_path, apache, store, store, QUICK))
    if mode == "r2":
        return stack.enter_context(run_r2_lake(tmp_path, apache, stack.enter_context(run_gate(store)), QUICK))
    return stack.enter_context(run_signing_lake(tmp_path, stack.enter_context(run_signer(apache, store)), QUICK))


def status_of_get(mode, lake, reader, table, url):
    """What the store answers to the reader's keys, or the signer to its request."""
    if mode == "signing":
        return reader.sign(table, "GET", url).status_code
    theirs = replace(lake.store, keys=reader.config(table))
    return theirs.send("GET", url, theirs.sign("GET", url, {})).status_code


def assert_reaches_only_its_copy(mode, lake, store, reader, story):
    load = reader.get(reader.table_url(story.table))
    copy, raw = load.json()["metadata"]["location"], story.owner.catalog.load_table(story.table)
    (data_file, *_) = (task.file.file_path for task in raw.scan().plan_files())
    assert MARKER in readable(data_file, store.content(data_file))

    own = store.files(f"{copy}/")
    assert status_of_get(mode, lake, reader, story.table, lake.store.url(own[0])) == 200
    for file in own:
        text = readable(file, store.content(file))
        assert [hidden for hidden in [MARKER, str(HIDDEN_SALARY), "salary", raw.location()] if hidden in text] == [], (
            file
        )
    assert [hidden for hidden in [MARKER, "salary", raw.location()] if hidden in load.text] == []

    files = [data_file, raw.metadata_location, raw.current_snapshot().manifest_list]
    folders = [f"{raw.location()}/", raw.location().rpartition("/")[0], "s3://lake"]
    urls = [*map(lake.store.url, files), *map(lake.store.listing_url, folders)]
    assert [status_of_get(mode, lake, reader, story.table, url) for url in urls] == [403] * 6


def test_each_engine_gets_the_rows_of_the_model_and_no_marker(mode, lake, store, stack, spark_root, tmp_path):
    def connect(settings):
        engines = [PyIceberg(settings), Spark(settings, spark_root, tmp_path)]
        # DuckDB cannot use a signer.
        engines += [] if mode == "signing" else [DuckDB(settings)]
        return [stack.enter_context(closing(engine)) for engine in engines]

    story = Story(lake)
    engines, reader = connect(lake.gateway.settings(story.reader)), User(lake.gateway, story.reader, stack)
    for step in story.steps():
        assert story.expected()
        # DuckDB reads as of its query's start, so it must be the one that has to wait for the copy.
        for engine in reversed(engines):
            assert sorted_rows(engine.read(story.table)) == story.expected(), (step, engine)
        assert_reaches_only_its_copy(mode, lake, store, reader, story)

    for engine in connect(lake.gateway.settings(*story.share())):
        assert sorted_rows(engine.read(story.table)) == story.expected(), ("a share", engine)

    snapshot = story.owner.snapshot_ids(story.table)[-1]
    for engine in engines:
        with pytest.raises(Exception, match=r"(?i)snapshot"):
            engine.read(story.table, snapshot)
        with pytest.raises(Exception, match=r"403|Forbidden|AccessDenied|ACCESS_DENIED|restricted|do not cover"):
            engine.delete(story.table, "id > 0")
    if mode != "signing":
        with pytest.raises(Exception, match="no-time-travel"):
            engines[-1].sql(f"FROM {engines[-1].name(story.table)} AT (TIMESTAMP => TIMESTAMP '2020-01-01')")


def test_where_no_listing_is_signed_a_copy_keeps_only_its_current_files(apache, store, stack, tmp_path):
    signer = stack.enter_context(run_signer(apache, store))
    signer.signs_listings = False
    signer.config = {name: value for name, value in signer.config.items() if name not in store.keys}
    lake = stack.enter_context(run_signing_lake(tmp_path, signer, AT_ONCE))
    story = Story(lake)
    engine = stack.enter_context(closing(PyIceberg(lake.gateway.settings(story.reader))))
    for step in islice(story.steps(), 2):
        assert sorted_rows(engine.read(story.table)) == story.expected(), step
    assert maintain(lake.admin, story.on)["files_compacted"] > 0

    copy = engine.catalog.load_table(story.table)
    snapshot = copy.current_snapshot()
    current = {copy.metadata_location, snapshot.manifest_list}
    current |= {manifest.manifest_path for manifest in snapshot.manifests(copy.io)}
    current |= {task.file.file_path for task in copy.scan().plan_files()}

    def stored():
        is_upstreams = re.compile(r"(?<!-icefront)\.metadata\.json$").search
        return {file for file in store.files(f"{copy.location()}/") if not is_upstreams(file)}

    eventually(stored, lambda files: files == current, seconds=60)
    assert sorted_rows(engine.read(story.table)) == story.expected()


def test_local_files_are_read_with_the_usual_settings(admin, connect, engine_name, guest, pyiceberg, table):
    on = ["main", *table]
    pyiceberg.create_table_as(table, pa.table({"id": [1, 2, 3]}))
    admin.grant(guest, "viewer", on)
    rows = [{"to": [guest.name], "where": "id > 1"}]
    admin.send("PUT", f"/restrictions/{table.schema}", {"on": on, "except": ["admin"], "rows": rows})
    assert sorted(connect(engine_name, guest).read(table)["id"].to_pylist()) == [2, 3]
    admin.send("DELETE", f"/restrictions/{table.schema}")
