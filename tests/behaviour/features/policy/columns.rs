//! A policy's rules and tags stay with their columns, whatever those are named later.

use super::{ADMIN, expectation};
use crate::support::manifests::*;
use crate::support::*;

#[tokio::test]
async fn a_rule_does_not_move_to_a_column_that_takes_its_dropped_ones_name() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let policy = format!(
        "{ADMIN}{}",
        expectation("check = 'not-null'\ncolumn = 'note'")
    );
    world.prune_to(&policy).await.exits(0);
    world.set_text_columns(&[(3, "note")]).await;
    world
        .admin
        .insert("orders", &[1])
        .await
        .refused(403, "note that the rule was set on, which has been dropped");

    let again = world.prune_to(&policy).await.exits(0);
    assert!(
        again.output.contains("0 added, 0 removed") && again.errors.contains("has been dropped")
    );
    world
        .admin
        .insert("orders", &[1])
        .await
        .refused(403, "has been dropped");
    world
        .run("rule set r expect main.sales.orders --check not-null --column note")
        .await
        .exits(0);
    world.admin.insert("orders", &[1]).await.is(200);
}

#[tokio::test]
async fn a_rule_that_a_rebuilt_table_inherits_is_bound_to_its_column() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let dbt = world.principal("dbt", &[("admin", SALES)]).await;
    world
        .run("object set main.sales icefront.rebuilds=keep")
        .await
        .exits(0);
    world
        .admin
        .rule(
            "expect",
            ORDERS,
            json!({"check": "not-null", "column": "note", "except": ["dbt"]}),
        )
        .await;
    dbt.delete("$/orders").await.is(204);
    dbt.create("orders").await;
    let bound = "SELECT id FROM rules WHERE REPLACE(demand, '-', '') LIKE '%' || object_id || '%'";
    eventually("it is bound", async || {
        !world.index.column(bound).await.is_empty()
    })
    .await;
    world.set_text_columns(&[(3, "note")]).await;
    world
        .admin
        .insert("orders", &[1])
        .await
        .refused(403, "has been dropped");
}

#[tokio::test]
async fn a_rule_that_waited_for_its_table_is_no_drift_once_that_is_made() {
    let (world, _) = World::with_orders(&[LOCAL, ("reconciler.interval", "1h")]).await;
    let rule = expectation("check = 'not-null'\ncolumn = 'note'").replace("orders", "later");
    let declared = "[[dataset]]\nname = 'main.sales.later'\n";
    world.write("policy.toml", format!("{declared}{rule}"));
    world.run("policy apply policy.toml").await.exits(0);
    let rules = world.admin.get("@/rules").await.is(200);

    world.admin.create("later").await;
    world.run("policy plan policy.toml --check").await.exits(0);
    world.run("policy apply policy.toml").await.exits(0);
    assert_eq!(world.admin.get("@/rules").await.is(200), rules);
}

#[tokio::test]
async fn a_policys_tag_stays_with_its_column_through_a_rename() {
    let (world, _) = World::with_orders(&[]).await;
    let policy = |columns: &str| {
        format!("{ADMIN}[[tag]]\non = 'main.sales.orders'\ncolumn = {columns}\nkey = 'pii'")
    };
    let tagged_after = async |columns: &str| {
        world.prune_to(&policy(columns)).await.exits(0);
        each(&world.exported().await["tags"], "column").join(" ")
    };
    assert_eq!(tagged_after("'note'").await, "note");
    world.set_text_columns(&[(2, "contact")]).await;
    assert_eq!(tagged_after("'note'").await, "contact");
    world.set_text_columns(&[(2, "contact"), (3, "note")]).await;
    assert_eq!(tagged_after("'note'").await, "contact");
    assert_eq!(tagged_after("['note', 'contact']").await, "contact note");
    world.set_text_columns(&[(3, "note")]).await;
    assert_eq!(tagged_after("['note', 'contact']").await, "note");
}
