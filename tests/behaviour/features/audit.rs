//! Access events say what was asked and what came of it, and no more.

use crate::support::*;

/// Waits for `count` events with changes, and returns them oldest first, each as `action outcome
/// effect: changes`.
async fn changes(client: &Client, query: &str, count: usize) -> Vec<String> {
    let mut lines = Vec::new();
    eventually("the events are stored", async || {
        let answer = client
            .get(&format!("@/access-events?limit=1000&{query}"))
            .await
            .is(200);
        let events = answer["events"].as_array().unwrap().iter().rev();
        lines = events
            .filter(|event| event["changes"] != json!([]))
            .map(line)
            .collect();
        // A create is stored as of unknown effect, until its outcome follows.
        lines.len() >= count
            && lines
                .iter()
                .all(|line| !line.starts_with("create_table allowed unknown"))
    })
    .await;
    lines
}

fn line(event: &Value) -> String {
    let words = |value: &Value, keys: &[&str]| {
        keys.iter()
            .filter_map(|key| value[key].as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let changes = event["changes"].as_array().unwrap().iter();
    let changes: Vec<_> = changes
        .map(|one| words(one, &["what", "privilege", "principal", "old", "new"]))
        .collect();
    format!(
        "{}: {}",
        words(event, &["action", "outcome", "effect"]),
        changes.join(", ")
    )
}

#[tokio::test]
async fn db_an_event_says_what_was_asked_and_whether_it_took_effect() {
    let (world, _) = World::with_orders(&[]).await;
    let boss = world.principal("boss", &[("admin", SALES)]).await;
    let viewer = world.principal("viewer", &[("viewer", SALES)]).await;
    boss.grant("viewer", "editor", SALES).await.is(204);
    boss.grant("viewer", "editor", SALES).await.is(204);
    boss.grant("nobody", "editor", SALES).await.is(404);
    boss.revoke("viewer", "editor", SALES).await.is(204);
    boss.rename("orders", "sold").await.is(204);
    let owner = json!({"on": ["main", "sales", "sold"], "owner": "boss"});
    boss.send("PATCH", "@/objects", owner.to_string())
        .await
        .is(204);
    boss.delete("$/sold").await.is(204);
    boss.post(
        &format!("@/dropped/{}/undrop", boss.dropped_id().await),
        &json!({}),
    )
    .await
    .is(200);
    world
        .upstream_proxy
        .rule(|request| (request.method == "POST").then_some(Fault::StatusBefore(400)));
    boss.post("$", &table("refused")).await.is(400);
    viewer.grant("viewer", "admin", SALES).await.is(403);

    assert_eq!(
        changes(&world.admin, "principal=boss", 9).await,
        [
            "grant allowed done: grant editor viewer",
            "grant allowed unchanged: grant editor viewer",
            "grant allowed refused: grant editor nobody",
            "revoke allowed done: revoke editor viewer",
            "rename_table allowed done: rename main.sales.orders main.sales.sold",
            "update_object allowed done: set_owner admin boss",
            "drop_table allowed done: drop main.sales.sold",
            "undrop allowed done: undrop main.sales.sold",
            "create_table allowed refused: create main.sales.refused",
        ]
    );
    assert_eq!(
        changes(&world.admin, "outcome=denied", 1).await,
        ["grant denied refused: grant admin viewer"]
    );
    assert_eq!(changes(&world.admin, "effect=unchanged", 1).await.len(), 1);
}

#[tokio::test]
async fn an_operators_commands_are_in_the_audit_and_no_secret_is() {
    let world = World::new().await;
    let secret = world
        .run("workspace admin acme --json")
        .await
        .exits(0)
        .json()["client_secret"]
        .take();
    let all = changes(&world.admin, "principal=icefront:operator", 5).await;
    assert_eq!(
        all,
        [
            "create_workspace allowed done: create acme",
            "create_workspace allowed done: create main",
            "create_workspace allowed done: create main.default",
            "appoint_admin allowed done: create admin, grant admin admin",
            "appoint_admin allowed done: new_secret admin",
        ]
    );
    assert!(
        !world
            .run("events --all --json")
            .await
            .exits(0)
            .output
            .contains(secret.as_str().unwrap())
    );
}

#[tokio::test]
async fn db_events_are_found_by_time_and_below_an_object_and_all_are_exported() {
    let (world, _) = World::with_orders(&[("limits.refusals_per_second", "100000")]).await;
    let user = world.principal("user", &[("editor", SALES)]).await;
    user.create("gone").await;
    user.delete("$/gone?purgeRequested=true").await.is(204);
    user.get("~/namespaces/default/tables/elsewhere")
        .await
        .is(404);
    pause(5).await;
    let between = humantime::format_rfc3339_millis(std::time::SystemTime::now());
    for n in 0..1100 {
        user.get(&format!("$/missing{n}")).await.is(404);
    }
    let listed = async |arguments: &str| {
        let ran = world
            .run(&format!("events {arguments} --principal user --all --json"))
            .await;
        ran.exits(0).json()["events"].as_array().unwrap().clone()
    };
    eventually("all are stored", async || {
        listed(&format!("--since {between}")).await.len() == 1100
    })
    .await;
    assert_eq!(
        listed("main.sales --below --outcome missing --since 1h")
            .await
            .len(),
        1100
    );
    assert_eq!(
        listed("main --below --outcome missing --since 2020-01-01")
            .await
            .len(),
        1101
    );
    assert_eq!(listed("main.sales --outcome missing").await.len(), 0);
    let earlier = listed(&format!("main.sales --below --until {between}")).await;
    assert!(
        earlier
            .iter()
            .map(line)
            .any(|line| line.ends_with("done: delete main.sales.gone")),
        "{earlier:?}"
    );
    assert!(earlier.iter().all(|event| event["outcome"] == "allowed"));
    assert!(
        world
            .run("events --since yesterday")
            .await
            .exits(2)
            .errors
            .contains("not a time")
    );
    world
        .admin
        .get("@/access-events?until=soon")
        .await
        .refused(400, "not a time");
}

#[tokio::test]
async fn db_a_moved_table_brings_its_earlier_events_to_its_new_schema() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    world.principal("ann", &[("viewer", ORDERS)]).await;
    let elsewhere = json!({"namespace": ["default"], "name": "orders"});
    let rename = json!({"source": ident("orders"), "destination": elsewhere});
    admin.post("~/tables/rename", &rename).await.is(204);

    for filter in ["", "&principal=admin&effect=done"] {
        let all = changes(admin, &format!("on=main&on=default&below=true{filter}"), 3).await;
        let grants = all.iter().filter(|line| line.ends_with("grant viewer ann"));
        assert_eq!(grants.count(), 1, "{all:?}");
    }
}

#[tokio::test]
async fn a_schemas_manager_is_not_told_the_names_in_another() {
    let (world, _) = World::with_orders(&[]).await;
    let boss = world.principal("boss", &[("admin", SALES)]).await;
    let admin = &world.admin;
    let secret = json!({"namespace": ["default"], "name": "secret"});
    admin
        .post(
            "~/tables/rename",
            &json!({"source": ident("orders"), "destination": secret}),
        )
        .await
        .is(204);
    admin
        .post(
            "~/tables/rename",
            &json!({"source": secret, "destination": ident("back")}),
        )
        .await
        .is(204);

    let all = changes(&boss, "on=main&on=sales&below=true", 5).await;
    assert_eq!(
        all[3..],
        [
            "rename_table allowed done: rename main.sales.orders",
            "rename_table allowed done: rename main.sales.back"
        ]
    );
    assert!(
        changes(admin, "on=main&on=sales&below=true", 5).await[4].contains("main.default.secret")
    );
}

#[tokio::test]
async fn a_resend_a_hidden_drop_an_idle_policy_and_the_end_of_retention_are_told_apart() {
    let (world, created) = World::with_orders(&[("retention.undrop", "1ms")]).await;
    let commit = append(&created, 1);
    let user = world.principal("user", &[("editor", SALES)]).await;
    user.post("$/orders", &commit).await.is(200);
    world.admin.revoke("user", "editor", SALES).await.is(204);
    user.post("$/orders", &commit).await.is(200);
    user.drop_object(&["main", "sales", "orders"]).await.is(404);
    world
        .admin
        .post("@/policy/apply", &json!({"grants": []}))
        .await
        .is(200);
    world.admin.delete("$/orders").await.is(204);

    assert_eq!(
        changes(&world.admin, "principal=user", 2).await,
        [
            "update_table hidden unchanged: resend",
            "drop_object hidden refused: drop"
        ]
    );
    assert_eq!(
        changes(&world.admin, "principal=admin&effect=unchanged", 1).await,
        ["apply_policy allowed unchanged: update policy"]
    );
    assert_eq!(
        changes(
            &world.admin,
            "principal=icefront:operator&on=main&on=sales&below=true",
            1
        )
        .await,
        ["retention allowed done: delete main.sales.orders"]
    );
}

#[tokio::test]
async fn db_a_replica_that_is_killed_just_after_a_change_has_audited_it() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.principal("ann", &[]).await;
    world.admin.create("old").await;
    world.admin.delete("$/old").await.is(204);
    let undrop = format!("@/dropped/{}/undrop", world.admin.dropped_id().await);
    let grant = json!({"principal": "ann", "privilege": "viewer", "on": ORDERS});
    for (verb, path, body, audited) in [
        (
            "POST",
            "@/grants",
            grant.clone(),
            r#""what":"grant","principal":"ann""#,
        ),
        (
            "DELETE",
            "@/grants",
            grant,
            r#""what":"revoke","principal":"ann""#,
        ),
        ("POST", &undrop, json!({}), r#""what":"undrop""#),
        (
            "PATCH",
            "@/objects",
            json!({"on": ORDERS, "comment": "Daily"}),
            r#""new":"comment""#,
        ),
    ] {
        assert!(
            world.admin.send(verb, path, body.to_string()).await.status < 300,
            "{audited}"
        );
        world.restart(&[]).await;
        let stored = format!("SELECT effect FROM access_events WHERE changes LIKE '%{audited}%'");
        assert_eq!(world.index.column(&stored).await, ["done"], "{audited}");
    }
}

#[tokio::test]
async fn db_a_change_whose_audit_entry_cannot_be_stored_is_not_made() {
    let (world, _) = World::with_orders(&[]).await;
    let ann = world.principal("ann", &[]).await;
    world
        .index
        .execute("ALTER TABLE access_events RENAME TO away")
        .await;
    world.admin.grant("ann", "viewer", ORDERS).await.is(503);
    ann.get("$/orders").await.is(404);
}

#[tokio::test]
async fn db_every_decision_becomes_an_access_event() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("wages").await;
    let user = world.principal("user", &[("viewer", ORDERS)]).await;
    for _ in 0..20 {
        user.load("orders").await;
    }
    user.with("x-request-id", "req-1")
        .with("x-carbon-operation-id", "job-1")
        .delete("$/orders")
        .await
        .is(403);
    user.get("$/wages").await.is(404);
    user.get("$/a%00b").await.is(404);

    let mut events = Vec::new();
    eventually("the events are stored", async || {
        events = world
            .admin
            .get("@/access-events?principal=user")
            .await
            .is(200)["events"]
            .as_array()
            .unwrap()
            .clone();
        events
            .iter()
            .map(|event| event["count"].as_u64().unwrap())
            .sum::<u64>()
            == 23
    })
    .await;
    let with_outcome = |outcome: &str| {
        events
            .iter()
            .filter(|event| event["outcome"] == outcome)
            .collect::<Vec<_>>()
    };
    assert!(
        with_outcome("allowed").len() < 20,
        "equal reads share a row"
    );
    assert_eq!(
        with_outcome("hidden")[0]["object"],
        json!(["main", "sales", "wages"])
    );
    assert_eq!(
        with_outcome("missing")[0]["object"],
        json!(["main", "sales", "a\0b"])
    );
    let denied = with_outcome("denied")[0];
    assert_eq!(
        ["action", "privilege", "request_id", "operation_id"].map(|key| &denied[key]),
        ["drop_table", "TABLE_DROP", "req-1", "job-1"]
    );
}
