//! The feed has each change that took effect, once and in order, for those who may read its dataset.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use futures_util::future::join_all;

use crate::support::feed::{operation_ids, summarize};
use crate::support::grants::{principal_until, wait_until};
use crate::support::world::{QUICK_HEARTBEAT, RARE_POLLS, SHORT_TIMEOUTS};
use crate::support::*;

#[tokio::test]
async fn db_the_feed_has_each_kind_of_change_and_nothing_that_was_refused() {
    let world = World::new().await;
    let job = world.admin.labelled("job");
    let created = job.create("orders").await;
    job.post("$/orders", &append(&created, 1)).await.is(200);
    job.post("$/orders", &append(&created, 2)).await.is(409);
    job.post("$", &table("orders")).await.is(409);
    job.stage("never").await;
    job.post(
        "$/staged",
        &commit_staged(&job.stage("staged").await, i64::MAX),
    )
    .await
    .is(200);
    job.rename("orders", "sold").await.is(204);
    let register =
        |file: &Value| json!({"name": "sold", "metadata-location": file, "overwrite": true});
    job.post(
        "~/namespaces/sales/register",
        &register(&created["metadata-location"]),
    )
    .await
    .is(200);
    let missing = format!(
        "{}/missing.json",
        created["metadata"]["location"].as_str().unwrap()
    );
    assert!(
        job.post("~/namespaces/sales/register", &register(&missing.into()))
            .await
            .status
            >= 400
    );
    job.delete("$/sold").await.is(204);
    job.post(
        &format!("@/dropped/{}/undrop", job.dropped_id().await),
        &json!({}),
    )
    .await
    .is(200);
    job.delete("$/sold?purgeRequested=true").await.is(204);

    let (changes, next) = world.admin.changes("").await;
    assert_eq!(
        summarize(&changes),
        [
            "create orders",
            "commit orders",
            "create staged",
            "rename sold",
            "commit sold",
            "drop sold",
            "undrop sold",
            "drop sold"
        ]
    );
    assert!(
        changes
            .iter()
            .all(|one| one["principal"] == "admin" && one["operation"] == "job"),
        "{changes:?}"
    );
    assert_eq!(
        [&changes[1]["snapshot_ids"], &changes[1]["refs"]],
        [&json!(["1"]), &json!(["main"])]
    );
    assert_eq!(changes[2]["snapshot_ids"], json!([i64::MAX.to_string()]));
    assert_eq!(
        [&changes[3]["from"], &changes[3]["dataset"]],
        [&json!(ORDERS), &changes[0]["dataset"]]
    );
    assert_eq!(world.admin.changes(&next).await, (Vec::new(), next.clone()));
    assert_eq!(world.admin.changes("now").await.1, next);

    let page = world.admin.get("@/changes?limit=3").await.is(200);
    assert_eq!(
        [&page["more"], &page["next"]],
        [&json!(true), &changes[2]["cursor"]]
    );
    assert_eq!(
        world.admin.changes(page["next"].as_str().unwrap()).await.0,
        changes[3..]
    );
    assert_eq!(
        world
            .admin
            .get("@/changes?latest=true&limit=2")
            .await
            .is(200)["changes"],
        json!(changes[6..])
    );
}

#[tokio::test]
async fn db_a_caller_gets_only_what_it_may_read_and_hears_of_its_tables_end() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("wages").await;
    let reader = world
        .principal("reader", &[("viewer", ORDERS), ("BROWSE", SALES)])
        .await;
    let partner = world.other_workspace("partner").await;
    let stranger = world.other_workspace("stranger").await;
    let share = world
        .admin
        .post("@/shares", &json!({"on": ORDERS, "to": "partner"}))
        .await
        .is(201);
    let accept = json!({"as": ["main", "theirs"]});
    partner
        .post(
            &format!("@/shares/{}/accept", share["id"].as_str().unwrap()),
            &accept,
        )
        .await
        .is(204);
    for name in ["wages", "orders"] {
        world.admin.append(name, 1).await.is(200);
    }
    let (visible, cursor) = reader.changes("").await;
    assert_eq!(summarize(&visible), ["create orders", "commit orders"]);
    let shared = partner.changes("").await.0;
    assert_eq!(summarize(&shared), ["create orders", "commit orders"]);
    assert_eq!(
        [&shared[1]["object"], &shared[1]["principal"]],
        [&json!(["main", "theirs", "orders"]), &Value::Null]
    );
    assert!(stranger.changes("").await.0.is_empty());

    for name in ["wages", "orders"] {
        world
            .admin
            .delete(&format!("$/{name}?purgeRequested=true"))
            .await
            .is(204);
    }
    assert_eq!(summarize(&reader.changes(&cursor).await.0), ["drop orders"]);
}

#[tokio::test]
async fn db_a_watched_name_is_followed_through_a_drop_and_a_rebuild() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let cursor = world.admin.changes("now").await.1;
    let watched = async || {
        admin
            .changes(&format!("{cursor}&on=main&on=sales&on=ORDERS"))
            .await
            .0
    };
    admin.create("next").await;
    admin.rename("orders", "old").await.is(204);
    assert_eq!(summarize(&watched().await), ["rename old"]);
    admin
        .get("@/changes?on=main&on=sales&on=orders")
        .await
        .refused(404, "main.sales.orders");
    admin.rename("next", "orders").await.is(204);
    admin.append("old", 1).await.is(200);
    admin.append("orders", 2).await.is(200);
    assert_eq!(
        summarize(&watched().await),
        [
            "create next",
            "rename old",
            "rename orders",
            "commit orders"
        ]
    );
}

#[tokio::test]
async fn db_a_commit_that_is_settled_late_holds_back_its_own_table_and_no_other() {
    let (mut world, created) =
        World::with_orders(&[SHORT_TIMEOUTS, &[("reconciler.interval", "1h")]].concat()).await;
    world.admin.create("other").await;
    let cursor = world.admin.changes("now").await.1;
    world
        .upstream_proxy
        .always(ProxiedRequest::is_load, Fault::LoseBefore);
    world
        .upstream_proxy
        .always(ProxiedRequest::is_commit, Fault::LoseAfter);
    world
        .admin
        .post("$/orders", &append(&created, 1))
        .await
        .is(500);
    world.upstream_proxy.clear_rules();
    world.admin.append("orders", 2).await.is(200);
    world.admin.append("other", 3).await.is(200);
    let (early, cursor) = world.admin.changes(&cursor).await;
    assert_eq!(summarize(&early), ["commit other"]);

    world.restart(&[("reconciler.interval", "200ms")]).await;
    world.wait_until_settled().await;
    let late: Vec<_> = world
        .admin
        .changes(&cursor)
        .await
        .0
        .iter()
        .map(|one| one["snapshot_ids"].clone())
        .collect();
    assert_eq!(late, [json!(["1"]), json!(["2"])]);
}

#[tokio::test]
async fn db_a_commit_with_no_snapshot_and_no_answer_is_uncertain_unless_its_table_shows_it() {
    let (world, _) = World::with_orders(SHORT_TIMEOUTS).await;
    world.admin.append("orders", 1).await.is(200);
    world.admin.append("orders", 2).await.is(200);
    let cursor = world.admin.changes("now").await.1;
    for (label, commit, fault) in [
        ("landed", set_property("a", "1"), Fault::LoseAfter),
        ("lost", set_property("b", "1"), Fault::LoseBefore),
        (
            "rolled-back",
            set_ref("branch", "main", 1),
            Fault::LoseAfter,
        ),
        ("tried-again", set_ref("tag", "v1", 1), Fault::LoseBefore),
    ] {
        world.upstream_proxy.once(ProxiedRequest::is_commit, fault);
        world
            .admin
            .labelled(label)
            .post("$/orders", &commit)
            .await
            .is(500);
    }
    world
        .admin
        .labelled("again")
        .post("$/orders", &set_ref("tag", "v1", 1))
        .await
        .is(200);
    world.wait_until_settled().await;
    assert_eq!(
        operation_ids(&world.admin.changes(&cursor).await.0),
        ["landed", "lost?", "rolled-back", "tried-again?", "again"]
    );
}

#[tokio::test]
async fn db_waiting_readers_take_no_room_from_requests_and_all_hear_of_another_replicas_commit() {
    let (world, _) = World::with_orders(&[
        ("limits.requests_in_flight", "4"),
        ("limits.feed_readers", "41"),
    ])
    .await;
    let mut other = world.another_replica().await;
    let there = world.admin.at(&other.base);
    let waiting = async |count| {
        eventually("they wait", async || {
            there.metric("icefront_feed_readers").await == count
        })
        .await;
    };
    let path = format!("@/changes?wait=60&after={}", there.changes("now").await.1);
    let appending = async {
        waiting(21).await;
        there.get(&path).await.refused(429, "limits.feed_readers");
        there.load("orders").await;
        world.admin.append("orders", 1).await.is(200);
    };
    for reply in tokio::join!(join_all((0..21).map(|_| there.get(&path))), appending).0 {
        assert_eq!(
            summarize(reply.is(200)["changes"].as_array().unwrap()),
            ["commit orders"]
        );
    }

    assert_eq!(
        there.get("@/changes?wait=1&after=now").await.is(200)["changes"],
        json!([])
    );
    let stopping = async {
        waiting(1).await;
        other.terminate();
    };
    assert_eq!(
        tokio::join!(there.get("@/changes?wait=60&after=now"), stopping)
            .0
            .is(200)["changes"],
        json!([])
    );
    assert!(other.exit().await.success());
}

#[tokio::test]
async fn db_a_reader_of_one_new_table_misses_nothing_on_a_replica_that_is_behind() {
    let world = World::with(RARE_POLLS).await;
    let reader = world.principal("reader", &[("TABLE_CREATE", SALES)]).await;
    let other = world.another_replica().await;
    reader.create("own").await;
    assert_eq!(
        summarize(&reader.at(&other.base).changes("").await.0),
        ["create own"]
    );
}

#[tokio::test]
async fn db_a_cursor_that_was_pruned_or_restored_away_is_gone_and_never_a_gap() {
    let (mut world, _) = World::with_orders(QUICK_HEARTBEAT).await;
    let old = world.admin.changes("now").await.1;
    world.index.back_up().await;
    world.admin.append("orders", 1).await.is(200);
    let lost = world.admin.changes("now").await.1;
    world.kill_and_restore_backup().await;
    world.run("recover --apply").await.exits(0);
    world.restart(&[]).await;
    for id in [2, 3] {
        world.admin.append("orders", id).await.is(200);
        world
            .admin
            .get(&format!("@/changes?after={lost}"))
            .await
            .refused(410, "the Index has been restored");
    }
    let (kept, newest) = world.admin.changes(&old).await;
    assert_eq!(kept.len(), 2);

    world.restart(&[("retention.changes", "1ms")]).await;
    let is_empty = async || world.admin.get("@/changes").await.json["changes"] == json!([]);
    eventually("it is pruned", is_empty).await;
    world
        .admin
        .get(&format!("@/changes?after={old}"))
        .await
        .refused(410, "retention.changes");
    assert_eq!(
        world.admin.changes(&newest).await,
        (Vec::new(), newest.clone())
    );
    for (query, saying) in [
        ("after=17", "not a cursor"),
        ("after=", "not a cursor"),
        ("wait=61", "0 to 60"),
        ("latest=true&after=now", "`latest`"),
    ] {
        world
            .admin
            .get(&format!("@/changes?{query}"))
            .await
            .refused(400, saying);
    }
}

#[tokio::test]
async fn the_command_line_follows_through_a_restart_and_past_its_tokens_end() {
    let (mut world, _) = World::with_orders(&[("auth.token_lifetime", "2s")]).await;
    let mut child = world
        .command("changes main.sales --follow --from-start --json")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (sender, mut lines) = tokio::sync::mpsc::unbounded_channel();
    let output = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || {
        output
            .lines()
            .try_for_each(|line| sender.send(line.unwrap()))
    });
    let mut next =
        async || summarize(&[serde_json::from_str(&lines.recv().await.unwrap()).unwrap()]);
    assert_eq!(next().await, ["create orders"]);

    pause(3000).await;
    world.restart(&[]).await;
    world.contract_checker.proxy.point_at(&world.gateway.base);
    world
        .admin
        .logged_in(world.admin.credentials.clone())
        .await
        .rename("orders", "sold")
        .await
        .is(204);
    assert_eq!(next().await, ["rename sold"]);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        world
            .run("changes main.sales.sold --limit 1")
            .await
            .exits(0)
            .output
            .contains("rename")
    );
}

#[tokio::test]
async fn a_guess_at_a_hidden_name_is_not_confirmed() {
    let world = World::new().await;
    let admin = &world.admin;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    let cursor = reader.changes("now").await.1;
    admin
        .post("~/namespaces", &json!({"namespace": ["secret"]}))
        .await
        .is(200);
    admin
        .post("~/namespaces/secret/tables", &table("merger"))
        .await
        .is(200);
    let moving =
        json!({"source": {"namespace": ["secret"], "name": "merger"}, "destination": ident("t")});
    admin.post("~/tables/rename", &moving).await.is(204);
    assert_eq!(
        summarize(&reader.changes(&cursor).await.0),
        ["create t", "rename t"]
    );
    for guess in ["on=main&on=secret", "on=main&on=secret&on=merger"] {
        assert_eq!(
            reader
                .get(&format!("@/changes?after={cursor}&{guess}"))
                .await
                .is(200)["changes"],
            json!([])
        );
    }
}

#[tokio::test]
async fn the_feeds_drop_does_not_go_to_a_reader_whose_grant_had_ended() {
    let (world, _) = World::with_orders(&[("reconciler.interval", "1h")]).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let end = now_ms() + 1000;
    let former = principal_until(&world, "viewer", ORDERS, end).await;
    let cursor = world.admin.changes("now").await.1;
    wait_until(end).await;
    world
        .admin
        .delete("$/orders?purgeRequested=true")
        .await
        .is(204);
    assert_eq!(summarize(&reader.changes(&cursor).await.0), ["drop orders"]);
    assert_eq!(former.changes(&cursor).await.0, [Value::Null; 0]);
}
