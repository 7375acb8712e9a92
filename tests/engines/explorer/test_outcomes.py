"""The explorer says what came of a change, where that is less or more than was asked for."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect
from pyiceberg.catalog import load_catalog

from support.engines.base import Table


def answer_with(explorer, address, edit):
    """Edits the gateway's answers, for what only a crash or a distant store would bring about."""

    def fulfill(route):
        answer = route.fetch()
        route.fulfill(status=200, json=edit(answer.json() if answer.body() else {}))

    explorer.page.route(address, fulfill)


def test_what_a_passing_manager_gives_shows_its_end(tab, demo, api):
    deputy = api.create_principal("deputy")
    api.create_principal("guest")
    end = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    api.send("POST", "/grants", {"principal": "deputy", "privilege": "admin", "on": [], "expires_at": end})
    api.send("PUT", "/groups/guests", {"members": []})
    explorer = tab(demo)
    explorer.sign_in(deputy)

    explorer.open("main", "shop", tab="Grants")
    explorer.main.get_by_label("To", exact=True).fill("guest")
    explorer.press("Grant")
    expect(explorer.toast()).to_contain_text("Granted viewer to guest until")
    explorer.visit("principal/group%3Aguests")
    explorer.main.get_by_label("New member").fill("guest")
    explorer.press("Add")
    row = explorer.main.get_by_role("row", name="guest until")
    expect(row.locator("time")).to_have_attribute("datetime", re.compile(f"^{end[:-1]}"))


def test_a_shared_engine_is_no_reader_until_an_operation_is_open_for_it(boss, api):
    spark = api.create_principal("shared-spark", require_operation=True)
    api.grant(spark, "viewer", ["main", "shop"])
    boss.open("main", "shop", "orders", tab="Grants")
    expect(boss.section("Who can")).to_contain_text(re.compile("none is open for it now: .*shared-spark"))
    expect(boss.section("Who can").get_by_role("row", name="shared-spark")).to_have_count(0)

    api.send("POST", "/operations", {"id": "look", "executor": spark.name, "inputs": [["main", "shop", "orders"]]})
    boss.visit("operation/look")
    expect(boss.main.locator(".facts")).to_have_text("Run byshared-sparkReadsmain.shop.orders")


def test_a_change_that_may_not_have_landed_and_a_rule_that_cannot_see_say_so(boss):
    def doubt_the_last(answer):
        answer["changes"][-1]["uncertain"] = True
        return answer

    answer_with(boss, "**/changes?*", doubt_the_last)
    boss.open("main", "shop", "orders", tab="Changes")
    expect(boss.main.get_by_role("row").nth(1)).to_contain_text("may not have taken effect")
    expect(boss.main.get_by_text("uncertain")).to_have_count(1)

    answer_with(boss, "**/rules/blind", lambda _: {"warnings": ["icefront cannot read the files"]})
    boss.open(tab="Rules")
    boss.main.get_by_label("Name").fill("blind")
    boss.press("Set")
    expect(boss.dialog).to_contain_text("icefront cannot read the files")
    boss.press("Close", boss.dialog)
    expect(boss.main.get_by_role("row", name="blind")).to_be_visible()


def test_the_remains_of_a_volume_are_listed_and_purged_or_released(boss, api, tmp_path):
    folders = {name: tmp_path / name for name in ["purged", "released"]}
    for name, folder in folders.items():
        folder.mkdir()
        (folder / "scan.png").write_text("a scan")
        api.send("POST", "/volumes", {"on": ["main", "default", name], "location": folder.as_uri()})
        api.send("DELETE", "/objects", {"on": ["main", "default", name]})
    boss.visit("dropped")
    assert boss.serious_violations() == []
    for name, action in [("purged", "Purge"), ("released", "Release")]:
        row = boss.main.get_by_role("row", name=f"main.default.{name}")
        expect(row).to_contain_text(str(folders[name]))
        boss.press(action, row)
        boss.press(action, boss.dialog)
        expect(row).to_have_count(0)
        expect(boss.dialog).to_be_hidden()
    assert [(folder / "scan.png").exists() for folder in folders.values()] == [False, True]


def test_an_undo_shows_the_names_that_go_back(boss, python, sample):
    python.create_table_as(Table("default", "before"), sample[:1])
    labelled = load_catalog("lake", **python.catalog.properties, **{"header.x-carbon-operation-id": "renaming"})
    labelled.rename_table("default.before", "default.after")
    boss.visit("operation/renaming")
    boss.press("Undo")
    expect(boss.dialog.get_by_role("row", name="main.default.after")).to_contain_text("renamed to main.default.before")
    boss.press("Undo", boss.dialog)
    expect(boss.toast()).to_have_text("Undid renaming.")
    assert python.catalog.table_exists("default.before")
