//! A commit that is sent again lands once, and its answer shows no more than its sender may see.

use crate::support::faults::every_fault;
use crate::support::late::{send_overdue_commit, wait_for_ledger};
use crate::support::proxy::Gate;
use crate::support::world::ONE_SECOND_TIMEOUTS;
use crate::support::*;

#[tokio::test]
async fn a_resend_after_a_fault_in_front_shares_the_one_success() {
    let (world, _) = World::with_orders(&[]).await;
    let front = Proxy::to(&world.gateway.base).await;
    let client = world.admin.at(&front.base);
    for (id, fault) in (0..).zip(every_fault()) {
        let commit = append(&client.load("orders").await, id);
        front.once(ProxiedRequest::is_commit, fault);
        let _ = tokio::time::timeout(
            std::time::Duration::from_millis(200),
            client.post("$/orders", &commit),
        )
        .await;
        assert!(
            snapshot_ids(&client.post("$/orders", &commit).await.is(200)["metadata"]).contains(&id)
        );
    }
    world.wait_until_settled().await;
    assert_eq!(
        snapshot_ids(&world.only_upstream_table().await),
        (0..11).collect::<Vec<_>>()
    );
    assert_eq!(world.admin.ledger().await, ["committed"; 11]);
}

#[tokio::test]
async fn db_a_resend_is_known_before_its_name_or_its_grants_are() {
    let (world, created) = World::with_orders(&[]).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    let staged = writer.stage("fresh").await;
    let ending = commit_staged(&staged, 2);
    let first = writer.post("$/orders", &commit).await;
    writer.post("$/fresh", &ending).await.is(200);
    world.admin.rename("orders", "renamed").await.is(204);
    world.admin.revoke("writer", "editor", SALES).await.is(204);

    let again = writer.post("$/orders", &commit).await;
    assert_eq!(
        (again.status, again.header("x-carbon-operation-id")),
        (200, first.header("x-carbon-operation-id"))
    );
    writer.post("$/fresh", &ending).await.is(200);
    world
        .admin
        .post("$/orders", &commit)
        .await
        .refused(404, "does not exist");
    assert_eq!(
        (
            world.admin.ledger().await.len(),
            world.admin.metric("icefront_commit_resends_total").await
        ),
        (2, 2)
    );
}

#[tokio::test]
async fn db_a_commit_goes_on_after_its_client_hangs_up_and_a_resend_waits_for_it() {
    let (world, created) = World::with_orders(&[]).await;
    let gate = Gate::default();
    let commit = append(&created, 1);
    let other = world.another_replica().await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    tokio::select! {
        reply = world.admin.post("$/orders", &commit) => panic!("{reply:?}"),
        () = gate.reached() => {}
    }
    let elsewhere = world.admin.at(&other.base);
    let release = async {
        eventually("the resend waits", async || {
            elsewhere.metric("icefront_commit_resends_total").await == 1
        })
        .await;
        gate.open();
    };
    tokio::join!(elsewhere.post("$/orders", &commit), release)
        .0
        .is(200);
    assert_eq!(world.upstream_proxy.take_commit_count(), 1);
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1]);
}

#[tokio::test]
async fn db_a_resend_is_not_refused_while_its_first_attempt_can_land() {
    let (world, created) = World::with_orders(ONE_SECOND_TIMEOUTS).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    let gate = send_overdue_commit(&world, &writer, "$/orders", &commit).await;

    world.upstream_proxy.once(
        ProxiedRequest::is_commit,
        Fault::refusal(429, "TooManyRequests", "busy"),
    );
    writer
        .post("$/orders", &commit)
        .await
        .refused(500, "cannot tell");
    world.wait_until_settled().await;
    world.admin.revoke("writer", "editor", SALES).await.is(204);
    writer
        .post("$/orders", &commit)
        .await
        .refused(500, "cannot tell");

    gate.open();
    wait_for_ledger(&world, &["committed"]).await;
    let answer = writer.post("$/orders", &commit).await;
    let stamp =
        world.only_upstream_table().await["snapshots"][0]["summary"]["carbon.operation-id"].take();
    assert_eq!(
        (answer.status, answer.header("x-carbon-operation-id")),
        (200, stamp.as_str().unwrap())
    );
}

#[tokio::test]
async fn a_resend_by_a_disabled_principal_succeeds_and_shows_only_its_own_commit() {
    let (world, created) = World::with_orders(&[]).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    let both = transaction(&[(
        "orders",
        append(&writer.post("$/orders", &commit).await.is(200), 2),
    )]);
    writer.post("~/transactions/commit", &both).await.is(204);
    world
        .admin
        .send(
            "PATCH",
            "@/principals/writer",
            json!({"disabled": true}).to_string(),
        )
        .await
        .is(200);
    world
        .admin
        .post("$/orders", &set_property("news", "SECRET"))
        .await
        .is(200);
    let later = world.admin.append("orders", 3).await.is(200);
    world.upstream_proxy.take();

    let again = writer.post("$/orders", &commit).await;
    assert!(!again.text.contains("SECRET"), "{}", again.text);
    assert_eq!(snapshot_ids(&again.is(200)["metadata"]), [1]);
    writer.post("~/transactions/commit", &both).await.is(204);
    writer
        .post("$/orders", &append(&later, 4))
        .await
        .refused(401, "has ended");
    writer.get("$/orders").await.is(401);
    assert_eq!(world.upstream_proxy.take_commit_count(), 0);

    // With no ledger, a genuine token's commit may be a resend. One with a wrong signature needs no ledger.
    world.index.set_down(true).await;
    writer.post("$/orders", &commit).await.is(500);
    let token = writer
        .headers
        .iter()
        .find(|(name, _)| name == "authorization")
        .unwrap()
        .1
        .clone();
    let unsigned = format!("{}.{}", token.rsplit_once('.').unwrap().0, "A".repeat(43));
    writer
        .with("authorization", &unsigned)
        .post("$/orders", &commit)
        .await
        .refused(401, "signature");
    world.index.set_down(false).await;
}

#[tokio::test]
async fn a_resend_with_a_token_that_has_expired_since_succeeds() {
    let (mut world, created) = World::with_orders(&[]).await;
    world.restart(&[("auth.token_lifetime", "2s")]).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    writer.post("$/orders", &commit).await.is(200);
    let later = world.admin.append("orders", 2).await.is(200);
    eventually("the token expires", async || {
        writer.get("$").await.status == 401
    })
    .await;

    assert_eq!(
        snapshot_ids(&writer.post("$/orders", &commit).await.is(200)["metadata"]),
        [1]
    );
    writer
        .post("$/orders", &append(&later, 3))
        .await
        .refused(401, "expired");
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1, 2]);
}

#[tokio::test]
async fn a_resend_after_a_revoke_shows_nothing_newer_than_itself() {
    let (world, created) = World::with_orders(&[]).await;
    let writer = world
        .principal("writer", &[("editor", SALES), ("BROWSE", MAIN)])
        .await;
    let commit = append(&created, 1);
    let keyed = writer.with("idempotency-key", "k");
    writer.post("$/orders", &commit).await.is(200);
    keyed
        .post("$/orders", &set_property("own", ""))
        .await
        .is(200);
    world.admin.append("orders", 424_242).await.is(200);
    world
        .admin
        .post("$/orders", &set_property("later", "SECRET"))
        .await
        .is(200);
    assert_eq!(
        snapshot_ids(&writer.post("$/orders", &commit).await.is(200)["metadata"]),
        [1, 424_242]
    );

    world.admin.revoke("writer", "editor", SALES).await.is(204);
    for (resent, own) in [
        (writer.post("$/orders", &commit).await, vec![1]),
        (
            keyed.post("$/orders", &set_property("own", "")).await,
            vec![],
        ),
    ] {
        assert!(
            !resent.text.contains("424242") && !resent.text.contains("SECRET"),
            "{}",
            resent.text
        );
        let metadata = resent.is(200)["metadata"].take();
        assert_eq!(
            (snapshot_ids(&metadata), &metadata["table-uuid"]),
            (own, &created["metadata"]["table-uuid"])
        );
    }
}
