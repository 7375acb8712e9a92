"""Branches and earlier times, in the explorer."""

import time
from contextlib import closing

from playwright.sync_api import expect

from support.engines.duckdb import DuckDB


def test_a_branch_is_made_compared_and_published(boss, demo, api, duck):
    duck.sql("CREATE TABLE lake.default.prices AS SELECT 5 AS price")
    positive = {"kind": "expect", "check": "between", "column": "price", "min": "1"}
    api.send("PUT", "/rules/positive", {"on": ["main", "default", "prices"], **positive})
    boss.open("main", tab="Branches")
    boss.press("New branch")
    boss.dialog.get_by_label("Name").fill("fix/prices")
    boss.press("Create", boss.dialog)
    expect(boss.main).to_contain_text("demo/main@fix/prices")

    with closing(DuckDB(demo.settings().at("fix/prices"))) as on_branch:
        on_branch.sql("DROP TABLE lake.default.prices; CREATE TABLE lake.default.prices AS SELECT -1 AS price")
        boss.page.reload()
        row = boss.main.get_by_role("row", name="replaced")
        expect(row).to_contain_text("values of price down to -1")
        expect(boss.main.get_by_role("button", name="Publish")).to_be_disabled()
        assert boss.serious_violations() == []

        on_branch.sql("DROP TABLE lake.default.prices; CREATE TABLE lake.default.prices AS SELECT 77 AS price")
        boss.page.reload()
        expect(row).to_contain_text("passed")
        boss.press("Sample main.default.prices")
        expect(boss.main.locator(".sample")).to_contain_text("77")
        boss.press("Publish")
        on_branch.sql("INSERT INTO lake.default.prices VALUES (78)")
    boss.press("Publish", boss.dialog)
    expect(boss.dialog).to_contain_text("has changed since that diff")
    boss.press("Cancel", boss.dialog)
    expect(row.locator("[data-label='Rows here']")).to_have_text("2")
    boss.press("Publish")
    boss.press("Publish", boss.dialog)

    expect(boss.main.get_by_role("button", name="Undo")).to_be_visible()
    assert sorted(duck.sql("FROM lake.default.prices")["price"].to_pylist()) == [77, 78]


def test_an_earlier_time_shows_a_table_that_is_gone(boss, duck):
    duck.sql("CREATE TABLE lake.default.gone AS SELECT 'once here' AS note")
    time.sleep(1)
    local = boss.page.evaluate("new Date().toLocaleString('sv').replace(' ', 'T').replace(/:00$/, '')")
    duck.sql("DROP TABLE lake.default.gone")

    boss.open("main", tab="Branches")
    boss.main.get_by_label("As it was at").fill(local)
    boss.press("Show")
    boss.press("Sample main.default.gone")

    expect(boss.main.locator(".sample")).to_contain_text("once here")
    boss.main.get_by_role("link", name="main, today").click()
    expect(boss.main.get_by_role("heading", level=1)).to_have_text("main")
