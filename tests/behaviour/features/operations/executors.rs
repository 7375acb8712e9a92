//! A shared engine reads only for the opener of a running operation, on every route.

use crate::support::vending::STORE;
use crate::support::*;

const WAGES: &[&str] = &["main", "sales", "wages"];
const COPY: &[&str] = &["main", "sales", "copy"];
const WHAT_TO_DO: &str = "spark reads only under an open operation";

/// A world in which `spark` may edit all of `main.sales`. `analyst` may read `orders` there and
/// create tables, and may not see `wages`.
struct Fixture {
    world: World,
    spark: Client,
    analyst: Client,
}

async fn fixture_in(world: World) -> Fixture {
    world.admin.create("orders").await;
    world.admin.create("wages").await;
    let login = world
        .admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    world.admin.grant("spark", "editor", SALES).await.is(204);
    let analyst = world
        .principal("analyst", &[("viewer", ORDERS), ("TABLE_CREATE", SALES)])
        .await;
    Fixture {
        spark: world.admin.logged_in(login).await,
        world,
        analyst,
    }
}

async fn fixture() -> Fixture {
    fixture_in(World::new().await).await
}

async fn open(opener: &Client, id: &str, more: Value) {
    opener
        .post(
            "@/operations",
            &with(json!({"id": id, "executor": "spark"}), &more),
        )
        .await
        .is(201);
}

async fn close(opener: &Client, id: &str) {
    opener
        .post(&format!("@/operations/{id}/close"), &json!({}))
        .await
        .is(200);
}

/// Which of `orders` and `wages` a client can load.
async fn loads(client: &Client) -> Vec<&'static str> {
    let mut loaded = Vec::new();
    for name in ["orders", "wages"] {
        loaded.extend((client.get(&format!("$/{name}")).await.status == 200).then_some(name));
    }
    loaded
}

#[tokio::test]
async fn an_analyst_cannot_have_the_shared_engine_copy_a_table_that_it_may_not_read() {
    let Fixture {
        world,
        spark,
        analyst,
    } = fixture().await;
    open(&analyst, "copy", json!({"targets": [COPY]})).await;
    spark.get("$/wages").await.refused(404, "does not exist");
    spark.load("orders").await;
    spark
        .post("$/copy", &commit_staged(&spark.stage("copy").await, 1))
        .await
        .is(200);
    assert_eq!(spark.tables().await, ["copy", "orders"]);

    for (table, outcome) in [("orders", "allowed"), ("wages", "hidden")] {
        let events = format!("@/access-events?principal=spark&on=main&on=sales&on={table}");
        eventually("the audit has the load", async || {
            world.admin.get(&events).await.is(200)["events"][0].is_object()
        })
        .await;
        let event = world.admin.get(&events).await.is(200)["events"][0].take();
        assert_eq!(
            ["outcome", "on_behalf_of", "operation_id"].map(|key| &event[key]),
            [outcome, "analyst", "copy"]
        );
    }

    close(&analyst, "copy").await;
    spark.get("$/orders").await.refused(403, WHAT_TO_DO);
    assert!(spark.tables().await.is_empty());
    spark
        .mounting("acme/main")
        .await
        .get("~/namespaces/sales")
        .await
        .is(200);
    assert_eq!(
        spark.get("~/namespaces").await.is(200)["namespaces"],
        json!([["sales"]])
    );
}

#[tokio::test]
async fn no_route_shows_an_executor_what_its_opener_may_not_read() {
    let Fixture {
        world: _world,
        spark,
        analyst,
    } = fixture().await;
    let routes = |table: &str| {
        let on = format!("on=main&on=sales&on={table}");
        let admin = [
            "objects", "history", "sample", "quality", "lineage", "changes",
        ];
        let iceberg = [format!("$/{table}"), format!("$/{table}/credentials")];
        admin
            .map(|route| format!("@/{route}?{on}"))
            .into_iter()
            .chain(iceberg)
            .collect::<Vec<_>>()
    };
    let listings = [
        "$",
        "@/tree",
        "@/search?q=s",
        "@/changes",
        "@/information_schema/tables",
        "@/information_schema/columns",
    ];
    for route in routes("orders") {
        spark.get(&route).await.refused(403, WHAT_TO_DO);
    }
    for listing in listings {
        assert!(
            !spark
                .get(listing)
                .await
                .is(200)
                .to_string()
                .contains("orders"),
            "{listing}"
        );
    }

    open(&analyst, "read", json!({})).await;
    for (allowed, hidden) in routes("orders").iter().zip(routes("wages")) {
        spark.get(allowed).await.is(200);
        spark.get(&hidden).await.refused(404, "does not exist");
    }
    for listing in listings {
        let answer = spark.get(listing).await.is(200).to_string();
        assert!(
            answer.contains("orders") && !answer.contains("wages"),
            "{listing}: {answer}"
        );
    }
}

#[tokio::test]
async fn inputs_and_the_header_narrow_what_an_executor_reads() {
    let Fixture {
        world,
        spark,
        analyst,
    } = fixture().await;
    open(
        &world.admin,
        "payroll",
        json!({"targets": [COPY], "inputs": [WAGES]}),
    )
    .await;
    assert_eq!(loads(&spark).await, ["wages"]);
    spark
        .get("$/orders")
        .await
        .refused(403, "main.sales.orders among its targets or inputs");

    open(&analyst, "report", json!({})).await;
    assert_eq!(loads(&spark).await, ["orders", "wages"]);
    assert_eq!(loads(&spark.labelled("payroll")).await, ["wages"]);
    assert_eq!(loads(&spark.labelled("report")).await, ["orders"]);
    assert!(
        !spark
            .labelled("report")
            .get("@/search?q=wages")
            .await
            .is(200)
            .to_string()
            .contains("wages")
    );
}

#[tokio::test]
async fn an_executor_reads_only_while_the_lease_runs_and_both_may_read() {
    let Fixture {
        world,
        spark,
        analyst,
    } = fixture().await;
    open(&analyst, "report", json!({"inputs": [ORDERS]})).await;
    for (stop, start) in [
        (
            "revoke analyst viewer main.sales.orders",
            "grant analyst viewer main.sales.orders",
        ),
        (
            "revoke spark editor main.sales",
            "grant spark editor main.sales",
        ),
        ("principal disable analyst", "principal enable analyst"),
    ] {
        world.run(stop).await.exits(0);
        assert!(loads(&spark).await.is_empty(), "{stop}");
        world.run(start).await.exits(0);
        assert_eq!(loads(&spark).await, ["orders"], "{start}");
    }
    analyst
        .post("@/operations/report/renew", &json!({"lease_seconds": 1}))
        .await
        .is(200);
    pause(1000).await;
    spark.get("$/orders").await.refused(403, "has run out");
}

#[tokio::test]
async fn an_executors_own_operation_opens_only_what_it_names() {
    let Fixture {
        world: _world,
        spark,
        ..
    } = fixture().await;
    open(&spark, "upkeep", json!({"targets": [ORDERS]})).await;
    assert_eq!(loads(&spark).await, ["orders"]);
    spark.append("orders", 1).await.is(200);
    open(&spark, "audit", json!({"inputs": [WAGES]})).await;
    assert_eq!(loads(&spark).await, ["orders", "wages"]);
}

#[tokio::test]
async fn keys_and_signatures_that_write_are_only_for_targets() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    let Fixture {
        world,
        spark,
        analyst,
    } = fixture_in(world).await;
    let sign = async |method: &str, table: &Value| {
        let uri = format!(
            "{STORE}/lake/{}/data/a.parquet",
            table["metadata"]["table-uuid"].as_str().unwrap()
        );
        spark
            .post(
                "~/aws/s3/sign",
                &json!({"region": "here", "method": method, "uri": uri, "headers": {}}),
            )
            .await
            .status
    };
    let orders = world.admin.load("orders").await;
    let wages = world.admin.load("wages").await;

    open(&world.admin, "payroll", json!({"targets": [WAGES]})).await;
    assert!(
        !spark
            .load("orders")
            .await
            .to_string()
            .contains("WRITER-SECRET")
    );
    assert!(
        spark
            .load("wages")
            .await
            .to_string()
            .contains("WRITER-SECRET")
    );
    assert_eq!(
        [
            sign("GET", &orders).await,
            sign("PUT", &orders).await,
            sign("PUT", &wages).await
        ],
        [200, 403, 200]
    );
    close(&world.admin, "payroll").await;

    open(&analyst, "copy", json!({"targets": [COPY]})).await;
    let staged = spark
        .with("x-iceberg-access-delegation", "remote-signing")
        .stage("copy")
        .await;
    assert_eq!(
        [sign("GET", &wages).await, sign("PUT", &staged).await],
        [403, 200]
    );
    spark
        .post("$/wages/plan", &json!({}))
        .await
        .refused(404, "does not exist");
    close(&analyst, "copy").await;
    assert_eq!(
        [sign("GET", &orders).await, sign("PUT", &staged).await],
        [403, 403]
    );
}

#[tokio::test]
async fn volumes_and_shared_tables_need_an_operation_too() {
    let mut world = World::new().await;
    world.assume_roles(&[]).await;
    let Fixture {
        world,
        spark,
        analyst,
    } = fixture_in(world).await;
    world
        .admin
        .volume("media", "s3://files/media")
        .await
        .is(201);
    let keys = "@/volumes/keys?on=main&on=sales&on=media";
    spark.get(keys).await.refused(403, WHAT_TO_DO);
    open(
        &world.admin,
        "media",
        json!({"inputs": [["main", "sales", "media"]]}),
    )
    .await;
    spark.get(keys).await.is(200);
    close(&world.admin, "media").await;

    let partner = world.other_workspace("partner").await;
    partner
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    partner.create("prices").await;
    let share = partner
        .post("@/shares", &json!({"on": SALES, "to": "acme"}))
        .await
        .is(201);
    world
        .run(&format!(
            "share accept {} --as main.theirs",
            share["id"].as_str().unwrap()
        ))
        .await
        .exits(0);
    world
        .admin
        .grant("spark", "viewer", &["main", "theirs"])
        .await
        .is(204);
    open(&analyst, "report", json!({})).await;
    let tables = "~/namespaces/theirs/tables";
    spark.get(&format!("{tables}/prices")).await.is(404);
    assert_eq!(spark.get(tables).await.is(200)["identifiers"], json!([]));
    world
        .admin
        .grant("analyst", "viewer", &["main", "theirs"])
        .await
        .is(204);
    spark.get(&format!("{tables}/prices")).await.is(200);
}

#[tokio::test]
async fn explain_and_who_can_go_by_the_operations_that_are_open() {
    let Fixture { world, .. } = fixture().await;
    let explain = "explain spark TABLE_READ_DATA main.sales.wages";
    let holders = async || {
        world
            .admin
            .get("@/holders?on=main&on=sales&on=wages")
            .await
            .is(200)
    };
    assert!(
        world
            .run(explain)
            .await
            .exits(1)
            .output
            .contains("no open operation allows it")
    );
    assert_eq!(each(&holders().await["holders"], "principal"), ["admin"]);
    assert_eq!(holders().await["executors"], json!(["spark"]));

    world
        .run("operation open --id payroll --executor spark")
        .await
        .exits(0);
    assert!(world.run(explain).await.exits(0).output.contains("payroll"));
    assert_eq!(
        each(&holders().await["holders"], "principal"),
        ["admin", "spark"]
    );
    world
        .run("explain spark TABLE_WRITE_DATA main.sales.wages")
        .await
        .exits(1);
}
