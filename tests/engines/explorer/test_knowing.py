"""A page says only what it knows."""

from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from support.jobs import eventually


def numbers(*values):
    return pa.table({"n": pa.array(values, pa.int64())})


@pytest.mark.parametrize(
    ("statements", "counts"),
    [(["DELETE FROM {}"], ["0", "100"]), (["UPDATE {} SET n = n + 1"] * 2, ["100"] * 3)],
    ids=["delete", "updates"],
)
def test_history_counts_the_rows_that_deletes_leave(boss, api, duck, t, schema, statements, counts):
    for statement in statements:
        duck.sql(statement.format(f"lake.{schema}.t"))
    eventually(lambda: all(one["rows_exact"] for one in api.get("/history", on=t)["snapshots"]))
    boss.visit(f"o/main/{schema}/t?history")
    expect(boss.main.locator("td[data-label=Rows]")).to_have_text(counts)
    expect(boss.main.get_by_role("img", name=f"From 100 to {counts[0]} rows")).to_be_visible()


def test_a_snapshot_before_an_expired_one_is_still_on_main(boss, python, t, schema):
    table = python.catalog.load_table((schema, "t"))
    for n in range(3):
        table.append(numbers(n))
    table.maintenance.expire_snapshots().by_id(table.history()[1].snapshot_id).commit()
    boss.visit(f"o/main/{schema}/t?history")
    expect(boss.main.locator("td[data-label=Rows]")).to_have_text(["103", "102", "100"])
    expect(boss.main).not_to_contain_text("not on main")
    expect(boss.main.get_by_role("img", name="From 100 to 103 rows")).to_be_visible()


def test_an_unchanged_comment_leaves_the_engines_to_show(boss, api, python, t, schema):
    table = python.catalog.load_table((schema, "t"))
    table.transaction().set_properties(comment="old").commit_transaction()
    eventually(lambda: api.get("/objects", on=t)["comment"] == "old")
    boss.visit(f"o/main/{schema}/t")
    boss.press("Comment")
    boss.press("Save", boss.dialog)
    api.send("PATCH", "/objects", {"on": t, "comment": "old"})

    table.transaction().set_properties(comment="new").commit_transaction()
    expect(boss.main.locator(".comment")).to_have_text("new")


def test_quality_keeps_a_refusal_in_sight_behind_many_commits(boss, api, python, t, schema):
    api.send("PUT", f"/rules/{schema}", {"on": t, "kind": "expect", "check": "not-null", "column": "n"})
    table = python.catalog.load_table((schema, "t"))
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    table.append(numbers(None), branch="audit")
    with pytest.raises(Exception, match="1 null in n"):
        table.manage_snapshots().create_branch(table.refs()["audit"].snapshot_id, "main").commit()
    for n in range(31):
        table.append(numbers(n), branch="audit")

    boss.visit(f"o/main/{schema}/t?quality")
    expect(boss.main.get_by_role("row", name="rejected")).to_contain_text("1 null in n")


@pytest.mark.parametrize(
    ("check", "bad"), [({"check": "between", "max": "99"}, "500"), ({"check": "not-null"}, "NULL")]
)
def test_quality_does_not_judge_a_row_that_was_deleted(boss, api, duck, t, schema, check, bad):
    api.send("PUT", f"/rules/{schema}", {"on": t, "kind": "expect", "column": "n", "mode": "warn"} | check)
    duck.sql(f"INSERT INTO lake.{schema}.t VALUES (1), (2), ({bad})")
    duck.sql(f"DELETE FROM lake.{schema}.t WHERE n = 2")
    boss.visit(f"o/main/{schema}/t?quality")
    now = boss.main.locator("[aria-live]")
    expect(now.locator("td[data-label=Outcome]")).to_have_text("failed")

    duck.sql(f"DELETE FROM lake.{schema}.t WHERE n IS NOT DISTINCT FROM {bad}")
    expect(now.locator("td[data-label=Outcome]")).to_have_text("passed")
    expect(now.locator("td[data-label=Found]")).to_have_text("100 rows")


def test_a_branch_gets_one_verdict_from_every_rule(boss, api, python, t, schema):
    table = python.catalog.load_table((schema, "t"))
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    table.overwrite(numbers(1), branch="audit")
    api.send("PUT", f"/rules/a-{schema}", {"on": t, "kind": "expect", "check": "not-null", "column": "n"})
    api.send("PUT", f"/rules/b-{schema}", {"on": t, "kind": "append-only"})

    boss.visit(f"o/main/{schema}/t?quality")
    boss.main.get_by_label("Branch or tag").fill("audit")
    boss.press("Judge")
    expect(boss.main).to_contain_text("A publish of audit would be refused")
    expect(boss.main.locator("td[data-label=Outcome]")).to_have_text(["passed", "failed"])


def test_an_audit_link_means_the_same_times_in_another_zone(tab, demo, api, t, schema):
    tokyo, lima = (tab(demo, timezone_id=zone) for zone in ["Asia/Tokyo", "America/Lima"])
    since = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=5)
    eventually(lambda: api.get("/access-events", on=t, without_browsing=True)["events"])
    tokyo.sign_in(demo.admin)
    tokyo.visit(f"audit?on={quote('.'.join(t))}")
    tokyo.main.get_by_label("From").fill(f"{since + timedelta(hours=9):%Y-%m-%dT%H:%M}")
    tokyo.press("Filter")

    lima.sign_in(demo.admin)
    lima.visit(tokyo.page.url.split("#/")[1])
    expect(lima.main.get_by_label("From")).to_have_value(f"{since - timedelta(hours=5):%Y-%m-%dT%H:%M}")
    for explorer in [tokyo, lima]:
        expect(explorer.main.locator("td[data-label=Action]").last).to_contain_text("create")


def test_spaces_in_values_and_in_a_columns_name_are_kept(boss, api, duck, schema):
    duck.sql(f"CREATE TABLE lake.{schema}.t AS FROM (VALUES ('A  B'), (' pad ')) AS given (\" email\")")
    boss.visit(f"o/main/{schema}/t?sample")
    assert sorted(boss.main.locator("td").all_inner_texts()) == [" pad ", "A  B"]

    boss.open(tab="Columns")
    boss.press("Tag  email")
    boss.dialog.get_by_label("Key").fill("pii")
    boss.press("Set", boss.dialog)
    expect(boss.dialog).to_have_count(0)
    assert [tag["column"] for tag in api.get("/tags", on=["main", schema, "t"])["tags"]] == [" email"]


def test_an_empty_lineage_says_how_to_get_any(boss, demo, t, schema):
    boss.visit(f"o/main/{schema}/t?lineage")
    expect(boss.main.locator("pre")).to_have_text(f"{demo.uri}/api/v1/workspaces/demo/openlineage")
    expect(boss.main).to_contain_text("x-carbon-operation-id")
