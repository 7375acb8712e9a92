//! An exported policy applies again and changes nothing.

use super::{ADMIN, expectation};
use crate::support::issuer::world_with_issuer;
use crate::support::*;

/// A policy with each kind of entry, as an editor on Windows saves it.
const EVERY_KIND: &str = "\u{feff}[[grant]]\r\non = 'main.sales'\r\nprivilege = 'viewer'\r\nprincipal = 'group:team'\r\n\
        expires_at = 2999-01-01T01:00:00+01:00\r\n\
        [[grant]]\r\non = '.'\r\nprivilege = 'admin'\r\nprincipal = 'admin'\r\n\
        [[group]]\r\nname = 'team'\r\nmembers = ['etl', 'user:corp:ann']\r\n\
        [[rule]]\r\nname = 'r'\r\non = 'main'\r\nkind = 'append-only'\r\nexcept = ['group:team', 'user:corp:ann']\r\n\
        [[tag]]\r\non = 'main.sales.orders'\r\ncolumn = ['id', 'NOTE']\r\nkey = 'pii'\r\nvalue = 'say \"x\"'\r\n\
        [[tag]]\r\non = 'main'\r\nkey = 'gold'\r\n";

/// Runs a `policy` command that must succeed, and returns its last line.
async fn summary(world: &World, command: &str) -> String {
    let output = world.run(command).await.exits(0).output;
    output.lines().last().unwrap().to_owned()
}

/// Starts a world in which [`EVERY_KIND`] is applied, from the file `all.toml`.
async fn world_with_every_kind() -> World {
    let world = world_with_issuer(&[]).await;
    world.principal("etl", &[]).await;
    world.write("all.toml", EVERY_KIND);
    assert_eq!(
        summary(&world, "policy apply all.toml").await,
        "Applied: 6 added, 0 removed."
    );
    world
}

#[tokio::test]
async fn db_groups_tags_and_ends_round_trip_through_a_policy_file() {
    let world = world_with_every_kind().await;
    let exported = world.run("policy export").await.exits(0).output;
    assert!(
        exported.contains("expires_at = \"2999-01-01T00:00:00.000Z\""),
        "{exported}"
    );
    world.write("exported.toml", &exported);
    assert_eq!(
        summary(&world, "policy apply exported.toml --prune").await,
        "Applied: 0 added, 0 removed."
    );

    world.write(
        "grants.toml",
        "[[grant]]\non = '.'\nprivilege = 'admin'\nprincipal = 'admin'\n",
    );
    assert_eq!(
        summary(&world, "policy plan grants.toml --prune").await,
        "Planned: 0 added, 1 removed."
    );
    world.write("none.toml", "group = []\nrule = []\ntag = []\n");
    assert!(
        world
            .run("policy plan all.toml none.toml --prune")
            .await
            .exits(0)
            .output
            .contains("0 removed")
    );
    assert_eq!(
        summary(&world, "policy apply grants.toml none.toml --prune").await,
        "Applied: 0 added, 6 removed."
    );
    assert_eq!(
        summary(&world, "policy apply exported.toml").await,
        "Applied: 6 added, 0 removed."
    );
    assert_eq!(world.run("policy export").await.output, exported);
}

#[tokio::test]
async fn db_an_edited_policy_file_changes_its_entries_and_a_mistake_names_its_line() {
    let world = world_with_every_kind().await;
    world.write(
        "other.toml",
        EVERY_KIND
            .replace("2999", "2998")
            .replace("'etl', ", "")
            .replace("say", "said"),
    );
    assert_eq!(
        summary(&world, "policy apply other.toml").await,
        "Applied: 0 added, 4 changed, 0 removed."
    );
    world.write("ended.toml", EVERY_KIND.replace("2999", "2001"));
    assert_eq!(
        summary(&world, "policy apply ended.toml").await,
        "Applied: 0 added, 3 changed, 1 removed."
    );
    assert_eq!(
        summary(&world, "policy apply ended.toml").await,
        "Applied: 0 added, 0 removed."
    );

    for (old, new, complaint) in [
        (
            "2999-01-01T01:00:00+01:00",
            "'soon'",
            "line 5: `soon` is not a time",
        ),
        ("'NOTE'", "'nope'", "line 18: The table has no column"),
        ("'etl'", "'elt'", "line 10: Principal does not exist"),
        (
            "name = 'team'",
            "name = 'other'",
            "line 1: group:team would be pruned",
        ),
        ("group:team", "group:taem", "line 1: Group does not exist"),
    ] {
        world.write("bad.toml", EVERY_KIND.replace(old, new));
        let errors = world
            .run("policy apply bad.toml --prune")
            .await
            .exits(1)
            .errors;
        assert!(errors.contains(complaint), "{errors}");
    }
}

#[tokio::test]
async fn an_export_keeps_a_group_disabled_and_applies_after_a_rules_column_is_dropped() {
    let world = world_with_issuer(&[]).await;
    let etl = world.principal("etl", &[]).await;
    for line in [
        "group set team etl",
        "grant group:team viewer main",
        "principal disable group:team",
        "rule set r expect main.sales.orders --check not-null --column note",
    ] {
        world.run(line).await.exits(0);
    }
    world
        .admin
        .post(
            "$/orders",
            &set_columns(&json!([column(1, "id", "long", false)])),
        )
        .await
        .is(200);
    world.write("all.toml", world.run("policy export").await.exits(0).output);
    world.run("group drop team").await.exits(0);
    assert!(
        world
            .run("policy apply all.toml --prune")
            .await
            .exits(0)
            .output
            .contains("2 added, 0 removed")
    );
    etl.get("$/orders").await.is(404);
    eventually("the audit knows it in any letter case", async || {
        world
            .run("events --principal ETL")
            .await
            .output
            .contains("hidden")
    })
    .await;
}

#[tokio::test]
async fn db_rules_round_trip_through_policy_files() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.principal("publisher", &[]).await;
    world
        .admin
        .rule(
            "protected-ref",
            SALES,
            json!({"ref": "a \"b\"", "except": ["publisher"], "mode": "warn"}),
        )
        .await;
    world.admin.rule("append-only", ORDERS, json!({})).await;
    let exported = world.run("policy export").await.output;
    let listed = world.run("rule list --json").await.json();
    world.write(
        "all.toml",
        format!("\u{feff}{}", exported.replace('\n', "\r\n")),
    );
    assert!(
        world
            .run("policy plan all.toml --prune")
            .await
            .output
            .contains("0 added, 0 removed")
    );

    world.run("rule remove append-only").await.exits(0);
    world.admin.rule("protected-ref", MAIN, json!({})).await;
    world.admin.rule("frozen", &[], json!({})).await;
    let grants = world.admin.get("@/policy").await.is(200)["grants"].take();
    world
        .admin
        .post("@/policy/apply", &json!({"grants": grants, "prune": true}))
        .await
        .is(200);
    let applied = world
        .run("policy apply all.toml --prune")
        .await
        .exits(0)
        .output;
    assert!(
        applied.contains("Applied: 1 added, 1 changed, 1 removed."),
        "{applied}"
    );
    world.restart(&[]).await;
    assert_eq!(world.run("rule list --json").await.json(), listed);

    let rule = "[[rule]]\nname = 'r'\non = 'main'\n";
    for (text, complaint) in [
        (
            format!("{rule}kind = 'frosen'"),
            "bad.toml, line 4: `frosen` is not one of",
        ),
        (
            format!("\n{rule}kind = 'Frozen'\nexcept = 'nobody'"),
            "bad.toml, line 2: Principal does not exist",
        ),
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

#[tokio::test]
async fn a_number_in_a_rule_is_kept_as_it_was_typed() {
    let world = World::new().await;
    let schema = json!({"type": "struct", "fields": [column(1, "price", "decimal(38, 6)", false)]});
    world
        .admin
        .post("$", &json!({"name": "orders", "schema": schema}))
        .await
        .is(200);
    let stored = async || world.exported().await["rules"][0]["max"].take();
    for number in [
        "99999999999999.999",
        "0.000001",
        "1e-6",
        "99999999999999999999999999",
    ] {
        let policy = expectation(&format!(
            "check = 'between'\ncolumn = 'price'\nmax = {number}"
        ));
        world.prune_to(&format!("{ADMIN}{policy}")).await.exits(0);
        assert_eq!(stored().await, number);
        let exported = world.run("policy export").await.exits(0).output;
        assert!(
            world
                .prune_to(&exported)
                .await
                .exits(0)
                .output
                .contains("0 added, 0 removed"),
            "{exported}"
        );

        let line = format!(
            "rule set r expect main.sales.orders --check between --column price --max {number}"
        );
        world.run(&line).await.exits(0);
        assert_eq!(stored().await, number);
        let body = format!(
            r#"{{"kind": "expect", "on": {}, "check": "between", "column": "price", "max": {number}}}"#,
            json!(ORDERS)
        );
        world.admin.send("PUT", "@/rules/r", body).await.is(200);
        assert_eq!(stored().await, number);
    }
    for fields in [
        "check = 'rows-added'\nmax = 18_446_744_073_709_551_615",
        "check = 'rows-kept'\nshare = 0.000001",
    ] {
        world.prune_to(&expectation(fields)).await.exits(0);
        let exported = world.run("policy export").await.exits(0).output;
        assert!(
            exported.contains("18446744073709551615") || exported.contains("share = 0.000001"),
            "{exported}"
        );
        assert!(
            world
                .prune_to(&exported)
                .await
                .exits(0)
                .output
                .contains("0 added, 0 removed"),
            "{exported}"
        );
    }
}
