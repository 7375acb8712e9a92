//! Setting rules and their exceptions, and where rules and their breaches show.

use super::world_with_rule;
use crate::support::*;

#[tokio::test]
async fn a_bad_rule_is_refused_with_its_cause() {
    let (world, _) = World::with_orders(&[("quotas.rules", "1")]).await;
    world
        .admin
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);
    for (fields, status, saying) in [
        (
            json!({"kind": "read-only"}),
            400,
            "`read-only` is not one of: frozen, append-only",
        ),
        (
            json!({"mode": "log"}),
            400,
            "`log` is not one of: refuse, warn",
        ),
        (json!({"ref": "main"}), 400, "the kind frozen has no `ref`"),
        (
            json!({"kind": "protected-ref", "ref": ""}),
            400,
            "`ref`: Invalid name",
        ),
        (json!({"colum": "id"}), 400, "unknown field `colum`"),
        (
            json!({"except": ["nobody"]}),
            404,
            "Principal does not exist: nobody",
        ),
        (json!({"on": ["main", "nowhere"]}), 404, "main.nowhere"),
        (
            json!({"on": ["main", "sales", "v"]}),
            400,
            "The view main.sales.v cannot have a rule",
        ),
    ] {
        world
            .admin
            .put(
                "@/rules/r",
                &with(json!({"kind": "frozen", "on": SALES}), &fields),
            )
            .await
            .refused(status, saying);
    }
    world
        .admin
        .delete("@/rules/r")
        .await
        .refused(404, "Rule does not exist: r");
    world.admin.rule("frozen", SALES, json!({})).await;
    world
        .admin
        .put("@/rules/r", &json!({"kind": "frozen", "on": SALES}))
        .await
        .refused(403, "quotas.rules");
}

#[tokio::test]
async fn an_owner_cannot_remove_or_replace_a_rule_above_its_table() {
    let world = World::new().await;
    let owner = world.principal("owner", &[("editor", SALES)]).await;
    owner.create("orders").await;
    world
        .admin
        .rule("append-only", SALES, json!({"except": ["admin"]}))
        .await;
    owner
        .delete("@/rules/append-only")
        .await
        .refused(403, "lacks MANAGE");
    owner
        .put(
            "@/rules/APPEND-only",
            &json!({"kind": "frozen", "on": ORDERS}),
        )
        .await
        .refused(409, "do not manage");
    owner.rule("protected-ref", ORDERS, json!({})).await;
    assert_eq!(
        owner
            .get("@/rules?on=main&on=sales&on=orders")
            .await
            .is(200)["rules"],
        json!([
            {"name": "append-only", "on": SALES, "kind": "append-only", "mode": "refuse", "binds": true},
            {"name": "protected-ref", "on": ORDERS, "kind": "protected-ref", "ref": "main", "mode": "refuse", "except": [], "binds": true},
        ])
    );
    let stranger = world.principal("stranger", &[]).await;
    assert_eq!(
        stranger.get("@/rules?below=true").await.is(200),
        json!({"rules": []})
    );
    stranger
        .delete("@/rules/protected-ref")
        .await
        .refused(404, "does not exist");
}

#[tokio::test]
async fn rules_show_in_explain_and_information_schema_but_not_through_a_share() {
    let (world, _) = World::with_orders(&[]).await;
    world.principal("writer", &[("editor", SALES)]).await;
    world
        .run("rule set keep append-only main.sales")
        .await
        .exits(0);
    let explained = world
        .run("explain writer TABLE_WRITE_DATA main.sales.orders")
        .await
        .exits(0)
        .output;
    assert!(
        explained.contains("These rules reach it") && explained.contains("keep"),
        "{explained}"
    );
    world
        .run("rule set still frozen main.sales.orders --except admin")
        .await
        .exits(0);
    let explained = world
        .run("explain writer TABLE_WRITE_DATA main.sales.orders")
        .await
        .exits(1)
        .output;
    assert!(
        explained.starts_with("No, because a rule freezes it"),
        "{explained}"
    );
    world
        .run("explain writer TABLE_READ_DATA main.sales.orders")
        .await
        .exits(0);
    world
        .run("explain admin TABLE_WRITE_DATA main.sales.orders")
        .await
        .exits(0);
    let rows = world
        .admin
        .get("@/information_schema/table_rules")
        .await
        .is(200);
    assert_eq!(
        [each(&rows, "rule_name"), each(&rows, "inherited_from")],
        [["keep", "still"], ["SCHEMA", "NONE"]]
    );

    let partner = world.other_workspace("partner").await;
    let share = world
        .admin
        .post("@/shares", &json!({"on": ORDERS, "to": "partner"}))
        .await
        .is(201);
    partner
        .post(
            &format!("@/shares/{}/accept", share["id"].as_str().unwrap()),
            &json!({"as": SALES}),
        )
        .await
        .is(204);
    assert_eq!(
        partner
            .get("@/rules?on=main&on=sales&on=orders")
            .await
            .is(200),
        json!({"rules": []})
    );
    assert_eq!(
        partner
            .get("@/information_schema/table_rules")
            .await
            .is(200),
        json!([])
    );
    partner
        .put("@/rules/r", &json!({"kind": "frozen", "on": SALES}))
        .await
        .refused(400, "through a share");
}

#[tokio::test]
async fn under_an_operation_the_openers_exception_counts_and_not_the_engines() {
    let (world, _) = World::with_orders(&[]).await;
    let login = world
        .admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    let spark = world.admin.logged_in(login).await;
    world.admin.grant("spark", "editor", SALES).await.is(204);
    let publisher = world.principal("publisher", &[("editor", SALES)]).await;
    world
        .admin
        .rule(
            "protected-ref",
            SALES,
            json!({"except": ["publisher", "spark"]}),
        )
        .await;
    for (opener, id, status) in [(&world.admin, 1, 403), (&publisher, 2, 200)] {
        opener
            .post(
                "@/operations",
                &json!({"id": id.to_string(), "targets": [ORDERS], "executor": "spark"}),
            )
            .await
            .is(201);
        spark.append("orders", id).await.is(status);
        opener
            .post(&format!("@/operations/{id}/close"), &json!({}))
            .await
            .is(200);
    }
}

#[tokio::test]
async fn db_a_breach_is_in_the_audit_and_the_metrics_whether_it_is_refused_or_warned_of() {
    let world = world_with_rule("append-only", json!({"mode": "warn"})).await;
    world.assert_accepted(set_ref("branch", "main", 2)).await;
    world
        .admin
        .write("orders", 4, "main", "delete")
        .await
        .is(200);
    world.admin.append("orders", 5).await.is(200);
    world.admin.rule("append-only", SALES, json!({})).await;
    world
        .admin
        .post("$/orders", &set_ref("branch", "main", 2))
        .await
        .is(403);
    world.admin.delete("$/orders").await.is(403);

    let breaches = async || {
        world
            .admin
            .get("@/access-events?breaches=true")
            .await
            .is(200)["events"]
            .take()
    };
    eventually("the audit has them", async || {
        breaches().await.as_array().unwrap().len() == 4
    })
    .await;
    let events = breaches().await;
    assert_eq!(
        each(&events, "outcome"),
        ["denied", "denied", "allowed", "allowed"]
    );
    assert_eq!(
        each(&events, "effect"),
        ["refused", "refused", "done", "done"]
    );
    assert_eq!(events[1]["object"], json!(ORDERS));
    assert_eq!(
        events[1]["changes"],
        json!([{"what": "breach", "rule": "append-only"}])
    );
    let scrape = world.admin.get("/metrics").await.text;
    for mode in ["refuse", "warn"] {
        assert!(scrape.contains(&format!(
            "icefront_rule_breaches_total{{kind=\"append-only\",mode=\"{mode}\"}} 2\n"
        )));
    }
    let log = world.run("events main.sales").await.exits(0).output;
    assert!(
        log.contains("set_rule append-only append-only, warn"),
        "{log}"
    );
}
