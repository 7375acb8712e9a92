"""A commit lands and its answer is lost. The rows are there once, and an engine that asks again succeeds.

engine -> front proxy -> gateway -> back proxy -> upstream
"""

from contextlib import closing
from dataclasses import replace

import pytest

from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark
from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.lossy_proxy import run_proxy
from support.settings import Settings

HANG_UP = None


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """The embedded upstream of another gateway, since no proxy fits between a gateway and its own."""
    with run_gateway(tmp_path_factory.mktemp("upstream-host"), None) as host:
        yield host.upstream


@pytest.fixture(scope="module")
def back(upstream):
    with run_proxy(upstream.uri) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def middle(upstream, back, tmp_path_factory):
    with run_gateway(tmp_path_factory.mktemp("gateway-lossy"), replace(upstream, uri=back.uri)) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def front(middle):
    with run_proxy(middle.uri) as proxy:
        yield proxy


@pytest.fixture
def writer(request, middle, front, tmp_path):
    """Connects as printed, but with DuckDB's default, which is to delete the files of a commit that seems to fail."""
    printed = middle.stdout.replace(middle.uri, front.uri)
    settings = Settings(printed.replace(",\n    REMOVE_FILES_ON_DELETE false", ""))
    assert "REMOVE_FILES_ON_DELETE" not in settings.duckdb_sql
    is_spark = request.param == "spark"
    engine = Spark(settings, request.getfixturevalue("spark_root"), tmp_path) if is_spark else DuckDB(settings)
    with closing(engine):
        yield engine


@pytest.fixture
def reader(middle):
    with closing(PyIceberg(middle.settings())) as engine:
        yield engine


@pytest.fixture
def table(reader, unused_name):
    reader.create_schema(unused_name)
    return Table(unused_name, "flights")


def rows_per_snapshot(upstream):
    """For each table that the upstream holds, by its name there."""
    return {
        name: [
            int(snapshot["summary"]["total-records"])
            for snapshot in sorted(metadata.get("snapshots", []), key=lambda snapshot: snapshot["sequence-number"])
        ]
        for (namespace,) in upstream.namespaces()
        for name, metadata in upstream.tables(namespace).items()
    }


def new_tables(upstream, before):
    return [rows for name, rows in rows_per_snapshot(upstream).items() if name not in before]


@pytest.mark.parametrize(
    ("writer", "side", "substitute"),
    [
        ("duckdb", "back", HANG_UP),
        ("duckdb", "front", HANG_UP),  # DuckDB sends the commit again.
        ("duckdb", "front", 504),
        ("spark", "back", HANG_UP),
        ("spark", "front", HANG_UP),
        ("spark", "front", 504),  # Spark reloads the table and finds its snapshot.
    ],
    indirect=["writer"],
)
def test_an_insert_lands_once(request, writer, side, substitute, upstream, reader, table, sample):
    before = rows_per_snapshot(upstream)
    reader.create_table_as(table, sample[:100])

    with request.getfixturevalue(side).losing_an_answer(substitute):
        writer.append(table, sample[100:400])

    assert new_tables(upstream, before) == [[100, 400]]
    assert_same_rows(reader.read(table), sample[:400])

    writer.append(table, sample[400:])
    assert_same_rows(writer.read(table), sample)


@pytest.mark.parametrize(
    ("writer", "side"),
    [("duckdb", "front"), ("duckdb", "back"), ("spark", "front"), ("spark", "back")],
    indirect=["writer"],
)
def test_a_create_table_as_lands_once(request, writer, side, upstream, reader, table, sample):
    before = rows_per_snapshot(upstream)

    with request.getfixturevalue(side).losing_an_answer():
        writer.create_table_as(table, sample)

    assert new_tables(upstream, before) == [[1000]]
    assert reader.tables(table.schema) == [table.name]
    assert_same_rows(reader.read(table), sample)
