//! Records what a release's binary offers and stores, for later builds to be held to. See `tests/releases/README.md`.
#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/behaviour/support/mod.rs"]
mod support;

mod offered;
mod recorder;
mod settled;
mod team;
mod unfinished;

use std::path::{Path, PathBuf};

use recorder::Recorder;
use support::index::TestIndex;
use support::world::{Upstream, World};
use support::{Client, Value, json, process, release};

const USAGE: &str = "usage: ICEFRONT_TEST_POSTGRES=URL record_release BINARY RELEASE";

fn binary() -> PathBuf {
    std::path::absolute(std::env::args().nth(1).expect(USAGE)).unwrap()
}

#[tokio::main]
async fn main() {
    let folder = release::folder(&std::env::args().nth(2).expect(USAGE));
    assert!(
        std::env::var_os("ICEFRONT_TEST_POSTGRES").is_some(),
        "{USAGE}"
    );
    std::fs::create_dir(&folder).expect("a release is recorded once");

    let dir = tempfile::tempdir().unwrap();
    let index = TestIndex::sqlite(dir.path());
    record_gateway(&folder, dir, index).await;
    let dir = tempfile::tempdir().unwrap();
    let index = TestIndex::new(dir.path()).await;
    record_gateway(&folder, dir, index).await;
    record_dev(&folder).await;
}

fn json_in(file: &Path) -> Value {
    serde_json::from_str(&release::read(file)).unwrap()
}

/// Records a gateway on this Index. Its upstream is the one inside the release's own `dev`, so that
/// the release writes the upstream's files too.
async fn record_gateway(folder: &Path, dir: tempfile::TempDir, index: TestIndex) {
    let data = dir.path().join("dev");
    let running = Box::new(process::dev(&data, &[]).await);
    let address = json_in(&data.join("upstream.json"));
    let [uri, token] = ["uri", "token"].map(|key| address[key].as_str().unwrap().to_owned());
    let mut world = World::over(
        dir,
        index,
        Upstream {
            uri,
            token,
            running,
        },
        None,
        settled::SETTINGS,
    )
    .await;

    let mut recorder = Recorder::default();
    let partner = settled::make(&world, &mut recorder).await;
    team::make(&world, &mut recorder).await;
    let late = unfinished::prepare(&mut world, &mut recorder).await;
    settled::read(&world, &partner, &mut recorder).await;
    unfinished::leave(&mut world, &mut recorder, late).await;
    recorder.save(
        &folder.join(release::recording_for(&world.index)),
        &data.join("warehouse"),
        &world.index,
    );
}

async fn record_dev(folder: &Path) {
    let dir = tempfile::tempdir().unwrap();
    let mut recorder = Recorder::default();
    let mut dev = process::dev(dir.path(), &[]).await;
    let login = json_in(&dir.path().join("connection.json"));
    let admin = Client::anonymous(&dev.base)
        .logged_in(login)
        .await
        .mounting("demo/main")
        .await;
    admin
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    admin.create("orders").await;
    admin.append("orders", 1).await.is(200);
    recorder
        .record_answers(&admin, &["@/tree", "@/ledger", "$/orders"])
        .await;
    offered::record(folder, &admin).await;
    dev.terminate();
    assert!(dev.exit().await.success());
    recorder.save(
        &folder.join("dev"),
        dir.path(),
        &TestIndex::sqlite(dir.path()),
    );
}
