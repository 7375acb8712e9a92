//! Locations and properties that a change may not have, whoever sends it.

use crate::support::*;

fn moving_to(location: &str) -> Value {
    commit_of(&json!([{"action": "set-location", "location": location}]))
}

#[tokio::test]
async fn choosing_a_location_takes_a_privilege_unless_the_schema_has_set_one_aside() {
    let (world, orders) = World::with_orders(&[]).await;
    let editor = world
        .principal("editor", &[("editor", MAIN), ("MANAGE", MAIN)])
        .await;
    let own = orders["metadata"]["location"].as_str().unwrap();
    let area = format!("file://{}/area", world.dir.path().display());
    editor
        .post("$", &table_with_location("t", &format!("{area}/t")))
        .await
        .refused(
            403,
            "TABLE_REGISTER on schema main.sales, which it takes to choose the location",
        );
    editor
        .post("$/orders", &moving_to(&area))
        .await
        .refused(403, "TABLE_REGISTER");
    editor
        .post(
            "$/orders",
            &set_property("write.object-storage.path", &format!("{own}2")),
        )
        .await
        .refused(403, "TABLE_REGISTER");
    editor
        .post(
            "$/orders",
            &set_property("write.data.path", &format!("{own}/../other")),
        )
        .await
        .refused(400, "`..`");
    editor
        .post(
            "$/orders",
            &set_property("write.data.path", &format!("{own}/%2e%2e/other")),
        )
        .await
        .refused(400, "without %");
    editor
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"location": area}}),
        )
        .await
        .refused(403, "TABLE_REGISTER");
    assert!(world.upstream_proxy.take().is_empty());
    editor.post("$/orders", &moving_to(own)).await.is(200);
    editor
        .post(
            "$/orders",
            &set_property("write.data.path", &format!("{own}/data2")),
        )
        .await
        .is(200);

    world
        .admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"location": area}}),
        )
        .await
        .is(200);
    editor
        .post("$", &table_with_location("whole", &area))
        .await
        .refused(403, "TABLE_REGISTER");
    editor
        .post("$", &table_with_location("t", &format!("{area}/t")))
        .await
        .is(200);
    assert!(
        editor.create("unchosen").await["metadata"]["location"]
            .as_str()
            .unwrap()
            .starts_with(&format!("{area}/"))
    );
}

#[tokio::test]
async fn no_location_overlaps_another_in_any_state_or_workspace() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let root = format!("file://{}/chosen", world.dir.path().display());
    admin
        .post("$", &table_with_location("live", &format!("{root}/live/t")))
        .await
        .is(200);
    admin
        .post(
            "$",
            &with(
                table_with_location("staged", &format!("{root}/staged/t")),
                &json!({"stage-create": true}),
            ),
        )
        .await
        .is(200);
    admin
        .post(
            "$",
            &table_with_location("dropped", &format!("{root}/dropped/t")),
        )
        .await
        .is(200);
    admin.delete("$/dropped").await.is(204);
    admin
        .post(
            "$/orders",
            &set_property("write.data.path", &format!("{root}/extra/t")),
        )
        .await
        .is(200);
    let rival = world.other_workspace("rival").await;
    for taken in ["live", "staged", "dropped", "extra"] {
        for location in [
            format!("{root}/{taken}"),
            format!("{root}/{taken}/t/inside"),
            format!("{}/{taken}/t/", root.replace("://", ":")),
        ] {
            rival
                .post(
                    "~/namespaces/default/tables",
                    &table_with_location("t", &location),
                )
                .await
                .refused(400, "overlaps");
        }
    }
    admin
        .post("$/orders", &moving_to(&format!("{root}/live/t/x")))
        .await
        .refused(400, "overlaps");
    let mut foreign = append(&admin.load("orders").await, 1);
    foreign["updates"][0]["snapshot"]["manifest-list"] =
        format!("{root}/live/t/metadata/m.avro").into();
    admin
        .post("$/orders", &foreign)
        .await
        .refused(400, "another dataset's");

    // A commit that the upstream refuses keeps no claim.
    world.upstream_proxy.once(
        ProxiedRequest::is_commit,
        Fault::refusal(409, "CommitFailedException", "no"),
    );
    admin
        .post("$/orders", &moving_to(&format!("{root}/live/t2")))
        .await
        .is(409);
    rival
        .post(
            "~/namespaces/default/tables",
            &table_with_location("t", &format!("{root}/live/t2")),
        )
        .await
        .is(200);
}

#[tokio::test]
async fn a_registered_file_cannot_point_at_another_tables_storage() {
    let (world, orders) = World::with_orders(&[]).await;
    let own = world.admin.create("own").await;
    let forged = world.dir.path().join("forged.metadata.json");
    for forgery in [
        json!({"location": orders["metadata"]["location"]}),
        json!({"location": "file:///nowhere", "properties": {"s3.endpoint": "x"}}),
    ] {
        std::fs::write(&forged, with(own["metadata"].clone(), &forgery).to_string()).unwrap();
        for (name, overwrite) in [("thief", false), ("own", true)] {
            let request = json!({"name": name, "metadata-location": format!("file://{}", forged.display()), "overwrite": overwrite});
            let reply = world
                .admin
                .post("~/namespaces/sales/register", &request)
                .await;
            assert!(
                reply.status == 400
                    && (reply.text.contains("overlaps") || reply.text.contains("steer")),
                "{}",
                reply.text
            );
        }
    }
    assert_eq!(world.admin.tables().await, ["orders", "own"]);
    assert_eq!(
        world.admin.load("own").await["metadata-location"],
        own["metadata-location"]
    );
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .filter(|request| request.is_delete())
            .all(|request| request.path.ends_with("purgeRequested=false"))
    );
    world.wait_until_settled().await;
}

#[tokio::test]
async fn a_refused_overwrite_does_not_roll_back_a_commit_that_was_in_flight() {
    let (world, orders) = World::with_orders(&[]).await;
    let gate = crate::support::proxy::Gate::default();
    let forged = world.dir.path().join("forged.metadata.json");
    std::fs::write(
        &forged,
        with(
            orders["metadata"].clone(),
            &json!({"properties": {"s3.endpoint": "x"}}),
        )
        .to_string(),
    )
    .unwrap();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    let overwrite = async {
        gate.reached().await;
        let request = json!({"name": "orders", "metadata-location": format!("file://{}", forged.display()), "overwrite": true});
        let release = async {
            pause(800).await;
            assert!(
                world
                    .upstream_proxy
                    .take()
                    .iter()
                    .all(|request| !request.path.ends_with("/register"))
            );
            gate.open();
        };
        tokio::join!(
            world.admin.post("~/namespaces/sales/register", &request),
            release
        )
        .0
        .refused(400, "steer");
    };
    tokio::join!(world.admin.append("orders", 1), overwrite)
        .0
        .is(200);
    assert_eq!(
        snapshot_ids(&world.admin.load("orders").await["metadata"]),
        [1]
    );
}

#[tokio::test]
async fn properties_that_steer_other_readers_clients_are_refused() {
    let (world, _) = World::with_orders(&[]).await;
    for key in [
        "s3.signer.uri",
        "S3.Endpoint",
        "py-io-impl",
        "client.refresh-credentials-endpoint",
        "write.py-location-provider.impl",
    ] {
        world
            .admin
            .post("$/orders", &set_property(key, "x"))
            .await
            .refused(400, "catalog settings instead");
        world
            .admin
            .post("$", &with(table("t"), &json!({"properties": {key: "x"}})))
            .await
            .refused(400, key);
    }
    assert!(world.upstream_proxy.take().is_empty());
    world
        .admin
        .post("$/orders", &set_property("client.name", "Acme"))
        .await
        .is(200);
}

#[tokio::test]
async fn a_column_that_an_old_sort_order_uses_cannot_be_dropped() {
    let (mut world, _) = World::with_orders(&[]).await;
    for (id, fields) in [
        (
            1,
            json!([{"source-id": 2, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}]),
        ),
        (0, json!([])),
    ] {
        let order = json!([{"action": "add-sort-order", "sort-order": {"order-id": id, "fields": fields}}, {"action": "set-default-sort-order", "sort-order-id": -1}]);
        world
            .admin
            .post("$/orders", &commit_of(&order))
            .await
            .is(200);
    }
    let keeping = |field: usize| {
        let schema =
            json!({"type": "struct", "schema-id": 5, "fields": [schema()["fields"][field]]});
        commit_of(
            &json!([{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}]),
        )
    };
    world.admin.post("$/orders", &keeping(0)).await.refused(
        400,
        "Column note of sales.orders cannot be dropped, because sort order 1 uses it",
    );
    world.admin.post("$/orders", &keeping(1)).await.is(200);
    world
        .restart(&[("commits.orphan_sort_orders", "warn")])
        .await;
    world.admin.post("$/orders", &keeping(0)).await.is(200);
    eventually("it warns", async || {
        world
            .gateway
            .log()
            .contains("allowing an orphan sort order")
    })
    .await;
}

#[tokio::test]
async fn no_spelling_of_another_tables_file_passes_for_a_tables_own() {
    let (world, orders) = World::with_orders(&[]).await;
    let theirs = world.admin.create("theirs").await["metadata"]["location"]
        .as_str()
        .unwrap()
        .to_owned();
    let (parent, last) = theirs.rsplit_once('/').unwrap();
    let own = orders["metadata"]["location"].as_str().unwrap();
    let naming = |file: &str| {
        let mut commit = append(&orders, 1);
        commit["updates"][0]["snapshot"]["manifest-list"] = file.into();
        commit
    };
    for file in [
        format!("{theirs}//metadata/f"),
        format!("{parent}//{last}/f"),
        format!("{parent}%2F{last}/f"),
        format!("{parent}\\{last}\\f"),
        format!("{theirs}?/f"),
        format!("{theirs}/{}", "f".repeat(3000)),
        format!("{own}/%2e%2e/{last}/f"),
    ] {
        world
            .admin
            .post("$/orders", &naming(&file))
            .await
            .refused(400, "may be another dataset's");
    }
    world
        .admin
        .post("$/orders", &naming(&format!("{own}//metadata/f")))
        .await
        .is(200);
}
