//! A policy file means what it says, and the same each time that it is applied.

use crate::support::cli::Ran;
use crate::support::manifests::*;
use crate::support::*;

const ADMIN: &str = "[[grant]]\non = '.'\nprivilege = 'admin'\nprincipal = 'admin'\n";

fn viewer(principal: &str) -> String {
    format!("[[grant]]\non = 'main.sales.orders'\nprivilege = 'viewer'\nprincipal = '{principal}'\n")
}

fn expectation(fields: &str) -> String {
    format!("[[rule]]\nname = 'r'\non = 'main.sales.orders'\nkind = 'expect'\n{fields}\n")
}

impl World {
    async fn prune_to(&self, policy: &str) -> Ran {
        self.write("policy.toml", policy);
        self.run("policy apply policy.toml --prune").await
    }

    async fn exported(&self) -> Value {
        self.admin.get("@/policy").await.is(200)
    }

    /// Gives `orders` these text columns after `id`.
    async fn reshape(&self, texts: &[(i64, &str)]) {
        let texts = texts.iter().map(|(id, name)| column(*id, name, "string", false));
        let columns: Vec<_> = [column(1, "id", "long", false)].into_iter().chain(texts).collect();
        self.passes(set_columns(&json!(columns))).await;
    }
}

#[tokio::test]
async fn prune_touches_only_the_kinds_that_the_files_have() {
    let (world, _) = World::with_orders(&[]).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    world.admin.rule("frozen", SALES, json!({})).await;
    world.prune_to(&format!("{ADMIN}{}", viewer("reader"))).await.exits(0);
    world.admin.delete("$/orders").await.refused(403, "frozen");

    world.prune_to("rule = []").await.exits(0);
    assert_eq!(world.exported().await["rules"], json!([]));
    reader.load("orders").await;
    assert!(world.prune_to("grant = []").await.exits(1).errors.contains("would take MANAGE"));

    world.admin.group("team", &["reader"]).await;
    world.admin.grant("group:team", "editor", SALES).await.is(204);
    assert!(world.prune_to("group = []").await.exits(0).output.contains("2 removed"));
    assert_eq!(each(&world.exported().await["grants"], "principal"), ["admin", "reader"]);
}

#[tokio::test]
async fn neither_an_undrop_nor_a_rebuild_brings_back_a_pruned_grant() {
    for is_rebuilt in [false, true] {
        let (world, _) = World::with_orders(&[]).await;
        let admin = &world.admin;
        world.run("object set main.sales icefront.rebuilds=keep").await.exits(0);
        let stays = world.principal("stays", &[("viewer", ORDERS)]).await;
        let leaves = world.principal("leaves", &[("viewer", ORDERS)]).await;
        admin.delete("$/orders").await.is(204);
        let output = world.prune_to(&format!("{ADMIN}{}", viewer("stays"))).await.exits(0).output;
        assert!(output.contains("leaves") && output.contains("0 added, 1 removed"), "{output}");
        if is_rebuilt {
            admin.create("orders").await;
        } else {
            admin.post(&format!("@/dropped/{}/undrop", admin.dropped_id().await), &json!({})).await.is(200);
        }
        stays.load("orders").await;
        leaves.get("$/orders").await.is(404);
    }
}

#[tokio::test]
async fn a_grant_that_has_ended_needs_no_table() {
    let world = World::new().await;
    let until = |year| format!("{ADMIN}{}expires_at = {year}-01-01T00:00:00Z", viewer("admin"));
    assert!(world.prune_to(&until(2020)).await.exits(0).output.contains("0 added, 0 removed"));
    assert!(world.prune_to(&until(2999)).await.exits(1).errors.contains("does not exist"));
}

#[tokio::test]
async fn a_number_in_a_rule_is_kept_as_it_was_typed() {
    let world = World::new().await;
    let schema = json!({"type": "struct", "fields": [column(1, "price", "decimal(38, 6)", false)]});
    world.admin.post("$", &json!({"name": "orders", "schema": schema})).await.is(200);
    let stored = async || world.exported().await["rules"][0]["max"].take();
    for number in ["99999999999999.999", "0.000001", "1e-6", "99999999999999999999999999"] {
        let policy = expectation(&format!("check = 'between'\ncolumn = 'price'\nmax = {number}"));
        world.prune_to(&format!("{ADMIN}{policy}")).await.exits(0);
        assert_eq!(stored().await, number);
        let exported = world.run("policy export").await.exits(0).output;
        assert!(world.prune_to(&exported).await.exits(0).output.contains("0 added, 0 removed"), "{exported}");

        let line =
            format!("rule set r expect main.sales.orders --check between --column price --max {number}");
        world.run(&line).await.exits(0);
        assert_eq!(stored().await, number);
        let body = format!(
            r#"{{"kind": "expect", "on": {}, "check": "between", "column": "price", "max": {number}}}"#,
            json!(ORDERS)
        );
        world.admin.send("PUT", "@/rules/r", body).await.is(200);
        assert_eq!(stored().await, number);
    }
    for fields in
        ["check = 'rows-added'\nmax = 18_446_744_073_709_551_615", "check = 'rows-kept'\nshare = 0.000001"]
    {
        world.prune_to(&expectation(fields)).await.exits(0);
        let exported = world.run("policy export").await.exits(0).output;
        assert!(
            exported.contains("18446744073709551615") || exported.contains("share = 0.000001"),
            "{exported}"
        );
        assert!(world.prune_to(&exported).await.exits(0).output.contains("0 added, 0 removed"), "{exported}");
    }
}

#[tokio::test]
async fn a_rule_does_not_move_to_a_column_that_takes_its_dropped_ones_name() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let policy = format!("{ADMIN}{}", expectation("check = 'not-null'\ncolumn = 'note'"));
    world.prune_to(&policy).await.exits(0);
    world.reshape(&[(3, "note")]).await;
    world
        .admin
        .insert("orders", &[1])
        .await
        .refused(403, "note that the rule was set on, which has been dropped");

    let again = world.prune_to(&policy).await.exits(0);
    assert!(again.output.contains("0 added, 0 removed") && again.errors.contains("has been dropped"));
    world.admin.insert("orders", &[1]).await.refused(403, "has been dropped");
    world.run("rule set r expect main.sales.orders --check not-null --column note").await.exits(0);
    world.admin.insert("orders", &[1]).await.is(200);
}

#[tokio::test]
async fn a_rule_that_a_rebuilt_table_inherits_is_bound_to_its_column() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let dbt = world.principal("dbt", &[("admin", SALES)]).await;
    world.run("object set main.sales icefront.rebuilds=keep").await.exits(0);
    world
        .admin
        .rule("expect", ORDERS, json!({"check": "not-null", "column": "note", "except": ["dbt"]}))
        .await;
    dbt.delete("$/orders").await.is(204);
    dbt.create("orders").await;
    let bound = "SELECT id FROM rules WHERE REPLACE(demand, '-', '') LIKE '%' || object_id || '%'";
    eventually("it is bound", async || !world.index.column(bound).await.is_empty()).await;
    world.reshape(&[(3, "note")]).await;
    world.admin.insert("orders", &[1]).await.refused(403, "has been dropped");
}

#[tokio::test]
async fn a_policys_tag_stays_with_its_column_through_a_rename() {
    let (world, _) = World::with_orders(&[]).await;
    let policy =
        |columns: &str| format!("{ADMIN}[[tag]]\non = 'main.sales.orders'\ncolumn = {columns}\nkey = 'pii'");
    let tagged_after = async |columns: &str| {
        world.prune_to(&policy(columns)).await.exits(0);
        each(&world.exported().await["tags"], "column").join(" ")
    };
    assert_eq!(tagged_after("'note'").await, "note");
    world.reshape(&[(2, "contact")]).await;
    assert_eq!(tagged_after("'note'").await, "contact");
    world.reshape(&[(2, "contact"), (3, "note")]).await;
    assert_eq!(tagged_after("'note'").await, "contact");
    assert_eq!(tagged_after("['note', 'contact']").await, "contact note");
    world.reshape(&[(3, "note")]).await;
    assert_eq!(tagged_after("['note', 'contact']").await, "note");
}

#[tokio::test]
async fn a_character_that_only_looks_like_tomls_is_named_with_its_line() {
    let world = World::new().await;
    for (line, saying) in [
        ("name\u{a0}= 'r'", "policy.toml, line 2: character 5 is a no-break space (U+00A0)"),
        ("name =\u{202f}'r'", "line 2: character 7 is a no-break space (U+202F)"),
        ("\u{200b}name = 'r'", "line 2: character 1 is an invisible character (U+200B); delete it"),
        ("name = “r”", "line 2: character 8 is a curly quote"),
    ] {
        let errors = world.prune_to(&format!("[[rule]]\n{line}\n")).await.exits(1).errors;
        assert!(errors.contains(saying), "{errors}");
    }
    let errors = world.prune_to("[[rule]]\nname = 'a\u{a0}b' oops\n").await.exits(1).errors;
    assert!(errors.contains("line 2") && !errors.contains("no-break"), "{errors}");
    let refusal = surface::refusal("log.level\u{a0}= 'info'", &[]).await.unwrap();
    assert!(refusal.contains("no-break space"), "{refusal}");
}
