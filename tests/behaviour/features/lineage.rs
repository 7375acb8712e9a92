//! Lineage: which datasets were made from which.

use crate::support::*;

/// The edges around a table of `sales`, as `from>to`.
async fn edges(client: &Client, name: &str, depth: u32) -> Vec<String> {
    let graph = client
        .get(&format!(
            "@/lineage?on=main&on=sales&on={name}&depth={depth}"
        ))
        .await
        .is(200);
    let nodes = graph["nodes"].as_array().unwrap();
    let name = |id: &Value| {
        let names = nodes.iter().find(|node| node["id"] == *id).unwrap()["on"]
            .as_array()
            .unwrap();
        names.last().unwrap().as_str().unwrap()
    };
    let mut edges: Vec<_> = graph["edges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edge| format!("{}>{}", name(&edge["from"]), name(&edge["to"])))
        .collect();
    edges.sort();
    edges
}

async fn with_tables(names: &[&str]) -> World {
    let world = World::new().await;
    for name in names {
        world.admin.create(name).await;
    }
    world
}

/// Commits snapshot `id` to `to` under an operation that declares `from`.
async fn derive(world: &World, from: &str, to: &str, id: i64) {
    world
        .run(&format!(
            "operation open main.sales.{to} --input {from} --id job{id}"
        ))
        .await
        .exits(0);
    world.admin.append(to, id).await.is(200);
    world
        .admin
        .post(&format!("@/operations/job{id}/close"), &json!({}))
        .await
        .is(200);
}

#[tokio::test]
async fn db_declared_inputs_make_edges_that_survive_renames() {
    let world = with_tables(&["raw", "clean", "report", "untouched"]).await;
    let admin = &world.admin;
    world
        .run("connection create crm postgresql db")
        .await
        .exits(0);
    derive(&world, "connection/crm", "raw", 1).await;
    derive(&world, "main.sales.raw", "clean", 2).await;
    derive(&world, "main.sales.clean", "report", 3).await;
    derive(&world, "main.sales.clean", "report", 4).await;
    // Neither a refused commit nor one that adds no data makes an edge.
    world
        .run("operation open main.sales.untouched --input main.sales.raw")
        .await
        .exits(0);
    admin
        .post("$/untouched", &set_property("a", "b"))
        .await
        .is(200);
    let mut stale = append(&admin.load("untouched").await, 5);
    stale["requirements"][1]["snapshot-id"] = 99.into();
    admin.post("$/untouched", &stale).await.is(409);
    admin.rename("clean", "tidy").await.is(204);

    assert_eq!(
        edges(admin, "raw", 3).await,
        ["connection/crm>raw", "raw>tidy", "tidy>report"]
    );
    assert_eq!(edges(admin, "report", 1).await, ["tidy>report"]);
    let edge = world
        .run("lineage main.sales.report --depth 1 --json")
        .await
        .exits(0)
        .json()["edges"][0]
        .take();
    assert_eq!(
        [&edge["operations"], &edge["last_operation_id"]],
        [&json!(2), &json!("job4")]
    );
    assert!(
        world
            .run("lineage main.sales.report")
            .await
            .exits(0)
            .output
            .contains("connection/crm")
    );
    admin
        .post(
            "@/operations",
            &json!({"targets": [ORDERS], "inputs": [SALES]}),
        )
        .await
        .refused(400, "not schema main.sales");

    derive(&world, "main.sales.report", "raw", 6).await;
    assert_eq!(
        edges(admin, "tidy", 10).await.len(),
        4,
        "a cycle is walked once"
    );
}

#[tokio::test]
async fn db_a_load_counts_toward_the_later_commits_of_whoever_made_it() {
    let world = with_tables(&["raw", "staging", "mart", "planted"]).await;
    let job = world.admin.with("x-carbon-operation-id", "nightly");
    let meddler = world.principal("meddler", &[("viewer", SALES)]).await;
    meddler
        .with("x-carbon-operation-id", "nightly")
        .load("planted")
        .await;
    job.load("raw").await;
    job.append("staging", 1).await.is(200);
    pause(5).await;
    job.append("mart", 2).await.is(200);

    assert_eq!(
        edges(&world.admin, "mart", 3).await,
        ["raw>mart", "raw>staging", "staging>mart"]
    );
}

#[tokio::test]
async fn db_lineage_shows_only_what_the_caller_may_see() {
    let world = with_tables(&["a", "hidden", "c", "d"]).await;
    for (id, (from, to)) in (1..).zip([("a", "hidden"), ("hidden", "c"), ("c", "d")]) {
        derive(&world, &format!("main.sales.{from}"), to, id).await;
    }
    let [a, c, d] = ["a", "c", "d"].map(|name| ["main", "sales", name]);
    let user = world
        .principal("user", &[("viewer", &a), ("viewer", &c), ("BROWSE", &d)])
        .await;

    assert_eq!(edges(&user, "c", 5).await, ["c>d"]);
    let graph = user.get("@/lineage?on=main&on=sales&on=c").await.is(200);
    assert_eq!(
        (
            graph["nodes"].as_array().unwrap().len(),
            &graph["edges"][0]["last_operation_id"]
        ),
        (2, &Value::Null)
    );
    world.admin.delete("$/d").await.is(204);
    assert_eq!(edges(&world.admin, "c", 1).await, ["hidden>c"]);
}

fn named(names: &[&str]) -> Value {
    let dataset =
        |name| json!({"namespace": "duckdb://:memory:", "name": format!("lake.sales.{name}")});
    names.iter().map(dataset).collect()
}

async fn report(client: &Client, kind: &str, run: &str, inputs: Value, outputs: Value) -> Value {
    let event = json!({"eventType": kind, "run": {"runId": run, "facets": {}}, "job": {}, "inputs": inputs, "outputs": outputs});
    client
        .post("@/openlineage?alias=lake&warehouse=acme/main", &event)
        .await
        .is(200)
}

#[tokio::test]
async fn db_a_reported_run_gives_edges_once_it_is_complete_and_they_survive_a_rename() {
    let world = with_tables(&["orders", "daily", "failed"]).await;
    let admin = &world.admin;
    report(admin, "START", "r1", named(&["orders"]), named(&["daily"])).await;
    report(admin, "FAIL", "r2", named(&["orders"]), named(&["failed"])).await;
    assert!(edges(admin, "orders", 3).await.is_empty());

    for _resent in 0..2 {
        report(admin, "COMPLETE", "r1", json!([]), json!([])).await;
    }
    admin.rename("daily", "weekly").await.is(204);
    for name in ["orders", "weekly"] {
        assert_eq!(edges(admin, name, 3).await, ["orders>weekly"]);
    }
    derive(&world, "main.sales.orders", "weekly", 1).await;
    report(
        admin,
        "COMPLETE",
        "r3",
        named(&["orders"]),
        named(&["weekly"]),
    )
    .await;
    let edge = &admin
        .get("@/lineage?on=main&on=sales&on=orders")
        .await
        .is(200)["edges"][0];
    assert_eq!(
        [
            &edge["operations"],
            &edge["last_operation_id"],
            &edge["is_reported"]
        ],
        [&json!(3), &json!("r3"), &json!(true)]
    );
}

#[tokio::test]
async fn a_reported_dataset_is_found_by_location_or_server_and_only_if_the_caller_may_use_it() {
    let world = with_tables(&["orders", "wages", "daily"]).await;
    let admin = &world.admin;
    world
        .run("connection create crm postgresql crm.test:5432/crm")
        .await
        .exits(0);
    let daily = ["main", "sales", "daily"];
    let grants = [
        ("viewer", ORDERS),
        ("editor", &daily[..]),
        ("viewer", &["connection/crm"][..]),
        ("BROWSE", SALES),
    ];
    let job = world.principal("job", &grants).await;
    let stored = async |name| {
        let location = admin.load(name).await["metadata"]["location"]
            .as_str()
            .unwrap()
            .to_owned();
        json!({"namespace": "file", "name": location.trim_start_matches("file:").replace("///", "/")})
    };

    let inputs = json!([
        stored("orders").await,
        stored("wages").await,
        {"namespace": "postgres://crm.test:5432", "name": "crm.public.people"},
        {"namespace": "postgres://crm.test:5432", "name": "other.public.people"},
        {"namespace": "s3://elsewhere", "name": "main.sales.orders"},
    ]);
    let taken = report(
        &job,
        "COMPLETE",
        "r",
        inputs,
        named(&["daily", "orders", "none"]),
    )
    .await;
    assert_eq!(taken, json!({"matched": 3, "passed_over": 5}));
    // Another's event is of another run, whatever its id.
    report(admin, "COMPLETE", "r", named(&["wages"]), json!([])).await;
    assert_eq!(
        edges(admin, "daily", 3).await,
        ["connection/crm>daily", "orders>daily"]
    );
    assert_eq!(
        admin
            .metric("icefront_openlineage_datasets_total{result=\"passed_over\"}")
            .await,
        5
    );

    admin
        .post("@/openlineage", &json!({"run": {"runId": "a b"}}))
        .await
        .refused(400, "runId");
    let of_no_run = json!({"inputs": named(&["orders"])});
    let taken = admin.post("@/openlineage", &of_no_run).await.is(200);
    assert_eq!(taken, json!({"matched": 0, "passed_over": 1}));
    for warehouse in ["other/main", "acme/none", "acme/main@none"] {
        admin
            .post(
                &format!("@/openlineage?warehouse={warehouse}"),
                &json!({"run": {"runId": "r"}}),
            )
            .await
            .is(404);
    }
}
