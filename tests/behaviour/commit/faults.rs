//! An answer never lies, whatever the network does on either side.

use crate::support::proxy::Gate;
use crate::support::world::IMPATIENT;
use crate::support::*;

fn every_fault() -> [Fault; 11] {
    [
        Fault::LoseBefore,
        Fault::LoseAfter,
        Fault::StatusBefore(408),
        Fault::StatusAfter(408),
        Fault::StatusBefore(503),
        Fault::StatusAfter(500),
        Fault::StatusAfter(504),
        Fault::StallBefore(300),
        Fault::HoldAfter(Gate::default()),
        Fault::CutBody,
        Fault::refusal(409, "RequestInProgress", "later"),
    ]
}

#[tokio::test]
async fn one_fault_behind_the_gateway_never_reaches_the_client() {
    let (world, _) = World::with_orders(&[("commits.wait", "8s")]).await;
    let admin = &world.admin;
    for (n, fault) in (0..).zip(every_fault()) {
        world.behind.once(Seen::is_commit, fault.clone());
        assert!(snapshot_ids(&admin.append("orders", 2 * n).await.is(200)["metadata"]).contains(&(2 * n)));
        world.behind.once(Seen::is_commit, fault.clone());
        admin
            .post(
                "~/transactions/commit",
                &transaction(&[("orders", append(&admin.load("orders").await, 2 * n + 1))]),
            )
            .await
            .is(204);
        world.behind.once(Seen::is_create, fault.clone());
        admin.create(&format!("plain{n}")).await;
        let staged = admin.stage(&format!("staged{n}")).await;
        world.behind.once(Seen::is_commit, fault);
        admin.post(&format!("$/staged{n}"), &end_stage(&staged, 100 + n)).await.is(200);
    }
    world.settled().await;
    let mut stored: Vec<_> = world.stored().await.values().flat_map(snapshot_ids).collect();
    stored.sort_unstable();
    assert_eq!(stored, (0..22).chain(100..111).collect::<Vec<_>>());
    assert_eq!((admin.tables().await.len(), admin.ledger().await), (23, vec!["committed".to_owned(); 33]));
}

#[tokio::test]
async fn a_resend_after_a_fault_in_front_shares_the_one_success() {
    let (world, _) = World::with_orders(&[]).await;
    let front = Proxy::to(&world.gateway.base).await;
    let client = world.admin.at(&front.base);
    for (id, fault) in (0..).zip(every_fault()) {
        let commit = append(&client.load("orders").await, id);
        front.once(Seen::is_commit, fault);
        let _ = tokio::time::timeout(std::time::Duration::from_millis(200), client.post("$/orders", &commit))
            .await;
        assert!(snapshot_ids(&client.post("$/orders", &commit).await.is(200)["metadata"]).contains(&id));
    }
    world.settled().await;
    assert_eq!(snapshot_ids(&world.the_table().await), (0..11).collect::<Vec<_>>());
    assert_eq!(world.admin.ledger().await, ["committed"; 11]);
}

#[tokio::test]
async fn a_resend_is_known_before_its_name_or_its_grants_are() {
    let (world, created) = World::with_orders(&[]).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let (commit, staged) = (append(&created, 1), writer.stage("fresh").await);
    let ending = end_stage(&staged, 2);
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
    world.admin.post("$/orders", &commit).await.refused(404, "does not exist");
    assert_eq!(
        (world.admin.ledger().await.len(), world.admin.metric("icefront_commit_resends_total").await),
        (2, 2)
    );
}

#[tokio::test]
async fn a_commit_goes_on_after_its_client_hangs_up_and_a_resend_waits_for_it() {
    let (world, created) = World::with_orders(&[]).await;
    let (gate, commit, other) = (Gate::default(), append(&created, 1), world.another_replica().await);
    world.behind.once(Seen::is_commit, Fault::HoldBefore(gate.clone()));
    tokio::select! {
        reply = world.admin.post("$/orders", &commit) => panic!("{reply:?}"),
        () = gate.reached() => {}
    }
    let elsewhere = world.admin.at(&other.base);
    let release = async {
        eventually("the resend waits", async || elsewhere.metric("icefront_commit_resends_total").await == 1)
            .await;
        gate.open();
    };
    tokio::join!(elsewhere.post("$/orders", &commit), release).0.is(200);
    assert_eq!(world.behind.take().iter().filter(|seen| seen.is_commit()).count(), 1);
    assert_eq!(snapshot_ids(&world.the_table().await), [1]);
}

#[tokio::test]
async fn what_cannot_be_known_is_called_unknown_and_settled_later() {
    let (world, created) = World::with_orders(IMPATIENT).await;
    let admin = &world.admin;
    let unknown = async |body: &Value| {
        assert_eq!(
            admin.post("$/orders", body).await.refused(500, "cannot tell"),
            "CommitStateUnknownException"
        );
    };

    // It landed, and the upstream then went dark. A resend is not refused meanwhile.
    world.behind.always(|_| true, Fault::LoseAfter);
    let landed = append(&created, 1);
    unknown(&landed).await;
    unknown(&landed).await;
    assert_eq!(admin.ledger().await, ["unknown"]);
    world.behind.heal();
    world.settled().await;

    world.behind.always(Seen::is_commit, Fault::StatusBefore(502));
    let lost = append(&admin.load("orders").await, 2);
    unknown(&lost).await;
    unknown(&setting("leaves", "no evidence")).await;
    world.behind.heal();
    world.settled().await;
    assert_eq!(admin.ledger().await, ["committed", "unverifiable", "unverifiable"]);
    assert_eq!(snapshot_ids(&world.the_table().await), [1]);
    admin.post("$/orders", &lost).await.is(200);
    assert_eq!(admin.ledger().await, ["committed", "committed", "unverifiable"]);
}

#[tokio::test]
async fn a_commit_that_was_never_sent_is_refused_for_sure() {
    let (mut world, created) = World::with_orders(&[]).await;
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    world.restart(&[("upstream.uri", &format!("http://{}", closed.local_addr().unwrap()))]).await;
    let reply = world.admin.post("$/orders", &append(&created, 1)).await;
    assert_eq!(reply.header("retry-after"), "");
    reply.refused(503, "Nothing was changed");
    world.admin.post("$", &table("t")).await.refused(503, "Nothing was changed");
    assert_eq!(
        (world.admin.ledger().await, world.index.column("SELECT name FROM datasets").await),
        (vec!["rejected".into()], vec!["orders".into()])
    );
}

#[tokio::test]
async fn an_upstream_that_honours_idempotency_keys_gets_the_ledgers_id() {
    let (mut world, _) = World::with_orders(&[]).await;
    let advertise =
        Fault::edit(|_, config, _| config["overrides"]["idempotency-key-lifetime"] = "PT30M".into());
    world.behind.always(|seen| seen.path.starts_with("/v1/config"), advertise);
    world.restart(&[]).await;
    world.behind.once(Seen::is_commit, Fault::LoseBefore);
    world.admin.with("idempotency-key", "the-clients").post("$/orders", &setting("a", "b")).await.is(200);
    let ledger = world.admin.get("@/ledger").await.is(200);
    let keys: Vec<_> = world
        .behind
        .take()
        .iter()
        .filter(|seen| seen.is_commit())
        .map(|seen| seen.header("idempotency-key").to_owned())
        .collect();
    assert_eq!(keys, each(&ledger["commits"], "id").repeat(2));
}

#[tokio::test]
async fn commits_to_one_table_go_upstream_one_at_a_time() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("other").await;
    let gate = Gate::default();
    world.behind.once(Seen::is_commit, Fault::HoldBefore(gate.clone()));
    let bodies: Vec<_> = (0..24).map(|n| setting(&format!("k{n}"), "v")).collect();
    let watch = async {
        gate.reached().await;
        eventually("all have their intents", async || world.admin.ledger().await.len() == 24).await;
        world.admin.post("$/other", &setting("a", "b")).await.is(200);
        assert_eq!(world.behind.take().iter().filter(|seen| seen.is_commit()).count(), 2);
        gate.open();
    };
    let writers =
        futures_util::future::join_all(bodies.iter().map(|body| world.admin.post("$/orders", body)));
    assert!(tokio::join!(writers, watch).0.iter().all(|reply| reply.status == 200));
    assert_eq!(world.admin.load("orders").await["metadata"]["properties"].as_object().unwrap().len(), 24);
}

#[tokio::test]
async fn a_purge_that_the_upstream_misses_is_finished_later() {
    let world = World::with(IMPATIENT).await;
    for fault in every_fault() {
        world.admin.create("orders").await;
        world.behind.once(Seen::is_delete, fault);
        world.admin.delete("$/orders?purgeRequested=true").await.is(204);
        assert_eq!(world.admin.get("@/dropped").await.is(200)["dropped"], json!([]));
    }
    world.settled().await;
    assert!(world.stored().await.is_empty());
}
