"""The page never acts on, or goes on showing, what is no longer there."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from pyiceberg.types import StringType


@pytest.fixture
def boss(tab, demo):
    """It does not follow the feed, as in the moment before a change reaches it."""
    explorer = tab(demo)
    explorer.cut_off_feed()
    explorer.page.goto(demo.settings().explorer_link)
    expect(explorer.item("main")).to_be_visible()
    return explorer


@pytest.mark.parametrize(
    ("button", "fields", "confirm"),
    [
        ("Drop", {}, "Drop"),
        ("Rename", {"Name": "other"}, "Rename"),
        ("Comment", {"Text": "Meant for the first"}, "Save"),
        ("Share", {"To the workspace": "partner"}, "Offer"),
        ("Tag t", {"Key": "first"}, "Set"),
        ("Grant", {"To": "visitor"}, None),
    ],
)
def test_nothing_is_done_to_a_table_that_has_taken_the_name(boss, api, duck, schema, button, fields, confirm):
    def state():
        # The size of DuckDB's table is worked out in the background.
        table = api.get("/objects", on=["main", schema, "t"]) | {"size_bytes": None}
        return table, api.get("/holders", on=["main", schema, "t"])

    duck.sql(f"CREATE TABLE lake.{schema}.t AS SELECT 1 AS old")
    boss.visit(f"o/main/{schema}/t?grants")
    duck.sql(f"DROP TABLE lake.{schema}.t; CREATE TABLE lake.{schema}.t AS SELECT 2 AS new")
    before, place = state(), boss.dialog if confirm else boss.section("Grants")

    if confirm:
        boss.press(button)
    for label, text in fields.items():
        place.get_by_label(label, exact=True).fill(text)
    boss.press(confirm or button, place)

    expect(place.get_by_role("alert")).to_contain_text("Another object has taken this name")
    assert state() == before
    boss.page.keyboard.press("Escape")
    boss.open(tab="Columns")
    expect(boss.toast()).to_contain_text("Another table has taken the name t")
    expect(boss.main.locator("td:first-child")).to_have_text(["new"])


def test_the_tree_shows_what_an_engine_has_made_and_dropped(boss, duck, schema):
    boss.visit(f"o/main/{schema}")
    boss.open("main", schema)
    expect(boss.item(schema)).to_contain_text("No datasets")
    duck.sql(f"CREATE TABLE lake.{schema}.made AS SELECT 1 AS n")
    boss.open("main", schema)
    expect(boss.item(schema).locator(".name")).to_have_text([schema, "made"])
    expect(boss.item(schema)).not_to_contain_text("No datasets")

    duck.sql(f"DROP TABLE lake.{schema}.made")
    boss.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(boss.item(schema)).to_contain_text("No datasets")


def test_search_results_and_the_sidebar_follow_a_change(boss, tab, demo, api, duck, schema):
    duck.sql(f"CREATE TABLE lake.{schema}.needle AS SELECT 1 AS n")
    results = boss.page.get_by_label("Search results")
    boss.page.get_by_label("Search", exact=True).fill("needle")
    results.get_by_role("link").click()
    boss.press("Drop")
    boss.press("Drop", boss.dialog)
    expect(results).to_contain_text("No match")

    deputy, theirs = api.create_principal("deputy"), tab(demo)
    theirs.sign_in(deputy)
    people = theirs.page.get_by_label("Pages").get_by_text("Principals and groups")
    expect(theirs.tree).to_contain_text("No catalogs")
    expect(people).to_be_hidden()
    api.grant(deputy, "admin", [])
    theirs.visit("shares")
    expect(people).to_be_visible()
    expect(theirs.page.get_by_label("Shares received")).to_contain_text("from partner")
    theirs.visit("o/main/partner")
    theirs.press("Drop")
    theirs.press("Drop", theirs.dialog)
    expect(theirs.page.get_by_label("Shares received")).to_contain_text("offered")


def test_a_quick_enter_opens_what_was_typed_last(boss):
    search, held = boss.page.get_by_label("Search", exact=True), []
    search.fill("customers")
    expect(boss.page.get_by_label("Search results").get_by_role("link").first).to_contain_text("customers")
    boss.page.route("**/search?q=daily*", lambda route: held.append(route), times=1)
    search.fill("daily")
    search.press("Enter")
    boss.page.wait_for_timeout(300)
    assert "customers" not in boss.page.url
    held[0].continue_()
    expect(boss.main.get_by_role("heading", level=1)).to_have_text("daily_revenue")


def test_back_closes_a_dialog(boss):
    boss.open("main", "shop", "customers")
    boss.press("Drop")
    expect(boss.dialog).to_be_visible()
    boss.page.go_back()
    expect(boss.main.get_by_role("heading", level=1)).to_have_text("shop")
    expect(boss.dialog).to_have_count(0)


def test_nothing_is_done_to_a_group_that_has_taken_the_name(boss, api):
    api.send("PUT", "/groups/crew", {"members": []})
    boss.visit("principal/group%3Acrew")
    api.send("DELETE", "/groups/crew", None)
    new = api.send("PUT", "/groups/crew", {"members": ["engineer"]})
    boss.main.get_by_label("New member").fill("visitor")
    boss.press("Add")
    expect(boss.main.get_by_role("alert")).to_contain_text("has taken this name")
    for button in ["Disable", "Drop"]:
        boss.press(button)
        boss.press(button, boss.dialog)
        expect(boss.dialog.get_by_role("alert")).to_contain_text("has taken this name")
        boss.press("Cancel", boss.dialog)
    assert new in api.get("/groups")["groups"]


def test_no_tag_is_changed_on_another_column_or_with_another_value(boss, api, python, schema, sample):
    table, on = python.catalog.create_table((schema, "t"), sample.schema), ["main", schema, "t"]
    api.send("PUT", "/tags", {"on": on, "key": "tier", "value": "bronze"})
    boss.visit(f"o/main/{schema}/t")
    api.send("PUT", "/tags", {"on": on, "key": "tier", "value": "gold"})
    with table.update_schema() as update:
        update.rename_column("carrier", "old")
    with table.update_schema() as update:
        update.add_column("carrier", StringType())

    boss.press("Remove the tag tier=bronze")
    expect(boss.toast()).to_contain_text("The tag is tier=gold now")
    boss.press("Tag carrier")
    boss.dialog.get_by_label("Key").fill("pii")
    boss.press("Set", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("Another column has taken this name")
    assert api.get("/tags", on=on)["tags"] == [{"on": on, "key": "tier", "value": "gold"}]


def test_what_has_gone_leaves_the_page_and_a_refused_rename_says_why(boss, api, schema):
    # Any sooner, and a refresh of the tree may take the item away before it is renamed.
    def replace_it_first(route):
        api.send("DELETE", "/objects", {"on": ["main", schema]})
        api.send("POST", "/objects", {"on": ["main", schema]})
        route.continue_()

    boss.open("main", schema)
    boss.page.route("**/objects", replace_it_first, times=1)
    boss.page.keyboard.press("F2")
    boss.page.get_by_label("New name").fill("other")
    boss.page.keyboard.press("Enter")
    expect(boss.toast()).to_contain_text("Another object has taken this name")

    boss.open("main", schema)
    boss.settle()
    api.send("DELETE", "/objects", {"on": ["main", schema]})
    boss.open(tab="Rules")
    expect(boss.main.get_by_role("button")).to_have_text(["Try again"])
    expect(boss.item(schema)).to_have_count(0)


def test_the_page_follows_ones_own_grants_and_marks_one_that_has_ended(tab, demo, api, duck, schema):
    duck.sql(f"CREATE TABLE lake.{schema}.t AS SELECT 1 AS n")
    steward, theirs = api.create_principal("steward"), tab(demo)
    api.grant(steward, "MANAGE", ["main", schema, "t"])
    theirs.sign_in(steward)
    theirs.visit(f"o/main/{schema}/t?grants")
    expect(theirs.main).to_contain_text("To read it, you need")
    end = (datetime.now(UTC) + timedelta(seconds=15)).isoformat()
    api.send(
        "POST",
        "/grants",
        {"principal": "visitor", "privilege": "viewer", "on": ["main", schema, "t"], "expires_at": end},
    )
    theirs.main.get_by_label("To", exact=True).fill("steward")
    theirs.press("Grant")
    expect(theirs.main).not_to_contain_text("To read it, you need")
    expect(theirs.section("Who can").get_by_role("row", name="visitor")).to_contain_text("ended")

    theirs.press("Revoke", theirs.section("Grants").get_by_role("row", name="steward MANAGE"))
    theirs.press("Revoke", theirs.dialog)
    expect(theirs.main).to_contain_text("Seeing and changing others' grants takes MANAGE")
    expect(theirs.main.get_by_role("button", name="Comment")).to_have_count(0)
