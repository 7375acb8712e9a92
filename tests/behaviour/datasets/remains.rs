//! A location stays claimed for as long as it holds files.

use super::{SHORT_UNDROP, remains, write_file};
use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::world::ONE_SECOND_TIMEOUTS;
use crate::support::*;

/// The grants of a principal that may make tables in `sales`, and so choose places under its
/// `location`.
const CREATOR: &[(&str, &[&str])] = &[("TABLE_CREATE", SALES)];

/// Gives `sales` a `location`, and returns a place under it.
async fn place_in_schema(world: &World) -> String {
    let lake = format!("file://{}/lake", world.dir.path().display());
    world
        .admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"location": lake}}),
        )
        .await
        .is(200);
    format!("{lake}/place")
}

async fn no_table_is_left(world: &World) {
    let left = "SELECT id FROM datasets WHERE state <> 'remains'";
    eventually("no table is left", async || {
        world.index.column(left).await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn db_a_place_stays_claimed_after_its_tables_time_is_up_until_a_manager_releases_it() {
    let world = World::with(&[SHORT_UNDROP]).await;
    let place = place_in_schema(&world).await;
    let owner = world.principal("owner", CREATOR).await;
    let other = world.principal("other", CREATOR).await;
    // Whoever dropped it can make it again, and one record stands for all its predecessors.
    for _ in 0..3 {
        owner
            .post("$", &table_with_location("secret", &place))
            .await
            .is(200);
        owner.delete("$/secret").await.is(204);
        no_table_is_left(&world).await;
    }
    let mine = other.create("mine").await;
    for location in [place.clone(), format!("{place}/metadata")] {
        other
            .post("$", &table_with_location("spy", &location))
            .await
            .refused(400, "overlaps");
        other
            .volume("spy", &location)
            .await
            .refused(400, "overlaps");
        other
            .post("$/mine", &set_property("write.data.path", &location))
            .await
            .refused(400, "overlaps");
    }
    assert_eq!(other.load("mine").await["metadata"], mine["metadata"]);
    assert_eq!(remains(&other).await, [Value::Null; 0]);
    let [left] = &remains(&world.admin).await[..] else {
        panic!("not one")
    };
    assert_eq!(
        [&left["object"][2], &left["locations"][0]],
        ["secret", &place]
    );
    assert!(
        world
            .run("dropped list")
            .await
            .exits(0)
            .output
            .contains(&place)
    );
    world.run("census").await.exits(0);

    let id = left["id"].as_str().unwrap();
    other
        .post(&format!("@/dropped/{id}/release"), &json!({}))
        .await
        .is(404);
    world.run(&format!("dropped release {id}")).await.exits(0);
    assert!(on_disk(&place.as_str().into()).exists());
    other
        .post("$", &table_with_location("next", &place))
        .await
        .is(200);
}

#[tokio::test]
async fn an_unregister_a_volume_and_a_stage_keep_their_places_too() {
    let world = World::with(&[LOCAL, ("retention.stages", "1s")]).await;
    let admin = &world.admin;
    let place = place_in_schema(&world).await;
    let other = world.principal("other", CREATOR).await;
    let staged = |name: &str| {
        with(
            table_with_location(name, &format!("{place}/{name}")),
            &json!({"stage-create": true}),
        )
    };
    write_file(&on_disk(&format!("{place}/written/data/1.parquet").into()));
    admin.post("$", &staged("written")).await.is(200);
    admin.post("$", &staged("unwritten")).await.is(200);
    admin
        .volume("volume", &format!("{place}/volume"))
        .await
        .is(201);
    admin
        .drop_object(&["main", "sales", "volume"])
        .await
        .is(204);
    admin
        .post(
            "$",
            &table_with_location("table", &format!("{place}/table")),
        )
        .await
        .is(200);
    let last = admin.post("$/table/unregister", &json!({})).await.is(200);
    no_table_is_left(&world).await;

    for name in ["written", "volume", "table"] {
        other
            .post("$", &table_with_location("spy", &format!("{place}/{name}")))
            .await
            .refused(400, "overlaps");
    }
    other
        .post(
            "$",
            &table_with_location("next", &format!("{place}/unwritten")),
        )
        .await
        .is(200);
    let register = json!({"name": "back", "metadata-location": last["metadata-location"]});
    admin
        .post("~/namespaces/sales/register", &register)
        .await
        .is(200);
    admin
        .volume("again", &format!("{place}/volume"))
        .await
        .is(201);
    let [left] = &remains(admin).await[..] else {
        panic!("not one")
    };
    assert_eq!(left["left_by"], "stage");
    admin
        .delete(&format!("@/dropped/{}", left["id"].as_str().unwrap()))
        .await
        .is(204);
    assert!(!on_disk(&format!("{place}/written").into()).exists());
    assert_eq!(remains(admin).await, [Value::Null; 0]);
}

#[tokio::test]
async fn db_a_workspace_with_only_remains_can_be_dropped_and_says_so() {
    let (world, _) = World::with_orders(&[SHORT_UNDROP]).await;
    world.admin.delete("$/orders").await.is(204);
    no_table_is_left(&world).await;
    let dropped = world
        .run("workspace drop acme --apply --json")
        .await
        .exits(0);
    assert!(
        dropped.output.contains("releases 1 remains"),
        "{}",
        dropped.output
    );
    assert!(
        world
            .index
            .column("SELECT id FROM datasets")
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn one_commit_can_move_a_table_among_its_owners_remains_and_add_a_snapshot_there() {
    let (world, place, _) = dropped_at_a_place(&[SHORT_UNDROP]).await;
    no_table_is_left(&world).await;
    let mut commit = append(&world.admin.create("new").await, 2);
    commit["updates"][0]["snapshot"]["manifest-list"] =
        json!(format!("{place}/metadata/snap-2.avro"));
    world
        .admin
        .post("$/new", &commit)
        .await
        .refused(400, "may be another dataset's");
    commit["updates"]
        .as_array_mut()
        .unwrap()
        .push(json!({"action": "set-location", "location": place}));
    world.admin.post("$/new", &commit).await.is(200);
    assert_eq!(world.admin.head("new", "main").await, Some(2));
}

/// A world whose dropped table `old` has the snapshot 1, with its location and the path that undrops it.
async fn dropped_at_a_place(settings: &[(&str, &str)]) -> (World, String, String) {
    let world = World::with(settings).await;
    let place = place_in_schema(&world).await;
    world
        .admin
        .post("$", &table_with_location("old", &place))
        .await
        .is(200);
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
        let bad = with(
            table_with_location("new", &place),
            &json!({"schema": bad_schema, "stage-create": staged}),
        );
        world.admin.post("$", &bad).await.is(400);
        assert_eq!(world.admin.get("@/dropped").await.is(200), before);
    }
    world.admin.post(&undrop, &json!({})).await.is(200);
    assert_eq!(
        snapshot_ids(&world.admin.load("old").await["metadata"]),
        [1]
    );
}

#[tokio::test]
async fn a_dropped_table_comes_back_if_the_create_in_its_place_is_cut_off_or_never_committed() {
    let settings = [ONE_SECOND_TIMEOUTS, &[("retention.stages", "1s")]].concat();
    let (mut world, place, undrop) = dropped_at_a_place(&settings).await;
    let is_back = async |world: &World| {
        eventually("it is back", async || {
            world.admin.get("@/dropped").await.is(200)["dropped"] != json!([])
        })
        .await;
    };
    let gate = Gate::default();
    let admin = world.admin.clone();
    let create = table_with_location("new", &place);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_delete, Fault::HoldAfter(gate.clone()));
    tokio::select! {
        _ = admin.post("$", &create) => panic!("it was answered"),
        () = gate.reached() => world.restart(&[]).await,
    }
    is_back(&world).await;
    world
        .admin
        .post("$", &with(create, &json!({"stage-create": true})))
        .await
        .is(200);
    is_back(&world).await;
    world.admin.post(&undrop, &json!({})).await.is(200);
    assert_eq!(
        snapshot_ids(&world.admin.load("old").await["metadata"]),
        [1]
    );
}

#[tokio::test]
async fn a_view_can_move_without_end_and_keeps_only_its_latest_places_and_those_in_use() {
    let world = World::new().await;
    let admin = &world.admin;
    let place = place_in_schema(&world).await;
    let views = "~/namespaces/sales/views";
    admin.post(views, &view("v")).await.is(200);
    admin
        .post(
            &format!("{views}/v"),
            &set_property("write.metadata.path", &format!("{place}/metadata")),
        )
        .await
        .is(200);
    for at in 0..40 {
        let moving =
            commit_of(&json!([{"action": "set-location", "location": format!("{place}/{at}")}]));
        admin.post(&format!("{views}/v"), &moving).await.is(200);
    }
    assert_eq!(
        admin.get(&format!("{views}/v")).await.is(200)["metadata"]["location"],
        format!("{place}/39")
    );
    let stored = world.index.column("SELECT locations FROM datasets").await;
    assert!(
        serde_json::from_str::<Vec<String>>(&stored[0])
            .unwrap()
            .len()
            <= 16
    );
    for name in ["39", "metadata"] {
        admin
            .post("$", &table_with_location("t", &format!("{place}/{name}")))
            .await
            .refused(400, "overlaps");
    }
}

#[tokio::test]
async fn a_table_may_lie_where_its_creator_dropped_one_which_ends_the_undrop_and_keeps_the_files() {
    let world = World::new().await;
    let area = world.dir.path().join("area");
    world
        .run(&format!(
            "object set main.sales location=file://{}",
            area.display()
        ))
        .await
        .exits(0);
    let [loader, other] = [
        world.principal("loader", &[("editor", SALES)]).await,
        world.principal("other", &[("editor", SALES)]).await,
    ];
    let request = with(
        table("t"),
        &json!({"location": format!("file://{}/t", area.display())}),
    );
    let first = loader.post("$", &request).await.is(200);
    loader.delete("$/t").await.is(204);

    other.post("$", &request).await.refused(400, "overlaps");
    loader
        .post(
            "$",
            &with(request.clone(), &json!({"properties": {"io-impl": "x"}})),
        )
        .await
        .refused(400, "steer");
    world.admin.dropped_id().await;
    loader.post("$", &request).await.is(200);
    assert_eq!(
        world.admin.get("@/dropped").await.is(200)["dropped"],
        json!([])
    );
    assert!(std::path::Path::new(&first["metadata-location"].as_str().unwrap()[7..]).exists());

    // One who may drop a table and not write it would get keys to its files.
    let blind = world
        .principal("blind", &[("TABLE_DROP", SALES), ("TABLE_CREATE", SALES)])
        .await;
    blind.delete("$/t").await.is(204);
    blind.post("$", &request).await.refused(400, "overlaps");
    world.admin.post("$", &request).await.is(200);
    world.wait_until_settled().await;
}
