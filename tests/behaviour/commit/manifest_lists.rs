//! The manifest lists that a rebase leaves unused are deleted, and no list that a snapshot may need.

use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::world::ONE_SECOND_TIMEOUTS;
use crate::support::*;

/// A wait that is longer than the grace period of an unused manifest list.
const PAST_GRACE_MS: u64 = 5000;

/// A world whose `orders` has the row 0, and the table as it was before that.
async fn rebasing(settings: &[(&str, &str)]) -> (World, Value) {
    let (world, empty) = World::rebasing(settings).await;
    world.admin.insert("orders", &[0]).await.is(200);
    (world, empty)
}

#[tokio::test]
async fn a_rebased_append_that_lands_after_it_was_given_up_has_its_manifest_list() {
    let (world, empty) = rebasing(ONE_SECOND_TIMEOUTS).await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .always(ProxiedRequest::is_rebased, Fault::LoseBefore);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_rebased, Fault::HoldBefore(gate.clone()));
    assert!(
        world
            .admin
            .post("$/orders", &insertion(&empty, &[1]).await)
            .await
            .status
            >= 500
    );
    gate.reached().await;
    world.wait_until_settled().await;
    pause(PAST_GRACE_MS).await;

    gate.open();
    eventually("it lands", async || {
        snapshots(&world.only_upstream_table().await).len() == 2
    })
    .await;
    for snapshot in snapshots(&world.only_upstream_table().await) {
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
    world
        .upstream_proxy
        .always(ProxiedRequest::is_load, Fault::StatusBefore(503));
    let unused = on_disk(&snapshot_in(&mut stale)["manifest-list"]);
    pause(PAST_GRACE_MS).await;
    assert!(unused.exists());

    world.upstream_proxy.clear_rules();
    eventually("the unused list is gone", async || !unused.exists()).await;
}
