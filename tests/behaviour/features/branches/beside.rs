//! Branches beside grants, rules, restrictions, lineage, undo, maintenance and erasure.

use super::{contents, untouched, world_with_branch};
use crate::support::maintenance::ruthless;
use crate::support::manifests::insertion_of;
use crate::support::restrictions::rows_for_ann;
use crate::support::rows::deletion;
use crate::support::undo::undo;
use crate::support::*;

const TOTALS: &[&str] = &["main", "sales", "totals"];

#[tokio::test]
async fn a_branch_gives_no_one_more_than_main_does() {
    let (world, dev) = world_with_branch(&[]).await;
    let viewer = world.principal("viewer", &[("viewer", SALES)]).await;
    viewer
        .put("@/branches/mine", &json!({"on": MAIN}))
        .await
        .refused(403, "TABLE_WRITE_DATA");
    viewer.delete("@/branches/dev").await.refused(403, "MANAGE");
    let on_branch = viewer.as_of("dev").await;
    on_branch
        .insert("orders", &[2])
        .await
        .refused(403, "TABLE_WRITE_DATA");
    on_branch
        .delete("$/orders")
        .await
        .refused(403, "TABLE_DROP");

    dev.rebuild("totals", &[3]).await;
    assert_eq!(on_branch.loaded_ids("totals").await, [3]);
    viewer.publish("dev").await.refused(403, "viewer lacks");
    let writer = world.principal("writer", &[("editor", ORDERS)]).await;
    let diff = writer.diff("dev").await;
    assert_eq!([&diff["tables"], &diff["hidden"]], [&json!([]), &json!(2)]);
    assert!(
        !writer
            .publish("dev")
            .await
            .refused(403, "may not see")
            .contains("totals")
    );
}

#[tokio::test]
async fn a_protected_main_is_reached_only_by_a_publish() {
    let (world, _) = world_with_branch(&[]).await;
    let admin = &world.admin;
    admin.rule("protected-ref", MAIN, json!({})).await;
    let dbt = world.principal("dbt", &[("editor", SALES)]).await;
    for writer in [admin, &dbt] {
        writer
            .insert("orders", &[2])
            .await
            .refused(403, "protected-ref");
    }

    let build = dbt.branch("build").await;
    build.insert("orders", &[2]).await.is(200);
    build.rebuild("totals", &[3]).await;
    build.create("new").await;
    build.insert("new", &[4]).await.is(200);
    dbt.publish("build").await.refused(403, "protected-ref");
    assert_eq!(contents(admin).await, untouched());
    admin.publish("build").await.is(200);
    assert_eq!(
        contents(admin).await,
        json!({"new": [4], "orders": [1, 2], "totals": [3]})
    );
}

#[tokio::test]
async fn rules_and_expectations_judge_what_a_publish_brings() {
    let (world, _) = world_with_branch(&[]).await;
    let admin = &world.admin;
    admin.insert("totals", &[2, 3]).await.is(200);
    let dev = admin.branch("b").await;
    dev.post("$/orders", &deletion(&dev.load("orders").await, &[1]).await)
        .await
        .is(200);
    dev.rebuild("totals", &[70]).await;
    dev.post(
        "$/totals",
        &set_columns(&json!([column(1, "id", "long", false)])),
    )
    .await
    .is(200);
    dev.create("new").await;
    dev.post(
        "$/new",
        &insertion_of(&dev.load("new").await, &[json!([1, null])]).await,
    )
    .await
    .is(200);

    for (kind, on, fields, refusal) in [
        ("append-only", ORDERS, json!({}), "move main over"),
        ("append-only", TOTALS, json!({}), "replace it"),
        ("frozen", SALES, json!({}), "frozen"),
        ("stable-schema", TOTALS, json!({}), "drop the column note"),
        (
            "expect",
            TOTALS,
            json!({"check": "between", "column": "id", "max": 9}),
            "values of id up to 70",
        ),
        (
            "expect",
            TOTALS,
            json!({"check": "rows-kept", "share": 0.5}),
            "from 3 rows to 1",
        ),
        (
            "expect",
            SALES,
            json!({"check": "not-null", "column": "note"}),
            "1 null in note",
        ),
    ] {
        admin.rule(kind, on, fields).await;
        assert!(
            admin.diff("b").await.to_string().contains(refusal),
            "{refusal}"
        );
        admin.publish("b").await.refused(403, refusal);
        admin.delete(&format!("@/rules/{kind}")).await.is(204);
    }

    admin
        .rule(
            "expect",
            TOTALS,
            json!({"check": "between", "column": "id", "max": 99}),
        )
        .await;
    assert_eq!(
        admin.publish("b").await.is(200)["tables"][2]["checks"][0]["outcome"],
        "passed"
    );
    let commit = insertion_of(&admin.load("totals").await, &[json!([100])]).await;
    admin
        .post("$/totals", &commit)
        .await
        .refused(403, "up to 100");
}

#[tokio::test]
async fn a_restriction_holds_on_a_branch_and_passes_on_with_a_publish() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let dev = admin.branch("dev").await;
    let on_branch = ann.as_of("dev").await;
    assert_eq!(on_branch.loaded_ids("orders").await, [1, 2]);
    dev.insert("orders", &[40]).await.is(200);
    on_branch.get("$/orders").await.refused(403, "restricted");

    dev.delete("$/orders").await.is(204);
    dev.create("orders").await;
    dev.insert("orders", &[3, 50]).await.is(200);
    on_branch.get("$/orders").await.refused(403, "restricted");
    assert_eq!(ann.diff("dev").await["tables"], json!([]));
    admin.publish("dev").await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [3]);

    admin
        .restrict("r", &with(rows_for_ann("id < 10"), &json!({"on": SALES})))
        .await
        .is(200);
    let next = admin.branch("next").await;
    next.create("new").await;
    next.insert("new", &[4, 60]).await.is(200);
    assert_eq!(ann.as_of("next").await.loaded_ids("new").await, [4]);
}

#[tokio::test]
async fn a_write_on_a_branch_is_stamped_and_can_be_undone_and_its_lineage_is_published() {
    let (world, dev) = world_with_branch(&[]).await;
    let admin = &world.admin;
    dev.labelled("slip").insert("orders", &[2]).await.is(200);
    assert!(
        dev.load("orders")
            .await
            .to_string()
            .contains(r#""carbon.operation-id":"slip""#)
    );
    undo(admin, "slip", json!({})).await.is(200);
    assert_eq!(contents(&dev).await, untouched());
    assert_eq!(admin.diff("dev").await["tables"], json!([]));

    let job = dev.labelled("job");
    job.load("orders").await;
    job.create("made").await;
    job.insert("made", &[3]).await.is(200);
    let lineage = async || {
        admin
            .get("@/lineage?on=main&on=sales&on=orders")
            .await
            .is(200)
            .to_string()
    };
    assert!(!lineage().await.contains("made"));
    admin.publish("dev").await.is(200);
    assert!(lineage().await.contains("made"));
}

#[tokio::test]
async fn maintenance_keeps_what_a_branch_needs_and_is_no_conflict() {
    let (world, _) = world_with_branch(&[]).await;
    let admin = &world.admin;
    admin.insert("orders", &[2]).await.is(200);
    let dev = admin.branch("b").await;
    admin.insert("totals", &[9]).await.is(200);
    admin.rule("append-only", ORDERS, json!({})).await;
    let maintain = async || {
        admin
            .maintain(&with(ruthless(), &json!({"on": SALES})))
            .await
    };

    assert_eq!(maintain().await["files_compacted"], 2);
    dev.insert("orders", &[3]).await.is(200);
    dev.insert("orders", &[4]).await.is(200);
    maintain().await;
    assert_eq!(
        contents(&dev).await,
        json!({"orders": [1, 2, 3, 4], "totals": [1]})
    );
    admin.publish("b").await.is(200);
    assert_eq!(
        contents(admin).await,
        json!({"orders": [1, 2, 3, 4], "totals": [1, 9]})
    );
}

#[tokio::test]
async fn an_erasure_reaches_a_branch_and_leaves_it_usable() {
    let (world, dev) = world_with_branch(&[]).await;
    let admin = &world.admin;
    dev.insert("orders", &[2]).await.is(200);
    dev.create("own").await;
    dev.insert("own", &[1, 3]).await.is(200);
    admin.insert("totals", &[4]).await.is(200);

    dev.insert("orders", &[1]).await.is(200);
    let plan = world.run("erase main --where id=1").await.exits(0).output;
    for lines in [
        "main.sales.orders\n  erase 1 row of main\n  erase 2 rows of the branch dev\n",
        "main.sales.own@dev\n  erase 1 row of the branch dev\n  remove",
        "main.sales.totals\n  erase 1 row of main\n  erase 1 row of the branch dev\n",
    ] {
        assert!(plan.contains(lines), "{plan}");
    }

    let queued = admin
        .post("@/erasures", &json!({"on": MAIN, "where": "id = 1"}))
        .await
        .is(202);
    assert_eq!(
        admin.ended_job(queued["job"].as_str().unwrap()).await["error"],
        Value::Null
    );
    assert_eq!(
        contents(&dev).await,
        json!({"orders": [2], "own": [3], "totals": []})
    );
    admin.publish("dev").await.is(200);
    assert_eq!(
        contents(admin).await,
        json!({"orders": [2], "own": [3], "totals": [4]})
    );
}
