//! Credentials, external locations and connections.

use crate::support::vending::ROLE;
use crate::support::volumes::{MEDIA, external_location};
use crate::support::*;

#[tokio::test]
async fn once_there_is_an_external_location_every_chosen_one_lies_in_one() {
    let (world, orders) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let root = format!("file://{}", world.dir.path().display());
    let at = |name: &str, folder: &str| {
        with(
            table(name),
            &json!({"location": format!("{root}/{folder}")}),
        )
    };
    let loose = admin.post("$", &at("loose", "outside/loose")).await.is(200);
    admin.post("$/loose/unregister", &json!({})).await.is(200);
    let role = json!({"role": ROLE});
    external_location(admin, "area", &format!("{root}/area"), &role)
        .await
        .is(201);

    let outside = "none of this workspace's external locations";
    admin
        .post("$", &at("a", "area-2/a"))
        .await
        .refused(400, outside);
    admin
        .volume("v", &format!("{root}/v"))
        .await
        .refused(400, outside);
    admin
        .post(
            "$/orders",
            &set_property("write.data.path", &format!("{root}/data")),
        )
        .await
        .refused(400, outside);
    admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"location": root}}),
        )
        .await
        .refused(400, outside);
    // A metadata file counts both where it lies and where it puts its table.
    let file = loose["metadata-location"].as_str().unwrap();
    let copy = world.dir.path().join("area/00001-a.metadata.json");
    std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
    std::fs::copy(file.strip_prefix("file://").unwrap(), &copy).unwrap();
    for file in [file, &format!("file://{}", copy.display())] {
        admin
            .post(
                "~/namespaces/sales/register",
                &json!({"name": "r", "metadata-location": file}),
            )
            .await
            .refused(400, outside);
    }
    admin.create("placed_by_the_catalog").await;
    admin.post("$/orders", &append(&orders, 1)).await.is(200);

    let user = world.principal("user", &[("admin", SALES)]).await;
    let lack = "TABLE_REGISTER on workspace acme";
    user.post("$", &at("a", "area/a")).await.refused(403, lack);
    user.volume("v", &format!("{root}/area"))
        .await
        .refused(403, lack);
    user.post(
        "~/namespaces/sales/properties",
        &json!({"updates": {"location": format!("{root}/area")}}),
    )
    .await
    .refused(403, lack);
    admin
        .grant("user", "TABLE_REGISTER", &["location/area"])
        .await
        .is(204);
    user.post("$", &at("a", "area/a")).await.is(200);
    user.volume("v", &format!("{root}/area/v")).await.is(201);
    user.volume("w", &format!("{root}/area/a/data"))
        .await
        .refused(400, "overlaps");
    user.post("$", &at("b", "area/v/b"))
        .await
        .refused(400, "overlaps");

    let rival = world.other_workspace("rival").await;
    rival
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    rival
        .volume("v", &format!("{root}/area/free"))
        .await
        .refused(400, outside);
    external_location(&rival, "inside", &format!("{root}/area/free"), &role)
        .await
        .refused(400, "overlaps");
    external_location(&rival, "around", &format!("{root}/upstream"), &role)
        .await
        .refused(400, "overlaps");
    world.wait_until_settled().await;
}

#[tokio::test]
async fn a_schemas_location_cannot_be_taken_from_it() {
    let world = World::new().await;
    let admin = &world.admin;
    let rival = world.other_workspace("rival").await;
    let role = json!({"role": ROLE});
    rival
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"location": "s3://lake/day_key=7/sales"}}),
        )
        .await
        .is(200);

    for client in [admin, &rival] {
        client
            .volume("v", "s3://lake/day_key=7")
            .await
            .refused(400, "that of a schema");
    }
    external_location(&rival, "area", "s3://lake", &role)
        .await
        .refused(400, "overlaps");
    let made = admin.post("@/volumes", &json!({"on": MEDIA})).await.is(201);
    let location = made["location"].as_str().unwrap();
    assert_eq!(
        location,
        format!("s3://lake/day_key=7/sales/{}", made["id"].as_str().unwrap())
    );
    external_location(admin, "part", &format!("{location}/part"), &role)
        .await
        .refused(400, "inside a volume");
    external_location(admin, "area", "s3://lake/day_key=7/sales/vault", &role)
        .await
        .is(201);
    let user = world.principal("user", &[("editor", SALES)]).await;
    user.volume("v", "s3://lake/day_key=7/sales/vault/v")
        .await
        .refused(403, "TABLE_REGISTER");
}

#[tokio::test]
async fn a_secret_is_neither_stored_nor_repeated() {
    let world = World::new().await;
    let connection = |address: &str| {
        (
            "@/connections",
            json!({"name": "c", "system": "postgresql", "address": address}),
        )
    };
    for (path, body) in [
        ("@/credentials", json!({"name": "c", "secret": "hunter2"})),
        (
            "@/credentials",
            json!({"name": "c", "secret": "admin:hunter2"}),
        ),
        ("@/credentials", json!({"name": "c", "role": "hunter2"})),
        (
            "@/credentials",
            json!({"name": "c", "role": ROLE, "secret_access_key": "hunter2"}),
        ),
        (
            "@/locations",
            json!({"name": "c", "location": "s3://id:hunter2@files", "credential": "c"}),
        ),
        connection("postgresql://me:hunter2@db/crm"),
        connection("me:hunter2@db:5432/crm"),
        connection("jdbc:oracle:thin:me/hunter2@db:1521/crm"),
        connection("Server=db; Password = hunter2"),
    ] {
        let reply = world.admin.post(path, &body).await;
        assert!(
            reply.status == 400 && !reply.text.contains("hunter2"),
            "{body}: {}",
            reply.text
        );
    }
    assert_eq!(
        world.index.column("SELECT name FROM resources").await,
        [""; 0]
    );
}

#[tokio::test]
async fn db_a_connection_is_governed_like_any_object() {
    let world = World::new().await;
    let user = world.principal("user", &[("editor", SALES)]).await;
    world
        .run("credential create crm --secret vault:kv/crm")
        .await
        .exits(0);
    world
        .run("connection create crm postgresql postgresql://me@db:5432/crm --credential crm")
        .await
        .exits(0);
    let open = async || {
        user.post(
            "@/operations",
            &json!({"targets": [ORDERS], "inputs": [["connection/CRM"]]}),
        )
        .await
    };

    assert_eq!(
        user.get("@/connections").await.is(200)["connections"],
        json!([])
    );
    open().await.refused(404, "does not exist");
    world.run("grant user BROWSE connection/crm").await.exits(0);
    open()
        .await
        .refused(403, "TABLE_READ_DATA on connection connection/crm");
    let listed = user.get("@/connections").await.is(200)["connections"][0].take();
    assert_eq!(
        (&listed["address"], &listed["credential"]),
        (&json!("postgresql://me@db:5432/crm"), &Value::Null)
    );
    world.write(
        "p.toml",
        "[[grant]]\non = 'connection/crm'\nprivilege = 'viewer'\nprincipal = 'user'",
    );
    world.run("policy apply p.toml").await.exits(0);
    assert_eq!(open().await.is(201)["inputs"], json!([["connection/crm"]]));

    world
        .run("object rename connection/crm sales")
        .await
        .exits(0);
    assert!(
        world
            .run("policy export")
            .await
            .exits(0)
            .output
            .contains("connection/sales")
    );
    assert_eq!(
        world
            .admin
            .mounting("acme")
            .await
            .get("~/namespaces")
            .await
            .is(200)["namespaces"],
        json!([["main"]])
    );
    assert_eq!(
        each(&world.admin.get("@/tree").await.is(200)["catalogs"], "name"),
        ["main"]
    );
    world.run("workspace drop acme --apply").await.exits(0);
    assert_eq!(
        world.index.column("SELECT name FROM resources").await,
        [""; 0]
    );
}
