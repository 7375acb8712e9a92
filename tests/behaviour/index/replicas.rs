//! Replicas share nothing but the Index.

use futures_util::future::join_all;

use crate::support::world::RARE_POLLS;
use crate::support::*;

#[tokio::test]
async fn db_what_one_replica_makes_is_on_all_at_once() {
    let world = World::with(RARE_POLLS).await;
    let other = world.another_replica().await;
    let user = world.principal("user", &[]).await.at(&other.base);
    for name in ["a", "b", "c"] {
        world.admin.create(name).await;
        world
            .admin
            .grant("user", "editor", &["main", "sales", name])
            .await
            .is(204);
        user.load(name).await;
    }
    let staged = world.admin.stage("d").await;
    world
        .admin
        .at(&other.base)
        .post("$/d", &commit_staged(&staged, 1))
        .await
        .is(200);

    // A write is authorized on the Index as it is, however old the snapshot.
    let commit = append(&user.load("a").await, 2);
    world
        .admin
        .revoke("user", "editor", &["main", "sales", "a"])
        .await
        .is(204);
    user.post("$/a", &commit).await.is(404);
    world
        .admin
        .revoke("user", "editor", &["main", "sales", "b"])
        .await
        .is(204);
    user.delete("$/b").await.is(404);
}

#[tokio::test]
async fn db_a_revocation_holds_on_another_replica_within_a_second() {
    let (world, _) = World::with_orders(&[]).await;
    let other = world.another_replica().await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let job = world.principal("job", &[("viewer", ORDERS)]).await;
    let reader = reader.at(&other.base);
    let job = job.at(&other.base);
    reader.load("orders").await;
    job.load("orders").await;
    world.admin.revoke("reader", "viewer", ORDERS).await.is(204);
    world
        .admin
        .send("PATCH", "@/principals/job", r#"{"disabled":true}"#)
        .await
        .is(200);
    pause(1000).await;
    reader.get("$/orders").await.is(404);
    job.get("$/orders").await.is(401);
}

#[tokio::test]
async fn db_of_twenty_racing_creates_one_wins_and_nothing_is_left_over() {
    let world = World::new().await;
    let other = world.another_replica().await;
    let clients = [world.admin.clone(), world.admin.at(&other.base)];
    let body = table("plain");
    let mut endings = Vec::new();
    for n in 0..20 {
        endings.push(commit_staged(&world.admin.stage("staged").await, n));
    }
    let plain = join_all(
        clients
            .iter()
            .cycle()
            .take(20)
            .map(|client| client.post("$", &body)),
    )
    .await;
    let staged = join_all(
        clients
            .iter()
            .cycle()
            .zip(&endings)
            .map(|(client, commit)| client.post("$/staged", commit)),
    )
    .await;
    for replies in [plain, staged] {
        let count = |status| {
            replies
                .iter()
                .filter(|reply| reply.status == status)
                .count()
        };
        assert_eq!((count(200), count(409)), (1, 19));
    }
    world.wait_until_settled().await;
    assert_eq!(world.upstream_tables().await.len(), 2);
}

#[tokio::test]
async fn db_a_replica_that_the_log_of_changes_has_left_behind_loads_everything_again() {
    let (world, _) = World::with_orders(RARE_POLLS).await;
    let other = world.another_replica().await;
    world.admin.at(&other.base).load("orders").await;
    world.admin.rename("orders", "renamed").await.is(204);
    world
        .index
        .execute("UPDATE index_state SET changes_after = last_version; DELETE FROM changes")
        .await;
    world.admin.at(&other.base).create("next").await;
    assert_eq!(
        world.admin.at(&other.base).tables().await,
        ["next", "renamed"]
    );
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES, since only a server can take a lock from a process; .ci/run runs it"]
async fn db_a_replica_that_freezes_with_the_lock_does_not_hold_up_a_revoke() {
    let world = World::new().await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    let frozen = world.another_replica().await;
    let waiting = "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

    // It is frozen while it waits for the version's lock, and then gets that.
    let obstacle = world
        .index
        .execute("BEGIN; LOCK TABLE index_state IN SHARE MODE; SELECT pg_sleep(1.5); COMMIT");
    let freeze = async {
        pause(300).await;
        let client = world.admin.at(&frozen.base);
        let change = json!({"namespace": ["new"]});
        let waits = async || !world.index.column(waiting).await.is_empty();
        tokio::select! {
            reply = client.post("~/namespaces", &change) => panic!("it did not wait: {}", reply.text),
            () = eventually("it waits", waits) => frozen.signal("STOP"),
        }
    };
    tokio::join!(obstacle, freeze);
    let began = std::time::Instant::now();
    world.admin.revoke("editor", "editor", SALES).await.is(204);
    println!("the revoke took {:?}", began.elapsed());

    frozen.signal("CONT");
    editor
        .at(&frozen.base)
        .post("$", &table("late"))
        .await
        .is(404);
    world.admin.get("~/namespaces/new").await.is(404);
}
