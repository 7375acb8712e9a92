//! The admin API, through the command line where it has a command.

use icefront::api::admin::endpoint::Admin;

use crate::support::*;

#[tokio::test]
async fn the_openapi_document_has_exactly_the_routers_admin_routes() {
    let document = World::new().await.admin.get("/api/v1/openapi.json").await.is(200);
    let mut documented = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let operations = item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters");
        documented.extend(operations.map(|(verb, operation)| {
            format!("{path} {} {}", verb.to_uppercase(), operation["operationId"].as_str().unwrap())
        }));
    }
    let mut served: Vec<_> = Admin::ALL
        .iter()
        .map(|route| route.spec())
        .map(|spec| format!("{} {} {}", spec.template, spec.verb, spec.name))
        .collect();
    documented.sort();
    served.sort();
    assert_eq!(documented, served);
}

#[tokio::test]
async fn containers_are_made_renamed_and_dropped_without_the_upstream() {
    let (world, _) = World::with_orders(&[]).await;
    let user = world.principal("user", &[]).await;
    for line in [
        "object create empty --comment a\u{1b}[31m",
        "object create main.\"a.b\"",
        "object rename main.sales Retail",
        "object rename main lake",
    ] {
        world.run(line).await.exits(0);
    }
    assert!(world.run("object rename lake.retail A.B").await.exits(1).errors.contains("already exists"));
    assert!(world.run("object drop lake").await.exits(1).errors.contains("is not empty"));
    world.run("object drop lake.\"a.b\"").await.exits(0);
    world.run("object show a..b").await.exits(2);
    assert!(world.behind.take().is_empty());

    let tree = world.run("tree --json").await.exits(0).json();
    assert_eq!(
        (each(&tree["catalogs"], "name"), &tree["catalogs"][0]["schemas"]),
        (vec!["empty", "lake"], &json!([]))
    );
    assert_eq!(each(&tree["catalogs"][1]["schemas"], "name"), ["default", "Retail"]);
    let shown = world.run("tree").await.exits(0).output;
    assert!(shown.contains("lake.Retail.orders") && !shown.contains('\u{1b}'), "{shown}");
    // The engine's prefix has survived both renames.
    world.admin.get("~/namespaces/retail/tables/orders").await.is(200);

    assert_eq!(user.get("@/tree").await.is(200)["catalogs"], json!([]));
    world.run("object owner lake.retail.orders user").await.exits(0);
    assert_eq!(each(&user.get("@/tree").await.is(200)["catalogs"][0]["schemas"], "name"), ["Retail"]);
    user.delete("~/namespaces/retail/tables/orders").await.is(204);
}

#[tokio::test]
async fn a_declared_dataset_is_listed_and_a_later_create_fills_it() {
    let world = World::new().await;
    let (admin, reader) = (&world.admin, world.principal("reader", &[]).await);
    let maker = world.principal("maker", &[("TABLE_CREATE", SALES), ("BROWSE", SALES)]).await;
    for name in ["plain", "staged"] {
        let (on, path) = (["main", "sales", name], format!("$/{name}"));
        let id = admin.post("@/objects", &json!({"on": on, "comment": "soon"})).await.is(201)["id"]
            .as_str()
            .unwrap()
            .replace('-', "");
        admin.grant("reader", "viewer", &on).await.is(204);
        assert!(reader.tables().await.contains(&name.to_owned()));
        assert_eq!(
            reader.get(&path).await.refused(404, "is registered but has no table yet"),
            "NoSuchTableException"
        );
        maker.post("$", &table(name)).await.refused(403, "TABLE_WRITE_DATA");
        // A create that comes to nothing leaves the declaration.
        admin.post("$", &json!({"name": name, "schema": {}})).await.is(400);
        if name == "plain" {
            admin.create(name).await;
        } else {
            let (earlier, later) = (admin.stage(name).await, admin.stage(name).await);
            admin.post(&path, &end_stage(&earlier, 1)).await.is(404);
            world.behind.once(Seen::is_commit, Fault::refusal(400, "BadRequestException", "no"));
            admin.post(&path, &end_stage(&later, 2)).await.is(400);
            admin.post(&path, &end_stage(&later, 3)).await.is(200);
        }
        reader.load(name).await;
        assert!(world.stored().await.contains_key(&format!("ds_{id}")));
        let shown = world.run(&format!("object show main.sales.{name} --json")).await.exits(0).json();
        assert_eq!(
            (&shown["comment"], each(&shown["columns"], "type")),
            (&json!("soon"), vec!["BIGINT", "STRING"])
        );
    }
    world.run("object create main.sales.never").await.exits(0);
    admin.rename("never", "ever").await.is(204);
    admin.delete("$/ever").await.is(204);
    assert_eq!(
        world.index.column("SELECT state FROM datasets WHERE state <> 'remains'").await,
        ["active"; 2]
    );
}

#[tokio::test]
async fn explain_names_the_grant_that_says_so_or_the_one_that_is_missing() {
    let (world, _) = World::with_orders(&[]).await;
    let user = world.principal("user", &[("viewer", MAIN), ("TABLE_DROP", ORDERS)]).await;
    let yes = world.run("explain user table_read_data main.sales.orders --json").await.exits(0).json();
    assert_eq!(yes["because"], json!([{"by": "grant", "principal": "user", "what": "viewer", "on": MAIN}]));
    let no = world.run("explain user TABLE_WRITE_DATA main.sales.orders --json").await.exits(1).json();
    assert_eq!(no["missing"], json!({"principal": "user", "privilege": "TABLE_WRITE_DATA", "on": ORDERS}));
    assert!(
        world.run("explain admin TABLE_DROP main.sales.orders").await.exits(0).output.contains("ownership")
    );
    assert_eq!(user.get("@/explain?privilege=BROWSE&on=main").await.is(200)["allowed"], true);
    world.run("principal disable user").await.exits(0);
    assert!(world.run("explain user BROWSE main").await.exits(1).output.contains("disabled"));

    let mut unreachable = world.command("explain user BROWSE main");
    let nobody = Proxy::to("").await;
    unreachable.env("ICEFRONT_URI", &nobody.base);
    assert_eq!(
        tokio::task::spawn_blocking(move || unreachable.output()).await.unwrap().unwrap().status.code(),
        Some(3)
    );
}

#[tokio::test]
async fn who_wrote_leads_from_a_snapshot_to_its_operation_and_person() {
    let (world, _) = World::with_orders(&[]).await;
    let credentials = world.run("principal create spark --require-operation --json").await.exits(0).json();
    world.run("grant spark editor main").await.exits(0);
    world.run("operation open main.sales.orders --id q+1 --executor spark").await.exits(0);
    world
        .admin
        .logged_in(credentials)
        .await
        .with("user-agent", "engine/1")
        .append("orders", i64::MIN)
        .await
        .is(200);
    assert!(world.run("operation close q+1").await.exits(0).output.contains("-9223372036854775808"));
    world.admin.append("orders", 2).await.is(200);

    let one = world.run("who-wrote main.sales.orders -9223372036854775808 --json").await.exits(0).json();
    let facts = ["operation_id", "principal", "executor", "engine", "status"]
        .map(|key| one["snapshots"][0][key].clone());
    assert_eq!(facts, ["q+1", "admin", "spark", "engine/1", "committed"]);
    assert_eq!(
        each(&world.run("who-wrote main.sales.orders --json").await.json()["snapshots"], "snapshot_id"),
        ["2", "-9223372036854775808"]
    );
    assert!(world.run("who-wrote main.sales.orders 7").await.exits(1).errors.contains("has no snapshot 7"));
    assert!(world.run("ledger main.sales.orders --limit 1").await.exits(0).output.contains("append"));

    world.run("object drop main.sales.orders").await.exits(0);
    let id = world.run("dropped list --json").await.json()["dropped"][0]["id"].as_str().unwrap().to_owned();
    assert!(
        world
            .run(&format!("dropped undrop {id} --to main.sales.back"))
            .await
            .exits(0)
            .output
            .contains("main.sales.back")
    );
    eventually("its events are listed", async || {
        world.run("events main.sales.back --principal spark").await.output.contains("update_table")
    })
    .await;
}

#[tokio::test]
async fn a_policy_applies_whole_or_not_at_all_and_prunes_only_when_asked() {
    let issuer = r#"[{name="corp",issuer="corp",audience="a",algorithms=["HS256"],workspaces=["*"],secret="a shared secret of thirty-two bytes"}]"#;
    let (world, _) = World::with_orders(&[("auth.issuers", issuer)]).await;
    let reports = world.principal("reports", &[("BROWSE", MAIN)]).await;
    for line in ["principal create dbt", "principal create loader", "object create main.sandbox"] {
        world.run(line).await.exits(0);
    }
    world.write("a.toml", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/policy/analysts.toml")));
    let as_windows_saves_it = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/policy/pipeline.toml"))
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
        let difference = world.run(&format!("policy {line} --json")).await.exits(0).json();
        ["added", "removed", "unlisted"].map(|key| difference[key].as_array().unwrap().len())
    };

    assert!(
        world
            .run("policy apply a.toml p.toml")
            .await
            .exits(1)
            .errors
            .contains("p.toml, line 17: Object does not exist: main.marts")
    );
    world.run("object create main.marts").await.exits(0);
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
    assert!(world.run("policy apply a.toml --prune").await.exits(1).errors.contains("would take MANAGE"));
    world.write("admin.toml", "[[grant]]\non = []\nprivilege = 'admin'\nprincipal = 'admin'");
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

#[tokio::test]
async fn a_workspace_is_renamed_under_running_engines_and_dropped_only_when_empty() {
    let (world, _) = World::with_orders(&[]).await;
    let other = world.other_workspace("other").await;
    assert!(world.run("workspace rename acme OTHER").await.exits(1).errors.contains("already exists"));
    world.run("workspace rename acme beta").await.exits(0);
    world.admin.mounting("beta").await;
    world.admin.load("orders").await;
    assert!(world.run("workspace drop beta --apply").await.exits(1).errors.contains("still has 1 datasets"));
    world.run("workspace drop other").await.exits(0);
    assert_eq!(
        each(&world.run("workspace list --json").await.json()["workspaces"], "name"),
        ["beta", "other"]
    );
    world.run("workspace drop other --apply").await.exits(0);
    eventually("its token ends", async || other.get("~/namespaces").await.status == 401).await;
}
