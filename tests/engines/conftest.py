"""Fixtures. A test that takes `gateway` runs once over each upstream, and shares that gateway with the others."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from uuid import uuid4

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

from support.admin import Admin, Principal
from support.apache import run_apache
from support.engines.base import Engine, Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark, run_spark
from support.flights import load_flights
from support.gateway import Gateway, run_gateway
from support.network import no_default_store
from support.selection import external_upstream, selected_upstreams
from support.upstream import Upstream

ENGINES = ["pyiceberg", "duckdb", "spark"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--quick",
        action="store_true",
        help="deselect the tests that are marked `slow`, and run each of the others over only one upstream",
    )
    parser.addoption(
        "--without-duckdb",
        action="store_true",
        help="deselect the tests that need DuckDB or Polars, for an upstream that only signs: they cannot use a signer",
    )


def pytest_configure() -> None:
    try:
        selected_upstreams()
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def engine_names(config: pytest.Config) -> list[str]:
    return [name for name in ENGINES if name != "duckdb" or not config.getoption("--without-duckdb")]


def pytest_report_header(config: pytest.Config) -> str:
    return f"upstreams: {', '.join(selected_upstreams())}; engines: {', '.join(engine_names(config))}"


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    is_quick = config.getoption("--quick")

    def needs_keys(item: pytest.Item) -> bool:
        return "duckdb" in getattr(item, "fixturenames", []) or any(
            client in item.name for client in ["duckdb", "dbt", "polars"]
        )

    def is_left_out(item: pytest.Item) -> bool:
        upstream = item.callspec.params.get("gateway") if hasattr(item, "callspec") else None
        lacking = [name for mark in item.iter_markers("without_upstream") for name in mark.args]
        usable = [name for name in selected_upstreams() if name not in lacking]
        if upstream and upstream not in (usable[:1] if is_quick else usable):
            return True
        if is_quick and item.get_closest_marker("slow"):
            return True
        return needs_keys(item) and "duckdb" not in engine_names(config)

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "gateway" in metafunc.fixturenames:
        metafunc.parametrize("gateway", selected_upstreams(), indirect=True, scope="session")


@pytest.fixture(scope="session", autouse=True)
def _no_default_store() -> Iterator[None]:
    with no_default_store():
        yield


@pytest.fixture(scope="session")
def gateway(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gateway]:
    with ExitStack() as servers:
        upstream: Upstream | None = None
        if request.param == "apache":
            upstream = servers.enter_context(run_apache(tmp_path_factory.mktemp("apache")))
        elif request.param == "external":
            upstream = external_upstream()
        folder = tmp_path_factory.mktemp(f"gateway-{request.param}")
        yield servers.enter_context(run_gateway(folder, upstream, {"ICEFRONT__MAINTENANCE__GRACE": "0s"}))


@pytest.fixture
def admin(gateway: Gateway) -> Admin:
    return Admin(gateway.uri, gateway.admin)


@pytest.fixture
def guest(admin: Admin) -> Principal:
    """A new principal with no grants."""
    return admin.create_principal(f"guest_{uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def spark_root(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    with run_spark(tmp_path_factory.mktemp("spark")) as root:
        yield root


@pytest.fixture
def connect(gateway: Gateway, request: pytest.FixtureRequest) -> Callable[..., Engine]:
    """`connect(engine_name, principal=None, at=None)` opens a new connection, by default as the admin and on main."""

    def connect(name: str, principal: Principal | None = None, at: str | None = None) -> Engine:
        settings = gateway.settings(principal).at(at) if at else gateway.settings(principal)
        engine: Engine
        if name == "spark":
            engine = Spark(settings, request.getfixturevalue("spark_root"), request.getfixturevalue("tmp_path"))
        else:
            engine = DuckDB(settings) if name == "duckdb" else PyIceberg(settings)
        request.addfinalizer(engine.close)
        return engine

    return connect


@pytest.fixture(params=ENGINES)
def engine_name(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def engine(connect: Callable[..., Engine], engine_name: str) -> Engine:
    """Each engine in turn."""
    return connect(engine_name)


@pytest.fixture
def engines(connect: Callable[..., Engine], pytestconfig: pytest.Config) -> list[Engine]:
    """All the engines at once."""
    return [connect(name) for name in engine_names(pytestconfig)]


@pytest.fixture
def pyiceberg(connect: Callable[..., Engine]) -> Engine:
    return connect("pyiceberg")


@pytest.fixture
def duckdb(connect: Callable[..., Engine]) -> Engine:
    return connect("duckdb")


@pytest.fixture
def spark(connect: Callable[..., Engine]) -> Engine:
    return connect("spark")


@pytest.fixture
def unused_name() -> str:
    return f"s_{uuid4().hex[:8]}"


@pytest.fixture
def table(pyiceberg: Engine, unused_name: str) -> Table:
    """The name of a table that does not exist yet, in a new schema."""
    pyiceberg.create_schema(unused_name)
    return Table(unused_name, "flights")


@pytest.fixture(scope="session")
def flights() -> pa.Table:
    return load_flights()


@pytest.fixture(scope="session")
def sample(flights: pa.Table) -> pa.Table:
    """The first 1,000 flights in five columns, for tests in which size plays no part."""
    return flights.select(["id", "carrier", "origin", "dep_delay", "time_hour"])[:1000]
