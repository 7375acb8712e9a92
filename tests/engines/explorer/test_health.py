"""Usage and maintenance, in the explorer."""

import pytest
from playwright.sync_api import expect

from support.admin import Admin
from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway
from support.jobs import AT_ONCE, eventually, usage

HOSTILE = "<img src=x>"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, sample):
    """It has a table of twelve small files, and one of a single larger file."""
    with run_gateway(tmp_path_factory.mktemp("own"), None, AT_ONCE) as gateway:
        python, admin = PyIceberg(gateway.settings()), Admin(gateway.uri, gateway.admin)
        for name, files, rows in [(HOSTILE, 12, 5), ("whole", 1, 1000)]:
            python.create_table(Table("default", name), sample.schema)
            for _ in range(files):
                python.append(Table("default", name), sample[:rows])
        eventually(lambda: [one["data_files"] for one in admin.get("/usage", sort="object")["tables"]] == [12, 1])
        yield gateway


def test_usage_is_sorted_by_a_click_on_a_heading(boss):
    boss.visit("usage")
    names = boss.main.get_by_role("link")
    expect(boss.main.get_by_role("row", name=HOSTILE)).to_contain_text("Compact 12 data files into 1.")

    boss.press("Rows")
    expect(names).to_contain_text(["whole", HOSTILE])
    expect(boss.main.get_by_role("columnheader", name="Rows")).to_have_attribute("aria-sort", "descending")

    boss.page.keyboard.press("Enter")
    expect(names).to_contain_text([HOSTILE, "whole"])
    expect(boss.main.get_by_role("columnheader", name="Rows")).to_have_attribute("aria-sort", "ascending")
    assert boss.serious_violations() == []


def test_a_reader_sees_a_table_s_health_and_no_button(tab, demo, api):
    reader = api.create_principal("reader")
    api.grant(reader, "viewer", ["main", "default", "whole"])
    explorer = tab(demo)
    explorer.sign_in(reader)

    explorer.open("main", "default", "whole", tab="Health")

    expect(explorer.main).to_contain_text("It needs nothing")
    expect(explorer.main.get_by_role("tabpanel").get_by_role("button")).to_have_count(0)


def test_a_setting_on_a_schema_is_made_changed_and_removed(boss, api, unused_name):
    on = ["main", unused_name]
    api.send("POST", "/objects", {"on": on})
    boss.page.reload()
    boss.open(*on, tab="Health")

    boss.press("Keep healthy")
    boss.dialog.get_by_label("Keep snapshots for").fill("soon")
    boss.press("Save", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("is a length of time")
    boss.dialog.get_by_label("Keep snapshots for").fill("3days")
    boss.press("Save", boss.dialog)
    expect(boss.main).to_contain_text("It keeps snapshots for 3days, and at least 20 of them. It reports orphan")

    boss.press("Change the setting")
    boss.dialog.get_by_label("Orphan files").select_option("delete")
    boss.press("Save", boss.dialog)
    expect(boss.main).to_contain_text("It deletes orphan files")
    assert api.get("/maintenance", on=on)["setting"]["keep"] == "3days"

    boss.press("Remove the setting")
    boss.press("Remove", boss.dialog)
    expect(boss.main).to_contain_text("No setting reaches here")


def test_the_button_shows_a_plan_and_then_what_the_job_did(boss, api):
    on = ["main", "default", HOSTILE]
    boss.open(*on, tab="Health")
    expect(boss.main.get_by_role("img", name="12 of <16K")).to_be_visible()
    assert boss.serious_violations() == []

    boss.press("Maintain now")
    expect(boss.dialog).to_contain_text("Compact 12 data files")
    assert api.get("/jobs", on=on)["jobs"] == []
    boss.press("Start", boss.dialog)

    expect(boss.main.get_by_role("row", name="done")).to_contain_text("Compacted 12 data files", timeout=60_000)
    eventually(lambda: usage(api, on)["data_files"] == 1)
    boss.open(tab="Health")
    expect(boss.main.get_by_role("img", name="1 of <16K")).to_be_visible()
