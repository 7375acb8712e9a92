"""What the page says is so: of grants, access, history, drops, comments, shares and names."""

import re
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from support.admin import Admin
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway
from support.settings import Settings

KEYS = f"algorithms = ['HS256'], secret = '{'s' * 32}'"
ISSUER = f"[{{name = 'corp', issuer = 'corp', audience = 'a', workspaces = ['*'], {KEYS}}}]"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with run_gateway(tmp_path_factory.mktemp("demo"), None, {"ICEFRONT__AUTH__ISSUERS": ISSUER}, demo=True) as gateway:
        yield gateway


@pytest.fixture
def own(python, unused_name, sample):
    """A new table with 100 rows, in a new schema."""
    python.create_schema(unused_name)
    python.create_table_as(Table(unused_name, "t"), sample[:100])
    return ["main", unused_name, "t"]


def test_who_can_read_has_owners_above_shares_and_disabled_principals(boss, api, own):
    api.create_principal("landlord")
    api.grant(api.create_principal("gone"), "viewer", own)
    api.send("PATCH", "/objects", {"on": own[:2], "owner": "landlord"})
    api.send("PATCH", "/principals/gone", {"disabled": True})
    api.send("POST", "/shares", {"on": own[:2], "to": "partner"})
    boss.visit(f"o/{'/'.join(own)}?grants")

    def row(name):
        return boss.section("Who can").get_by_role("row", name=re.compile(f"^{name} "))

    expect(row("landlord")).to_contain_text(f"owns main.{own[1]}")
    expect(row("gone")).to_contain_text("disabled")
    expect(row("analyst")).to_contain_text("is in group:analysts, which has a grant of viewer on main")
    expect(row("partner")).to_contain_text(f"of main.{own[1]}offered")
    expect(boss.section("Grants").get_by_role("row", name="gone")).to_contain_text("gone is disabled")
    boss.main.get_by_label("Who has").select_option("MANAGE")
    expect(boss.section("Who can").locator("tbody td:first-child")).to_have_text(["admin", "landlord"])


def test_can_they_counts_groups(boss, api):
    api.send("PATCH", "/groups/analysts", {"add": ["group:corp:staff"]})
    boss.visit("o/main/shop/orders?grants")
    for who, groups, answer in [
        ("analyst", "", "analyst has TABLE_READ_DATAgroup:analysts has a grant of viewer on main"),
        ("user:corp:ann", "", "It does if it is in group:corp:staff."),
        ("user:corp:ann", "group:corp:staff", "user:corp:ann has TABLE_READ_DATAgroup:analysts has a grant"),
        ("visitor", "", "visitor does not have"),
    ]:
        boss.main.get_by_label("Who", exact=True).fill(who)
        boss.main.get_by_label("In the issuer's groups").fill(groups)
        boss.press("Explain")
        expect(boss.main.get_by_role("note")).to_contain_text(answer)


@pytest.mark.parametrize(
    ("place", "privilege", "warning"),
    [
        ("main/shop/customers", "TABLE_CREATE", "TABLE_CREATE means nothing on a table"),
        ("main/partner", "editor", "a share is read-only, so editor gives no more than reading it"),
    ],
)
def test_a_grant_that_can_have_no_effect_is_not_confirmed_like_another(boss, place, privilege, warning):
    boss.visit(f"o/{place}?grants")
    boss.main.get_by_label("To", exact=True).fill("auditor")
    boss.main.get_by_label("Role or privilege").select_option(privilege)
    boss.main.get_by_label("For", exact=True).fill("soon")
    boss.press("Grant")
    expect(boss.section("Grants").get_by_role("alert")).to_contain_text("Write how long it lasts")
    boss.main.get_by_label("For", exact=True).fill("")
    boss.press("Grant")
    expect(boss.toast()).to_have_text(f"The grant is stored, but {warning}.")
    expect(boss.section("Grants")).to_contain_text(warning)


def test_a_schemas_recent_access_has_its_tables_and_not_the_pages_own_requests(boss, api, python, own):
    python.read(Table(*own[1:]))
    for name in ["contents", "grants", "rules"]:
        boss.visit(f"o/main/{own[1]}?{name}")
    while "list_rules" not in str(api.get("/access-events", on=own[:2])):
        time.sleep(0.1)
    boss.open(tab="Recent access")
    expect(boss.main.get_by_role("row", name="load table").first).to_contain_text(".".join(own))
    expect(boss.main.get_by_role("row", name=re.compile("show object|list (children|grants|rules)"))).to_have_count(0)


def test_the_plot_has_only_the_snapshots_that_led_to_main(boss, python, own, sample):
    table = python.catalog.load_table(tuple(own[1:]))
    first = table.current_snapshot().snapshot_id
    table.append(sample[:900])
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    table.append(sample[:20])
    table.manage_snapshots().create_branch(first, "audit").commit()
    table.append(sample[:500], branch="audit")
    boss.visit(f"o/{'/'.join(own)}?history")
    expect(boss.main.get_by_role("img", name="From 100 to 120 rows").locator("circle")).to_have_count(2)
    expect(boss.main.get_by_role("row", name="not on main").locator(".number")).to_have_text(["600", "1,000"])


def test_the_row_count_is_right_after_a_kill(tab, tmp_path, sample):
    with run_gateway(tmp_path, None, graceful=False) as gateway, closing(PyIceberg(gateway.settings())) as writer:
        writer.create_table_as(Table("default", "t"), sample[:100])
        for _ in range(3):
            writer.catalog.load_table("default.t").append(sample[:7])
    (gateway.data / "connection.json").unlink()
    with run_gateway(tmp_path, None) as gateway:
        explorer = tab(gateway)
        explorer.sign_in(gateway.admin)
        explorer.visit("o/main/default/t")
        expect(explorer.main.locator(".facts")).to_contain_text("Rows121")


def test_the_drop_dialog_promises_an_undrop_only_to_one_who_has_it(boss, tab, demo, api, own):
    editor, theirs = api.create_principal("editor"), tab(demo)
    api.grant(editor, "editor", own[:2])
    theirs.sign_in(editor)
    for explorer, promise in [
        (theirs, "You cannot undo this. Only its owner or a manager"),
        (boss, "You can bring it back"),
    ]:
        explorer.visit(f"o/{'/'.join(own)}")
        explorer.press("Drop")
        expect(explorer.dialog).to_contain_text(promise)


def test_an_engines_comment_can_be_cleared(boss):
    boss.visit("o/main/shop/customers")
    expect(boss.main.locator(".comment")).to_have_text("Everyone who has an account")
    boss.press("Comment")
    boss.dialog.get_by_label("Text").fill("")
    boss.press("Save", boss.dialog)
    expect(boss.dialog).to_have_count(0)
    expect(boss.main.get_by_role("tablist")).to_be_visible()
    expect(boss.main.locator(".comment")).to_have_count(0)


def test_a_tag_follows_its_column_through_an_engines_rename(boss, demo, python, own):
    boss.visit(f"o/{'/'.join(own)}")
    boss.press("Tag carrier")
    boss.dialog.get_by_label("Key").fill("class")
    boss.dialog.get_by_label("Value").fill("<b>airline</b>")
    boss.press("Set", boss.dialog)
    expect(boss.main.get_by_role("row", name="carrier")).to_contain_text("class=<b>airline</b>")
    with python.catalog.load_table(tuple(own[1:])).update_schema() as update:
        update.rename_column("carrier", "operator")

    boss.open(tab="Columns")
    boss.press("class=<b>airline</b>", boss.main.get_by_role("row", name="operator"))
    results = boss.page.get_by_label("Search results")
    expect(results.get_by_role("link")).to_have_text([f"tmain.{own[1]}tag on operator: class=<b>airline</b>"])
    boss.press("Remove the tag class=<b>airline</b>")
    expect(results).to_contain_text("No match")


@pytest.fixture
def recipient(tab, demo, unused_name):
    """The admin of another workspace, in a tab and by the API."""
    admin, explorer = demo.create_workspace(unused_name), tab(demo)
    explorer.sign_in(admin, unused_name)
    return explorer, Admin(demo.uri, admin, unused_name)


def share(api, theirs, on, schema):
    offer = api.send("POST", "/shares", {"on": on, "to": on[1], "name": "data"})
    theirs.send("POST", f"/shares/{offer['id']}/accept", {"as": ["main", schema]})


def test_a_share_whose_table_is_gone_says_so_and_a_declined_one_leaves_a_trace(boss, api, own, recipient):
    theirs, their_api = recipient
    share(api, their_api, own, "inbox")
    api.send("DELETE", "/objects", {"on": own})
    for explorer, other in [(boss, own[1]), (theirs, "demo")]:
        explorer.visit("shares")
        expect(explorer.main.get_by_role("row", name=f"data {other}")).to_contain_text("no table")
    expect(theirs.page.get_by_label("Shares received")).to_contain_text("no table")

    theirs.press("Decline")
    theirs.press("Decline", theirs.dialog)
    expect(theirs.main.get_by_role("row", name="from demo")).to_have_text(re.compile("^datafrom demodeclined"))
    boss.page.reload()
    expect(boss.main.get_by_role("row", name=f"to {own[1]}")).to_contain_text(f"{'.'.join(own)}declined")


def test_two_shares_of_one_table_are_told_apart(api, own, recipient):
    theirs, their_api = recipient
    share(api, their_api, own, "first")
    share(api, their_api, own[:2], "second")
    for schema in ["first", "second"]:
        theirs.visit(f"o/main/{schema}/t?history")
        expect(theirs.main.get_by_label("Breadcrumb")).to_have_text(f"{own[1]}main{schema}t")
        expect(theirs.page.get_by_label("Shares received")).to_contain_text(f"from demo, as main.{schema}")
    while (
        len(events := [one for one in their_api.get("/access-events")["events"] if one["action"] == "read_history"]) < 2
    ):
        time.sleep(0.1)
    assert [one["object"] for one in events] == [["main", "second", "t"], ["main", "first", "t"]]
    their_api.create_principal("reader")
    for schema in ["first", "second"]:
        why = their_api.get("/explain", principal="reader", privilege="BROWSE", on=["main", schema, "t"])
        assert why["missing"]["on"] == ["main", schema]


def test_a_dropped_table_keeps_its_name_when_its_schema_and_catalog_go(boss, demo, api, sample):
    api.send("POST", "/objects", {"on": ["attic"]})
    api.send("POST", "/objects", {"on": ["attic", "boxes"]})
    with closing(PyIceberg(Settings(demo.stdout.replace("demo/main", "demo/attic")))) as engine:
        engine.create_table_as(Table("boxes", "t"), sample[:1])
    for on in [["attic", "boxes", "t"], ["attic", "boxes"], ["attic"]]:
        api.send("DELETE", "/objects", {"on": on})
    boss.visit("dropped")
    row = boss.main.get_by_role("row", name="attic.boxes.t")
    expect(row).to_contain_text("its schema is gone")
    api.send("POST", "/objects", {"on": ["attic"]})
    api.send("POST", "/objects", {"on": ["attic", "boxes"]})
    boss.press("Undrop", row)
    boss.press("Undrop", boss.dialog)
    expect(boss.main.get_by_label("Breadcrumb")).to_have_text("demoatticboxest")


def test_a_dropped_volume_keeps_its_name_in_the_audit(boss, api, own):
    volume = [*own[:2], "scans"]
    api.send("POST", "/volumes", {"on": volume, "location": f"s3://example/{own[1]}"})
    api.send("POST", "/grants", {"principal": "visitor", "privilege": "viewer", "on": volume})
    api.send("DELETE", "/objects", {"on": volume})
    while "drop_object" not in str(api.get("/access-events", on=own[:2], below="true")):
        time.sleep(0.1)
    boss.visit(f"o/main/{own[1]}?access")
    expect(boss.main.get_by_role("row", name="grant viewer visitor")).to_contain_text(f"{'.'.join(volume)} gone")


@pytest.mark.parametrize("schema", ["main", "a.b"])
def test_an_awkward_schema_is_found_by_its_quoted_path_and_connect_gives_only_what_works(
    boss, demo, python, sample, schema
):
    python.catalog.create_namespace((schema,))
    python.catalog.create_table((schema, "odd"), sample.schema).append(sample[:3])
    boss.page.get_by_label("Search", exact=True).fill(f'main."{schema}".odd')
    boss.page.keyboard.press("Enter")
    expect(boss.main.get_by_label("Breadcrumb")).to_have_text(f"demomain{schema}odd")
    boss.open(tab="Connect")
    section = boss.main.locator("section", has_text="DuckDB")
    if "." in schema:
        expect(section).to_contain_text("DuckDB cannot reach a schema with a dot in its name")
        expect(section.locator("pre")).to_have_count(0)
        return
    expect(section.locator("pre")).to_have_count(2)
    settings, query = section.locator("pre").all_inner_texts()
    with closing(
        DuckDB(Settings(f"-- DuckDB\n{settings.replace('YOUR_CLIENT_SECRET', demo.admin.client_secret)}"))
    ) as engine:
        assert len(engine.sql(query)) == 3


@pytest.mark.parametrize(
    ("filters", "complaint"),
    [
        ("on=main..shop", "Cannot read main..shop"),
        ("since=2030-01-02T00:00&until=2030-01-01T00:00", "must be earlier"),
        ("since=zzz", "`since`"),
    ],
)
def test_the_audit_refuses_filters_that_mean_nothing(boss, filters, complaint):
    boss.visit(f"audit?{filters}")
    expect(boss.main.get_by_role("alert")).to_contain_text(complaint)
    expect(boss.main.get_by_role("button", name="Filter")).to_be_visible()
