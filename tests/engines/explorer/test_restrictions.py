"""Restrictions, in the explorer."""

from playwright.sync_api import expect


def test_a_manager_sees_the_demos_customers_as_its_restricted_analyst_would(boss):
    boss.open("main", "shop", "customers", tab="Restrictions")
    expect(boss.main.get_by_role("row", name="eu-customers")).to_contain_text("country IN ('DE', 'FR') to eu-analyst")

    boss.main.get_by_label("Principal or group").fill("eu-analyst")
    boss.press("Show")

    sample = boss.main.locator(".sample")
    expect(sample.get_by_role("row")).to_have_count(21)
    assert [hidden for hidden in ["JP", "NZ", "example.com"] if hidden in sample.inner_text()] == []


def test_a_restriction_is_made_changed_and_removed_and_its_reader_is_told(boss, tab, demo, api):
    reader = api.create_principal("reader")
    api.grant(reader, "viewer", ["main", "shop", "orders"])
    boss.open("main", "shop", "orders", tab="Restrictions")
    boss.press("New restriction")
    boss.dialog.get_by_label("Name", exact=True).fill("small")
    boss.press("Add a filter", boss.dialog)
    boss.dialog.get_by_label("Give").fill("reader")
    boss.dialog.get_by_label("The rows where").fill("id < 'three'")
    boss.press("Add a mask", boss.dialog)
    boss.dialog.get_by_label("Column or tag").fill("total")
    boss.press("Save", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("a number without quotes")
    boss.dialog.get_by_label("The rows where").fill("id < 3")
    boss.press("Save", boss.dialog)
    expect(boss.page.get_by_role("dialog", name="is set")).to_contain_text("can no longer write")
    boss.press("Close", boss.dialog)

    boss.press("Change")
    boss.dialog.get_by_label("The rows where").fill("id < 2")
    boss.press("Save", boss.dialog)
    boss.press("Close", boss.dialog)
    theirs = tab(demo)
    theirs.sign_in(reader)
    theirs.open("main", "shop", "orders", tab="Sample")
    expect(theirs.main).to_contain_text("You are restricted on this table")
    expect(theirs.main.get_by_role("columnheader")).to_have_text(["id", "customer_id", "day"])
    expect(theirs.main.get_by_role("row")).to_have_count(3)

    boss.press("Remove")
    boss.press("Remove", boss.dialog)
    expect(boss.main).to_contain_text("No restrictions")
