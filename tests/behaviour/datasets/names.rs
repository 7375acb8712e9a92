//! Names live in the Index, and the upstream knows each table only by its id.

use icefront_core::protocol::path::encode;

use crate::support::world::{ENV, WAREHOUSE};
use crate::support::*;

#[tokio::test]
async fn both_mounts_reach_one_table_that_the_upstream_knows_only_by_id() {
    let (world, created) = World::with_orders(&[]).await;
    let two = world.admin.mounting("acme").await;
    let loaded = two
        .get("~/namespaces/main%1Fsales/tables/orders")
        .await
        .is(200);
    assert_eq!(
        loaded["metadata"]["table-uuid"],
        created["metadata"]["table-uuid"]
    );
    assert_eq!(
        two.get("~/namespaces").await.is(200)["namespaces"],
        json!([["main"]])
    );
    assert_eq!(
        two.get("~/namespaces?parent=main").await.is(200)["namespaces"],
        json!([["main", "default"], ["main", "sales"]])
    );
    assert_eq!(
        world.admin.get("~/namespaces?parent=").await.is(200)["namespaces"],
        json!([["default"], ["sales"]])
    );
    assert_eq!(
        two.get("/v1/config").await.is(200)["overrides"],
        json!({"prefix": two.prefix})
    );

    let name = world.upstream_tables().await.pop_first().unwrap().0;
    assert!(
        name.strip_prefix("ds_")
            .is_some_and(|id| hex::decode(id).unwrap().len() == 16),
        "{name}"
    );
    let namespaces = world.upstream.get("~/namespaces").await.is(200)["namespaces"].take();
    let is_journals =
        |levels: &&Value| levels[0].as_str().unwrap().starts_with("icefront_journal_");
    let others: Vec<_> = namespaces
        .as_array()
        .unwrap()
        .iter()
        .filter(|one| !is_journals(one))
        .collect();
    assert_eq!(others, [&json!([ENV])]);
}

#[tokio::test]
async fn db_any_text_is_a_name_and_keeps_its_case() {
    let admin = &World::new().await;
    let admin = &admin.admin;
    for name in [
        "Mixed Case",
        "a+b",
        "100%",
        "a/b",
        "a.b",
        "表",
        "x'; DROP TABLE datasets; --",
        "%1F",
        "\"\\",
    ] {
        admin.create(name).await;
        admin.load(&encode(name)).await;
        assert!(admin.tables().await.contains(&name.to_owned()), "{name}");
    }
    // As Java writes a space, and as another engine might fold the case.
    admin.load("mixed+CASE").await;
    admin
        .post("$", &table("MIXED case"))
        .await
        .refused(409, "Table already exists: sales.MIXED case");
    admin.create("caf\u{e9}").await;
    admin
        .post("$", &table("CAFE\u{301}"))
        .await
        .refused(409, "already exists");
    admin.rename("Mixed Case", "MIXED CASE").await.is(204);
    assert!(admin.tables().await.contains(&"MIXED CASE".to_owned()));
}

#[tokio::test]
async fn listings_page_only_for_clients_that_ask() {
    let world = World::new().await;
    for name in ["a", "B", "c", "d"] {
        world.admin.create(name).await;
    }
    let all = world.admin.get("$?pageSize=2").await.is(200);
    assert_eq!(
        (each(&all["identifiers"], "name"), &all["next-page-token"]),
        (vec!["a", "B", "c", "d"], &Value::Null)
    );
    let first = world.admin.get("$?pageSize=2&pageToken=").await.is(200);
    assert_eq!(first["identifiers"], json!([ident("a"), ident("B")]));
    world.admin.delete("$/B").await.is(204);
    let second = world
        .admin
        .get(&format!(
            "$?pageSize=2&pageToken={}",
            first["next-page-token"].as_str().unwrap()
        ))
        .await
        .is(200);
    assert_eq!(
        second,
        json!({"identifiers": [ident("c"), ident("d")], "next-page-token": null})
    );
    world
        .admin
        .get("$?pageToken=zz")
        .await
        .refused(400, "pageToken");
    world
        .admin
        .get("$?pageToken=&pageSize=0")
        .await
        .refused(400, "pageSize");
}

#[tokio::test]
async fn engines_probes_get_the_answers_that_let_their_queries_go_on() {
    let (world, _) = World::with_orders(&[]).await;
    let two = world.admin.mounting("acme").await;
    for path in [
        "main%1Fsales%1Forders/tables/snapshots",
        "main/tables/sales",
        "/tables/main",
        "nowhere/tables/t",
    ] {
        assert_eq!(
            two.get(&format!("~/namespaces/{path}"))
                .await
                .refused(404, "Table does not exist"),
            "NoSuchTableException"
        );
    }
    for path in [
        "main%1Fsales/views/orders",
        "main%1Fsales%1Forders/views/files",
    ] {
        assert_eq!(
            two.get(&format!("~/namespaces/{path}"))
                .await
                .refused(404, "View does not exist"),
            "NoSuchViewException"
        );
    }
    assert_eq!(
        two.get("~/namespaces/main/tables").await.is(200)["identifiers"],
        json!([])
    );
    assert_eq!(
        two.get("~/namespaces?parent=main%1Fsales").await.is(200)["namespaces"],
        json!([])
    );
    assert_eq!(
        two.get("~/namespaces/system/tables")
            .await
            .refused(404, "Namespace does not exist: system"),
        "NoSuchNamespaceException"
    );
    assert_eq!(
        two.get("/v1/config?warehouse=acme/nope")
            .await
            .refused(404, "acme/nope"),
        "NoSuchWarehouseException"
    );
    two.get("~/namespaces/main/functions")
        .await
        .refused(404, "does not serve");
    two.send("PUT", "~/namespaces", "")
        .await
        .refused(405, "does not serve");
}

#[tokio::test]
async fn db_the_index_alone_answers_namespaces_listings_renames_and_drops() {
    let (world, created) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin
        .post(
            "~/namespaces",
            &json!({"namespace": ["Archive"], "properties": {"a": "1", "b": "2"}}),
        )
        .await
        .is(200);
    admin
        .post("~/namespaces", &json!({"namespace": ["archive"]}))
        .await
        .refused(409, "Namespace already exists");
    let change = json!({"updates": {"c": "3"}, "removals": ["a", "z"]});
    assert_eq!(
        admin
            .post("~/namespaces/archive/properties", &change)
            .await
            .is(200),
        json!({"updated": ["c"], "removed": ["a"], "missing": ["z"]})
    );
    assert_eq!(
        admin.get("~/namespaces/archive").await.is(200),
        json!({"namespace": ["Archive"], "properties": {"b": "2", "c": "3"}})
    );
    admin
        .post(
            "~/namespaces/archive/properties",
            &json!({"updates": {"c": ""}, "removals": ["c"]}),
        )
        .await
        .refused(422, "both");

    let to = json!({"namespace": ["archive"], "name": "old"});
    admin
        .post(
            "~/tables/rename",
            &json!({"source": ident("orders"), "destination": to}),
        )
        .await
        .is(204);
    admin.send("HEAD", "$/orders", "").await.is(404);
    admin
        .send("HEAD", "~/namespaces/archive/tables/old", "")
        .await
        .is(204);
    admin
        .post(
            "~/namespaces/archive/tables/old/metrics",
            &json!({"table-name": "lake.archive.old"}),
        )
        .await
        .is(204);
    assert_eq!(
        admin
            .delete("~/namespaces/archive")
            .await
            .refused(409, "is not empty"),
        "NamespaceNotEmptyException"
    );
    admin
        .delete("~/namespaces/archive/tables/old?purgeRequested=False")
        .await
        .is(204);
    admin.delete("~/namespaces/archive").await.is(204);
    admin.send("HEAD", "~/namespaces/archive", "").await.is(404);

    assert!(world.upstream_proxy.take().is_empty());
    assert_eq!(
        world.only_upstream_table().await["table-uuid"],
        created["metadata"]["table-uuid"]
    );
}

#[tokio::test]
async fn no_error_shows_a_physical_name() {
    let (world, created) = World::with_orders(&[]).await;
    let physical = world.upstream_tables().await.pop_first().unwrap().0;
    let encoded = physical.replace('_', "%5F");
    let leaky = format!(
        "Bad {ENV}.{physical} at http://h/v1/{WAREHOUSE}/namespaces/{ENV}/tables/{encoded}, '{}'",
        physical.to_uppercase()
    );
    let with_stack =
        json!({"error": {"message": leaky, "type": "Odd", "code": 409, "stack": [physical]}});
    for fault in [
        Fault::json(409, &with_stack),
        Fault::Answer(422, leaky.clone()),
        Fault::refusal(500, "Broken", &leaky),
    ] {
        world.upstream_proxy.always(|_| true, fault);
        for reply in [
            world.admin.get("$/orders").await,
            world.admin.post("$/orders", &set_property("a", "b")).await,
        ] {
            let text = reply.text.to_lowercase();
            assert!(
                reply.status >= 400
                    && [&physical[3..], ENV, WAREHOUSE]
                        .iter()
                        .all(|word| !text.contains(word)),
                "{text}"
            );
            assert!(
                reply.status >= 500 || text.contains("bad sales.orders at"),
                "{text}"
            );
        }
    }
    world.upstream_proxy.clear_rules();
    world
        .upstream
        .delete(&format!("~/namespaces/{ENV}/tables/{physical}"))
        .await
        .is(204);
    world
        .admin
        .post("$/orders", &append(&created, 1))
        .await
        .refused(404, "sales.orders");
}

#[tokio::test]
async fn two_levels_that_are_sent_as_one_get_a_hint_unless_the_schema_is_hidden() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = world.admin.mounting("acme").await;
    let stranger = world
        .principal("stranger", &[("viewer", &["main", "default"])])
        .await
        .mounting("acme")
        .await;
    let requests = |namespace: &str| {
        let at = |rest: &str| format!("~/namespaces/{namespace}{rest}");
        let name = |name: &str| json!({"namespace": [namespace], "name": name});
        [
            (
                "GET",
                format!("~/namespaces?parent={namespace}"),
                Value::Null,
            ),
            ("GET", at(""), Value::Null),
            ("DELETE", at(""), Value::Null),
            ("POST", at("/properties"), json!({"updates": {"a": "b"}})),
            ("GET", at("/tables"), Value::Null),
            ("GET", at("/views"), Value::Null),
            ("POST", at("/tables"), table("new")),
            ("POST", at("/views"), view("new")),
            (
                "POST",
                at("/register"),
                json!({"name": "new", "metadata-location": "s3://lake/a.json"}),
            ),
            ("GET", at("/tables/orders"), Value::Null),
            ("POST", at("/tables/orders"), set_property("a", "b")),
            ("DELETE", at("/tables/orders"), Value::Null),
            (
                "POST",
                "~/tables/rename".into(),
                json!({"source": name("orders"), "destination": name("b")}),
            ),
        ]
    };
    for ((method, path, body), (_, absent, absent_body)) in requests("main.sales")
        .into_iter()
        .zip(requests("main.nales"))
    {
        let text = |body: &Value| {
            if body.is_null() {
                String::new()
            } else {
                body.to_string()
            }
        };
        admin
            .send(method, &path, text(&body))
            .await
            .refused(404, r#"has two: ["main", "sales"]"#);
        world
            .admin
            .send(method, &path, text(&body))
            .await
            .refused(404, r#"the namespace is just "sales""#);
        let hidden = stranger.send(method, &path, text(&body)).await;
        let missing = admin.send(method, &absent, text(&absent_body)).await;
        assert_eq!(
            hidden.text,
            missing.text.replace("nales", "sales"),
            "{method} {path}"
        );
    }
    let plain = admin
        .get("~/namespaces/main%1Fsales/tables/nothing")
        .await
        .is(404);
    assert_eq!(
        plain["error"]["message"],
        "Table does not exist: main.sales.nothing"
    );
}

#[tokio::test]
async fn a_plus_in_a_path_changes_only_what_its_client_means() {
    let world = World::new().await;
    let go = &world.admin;
    let java = world.admin.with("x-client-git-commit-short", "abc");
    let spaced = go.create("a b").await;
    let plus = go.create("a+b").await;
    let uuid = |table: &Value| table["metadata"]["table-uuid"].clone();
    assert_eq!(
        [uuid(&java.load("a+b").await), uuid(&go.load("a+b").await)],
        [uuid(&spaced), uuid(&plus)]
    );
    go.delete("$/a+b").await.is(204);
    assert_eq!(go.tables().await, ["a b"]);
    go.delete("$/a+b").await.is(404);
    go.post("$/a+b", &set_property("a", "b")).await.is(404);
    java.delete("$/a+b").await.is(204);
    assert_eq!(go.tables().await, [""; 0]);
}
