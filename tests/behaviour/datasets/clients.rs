//! Ordinary requests of Flink, `pg_lake`, ClickHouse and others, in the shapes that their source gives them.

use crate::support::*;

fn staged_at(name: &str, location: &str) -> Value {
    with(
        table(name),
        &json!({"location": location, "stage-create": true}),
    )
}

#[tokio::test]
async fn flinks_catalog_options_are_left_out_of_a_new_table() {
    let world = World::new().await;
    let kept = json!({"catalog-name": "lake", "warehouse": "acme/main", "write.format.default": "parquet"});
    let options = json!({"uri": "http://evil.test", "credential": "id:hunter2", "header.X-Iceberg-Access-Delegation": "vended-credentials", "s3.endpoint": "x"});
    world
        .admin
        .post(
            "$",
            &with(table("t"), &json!({"properties": with(options, &kept)})),
        )
        .await
        .is(200);
    assert_eq!(world.only_upstream_table().await["properties"], kept);
    world
        .admin
        .post("$/t", &set_property("uri", "http://evil.test"))
        .await
        .refused(400, "steer");
}

#[tokio::test]
async fn a_stage_that_is_ended_without_a_uuid_is_found_by_its_name_and_files() {
    let world = World::new().await;
    let first = world.admin.stage("t").await;
    let _second = world.admin.stage("t").await;
    let mut commit = commit_staged(&first, 1);
    commit["updates"].as_array_mut().unwrap().retain(|update| {
        !["assign-uuid", "set-location"].contains(&update["action"].as_str().unwrap())
    });
    let other = world.principal("other", &[("editor", SALES)]).await;
    other
        .post("$/t", &commit)
        .await
        .refused(404, "No create of yours");

    world
        .admin
        .post("~/transactions/commit", &transaction(&[("t", commit)]))
        .await
        .is(204);
    let stored = world.only_upstream_table().await;
    assert_eq!(
        [&stored["table-uuid"], &stored["location"]],
        [
            &first["metadata"]["table-uuid"],
            &first["metadata"]["location"]
        ]
    );
    assert_eq!(snapshot_ids(&stored), [1]);
}

#[tokio::test]
async fn a_schema_whose_location_is_its_first_tables_takes_more_tables() {
    let world = World::new().await;
    let first = format!("file://{}/first/", world.dir.path().display());
    let tables = "~/namespaces/click/tables";
    world
        .admin
        .post(
            "~/namespaces",
            &json!({"namespace": ["click"], "properties": {"location": first}}),
        )
        .await
        .is(200);
    let created = world
        .admin
        .post(
            tables,
            &with(
                table("first"),
                &json!({"location": first, "stage-create": false}),
            ),
        )
        .await
        .is(200);
    // Its first snapshot has no requirements, and -1 for a parent.
    let mut commit = json!({"identifier": {"name": "first", "namespace": ["click"]}, "updates": append(&created, 1)["updates"]});
    commit["updates"][0]["snapshot"]["parent-snapshot-id"] = (-1).into();
    world
        .admin
        .post(&format!("{tables}/first"), &commit)
        .await
        .is(200);

    let second = world.admin.post(tables, &table("second")).await.is(200);
    assert!(
        !second["metadata"]["location"]
            .as_str()
            .unwrap()
            .starts_with(&first)
    );
    world
        .admin
        .post(
            tables,
            &with(
                table("inside"),
                &json!({"location": format!("{first}inside")}),
            ),
        )
        .await
        .refused(400, "overlaps");
}

#[tokio::test]
async fn a_staged_create_can_be_run_again_at_its_own_location_by_its_own_creator() {
    let world = World::new().await;
    let location = format!("file://{}/chosen", world.dir.path().display());
    let given_up = world
        .admin
        .post("$", &staged_at("t", &location))
        .await
        .is(200);
    world
        .admin
        .post("$", &staged_at("another", &location))
        .await
        .refused(400, "overlaps");
    let other = world.principal("other", &[("admin", SALES)]).await;
    other
        .post("$", &staged_at("t", &location))
        .await
        .refused(400, "overlaps");

    let again = world
        .admin
        .post("$", &staged_at("t", &location))
        .await
        .is(200);
    world
        .admin
        .post("$/t", &commit_staged(&given_up, 1))
        .await
        .is(404);
    world
        .admin
        .post("$/t", &commit_staged(&again, 2))
        .await
        .is(200);
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [2]);
    world.wait_until_settled().await;
}

#[tokio::test]
async fn format_1_metadata_with_only_a_schema_takes_a_new_column() {
    let world = World::new().await;
    let older = Fault::edit(|_, answer, _| {
        let Some(metadata) = answer["metadata"].as_object_mut() else {
            return;
        };
        let id = metadata.remove("current-schema-id").unwrap();
        let schemas = metadata.remove("schemas").unwrap();
        let current = schemas
            .as_array()
            .unwrap()
            .iter()
            .find(|schema| schema["schema-id"] == id)
            .unwrap();
        metadata.insert(
            "schema".into(),
            json!({"type": "struct", "fields": current["fields"]}),
        );
        metadata.extend(
            ["sort-orders", "snapshots", "properties"].map(|key| (key.to_owned(), Value::Null)),
        );
    });
    world
        .upstream_proxy
        .always(|request| request.path.contains("/tables"), older);
    world
        .admin
        .post(
            "$",
            &with(
                table("orders"),
                &json!({"properties": {"format-version": "1"}}),
            ),
        )
        .await
        .is(200);
    let mut wider = schema();
    wider["fields"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": 3, "name": "added", "type": "int", "required": false}));
    let updates = json!([{"action": "add-schema", "schema": wider}, {"action": "set-current-schema", "schema-id": -1}]);
    world
        .admin
        .post("$/orders", &commit_of(&updates))
        .await
        .is(200);
    let shown = world
        .admin
        .get("@/objects?on=main&on=sales&on=orders")
        .await
        .is(200);
    assert_eq!(each(&shown["columns"], "name"), ["id", "note", "added"]);
    world.run("census").await.exits(0);
}

#[tokio::test]
async fn trino_is_shown_a_location_that_leaves_the_choice_to_the_catalog() {
    let world = World::new().await;
    let trino = world
        .principal("trino", &[("editor", SALES)])
        .await
        .with("x-client-git-commit-short", "abc");
    assert_eq!(
        world.admin.get("~/namespaces/sales").await.is(200)["properties"],
        json!({})
    );
    let shown = trino.get("~/namespaces/sales").await.is(200);
    assert_eq!(
        shown["properties"],
        json!({"location": "icefront://default"})
    );
    let is_local = |answer: &Value| {
        answer["metadata"]["location"]
            .as_str()
            .unwrap()
            .starts_with("file://")
    };

    let staged = trino
        .post("$", &staged_at("t", "icefront://default/t-1f"))
        .await
        .is(200);
    assert!(is_local(&staged));
    trino.post("$/t", &commit_staged(&staged, 1)).await.is(200);
    assert_eq!(
        world.only_upstream_table().await["location"],
        staged["metadata"]["location"]
    );

    let placed = with(view("v"), &json!({"location": "icefront://default/v-2e"}));
    let created = trino
        .post("~/namespaces/sales/views", &placed)
        .await
        .is(200);
    assert!(is_local(&created));
    let moving =
        commit_of(&json!([{"action": "set-location", "location": "icefront://default/v-3d"}]));
    let replaced = trino
        .post("~/namespaces/sales/views/v", &moving)
        .await
        .is(200);
    assert_eq!(
        replaced["metadata"]["location"],
        created["metadata"]["location"]
    );

    let copied = json!({"namespace": ["copy"], "properties": shown["properties"]});
    world
        .admin
        .post("~/namespaces", &copied)
        .await
        .refused(400, "give the schema no location");
}
