"""An open view follows the feed, and the user's place and work survive that."""

import pytest
from playwright.sync_api import expect


def test_history_and_contents_show_an_engines_write_by_themselves(boss, duck, t, schema):
    boss.visit(f"o/main/{schema}/t?history")
    duck.sql(f"INSERT INTO lake.{schema}.t VALUES (100)")
    expect(boss.main.locator("td[data-label=Rows]")).to_have_text(["101", "100"])
    expect(boss.main.locator(".facts")).to_contain_text("Rows101")

    boss.visit(f"o/main/{schema}")
    duck.sql(f"CREATE TABLE lake.{schema}.u AS SELECT 1 AS n")
    expect(boss.main.locator("td:first-child")).to_have_text(["t", "u"])


def test_a_return_to_the_window_brings_the_open_tab_up_to_date(boss, api, t, schema):
    boss.visit(f"o/main/{schema}/t?rules")
    api.send("PUT", f"/rules/{schema}", {"on": t, "kind": "frozen"})
    boss.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(boss.main.get_by_role("row", name=schema)).to_contain_text("frozen")


def test_what_is_being_typed_stays_and_the_news_is_offered(boss, api, duck, t, schema):
    api.send("PUT", f"/rules/{schema}", {"on": t, "kind": "expect", "check": "not-null", "column": "n"})
    boss.visit(f"o/main/{schema}/t?quality")
    boss.main.get_by_label("Branch or tag").fill("half-typ")
    duck.sql(f"INSERT INTO lake.{schema}.t VALUES (100)")

    expect(boss.main).to_contain_text("This has changed since it was drawn")
    expect(boss.main.get_by_label("Branch or tag")).to_have_value("half-typ")
    expect(boss.main.get_by_label("Branch or tag")).to_be_focused()
    boss.press("Show what is new")
    expect(boss.main).to_contain_text("101 rows")


@pytest.mark.parametrize(("button", "dialog"), [("Tag n", "Tag n"), ("Rename", "Rename table")])
def test_a_click_is_not_lost_to_news_that_comes_while_the_button_is_down(boss, duck, t, schema, button, dialog):
    boss.visit(f"o/main/{schema}/t")
    # News of the table's creation could otherwise come first, and hold up all later news until the button is up.
    boss.page.reload()
    expect(boss.main.locator(".facts")).to_contain_text("Rows100")
    boss.settle()
    boss.main.get_by_role("button", name=button, exact=True).hover()
    boss.page.mouse.down()
    with boss.page.expect_response(lambda response: "/objects?" in response.url):
        duck.sql(f"INSERT INTO lake.{schema}.t VALUES (100)")
    boss.page.wait_for_timeout(500)
    boss.page.mouse.up()

    expect(boss.page.get_by_role("dialog", name=dialog)).to_be_visible()


def test_a_tag_on_a_far_column_keeps_the_place_and_the_focus(boss, duck, schema):
    duck.sql(f"CREATE TABLE lake.{schema}.wide AS SELECT {', '.join(f'1 AS c{n}' for n in range(1, 81))}")
    boss.visit(f"o/main/{schema}/wide")
    boss.press("Tag c60")
    column = boss.main.get_by_text("c60", exact=True)
    top = column.bounding_box()["y"]

    # An offer of news comes and goes above the columns, and must not move them either.
    boss.page.keyboard.press("Escape")
    duck.sql(f"INSERT INTO lake.{schema}.wide (c1) VALUES (2)")
    expect(boss.main).to_contain_text("This has changed since it was drawn")
    assert column.bounding_box()["y"] == pytest.approx(top, abs=20)

    boss.press("Tag c60")
    boss.dialog.get_by_label("Key").fill("pii")
    boss.press("Set", boss.dialog)

    expect(boss.main.get_by_role("button", name="pii", exact=True)).to_be_in_viewport()
    expect(boss.main.get_by_role("button", name="Tag c60", exact=True)).to_be_focused()
    assert column.bounding_box()["y"] == pytest.approx(top, abs=20)
    assert boss.main.evaluate("main => main.scrollTop") > 1000


def test_a_forms_error_comes_into_view_on_a_phone(tab, demo, t, schema):
    phone = tab(demo, width=360)
    phone.sign_in(demo.admin)
    phone.visit(f"o/main/{schema}/t?grants")
    phone.main.get_by_label("To", exact=True).fill("nobody")
    phone.section("Grants").get_by_role("button", name="Grant").evaluate("button => button.scrollIntoView(false)")
    phone.press("Grant")
    expect(phone.section("Grants").get_by_role("alert")).to_contain_text("does not exist")
    expect(phone.section("Grants").get_by_role("alert")).to_be_in_viewport(ratio=0.9)
