//! The explorer's files are served. `tests/engines/explorer` drives the page itself.

use crate::support::*;

#[tokio::test]
async fn each_of_its_files_is_served_with_no_token_under_a_strict_policy() {
    let world = World::new().await;
    let visitor = Client::anonymous(&world.gateway.base);
    for file in std::fs::read_dir("ui").unwrap().map(Result::unwrap) {
        let path = match file.file_name().to_str().unwrap() {
            // `types/` is for the type checker, and is not served.
            _ if file.path().is_dir() => continue,
            "index.html" => "/ui".to_owned(),
            name => format!("/ui/{name}"),
        };
        let reply = visitor.get(&path).await;
        assert_eq!(
            reply.text,
            std::fs::read_to_string(file.path()).unwrap(),
            "{path}"
        );
        let policy = reply.header("content-security-policy");
        assert!(
            policy.starts_with("default-src 'none'") && !policy.contains("unsafe"),
            "{policy}"
        );
    }
    assert_eq!(visitor.get("/ui/").await.header("location"), "../ui");
    visitor.get("/ui/mod.rs").await.is(404);
}
