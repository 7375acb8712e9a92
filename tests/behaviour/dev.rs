//! `icefront dev`, which needs no config and keeps everything in one folder.

use std::os::unix::fs::PermissionsExt;

use crate::support::process::Replica;
use crate::support::*;

#[tokio::test]
async fn dev_needs_nothing_and_keeps_its_tables_and_tokens_across_a_kill() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("my lake 100%?");
    let dev = |listen: &str| {
        let mut command = process::command(&[]);
        command
            .args(["dev", "--listen", listen, "--data-dir"])
            .arg(&dir);
        command
    };
    let connection = || {
        serde_json::from_slice::<Value>(&std::fs::read(dir.join("connection.json")).unwrap())
            .unwrap()
    };
    let mut first = Replica::start(dev("127.0.0.1:0")).await;
    assert_eq!(
        std::fs::metadata(dir.join("connection.json"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert_eq!(
        [&connection()["uri"], &connection()["warehouse"]],
        [&first.base, "demo/main"]
    );
    let admin = Client::anonymous(&first.base)
        .logged_in(connection())
        .await
        .mounting("demo/main")
        .await;
    admin
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    admin.create("orders").await;
    admin.append("orders", 1).await.is(200);

    assert!(
        process::finish(dev("127.0.0.1:0"))
            .await
            .2
            .contains("in use")
    );
    assert!(
        process::finish(dev("192.0.2.1:0"))
            .await
            .2
            .contains("only on loopback")
    );
    first.kill();
    let second = Replica::start(dev("127.0.0.1:0")).await;
    assert_eq!(
        connection(),
        with(admin.credentials.clone(), &json!({"uri": second.base}))
    );
    assert_eq!(
        snapshot_ids(&admin.at(&second.base).load("orders").await["metadata"]),
        [1]
    );
}

#[tokio::test]
async fn dev_goes_by_the_index_over_its_own_upstream() {
    let dir = tempfile::tempdir().unwrap();
    let dev = process::dev(dir.path(), &[("cache.recheck".into(), "1h".into())]).await;
    let read = |file| {
        serde_json::from_slice::<Value>(&std::fs::read(dir.path().join(file)).unwrap()).unwrap()
    };
    let admin = Client::anonymous(&dev.base)
        .logged_in(read("connection.json"))
        .await
        .mounting("demo/main")
        .await;
    admin
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    admin.create("orders").await;
    for _ in 0..3 {
        admin.load("orders").await;
    }
    assert_eq!(
        admin
            .metric("icefront_upstream_wait_seconds_count{route=\"load_table\"}")
            .await,
        1
    );
}
