"""The tree, the tabs of an object, and the other pages."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import Error, expect

from support.admin import Admin, log_in
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway
from support.settings import Settings

MARKUP = '<img src=x onerror=alert(1)><b>"it\'s" 100%?#&amp;</b>'


def test_from_a_new_schema_to_a_second_user_who_sees_one_table(boss, tab, demo, api, duck):
    boss.tree.get_by_title("New schema in main (+)").click()
    boss.page.get_by_label("New schema", exact=True).fill("travel")
    boss.page.keyboard.press("Enter")
    expect(boss.main).to_contain_text("No tables, views or volumes")
    duck.sql("CREATE TABLE lake.travel.trips AS FROM range(1234); CREATE TABLE lake.travel.wages AS SELECT 1 AS n")
    (snapshot,) = duck.sql("FROM iceberg_snapshots(lake.travel.trips)")["snapshot_id"].to_pylist()
    second = api.create_principal("second")

    boss.page.reload()
    boss.open("main", "travel", "trips", tab="History")
    expect(boss.main.get_by_role("row").nth(1)).to_have_text(
        re.compile(rf"^{snapshot} .*1,234admin.*duckdb.*committed$", re.I)
    )
    boss.open(tab="Grants")
    boss.main.get_by_label("To", exact=True).fill("second")
    boss.press("Grant")
    expect(boss.section("Who can").get_by_role("row", name="second")).to_contain_text(
        "has a grant of viewer on main.travel.trips"
    )

    other = tab(demo)
    other.sign_in(second)
    other.open("main", "travel", "trips")
    expect(other.tree.locator(".name")).to_have_text(["demo", "main", "travel", "trips"])
    other.page.get_by_label("Search", exact=True).fill("wages")
    expect(other.page.get_by_label("Search results")).to_contain_text("No match")

    boss.press("Revoke")
    boss.press("Revoke", boss.dialog)
    expect(boss.main.get_by_role("row", name="second")).to_have_count(0)
    other.page.reload()
    expect(other.main.get_by_role("alert")).to_contain_text("does not exist")


def test_a_browser_sees_columns_and_is_told_what_to_ask_for(tab, demo, api):
    principal = api.create_principal("curious one")
    api.grant(principal, "BROWSE", ["main", "shop"])
    explorer = tab(demo)
    explorer.page.goto(f"{demo.uri}/ui/")
    explorer.press("Use a token")
    explorer.page.get_by_label("Workspace").fill("demo")
    explorer.page.get_by_label("Token").fill(log_in(demo.uri, principal))
    explorer.press("Sign in")

    explorer.open("main", "shop", "orders")

    expect(explorer.main.locator("td:first-child")).to_have_text(["id", "customer_id", "day", "total"])
    note = explorer.main.get_by_role("note")
    expect(note).to_contain_text("Ask its owner, engineer,")
    expect(note.locator("pre")).to_have_text("icefront grant 'curious one' TABLE_READ_DATA main.shop.orders")
    expect(explorer.main).not_to_contain_text("1,050")
    expect(explorer.main.get_by_role("button", name="Drop")).to_have_count(0)

    api.send("PATCH", "/principals/curious one", {"disabled": True})
    explorer.open(tab="Lineage")
    expect(explorer.main.get_by_role("alert").first).to_contain_text("You have been signed out")


def test_names_and_comments_stay_text(boss, demo, api, sample):
    api.send("POST", "/objects", {"on": ["main", MARKUP], "comment": MARKUP})
    api.grant(api.create_principal(MARKUP), "viewer", ["main", MARKUP])
    with closing(PyIceberg(demo.settings())) as pyiceberg:
        rows = sample.select([0]).rename_columns([MARKUP])
        table = pyiceberg.catalog.create_table((MARKUP, MARKUP), rows.schema, properties={"comment": MARKUP})
        api.send("POST", "/operations", {"targets": [["main", MARKUP, MARKUP]], "inputs": [["connection/crm"]]})
        table.append(rows, {"engine-name": MARKUP})

    boss.open("main", MARKUP)
    boss.main.get_by_role("link", name=MARKUP).click()
    expect(boss.main.get_by_label("Breadcrumb").get_by_role("listitem")).to_have_text(["demo", "main", MARKUP, MARKUP])
    expect(boss.main.locator(".comment")).to_have_text(MARKUP)
    for name in ["Columns", "History", "Grants", "Lineage", "Connect"]:
        boss.open(tab=name)
        expect(boss.main.get_by_role("tabpanel")).to_contain_text("<img src=x onerror=alert(1)><b>")
        expect(boss.page.locator("b, img:not(header img)")).to_have_count(0)

    settings, query, code, scan, *_ = (
        text.replace("YOUR_CLIENT_SECRET", demo.admin.client_secret)
        for text in boss.main.locator("pre").all_inner_texts()
    )
    with closing(DuckDB(Settings(f"-- DuckDB\n{settings}"))) as duckdb:
        assert duckdb.sql(query).to_pylist() == rows[:10].to_pylist()
    exec(f"{code}\n{scan}", pasted := {})
    assert pasted["rows"].to_pylist() == rows[:10].to_pylist()


def test_the_policy_stops_markup_and_inline_scripts(boss):
    for attempt in ["document.body.innerHTML = '<b>'", "document.createElement('script').text = '1'"]:
        with pytest.raises(Error, match="Trusted"):
            boss.page.evaluate(attempt)
    boss.page.wait_for_timeout(200)
    assert len(boss.faults) == 2
    boss.faults.clear()


def test_the_demo_has_real_tables_with_exact_ids_and_lineage(boss, duck):
    query = "FROM iceberg_snapshots(lake.shop.orders) ORDER BY sequence_number DESC"
    ids = duck.sql(query)["snapshot_id"].to_pylist()
    assert any(int(float(id_)) != id_ for id_ in ids), "a JavaScript number would hold all of these"
    by_country = """
        SELECT country, round(sum(total * (1 + rate)), 2) AS gross FROM lake.shop.orders o
        JOIN lake.shop.customers c ON c.id = o.customer_id JOIN lake.partner.tax_rates USING (country) GROUP BY 1
    """
    reported = "SELECT country, gross FROM lake.reports.revenue_by_country"
    assert dict(zip(*duck.sql(reported).to_pydict().values(), strict=True)) == pytest.approx(
        dict(zip(*duck.sql(by_country).to_pydict().values(), strict=True))
    )

    boss.open("main", "shop", "orders", tab="History")
    expect(boss.main.locator("td:first-child code")).to_have_text([str(id_) for id_ in ids])
    expect(boss.main.get_by_role("row").nth(1)).to_contain_text("engineerload-orders:day-7")
    expect(boss.main.get_by_role("img", name="From 120 to 1,050 rows")).to_be_visible()
    boss.open(tab="Recent access")
    expect(boss.main.get_by_role("row", name=re.compile("visitor.*denied"))).to_be_visible()
    boss.open(tab="Lineage")
    boss.main.get_by_role("group", name="Lineage").locator("a", has_text="revenue_by_country").click()
    expect(boss.main.get_by_role("row", name="main.partner.tax_rates")).to_be_visible()


def test_the_keyboard_alone_creates_renames_and_searches(boss, api):
    keys, title = boss.page.keyboard, boss.main.get_by_role("heading", level=1)
    for key in ["/", "ArrowDown", "End", "ArrowRight"]:
        keys.press(key)
    expect(boss.item("sandbox")).to_contain_text("No schemas")

    keys.press("+")
    expect(boss.page.get_by_label("New schema", exact=True)).to_be_focused()
    keys.type("information_schema\n")
    expect(boss.tree.get_by_role("alert")).to_contain_text("reserved")
    keys.press("ControlOrMeta+a")
    keys.type("drafts\n")
    expect(boss.item("drafts")).to_be_focused()
    keys.press("F2")
    keys.type("Notes\n")
    expect(title).to_have_text("Notes")
    expect(boss.item("Notes")).to_be_focused()
    assert [one["name"] for one in api.get("/children", on="sandbox")["objects"]] == ["Notes"]

    keys.type("/SHOP.cust")
    expect(boss.page.get_by_label("Search results").get_by_role("link")).to_have_count(1)
    keys.press("Enter")
    expect(title).to_have_text("customers")
    boss.main.get_by_role("tab", name="Columns").press("ArrowRight")
    expect(boss.main).to_contain_text("40 rows from the newest files")


def test_undrop_unsettled_commits_and_a_failure(boss, demo):
    pages = boss.page.get_by_label("Pages")
    pages.get_by_text("Dropped tables").click()
    boss.press("Undrop")
    boss.dialog.get_by_label("Name").fill("orders")
    boss.press("Undrop", boss.dialog)
    expect(boss.dialog.get_by_role("alert")).to_contain_text("already exists")
    boss.dialog.get_by_label("Name").fill("restored")
    boss.press("Undrop", boss.dialog)
    expect(boss.item("restored")).to_have_attribute("aria-selected", "true")

    pages.get_by_text("Unsettled commits").click()
    expect(boss.main).to_contain_text("Every commit is settled")
    with closing(sqlite3.connect(demo.data / "index.sqlite", timeout=30)) as index, index:
        # As a replica leaves it that died with time still to run.
        reopen = "SET status = 'pending', settled_at = NULL, deadline = deadline + 3600000"
        query = f"UPDATE dataset_transactions {reopen} WHERE operation_id = 'sum-revenue:day-1' RETURNING evidence"
        ((evidence,),) = index.execute(query).fetchall()
    boss.page.route("**/ledger?*", lambda route: route.abort(), times=1)
    boss.press("Refresh")
    expect(boss.main.get_by_role("alert")).to_contain_text("icefront did not answer")
    boss.press("Try again")
    expect(boss.main.get_by_role("row").nth(1)).to_contain_text(f"{json.loads(evidence)['snapshots'][0]['id']}pending")


def test_a_share_is_offered_accepted_and_withdrawn(boss, tab, demo):
    theirs, recipient = tab(demo), demo.create_workspace("globex")
    boss.open("main", "reports")
    boss.press("Share")
    boss.dialog.get_by_label("To the workspace").fill("globex")
    boss.press("Offer", boss.dialog)
    expect(boss.main.get_by_role("row", name="globex")).to_contain_text("offered")

    theirs.sign_in(recipient, "globex")
    theirs.page.get_by_label("Shares received").get_by_text("from demo").click()
    theirs.press("Accept")
    theirs.press("Accept", theirs.dialog)
    expect(theirs.main.locator("td:first-child")).to_have_text(["daily_revenue", "revenue_by_country"])

    boss.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(boss.main.get_by_role("row", name="globex")).to_contain_text("accepted")
    boss.press("Withdraw")
    boss.press("Withdraw", boss.dialog)
    expect(boss.main.get_by_role("row", name="globex")).to_have_text(
        [re.compile("^reportsto globexmain.reportswithdrawn")]
    )
    theirs.page.reload()
    expect(theirs.main.get_by_role("alert")).to_contain_text("does not exist")


@pytest.mark.slow
def test_a_schema_of_100000_datasets_is_read_a_page_at_a_time(tab, tmp_path_factory):
    directory = tmp_path_factory.mktemp("large")
    with run_gateway(directory, None) as gateway:
        Admin(gateway.uri, gateway.admin).send("POST", "/objects", {"on": ["main", "default", "t000000"]})
    with closing(sqlite3.connect(gateway.data / "index.sqlite")) as index:
        index.executescript("""
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 99999)
            INSERT INTO datasets (id, workspace_id, catalog_id, schema_id, name, name_key, kind, owner_id, born_in,
                upstream_namespace, upstream_name, locations, state, pending, created_at)
            SELECT printf('%032x', n), workspace_id, catalog_id, schema_id, printf('t%06d', n),
                printf('t%06d', n), kind, owner_id, born_in, upstream_namespace, printf('ds_%032x', n), locations,
                state, pending, created_at FROM numbers, datasets
        """)
    (directory / "data" / "connection.json").unlink()

    with run_gateway(directory, None) as gateway:
        explorer, answers = tab(gateway), []
        explorer.page.on("response", lambda answer: answers.append(int(answer.headers.get("content-length", 0))))
        explorer.sign_in(gateway.admin)
        explorer.open("main", "default")
        explorer.tree.get_by_text("Show more").click()
        expect(explorer.item("default").locator(".name")).to_have_count(1 + 400)
        explorer.page.get_by_label("Search", exact=True).fill("99999")
        explorer.page.get_by_label("Search results").get_by_role("link").click()
        expect(explorer.main.get_by_role("heading", level=1)).to_have_text("t099999")
        explorer.page.get_by_label("Search", exact=True).press("Escape")
        expect(explorer.item("t099999")).to_have_attribute("aria-selected", "true")
        assert 0 < sum(answers) < 1_000_000
