"""Each file here gets an `icefront dev --demo` of its own, and headless Chromium."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pytest
from playwright.sync_api import Browser, expect

from support.admin import Admin
from support.browser import Explorer, run_chromium
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.gateway import Gateway, run_gateway


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gateway]:
    with run_gateway(tmp_path_factory.mktemp("demo"), None, demo=True) as gateway:
        yield gateway


@pytest.fixture
def api(demo: Gateway) -> Admin:
    return Admin(demo.uri, demo.admin)


@pytest.fixture
def duck(demo: Gateway) -> Iterator[DuckDB]:
    with closing(DuckDB(demo.settings())) as duckdb:
        yield duckdb


@pytest.fixture
def python(demo: Gateway) -> Iterator[PyIceberg]:
    with closing(PyIceberg(demo.settings())) as pyiceberg:
        yield pyiceberg


@pytest.fixture
def schema(api: Admin, unused_name: str) -> str:
    api.send("POST", "/objects", {"on": ["main", unused_name]})
    return unused_name


@pytest.fixture
def t(duck: DuckDB, schema: str) -> list[str]:
    """A new table, whose column `n` has 0 to 99."""
    duck.sql(f"CREATE TABLE lake.{schema}.t AS SELECT range AS n FROM range(100)")
    return ["main", schema, "t"]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with run_chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser: Browser) -> Iterator[Callable[..., Explorer]]:
    """`tab(gateway)` opens a new tab with a session of its own."""
    opened: list[Explorer] = []

    def tab(gateway: Gateway, issuer: str | None = None, width: int = 1280, **more: Any) -> Explorer:
        opened.append(Explorer(browser, gateway.uri, issuer, width, **more))
        return opened[-1]

    yield tab
    faults = [fault for explorer in opened for fault in explorer.faults]
    for explorer in opened:
        explorer.page.context.close()
    assert faults == []


@pytest.fixture
def boss(tab: Callable[..., Explorer], demo: Gateway) -> Explorer:
    """The admin, by the link that `dev` printed."""
    explorer = tab(demo)
    explorer.page.goto(demo.settings().explorer_link)
    expect(explorer.item("main")).to_be_visible()
    assert "secret" not in explorer.page.url + explorer.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    return explorer
