//! The answer to a commit is true, whatever the network does on either side of the gateway.

use crate::support::faults::every_fault;
use crate::support::world::SHORT_TIMEOUTS;
use crate::support::*;

#[tokio::test]
async fn one_fault_behind_the_gateway_never_reaches_the_client() {
    let (world, _) = World::with_orders(&[("commits.wait", "8s")]).await;
    let admin = &world.admin;
    for (n, fault) in (0..).zip(every_fault()) {
        world
            .upstream_proxy
            .once(ProxiedRequest::is_commit, fault.clone());
        assert!(
            snapshot_ids(&admin.append("orders", 2 * n).await.is(200)["metadata"])
                .contains(&(2 * n))
        );
        world
            .upstream_proxy
            .once(ProxiedRequest::is_commit, fault.clone());
        admin
            .post(
                "~/transactions/commit",
                &transaction(&[("orders", append(&admin.load("orders").await, 2 * n + 1))]),
            )
            .await
            .is(204);
        world
            .upstream_proxy
            .once(ProxiedRequest::is_create, fault.clone());
        admin.create(&format!("plain{n}")).await;
        let staged = admin.stage(&format!("staged{n}")).await;
        world.upstream_proxy.once(ProxiedRequest::is_commit, fault);
        admin
            .post(&format!("$/staged{n}"), &commit_staged(&staged, 100 + n))
            .await
            .is(200);
    }
    world.wait_until_settled().await;
    let mut stored: Vec<_> = world
        .upstream_tables()
        .await
        .values()
        .flat_map(snapshot_ids)
        .collect();
    stored.sort_unstable();
    assert_eq!(stored, (0..22).chain(100..111).collect::<Vec<_>>());
    assert_eq!(
        (admin.tables().await.len(), admin.ledger().await),
        (23, vec!["committed".to_owned(); 33])
    );
}

#[tokio::test]
async fn db_what_cannot_be_known_is_called_unknown_and_settled_later() {
    let (world, created) = World::with_orders(SHORT_TIMEOUTS).await;
    let admin = &world.admin;
    let unknown = async |body: &Value| {
        assert_eq!(
            admin
                .post("$/orders", body)
                .await
                .refused(500, "cannot tell"),
            "CommitStateUnknownException"
        );
    };

    // It landed, and the upstream then went dark. A resend is not refused meanwhile.
    world.upstream_proxy.always(|_| true, Fault::LoseAfter);
    let landed = append(&created, 1);
    unknown(&landed).await;
    unknown(&landed).await;
    assert_eq!(admin.ledger().await, ["unknown"]);
    world.upstream_proxy.clear_rules();
    world.wait_until_settled().await;

    world
        .upstream_proxy
        .always(ProxiedRequest::is_commit, Fault::StatusBefore(502));
    let lost = append(&admin.load("orders").await, 2);
    unknown(&lost).await;
    unknown(&set_property("leaves", "no evidence")).await;
    world.upstream_proxy.clear_rules();
    world.wait_until_settled().await;
    assert_eq!(
        admin.ledger().await,
        ["committed", "unverifiable", "unverifiable"]
    );
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1]);
    admin.post("$/orders", &lost).await.is(200);
    assert_eq!(
        admin.ledger().await,
        ["committed", "committed", "unverifiable"]
    );
}

#[tokio::test]
async fn a_commit_that_was_never_sent_is_refused_for_sure() {
    let (mut world, created) = World::with_orders(&[]).await;
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    world
        .restart(&[(
            "upstream.uri",
            &format!("http://{}", closed.local_addr().unwrap()),
        )])
        .await;
    let reply = world.admin.post("$/orders", &append(&created, 1)).await;
    assert_eq!(reply.header("retry-after"), "");
    reply.refused(503, "Nothing was changed");
    world
        .admin
        .post("$", &table("t"))
        .await
        .refused(503, "Nothing was changed");
    assert_eq!(
        (
            world.admin.ledger().await,
            world.index.column("SELECT name FROM datasets").await
        ),
        (vec!["rejected".into()], vec!["orders".into()])
    );
}

#[tokio::test]
async fn an_upstream_that_honours_idempotency_keys_gets_the_ledgers_id() {
    let (mut world, _) = World::with_orders(&[]).await;
    let advertise = Fault::edit(|_, config, _| {
        config["overrides"]["idempotency-key-lifetime"] = "PT30M".into();
    });
    world
        .upstream_proxy
        .always(|request| request.path.starts_with("/v1/config"), advertise);
    world.restart(&[]).await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::LoseBefore);
    world
        .admin
        .with("idempotency-key", "the-clients")
        .post("$/orders", &set_property("a", "b"))
        .await
        .is(200);
    let ledger = world.admin.get("@/ledger").await.is(200);
    let keys: Vec<_> = world
        .upstream_proxy
        .take()
        .iter()
        .filter(|request| request.is_commit())
        .map(|request| request.header("idempotency-key").to_owned())
        .collect();
    assert_eq!(keys, each(&ledger["commits"], "id").repeat(2));
}
