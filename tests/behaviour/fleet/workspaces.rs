//! `workspace`, which creates, renames and drops workspaces.

use crate::support::*;

#[tokio::test]
async fn a_new_workspace_gets_its_warehouse_from_the_template() {
    let world = World::new().await;
    let file = world.dir.path().join("icefront.toml");
    let secret = world.dir.path().join("secret");
    std::fs::write(&secret, "s3cret\n").unwrap();
    let run = async |template: &str, arguments: &[&str]| {
        std::fs::write(&file, template).unwrap();
        let mut command = process::command(&world.settings);
        command
            .arg("workspace")
            .args(arguments)
            .arg("--config")
            .arg(&file);
        process::finish(command).await
    };
    world.upstream_proxy.always(
        |request| request.path.starts_with("/v1/config"),
        Fault::refusal(404, "NoSuchWarehouseException", "none"),
    );
    assert!(
        run("", &["create", "beta"])
            .await
            .2
            .contains("upstream.warehouse_template")
    );
    assert!(
        run("", &["create", "ACME"])
            .await
            .2
            .contains("Workspace already exists")
    );

    let template = format!(
        "[upstream.warehouse_template]\nprofile.key-prefix = 'a/{{warehouse}}'\nprofile.sts = true\nkey = {{ file = '{}' }}",
        secret.display()
    );
    world.upstream_proxy.always(
        |request| request.path == "/management/v1/warehouse",
        Fault::json(201, &json!({})),
    );
    assert!(
        run(&template, &["create", "beta"])
            .await
            .1
            .contains("client_secret: ")
    );
    let name = world
        .index
        .column("SELECT 'w_' || id FROM workspaces WHERE name = 'beta'")
        .await
        .remove(0);
    let made = world
        .upstream_proxy
        .take()
        .into_iter()
        .rfind(|request| request.path == "/management/v1/warehouse")
        .unwrap();
    let sent: Value = serde_json::from_str(&made.body).unwrap();
    assert_eq!(
        sent,
        json!({"warehouse-name": name, "profile": {"key-prefix": format!("a/{name}"), "sts": true}, "key": "s3cret"})
    );

    // A workspace whose admin has lost its grant is not lost.
    world
        .principal("other", &[("MANAGE", &[])])
        .await
        .revoke("admin", "admin", &[])
        .await
        .is(204);
    let credentials = serde_json::from_str(&run("", &["admin", "acme", "--json"]).await.1).unwrap();
    world
        .admin
        .logged_in(credentials)
        .await
        .get("@/principals")
        .await
        .is(200);
}

#[tokio::test]
async fn db_a_workspace_is_renamed_under_running_engines_and_dropped_only_when_empty() {
    let (world, _) = World::with_orders(&[]).await;
    let other = world.other_workspace("other").await;
    assert!(
        world
            .run("workspace rename acme OTHER")
            .await
            .exits(1)
            .errors
            .contains("already exists")
    );
    world.run("workspace rename acme beta").await.exits(0);
    world.admin.mounting("beta").await;
    world.admin.load("orders").await;
    assert!(
        world
            .run("workspace drop beta --apply")
            .await
            .exits(1)
            .errors
            .contains("still has 1 datasets")
    );
    world.run("workspace drop other").await.exits(0);
    assert_eq!(
        each(
            &world.run("workspace list --json").await.json()["workspaces"],
            "name"
        ),
        ["beta", "other"]
    );
    world.run("workspace drop other --apply").await.exits(0);
    eventually("its token ends", async || {
        other.get("~/namespaces").await.status == 401
    })
    .await;
}

#[tokio::test]
async fn making_a_workspace_warns_if_no_one_made_its_warehouse() {
    let world = World::new().await;
    assert!(
        world
            .run("workspace create one")
            .await
            .exits(0)
            .errors
            .contains("nothing shows that anyone made w_")
    );
    let unknown = |request: &ProxiedRequest| {
        request.path.starts_with("/v1/config") && !request.path.ends_with("=real")
    };
    world.upstream_proxy.always(
        unknown,
        Fault::refusal(404, "NoSuchWarehouseException", "no"),
    );
    assert!(
        !world
            .run("workspace create two --warehouse real")
            .await
            .exits(0)
            .errors
            .contains("Warning")
    );
}
