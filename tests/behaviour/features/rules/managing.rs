//! Setting rules, and where they show.

use crate::support::*;

#[tokio::test]
async fn a_bad_rule_is_refused_with_its_cause() {
    let (world, _) = World::with_orders(&[("quotas.rules", "1")]).await;
    world.admin.post("~/namespaces/sales/views", &view("v")).await.is(200);
    for (fields, status, saying) in [
        (json!({"kind": "read-only"}), 400, "`read-only` is not one of: frozen, append-only"),
        (json!({"mode": "log"}), 400, "`log` is not one of: refuse, warn"),
        (json!({"ref": "main"}), 400, "the kind frozen has no `ref`"),
        (json!({"kind": "protected-ref", "ref": ""}), 400, "`ref`: Invalid name"),
        (json!({"colum": "id"}), 400, "unknown field `colum`"),
        (json!({"except": ["nobody"]}), 404, "Principal does not exist: nobody"),
        (json!({"on": ["main", "nowhere"]}), 404, "main.nowhere"),
        (json!({"on": ["main", "sales", "v"]}), 400, "The view main.sales.v cannot have a rule"),
    ] {
        world
            .admin
            .put("@/rules/r", &with(json!({"kind": "frozen", "on": SALES}), &fields))
            .await
            .refused(status, saying);
    }
    world.admin.delete("@/rules/r").await.refused(404, "Rule does not exist: r");
    world.admin.rule("frozen", SALES, json!({})).await;
    world.admin.put("@/rules/r", &json!({"kind": "frozen", "on": SALES})).await.refused(403, "quotas.rules");
}

#[tokio::test]
async fn an_owner_cannot_remove_or_replace_a_rule_above_its_table() {
    let world = World::new().await;
    let owner = world.principal("owner", &[("editor", SALES)]).await;
    owner.create("orders").await;
    world.admin.rule("append-only", SALES, json!({"except": ["admin"]})).await;
    owner.delete("@/rules/append-only").await.refused(403, "lacks MANAGE");
    owner
        .put("@/rules/APPEND-only", &json!({"kind": "frozen", "on": ORDERS}))
        .await
        .refused(409, "do not manage");
    owner.rule("protected-ref", ORDERS, json!({})).await;
    assert_eq!(
        owner.get("@/rules?on=main&on=sales&on=orders").await.is(200)["rules"],
        json!([
            {"name": "append-only", "on": SALES, "kind": "append-only", "mode": "refuse", "binds": true},
            {"name": "protected-ref", "on": ORDERS, "kind": "protected-ref", "ref": "main", "mode": "refuse", "except": [], "binds": true},
        ])
    );
    let stranger = world.principal("stranger", &[]).await;
    assert_eq!(stranger.get("@/rules?below=true").await.is(200), json!({"rules": []}));
    stranger.delete("@/rules/protected-ref").await.refused(404, "does not exist");
}

#[tokio::test]
async fn rules_show_in_explain_and_information_schema_but_not_through_a_share() {
    let (world, _) = World::with_orders(&[]).await;
    world.principal("writer", &[("editor", SALES)]).await;
    world.run("rule set keep append-only main.sales").await.exits(0);
    let explained = world.run("explain writer TABLE_WRITE_DATA main.sales.orders").await.exits(0).output;
    assert!(explained.contains("These rules reach it") && explained.contains("keep"), "{explained}");
    world.run("rule set still frozen main.sales.orders --except admin").await.exits(0);
    let explained = world.run("explain writer TABLE_WRITE_DATA main.sales.orders").await.exits(1).output;
    assert!(explained.starts_with("No, because a rule freezes it"), "{explained}");
    world.run("explain writer TABLE_READ_DATA main.sales.orders").await.exits(0);
    world.run("explain admin TABLE_WRITE_DATA main.sales.orders").await.exits(0);
    let rows = world.admin.get("@/information_schema/table_rules").await.is(200);
    assert_eq!(
        [each(&rows, "rule_name"), each(&rows, "inherited_from")],
        [["keep", "still"], ["SCHEMA", "NONE"]]
    );

    let partner = world.other_workspace("partner").await;
    let share = world.admin.post("@/shares", &json!({"on": ORDERS, "to": "partner"})).await.is(201);
    partner
        .post(&format!("@/shares/{}/accept", share["id"].as_str().unwrap()), &json!({"as": SALES}))
        .await
        .is(204);
    assert_eq!(partner.get("@/rules?on=main&on=sales&on=orders").await.is(200), json!({"rules": []}));
    assert_eq!(partner.get("@/information_schema/table_rules").await.is(200), json!([]));
    partner.put("@/rules/r", &json!({"kind": "frozen", "on": SALES})).await.refused(400, "through a share");
}

#[tokio::test]
async fn rules_round_trip_through_policy_files() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.principal("publisher", &[]).await;
    world
        .admin
        .rule("protected-ref", SALES, json!({"ref": "a \"b\"", "except": ["publisher"], "mode": "warn"}))
        .await;
    world.admin.rule("append-only", ORDERS, json!({})).await;
    let (exported, listed) =
        (world.run("policy export").await.output, world.run("rule list --json").await.json());
    world.write("all.toml", format!("\u{feff}{}", exported.replace('\n', "\r\n")));
    assert!(world.run("policy plan all.toml --prune").await.output.contains("0 added, 0 removed"));

    world.run("rule remove append-only").await.exits(0);
    world.admin.rule("protected-ref", MAIN, json!({})).await;
    world.admin.rule("frozen", &[], json!({})).await;
    let grants = world.admin.get("@/policy").await.is(200)["grants"].take();
    world.admin.post("@/policy/apply", &json!({"grants": grants, "prune": true})).await.is(200);
    let applied = world.run("policy apply all.toml --prune").await.exits(0).output;
    assert!(applied.contains("Applied: 1 added, 1 changed, 1 removed."), "{applied}");
    world.restart(&[]).await;
    assert_eq!(world.run("rule list --json").await.json(), listed);

    let rule = "[[rule]]\nname = 'r'\non = 'main'\n";
    for (text, complaint) in [
        (format!("{rule}kind = 'frosen'"), "bad.toml, line 4: `frosen` is not one of"),
        (format!("\n{rule}kind = 'Frozen'\nexcept = 'nobody'"), "bad.toml, line 2: Principal does not exist"),
        (
            format!("{rule}kind = 'frozen'\n{rule}kind = 'frozen'"),
            "bad.toml, line 5: an earlier rule is named r",
        ),
    ] {
        world.write("bad.toml", text);
        let errors = world.run("policy apply bad.toml").await.exits(1).errors;
        assert!(errors.contains(complaint), "{errors}");
    }
}
