//! One caller against the rest. `benches/run floods` measures what a flood costs the others.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn a_caller_that_is_refused_too_often_is_shed_and_no_other_is() {
    let (world, _) = World::with_orders(&[("limits.refusals_per_second", "2")]).await;
    let flooder = world.principal("flooder", &[]).await;
    for _ in 0..6 {
        flooder.get("$/missing").await.is(404);
    }
    let meanwhile = async {
        pause(200).await;
        world.admin.get("$/orders").await.is(200);
        world.admin.get("$/missing").await.is(404);
    };
    let replies = tokio::join!(join_all((0..60).map(|_| flooder.get("$/missing"))), meanwhile).0;

    let shed: Vec<_> = replies.into_iter().filter(|reply| reply.status != 404).collect();
    assert!((30..60).contains(&shed.len()), "{}", shed.len());
    for reply in shed {
        reply.refused(429, "limits.refusals_per_second");
    }
}

#[tokio::test]
async fn one_caller_cannot_take_every_place_in_flight() {
    let (world, _) = World::with_orders(&[("limits.requests_in_flight", "16")]).await;
    let flooder = world.principal("flooder", &[("viewer", SALES)]).await;
    let other = world.other_workspace("other").await;
    world.behind.rule(|_| Some(Fault::StallBefore(2000)));

    let flood = join_all((0..40).map(|_| flooder.get("$/orders")));
    let meanwhile = async {
        pause(700).await;
        other.get("~/namespaces").await.is(200);
    };
    let statuses: Vec<_> = tokio::join!(flood, meanwhile).0.iter().map(|reply| reply.status).collect();
    let served = statuses.iter().filter(|status| **status == 200).count();
    assert!((8..16).contains(&served) && statuses.contains(&429), "{statuses:?}");
}

#[tokio::test]
async fn what_replicas_keep_in_memory_has_quotas() {
    let quotas = [
        ("quotas.namespaces", "4"),
        ("quotas.stages", "1"),
        ("quotas.grants", "2"),
        ("quotas.principals", "2"),
        ("quotas.shares", "1"),
    ];
    let (world, _) = World::with_orders(&quotas).await;
    let admin = &world.admin;
    admin.post("~/namespaces", &json!({"namespace": ["fourth"]})).await.is(200);
    admin.post("~/namespaces", &json!({"namespace": ["fifth"]})).await.refused(403, "quotas.namespaces");

    let user = world.principal("user", &[("editor", SALES), ("viewer", SALES)]).await;
    admin.post("@/principals", &json!({"name": "third"})).await.refused(403, "quotas.principals");
    admin.grant("user", "MANAGE", SALES).await.refused(403, "at most 2 grants on one object");
    admin.grant("user", "viewer", SALES).await.is(204);

    let first = user.stage("first").await;
    let second = with(table("second"), &json!({"stage-create": true}));
    user.post("$", &second).await.refused(403, "quotas.stages");
    admin.stage("another").await;
    user.post("$/first", &end_stage(&first, 1)).await.is(200);
    user.post("$", &second).await.is(200);

    admin.post("@/shares", &json!({"on": SALES, "to": "one"})).await.is(201);
    admin.post("@/shares", &json!({"on": SALES, "to": "two"})).await.refused(403, "quotas.shares");
}

#[tokio::test]
async fn a_request_to_sign_has_a_bounded_number_of_headers() {
    let world = World::new().await;
    let headers: serde_json::Map<_, _> = (0..40_000).map(|n| (format!("h{n}"), json!(["v"]))).collect();
    let request =
        json!({"method": "GET", "region": "r", "uri": "http://localhost/lake/t/x", "headers": headers});
    world.admin.post("~/aws/s3/sign", &request).await.refused(400, "at most 200 headers");
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES, since only a server can take a lock from a process; .ci/run runs it"]
async fn a_replica_that_freezes_with_the_lock_does_not_hold_up_a_revoke() {
    let world = World::new().await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    let frozen = world.another_replica().await;
    let signal = |name| {
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {name} {}", frozen.id())])
            .status()
            .unwrap()
    };
    let waiting =
        "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

    // Its change stops at this table, with the version locked.
    let obstacle =
        world.index.execute("BEGIN; LOCK TABLE changes IN SHARE MODE; SELECT pg_sleep(1.5); COMMIT");
    let freeze = async {
        pause(300).await;
        let client = world.admin.at(&frozen.base);
        let (change, waits) =
            (json!({"namespace": ["new"]}), async || !world.index.column(waiting).await.is_empty());
        tokio::select! {
            reply = client.post("~/namespaces", &change) => panic!("it did not wait: {}", reply.text),
            () = eventually("it waits", waits) => assert!(signal("-STOP").success()),
        }
    };
    tokio::join!(obstacle, freeze);
    let began = std::time::Instant::now();
    world.admin.revoke("editor", "editor", SALES).await.is(204);
    println!("the revoke took {:?}", began.elapsed());

    assert!(signal("-CONT").success());
    editor.at(&frozen.base).post("$", &table("late")).await.is(404);
    world.admin.get("~/namespaces/new").await.is(404);
}
