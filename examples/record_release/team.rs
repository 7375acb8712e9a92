//! A third workspace, with groups, rules, tags, a webhook and a table that has been rebuilt.

use crate::recorder::Recorder;
use crate::support::{ORDERS, SALES, World, commit_staged, json, now_ms};

/// The webhook watches a table that never changes, so nothing is sent here.
const HOOK: &str = "https://hooks.invalid/team";

pub async fn make(world: &World, recorder: &mut Recorder) {
    let admin = world.other_workspace("team").await;
    recorder.notes["logins"]["team"] = admin.credentials.clone();
    let keeping = json!({"namespace": ["sales"], "properties": {"icefront.rebuilds": "keep"}});
    admin.post("~/namespaces", &keeping).await.is(200);
    for name in ["analyst", "guest"] {
        recorder.notes["logins"][name] = admin
            .post("@/principals", &json!({"name": name}))
            .await
            .is(201);
    }
    admin.group("analysts", &["analyst"]).await.is(200);

    let day1 = admin.labelled("day1");
    day1.post("$/orders", &commit_staged(&day1.stage("orders").await, 1))
        .await
        .is(200);
    admin
        .grant("group:analysts", "viewer", ORDERS)
        .await
        .is(204);
    admin
        .grant_until("guest", "viewer", SALES, now_ms() + 3_600_000)
        .await
        .is(204);
    admin.tag(ORDERS, "", "tier=gold").await.is(204);
    let day2 = admin.labelled("day2");
    day2.post(
        "$/orders_tmp",
        &commit_staged(&day2.stage("orders_tmp").await, 2),
    )
    .await
    .is(200);
    day2.rename("orders", "orders_backup").await.is(204);
    day2.rename("orders_tmp", "orders").await.is(204);
    day2.delete("$/orders_backup").await.is(204);

    admin.create("purged").await;
    admin.delete("$/purged?purgeRequested=true").await.is(204);
    let events = ["main", "sales", "events"];
    admin.create("events").await;
    admin.tag(&events, "id", "pii=identifier").await.is(204);
    admin
        .rule(
            "append-only",
            &events,
            json!({"except": ["group:analysts"]}),
        )
        .await;
    admin
        .rule(
            "expect",
            &events,
            json!({"check": "between", "column": "id", "min": 1, "mode": "warn"}),
        )
        .await;
    admin
        .put("@/webhooks/hook", &json!({"url": HOOK, "on": events}))
        .await
        .is(200);

    let paths = [
        "@/groups",
        "@/grants?on=main&on=sales&on=orders",
        "@/history?on=main&on=sales&on=orders",
        "@/policy",
        "@/rules?below=true",
        "@/tags?below=true",
        "$/events",
    ];
    recorder.record_answers(&admin, &paths).await;
}
