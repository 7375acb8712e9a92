//! `storage.areas` says which prefixes and roles each workspace may use.

use crate::support::volumes::{KEYS, external_location};
use crate::support::*;

#[tokio::test]
async fn the_operator_says_which_prefixes_and_roles_a_workspace_may_use() {
    let mut world = World::new().await;
    let sts = world.assume_roles(&[]).await;
    world
        .admin
        .volume("media", "s3://theirs/media")
        .await
        .is(201);
    let areas = r#"[{workspaces = ["ACME"], prefixes = ["s3://ours/a"], roles = ["arn:aws:iam::1:role/ours"]},
        {workspaces = ["other"], prefixes = ["s3://theirs"], roles = ["arn:aws:iam::1:role/theirs"]}]"#;
    world.restart(&[("storage.areas", areas)]).await;
    let admin = &world.admin;
    let role = |name| json!({"role": format!("arn:aws:iam::1:role/{name}")});

    admin.get(KEYS).await.refused(403, "storage.areas");
    assert!(sts.take().is_empty());
    admin
        .volume("beside", "s3://ours/ab")
        .await
        .refused(403, "no prefix");
    external_location(admin, "place", "s3://theirs/x", &role("ours"))
        .await
        .refused(403, "no prefix");
    external_location(admin, "role", "s3://ours/a/x", &role("theirs"))
        .await
        .refused(403, "no role");
    external_location(admin, "fine", "s3://ours/a/x", &role("ours"))
        .await
        .is(201);
    assert!(
        world
            .run("credential update fine --role arn:aws:iam::1:role/theirs")
            .await
            .exits(1)
            .errors
            .contains("no role")
    );
    admin.volume("inside", "s3://ours/a/x/y").await.is(201);
    admin
        .get("@/volumes/keys?on=main&on=sales&on=inside")
        .await
        .is(200);
}

#[tokio::test]
async fn a_second_workspace_ends_all_keys_for_volumes_until_there_are_areas() {
    let mut world = World::new().await;
    let sts = world.assume_roles(&[]).await;
    world
        .admin
        .volume("media", "s3://files/acme/media")
        .await
        .is(201);
    let role = json!({"role": "arn:aws:iam::1:role/files"});
    external_location(&world.admin, "files", "s3://files/acme", &role)
        .await
        .is(201);
    world.admin.get(KEYS).await.is(200);
    sts.take();

    let rival = world.other_workspace("rival").await;
    rival
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    let advice =
        r#"[[storage.areas]] with workspaces = ["rival"] and prefixes = ["s3://payroll/2026"]"#;
    rival
        .volume("media", "s3://payroll/2026")
        .await
        .refused(403, advice);
    external_location(&rival, "any", "s3://payroll", &role)
        .await
        .refused(403, "roles = [");
    world.admin.get(KEYS).await.refused(403, "storage.areas");
    let changed = world
        .run("credential update files --role arn:aws:iam::1:role/root")
        .await;
    assert!(changed.exits(1).errors.contains("storage.areas"));
    assert!(sts.take().is_empty());

    let area = "workspaces = ['acme'], prefixes = ['s3://files/acme']";
    world
        .restart(&[("storage.areas", &format!("[{{{area}}}]"))])
        .await;
    world.admin.get(KEYS).await.refused(403, "no role");
    world
        .restart(&[(
            "storage.areas",
            &format!("[{{{area}, roles = ['arn:aws:iam::1:role/files']}}]"),
        )])
        .await;
    world.admin.get(KEYS).await.is(200);
}

/// The body that sets a schema's `location`.
fn locate(location: &str) -> Value {
    json!({"updates": {"location": location}})
}

/// Puts the schema `early` and a table in `s3://payroll`, as a lone workspace may. Returns the
/// table, which is unregistered again.
async fn use_payroll_bucket(world: &World) -> Value {
    world
        .admin
        .post("~/namespaces", &json!({"namespace": ["early"]}))
        .await
        .is(200);
    world
        .admin
        .post(
            "~/namespaces/early/properties",
            &locate("s3://payroll/early"),
        )
        .await
        .is(200);
    let loose = world
        .admin
        .post("$", &vending::table_at("loose", "s3://payroll/loose"))
        .await
        .is(200);
    world
        .admin
        .post("$/loose/unregister", &json!({}))
        .await
        .is(200);
    loose
}

#[tokio::test]
async fn beside_a_second_workspace_a_table_is_put_only_within_an_area() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    let _sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let loose = use_payroll_bucket(&world).await;
    world.other_workspace("rival").await;

    // The upstream's own choice takes no area.
    let admin = &world.admin;
    admin.create("orders").await;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    assert_eq!(
        reader.load("orders").await["config"]["s3.secret-access-key"],
        "STS-KEY"
    );
    let register = |file: &Value| json!({"name": "t", "metadata-location": file});
    let data_path = json!({"properties": {"write.data.path": "s3a://payroll/t"}});
    world.upstream_proxy.take();
    for (path, body) in [
        (
            "$/orders",
            set_property("write.folder-storage.path", "s3://payroll/t"),
        ),
        (
            "$",
            with(table("t"), &json!({"location": "s3://payroll/t"})),
        ),
        (
            "$",
            with(
                table("t"),
                &json!({"location": "s3://payroll/t", "stage-create": true}),
            ),
        ),
        ("$", with(table("t"), &data_path)),
        ("~/namespaces/early/tables", table("t")),
        (
            "$/orders",
            commit_of(&json!([{"action": "set-location", "location": "s3://payroll/t"}])),
        ),
        ("~/namespaces/sales/properties", locate("s3://payroll")),
        (
            "~/namespaces/sales/register",
            register(&json!("s3://payroll/t/metadata/1.metadata.json")),
        ),
    ] {
        admin.post(path, &body).await.refused(403, "storage.areas");
    }
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .all(|request| request.method == "GET")
    );
    // This file is local, and puts its table in S3.
    let refused = admin
        .post(
            "~/namespaces/sales/register",
            &register(&loose["metadata-location"]),
        )
        .await;
    refused.refused(400, "storage.areas");
    assert_eq!(
        (admin.tables().await, world.upstream_tables().await.len()),
        (vec!["orders".to_owned()], 1)
    );

    world
        .restart(&[(
            "storage.areas",
            "[{workspaces = ['acme'], prefixes = ['s3://lake/acme']}]",
        )])
        .await;
    world
        .admin
        .post(
            "$/orders",
            &set_property("write.folder-storage.path", "s3://lake/acme/t"),
        )
        .await
        .is(200);
    world
        .admin
        .post(
            "$/orders",
            &set_property("write.folder-storage.path", "s3://lake/rival/t"),
        )
        .await
        .is(403);
}
