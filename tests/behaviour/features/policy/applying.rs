//! Applying a policy file, with and without `--prune`.

use super::ADMIN;
use crate::support::*;

#[tokio::test]
async fn a_policy_applies_whole_or_not_at_all_and_prunes_only_when_asked() {
    let issuer = r#"[{name="corp",issuer="corp",audience="a",algorithms=["HS256"],workspaces=["*"],secret="a shared secret of thirty-two bytes"}]"#;
    let (world, _) = World::with_orders(&[("auth.issuers", issuer)]).await;
    let reports = world.principal("reports", &[("BROWSE", MAIN)]).await;
    for line in [
        "principal create dbt",
        "principal create loader",
        "object create main.sandbox",
    ] {
        world.run(line).await.exits(0);
    }
    world.write(
        "a.toml",
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/policy/analysts.toml")),
    );
    let as_windows_saves_it =
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/policy/pipeline.toml"))
            .replace('\n', "\r\n")
            .replace("[[grant]]", "[[Grant]]")
            .replace("viewer", "VIEWER");
    world.write(
        "p.toml",
        format!("\u{feff}{as_windows_saves_it}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    let counts = async |line: &str| {
        let difference = world
            .run(&format!("policy {line} --json"))
            .await
            .exits(0)
            .json();
        ["added", "removed", "unlisted"].map(|key| difference[key].as_array().unwrap().len())
    };

    assert!(
        world
            .run("policy apply a.toml p.toml")
            .await
            .exits(1)
            .errors
            .contains("p.toml, line 18: Object does not exist: main.marts")
    );
    world.write(
        "w.toml",
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/policy/workspace.toml"
        )),
    );
    world.run("policy apply w.toml").await.exits(0);
    assert_eq!(counts("plan a.toml p.toml").await, [10, 0, 2]);
    reports.get("$/orders").await.is(403);
    assert_eq!(counts("apply a.toml p.toml").await, [10, 0, 2]);
    assert_eq!(counts("apply a.toml p.toml").await, [0, 0, 2]);
    reports.load("orders").await;
    assert_eq!(
        each(&world.run("groups --json").await.json()["groups"], "name"),
        ["group:corp:analysts", "group:corp:staff"]
    );

    world.write("all.toml", world.run("policy export").await.exits(0).output);
    assert_eq!(counts("apply all.toml --prune").await, [0, 0, 0]);
    assert!(
        world
            .run("policy apply a.toml --prune")
            .await
            .exits(1)
            .errors
            .contains("would take MANAGE")
    );
    world.write(
        "admin.toml",
        "[[grant]]\non = []\nprivilege = 'admin'\nprincipal = 'admin'",
    );
    assert_eq!(counts("apply a.toml admin.toml --prune").await, [0, 8, 0]);
    reports.get("$/orders").await.is(404);
    world.write("bad.toml", "[[grant]]\non = 'main'\nprivileges = 'viewer'");
    assert!(
        world
            .run("policy plan bad.toml")
            .await
            .exits(1)
            .errors
            .contains("bad.toml, line 3: unknown field `privileges`")
    );
}

fn viewer(principal: &str) -> String {
    format!(
        "[[grant]]\non = 'main.sales.orders'\nprivilege = 'viewer'\nprincipal = '{principal}'\n"
    )
}

#[tokio::test]
async fn prune_touches_only_the_kinds_that_the_files_have() {
    let (world, _) = World::with_orders(&[]).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    world.admin.rule("frozen", SALES, json!({})).await;
    world
        .prune_to(&format!("{ADMIN}{}", viewer("reader")))
        .await
        .exits(0);
    world.admin.delete("$/orders").await.refused(403, "frozen");

    world.prune_to("rule = []").await.exits(0);
    assert_eq!(world.exported().await["rules"], json!([]));
    reader.load("orders").await;
    assert!(
        world
            .prune_to("grant = []")
            .await
            .exits(1)
            .errors
            .contains("would take MANAGE")
    );

    world.admin.group("team", &["reader"]).await;
    world
        .admin
        .grant("group:team", "editor", SALES)
        .await
        .is(204);
    assert!(
        world
            .prune_to("group = []")
            .await
            .exits(0)
            .output
            .contains("2 removed")
    );
    assert_eq!(
        each(&world.exported().await["grants"], "principal"),
        ["admin", "reader"]
    );
}

#[tokio::test]
async fn neither_an_undrop_nor_a_rebuild_brings_back_a_pruned_grant() {
    for is_rebuilt in [false, true] {
        let (world, _) = World::with_orders(&[]).await;
        let admin = &world.admin;
        world
            .run("object set main.sales icefront.rebuilds=keep")
            .await
            .exits(0);
        let stays = world.principal("stays", &[("viewer", ORDERS)]).await;
        let leaves = world.principal("leaves", &[("viewer", ORDERS)]).await;
        admin.delete("$/orders").await.is(204);
        let output = world
            .prune_to(&format!("{ADMIN}{}", viewer("stays")))
            .await
            .exits(0)
            .output;
        assert!(
            output.contains("leaves") && output.contains("0 added, 1 removed"),
            "{output}"
        );
        if is_rebuilt {
            admin.create("orders").await;
        } else {
            admin
                .post(
                    &format!("@/dropped/{}/undrop", admin.dropped_id().await),
                    &json!({}),
                )
                .await
                .is(200);
        }
        stays.load("orders").await;
        leaves.get("$/orders").await.is(404);
    }
}

#[tokio::test]
async fn a_grant_that_has_ended_needs_no_table() {
    let world = World::new().await;
    let until = |year| {
        format!(
            "{ADMIN}{}expires_at = {year}-01-01T00:00:00Z",
            viewer("admin")
        )
    };
    assert!(
        world
            .prune_to(&until(2020))
            .await
            .exits(0)
            .output
            .contains("0 added, 0 removed")
    );
    assert!(
        world
            .prune_to(&until(2999))
            .await
            .exits(1)
            .errors
            .contains("does not exist")
    );
}

#[tokio::test]
async fn a_character_that_only_looks_like_tomls_is_named_with_its_line() {
    let world = World::new().await;
    for (line, saying) in [
        (
            "name\u{a0}= 'r'",
            "policy.toml, line 2: character 5 is a no-break space (U+00A0)",
        ),
        (
            "name =\u{202f}'r'",
            "line 2: character 7 is a no-break space (U+202F)",
        ),
        (
            "\u{200b}name = 'r'",
            "line 2: character 1 is an invisible character (U+200B); delete it",
        ),
        ("name = “r”", "line 2: character 8 is a curly quote"),
    ] {
        let errors = world
            .prune_to(&format!("[[rule]]\n{line}\n"))
            .await
            .exits(1)
            .errors;
        assert!(errors.contains(saying), "{errors}");
    }
    let errors = world
        .prune_to("[[rule]]\nname = 'a\u{a0}b' oops\n")
        .await
        .exits(1)
        .errors;
    assert!(
        errors.contains("line 2") && !errors.contains("no-break"),
        "{errors}"
    );
    let refusal = surface::refusal("log.level\u{a0}= 'info'", &[])
        .await
        .unwrap();
    assert!(refusal.contains("no-break space"), "{refusal}");
}
