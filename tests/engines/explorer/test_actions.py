"""An action says what it reaches before it is done, and what happened after. What can be made can be changed."""

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from support.admin import Admin
from support.gateway import run_gateway
from support.jobs import eventually
from support.receiver import run_receiver


@pytest.fixture(scope="module")
def receiver():
    with run_receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def demo(tmp_path_factory, receiver):
    variables = {"ICEFRONT__WEBHOOKS__ALLOW": f"['{receiver.uri}']"}
    with run_gateway(tmp_path_factory.mktemp("demo"), None, variables) as gateway:
        yield gateway


def append(python, t, label):
    python.catalog.load_table(tuple(t[1:])).append(pa.table({"n": [1]}), {"carbon.operation-id": label})


def lose_answer(route):
    route.fetch()
    route.abort()


def test_an_undone_operation_says_so_and_cannot_take_a_later_write_away(boss, api, python, t, schema):
    append(python, t, f"bad-{schema}")
    undo = api.send("POST", f"/operations/bad-{schema}/undo", {})["id"]
    append(python, t, f"good-{schema}")

    boss.visit(f"operation/bad-{schema}")
    expect(boss.main).to_contain_text(f"Undone by {undo}")
    expect(boss.main.get_by_role("button", name="Undo")).to_have_count(0)


def test_an_undo_whose_answer_was_lost_has_worked_when_it_is_pressed_again(boss, python, t, schema):
    append(python, t, schema)
    boss.visit(f"operation/{schema}")
    boss.press("Undo")
    expect(boss.dialog).to_be_visible()
    boss.page.route("**/undo", lose_answer, times=1)
    boss.press("Undo", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("may or may not have been done")

    boss.press("Undo", boss.dialog)
    expect(boss.toast()).to_have_text(f"Undid {schema}.")
    expect(boss.main).to_contain_text(f"undo {schema}")


def test_a_stored_grant_is_a_success_though_the_reload_fails(boss, api, t, schema):
    api.create_principal(schema)
    boss.visit(f"o/main/{schema}/t?grants")
    boss.page.route("**/grants?*", lambda route: route.abort())
    boss.main.get_by_label("To", exact=True).fill(schema)
    boss.press("Grant")
    expect(boss.toast()).to_have_text(f"Granted viewer to {schema}.")


def test_an_undrop_says_whether_grants_come_back(boss, api, duck, t, schema):
    api.send("PATCH", "/objects", {"on": t[:2], "properties": {"icefront.rebuilds": "keep"}})
    api.grant(api.create_principal(schema), "viewer", t)
    duck.sql(f"DROP TABLE lake.{schema}.t; CREATE TABLE lake.{schema}.t AS SELECT 1 AS n; DROP TABLE lake.{schema}.t")

    boss.visit("dropped")
    rows = boss.main.get_by_role("row", name=schema)
    for row, promise in [(rows.first, "with its grant."), (rows.last, "with no grant of its own")]:
        boss.press("Undrop", row)
        expect(boss.dialog).to_contain_text(promise)
        boss.press("Cancel", boss.dialog)


def test_a_schemas_rule_is_changed_in_place_and_its_removal_names_its_reach(boss, api, t, schema):
    rule = {"on": t[:2], "kind": "expect", "check": "between", "column": "n", "min": "0", "except": ["admin"]}
    api.send("PUT", f"/rules/{schema}", rule | {"mode": "warn"})
    (before,) = api.get("/rules", on=t)["rules"]
    boss.visit(f"o/main/{schema}/t?rules")
    boss.press("Change")
    boss.dialog.get_by_label("Mode").select_option("refuse")
    boss.press("Save", boss.dialog)
    expect(boss.main.locator("td[data-label=Mode]")).to_have_text("refuse")
    assert api.get("/rules", on=t)["rules"] == [before | {"mode": "refuse"}]

    boss.press("Remove")
    expect(boss.dialog).to_contain_text(f"every table in the schema main.{schema}")


def test_a_tags_value_a_grants_end_and_a_principals_mark_can_be_changed(boss, api, t, schema):
    api.grant(api.create_principal(schema), "viewer", t)
    api.send("PUT", "/tags", {"on": t, "key": "tier", "value": "bronze"})
    boss.visit(f"o/main/{schema}/t?grants")
    for button, label, text in [("Change the tag tier=bronze", "Value", "gold"), ("Set the end", "it lasts", "2h")]:
        boss.press(button)
        boss.dialog.get_by_label(label).fill(text)
        boss.press("Save", boss.dialog)
        expect(boss.dialog).to_have_count(0)
    boss.visit(f"principal/{schema}")
    boss.press("Operations")
    boss.dialog.get_by_role("checkbox").check()
    boss.press("Save", boss.dialog)

    expect(boss.main).to_contain_text("Reads and writesonly under an open operation")
    assert [tag["value"] for tag in api.get("/tags", on=t)["tags"]] == ["gold"]
    assert [grant["principal"] for grant in api.get("/grants", on=t)["grants"] if grant.get("expires_at")] == [schema]


def test_a_webhook_on_a_table_that_one_cannot_read_is_refused(tab, demo, api, receiver, t, schema):
    visitor, theirs = api.create_principal(schema), tab(demo)
    api.grant(visitor, "BROWSE", t)
    theirs.sign_in(visitor)
    theirs.visit(f"o/main/{schema}/t?changes")
    theirs.press("Add a webhook")
    theirs.dialog.get_by_label("Name").fill(schema)
    theirs.dialog.get_by_label("Address").fill(receiver.uri)
    theirs.press("Add", theirs.dialog)
    expect(theirs.dialog.get_by_role("alert")).to_contain_text("TABLE_READ_DATA")


@pytest.mark.parametrize(("status", "state"), [(503, "Next try"), (410, "stopped")])
def test_a_webhook_follows_a_rename_heeds_its_receiver_and_is_retried(boss, api, receiver, t, schema, status, state):
    def webhook():
        return next(one for one in api.get("/webhooks")["webhooks"] if one["name"] == schema)

    receiver.answer_with(status, {"Retry-After": "3600"})
    api.send("PUT", f"/webhooks/{schema}", {"url": receiver.uri, "on": t})
    api.send("PATCH", "/objects", {"on": t, "name": "renamed"})
    eventually(lambda: webhook()["failures"])
    boss.visit("webhooks")
    row = boss.main.get_by_role("row", name=schema)
    expect(row).to_contain_text(state)
    expect(row.get_by_role("link")).to_have_text(f"main.{schema}.renamed")
    boss.page.wait_for_timeout(1500)
    assert webhook()["failures"] == 1

    receiver.answer_with(200)
    boss.press("Retry now", row)
    eventually(lambda: webhook()["last_delivery"])
    boss.press("Change", row)
    boss.dialog.get_by_label("Address").fill(f"{receiver.uri}/new")
    boss.press("Save", boss.dialog)
    expect(row).to_contain_text(f"{receiver.uri}/new")


def test_an_offer_that_was_accepted_meanwhile_is_not_declined(tab, demo, api, t, schema):
    admin, theirs = demo.create_workspace(schema), tab(demo)
    colleague = Admin(demo.uri, admin, schema)
    offer = api.send("POST", "/shares", {"on": t, "to": schema})
    theirs.sign_in(admin, schema)
    theirs.visit("shares")
    theirs.press("Decline")
    colleague.send("POST", f"/shares/{offer['id']}/accept", {"as": ["main", "inbox"]})
    theirs.press("Decline", theirs.dialog)

    expect(theirs.dialog.get_by_role("alert")).to_contain_text("has been accepted meanwhile")
    assert [share["status"] for share in colleague.get("/shares")["received"]] == ["accepted"]
