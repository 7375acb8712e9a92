//! The Index goes back in time, as by a restore from a backup or a failover.

use crate::support::undo::{run_dbt, undo};
use crate::support::world::{QUICK_HEARTBEAT, RARE_POLLS};
use crate::support::*;

async fn wait_for_status(client: &Client, status: u16) {
    eventually("the replica serves", async || {
        client.get("$/orders").await.status != 503
    })
    .await;
    client.get("$/orders").await.is(status);
}

/// Drops, widens, creates and protects tables and schemas, as a day of work would.
async fn change_objects(world: &World) {
    world
        .admin
        .delete("$/purged?purgeRequested=true")
        .await
        .is(204);
    let columns = json!([
        column(1, "id", "long", false),
        column(3, "added_later", "long", false)
    ]);
    world
        .admin
        .post("$/widened", &set_columns(&columns))
        .await
        .is(200);
    world.run("object create main.finance").await.exits(0);
    world
        .admin
        .rule("frozen", &["main", "sales", "totals"], json!({}))
        .await;
}

/// Shows that a restored Index serves nothing until it is recovered, and that a plan changes
/// nothing.
async fn assert_halted_until_recovered(world: &World, leaver: &Client) {
    leaver
        .get("$/orders")
        .await
        .refused(503, "icefront recover");
    world.admin.get("/readyz").await.is(503);
    assert!(
        world
            .run("workspace admin acme")
            .await
            .exits(3)
            .errors
            .contains("icefront recover")
    );
    let plan = world.run("recover").await.exits(0).output;
    assert!(
        plan.contains("revoke viewer leaver") && plan.contains("disable disabled"),
        "{plan}"
    );
    world.admin.get("$/orders").await.is(503);
}

#[tokio::test]
async fn db_one_command_gives_a_restored_index_todays_names_grants_and_principals() {
    let mut world = World::with(QUICK_HEARTBEAT).await;
    world
        .run("object set main.sales icefront.rebuilds=keep")
        .await
        .exits(0);
    run_dbt(&world.admin, "day1", 1).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let leaver = world.principal("leaver", &[("viewer", ORDERS)]).await;
    let disabled = world.principal("disabled", &[("viewer", SALES)]).await;
    world
        .run("object comment main.sales.orders Daily")
        .await
        .exits(0);
    world.admin.create("purged").await;
    world.admin.create("widened").await;
    world.index.back_up().await;

    run_dbt(&world.admin, "day2", 2).await;
    world.admin.revoke("leaver", "viewer", ORDERS).await.is(204);
    world.run("principal disable disabled").await.exits(0);
    let newcomer = world.principal("newcomer", &[("viewer", ORDERS)]).await;
    change_objects(&world).await;
    let partner = world.other_workspace("partner").await;
    world
        .admin
        .tag(&["main", "sales", "widened"], "added_later", "pii=text")
        .await
        .is(204);
    let asked = [
        "@/policy",
        "@/tree",
        "@/principals",
        "@/dropped",
        "@/grants?on=main&on=sales&on=orders",
    ];
    let mut before = Vec::new();
    for path in asked {
        before.push(world.admin.get(path).await.is(200));
    }
    world.kill_and_restore_backup().await;
    world.restart(&[]).await;

    let at = |client: &Client| client.at(&world.gateway.base);
    assert_halted_until_recovered(&world, &at(&leaver)).await;

    world.run("recover --apply").await.exits(0);
    wait_for_status(&at(&leaver), 404).await;
    at(&disabled).get("$/orders").await.is(401);
    for allowed in [&reader, &newcomer] {
        assert_eq!(at(allowed).head("orders", "main").await, Some(2));
    }
    for (path, before) in asked.into_iter().zip(before) {
        assert_eq!(world.admin.get(path).await.is(200), before, "{path}");
    }
    assert_eq!(
        world
            .admin
            .get("@/objects?on=main&on=sales&on=orders")
            .await
            .is(200)["comment"],
        "Daily"
    );
    let columns = world
        .admin
        .get("@/information_schema/columns")
        .await
        .is(200)
        .to_string();
    assert!(
        columns.contains("totals") && columns.contains("added_later"),
        "{columns}"
    );
    at(&partner).get("@/me").await.is(200);
    world.wait_until_settled().await;
    assert_eq!(
        world.run("recover --json").await.exits(0).finding_counts(),
        ["ok up to date 1"]
    );
}

#[tokio::test]
async fn db_an_undo_does_not_take_a_restored_ledger_for_the_whole_story() {
    let mut world = World::with(QUICK_HEARTBEAT).await;
    run_dbt(&world.admin, "before", 1).await;
    world.index.back_up().await;
    world.admin.append("orders", 777).await.is(200);
    world.principal("newcomer", &[]).await;
    world.kill_and_restore_backup().await;
    world.run("recover --apply").await.exits(0);
    world.restart(&[]).await;

    let admin = &world.admin;
    undo(admin, "before", json!({"partial": true}))
        .await
        .refused(409, "that the ledger lost");
    undo(admin, "before", json!({"force": true}))
        .await
        .refused(409, "whatever it did since the backup");
    assert_eq!(admin.head("orders", "main").await, Some(777));
    run_dbt(admin, "after", 2).await;
    undo(admin, "after", json!({})).await.is(200);
    assert_eq!(admin.head("orders", "main").await, Some(777));
    undo(admin, "before", json!({"partial": true, "force": true}))
        .await
        .is(200);
    assert!(admin.tables().await.is_empty());
}

#[tokio::test]
async fn db_a_recovery_that_would_lose_a_change_waits_for_the_operator_to_accept_that() {
    let (mut world, _) = World::with_orders(QUICK_HEARTBEAT).await;
    world.index.back_up().await;
    world.admin.create("later").await;
    world.kill_and_restore_backup().await;
    // As when the backup is older than `retention.journal`.
    let namespaces = world.upstream.get("~/namespaces").await.is(200)["namespaces"].take();
    let mut names = namespaces
        .as_array()
        .unwrap()
        .iter()
        .map(|levels| levels[0].as_str().unwrap());
    let week = names.find(|name| name.matches('_').count() == 3).unwrap();
    let stored = world
        .upstream
        .get(&format!("~/namespaces/{week}"))
        .await
        .is(200)
        .to_string();
    assert!(
        !stored.contains("later"),
        "the upstream can read the journal: {stored}"
    );
    world
        .upstream
        .delete(&format!("~/namespaces/{week}"))
        .await
        .is(204);
    world.restart(&[]).await;

    assert!(
        world
            .run("recover --apply --json")
            .await
            .exits(1)
            .finding_counts()
            .contains(&"wrong loss 1".to_owned())
    );
    world.admin.get("$/orders").await.is(503);
    world.run("recover --apply --accept-loss").await.exits(0);
    wait_for_status(&world.admin, 200).await;
    assert_eq!(world.admin.tables().await, ["orders"]);
}

#[tokio::test]
async fn db_what_one_recovery_discarded_stays_away_in_the_next() {
    let (mut world, _) = World::with_orders(QUICK_HEARTBEAT).await;
    world.index.back_up().await;
    let intruder = world.principal("intruder", &[("viewer", SALES)]).await;
    for (flags, table) in [(" --discard-journal", "first"), ("", "second")] {
        world.kill_and_restore_backup().await;
        world.run(&format!("recover --apply{flags}")).await.exits(0);
        world.restart(&[]).await;
        intruder
            .at(&world.gateway.base)
            .get("$/orders")
            .await
            .is(401);
        world.admin.create(table).await;
    }
    assert_eq!(world.admin.tables().await, ["first", "orders", "second"]);
}

#[tokio::test]
async fn db_running_replicas_put_back_a_revoke_that_the_index_lost() {
    // With the journal, and with only what the replicas remember.
    for journal_fault in [None, Some(Fault::LoseBefore)] {
        let (world, _) = World::with_orders(&[]).await;
        let editor = world.principal("editor", &[("editor", SALES)]).await;
        let other = world.another_replica().await;
        world.wait_until_journaled().await;
        world.index.back_up().await;
        let has_journal = journal_fault.is_none();
        world.upstream_proxy.fail_journal(journal_fault);
        world.admin.revoke("editor", "editor", SALES).await.is(204);
        world.admin.create("later").await;
        editor.at(&other.base).get("$/orders").await.is(404);
        if has_journal {
            world.wait_until_journaled().await;
        }
        world.index.restore_backup().await;

        for replica in [&world.gateway, &other] {
            let editor = editor.at(&replica.base);
            let admin = world.admin.at(&replica.base);
            eventually("the replica has put it back", async || {
                assert_ne!(editor.get("$/orders").await.status, 200);
                admin.metric("icefront_index_rewinds_total").await == 1
                    && admin.get("$/later").await.status == 200
            })
            .await;
            editor.get("$/orders").await.is(404);
        }
        assert_eq!(
            world
                .index
                .column("SELECT id FROM principal_grants WHERE privilege = 'editor'")
                .await,
            [""; 0]
        );
    }
}

#[tokio::test]
async fn db_a_replica_that_cannot_put_a_loss_back_has_all_refuse_until_it_is_accepted() {
    let (mut world, _) = World::with_orders(QUICK_HEARTBEAT).await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    world.wait_until_journaled().await;
    world
        .upstream_proxy
        .fail_journal(Some(Fault::refusal(403, "ForbiddenException", "no")));
    pause(500).await;
    world.index.back_up().await;
    world.admin.revoke("editor", "editor", SALES).await.is(204);
    // The new replica knows the revoke only as a part of all that it has loaded.
    world.restart(&[]).await;
    world.index.restore_backup().await;
    let is_refused = async || {
        world
            .admin
            .get("$/orders")
            .await
            .text
            .contains("icefront recover")
    };
    eventually("it says what to do", is_refused).await;

    world.upstream_proxy.fail_journal(None);
    world.restart(&[]).await;
    editor
        .at(&world.gateway.base)
        .get("$/orders")
        .await
        .refused(503, "icefront recover");
    world.run("recover --apply").await.exits(1);
    world.run("recover --apply --accept-loss").await.exits(0);
    wait_for_status(&world.admin, 200).await;
}

#[tokio::test]
async fn db_a_replica_notices_even_when_the_same_version_numbers_are_used_again() {
    let (world, created) =
        World::with_orders(&[RARE_POLLS, &[("index.heartbeat", "15s")]].concat()).await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    world.wait_until_journaled().await;
    world
        .upstream_proxy
        .fail_journal(Some(Fault::refusal(403, "ForbiddenException", "no")));
    world.index.back_up().await;
    // A replica looks at its Index each time that it tries the journal, and after a refusal, waits for the next heartbeat.
    let unaware = world.another_replica().await;
    eventually("it has tried", async || {
        unaware.log().contains("the journal is not being kept")
    })
    .await;
    world.admin.create("twice").await;
    world.index.restore_backup().await;
    // The other replica never saw that table, and takes the Index back to the number that the first has.
    let second = world.admin.at(&unaware.base).create("twice").await;
    world
        .admin
        .at(&unaware.base)
        .revoke("editor", "editor", SALES)
        .await
        .is(204);

    assert_ne!(
        editor.post("$/orders", &append(&created, 1)).await.status,
        200
    );
    wait_for_status(&editor, 404).await;
    assert_eq!(world.admin.metric("icefront_index_rewinds_total").await, 1);
    // Both tables are kept, and the earlier one has the name.
    let tables = world.admin.tables().await;
    assert_eq!((tables.len(), &*tables[1]), (3, "twice"));
    assert_eq!(
        world.admin.load(&tables[2]).await["metadata"],
        second["metadata"]
    );
}

#[tokio::test]
async fn db_a_backup_does_not_drop_a_table_that_was_brought_back_since() {
    let mut world = World::with(&[
        ("retention.undrop", "1s"),
        ("reconciler.interval", "10min"),
        QUICK_HEARTBEAT[0],
    ])
    .await;
    let registered = world.admin.create("registered").await;
    world.admin.create("undropped").await;
    world.admin.create("left").await;
    world.admin.delete("$/undropped").await.is(204);
    let id = world.admin.dropped_id().await;
    for path in ["$/registered", "$/left"] {
        world.admin.delete(path).await.is(204);
    }
    world.index.back_up().await;
    world
        .admin
        .post(&format!("@/dropped/{id}/undrop"), &json!({}))
        .await
        .is(200);
    let again = json!({"name": "registered", "metadata-location": registered["metadata-location"]});
    world
        .admin
        .post("~/namespaces/sales/register", &again)
        .await
        .is(200);
    let erase =
        commit_of(&json!([{"action": "remove-properties", "removals": ["icefront.undropped"]}]));
    world
        .admin
        .post("$/undropped", &erase)
        .await
        .refused(400, "icefront's own");

    world.kill_and_restore_backup().await;
    world
        .run("recover --apply --discard-journal")
        .await
        .exits(0);
    world.restart(&[("reconciler.interval", "200ms")]).await;
    eventually("each has had its turn", async || {
        world.gateway.log().matches("not dropping a table").count() == 2
            && world.upstream_tables().await.len() == 2
    })
    .await;
    assert_eq!(
        world
            .gateway
            .log()
            .matches("dropping a table upstream")
            .count(),
        1
    );
    eventually("its record goes", async || {
        world
            .index
            .column("SELECT id FROM datasets WHERE state <> 'remains'")
            .await
            .len()
            == 2
    })
    .await;
    assert_eq!(
        world.run("census --json").await.exits(1).finding_counts(),
        ["ok present 2", "wrong undropped 2"]
    );

    // A mark is for its own drop, and holds up no later one.
    world
        .admin
        .post(&format!("@/dropped/{id}/undrop"), &json!({}))
        .await
        .is(200);
    world.admin.delete("$/undropped").await.is(204);
    eventually("it is dropped upstream", async || {
        world.upstream_tables().await.len() == 1
    })
    .await;
}
