//! Giving, listing and revoking grants.

use crate::support::*;

#[tokio::test]
async fn db_a_grant_knows_who_first_gave_it_and_can_be_sent_back_as_listed() {
    let world = World::new().await;
    let boss = world.principal("boss", &[("admin", SALES)]).await;
    world.principal("user", &[]).await;
    boss.grant("user", "viewer", SALES).await.is(204);
    world.admin.grant("user", "viewer", SALES).await.is(204);

    let grants = world.admin.get("@/grants?on=main&on=sales").await.is(200)["grants"].take();
    assert_eq!(
        each(&grants, "granted_by"),
        ["icefront:operator", "admin", "boss"]
    );
    assert!(each(&grants, "granted_at").is_sorted());
    let plan = world
        .admin
        .post("@/policy/plan", &json!({"grants": grants}))
        .await
        .is(200);
    assert_eq!(
        (&plan["added"], &plan["unlisted"]),
        (&json!([]), &json!([]))
    );
    world
        .admin
        .send("DELETE", "@/grants", grants[2].to_string())
        .await
        .is(204);
}

#[tokio::test]
async fn a_manager_cannot_lock_itself_out() {
    let world = World::new().await;
    world
        .admin
        .revoke("admin", "admin", &[])
        .await
        .refused(400, "ask another manager");
    let other = world.principal("other", &[("MANAGE", &[])]).await;
    other.revoke("admin", "admin", &[]).await.is(204);
    world.admin.get("@/principals").await.is(403);
}

#[tokio::test]
async fn a_grant_that_cannot_do_what_it_says_is_stored_with_a_warning() {
    let (world, _) = World::with_orders(&[]).await;
    world.principal("guest", &[]).await;
    world.admin.group("nobody", &[]).await.is(200);
    for (line, warning) in [
        (
            "guest TABLE_CREATE main.sales.orders",
            "TABLE_CREATE means nothing on a table",
        ),
        (
            "guest namespace_create main.sales",
            "NAMESPACE_CREATE means nothing on a schema",
        ),
        ("group:nobody viewer main", "group:nobody has no members"),
    ] {
        assert!(
            world
                .run(&format!("grant {line}"))
                .await
                .exits(0)
                .errors
                .contains(warning),
            "{line}"
        );
    }
    assert_eq!(
        world
            .run("grant guest editor main.sales.orders")
            .await
            .exits(0)
            .errors,
        ""
    );
    world.run("principal disable guest").await.exits(0);
    assert!(
        world
            .run("grant guest viewer main")
            .await
            .exits(0)
            .errors
            .contains("guest is disabled")
    );
    for listed in world.admin.get("@/grants?on=main").await.is(200)["grants"]
        .as_array()
        .unwrap()
    {
        world.admin.post("@/grants", listed).await.is(204);
    }
}

#[tokio::test]
async fn a_workspace_has_no_owner_and_all_other_owners_show_beside_the_grants() {
    let (world, _) = World::with_orders(&[]).await;
    let manager = world.principal("manager", &[("MANAGE", &[])]).await;
    let take = async |on: &[&str]| {
        manager
            .send(
                "PATCH",
                "@/objects",
                json!({"on": on, "owner": "manager"}).to_string(),
            )
            .await
    };
    take(&[]).await.refused(400, "A workspace has no owner");
    take(MAIN).await.is(204);
    world.admin.revoke("manager", "MANAGE", &[]).await.is(204);

    let owners = world
        .admin
        .get("@/grants?on=main&on=sales&on=orders")
        .await
        .is(200)["owners"]
        .take();
    assert_eq!(each(&owners, "principal"), ["manager", "admin", "admin"]);
    assert!(
        world
            .run("grants main.sales")
            .await
            .exits(0)
            .output
            .contains("manager")
    );
    let export = world.run("policy export").await.exits(0).output;
    assert!(export.contains("# manager owns main"), "{export}");
    world.write("all.toml", export);
    assert!(
        world
            .run("policy plan all.toml --prune")
            .await
            .exits(0)
            .errors
            .contains("manager owns main")
    );
}
