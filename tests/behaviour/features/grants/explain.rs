//! `explain` and `who-can`, which say who holds a privilege and why.

use crate::support::issuer::{SECRET, world_with_issuer};
use crate::support::*;

const ON: &str = "on=main&on=sales&on=orders";

#[tokio::test]
async fn explain_names_the_grant_that_says_so_or_the_one_that_is_missing() {
    let (world, _) = World::with_orders(&[]).await;
    let user = world
        .principal("user", &[("viewer", MAIN), ("TABLE_DROP", ORDERS)])
        .await;
    let yes = world
        .run("explain user table_read_data main.sales.orders --json")
        .await
        .exits(0)
        .json();
    assert_eq!(
        yes["because"],
        json!([{"by": "grant", "principal": "user", "what": "viewer", "on": MAIN}])
    );
    let no = world
        .run("explain user TABLE_WRITE_DATA main.sales.orders --json")
        .await
        .exits(1)
        .json();
    assert_eq!(
        no["missing"],
        json!({"principal": "user", "privilege": "TABLE_WRITE_DATA", "on": ORDERS})
    );
    assert!(
        world
            .run("explain admin TABLE_DROP main.sales.orders")
            .await
            .exits(0)
            .output
            .contains("ownership")
    );
    assert_eq!(
        user.get("@/explain?privilege=BROWSE&on=main").await.is(200)["allowed"],
        true
    );
    world.run("principal disable user").await.exits(0);
    assert!(
        world
            .run("explain user BROWSE main")
            .await
            .exits(1)
            .output
            .contains("disabled")
    );

    let mut unreachable = world.command("explain user BROWSE main");
    let nobody = Proxy::to("").await;
    unreachable.env("ICEFRONT_URI", &nobody.base);
    assert_eq!(
        tokio::task::spawn_blocking(move || unreachable.output())
            .await
            .unwrap()
            .unwrap()
            .status
            .code(),
        Some(3)
    );
}

#[tokio::test]
async fn who_can_lists_exactly_those_who_can_and_each_one_reaches_the_table() {
    let world = world_with_issuer(&[]).await;
    let admin = &world.admin;
    let mut callers = Vec::new();
    for name in ["browser", "direct", "landlord", "member", "off", "stranger"] {
        callers.push((name, world.principal(name, &[]).await));
    }
    admin
        .group("team", &["member", "off", "group:corp:staff"])
        .await
        .is(200);
    for line in [
        "grant browser BROWSE main",
        "grant direct editor main.sales.orders --for 1h",
        "grant group:team viewer .",
        "object owner main landlord",
        "principal disable off",
        "share offer main.sales --to rival",
    ] {
        world.run(line).await.exits(0);
    }

    let all = admin.get(&format!("@/holders?{ON}")).await.is(200);
    let holders = all["holders"].as_array().unwrap();
    let names = each(&all["holders"], "principal");
    assert_eq!(
        names,
        [
            "admin",
            "direct",
            "group:corp:staff",
            "group:team",
            "landlord",
            "member",
            "off"
        ]
    );
    for (name, caller) in callers {
        let is_listed = holders
            .iter()
            .any(|one| one["principal"] == name && one["disabled"] == false);
        assert_eq!(
            caller.get("$/orders").await.status == 200,
            is_listed,
            "{name}"
        );
    }
    assert_eq!(
        holders[5]["because"],
        json!([{"by": "grant", "principal": "group:team", "what": "viewer", "on": []}])
    );
    assert_eq!(
        holders
            .iter()
            .map(|one| one["expires_at"].is_string())
            .collect::<Vec<_>>()[..3],
        [false, true, false]
    );
    assert_eq!(each(&all["shares"], "to"), ["rival"]);

    world
        .run("explain member TABLE_READ_DATA main.sales.orders")
        .await
        .exits(0);
    world
        .run("explain user:corp:ann TABLE_READ_DATA main.sales.orders")
        .await
        .exits(1);
    world
        .run("explain user:corp:ann TABLE_READ_DATA main.sales.orders --group group:corp:staff")
        .await
        .exits(0);
    let reach = world
        .run("principal show member --json")
        .await
        .exits(0)
        .json();
    assert_eq!(reach["groups"], json!(["group:team"]));
    assert_eq!(
        reach["reaches"],
        json!([with(
            holders[5]["because"][0].clone(),
            &json!({"kind": "workspace"})
        )])
    );
    assert!(
        world
            .run("who-can TABLE_WRITE_DATA main.sales.orders")
            .await
            .exits(0)
            .output
            .contains("ownership")
    );
}

#[tokio::test]
async fn explain_assumes_no_group_that_a_token_could_not_name() {
    let issuer = |name, workspace| {
        format!(
            "{{name = '{name}', issuer = '{name}', audience = 'i', algorithms = ['HS256'], workspaces = ['{workspace}'], secret = '{SECRET}'}}"
        )
    };
    let issuers = format!(
        "[{}, {}, {}]",
        issuer("corp", "*"),
        issuer("app", "ACME"),
        issuer("far", "rival")
    );
    let (world, _) = World::with_orders(&[("auth.issuers", &issuers)]).await;
    world.principal("etl", &[]).await;
    world.admin.group("team", &[]).await.is(200);
    for holder in ["group:corp:staff", "group:team", "user:far:eve"] {
        world.admin.grant(holder, "viewer", SALES).await.is(204);
    }
    let explain = async |more: &str| {
        world
            .admin
            .get(&format!(
                "@/explain?{ON}&privilege=TABLE_READ_DATA&principal={more}"
            ))
            .await
    };
    for (asked, why) in [
        (
            "etl&group=group:corp:staff",
            "only an issuer's users are in its groups",
        ),
        (
            "user:app:ann&group=group:corp:staff",
            "another issuer's group",
        ),
        ("user:corp:ann&group=admin", "not a group"),
        (
            "user:corp:ann&group=group:team",
            "icefront keeps that group's members",
        ),
        ("user:far:eve", "no issuer \"far\" for this workspace"),
    ] {
        explain(asked).await.refused(400, why);
    }
    world
        .admin
        .get("@/principals/etl?group=group:corp:staff")
        .await
        .refused(400, "only an issuer's users");
    assert_eq!(
        explain("user:corp:ann&group=group:corp:staff")
            .await
            .is(200)["allowed"],
        true
    );
}
