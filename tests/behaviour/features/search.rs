//! Search. A caller who sees few datasets is served by other code than one who sees many, so the tests have both.

use crate::support::*;

async fn found(client: &Client, text: &str) -> Vec<String> {
    let answer = client
        .get(&format!(
            "@/search?q={}",
            form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
        ))
        .await;
    each(&answer.is(200)["objects"], "name")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// Returns a world whose admin sees over 20 datasets, and a caller who sees only `orders`.
async fn world_with_many_datasets() -> (World, Client) {
    let (world, _) = World::with_orders(&[]).await;
    for n in 0..20 {
        world
            .admin
            .post(
                "@/objects",
                &json!({"on": ["main", "sales", format!("t{n}")], "comment": "Filler"}),
            )
            .await
            .is(201);
    }
    let narrow = world.principal("narrow", &[("BROWSE", ORDERS)]).await;
    (world, narrow)
}

#[tokio::test]
async fn db_columns_and_comments_are_found_as_they_are_now_on_any_replica() {
    let (world, narrow) = world_with_many_datasets().await;
    let second = world.another_replica().await;
    let admin = &world.admin;
    let callers = [world.admin.at(&second.base), narrow.at(&second.base)];
    let finds = async |text: &str, expected: &[&str]| {
        for caller in &callers {
            assert_eq!(found(caller, text).await, expected, "{text}");
        }
    };
    finds("NOTE", &["orders"]).await;

    let item = json!({"type": "struct", "fields": [with(column(5, "Stra\u{df}e", "string", false), &json!({"doc": "Where CAF\u{c9}S are"}))]});
    let stops = column(
        3,
        "stops",
        json!({"type": "list", "element-id": 4, "element": item, "element-required": false}),
        false,
    );
    admin
        .post(
            "$/orders",
            &set_columns(&json!([column(1, "id", "long", false), stops])),
        )
        .await
        .is(200);
    admin
        .post("$/orders", &set_property("comment", "From the till"))
        .await
        .is(200);
    finds("note", &[]).await;
    for text in ["stops.stra\u{df}", "cafe\u{301}s", "the till"] {
        finds(text, &["orders"]).await;
    }
    assert_eq!(
        admin.get("@/search?q=where").await.is(200)["objects"][0]["matches"],
        json!([{"kind": "comment", "column": "stops.Stra\u{df}e", "text": "Where CAF\u{c9}S are"}])
    );
    finds("id\0stops", &[]).await;
    assert_eq!(
        admin.get("@/search?q=till&names_only=true").await.is(200)["objects"],
        json!([])
    );

    let comment = async |text: &str| {
        admin
            .send(
                "PATCH",
                "@/objects",
                json!({"on": ORDERS, "comment": text}).to_string(),
            )
            .await
            .is(204)
    };
    comment("").await;
    finds("till", &[]).await;
    admin
        .post("$/orders", &set_property("comment", "From the shop"))
        .await
        .is(200);
    finds("shop", &["orders"]).await;
    comment("By hand").await;
    finds("by hand", &["orders"]).await;
}

#[tokio::test]
async fn db_names_come_first_and_nothing_is_found_in_what_the_caller_may_not_browse() {
    let (world, narrow) = world_with_many_datasets().await;
    let admin = &world.admin;
    admin.create("notes").await;
    admin
        .tag(&["main", "sales", "t7"], "", "noted=")
        .await
        .is(204);
    admin
        .post(
            "@/objects",
            &json!({"on": ["main", "other"], "comment": "Of note"}),
        )
        .await
        .is(201);
    admin
        .post(
            "@/connections",
            &json!({"name": "crm", "system": "s", "address": "a", "comment": "Note"}),
        )
        .await
        .is(201);
    assert_eq!(
        found(admin, "note").await,
        ["notes", "t7", "other", "connection/crm", "orders"]
    );
    for (limit, more) in [(4, true), (5, false)] {
        let page = admin
            .get(&format!("@/search?q=note&limit={limit}"))
            .await
            .is(200);
        assert_eq!(
            (page["objects"].as_array().unwrap().len(), &page["more"]),
            (limit, &json!(more))
        );
    }
    assert_eq!(found(&narrow, "note").await, ["orders"]);

    // A grant shows an object's name, and only BROWSE what is in it.
    let namer = world
        .principal(
            "namer",
            &[
                ("TABLE_CREATE", ORDERS),
                ("TABLE_CREATE", &["main", "other"]),
            ],
        )
        .await;
    for n in 0..20 {
        admin
            .grant(
                "namer",
                "TABLE_CREATE",
                &["main", "sales", &format!("t{n}")],
            )
            .await
            .is(204);
        if [0, 19].contains(&n) {
            assert_eq!(
                [found(&namer, "note").await, found(&namer, "filler").await],
                [[""; 0]; 2]
            );
        }
    }
    admin.delete("$/orders").await.is(204);
    assert!(!found(admin, "note").await.contains(&"orders".to_owned()));
    admin
        .get(&format!("@/search?q={}", "x".repeat(1001)))
        .await
        .refused(400, "at most 1000 bytes");
}

#[tokio::test]
async fn pages_and_searches_have_only_what_the_caller_may_see() {
    let world = World::new().await;
    for name in ["Orders", "orders_2", "orders_secret", "returns"] {
        world
            .admin
            .post("@/objects", &json!({"on": ["main", "sales", name]}))
            .await
            .is(201);
    }
    world
        .admin
        .volume("order_scans", "s3://files/scans")
        .await
        .is(201);
    let [a, b, c] = ["orders", "orders_2", "order_scans"].map(|name| ["main", "sales", name]);
    let user = world
        .principal("user", &[("viewer", &a), ("BROWSE", &b), ("viewer", &c)])
        .await;
    let names = async |path: &str| {
        let page = user.get(path).await.is(200);
        each(&page["objects"], "name").join(" ") + if page["more"] == true { " ..." } else { "" }
    };

    assert_eq!(
        names("@/children?on=main&on=sales&limit=2").await,
        "order_scans Orders ..."
    );
    assert_eq!(
        names("@/children?on=main&on=sales&limit=2&after=Orders").await,
        "orders_2"
    );
    assert_eq!(names("@/search?q=ORDERS").await, "Orders orders_2");
    assert_eq!(
        names("@/search?q=sales.order&limit=1").await,
        "order_scans ..."
    );
    assert_eq!(names("@/search?q=secret").await, "");
    user.get("@/search").await.refused(400, "`q`");
    assert!(
        world
            .run("search secret")
            .await
            .exits(0)
            .output
            .contains("main.sales.orders_secret")
    );
}

#[tokio::test]
async fn a_workspace_that_does_not_fit_in_memory_is_searched_only_by_name() {
    let (mut world, _) = world_with_many_datasets().await;
    world.restart(&[("cache.search", "1 KiB")]).await;
    for _ in 0..2 {
        world
            .admin
            .get("@/search?q=note")
            .await
            .refused(422, "cache.search");
    }
    let by_name = world.admin.get("@/search?q=orders&names_only=true").await;
    assert_eq!(each(&by_name.is(200)["objects"], "name"), ["orders"]);
}
