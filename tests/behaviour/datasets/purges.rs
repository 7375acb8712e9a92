//! A purge deletes all of a table's files, and none that may be another table's.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};

use super::{SHORT_UNDROP, remains, write_file};
use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::*;

fn folder(table: &Value) -> PathBuf {
    on_disk(&table["metadata"]["location"])
}

/// Makes the upstream one that purges as Iceberg's Java library does: it deletes what the table's snapshots name,
/// wherever that is, and nothing else.
async fn purge_by_manifest(world: &mut World) {
    let upstream = world.upstream.clone();
    let purge = move |request: ProxiedRequest| {
        let upstream = upstream.clone();
        let ask = move |method: &str| {
            let uri = format!(
                "{}{}",
                upstream.base,
                request.path.split_once('?').unwrap().0
            );
            let mut builder = http::Request::builder().method(method).uri(uri);
            for (name, value) in &upstream.headers {
                builder = builder.header(name, value);
            }
            upstream
                .http
                .request(builder.body(Full::default()).unwrap())
        };
        let purging = async move {
            let body = ask("GET")
                .await
                .unwrap()
                .into_body()
                .collect()
                .await
                .unwrap()
                .to_bytes();
            let table: Value = serde_json::from_slice(&body).unwrap();
            for manifest in snapshots(&table["metadata"]).iter().flat_map(manifests) {
                let _ = std::fs::remove_file(on_disk(&manifest.manifest_path.into()));
            }
            (
                ask("DELETE").await.unwrap().status().as_u16(),
                String::new(),
            )
        };
        futures_util::FutureExt::boxed(purging)
    };
    world.upstream_proxy.always(
        |request| request.path.ends_with("purgeRequested=true"),
        Fault::Serve(Arc::new(purge)),
    );
    let plain = Fault::edit(|_, config, _| config["defaults"] = json!({}));
    world
        .upstream_proxy
        .always(|request| request.path.starts_with("/v1/config"), plain);
    world.restart(&[]).await;
}

#[tokio::test]
async fn every_kind_of_purge_empties_all_the_tables_locations_and_follows_no_link() {
    let mut world = World::with(&[LOCAL, ("retention.purge_dropped", "true")]).await;
    purge_by_manifest(&mut world).await;
    let elsewhere = world.dir.path().join("elsewhere/keep.txt");
    write_file(&elsewhere);
    for way in ["command", "request", "retention"] {
        if way == "retention" {
            world.restart(&[SHORT_UNDROP]).await;
        }
        let home = folder(&world.admin.create("t").await);
        let second = world.dir.path().join(way);
        world.admin.insert("t", &[1]).await.is(200);
        world
            .admin
            .post(
                "$/t",
                &set_property("write.data.path", second.to_str().unwrap()),
            )
            .await
            .is(200);
        write_file(&home.join("data/of-an-expired-snapshot.parquet"));
        write_file(&second.join("a/b.parquet"));
        std::os::unix::fs::symlink(elsewhere.parent().unwrap(), home.join("link")).unwrap();
        let purged = world
            .admin
            .delete(&format!("$/t?purgeRequested={}", way == "request"))
            .await;
        assert_eq!(
            (purged.status, purged.header("icefront-warning")),
            (204, "")
        );
        match way {
            "command" => {
                drop(
                    world
                        .run(&format!("dropped purge {}", world.admin.dropped_id().await))
                        .await
                        .exits(0),
                );
            }
            "retention" => {
                let all = "SELECT id FROM datasets";
                eventually("its record goes", async || {
                    world.index.column(all).await.is_empty()
                })
                .await;
            }
            _ => {}
        }
        assert!(!home.exists() && !second.exists(), "{way}");
    }
    assert!(elsewhere.exists() && world.upstream_tables().await.is_empty());
}

#[tokio::test]
async fn a_purge_takes_no_file_of_another_table_and_says_what_it_leaves() {
    let (mut world, _) = World::with_orders(&[LOCAL]).await;
    purge_by_manifest(&mut world).await;
    let orders = world.admin.insert("orders", &[1]).await.is(200);
    let theirs = manifests(&snapshots(&orders["metadata"])[0]);
    for reaches_files in [true, false] {
        let created = world.admin.create("t").await;
        let mut commit = insertion(&created, &[2]).await;
        edit_manifest_list(&mut commit, |all| all.extend(theirs.clone())).await;
        world.admin.post("$/t", &commit).await.is(200);
        if !reaches_files {
            world.restart(&[("files.local", "")]).await;
        }
        let purged = world.admin.delete("$/t?purgeRequested=true").await;
        assert_eq!(purged.status, 204);
        assert!(on_disk(&theirs[0].manifest_path.as_str().into()).exists());
        assert_eq!(folder(&created).exists(), !reaches_files);
        assert_eq!(
            purged
                .header("icefront-warning")
                .contains(folder(&created).to_str().unwrap()),
            !reaches_files
        );
    }
    let [left] = &remains(&world.admin).await[..] else {
        panic!("not one")
    };
    let purge = format!("dropped purge {}", left["id"].as_str().unwrap());
    let errors = world.run(&purge).await.exits(1).errors;
    assert!(
        errors.contains("files stay in file://") && errors.contains("files.local"),
        "{errors}"
    );
    world.restart(&[LOCAL]).await;
    world.run(&purge).await.exits(0);
    assert!(!on_disk(&left["locations"][0]).exists());
    assert_eq!(world.admin.ids("orders").await, [1]);
}

#[tokio::test]
async fn a_purge_deletes_nothing_of_a_table_that_forbids_it_or_that_the_upstream_does_not_show() {
    let world = World::with(&[LOCAL]).await;
    let admin = &world.admin;
    let lost = admin.create("lost").await;
    let name = world.upstream_tables().await.pop_first().unwrap().0;
    world
        .upstream
        .delete(&format!("~/namespaces/{}/tables/{name}", world::ENV))
        .await
        .is(204);
    let shared = admin.create("shared").await;
    admin
        .post("$/shared", &set_property("gc.enabled", "false"))
        .await
        .is(200);
    for (name, table, why) in [
        ("lost", lost, "may be another's"),
        ("shared", shared, "gc.enabled"),
    ] {
        admin.delete(&format!("$/{name}")).await.is(204);
        admin
            .delete(&format!("@/dropped/{}", admin.dropped_id().await))
            .await
            .refused(409, why);
        assert!(on_disk(&table["metadata-location"]).exists());
    }
}

type Keys = Arc<Mutex<BTreeSet<String>>>;

/// The bucket `lake`, which lists two keys at a time, and wants the key id `own`.
fn bucket(keys: &mut BTreeSet<String>, request: &ProxiedRequest) -> Fault {
    if !request.header("authorization").contains("Credential=own/") {
        return Fault::Answer(403, String::new());
    }
    let Some(query) = request.path.strip_prefix("/lake?") else {
        assert!(request.is_delete(), "{request:?}");
        keys.remove(
            &*percent_encoding::percent_decode_str(&request.path["/lake/".len()..])
                .decode_utf8_lossy(),
        );
        return Fault::Answer(204, String::new());
    };
    let query = ProxiedRequest {
        body: query.to_owned(),
        ..request.clone()
    };
    let after = query.field("continuation-token");
    let found: Vec<_> = keys
        .iter()
        .filter(|key| key.starts_with(&query.field("prefix")) && **key > after)
        .collect();
    let mut parts: Vec<_> = found
        .iter()
        .take(2)
        .map(|key| {
            let rest = "<Size>1</Size><LastModified>2026-01-31T08:00:00Z</LastModified>";
            format!("<Contents><Key>{key}</Key>{rest}</Contents>")
        })
        .collect();
    parts.push(format!("<IsTruncated>{}</IsTruncated>", found.len() > 2));
    if found.len() > 2 {
        parts.push(format!(
            "<NextContinuationToken>{}</NextContinuationToken>",
            found[1]
        ));
    }
    Fault::Answer(
        200,
        format!("<ListBucketResult>{}</ListBucketResult>", parts.concat()),
    )
}

/// A world whose table `t` is in `s3://lake/t`, with the store, and its keys. One of those is another table's.
async fn on_s3() -> (World, Proxy, Keys) {
    let world = World::new().await;
    let store = Proxy::to("").await;
    let names = [
        "t/data/",
        "t/data//a b+é.parquet",
        "t/data/1",
        "t/metadata/1.json",
        "t/z",
        "t2/data/1",
    ];
    let keys = Arc::new(Mutex::new(BTreeSet::from(names.map(str::to_owned))));
    let shared = keys.clone();
    store.rule(move |request| Some(bucket(&mut shared.lock().unwrap(), request)));
    let config = json!({"s3.endpoint": store.base, "s3.access-key-id": "own", "s3.secret-access-key": "own-secret"});
    let staged = Fault::json(200, &json!({"metadata": {}, "config": config}));
    let move_to_s3 = Fault::edit(move |_, table, _| {
        table["metadata"]["location"] = "s3://lake/t".into();
        table["metadata-location"] = "s3://lake/t/metadata/1.json".into();
        table["config"] = config.clone();
    });
    world.upstream_proxy.always(
        |request| request.is_load() || request.is_create(),
        move_to_s3,
    );
    world.upstream_proxy.always(
        |request| request.body.contains("\"stage-create\":true"),
        staged,
    );
    world.admin.create("t").await;
    (world, store, keys)
}

/// Purges `t`, and kills the gateway while `proxy` holds the first delete.
async fn kill_in_a_purge(world: &mut World, proxy: &Proxy, hold: fn(Gate) -> Fault) {
    let gate = Gate::default();
    let admin = world.admin.clone();
    proxy.once(ProxiedRequest::is_delete, hold(gate.clone()));
    tokio::select! {
        _ = admin.delete("$/t?purgeRequested=true") => panic!("it was answered"),
        () = gate.reached() => world.gateway.kill(),
    }
}

#[tokio::test]
async fn a_purge_empties_a_location_in_s3_even_across_a_kill() {
    for kill in ["never", "after the drop", "among the deletes"] {
        let (mut world, store, keys) = on_s3().await;
        let upstream_proxy = world.upstream_proxy.clone();
        match kill {
            "never" => drop(world.admin.delete("$/t?purgeRequested=true").await.is(204)),
            "after the drop" => {
                kill_in_a_purge(&mut world, &upstream_proxy, Fault::HoldAfter).await;
            }
            _ => kill_in_a_purge(&mut world, &store, Fault::HoldBefore).await,
        }
        if kill != "never" {
            world.restart(&[]).await;
            let all = "SELECT id FROM datasets";
            eventually("its record goes", async || {
                world.index.column(all).await.is_empty()
            })
            .await;
        }
        assert_eq!(
            keys.lock().unwrap().iter().collect::<Vec<_>>(),
            ["t2/data/1"],
            "{kill}"
        );
        assert!(world.upstream_tables().await.is_empty());
    }
}

#[tokio::test]
async fn a_purge_that_is_taken_up_again_spares_what_has_come_since_it_was_finished() {
    let (mut world, store, keys) = on_s3().await;
    kill_in_a_purge(&mut world, &store, Fault::HoldBefore).await;
    pause(200).await;
    // As a restored Index finds it: the purge was finished, and another table was made there.
    *keys.lock().unwrap() = ["t/metadata/new.json".to_owned()].into();
    world.restart(&[]).await;
    eventually("it gives up", async || {
        remains(&world.admin).await[0]["purging"] == false
    })
    .await;
    assert_eq!(keys.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_purge_is_not_called_done_while_the_store_is_down() {
    let (world, store, keys) = on_s3().await;
    let is_down = Arc::new(Mutex::new(true));
    let shared = is_down.clone();
    store.rule(move |_| shared.lock().unwrap().then_some(Fault::StatusBefore(503)));
    world.admin.delete("$/t").await.is(204);
    let purge = format!("dropped purge {}", world.admin.dropped_id().await);
    assert!(
        world
            .run(&purge)
            .await
            .exits(3)
            .errors
            .contains("goes on in the background")
    );
    *is_down.lock().unwrap() = false;
    eventually("it is done", async || {
        remains(&world.admin).await.is_empty()
    })
    .await;
    assert_eq!(keys.lock().unwrap().len(), 1);
}
