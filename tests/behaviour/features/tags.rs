//! Tags on objects and columns.

use crate::support::*;

async fn listed(client: &Client) -> Vec<String> {
    let all = client.get("@/tags?below=true").await.is(200);
    let text = |tag: &Value| {
        let [column, key, value] =
            ["column", "key", "value"].map(|field| tag[field].as_str().unwrap_or_default());
        format!(
            "{}/{column}/{key}={value}",
            tag["on"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()
                .as_str()
                .unwrap()
        )
    };
    all["tags"].as_array().unwrap().iter().map(text).collect()
}

#[tokio::test]
async fn db_a_tag_follows_its_field_and_not_its_name() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let before = admin.get("$/orders").await;
    assert!(before.json.get("labels").is_none());
    world
        .run("tag set main.sales.orders pii=email --column NOTE")
        .await
        .exits(0);
    admin.tag(ORDERS, "", "Tier=silver").await.is(204);
    admin.tag(ORDERS, "", "tier=\"gold\"").await.is(204);
    admin.tag(SALES, "", "team=").await.is(204);
    let labels = json!({"object-labels": {"tier": "\"gold\""}, "fields": [{"field-id": 2, "labels": {"pii": "email"}}]});
    assert_eq!(
        admin
            .with("if-none-match", before.header("etag"))
            .load("orders")
            .await["labels"],
        labels
    );

    let id = column(1, "id", "long", false);
    let contact = column(2, "contact", "string", false);
    admin
        .post(
            "$/orders",
            &set_columns(&json!([id, contact, column(3, "note", "string", false)])),
        )
        .await
        .is(200);
    assert_eq!(admin.load("orders").await["labels"], labels);
    assert_eq!(
        listed(admin).await,
        [
            "sales//team=",
            "orders//tier=\"gold\"",
            "orders/contact/pii=email"
        ]
    );
    let row = json!({"catalog_name": "main", "schema_name": "sales", "tag_name": "team", "tag_value": ""});
    let of_table = |more: Value| {
        json!([with(
            with(row.clone(), &json!({"table_name": "orders"})),
            &more
        )])
    };
    for (relation, rows) in [
        ("schema_tags", json!([row])),
        (
            "table_tags",
            of_table(json!({"tag_name": "tier", "tag_value": "\"gold\""})),
        ),
        (
            "column_tags",
            of_table(json!({"column_name": "contact", "tag_name": "pii", "tag_value": "email"})),
        ),
    ] {
        assert_eq!(
            admin
                .get(&format!("@/information_schema/{relation}"))
                .await
                .is(200),
            rows
        );
    }
    let found = admin.get("@/search?q=PII%3Dem").await.is(200);
    assert_eq!(
        found["objects"][0]["matches"],
        json!([{"kind": "tag", "column": "contact", "text": "pii=email"}])
    );

    admin
        .post(
            "$/orders",
            &set_columns(&json!([id, column(4, "contact", "string", false)])),
        )
        .await
        .is(200);
    let meant = json!({"on": ORDERS, "column": "contact", "field_id": 2, "key": "pii"});
    admin
        .put("@/tags", &meant)
        .await
        .refused(409, "Another column has taken this name");
    assert!(
        world
            .run("tag remove main.sales.orders tier=silver")
            .await
            .exits(1)
            .errors
            .contains("gold")
    );
    world
        .run("tag remove main.sales.orders TIER")
        .await
        .exits(0);
    assert!(admin.load("orders").await.get("labels").is_none());
    assert_eq!(listed(admin).await, ["sales//team="]);
    assert_eq!(
        admin.get("@/search?q=pii").await.is(200)["objects"],
        json!([])
    );
}

#[tokio::test]
async fn a_tag_is_for_those_who_browse_its_object_in_its_own_workspace() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let rival = world.other_workspace("rival").await;
    admin.tag(ORDERS, "id", "secret=one").await.is(204);
    admin.tag(SALES, "", "secret=two").await.is(204);
    let share = admin
        .post("@/shares", &json!({"on": ORDERS, "to": "rival"}))
        .await
        .is(201);
    let accept = format!("@/shares/{}/accept", share["id"].as_str().unwrap());
    rival.post(&accept, &json!({"as": SALES})).await.is(204);
    assert_eq!(
        listed(&world.principal("reader", &[("BROWSE", ORDERS)]).await).await,
        ["orders/id/secret=one"]
    );

    let writer = world.principal("writer", &[("TABLE_CREATE", ORDERS)]).await;
    for client in [&writer, &rival] {
        for path in [
            "$/orders",
            "@/objects?on=main&on=sales&on=orders",
            "@/search?q=secret",
            "@/information_schema/column_tags",
        ] {
            assert!(!client.get(path).await.text.contains("secret"), "{path}");
        }
    }
    rival
        .tag(ORDERS, "", "mine=")
        .await
        .refused(403, "read-only");
}

#[tokio::test]
async fn a_tag_that_has_no_place_or_is_malformed_is_refused() {
    let (world, _) = World::with_orders(&[("quotas.tags", "1")]).await;
    let admin = &world.admin;
    admin
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);
    admin
        .tag(ORDERS, "nope", "a=")
        .await
        .refused(400, "It has id, note");
    admin
        .tag(SALES, "id", "a=")
        .await
        .refused(400, "only a table has columns");
    admin
        .tag(&["main", "sales", "v"], "id", "a=")
        .await
        .refused(400, "when it is replaced");
    admin.tag(ORDERS, "", "=b").await.refused(400, "is empty");
    admin
        .tag(ORDERS, "", "a=b\nc")
        .await
        .refused(400, "no control character");
    admin
        .tag(ORDERS, "", &format!("a={}", "b".repeat(1001)))
        .await
        .refused(400, "at most 1000 bytes");
    admin.tag(ORDERS, "", "a=").await.is(204);
    admin
        .tag(ORDERS, "id", "a=")
        .await
        .refused(403, "quotas.tags");

    admin.delete("$/orders?purgeRequested=true").await.is(204);
    eventually("its tags go with it", async || {
        world.index.column("SELECT id FROM tags").await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn tags_join_the_upstreams_own_labels() {
    let (mut world, _) = World::with_orders(&[]).await;
    let given = || json!({"object-labels": {"a": "theirs", "b": "theirs"}, "fields": [{"field-id": 1, "labels": {"c": "theirs"}}]});
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::edit(move |_, answer, _| answer["labels"] = given()),
    );
    world.restart(&[]).await;
    assert_eq!(world.admin.load("orders").await["labels"], given());
    world.admin.tag(ORDERS, "", "b=ours").await.is(204);
    let loaded = world.admin.get("$/orders").await;
    let mut both = given();
    both["object-labels"]["b"] = "ours".into();
    assert_eq!(
        (
            &loaded.json["labels"],
            loaded.text.matches("object-labels").count()
        ),
        (&both, 1)
    );
}

#[tokio::test]
async fn db_a_rebuilt_table_gets_its_column_tags_by_name() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    world
        .run("object set main.sales icefront.rebuilds=keep")
        .await
        .exits(0);
    for (column, tag) in [("", "tier=gold"), ("note", "pii=email"), ("id", "lost=")] {
        admin.tag(ORDERS, column, tag).await.is(204);
    }
    let fields = json!([
        column(1, "id", "long", false),
        column(2, "contact", "string", false)
    ]);
    admin.post("$/orders", &set_columns(&fields)).await.is(200);

    let fields = json!([
        column(1, "contact", "string", false),
        column(2, "note", "string", false)
    ]);
    admin
        .post(
            "$",
            &json!({"name": "new", "schema": {"type": "struct", "fields": fields}}),
        )
        .await
        .is(200);
    admin.rename("orders", "old").await.is(204);
    admin.rename("new", "orders").await.is(204);
    assert_eq!(
        listed(admin).await,
        ["orders//tier=gold", "orders/contact/pii=email"]
    );
    assert!(
        world
            .run("policy export")
            .await
            .output
            .contains("column = \"contact\"")
    );
    eventually("they are bound", async || {
        admin.load("orders").await["labels"].get("fields").is_some()
    })
    .await;
    assert_eq!(
        admin.load("orders").await["labels"]["fields"],
        json!([{"field-id": 1, "labels": {"pii": "email"}}])
    );
    assert_eq!(world.index.column("SELECT id FROM tags").await.len(), 2);
}
