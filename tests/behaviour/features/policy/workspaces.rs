//! A policy sets up an empty workspace, and shows where one has drifted.

use super::ADMIN;
use crate::support::*;

const SHOP: &str = r#"
[[namespace]]
name = "shop.raw"
comment = "As loaded"
properties.icefront.rebuilds = "keep"

[[namespace]]
name = "shop"

[[resource]]
name = "connection/crm"
system = "postgresql"
address = "crm.test:5432/crm"
credential = "crm"

[[resource]]
name = "credential/crm"
secret = "vault:kv/crm"

[[dataset]]
name = "shop.raw.people"

[[principal]]
name = "admin"

[[principal]]
name = "spark"
require_operation = true

[[group]]
name = "engines"
members = "spark"

[[grant]]
on = "shop.raw.people"
privilege = "viewer"
principal = "group:engines"

[[tag]]
on = "shop.raw.people"
column = "id"
key = "pii"

[[comment]]
on = "shop.raw.people"
text = "Everyone"

[[maintenance]]
on = "shop"
keep = "3days"
"#;
const PEOPLE: &str = "on=shop&on=raw&on=people";

async fn shop() -> World {
    let world = World::new().await;
    world.write("shop.toml", format!("{ADMIN}{SHOP}"));
    world.run("policy plan shop.toml --check").await.exits(1);
    let applied = world.run("policy apply shop.toml").await.exits(0);
    assert!(
        applied.output.contains("Applied: 11 added"),
        "{}",
        applied.output
    );
    world.run("policy plan shop.toml --check").await.exits(0);
    world
}

#[tokio::test]
async fn db_what_a_policy_says_of_a_table_holds_once_that_is_made() {
    let world = shop().await;
    let before = world.run("policy export").await.exits(0).output;
    let shop = world.admin.mounting("acme/shop").await;
    shop.post("~/namespaces/raw/tables", &table("people"))
        .await
        .is(200);

    let people = async || {
        world
            .admin
            .get(&format!("@/objects?{PEOPLE}"))
            .await
            .is(200)
    };
    eventually("the tag is on its column", async || {
        people().await["tags"][0]["column"] == "id"
    })
    .await;
    assert_eq!(people().await["comment"], "Everyone");
    assert_eq!(world.run("policy export").await.exits(0).output, before);
    world.write("export.toml", before);
    world
        .run("policy plan export.toml --check --prune")
        .await
        .exits(0);

    let spark = world.admin.get("@/principals/spark").await.is(200);
    assert_eq!(
        [&spark["require_operation"], &spark["client_id"]],
        [&json!(true), &Value::Null]
    );
    assert_eq!(spark["reaches"][0]["on"], json!(["shop", "raw", "people"]));
}

#[tokio::test]
async fn each_kind_of_drift_fails_the_check_until_the_policy_is_applied() {
    let world = shop().await;
    for drift in [
        "object set shop.raw icefront.rebase-appends=true",
        "object comment shop.raw Other",
        "object comment shop.raw.people Other",
        "object comment connection/crm Other",
        "maintenance set shop.raw --keep 1day",
        "principal create intruder",
    ] {
        world.run(drift).await.exits(0);
        world
            .run("policy plan shop.toml --check --prune")
            .await
            .exits(1);
        world.run("policy apply shop.toml --prune").await.exits(0);
        world
            .run("policy plan shop.toml --check --prune")
            .await
            .exits(0);
    }
    assert_eq!(
        world.admin.get("@/principals/intruder").await.is(200)["disabled"],
        true
    );

    world
        .prune_to("namespace = []\ndataset = []\nresource = []")
        .await
        .exits(0);
    world
        .run("policy plan shop.toml --check --prune")
        .await
        .exits(0);
    world.admin.get("@/objects?on=main&on=sales").await.is(200);
}

#[tokio::test]
async fn a_mistake_names_its_line_and_nothing_is_made() {
    let world = World::new().await;
    let before = world.exported().await;
    for (entry, saying) in [
        ("[[namespace]]\nname = 'none.raw'", "does not exist"),
        ("[[namespace]]\nname = 'NEW'", "an earlier namespace"),
        (
            "[[namespace]]\nname = 'new.raw'\nproperties.icefront.rebuild = 'keep'",
            "knows no property",
        ),
        ("[[dataset]]\nname = 'new.none.t'", "does not exist"),
        (
            "[[resource]]\nname = 'connection/crm'\nsystem = 'mysql'",
            "needs `address`",
        ),
        (
            "[[resource]]\nname = 'credential/c'\nsecret = 'vault:a'\nsystem = 'x'",
            "has no `system`",
        ),
        (
            "[[principal]]\nname = 'admin'\ndisabled = true",
            "cannot disable itself",
        ),
        ("[[principal]]\nname = 'user:none:ann'", "No issuer"),
        ("[[comment]]\non = 'new.none'\ntext = 'x'", "does not exist"),
        (
            "[[maintenance]]\non = 'new'\nkeep = 'long'",
            "length of time",
        ),
        (
            "[[grant]]\non = 'new'\nprivilege = 'viewer'\nprincipal = 'nobody'",
            "does not exist",
        ),
    ] {
        world.write(
            "bad.toml",
            format!("[[namespace]]\nname = 'new'\n{entry}\n"),
        );
        let errors = world.run("policy apply bad.toml").await.exits(1).errors;
        assert!(
            errors.contains("bad.toml, line 3") && errors.contains(saying),
            "{entry}: {errors}"
        );
    }
    let errors = world.prune_to("principal = []").await.exits(1).errors;
    assert!(errors.contains("admin would be disabled"), "{errors}");
    assert_eq!(world.exported().await, before);
}

#[tokio::test]
async fn a_policy_reader_gets_a_managers_plan_and_can_change_nothing() {
    let world = shop().await;
    let reader = world.principal("ci", &[("policy-reader", &[])]).await;
    let policy = json!({
        "prune": true, "principals": [{"name": "admin"}, {"name": "ci"}, {"name": "new"}], "comments": [],
        "namespaces": [{"name": ["other"]}], "datasets": [{"name": ["shop", "raw", "more"]}],
        "grants": [{"on": [], "privilege": "admin", "principal": "admin"}, {"on": ["other"], "privilege": "viewer", "principal": "new"}],
    });
    let plan = async |client: &Client| {
        with(
            client.post("@/policy/plan", &policy).await.is(200),
            &json!({"owners": []}),
        )
    };
    assert_eq!(plan(&reader).await, plan(&world.admin).await);
    assert_eq!(reader.get("@/policy").await.is(200), world.exported().await);
    reader
        .post("@/policy/apply", &policy)
        .await
        .refused(403, "MANAGE");

    let below = world
        .principal("below", &[("policy-reader", SALES), ("BROWSE", &[])])
        .await;
    below.get("@/policy").await.refused(403, "MANAGE");
}
