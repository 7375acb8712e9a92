//! Shares between workspaces. In each test `acme` shares with `rival`, which accepts as `main.inbox`.

use crate::support::vending::STORE;
use crate::support::*;

const INBOX: &[&str] = &["main", "inbox"];
const SHARED: &str = "~/namespaces/inbox/tables";
const ON: &str = "on=main&on=inbox&on=orders";

struct Shared {
    /// The share's path in the admin API.
    path: String,
    manager: Client,
    reader: Client,
}

async fn share(world: &World, on: &[&str]) -> Shared {
    let manager = world.other_workspace("rival").await;
    let offer = world
        .admin
        .post(
            "@/shares",
            &json!({"on": on, "to": "Rival", "name": "offer"}),
        )
        .await
        .is(201);
    let path = format!("@/shares/{}", offer["id"].as_str().unwrap());
    world
        .admin
        .post(&format!("{path}/accept"), &json!({"as": INBOX}))
        .await
        .is(409);
    manager
        .post(&format!("{path}/accept"), &json!({"as": INBOX}))
        .await
        .is(204);
    let reader = manager
        .logged_in(
            manager
                .post("@/principals", &json!({"name": "their_reader"}))
                .await
                .is(201),
        )
        .await;
    reader.get(&format!("{SHARED}/orders")).await.is(404);
    manager.grant("their_reader", "viewer", INBOX).await.is(204);
    Shared {
        path,
        manager,
        reader,
    }
}

async fn listed(client: &Client) -> Vec<String> {
    each(&client.get(SHARED).await.is(200)["identifiers"], "name")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn db_a_shared_table_is_read_in_place_until_it_is_withdrawn() {
    let (world, orders) = World::with_orders(&[]).await;
    world.admin.create("private").await;
    let Shared {
        path,
        manager,
        reader,
    } = share(&world, ORDERS).await;
    let second = world.another_replica().await;
    let far = reader.at(&second.base);
    let table = format!("{SHARED}/ORDERS");

    world
        .admin
        .post("$/orders", &append(&orders, 7))
        .await
        .is(200);
    assert_eq!(
        far.get(&table).await.is(200)["metadata"],
        world.admin.load("orders").await["metadata"]
    );
    assert_eq!(
        (listed(&reader).await, world.upstream_tables().await.len()),
        (vec!["orders".to_owned()], 2)
    );
    manager.get(&format!("{SHARED}/private")).await.is(404);
    assert_eq!(
        each(
            &reader.get("@/information_schema/columns").await.is(200),
            "column_name"
        ),
        ["id", "note"]
    );
    let received = reader.get("@/shares").await.is(200)["received"][0].take();
    assert_eq!(
        [&received["from"], &received["on"]],
        [&json!("acme"), &json!(INBOX)]
    );

    world.admin.delete("$/orders").await.is(204);
    assert_eq!(
        (reader.get(&table).await.status, listed(&reader).await.len()),
        (404, 0)
    );
    world
        .admin
        .post(
            &format!("@/dropped/{}/undrop", world.admin.dropped_id().await),
            &json!({}),
        )
        .await
        .is(200);
    reader.get(&table).await.is(200);

    world.admin.delete(&path).await.is(204);
    reader.get(&table).await.is(404);
    pause(1000).await;
    far.get(&table).await.is(404);
    manager.get("~/namespaces/inbox").await.is(404);
    assert_eq!(
        world
            .index
            .column("SELECT privilege FROM principal_grants")
            .await,
        ["admin", "admin"]
    );
}

#[tokio::test]
async fn not_even_the_recipients_admin_can_change_what_is_shared() {
    let (world, orders) = World::with_orders(&[]).await;
    let Shared { manager, .. } = share(&world, SALES).await;
    manager
        .post("~/namespaces/default/tables", &table("own"))
        .await
        .is(200);
    let shared = format!("{SHARED}/orders");
    let before = world.upstream_tables().await;
    let moving = |from: [&str; 2], to: [&str; 2]| json!({"source": {"namespace": [from[0]], "name": from[1]}, "destination": {"namespace": [to[0]], "name": to[1]}});
    let on = json!(["main", "inbox", "orders"]);
    for (method, path, body) in [
        ("POST", &*shared, append(&orders, 1)),
        ("POST", &shared, set_property("a", "b")),
        ("DELETE", &shared, json!({})),
        ("POST", &format!("{shared}/unregister"), json!({})),
        ("POST", SHARED, table("new")),
        (
            "POST",
            "~/tables/rename",
            moving(["inbox", "orders"], ["default", "stolen"]),
        ),
        (
            "POST",
            "~/tables/rename",
            moving(["default", "own"], ["inbox", "own"]),
        ),
        (
            "POST",
            "@/volumes",
            json!({"on": ["main", "inbox", "v"], "location": "s3://a/b"}),
        ),
        ("POST", "@/operations", json!({"targets": [on]})),
        ("PATCH", "@/objects", json!({"on": on, "comment": "ours"})),
        ("PATCH", "@/objects", json!({"on": on, "owner": "admin"})),
        (
            "POST",
            "@/grants",
            json!({"on": on, "principal": "their_reader", "privilege": "viewer"}),
        ),
    ] {
        manager
            .send(method, path, body.to_string())
            .await
            .refused(403, "a share is read-only");
    }
    for on in [on, json!(INBOX)] {
        manager
            .post("@/shares", &json!({"on": on, "to": "third"}))
            .await
            .refused(400, "shared on");
    }
    let explained = manager
        .get(&format!("@/explain?privilege=TABLE_WRITE_DATA&{ON}"))
        .await
        .is(200);
    assert_eq!(
        [&explained["allowed"], &explained["missing"]],
        [&json!(false), &Value::Null]
    );
    assert_eq!(world.upstream_tables().await, before);
}

#[tokio::test]
async fn a_shared_schema_shows_the_tables_that_it_has_now() {
    let (world, _) = World::with_orders(&[]).await;
    let Shared {
        path,
        manager,
        reader,
    } = share(&world, SALES).await;
    world.admin.create("later").await;
    world
        .admin
        .post("~/namespaces/sales/views", &view("a_view"))
        .await
        .is(200);
    world.admin.volume("a_volume", "s3://files/a").await.is(201);
    world
        .admin
        .post(
            "@/shares",
            &json!({"on": ["main", "sales", "a_view"], "to": "rival"}),
        )
        .await
        .refused(400, "Share those tables");
    world
        .admin
        .post("@/shares", &json!({"on": SALES, "to": "rival"}))
        .await
        .is(409);

    assert_eq!(
        each(
            &manager.get("@/children?on=main&on=inbox").await.is(200)["objects"],
            "name"
        ),
        ["later", "orders"]
    );
    assert_eq!(
        each(
            &reader
                .get("@/children?on=main&on=inbox&after=LATER")
                .await
                .is(200)["objects"],
            "name"
        ),
        ["orders"]
    );
    manager.get("~/namespaces/inbox/views/a_view").await.is(404);
    manager
        .get("@/objects?on=main&on=inbox&on=a_volume")
        .await
        .is(404);
    let away = json!({"source": ident("later"), "destination": {"namespace": ["default"], "name": "later"}});
    world.admin.post("~/tables/rename", &away).await.is(204);
    assert_eq!(listed(&reader).await, ["orders"]);

    manager.delete("~/namespaces/inbox").await.is(204);
    manager
        .post(&format!("{path}/accept"), &json!({"as": INBOX}))
        .await
        .is(204);
    assert_eq!(
        (
            listed(&manager).await.len(),
            reader.get(SHARED).await.status
        ),
        (1, 404)
    );
    world.run("workspace drop rival --apply").await.exits(0);
    let none = json!({"offered": [], "received": [], "ended": []});
    eventually("the share has ended", async || {
        world.run("share list --json").await.exits(0).json() == none
    })
    .await;
}

#[tokio::test]
async fn db_each_share_of_a_table_has_its_own_grants_and_ends_with_the_table() {
    let (world, _) = World::with_orders(&[]).await;
    let Shared {
        manager, reader, ..
    } = share(&world, SALES).await;
    let alone = world
        .admin
        .post("@/shares", &json!({"on": ORDERS, "to": "rival"}))
        .await
        .is(201);
    manager
        .post(
            &format!("@/shares/{}/accept", alone["id"].as_str().unwrap()),
            &json!({"as": ["main", "alone"]}),
        )
        .await
        .is(204);
    manager
        .grant("their_reader", "TABLE_CREATE", MAIN)
        .await
        .is(204);

    assert_eq!(
        reader.get("~/namespaces").await.is(200)["namespaces"],
        json!([["default"], ["inbox"]])
    );
    reader.get("~/namespaces/alone/tables/orders").await.is(404);
    assert_eq!(
        manager
            .get("@/objects?on=main&on=alone&on=orders")
            .await
            .is(200)["on"][1],
        "alone"
    );
    let mut privileges = manager
        .get("@/information_schema/table_privileges")
        .await
        .is(200);
    privileges
        .as_array_mut()
        .unwrap()
        .retain(|row| row["grantee"] == "their_reader");
    assert_eq!(each(&privileges, "table_schema"), ["inbox", "inbox"]);
    let explained = manager
        .get(&format!(
            "@/explain?principal=their_reader&privilege=BROWSE&{ON}"
        ))
        .await
        .is(200);
    assert_eq!(explained["because"][0]["on"], json!(INBOX));

    world
        .admin
        .delete("$/orders?purgeRequested=true")
        .await
        .is(204);
    assert_eq!(
        each(&manager.get("@/shares").await.is(200)["received"], "name"),
        ["offer"]
    );
    world.admin.delete("~/namespaces/sales").await.is(204);
    assert_eq!(
        manager.get("~/namespaces").await.is(200)["namespaces"],
        json!([["default"]])
    );
}

/// Returns all that the admin API tells a client of its workspace, and of the object `on`.
async fn everything(client: &Client, on: &str) -> String {
    let whole = [
        "tree",
        "search?q=o",
        "shares",
        "policy",
        "ledger",
        "access-events?limit=1000",
        "principals",
    ]
    .map(str::to_owned);
    let relations =
        ["tables", "table_privileges", "schemata"].map(|name| format!("information_schema/{name}"));
    let own = [
        "objects?",
        "history?",
        "lineage?",
        "explain?privilege=BROWSE&",
    ]
    .map(|route| format!("{route}{on}"));
    let mut all = String::new();
    for path in whole.iter().chain(&relations).chain(&own) {
        all += &client.get(&format!("@/{path}")).await.is(200).to_string();
    }
    all
}

#[tokio::test]
async fn neither_side_learns_anything_else_of_the_other() {
    let world = World::new().await;
    let writer = world.principal("our_writer", &[("editor", SALES)]).await;
    let orders = writer.create("orders").await;
    writer
        .with("x-carbon-operation-id", "our_job")
        .post("$/orders", &append(&orders, 1))
        .await
        .is(200);
    world
        .admin
        .grant("our_writer", "viewer", ORDERS)
        .await
        .is(204);
    let Shared {
        manager, reader, ..
    } = share(&world, SALES).await;
    let job = manager.with("x-carbon-operation-id", "their_job");
    job.get(&format!("{SHARED}/orders")).await.is(200);
    let copy = job
        .post("~/namespaces/default/tables", &table("their_copy"))
        .await
        .is(200);
    job.post("~/namespaces/default/tables/their_copy", &append(&copy, 2))
        .await
        .is(200);
    let refusal = reader
        .post(&format!("{SHARED}/orders"), &set_property("a", "b"))
        .await
        .text;
    eventually("the audit has the refusal", async || {
        manager.get("@/access-events").await.text.contains("denied")
    })
    .await;

    let theirs = everything(&manager, ON).await + &refusal;
    assert!(theirs.contains("their_copy") && theirs.contains("their_job"));
    for secret in ["sales", "our_", &world.admin.prefix[..32]] {
        assert!(
            !theirs.replace('-', "").contains(secret),
            "{secret} is in {theirs}"
        );
    }
    let ours = everything(&world.admin, "on=main&on=sales&on=orders").await;
    assert!(
        ours.contains("our_job") && !ours.contains("their_") && !ours.contains("inbox"),
        "{ours}"
    );
    manager
        .post(
            "@/policy/apply",
            &json!({"prune": true, "grants": [{"principal": "admin", "privilege": "admin", "on": []}]}),
        )
        .await
        .is(200);
    assert_eq!(
        each(
            &world
                .admin
                .get("@/grants?on=main&on=sales&on=orders")
                .await
                .is(200)["grants"],
            "privilege"
        ),
        ["admin", "editor", "viewer"]
    );
}

#[tokio::test]
async fn an_offer_does_not_tell_whether_its_recipient_exists() {
    let (world, _) = World::with_orders(&[]).await;
    world.other_workspace("rival").await;

    let mut offers = Vec::new();
    for to in ["rival", "nobody"] {
        let offer = world
            .run(&format!("share offer main.sales.orders --to {to} --json"))
            .await
            .exits(0)
            .json();
        offers.push(with(offer, &json!({"id": 0, "to": 0, "created_at": 0})));
    }
    assert_eq!(offers[0], offers[1]);
    assert_eq!(
        world
            .other_workspace("nobody")
            .await
            .get("@/shares")
            .await
            .is(200)["received"],
        json!([])
    );
}

#[tokio::test]
async fn a_recipient_signs_and_refreshes_at_its_own_address_and_never_gets_write_keys() {
    let mut world = World::new().await;
    world
        .vend_credentials(3_600_000, &[("storage.readers", "share-write-credentials")])
        .await;
    let orders = world.admin.create("orders").await;
    let private = world.admin.create("private").await;
    let Shared {
        path,
        manager,
        reader,
    } = share(&world, ORDERS).await;
    let table = format!("{SHARED}/orders");
    let own = &manager.prefix[..32];
    let sign = async |client: &Client, method: &str, table: &Value| {
        let uri = format!(
            "{STORE}/lake/{}/a",
            table["metadata"]["table-uuid"].as_str().unwrap()
        );
        client
            .post(
                &format!("/v1/{own}/aws/s3/sign"),
                &json!({"region": "here", "method": method, "uri": uri}),
            )
            .await
            .status
    };

    assert!(
        world
            .admin
            .get("$/orders")
            .await
            .text
            .contains("WRITER-SECRET")
    );
    let loaded = manager.get(&table).await;
    assert!(!loaded.text.contains("SECRET"));
    assert_eq!(
        loaded.is(200)["config"]["s3.signer.endpoint"],
        format!("v1/{own}/aws/s3/sign")
    );
    assert_eq!(
        [
            sign(&reader, "GET", &orders).await,
            sign(&manager, "PUT", &orders).await,
            sign(&manager, "GET", &private).await
        ],
        [200, 403, 403]
    );

    let _sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let reader = reader.at(&world.gateway.base);
    world
        .principal("own_reader", &[("viewer", SALES)])
        .await
        .load("orders")
        .await;
    let config = reader.get(&table).await.is(200)["config"].take();
    let refresh = config["client.refresh-credentials-endpoint"]
        .as_str()
        .unwrap()
        .replace(&reader.base, "");
    assert!(reader.get(&refresh).await.text.contains("STS-KEY"));
    world
        .run(&format!("share withdraw {}", &path["@/shares/".len()..]))
        .await
        .exits(0);
    assert_eq!(
        [
            reader.get(&refresh).await.status,
            sign(&reader, "GET", &orders).await
        ],
        [404, 403]
    );
}
