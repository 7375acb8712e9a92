//! `dev`, `serve` and `workspace`, as someone new meets them.

use std::os::unix::fs::PermissionsExt;

use crate::support::process::{self, Replica};
use crate::support::*;

#[tokio::test]
async fn dev_needs_nothing_and_keeps_its_tables_and_tokens_across_a_kill() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("my lake 100%?");
    let dev = |listen: &str| {
        let mut command = process::command(&[]);
        command.args(["dev", "--listen", listen, "--data-dir"]).arg(&dir);
        command
    };
    let connection =
        || serde_json::from_slice::<Value>(&std::fs::read(dir.join("connection.json")).unwrap()).unwrap();
    let mut first = Replica::start(dev("127.0.0.1:0")).await;
    assert_eq!(std::fs::metadata(dir.join("connection.json")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!([&connection()["uri"], &connection()["warehouse"]], [&first.base, "demo/main"]);
    let admin = Client::anonymous(&first.base).logged_in(connection()).await.mounting("demo/main").await;
    admin.post("~/namespaces", &json!({"namespace": ["sales"]})).await.is(200);
    admin.create("orders").await;
    admin.append("orders", 1).await.is(200);

    assert!(process::finish(dev("127.0.0.1:0")).await.2.contains("in use"));
    assert!(process::finish(dev("192.0.2.1:0")).await.2.contains("only on loopback"));
    first.kill();
    let second = Replica::start(dev("127.0.0.1:0")).await;
    assert_eq!(connection(), with(admin.credentials.clone(), &json!({"uri": second.base})));
    assert_eq!(snapshot_ids(&admin.at(&second.base).load("orders").await["metadata"]), [1]);
}

#[tokio::test]
async fn serve_says_what_is_missing_from_its_config() {
    let dir = tempfile::tempdir().unwrap();
    let (file, mut text) = (dir.path().join("icefront.toml"), String::new());
    for (complaint, mend) in [
        ("`env` is not set", "env = 'prod'\r\n"),
        ("`index.url` is not set", "index.url = 'mysql://user:hunter2@127.0.0.1/x'\r\n"),
        ("`upstream.uri` is not set", "upstream.uri = 'http://127.0.0.1:1'\r\n"),
        ("`storage.readers` is not set", "storage.readers = 'sign-only'\r\n"),
        ("`index.url` must start with sqlite:// or postgres://", "commits.wait = 'soon'\r\n"),
        ("icefront.toml, line 5: invalid value", ""),
    ] {
        std::fs::write(&file, &text).unwrap();
        let mut command = process::command(&[]);
        command.args(["serve", "--config"]).arg(&file);
        let (started, _, errors) = process::finish(command).await;
        assert!(!started && errors.contains(complaint) && !errors.contains("hunter2"), "{errors}");
        text += mend;
    }
}

#[tokio::test]
async fn a_new_workspace_gets_its_warehouse_from_the_template() {
    let world = World::new().await;
    let (file, secret) = (world.dir.path().join("icefront.toml"), world.dir.path().join("secret"));
    std::fs::write(&secret, "s3cret\n").unwrap();
    let run = async |template: &str, arguments: &[&str]| {
        std::fs::write(&file, template).unwrap();
        let mut command = process::command(&world.settings);
        command.arg("workspace").args(arguments).arg("--config").arg(&file);
        process::finish(command).await
    };
    world.behind.always(
        |seen| seen.path.starts_with("/v1/config"),
        Fault::refusal(404, "NoSuchWarehouseException", "none"),
    );
    assert!(run("", &["create", "beta"]).await.2.contains("upstream.warehouse_template"));
    assert!(run("", &["create", "ACME"]).await.2.contains("Workspace already exists"));

    let template = format!(
        "[upstream.warehouse_template]\nprofile.key-prefix = 'a/{{warehouse}}'\nprofile.sts = true\nkey = {{ file = '{}' }}",
        secret.display()
    );
    world.behind.always(|seen| seen.path == "/management/v1/warehouse", Fault::json(201, &json!({})));
    assert!(run(&template, &["create", "beta"]).await.1.contains("client_secret: "));
    let name = world.index.column("SELECT 'w_' || id FROM workspaces WHERE name = 'beta'").await.remove(0);
    let made = world.behind.take().into_iter().rfind(|seen| seen.path == "/management/v1/warehouse").unwrap();
    let sent: Value = serde_json::from_str(&made.body).unwrap();
    assert_eq!(
        sent,
        json!({"warehouse-name": name, "profile": {"key-prefix": format!("a/{name}"), "sts": true}, "key": "s3cret"})
    );

    // A workspace whose admin has lost its grant is not lost.
    world.principal("other", &[("MANAGE", &[])]).await.revoke("admin", "admin", &[]).await.is(204);
    let credentials = serde_json::from_str(&run("", &["admin", "acme", "--json"]).await.1).unwrap();
    world.admin.logged_in(credentials).await.get("@/principals").await.is(200);
}
