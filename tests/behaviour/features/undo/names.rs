//! An undo takes back the creates, renames and drops of a run, with its commits.

use crate::support::proxy::Gate;
use crate::support::undo::{DBT_TABLES, run_dbt, undo};
use crate::support::world::SHORT_TIMEOUTS;
use crate::support::*;

struct Team {
    world: World,
    builder: Client,
    reader: Client,
}

/// Returns a world in which the run `day1` has built snapshot 1, and `reader` has a grant on its
/// `orders`.
async fn after_day_one() -> Team {
    let world = World::new().await;
    world
        .run("object set main.sales icefront.rebuilds=keep")
        .await
        .exits(0);
    let builder = world.principal("builder", &[("editor", SALES)]).await;
    run_dbt(&builder, "day1", 1).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    Team {
        world,
        builder,
        reader,
    }
}

async fn heads(client: &Client) -> Vec<(String, Option<i64>)> {
    let mut heads = Vec::new();
    for name in client.tables().await {
        let head = client.head(&name, "main").await;
        heads.push((name, head));
    }
    heads
}

fn both_at(snapshot: i64) -> Vec<(String, Option<i64>)> {
    DBT_TABLES
        .map(|name| (name.to_owned(), Some(snapshot)))
        .into()
}

#[tokio::test]
async fn db_undoing_a_dbt_run_brings_back_the_tables_that_it_replaced_with_all_that_they_had() {
    let Team {
        world,
        builder,
        reader,
    } = after_day_one().await;
    let admin = &world.admin;
    let leaver = world.principal("leaver", &[("viewer", ORDERS)]).await;
    world.principal("owner", &[]).await;
    world
        .run("object owner main.sales.orders owner")
        .await
        .exits(0);
    world
        .run("object comment main.sales.orders Daily")
        .await
        .exits(0);
    admin.tag(ORDERS, "note", "pii=text").await.is(204);
    let partner = world.other_workspace("partner").await;
    let offer = admin
        .post("@/shares", &json!({"on": ORDERS, "to": "partner"}))
        .await
        .is(201);
    let accept = format!("@/shares/{}/accept", offer["id"].as_str().unwrap());
    partner
        .post(&accept, &json!({"as": ["main", "inbox"]}))
        .await
        .is(204);
    let object = async || {
        admin
            .get("@/objects?on=main&on=sales&on=orders")
            .await
            .is(200)
    };
    let first = object().await;

    run_dbt(&builder, "day2", 2).await;
    admin.revoke("leaver", "viewer", ORDERS).await.is(204);
    let newcomer = world.principal("newcomer", &[("viewer", ORDERS)]).await;
    let cursor = admin.changes("now").await.1;
    let plan = undo(&builder, "day2", json!({"dry_run": true}))
        .await
        .is(200);
    let rows: Vec<_> = plan["names"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| [&row["from"][2], &row["to"][2]])
        .collect();
    assert_eq!(
        json!(rows),
        json!([
            ["orders", null],
            [null, "orders"],
            ["totals", null],
            [null, "totals"]
        ])
    );
    assert_eq!(heads(admin).await, both_at(2));

    let done = undo(&builder, "day2", json!({"plan": plan["plan"]}))
        .await
        .is(200);
    assert_eq!(heads(admin).await, both_at(1));
    for field in ["id", "owner", "comment"] {
        assert_eq!(object().await[field], first[field], "{field}");
    }
    for allowed in [&reader, &newcomer] {
        assert_eq!(allowed.head("orders", "main").await, Some(1));
    }
    leaver.get("$/orders").await.is(404);
    let shared = partner
        .get("~/namespaces/inbox/tables/orders")
        .await
        .is(200);
    assert_eq!(shared["metadata"]["current-snapshot-id"], 1);
    eventually("the tag is on its column", async || {
        admin.load("orders").await["labels"]["fields"][0]["field-id"] == 2
    })
    .await;
    let changes = Value::from(admin.changes(&cursor).await.0);
    assert_eq!(each(&changes, "type"), ["drop", "drop", "undrop", "undrop"]);
    assert_eq!(
        each(&changes, "operation"),
        [done["id"].as_str().unwrap(); 4]
    );

    assert_eq!(
        undo(&builder, "day2", json!({})).await.is(200)["id"],
        Value::Null
    );
    undo(&builder, done["id"].as_str().unwrap(), json!({}))
        .await
        .is(200);
    assert_eq!(heads(admin).await, both_at(2));
    assert_eq!(reader.head("orders", "main").await, Some(2));
    world.wait_until_settled().await;
}

#[tokio::test]
async fn db_a_revoke_reaches_the_dropped_tables_that_had_the_name_so_no_undo_brings_the_grant_back()
{
    let world = World::new().await;
    let admin = &world.admin;
    run_dbt(admin, "day1", 1).await;
    let totals = ["main", "sales", "totals"];
    let stayer = world
        .principal("stayer", &[("viewer", ORDERS), ("viewer", &totals)])
        .await;
    let leaver = world
        .principal("leaver", &[("viewer", ORDERS), ("viewer", &totals)])
        .await;
    let outsider = world.principal("outsider", &[("editor", SALES)]).await;

    run_dbt(admin, "day2", 2).await;
    admin.labelled("day2").delete("$/totals").await.is(204);
    admin.revoke("leaver", "viewer", ORDERS).await.is(204);
    admin
        .revoke("leaver", "viewer", &["main", "sales", "TOTALS"])
        .await
        .is(204);
    outsider.revoke("stayer", "viewer", &totals).await.is(404);
    undo(admin, "day2", json!({})).await.is(200);

    assert_eq!(heads(&stayer).await, both_at(1));
    for name in DBT_TABLES {
        leaver.get(&format!("$/{name}")).await.is(404);
    }
}

#[tokio::test]
async fn runs_go_back_latest_first_and_the_next_run_still_keeps_the_grants() {
    let Team {
        world,
        builder,
        reader,
    } = after_day_one().await;
    run_dbt(&builder, "day2", 2).await;
    run_dbt(&builder, "day3", 3).await;
    undo(&builder, "day2", json!({}))
        .await
        .refused(409, "main.sales.orders: Another dataset has the name");
    assert_eq!(heads(&builder).await, both_at(3));
    for (label, left) in [("day3", 2), ("day2", 1)] {
        world
            .run(&format!("operation undo {label} --apply"))
            .await
            .exits(0);
        assert_eq!(heads(&builder).await, both_at(left));
        assert_eq!(reader.head("orders", "main").await, Some(left));
    }
    run_dbt(&builder, "day4", 4).await;
    assert_eq!(reader.head("orders", "main").await, Some(4));
}

#[tokio::test]
async fn a_table_that_cannot_come_back_refuses_the_whole_undo_and_keeps_its_replacement() {
    let Team { world, builder, .. } = after_day_one().await;
    run_dbt(&builder, "day2", 2).await;
    let dropped = world.admin.get("@/dropped").await.is(200)["dropped"].take();
    let old = dropped
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["dataset"][2] == "orders__dbt_backup")
        .unwrap();
    world
        .run(&format!("dropped purge {}", old["id"].as_str().unwrap()))
        .await
        .exits(0);

    undo(&builder, "day2", json!({"force": true}))
        .await
        .refused(409, "main.sales.orders: It has been purged");
    assert_eq!(heads(&builder).await, both_at(2));
    undo(&builder, "day2", json!({"partial": true}))
        .await
        .is(200);
    assert_eq!(
        heads(&builder).await,
        [("orders".into(), Some(2)), ("totals".into(), Some(1))]
    );
}

#[tokio::test]
async fn a_table_whose_files_an_engine_has_deleted_is_not_put_back() {
    let Team { world, builder, .. } = &after_day_one().await;
    run_dbt(builder, "day2", 2).await;
    world.upstream_proxy.once(
        ProxiedRequest::is_load,
        Fault::refusal(404, "NotFoundException", "No such file"),
    );
    undo(builder, "day2", json!({"dry_run": true}))
        .await
        .refused(409, "no longer loads");
}

#[tokio::test]
async fn others_rows_in_a_table_that_the_run_created_go_only_by_force() {
    let Team { world, builder, .. } = after_day_one().await;
    run_dbt(&builder, "day2", 2).await;
    world
        .admin
        .labelled("fix")
        .append("orders", 7)
        .await
        .is(200);
    undo(&builder, "day2", json!({}))
        .await
        .refused(409, "admin (fix) to main.sales.orders");
    undo(&builder, "day2", json!({"dry_run": true, "force": true}))
        .await
        .is(200);
    undo(&world.admin, "fix", json!({})).await.is(200);
    undo(&builder, "day2", json!({})).await.is(200);
    assert_eq!(heads(&builder).await, both_at(1));
}

#[tokio::test]
async fn a_swap_of_names_a_view_and_commits_before_a_drop_all_go_back() {
    let world = World::new().await;
    let admin = &world.admin;
    let job = world.admin.labelled("job");
    for (name, snapshot) in [("a", 1), ("b", 2), ("c", 3)] {
        admin.create(name).await;
        admin.append(name, snapshot).await.is(200);
    }
    let before = heads(admin).await;
    job.append("a", 4).await.is(200);
    for (from, to) in [("a", "spare"), ("b", "a"), ("spare", "b")] {
        job.rename(from, to).await.is(204);
    }
    job.append("c", 5).await.is(200);
    job.delete("$/c").await.is(204);
    job.post("~/namespaces/sales/views", &view("c"))
        .await
        .is(200);

    let done = undo(admin, "job", json!({})).await.is(200);
    assert_eq!(done["atomic"], false);
    assert_eq!(heads(admin).await, before);
    admin.get("~/namespaces/sales/views/c").await.is(404);
}

#[tokio::test]
async fn names_go_back_only_for_a_caller_who_could_move_them_and_within_the_rules() {
    let Team {
        world,
        builder,
        reader,
    } = after_day_one().await;
    run_dbt(&builder, "day2", 2).await;
    undo(&reader, "day2", json!({})).await.is(403);
    world.admin.rule("append-only", ORDERS, json!({})).await;
    undo(&builder, "day2", json!({}))
        .await
        .refused(403, "append-only");
    assert_eq!(heads(&builder).await, both_at(2));

    world.admin.create("wages").await;
    world
        .admin
        .labelled("cleanup")
        .delete("$/wages")
        .await
        .is(204);
    undo(&builder, "cleanup", json!({}))
        .await
        .refused(403, "lacks MANAGE");
    undo(&world.admin, "cleanup", json!({})).await.is(200);
    world.admin.load("wages").await;
}

#[tokio::test]
async fn db_a_create_that_the_reconciler_finished_still_belongs_to_its_run() {
    let mut world = World::with(SHORT_TIMEOUTS).await;
    let gate = Gate::default();
    world.admin.create("other").await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_create, Fault::HoldAfter(gate.clone()));
    let job = world.admin.labelled("job");
    let new = table("orders");
    tokio::select! {
        reply = job.post("$", &new) => panic!("{reply:?}"),
        () = gate.reached() => world.restart(&[]).await,
    }
    world.wait_until_settled().await;
    assert_eq!(world.admin.tables().await, ["orders", "other"]);
    undo(&world.admin, "job", json!({})).await.is(200);
    assert_eq!(world.admin.tables().await, ["other"]);
}
