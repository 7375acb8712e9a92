//! What a rule was judged on is still true when the commit lands, on any replica.

use super::world_with_rule;
use crate::support::proxy::Gate;
use crate::support::world::RARE_POLLS;
use crate::support::*;

#[tokio::test]
async fn db_a_rule_binds_at_once_on_a_replica_that_has_not_heard_of_it() {
    let (world, created) = World::with_orders(RARE_POLLS).await;
    let other = world.another_replica().await;
    world.admin.rule("protected-ref", SALES, json!({})).await;
    world
        .admin
        .at(&other.base)
        .post("$/orders", &append(&created, 1))
        .await
        .refused(403, "create main");
}

#[tokio::test]
async fn db_setting_a_rule_waits_for_a_commit_on_its_way_and_stops_one_that_is_queued() {
    let (world, _) = World::with_orders(RARE_POLLS).await;
    let other = world.another_replica().await;
    let gate = Gate::default();
    let writer = world.admin.at(&other.base);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    let pending = async |count| {
        eventually("it is in the ledger", async || {
            world.admin.ledger().await.len() == count
        })
        .await;
    };
    let first = set_property("first", "");
    let second = set_property("second", "");
    let queued = async {
        pending(1).await;
        writer.post("$/orders", &second).await
    };
    let freezing = async {
        gate.reached().await;
        pending(2).await;
        world.admin.rule("frozen", SALES, json!({})).await;
        world.only_upstream_table().await
    };
    let opening = async {
        eventually("the rule is stored", async || {
            !world
                .index
                .column("SELECT name FROM rules")
                .await
                .is_empty()
        })
        .await;
        pause(100).await;
        gate.open();
    };
    let (sent, queued, when_frozen, ()) =
        tokio::join!(writer.post("$/orders", &first), queued, freezing, opening);
    sent.is(200);
    queued.refused(403, "frozen");
    assert_eq!(when_frozen["properties"], json!({"first": ""}));
    assert_eq!(when_frozen, world.only_upstream_table().await);
}

#[tokio::test]
async fn db_setting_a_rule_is_no_success_while_an_earlier_commit_may_land() {
    let (world, created) =
        World::with_orders(&[("commits.wait", "1s"), ("upstream.timeout", "20s")]).await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    world.write(
        "rules.toml",
        "[[rule]]\nname = 'r'\non = 'main.sales'\nkind = 'frozen'",
    );
    let rule = json!({"kind": "frozen", "on": SALES});
    let freezing = async {
        gate.reached().await;
        world
            .admin
            .put("@/rules/r", &rule)
            .await
            .refused(500, "The rule is stored, and binds every new commit");
        world
            .admin
            .post("$/orders", &set_property("a", "b"))
            .await
            .refused(403, "frozen");
        let again = tokio::join!(
            world.run("rule set r frozen main.sales"),
            world.run("policy apply rules.toml")
        );
        for ran in [again.0, again.1] {
            let errors = ran.exits(3).errors;
            assert!(
                errors.contains("main.sales.orders is still on its way")
                    && errors.contains("to wait again"),
                "{errors}"
            );
        }
        gate.open();
    };
    let commit = append(&created, 1);
    tokio::join!(world.admin.post("$/orders", &commit), freezing);
    eventually("the rule holds", async || {
        world.admin.put("@/rules/r", &rule).await.status == 204
    })
    .await;
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1]);
}

#[tokio::test]
async fn db_a_commit_that_is_overdue_may_still_land_after_a_rule() {
    let (world, created) =
        World::with_orders(&[("commits.wait", "1s"), ("upstream.timeout", "1s")]).await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .always(ProxiedRequest::is_commit, Fault::LoseBefore);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    world
        .admin
        .post("$/orders", &append(&created, 1))
        .await
        .is(500);
    world.upstream_proxy.clear_rules();
    world.wait_until_settled().await;

    let rule = json!({"kind": "frozen", "on": SALES});
    world
        .admin
        .put("@/rules/r", &rule)
        .await
        .refused(500, "is still on its way");
    gate.open();
    eventually("the rule holds", async || {
        world.admin.put("@/rules/r", &rule).await.status == 204
    })
    .await;
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1]);
}

#[tokio::test]
async fn db_nothing_lands_between_the_load_that_a_rule_goes_by_and_its_commit() {
    let world = world_with_rule("append-only", json!({})).await;
    let other = world.another_replica().await;
    let gate = Gate::default();
    world
        .admin
        .write("orders", 4, "audit", "append")
        .await
        .is(200);
    let publish = set_ref("branch", "main", 4);
    let rival = append(&world.orders().await, 5);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::HoldAfter(gate.clone()));
    let appending = async {
        gate.reached().await;
        let opening = async {
            pause(300).await;
            gate.open();
        };
        let there = world.admin.at(&other.base);
        tokio::join!(there.post("$/orders", &rival), opening).0
    };
    let (published, appended) = tokio::join!(world.admin.post("$/orders", &publish), appending);
    assert_eq!(
        [published.status, appended.status],
        [200, 409],
        "an append that the publish would have lost"
    );
}

#[tokio::test]
async fn a_late_commit_is_a_conflict_and_a_resend_is_a_success_whatever_the_rules() {
    let world = world_with_rule("append-only", json!({})).await;
    world
        .admin
        .write("orders", 4, "audit", "append")
        .await
        .is(200);
    let mut publish = set_ref("branch", "main", 4);
    publish["requirements"] =
        json!([{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": 3}]);
    let landed = append(&world.orders().await, 5);
    world.assert_accepted(landed.clone()).await;
    assert_eq!(
        world
            .admin
            .post("$/orders", &publish)
            .await
            .refused(409, "main has changed"),
        "CommitFailedException"
    );
    world.admin.rule("frozen", SALES, json!({})).await;
    world.assert_accepted(landed).await;
}
