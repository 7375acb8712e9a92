"""The main jobs, in Firefox."""

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from support.browser import run_firefox
from support.gateway import run_gateway
from support.oidc import log_in_at_provider, run_provider

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with run_firefox() as browser:
        yield browser


def test_a_table_is_found_and_each_of_its_tabs_is_drawn(boss):
    boss.page.get_by_label("Search", exact=True).fill("orders")
    boss.page.get_by_label("Search results").get_by_role("link").first.click()
    expect(boss.main.get_by_role("heading", level=1)).to_have_text("orders")
    for name, text in [
        ("Sample", "50 rows"),
        ("History", "Rows on main over time"),
        ("Changes", "commit"),
        ("Grants", "group:analysts"),
        ("Rules", "orders-only-grow"),
        ("Restrictions", "No restrictions"),
        ("Quality", "main passes"),
        ("Health", "Maintenance"),
        ("Lineage", "daily_revenue"),
        ("Recent access", "Browsing"),
        ("Connect", "ATTACH"),
    ]:
        boss.open(tab=name)
        expect(boss.main.get_by_role("tabpanel")).to_contain_text(text)


def test_a_new_principal_is_granted_to_and_a_table_is_tagged_dropped_and_undropped(boss, api, t, schema):
    boss.visit("people")
    boss.press("New service principal")
    boss.dialog.get_by_label("Name").fill(schema)
    boss.press("Create", boss.dialog)
    expect(boss.secrets.locator("pre")).to_have_count(2)
    boss.press("Dismiss", boss.secrets)

    boss.visit(f"o/main/{schema}/t?grants")
    boss.main.get_by_label("To", exact=True).fill(schema)
    boss.press("Grant")
    expect(boss.section("Who can")).to_contain_text(f"{schema} has a grant of viewer")
    boss.press("Tag t")
    boss.dialog.get_by_label("Key").fill("gold")
    boss.press("Set", boss.dialog)
    boss.press("Drop")
    boss.press("Drop", boss.dialog)
    expect(boss.main).to_contain_text("No tables")

    boss.visit("dropped")
    boss.press("Undrop", boss.main.get_by_role("row", name=schema))
    boss.press("Undrop", boss.dialog)
    expect(boss.main.get_by_role("button", name="gold", exact=True)).to_be_visible()
    assert schema in [grant["principal"] for grant in api.get("/grants", on=t)["grants"]]


def test_a_write_shows_by_itself_and_is_undone(boss, python, t, schema):
    boss.visit(f"o/main/{schema}/t?history")
    python.catalog.load_table((schema, "t")).append(pa.table({"n": [1]}), {"carbon.operation-id": f"bad-{schema}"})
    boss.main.get_by_role("link", name=f"bad-{schema}").click()
    boss.press("Undo")
    boss.press("Undo", boss.dialog)
    expect(boss.main).to_contain_text(f"undo bad-{schema}")
    assert python.catalog.load_table((schema, "t")).scan().to_arrow().num_rows == 100


def test_a_person_signs_in_at_an_issuer_stays_through_a_reload_and_signs_out(tab, tmp_path_factory):
    sign_in = "sign_in = {client_id = 'explorer', client_secret = 'explorer-secret'}, "
    with (
        run_provider(tmp_path_factory.mktemp("oidc")) as provider,
        run_gateway(tmp_path_factory.mktemp("gateway"), None, provider.setting(["explorer"], sign_in)) as site,
    ):
        ann = tab(site, provider.issuer)
        ann.page.goto(f"{site.uri}/ui")
        ann.press("Sign in with corp")
        log_in_at_provider(ann.page, "ann")
        banner = ann.page.get_by_role("banner")
        expect(banner).to_contain_text("user:corp:ann")
        ann.page.reload()
        ann.press("Sign out", banner)
        expect(ann.main).to_contain_text("Sign in to icefront")
