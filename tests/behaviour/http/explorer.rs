//! What the explorer stands on. `tests/engines/test_explorer.py` drives the page itself.

use crate::support::*;

#[tokio::test]
async fn each_of_its_files_is_served_with_no_token_under_a_strict_policy() {
    let world = World::new().await;
    let visitor = Client::anonymous(&world.gateway.base);
    for file in std::fs::read_dir("ui").unwrap().map(Result::unwrap) {
        let path = match file.file_name().to_str().unwrap() {
            "mod.rs" => continue,
            "index.html" => "/ui".to_owned(),
            name => format!("/ui/{name}"),
        };
        let reply = visitor.get(&path).await;
        assert_eq!(reply.text, std::fs::read_to_string(file.path()).unwrap(), "{path}");
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
    assert_eq!(visitor.get("/ui/").await.header("location"), "../ui");
    visitor.get("/ui/mod.rs").await.is(404);
}

#[tokio::test]
async fn pages_and_searches_have_only_what_the_caller_may_see() {
    let world = World::new().await;
    for name in ["Orders", "orders_2", "orders_secret", "returns"] {
        world.admin.post("@/objects", &json!({"on": ["main", "sales", name]})).await.is(201);
    }
    world.admin.volume("order_scans", "s3://files/scans").await.is(201);
    let [a, b, c] = ["orders", "orders_2", "order_scans"].map(|name| ["main", "sales", name]);
    let user = world.principal("user", &[("viewer", &a), ("BROWSE", &b), ("viewer", &c)]).await;
    let names = async |path: &str| {
        let page = user.get(path).await.is(200);
        each(&page["objects"], "name").join(" ") + if page["more"] == true { " ..." } else { "" }
    };

    assert_eq!(names("@/children?on=main&on=sales&limit=2").await, "order_scans Orders ...");
    assert_eq!(names("@/children?on=main&on=sales&limit=2&after=Orders").await, "orders_2");
    assert_eq!(names("@/search?q=ORDERS").await, "Orders orders_2");
    assert_eq!(names("@/search?q=sales.order&limit=1").await, "order_scans ...");
    assert_eq!(names("@/search?q=secret").await, "");
    user.get("@/search").await.refused(400, "`q`");
    assert!(world.run("search secret").await.exits(0).output.contains("main.sales.orders_secret"));
}
