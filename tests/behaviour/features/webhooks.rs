//! Webhooks deliver the feed in order, signed, and only to allowed addresses.

use crate::support::feed::summarize;
use crate::support::issuer::{user_until, world_with_issuer};
use crate::support::proxy::Gate;
use crate::support::receiver::Receiver;
use crate::support::*;

async fn world_with_receiver(more: &[(&str, &str)]) -> (World, Receiver) {
    let receiver = Receiver::new().await;
    let allowed = format!("['{}/hook']", receiver.front.base);
    let settings = [
        ("webhooks.allow", &*allowed),
        ("webhooks.max_backoff", "200ms"),
        ("index.poll_interval", "50ms"),
    ];
    (
        world_with_issuer(&[&settings, more].concat()).await,
        receiver,
    )
}

async fn state(client: &Client) -> Value {
    client.get("@/webhooks").await.is(200)["webhooks"][0].clone()
}

async fn wait_for_error(client: &Client, saying: &str) {
    eventually(saying, async || {
        state(client).await["last_error"]
            .as_str()
            .is_some_and(|error| error.contains(saying))
    })
    .await;
}

#[tokio::test]
async fn db_two_replicas_deliver_each_change_once_in_order_as_a_signed_cloud_event() {
    let (world, receiver) = world_with_receiver(&[]).await;
    let _other = world.another_replica().await;
    let owner = world.principal("owner", &[("viewer", ORDERS)]).await;
    let cursor = owner.changes("now").await.1;
    receiver.subscribe(&owner, "hook", json!({})).await;
    world.admin.create("wages").await;
    for id in 1..=10 {
        world.admin.append("wages", id).await.is(200);
        world.admin.append("orders", id).await.is(200);
    }
    let delivered = receiver.changes(10).await;
    assert_eq!(delivered, owner.changes(&cursor).await.0);
    assert_eq!((delivered.len(), receiver.deliveries()), (10, 10));
    let event = receiver.events().remove(0);
    let sent = receiver.front.take().remove(0);
    for (field, value) in [
        ("specversion", "1.0"),
        ("type", "icefront.commit"),
        ("subject", "main.sales.orders"),
        ("id", sent.header("webhook-id")),
    ] {
        assert_eq!(event[field], value);
    }
    assert_eq!(
        [sent.header("content-type"), &sent.path],
        [
            "application/cloudevents+json",
            "/hook?token=RECEIVERS-TOKEN"
        ]
    );
}

#[tokio::test]
async fn db_a_receiver_that_fails_gets_everything_later_and_the_state_says_why() {
    let (world, receiver) = world_with_receiver(&[("webhooks.timeout", "500ms")]).await;
    receiver
        .subscribe(&world.admin, "hook", json!({"on": ORDERS}))
        .await;
    receiver.front.always(|_| true, Fault::StatusBefore(503));
    for id in 1..=3 {
        world.admin.append("orders", id).await.is(200);
    }
    wait_for_error(&world.admin, "It answered 503").await;
    for (fault, saying) in [
        (Fault::StatusBefore(307), "redirects are not followed"),
        (Fault::StallAfter(2000), "webhooks.timeout"),
        (Fault::LoseBefore, "It did not answer: connection closed"),
    ] {
        receiver.front.always(|_| true, fault);
        wait_for_error(&world.admin, saying).await;
    }
    eventually("it lags", async || {
        state(&world.admin).await["lag_seconds"].as_i64() > Some(0)
    })
    .await;
    assert_eq!(world.admin.metric("icefront_webhooks_failing").await, 1);
    assert!(
        !world
            .admin
            .get("/metrics")
            .await
            .text
            .contains("\nicefront_webhook_lag_seconds 0\n")
    );

    receiver.front.clear_rules();
    let ids: Vec<_> = receiver
        .changes(3)
        .await
        .iter()
        .map(|one| one["snapshot_ids"][0].clone())
        .collect();
    assert_eq!(ids, ["1", "2", "3"]);
    let last = world.admin.changes("now").await.1;
    eventually("it has caught up", async || {
        state(&world.admin).await["cursor"] == last
    })
    .await;
    let now = state(&world.admin).await;
    assert!(
        now["last_delivery"].is_string() && now["lag_seconds"] == 0 && now["failures"] == 0,
        "{now}"
    );
    let audit = world.admin.get("@/access-events").await.text;
    assert!(
        audit.contains("set_webhook")
            && !(audit + &world.gateway.log()).contains("RECEIVERS-TOKEN")
    );
}

#[tokio::test]
async fn db_a_stalled_receiver_holds_up_no_commit_and_no_other_webhook_and_outlives_its_replica() {
    let (mut world, receiver) =
        world_with_receiver(&[("webhooks.timeout", "3s"), ("index.timeout", "1s")]).await;
    let stalled = Receiver::new().await;
    let gate = Gate::default();
    world
        .restart(&[(
            "webhooks.allow",
            &format!("['{}', '{}']", receiver.front.base, stalled.front.base),
        )])
        .await;
    stalled
        .front
        .always(|_| true, Fault::HoldBefore(gate.clone()));
    stalled.subscribe(&world.admin, "stalled", json!({})).await;
    receiver.subscribe(&world.admin, "sound", json!({})).await;
    world.admin.append("orders", 1).await.is(200);
    gate.reached().await;
    world.admin.append("orders", 2).await.is(200);
    let delivered = receiver.changes(2).await;
    assert_eq!(stalled.deliveries(), 0);
    world.restart(&[]).await;
    stalled.front.clear_rules();
    assert_eq!(stalled.changes(2).await, delivered);
}

#[tokio::test]
async fn an_address_must_be_allowed_when_it_is_set_and_when_it_is_used() {
    let (mut world, receiver) = world_with_receiver(&[]).await;
    let base = &receiver.front.base;
    for (url, saying) in [
        (
            format!("{base}/hooks"),
            "not under any in icefront's webhooks.allow",
        ),
        (format!("{base}/hook/%2e%2e/admin"), "no `.` or `..`"),
        (base.replace("//", "//user@"), "no user or password"),
        ("/hook".into(), "http:// or https://"),
    ] {
        world
            .admin
            .put("@/webhooks/hook", &json!({"url": url}))
            .await
            .refused(400, saying);
    }
    let unkept = json!({"url": format!("{base}/hook"), "after": "7-00000000"});
    world
        .admin
        .put("@/webhooks/hook", &unkept)
        .await
        .refused(410, "no longer has the cursor");
    receiver.subscribe(&world.admin, "hook", json!({})).await;
    world.restart(&[("webhooks.allow", "")]).await;
    world.admin.append("orders", 1).await.is(200);
    wait_for_error(&world.admin, "webhooks.allow").await;
    assert!(receiver.front.take().is_empty());
}

#[tokio::test]
async fn db_a_webhook_is_its_owners_and_waits_while_that_is_disabled() {
    let (world, receiver) = world_with_receiver(&[]).await;
    let owner = world.principal("owner", &[("viewer", SALES)]).await;
    let other = world.principal("other", &[]).await;
    let start = owner.changes("now").await.1;
    receiver
        .subscribe(&owner, "hook", json!({"on": SALES}))
        .await;
    let url = format!("{}/hook", receiver.front.base);
    other
        .put("@/webhooks/HOOK", &json!({"url": url}))
        .await
        .refused(409, "Someone else's");
    other
        .delete("@/webhooks/hook")
        .await
        .refused(404, "does not exist");
    assert_eq!(
        [state(&other).await, state(&world.admin).await["url"].take()],
        [Value::Null, receiver.front.base.clone().into()]
    );

    let disable = async |off: bool| {
        world
            .admin
            .send(
                "PATCH",
                "@/principals/owner",
                json!({"disabled": off}).to_string(),
            )
            .await
            .is(200)
    };
    disable(true).await;
    world.admin.append("orders", 1).await.is(200);
    wait_for_error(&world.admin, "owner is disabled").await;
    assert_eq!(receiver.deliveries(), 0);
    disable(false).await;
    assert_eq!(summarize(&receiver.changes(1).await), ["commit orders"]);

    assert_eq!(
        owner
            .put("@/webhooks/hook", &json!({"url": url, "after": start}))
            .await
            .is(200),
        json!({"secret": null})
    );
    eventually("it is delivered again, under the same secret", async || {
        receiver.deliveries() == 2
    })
    .await;
    assert!(
        world
            .run("webhook list")
            .await
            .exits(0)
            .output
            .contains("owner")
    );
    world.run("webhook remove hook").await.exits(0);
    assert!(
        world
            .run(&format!("webhook set own {url} --on main.sales"))
            .await
            .exits(0)
            .output
            .starts_with("secret: whsec_")
    );
    assert_eq!(
        world
            .index
            .column("SELECT webhook_id FROM webhook_progress")
            .await
            .len(),
        1
    );
}

#[tokio::test]
async fn an_id_outlasts_a_change_of_its_webhook_and_is_not_that_of_the_next_with_its_name() {
    let (world, receiver) = world_with_receiver(&[]).await;
    let admin = &world.admin;
    let request = json!({"url": format!("{}/hook", receiver.front.base)});
    receiver.subscribe(admin, "hook", json!({})).await;
    let first = admin.with(
        "x-icefront-object-id",
        state(admin).await["id"].as_str().unwrap(),
    );
    first.put("@/webhooks/hook", &request).await.is(200);
    first.delete("@/webhooks/hook").await.is(204);
    receiver.subscribe(admin, "hook", json!({})).await;
    first
        .put("@/webhooks/hook", &request)
        .await
        .refused(409, "has taken this name");
    first
        .delete("@/webhooks/hook")
        .await
        .refused(409, "has taken this name");
    assert!(
        state(admin).await["url"]
            .as_str()
            .unwrap()
            .ends_with("RECEIVERS-TOKEN")
    );
}

/// Returns a world in which Ann may read `orders` through her issuer's group `staff`, and `own` by
/// a grant of her own.
async fn world_with_group_grant() -> (World, Receiver) {
    let (world, receiver) = world_with_receiver(&[]).await;
    world.admin.create("own").await;
    world
        .admin
        .grant("group:corp:staff", "viewer", ORDERS)
        .await
        .is(204);
    world
        .admin
        .grant("user:corp:ann", "viewer", &["main", "sales", "own"])
        .await
        .is(204);
    (world, receiver)
}

#[tokio::test]
async fn a_newer_token_without_a_group_takes_it_from_its_users_webhook() {
    let (world, receiver) = world_with_group_grant().await;
    let now = now_ms() / 1000;
    receiver
        .subscribe(
            &user_until(&world, "ann", &["staff"], now - 9..now + 600),
            "hook",
            json!({}),
        )
        .await;
    world.admin.append("orders", 1).await.is(200);
    receiver.changes(1).await;

    user_until(&world, "ann", &[], now..now + 60)
        .get("@/me")
        .await
        .is(200);
    // An older token that is still in use does not bring the group back.
    user_until(&world, "ann", &["staff"], now - 5..now + 900)
        .get("@/me")
        .await
        .is(200);
    pause(300).await;
    world.admin.append("orders", 2).await.is(200);
    world.admin.append("own", 3).await.is(200);
    assert_eq!(
        summarize(&receiver.changes(2).await),
        ["commit orders", "commit own"]
    );
    assert!(
        !world
            .admin
            .get("@/access-events")
            .await
            .text
            .contains("follow_token")
    );
}

#[tokio::test]
async fn a_webhook_that_needs_lapsed_groups_waits_for_the_next_token_and_loses_nothing() {
    let (world, receiver) = world_with_group_grant().await;
    let now = now_ms() / 1000;
    let ann = user_until(&world, "ann", &["staff"], now..now + 3);
    receiver.subscribe(&ann, "hook", json!({})).await;
    // A request that waits ends with its token too.
    assert_eq!(
        ann.get("@/changes?after=now&wait=9").await.is(200)["changes"],
        json!([])
    );
    assert!(now_ms() / 1000 < now + 8, "the request outlasted its token");

    for (table, id) in [("own", 1), ("orders", 2), ("own", 3)] {
        world.admin.append(table, id).await.is(200);
    }
    wait_for_error(&world.admin, "only through its issuer's groups").await;
    assert_eq!(summarize(&receiver.changes(1).await), ["commit own"]);

    user_until(&world, "ann", &["staff"], now + 3..now + 600)
        .get("@/me")
        .await
        .is(200);
    assert_eq!(
        summarize(&receiver.changes(3).await),
        ["commit own", "commit orders", "commit own"]
    );
}

#[tokio::test]
async fn db_a_webhook_from_before_tokens_were_followed_waits_for_its_users_next_one() {
    let (mut world, receiver) = world_with_group_grant().await;
    let now = now_ms() / 1000;
    receiver
        .subscribe(
            &user_until(&world, "ann", &["staff"], now..now + 600),
            "hook",
            json!({}),
        )
        .await;
    world.gateway.kill();
    let stored: Value =
        serde_json::from_str(&world.index.column("SELECT owner FROM webhooks").await[0]).unwrap();
    let [id, workspace, name, groups] =
        ["id", "workspace", "name", "groups"].map(|key| &stored[key]);
    let as_released =
        format!(r#"{{"id":{id},"workspace":{workspace},"name":{name},"groups":{groups}}}"#);
    world
        .index
        .execute(&format!("UPDATE webhooks SET owner = '{as_released}'"))
        .await;
    world
        .index
        .execute("ALTER TABLE principals DROP COLUMN member_ends")
        .await;
    world
        .index
        .execute(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/crates/index/src/migrations/0011_access.sql"
        )))
        .await;
    world.restart(&[]).await;

    world.admin.append("orders", 1).await.is(200);
    wait_for_error(&world.admin, "only through its issuer's groups").await;
    assert_eq!(receiver.deliveries(), 0);
    user_until(&world, "ann", &["staff"], now..now + 600)
        .get("@/me")
        .await
        .is(200);
    assert_eq!(summarize(&receiver.changes(1).await), ["commit orders"]);
}
