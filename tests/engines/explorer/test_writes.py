"""Rules, quality, samples, changes, webhooks and undo, in the explorer."""

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from support.admin import Admin
from support.browser import Explorer, run_chromium
from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway

NOWHERE = "http://127.0.0.1:1"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with run_gateway(tmp_path_factory.mktemp("own"), None, {"ICEFRONT__WEBHOOKS__ALLOW": f"['{NOWHERE}']"}) as gateway:
        yield gateway


@pytest.fixture
def writer(own):
    return PyIceberg(own.settings())


@pytest.fixture
def trips(writer, unused_name, sample):
    table = Table("default", unused_name)
    writer.create_table_as(table, sample[:100])
    return table


@pytest.fixture
def boss(own, trips):
    with run_chromium() as browser:
        explorer = Explorer(browser, own.uri)
        explorer.sign_in(own.admin)
        explorer.open("main", *trips)
        yield explorer
        assert explorer.faults == []


def test_a_rule_is_set_stops_a_write_and_is_removed(boss, writer, trips, sample):
    boss.open(tab="Rules")
    expect(boss.main.get_by_label("Branch or tag")).to_be_hidden()
    boss.main.get_by_label("Name").fill("<b>hold/on</b>")
    boss.main.get_by_label("Kind").select_option("protected-ref")
    boss.press("Set")
    expect(boss.main.get_by_role("row", name="<b>hold/on</b>")).to_contain_text("protected-ref main")
    with pytest.raises(Exception, match="hold/on"):
        writer.append(trips, sample)

    boss.press("Remove")
    boss.press("Remove", boss.dialog)
    expect(boss.main).to_contain_text("No rules")
    writer.append(trips, sample)


def test_a_change_leads_to_its_operation_and_an_undo_asks_before_it_discards(own, boss, writer, trips, sample):
    for label, rows in [("bad-run", sample[100:300]), ("good-run", sample[300:301])]:
        writer.catalog.load_table(trips).append(rows, {"carbon.operation-id": label})
    boss.open(tab="Changes")
    expect(boss.main.locator("td:nth-child(2)")).to_have_text(["commit", "commit", "create"])
    boss.main.get_by_role("link", name="bad-run").click()

    boss.press("Undo")
    boss.press("Undo", boss.dialog)
    assert writer.read(trips).num_rows == 301
    boss.dialog.get_by_label("Also discard what was committed on top, by admin (good-run)").check()
    boss.press("Undo", boss.dialog)
    expect(boss.main).to_contain_text("undo bad-run")
    assert writer.read(trips).num_rows == 100

    boss.press("Undo")
    boss.press("Undo", boss.dialog)
    expect(boss.main).to_contain_text("undo undo-")
    assert writer.read(trips).num_rows == 301
    assert len(Admin(own.uri, own.admin).get("/changes", on=["main", *trips])["changes"]) == 5


def test_a_webhook_shows_its_secret_once_and_then_why_it_fails(own, boss, writer, trips, sample):
    boss.open(tab="Changes")
    boss.press("Add a webhook")
    boss.dialog.get_by_label("Name").fill("scheduler")
    boss.dialog.get_by_label("Address").fill("http://127.0.0.1:2/hook")
    boss.press("Add", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("webhooks.allow")
    boss.dialog.get_by_label("Address").fill(f"{NOWHERE}/hook")
    boss.press("Add", boss.dialog)
    expect(boss.secrets).to_contain_text("whsec_")

    writer.append(trips, sample)
    api = Admin(own.uri, own.admin)
    for _ in range(300):
        if api.get("/webhooks")["webhooks"][0]["failures"]:
            break
        boss.page.wait_for_timeout(100)
    boss.page.get_by_role("link", name="Webhooks").click()
    expect(boss.main.get_by_role("row", name="scheduler")).to_contain_text("failingIt did not answer")
    boss.press("Remove")
    boss.press("Remove", boss.dialog)
    expect(boss.main).to_contain_text("No webhooks")
    expect(boss.secrets).to_contain_text("whsec_")


def test_a_webhook_that_has_taken_the_name_is_not_removed(own, boss):
    api = Admin(own.uri, own.admin)
    api.send("PUT", "/webhooks/nightly", {"url": f"{NOWHERE}/first"})
    boss.visit("webhooks")
    api.send("DELETE", "/webhooks/nightly", None)
    api.send("PUT", "/webhooks/nightly", {"url": f"{NOWHERE}/second"})
    boss.press("Remove")
    boss.press("Remove", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("has taken this name")
    assert [one["url"] for one in api.get("/webhooks")["webhooks"]] == [f"{NOWHERE}/second"]
    api.send("DELETE", "/webhooks/nightly", None)


def test_no_secret_is_promised_for_a_webhook_that_was_made_meanwhile(own, boss):
    api = Admin(own.uri, own.admin)

    def make_it_first(route):
        api.send("PUT", "/webhooks/twice", {"url": f"{NOWHERE}/first"})
        route.continue_()

    boss.page.route("**/webhooks/twice", make_it_first, times=1)
    boss.open(tab="Changes")
    boss.press("Add a webhook")
    boss.dialog.get_by_label("Name").fill("twice")
    boss.dialog.get_by_label("Address").fill(f"{NOWHERE}/second")
    boss.press("Add", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("keeps its secret")
    api.send("DELETE", "/webhooks/twice", None)


def test_an_expectation_is_set_and_its_results_show(boss, writer, trips, sample):
    boss.open(tab="Rules")
    boss.main.get_by_label("Name").fill("late")
    boss.main.get_by_label("Kind").select_option("expect")
    boss.main.get_by_label("Check").select_option("between")
    boss.main.get_by_label("Column").fill("id")
    boss.main.get_by_label("At most").fill("150")
    boss.press("Set")
    expect(boss.main.get_by_role("row", name="late")).to_contain_text("expect between id ..150")
    with pytest.raises(Exception, match="late"):
        writer.append(trips, sample[100:200])

    boss.open(tab="Quality")
    expect(boss.main.get_by_role("row", name="between id")).to_contain_text("passed")
    expect(boss.main.get_by_role("row", name="rejected")).to_contain_text("late: values of id up to 199")


def test_a_sample_shows_its_rows_as_text(boss, writer, trips):
    writer.overwrite(trips, pa.table({"id": [7], "carrier": ["<img src=x>"]}))
    boss.open(tab="Sample")
    expect(boss.main.get_by_role("cell")).to_have_text(["7", "<img src=x>", "null", "null", "null"])
