//! Rebased appends keep moving over a slow upstream, and a rebase that is given up says why.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::*;

const WRITERS: i64 = 20;
const ROUNDS: i64 = 3;

/// Has many writers append, each on the table as it last saw it, over an upstream that takes 300 to
/// 900 ms for a commit. Returns how many commits the upstream was sent.
async fn append_over_slow_upstream(world: &World, empty: &Value, replicas: &[&str]) -> usize {
    let mut stalls = [300, 900, 600].into_iter().cycle();
    world.upstream_proxy.rule(move |request| {
        let stall = || Fault::StallBefore(stalls.next().unwrap());
        request.is_commit().then(stall)
    });
    world.upstream_proxy.take();

    let writers = (0..WRITERS).zip(replicas.iter().cycle());
    let writing = writers.map(async |(writer, base)| {
        let client = world.admin.at(base);
        let mut table = empty.clone();
        let mut statuses = Vec::new();
        for round in 0..ROUNDS {
            let commit = insertion(&table, &[writer * ROUNDS + round]).await;
            let reply = client.post("$/orders", &commit).await;
            statuses.push(reply.status);
            if reply.status == 200 {
                table = reply.json;
            }
        }
        statuses
    });
    let statuses = join_all(writing).await.concat();
    let commits = world.upstream_proxy.take_commit_count();

    assert_eq!(
        BTreeSet::from_iter(&statuses),
        BTreeSet::from([&200]),
        "{statuses:?} in {commits} commits"
    );
    let all_rows: Vec<_> = (0..WRITERS * ROUNDS).collect();
    assert_eq!(world.admin.ids("orders").await, all_rows);
    println!("{} appends in {commits} commits", all_rows.len());
    commits
}

/// The time for a commit, which like the upstream's is about a third of what is usual.
const SCALED_WAIT: (&str, &str) = ("commits.wait", "10s");

#[tokio::test]
async fn db_appends_over_a_slow_upstream_all_land_in_few_commits() {
    let (world, empty) = World::rebasing(&[SCALED_WAIT]).await;
    let commits = append_over_slow_upstream(&world, &empty, &[&world.gateway.base]).await;
    assert!(commits <= 15, "{commits}");
}

#[tokio::test]
async fn db_appends_through_two_replicas_over_a_slow_upstream_all_land_in_few_commits() {
    let (world, empty) = World::rebasing(&[SCALED_WAIT]).await;
    let second = world.another_replica().await;
    let replicas = [&*world.gateway.base, &*second.base];
    let commits = append_over_slow_upstream(&world, &empty, &replicas).await;
    assert!(commits <= 24, "{commits}");
}

async fn rebases(world: &World, result: &str) -> u64 {
    let series = format!("icefront_rebases_total{{result=\"{result}\"}}");
    world.admin.metric(&series).await
}

#[tokio::test]
async fn an_append_is_not_sent_with_less_time_left_than_the_upstream_takes() {
    let (world, empty) = World::rebasing(&[("commits.wait", "6s")]).await;
    let admin = &world.admin;
    admin.insert("orders", &[0]).await.is(200);
    let stale = insertion(&empty, &[1]).await;
    world.upstream_proxy.take();

    // The conflict leaves it under 2.5 s. A batch that was cut short would have no known outcome.
    world
        .upstream_proxy
        .always(ProxiedRequest::is_commit, Fault::StallBefore(3500));
    let refusal = admin.post("$/orders", &stale).await;
    refusal.refused(409, "not rebased: too little of its time");
    assert_eq!(world.upstream_proxy.take_commit_count(), 1);
    assert_eq!(rebases(&world, "timed_out").await, 1);

    // The table is known to be busy now, so the next try is sent only once.
    admin.post("$/orders", &stale).await.is(200);
    assert_eq!(world.upstream_proxy.take_commit_count(), 1);
    assert_eq!(admin.ids("orders").await, [0, 1]);
}

#[tokio::test]
async fn each_way_of_giving_up_a_rebase_says_why_and_is_counted() {
    let (world, empty) = World::rebasing(&[("commits.wait", "4s")]).await;
    let admin = &world.admin;
    let proxy = &world.upstream_proxy;
    admin.insert("orders", &[0]).await.is(200);
    let gives_up = async |commit: &Value, status: u16, saying: &str, result: &str| {
        let before = rebases(&world, result).await;
        admin.post("$/orders", commit).await.refused(status, saying);
        assert_eq!(rebases(&world, result).await, before + 1, "{saying}");
        proxy.clear_rules();
    };
    let stale = insertion(&empty, &[1]).await;

    proxy.always(ProxiedRequest::is_load, Fault::StatusBefore(503));
    gives_up(&stale, 409, "could not be loaded", "failed").await;

    proxy.always(ProxiedRequest::is_load, Fault::HoldBefore(Gate::default()));
    gives_up(&stale, 409, "too little of its time", "timed_out").await;

    let mut strange = stale.clone();
    snapshot_in(&mut strange)["key-id"] = "k".into();
    proxy.once(
        ProxiedRequest::is_commit,
        Fault::refusal(409, "CommitFailedException", "stale"),
    );
    gives_up(&strange, 409, "does not know", "declined").await;

    proxy.always(
        ProxiedRequest::is_rebased,
        Fault::refusal(409, "CommitFailedException", "moved"),
    );
    gives_up(&stale, 409, "past icefront", "declined").await;

    proxy.always(
        ProxiedRequest::is_rebased,
        Fault::refusal(400, "BadRequestException", "not today"),
    );
    gives_up(&stale, 400, "not today", "failed").await;

    assert_eq!(admin.metric("icefront_rebases_total").await, 5);
    assert_eq!(admin.ids("orders").await, [0]);
}
