//! Volumes, and the credentials, external locations and connections around them.

use crate::support::vending::ROLE;
use crate::support::*;

const MEDIA: &[&str] = &["main", "sales", "media"];
const KEYS: &str = "@/volumes/keys?on=main&on=sales&on=media";

async fn external_location(admin: &Client, name: &str, location: &str, credential: &Value) -> Reply {
    admin.post("@/credentials", &with(json!({"name": name}), credential)).await.is(201);
    admin.post("@/locations", &json!({"name": name, "location": location, "credential": name})).await
}

#[tokio::test]
async fn a_volume_is_in_the_tree_and_in_no_table_listing() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.admin.volume("Media", "s3://files/media").await.is(201);
    let user = world.principal("user", &[("viewer", MEDIA)]).await;
    world.restart(&[]).await;
    let (admin, user) = (&world.admin, user.at(&world.gateway.base));

    let sales = user.get("@/tree").await.is(200)["catalogs"][0]["schemas"][0].take();
    assert_eq!((each(&sales["volumes"], "name"), &sales["datasets"]), (vec!["Media"], &json!([])));
    assert_eq!(sales["volumes"][0]["location"], "s3://files/media");
    assert_eq!((admin.tables().await, user.tables().await), (vec!["orders".to_owned()], vec![]));
    assert_eq!(admin.get("~/namespaces/sales/views").await.is(200)["identifiers"], json!([]));
    assert_eq!(each(&admin.get("@/information_schema/tables").await.is(200), "table_name"), ["orders"]);
    admin.get("$/media").await.refused(404, "Table does not exist");
    admin.post("$", &table("media")).await.refused(409, "Volume with same name");
    admin.rename("orders", "MEDIA").await.refused(409, "Volume already exists");
    user.volume("media", "s3://files/other").await.is(409);
    admin.volume("Orders", "s3://files/other").await.is(409);

    admin.delete("$/orders").await.is(204);
    admin.delete("~/namespaces/sales").await.refused(409, "it has volumes");
    world.run("object rename main.sales.media pictures").await.exits(0);
    assert_eq!(user.get("@/objects?on=main&on=sales&on=pictures").await.is(200)["kind"], "volume");
    user.drop_object(&["main", "sales", "pictures"]).await.refused(403, "TABLE_DROP");
    world.run("object drop main.sales.pictures").await.exits(0);
    assert_eq!(world.index.column("SELECT privilege FROM principal_grants").await, ["admin"]);
    admin.volume("again", "s3://files/media").await.is(201);
}

#[tokio::test]
async fn keys_cover_the_volume_alone_and_write_only_for_a_writer() {
    let mut world = World::new().await;
    world.admin.volume("media", "s3://files/it's*").await.is(201);
    world.admin.get(KEYS).await.refused(406, "`storage.sts` is not set");
    let sts = world.assume_roles(&[]).await;
    let reader = world.principal("reader", &[("viewer", MEDIA)]).await;
    let spark =
        world.admin.post("@/principals", &json!({"name": "spark", "require_operation": true})).await.is(201);
    world.admin.grant("spark", "editor", MEDIA).await.is(204);
    let (spark, writing) = (world.admin.logged_in(spark).await, format!("{KEYS}&write=true"));
    let allowed = || {
        let [asked] = &sts.take()[..] else { panic!("one request for each answer") };
        serde_json::from_str::<Value>(&asked.field("Policy")).unwrap()["Statement"][0].take()
    };

    let reply = reader.get(KEYS).await;
    assert_eq!(reply.header("cache-control"), "no-store");
    assert_eq!(reply.is(200)["config"]["s3.secret-access-key"], "STS-KEY");
    assert_eq!(
        allowed(),
        json!({"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::files/it's${*}/*"]})
    );
    reader.get(&writing).await.refused(403, "TABLE_WRITE_DATA on volume main.sales.media");
    spark.get(&writing).await.refused(403, "open operation");
    world.admin.grant("spark", "MANAGE", MEDIA).await.is(204);
    spark
        .send("PATCH", "@/objects", json!({"on": MEDIA, "name": "b"}).to_string())
        .await
        .refused(403, "open operation");
    world.admin.post("@/operations", &json!({"targets": [MEDIA], "executor": "spark"})).await.is(201);
    spark.get(&writing).await.is(200);
    assert_eq!(allowed()["Action"][2], "s3:PutObject");

    let lines = world.run("volume keys main.sales.media").await.exits(0).output;
    let script = format!("{lines}printf '%s %s' \"$ICEFRONT_VOLUME\" \"$AWS_SECRET_ACCESS_KEY\"");
    let shell = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8(shell.stdout).unwrap(), "s3://files/it's* STS-KEY");
    world.admin.revoke("reader", "viewer", MEDIA).await.is(204);
    reader.get(KEYS).await.is(404);
}

#[tokio::test]
async fn a_volume_takes_its_keys_from_its_external_location() {
    let mut world = World::new().await;
    let sts = world.assume_roles(&[]).await;
    let admin = &world.admin;
    let assumed = async || {
        admin.get(KEYS).await.is(200);
        let asked = sts.take().pop().unwrap();
        assert_eq!(asked.field("RoleSessionName"), format!("icefront-{}", &admin.prefix[..32]));
        let signer = asked.header("authorization").split(['=', '/']).nth(1).unwrap().to_owned();
        format!("{signer} {}", asked.field("RoleArn"))
    };
    admin.volume("media", "s3://files/media").await.is(201);
    assert_eq!(assumed().await, format!("own {ROLE}"));
    world.run("credential create lake --role arn:aws:iam::1:role/files").await.exits(0);
    world.run("location create files s3://files --credential lake").await.exits(0);
    assert_eq!(assumed().await, "own arn:aws:iam::1:role/files");
    world.run("credential update lake --secret config:partner").await.exits(0);
    assert_eq!(assumed().await, "theirs arn:aws:iam::2:role/theirs");
    assert!(
        world.run("credential update lake --secret vault:a").await.exits(1).errors.contains("config:NAME")
    );
    assert!(world.run("location list").await.exits(0).output.contains("credential/lake"));

    let rival = world.other_workspace("rival").await;
    rival
        .post("@/credentials", &json!({"name": "c", "secret": "config:partner"}))
        .await
        .refused(400, "for this workspace");
    admin.drop_object(&["credential/lake"]).await.refused(409, "in use");
    admin.drop_object(&["location/files"]).await.refused(409, "in use by a volume");
    for object in [MEDIA, &["location/files"], &["credential/lake"]] {
        admin.drop_object(object).await.is(204);
    }
}

#[tokio::test]
async fn once_there_is_an_external_location_every_chosen_one_lies_in_one() {
    let (world, orders) = World::with_orders(&[]).await;
    let (admin, root) = (&world.admin, format!("file://{}", world.dir.path().display()));
    let at = |name: &str, folder: &str| with(table(name), &json!({"location": format!("{root}/{folder}")}));
    let loose = admin.post("$", &at("loose", "outside/loose")).await.is(200);
    admin.post("$/loose/unregister", &json!({})).await.is(200);
    let role = json!({"role": ROLE});
    external_location(admin, "area", &format!("{root}/area"), &role).await.is(201);

    let outside = "none of this workspace's external locations";
    admin.post("$", &at("a", "area-2/a")).await.refused(400, outside);
    admin.volume("v", &format!("{root}/v")).await.refused(400, outside);
    admin.post("$/orders", &setting("write.data.path", &format!("{root}/data"))).await.refused(400, outside);
    admin
        .post("~/namespaces/sales/properties", &json!({"updates": {"location": root}}))
        .await
        .refused(400, outside);
    // A metadata file counts both where it lies and where it puts its table.
    let (file, copy) =
        (loose["metadata-location"].as_str().unwrap(), world.dir.path().join("area/00001-a.metadata.json"));
    std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
    std::fs::copy(file.strip_prefix("file://").unwrap(), &copy).unwrap();
    for file in [file, &format!("file://{}", copy.display())] {
        admin
            .post("~/namespaces/sales/register", &json!({"name": "r", "metadata-location": file}))
            .await
            .refused(400, outside);
    }
    admin.create("placed_by_the_catalog").await;
    admin.post("$/orders", &append(&orders, 1)).await.is(200);

    let user = world.principal("user", &[("admin", SALES)]).await;
    let lack = "TABLE_REGISTER on workspace acme";
    user.post("$", &at("a", "area/a")).await.refused(403, lack);
    user.volume("v", &format!("{root}/area")).await.refused(403, lack);
    user.post("~/namespaces/sales/properties", &json!({"updates": {"location": format!("{root}/area")}}))
        .await
        .refused(403, lack);
    admin.grant("user", "TABLE_REGISTER", &["location/area"]).await.is(204);
    user.post("$", &at("a", "area/a")).await.is(200);
    user.volume("v", &format!("{root}/area/v")).await.is(201);
    user.volume("w", &format!("{root}/area/a/data")).await.refused(400, "overlaps");
    user.post("$", &at("b", "area/v/b")).await.refused(400, "overlaps");

    let rival = world.other_workspace("rival").await;
    rival.post("~/namespaces", &json!({"namespace": ["sales"]})).await.is(200);
    rival.volume("v", &format!("{root}/area/free")).await.refused(400, outside);
    external_location(&rival, "inside", &format!("{root}/area/free"), &role).await.refused(400, "overlaps");
    external_location(&rival, "around", &format!("{root}/upstream"), &role).await.refused(400, "overlaps");
    world.settled().await;
}

#[tokio::test]
async fn a_schemas_location_cannot_be_taken_from_it() {
    let world = World::new().await;
    let (admin, rival, role) = (&world.admin, world.other_workspace("rival").await, json!({"role": ROLE}));
    rival.post("~/namespaces", &json!({"namespace": ["sales"]})).await.is(200);
    admin
        .post("~/namespaces/sales/properties", &json!({"updates": {"location": "s3://lake/day_key=7/sales"}}))
        .await
        .is(200);

    for client in [admin, &rival] {
        client.volume("v", "s3://lake/day_key=7").await.refused(400, "that of a schema");
    }
    external_location(&rival, "area", "s3://lake", &role).await.refused(400, "overlaps");
    let made = admin.post("@/volumes", &json!({"on": MEDIA})).await.is(201);
    let location = made["location"].as_str().unwrap();
    assert_eq!(location, format!("s3://lake/day_key=7/sales/{}", made["id"].as_str().unwrap()));
    external_location(admin, "part", &format!("{location}/part"), &role)
        .await
        .refused(400, "inside a volume");
    external_location(admin, "area", "s3://lake/day_key=7/sales/vault", &role).await.is(201);
    let user = world.principal("user", &[("editor", SALES)]).await;
    user.volume("v", "s3://lake/day_key=7/sales/vault/v").await.refused(403, "TABLE_REGISTER");
}

#[tokio::test]
async fn a_secret_is_neither_stored_nor_repeated() {
    let world = World::new().await;
    let connection =
        |address: &str| ("@/connections", json!({"name": "c", "system": "postgresql", "address": address}));
    for (path, body) in [
        ("@/credentials", json!({"name": "c", "secret": "hunter2"})),
        ("@/credentials", json!({"name": "c", "secret": "admin:hunter2"})),
        ("@/credentials", json!({"name": "c", "role": "hunter2"})),
        ("@/credentials", json!({"name": "c", "role": ROLE, "secret_access_key": "hunter2"})),
        ("@/locations", json!({"name": "c", "location": "s3://id:hunter2@files", "credential": "c"})),
        connection("postgresql://me:hunter2@db/crm"),
        connection("me:hunter2@db:5432/crm"),
        connection("jdbc:oracle:thin:me/hunter2@db:1521/crm"),
        connection("Server=db; Password = hunter2"),
    ] {
        let reply = world.admin.post(path, &body).await;
        assert!(reply.status == 400 && !reply.text.contains("hunter2"), "{body}: {}", reply.text);
    }
    assert_eq!(world.index.column("SELECT name FROM resources").await, [""; 0]);
}

#[tokio::test]
async fn a_connection_is_governed_like_any_object() {
    let world = World::new().await;
    let user = world.principal("user", &[("editor", SALES)]).await;
    world.run("credential create crm --secret vault:kv/crm").await.exits(0);
    world.run("connection create crm postgresql postgresql://me@db:5432/crm --credential crm").await.exits(0);
    let open = async || {
        user.post("@/operations", &json!({"targets": [ORDERS], "inputs": [["connection/CRM"]]})).await
    };

    assert_eq!(user.get("@/connections").await.is(200)["connections"], json!([]));
    open().await.refused(404, "does not exist");
    world.run("grant user BROWSE connection/crm").await.exits(0);
    open().await.refused(403, "TABLE_READ_DATA on connection connection/crm");
    let seen = user.get("@/connections").await.is(200)["connections"][0].take();
    assert_eq!(
        (&seen["address"], &seen["credential"]),
        (&json!("postgresql://me@db:5432/crm"), &Value::Null)
    );
    world.write("p.toml", "[[grant]]\non = 'connection/crm'\nprivilege = 'viewer'\nprincipal = 'user'");
    world.run("policy apply p.toml").await.exits(0);
    assert_eq!(open().await.is(201)["inputs"], json!([["connection/crm"]]));

    world.run("object rename connection/crm sales").await.exits(0);
    assert!(world.run("policy export").await.exits(0).output.contains("connection/sales"));
    assert_eq!(
        world.admin.mounting("acme").await.get("~/namespaces").await.is(200)["namespaces"],
        json!([["main"]])
    );
    assert_eq!(each(&world.admin.get("@/tree").await.is(200)["catalogs"], "name"), ["main"]);
    world.run("workspace drop acme --apply").await.exits(0);
    assert_eq!(world.index.column("SELECT name FROM resources").await, [""; 0]);
}

#[tokio::test]
async fn the_operator_says_which_prefixes_and_roles_a_workspace_may_use() {
    let mut world = World::new().await;
    let sts = world.assume_roles(&[]).await;
    world.admin.volume("media", "s3://theirs/media").await.is(201);
    let areas = r#"[{workspaces = ["ACME"], prefixes = ["s3://ours/a"], roles = ["arn:aws:iam::1:role/ours"]},
        {workspaces = ["other"], prefixes = ["s3://theirs"], roles = ["arn:aws:iam::1:role/theirs"]}]"#;
    world.restart(&[("storage.areas", areas)]).await;
    let (admin, role) = (&world.admin, |name| json!({"role": format!("arn:aws:iam::1:role/{name}")}));

    admin.get(KEYS).await.refused(403, "storage.areas");
    assert!(sts.take().is_empty());
    admin.volume("beside", "s3://ours/ab").await.refused(403, "no prefix");
    external_location(admin, "place", "s3://theirs/x", &role("ours")).await.refused(403, "no prefix");
    external_location(admin, "role", "s3://ours/a/x", &role("theirs")).await.refused(403, "no role");
    external_location(admin, "fine", "s3://ours/a/x", &role("ours")).await.is(201);
    assert!(
        world
            .run("credential update fine --role arn:aws:iam::1:role/theirs")
            .await
            .exits(1)
            .errors
            .contains("no role")
    );
    admin.volume("inside", "s3://ours/a/x/y").await.is(201);
    admin.get("@/volumes/keys?on=main&on=sales&on=inside").await.is(200);
}

#[tokio::test]
async fn a_second_workspace_ends_all_keys_for_volumes_until_there_are_areas() {
    let mut world = World::new().await;
    let sts = world.assume_roles(&[]).await;
    world.admin.volume("media", "s3://files/acme/media").await.is(201);
    let role = json!({"role": "arn:aws:iam::1:role/files"});
    external_location(&world.admin, "files", "s3://files/acme", &role).await.is(201);
    world.admin.get(KEYS).await.is(200);
    sts.take();

    let rival = world.other_workspace("rival").await;
    rival.post("~/namespaces", &json!({"namespace": ["sales"]})).await.is(200);
    let advice = r#"[[storage.areas]] with workspaces = ["rival"] and prefixes = ["s3://payroll/2026"]"#;
    rival.volume("media", "s3://payroll/2026").await.refused(403, advice);
    external_location(&rival, "any", "s3://payroll", &role).await.refused(403, "roles = [");
    world.admin.get(KEYS).await.refused(403, "storage.areas");
    let changed = world.run("credential update files --role arn:aws:iam::1:role/root").await;
    assert!(changed.exits(1).errors.contains("storage.areas"));
    assert!(sts.take().is_empty());

    let area = "workspaces = ['acme'], prefixes = ['s3://files/acme']";
    world.restart(&[("storage.areas", &format!("[{{{area}}}]"))]).await;
    world.admin.get(KEYS).await.refused(403, "no role");
    world
        .restart(&[("storage.areas", &format!("[{{{area}, roles = ['arn:aws:iam::1:role/files']}}]"))])
        .await;
    world.admin.get(KEYS).await.is(200);
}

#[tokio::test]
async fn beside_a_second_workspace_a_table_is_put_only_within_an_area() {
    let mut world = World::new().await;
    world.vend(3_600_000, &[]).await;
    let _sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let locate = |location: &str| json!({"updates": {"location": location}});
    world.admin.post("~/namespaces", &json!({"namespace": ["early"]})).await.is(200);
    world.admin.post("~/namespaces/early/properties", &locate("s3://payroll/early")).await.is(200);
    let loose = world.admin.post("$", &vending::table_at("loose", "s3://payroll/loose")).await.is(200);
    world.admin.post("$/loose/unregister", &json!({})).await.is(200);
    world.other_workspace("rival").await;

    // The upstream's own choice takes no area.
    let admin = &world.admin;
    admin.create("orders").await;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    assert_eq!(reader.load("orders").await["config"]["s3.secret-access-key"], "STS-KEY");
    let register = |file: &Value| json!({"name": "t", "metadata-location": file});
    let data_path = json!({"properties": {"write.data.path": "s3a://payroll/t"}});
    world.behind.take();
    for (path, body) in [
        ("$/orders", setting("write.folder-storage.path", "s3://payroll/t")),
        ("$", with(table("t"), &json!({"location": "s3://payroll/t"}))),
        ("$", with(table("t"), &json!({"location": "s3://payroll/t", "stage-create": true}))),
        ("$", with(table("t"), &data_path)),
        ("~/namespaces/early/tables", table("t")),
        ("$/orders", updating(&json!([{"action": "set-location", "location": "s3://payroll/t"}]))),
        ("~/namespaces/sales/properties", locate("s3://payroll")),
        ("~/namespaces/sales/register", register(&json!("s3://payroll/t/metadata/1.metadata.json"))),
    ] {
        admin.post(path, &body).await.refused(403, "storage.areas");
    }
    assert!(world.behind.take().iter().all(|seen| seen.method == "GET"));
    // This file is local, and puts its table in S3.
    let refused = admin.post("~/namespaces/sales/register", &register(&loose["metadata-location"])).await;
    refused.refused(400, "storage.areas");
    assert_eq!((admin.tables().await, world.stored().await.len()), (vec!["orders".to_owned()], 1));

    world.restart(&[("storage.areas", "[{workspaces = ['acme'], prefixes = ['s3://lake/acme']}]")]).await;
    world.admin.post("$/orders", &setting("write.folder-storage.path", "s3://lake/acme/t")).await.is(200);
    world.admin.post("$/orders", &setting("write.folder-storage.path", "s3://lake/rival/t")).await.is(403);
}
