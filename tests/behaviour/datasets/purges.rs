//! No file is deleted on a guess, and a place stays claimed while it holds files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};

use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::*;

const HASTY: &[(&str, &str)] = &[("commits.wait", "1s"), ("upstream.timeout", "1s")];
/// Longer than an unused manifest list is left for its client.
const PAST_GRACE_MS: u64 = 5000;

fn is_rebased(seen: &Seen) -> bool {
    seen.is_commit() && seen.body.contains("-icefront-")
}

/// A world whose `orders` has the row 0, and the table as it was before that.
async fn rebasing(settings: &[(&str, &str)]) -> (World, Value) {
    let (world, empty) = World::rebasing(settings).await;
    world.admin.insert("orders", &[0]).await.is(200);
    (world, empty)
}

#[tokio::test]
async fn a_rebased_append_that_lands_after_it_was_given_up_has_its_manifest_list() {
    let (world, empty) = rebasing(HASTY).await;
    let gate = Gate::default();
    world.behind.always(is_rebased, Fault::LoseBefore);
    world.behind.once(is_rebased, Fault::HoldBefore(gate.clone()));
    assert!(world.admin.post("$/orders", &insertion(&empty, &[1]).await).await.status >= 500);
    gate.reached().await;
    world.settled().await;
    pause(PAST_GRACE_MS).await;

    gate.open();
    eventually("it lands", async || snapshots(&world.the_table().await).len() == 2).await;
    for snapshot in snapshots(&world.the_table().await) {
        assert!(on_disk(&snapshot["manifest-list"]).exists(), "{snapshot}");
    }
    assert_eq!(world.admin.ids("orders").await, [0, 1]);
}

#[tokio::test]
async fn a_list_that_a_stale_append_shares_with_its_parent_stays_however_it_is_spelt() {
    let (world, _) = rebasing(&[]).await;
    let admin = &world.admin;
    let base = admin.load("orders").await;
    let parents = snapshots(&base["metadata"])[0]["manifest-list"].clone();
    admin.insert("orders", &[1]).await.is(200);
    let respelt = parents.as_str().unwrap().replace("file://", "file:");
    for (id, list) in [(71, parents.clone()), (72, respelt.into())] {
        let mut empty = append(&base, id);
        snapshot_in(&mut empty)["manifest-list"] = list;
        admin.post("$/orders", &empty).await.is(200);
    }
    let mut honest = insertion(&base, &[2]).await;
    admin.post("$/orders", &honest).await.is(200);

    let unused = on_disk(&snapshot_in(&mut honest)["manifest-list"]);
    eventually("the unused list is gone", async || !unused.exists()).await;
    assert!(on_disk(&parents).exists());
}

#[tokio::test]
async fn no_list_is_deleted_while_the_table_cannot_be_loaded() {
    let (world, empty) = rebasing(&[]).await;
    let mut stale = insertion(&empty, &[1]).await;
    world.admin.post("$/orders", &stale).await.is(200);
    world.behind.always(Seen::is_load, Fault::StatusBefore(503));
    let unused = on_disk(&snapshot_in(&mut stale)["manifest-list"]);
    pause(PAST_GRACE_MS).await;
    assert!(unused.exists());

    world.behind.heal();
    eventually("the unused list is gone", async || !unused.exists()).await;
}

const BRIEFLY: (&str, &str) = ("retention.undrop", "1ms");
/// May make tables in `sales`, and so choose places under its `location`.
const CREATOR: &[(&str, &[&str])] = &[("TABLE_CREATE", SALES)];

fn folder(table: &Value) -> PathBuf {
    on_disk(&table["metadata"]["location"])
}

fn put(file: &Path) {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, "rows").unwrap();
}

fn at(name: &str, location: &str) -> Value {
    with(table(name), &json!({"location": location}))
}

/// Gives `sales` a `location`, and returns a place under it.
async fn a_place(world: &World) -> String {
    let lake = format!("file://{}/lake", world.dir.path().display());
    world.admin.post("~/namespaces/sales/properties", &json!({"updates": {"location": lake}})).await.is(200);
    format!("{lake}/place")
}

async fn remains(client: &Client) -> Vec<Value> {
    client.get("@/dropped").await.is(200)["remains"].as_array().cloned().unwrap_or_default()
}

async fn no_table_is_left(world: &World) {
    let left = "SELECT id FROM datasets WHERE state <> 'remains'";
    eventually("no table is left", async || world.index.column(left).await.is_empty()).await;
}

/// Makes the upstream one that purges as Iceberg's Java library does: it deletes what the table's snapshots name,
/// wherever that is, and nothing else.
async fn purge_by_manifest(world: &mut World) {
    let upstream = world.upstream.clone();
    let purge = move |seen: Seen| {
        let upstream = upstream.clone();
        let ask = move |method: &str| {
            let uri = format!("{}{}", upstream.base, seen.path.split_once('?').unwrap().0);
            let mut request = http::Request::builder().method(method).uri(uri);
            for (name, value) in &upstream.headers {
                request = request.header(name, value);
            }
            upstream.http.request(request.body(Full::default()).unwrap())
        };
        let purging = async move {
            let body = ask("GET").await.unwrap().into_body().collect().await.unwrap().to_bytes();
            let table: Value = serde_json::from_slice(&body).unwrap();
            for manifest in snapshots(&table["metadata"]).iter().flat_map(manifests) {
                let _ = std::fs::remove_file(on_disk(&manifest.manifest_path.into()));
            }
            (ask("DELETE").await.unwrap().status().as_u16(), String::new())
        };
        futures_util::FutureExt::boxed(purging)
    };
    world.behind.always(|seen| seen.path.ends_with("purgeRequested=true"), Fault::Serve(Arc::new(purge)));
    let plain = Fault::edit(|_, config, _| config["defaults"] = json!({}));
    world.behind.always(|seen| seen.path.starts_with("/v1/config"), plain);
    world.restart(&[]).await;
}

#[tokio::test]
async fn a_place_stays_claimed_after_its_tables_time_is_up_until_a_manager_releases_it() {
    let world = World::with(&[BRIEFLY]).await;
    let place = a_place(&world).await;
    let owner = world.principal("owner", CREATOR).await;
    let other = world.principal("other", CREATOR).await;
    // Whoever dropped it can make it again, and one record stands for all its predecessors.
    for _ in 0..3 {
        owner.post("$", &at("secret", &place)).await.is(200);
        owner.delete("$/secret").await.is(204);
        no_table_is_left(&world).await;
    }
    let mine = other.create("mine").await;
    for location in [place.clone(), format!("{place}/metadata")] {
        other.post("$", &at("spy", &location)).await.refused(400, "overlaps");
        other.volume("spy", &location).await.refused(400, "overlaps");
        other.post("$/mine", &setting("write.data.path", &location)).await.refused(400, "overlaps");
    }
    assert_eq!(other.load("mine").await["metadata"], mine["metadata"]);
    assert_eq!(remains(&other).await, [Value::Null; 0]);
    let [left] = &remains(&world.admin).await[..] else { panic!("not one") };
    assert_eq!([&left["object"][2], &left["locations"][0]], ["secret", &place]);
    assert!(world.run("dropped list").await.exits(0).output.contains(&place));
    world.run("census").await.exits(0);

    let id = left["id"].as_str().unwrap();
    other.post(&format!("@/dropped/{id}/release"), &json!({})).await.is(404);
    world.run(&format!("dropped release {id}")).await.exits(0);
    assert!(on_disk(&place.as_str().into()).exists());
    other.post("$", &at("next", &place)).await.is(200);
}

#[tokio::test]
async fn an_unregister_a_volume_and_a_stage_keep_their_places_too() {
    let world = World::with(&[LOCAL, ("retention.stages", "1s")]).await;
    let admin = &world.admin;
    let place = a_place(&world).await;
    let other = world.principal("other", CREATOR).await;
    let staged = |name: &str| with(at(name, &format!("{place}/{name}")), &json!({"stage-create": true}));
    put(&on_disk(&format!("{place}/written/data/1.parquet").into()));
    admin.post("$", &staged("written")).await.is(200);
    admin.post("$", &staged("unwritten")).await.is(200);
    admin.volume("volume", &format!("{place}/volume")).await.is(201);
    admin.drop_object(&["main", "sales", "volume"]).await.is(204);
    admin.post("$", &at("table", &format!("{place}/table"))).await.is(200);
    let last = admin.post("$/table/unregister", &json!({})).await.is(200);
    no_table_is_left(&world).await;

    for name in ["written", "volume", "table"] {
        other.post("$", &at("spy", &format!("{place}/{name}"))).await.refused(400, "overlaps");
    }
    other.post("$", &at("next", &format!("{place}/unwritten"))).await.is(200);
    let register = json!({"name": "back", "metadata-location": last["metadata-location"]});
    admin.post("~/namespaces/sales/register", &register).await.is(200);
    admin.volume("again", &format!("{place}/volume")).await.is(201);
    let [left] = &remains(admin).await[..] else { panic!("not one") };
    assert_eq!(left["left_by"], "stage");
    admin.delete(&format!("@/dropped/{}", left["id"].as_str().unwrap())).await.is(204);
    assert!(!on_disk(&format!("{place}/written").into()).exists());
    assert_eq!(remains(admin).await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_workspace_with_only_remains_can_be_dropped_and_says_so() {
    let (world, _) = World::with_orders(&[BRIEFLY]).await;
    world.admin.delete("$/orders").await.is(204);
    no_table_is_left(&world).await;
    let dropped = world.run("workspace drop acme --apply --json").await.exits(0);
    assert!(dropped.output.contains("releases 1 remains"), "{}", dropped.output);
    assert!(world.index.column("SELECT id FROM datasets").await.is_empty());
}

#[tokio::test]
async fn one_commit_can_move_a_table_among_its_owners_remains_and_add_a_snapshot_there() {
    let (world, place, _) = dropped_at_a_place(&[BRIEFLY]).await;
    no_table_is_left(&world).await;
    let mut commit = append(&world.admin.create("new").await, 2);
    commit["updates"][0]["snapshot"]["manifest-list"] = json!(format!("{place}/metadata/snap-2.avro"));
    world.admin.post("$/new", &commit).await.refused(400, "may be another dataset's");
    commit["updates"].as_array_mut().unwrap().push(json!({"action": "set-location", "location": place}));
    world.admin.post("$/new", &commit).await.is(200);
    assert_eq!(world.admin.head("new", "main").await, Some(2));
}

/// A world whose dropped table `old` has the snapshot 1, with its location and the path that undrops it.
async fn dropped_at_a_place(settings: &[(&str, &str)]) -> (World, String, String) {
    let world = World::with(settings).await;
    let place = a_place(&world).await;
    world.admin.post("$", &at("old", &place)).await.is(200);
    world.admin.append("old", 1).await.is(200);
    world.admin.delete("$/old").await.is(204);
    let undrop = format!("@/dropped/{}/undrop", world.admin.dropped_id().await);
    (world, place, undrop)
}

#[tokio::test]
async fn a_dropped_table_can_be_undropped_after_a_create_in_its_place_is_refused() {
    let (world, place, undrop) = dropped_at_a_place(&[]).await;
    let before = world.admin.get("@/dropped").await.is(200);
    let bad_schema = json!({"type": "struct", "fields": [column(1, "id", "nonsense", false)]});
    for staged in [false, true] {
        let bad = with(at("new", &place), &json!({"schema": bad_schema, "stage-create": staged}));
        world.admin.post("$", &bad).await.is(400);
        assert_eq!(world.admin.get("@/dropped").await.is(200), before);
    }
    world.admin.post(&undrop, &json!({})).await.is(200);
    assert_eq!(snapshot_ids(&world.admin.load("old").await["metadata"]), [1]);
}

#[tokio::test]
async fn a_dropped_table_comes_back_if_the_create_in_its_place_is_cut_off_or_never_committed() {
    let settings = [HASTY, &[("retention.stages", "1s")]].concat();
    let (mut world, place, undrop) = dropped_at_a_place(&settings).await;
    let is_back = async |world: &World| {
        eventually("it is back", async || world.admin.get("@/dropped").await.is(200)["dropped"] != json!([]))
            .await;
    };
    let gate = Gate::default();
    let admin = world.admin.clone();
    let create = at("new", &place);
    world.behind.once(Seen::is_delete, Fault::HoldAfter(gate.clone()));
    tokio::select! {
        _ = admin.post("$", &create) => panic!("it was answered"),
        () = gate.reached() => world.restart(&[]).await,
    }
    is_back(&world).await;
    world.admin.post("$", &with(create, &json!({"stage-create": true}))).await.is(200);
    is_back(&world).await;
    world.admin.post(&undrop, &json!({})).await.is(200);
    assert_eq!(snapshot_ids(&world.admin.load("old").await["metadata"]), [1]);
}

#[tokio::test]
async fn every_kind_of_purge_empties_all_the_tables_locations_and_follows_no_link() {
    let mut world = World::with(&[LOCAL, ("retention.purge_dropped", "true")]).await;
    purge_by_manifest(&mut world).await;
    let elsewhere = world.dir.path().join("elsewhere/keep.txt");
    put(&elsewhere);
    for way in ["command", "request", "retention"] {
        if way == "retention" {
            world.restart(&[BRIEFLY]).await;
        }
        let home = folder(&world.admin.create("t").await);
        let second = world.dir.path().join(way);
        world.admin.insert("t", &[1]).await.is(200);
        world.admin.post("$/t", &setting("write.data.path", second.to_str().unwrap())).await.is(200);
        put(&home.join("data/of-an-expired-snapshot.parquet"));
        put(&second.join("a/b.parquet"));
        std::os::unix::fs::symlink(elsewhere.parent().unwrap(), home.join("link")).unwrap();
        let purged = world.admin.delete(&format!("$/t?purgeRequested={}", way == "request")).await;
        assert_eq!((purged.status, purged.header("icefront-warning")), (204, ""));
        match way {
            "command" => {
                drop(world.run(&format!("dropped purge {}", world.admin.dropped_id().await)).await.exits(0));
            }
            "retention" => {
                let all = "SELECT id FROM datasets";
                eventually("its record goes", async || world.index.column(all).await.is_empty()).await;
            }
            _ => {}
        }
        assert!(!home.exists() && !second.exists(), "{way}");
    }
    assert!(elsewhere.exists() && world.stored().await.is_empty());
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
        relist(&mut commit, |all| all.extend(theirs.clone())).await;
        world.admin.post("$/t", &commit).await.is(200);
        if !reaches_files {
            world.restart(&[("files.local", "")]).await;
        }
        let purged = world.admin.delete("$/t?purgeRequested=true").await;
        assert_eq!(purged.status, 204);
        assert!(on_disk(&theirs[0].manifest_path.as_str().into()).exists());
        assert_eq!(folder(&created).exists(), !reaches_files);
        assert_eq!(
            purged.header("icefront-warning").contains(folder(&created).to_str().unwrap()),
            !reaches_files
        );
    }
    let [left] = &remains(&world.admin).await[..] else { panic!("not one") };
    let purge = format!("dropped purge {}", left["id"].as_str().unwrap());
    let errors = world.run(&purge).await.exits(1).errors;
    assert!(errors.contains("files stay in file://") && errors.contains("files.local"), "{errors}");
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
    let name = world.stored().await.pop_first().unwrap().0;
    world.upstream.delete(&format!("~/namespaces/{}/tables/{name}", world::ENV)).await.is(204);
    let shared = admin.create("shared").await;
    admin.post("$/shared", &setting("gc.enabled", "false")).await.is(200);
    for (name, table, why) in [("lost", lost, "may be another's"), ("shared", shared, "gc.enabled")] {
        admin.delete(&format!("$/{name}")).await.is(204);
        admin.delete(&format!("@/dropped/{}", admin.dropped_id().await)).await.refused(409, why);
        assert!(on_disk(&table["metadata-location"]).exists());
    }
}

type Keys = Arc<Mutex<BTreeSet<String>>>;

/// The bucket `lake`, which lists two keys at a time, and wants the key id `own`.
fn bucket(keys: &mut BTreeSet<String>, seen: &Seen) -> Fault {
    if !seen.header("authorization").contains("Credential=own/") {
        return Fault::Answer(403, String::new());
    }
    let Some(query) = seen.path.strip_prefix("/lake?") else {
        assert!(seen.is_delete(), "{seen:?}");
        keys.remove(&*percent_encoding::percent_decode_str(&seen.path["/lake/".len()..]).decode_utf8_lossy());
        return Fault::Answer(204, String::new());
    };
    let query = Seen { body: query.to_owned(), ..seen.clone() };
    let after = query.field("continuation-token");
    let found: Vec<_> =
        keys.iter().filter(|key| key.starts_with(&query.field("prefix")) && **key > after).collect();
    let mut parts: Vec<_> =
        found.iter().take(2).map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
    parts.push(format!("<IsTruncated>{}</IsTruncated>", found.len() > 2));
    if found.len() > 2 {
        parts.push(format!("<NextContinuationToken>{}</NextContinuationToken>", found[1]));
    }
    Fault::Answer(200, format!("<ListBucketResult>{}</ListBucketResult>", parts.concat()))
}

/// A world whose table `t` is in `s3://lake/t`, with the store, and its keys. One of those is another table's.
async fn on_s3() -> (World, Proxy, Keys) {
    let world = World::new().await;
    let store = Proxy::to("").await;
    let names = ["t/data/", "t/data//a b+é.parquet", "t/data/1", "t/metadata/1.json", "t/z", "t2/data/1"];
    let keys = Arc::new(Mutex::new(BTreeSet::from(names.map(str::to_owned))));
    let shared = keys.clone();
    store.rule(move |seen| Some(bucket(&mut shared.lock().unwrap(), seen)));
    let config =
        json!({"s3.endpoint": store.base, "s3.access-key-id": "own", "s3.secret-access-key": "own-secret"});
    let staged = Fault::json(200, &json!({"metadata": {}, "config": config}));
    let move_to_s3 = Fault::edit(move |_, table, _| {
        table["metadata"]["location"] = "s3://lake/t".into();
        table["metadata-location"] = "s3://lake/t/metadata/1.json".into();
        table["config"] = config.clone();
    });
    world.behind.always(|seen| seen.is_load() || seen.is_create(), move_to_s3);
    world.behind.always(|seen| seen.body.contains("\"stage-create\":true"), staged);
    world.admin.create("t").await;
    (world, store, keys)
}

/// Purges `t`, and kills the gateway while `proxy` holds the first delete.
async fn kill_in_a_purge(world: &mut World, proxy: &Proxy, hold: fn(Gate) -> Fault) {
    let gate = Gate::default();
    let admin = world.admin.clone();
    proxy.once(Seen::is_delete, hold(gate.clone()));
    tokio::select! {
        _ = admin.delete("$/t?purgeRequested=true") => panic!("it was answered"),
        () = gate.reached() => world.gateway.kill(),
    }
}

#[tokio::test]
async fn a_purge_empties_a_location_in_s3_even_across_a_kill() {
    for kill in ["never", "after the drop", "among the deletes"] {
        let (mut world, store, keys) = on_s3().await;
        let behind = world.behind.clone();
        match kill {
            "never" => drop(world.admin.delete("$/t?purgeRequested=true").await.is(204)),
            "after the drop" => kill_in_a_purge(&mut world, &behind, Fault::HoldAfter).await,
            _ => kill_in_a_purge(&mut world, &store, Fault::HoldBefore).await,
        }
        if kill != "never" {
            world.restart(&[]).await;
            let all = "SELECT id FROM datasets";
            eventually("its record goes", async || world.index.column(all).await.is_empty()).await;
        }
        assert_eq!(keys.lock().unwrap().iter().collect::<Vec<_>>(), ["t2/data/1"], "{kill}");
        assert!(world.stored().await.is_empty());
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
    eventually("it gives up", async || remains(&world.admin).await[0]["purging"] == false).await;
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
    assert!(world.run(&purge).await.exits(3).errors.contains("goes on in the background"));
    *is_down.lock().unwrap() = false;
    eventually("it is done", async || remains(&world.admin).await.is_empty()).await;
    assert_eq!(keys.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_view_can_move_without_end_and_keeps_only_its_latest_places_and_those_in_use() {
    let world = World::new().await;
    let admin = &world.admin;
    let place = a_place(&world).await;
    let views = "~/namespaces/sales/views";
    admin.post(views, &view("v")).await.is(200);
    admin
        .post(&format!("{views}/v"), &setting("write.metadata.path", &format!("{place}/metadata")))
        .await
        .is(200);
    for at in 0..40 {
        let moving = updating(&json!([{"action": "set-location", "location": format!("{place}/{at}")}]));
        admin.post(&format!("{views}/v"), &moving).await.is(200);
    }
    assert_eq!(admin.get(&format!("{views}/v")).await.is(200)["metadata"]["location"], format!("{place}/39"));
    let stored = world.index.column("SELECT locations FROM datasets").await;
    assert!(serde_json::from_str::<Vec<String>>(&stored[0]).unwrap().len() <= 16);
    for name in ["39", "metadata"] {
        admin.post("$", &at("t", &format!("{place}/{name}"))).await.refused(400, "overlaps");
    }
}
