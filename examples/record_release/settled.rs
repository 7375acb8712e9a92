//! The records that need no more work, and what the release answers about them.

use crate::recorder::Recorder;
use crate::support::vending::ROLE;
use crate::support::{
    Client, MAIN, ORDERS, SALES, World, append, eventually, json, table, view, with,
};

pub const SETTINGS: &[(&str, &str)] = &[
    // A token's end is signed, so it cannot be moved as the stored times are.
    ("auth.token_lifetime", "100years"),
    ("webhooks.allow", "['https://hooks.invalid/']"),
    (
        "auth.issuers",
        "[{name = 'corp', issuer = 'corp', audience = 'icefront', algorithms = ['HS256'], workspaces = ['acme'], \
         secret = 'a secret that signs no token at all'}]",
    ),
];

/// Makes the records, and returns the admin of the second workspace.
pub async fn make(world: &World, recorder: &mut Recorder) -> Client {
    let admin = &world.admin;
    recorder.notes["logins"]["admin"] = admin.credentials.clone();
    world
        .upstream
        .post("~/namespaces", &json!({"namespace": ["legacy"]}))
        .await
        .is(200);
    world
        .upstream
        .post("~/namespaces/legacy/tables", &table("adopted"))
        .await
        .is(200);
    world.run("adopt --apply").await.exits(0);

    let key = uuid::Uuid::now_v7().to_string();
    admin.create("draft").await;
    admin
        .with("idempotency-key", &key)
        .rename("draft", "orders")
        .await
        .is(204);
    recorder.notes["idempotency_key"] = key.into();
    admin
        .post("~/namespaces/sales/views", &view("report"))
        .await
        .is(200);
    admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"team": "retail"}}),
        )
        .await
        .is(200);
    for on in [MAIN, SALES, ORDERS] {
        let comment = format!("It's \"{}\", d\u{e9}j\u{e0} vu", on.join("."));
        admin
            .send(
                "PATCH",
                "@/objects",
                json!({"on": on, "comment": comment}).to_string(),
            )
            .await
            .is(204);
    }
    people_and_operations(world, recorder).await;
    partner(world, recorder).await
}

async fn people_and_operations(world: &World, recorder: &mut Recorder) {
    let admin = &world.admin;
    let logins = &mut recorder.notes["logins"];
    let ann = world.principal("ann", &[("editor", SALES)]).await;
    logins["ann_before"] = ann.credentials.clone();
    logins["ann"] = admin
        .post("@/principals/ann/secrets", &json!({}))
        .await
        .is(201);
    logins["disabled"] = world.principal("disabled", &[]).await.credentials;
    world.run("principal disable disabled").await.exits(0);
    logins["spark"] = admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    let spark = admin.logged_in(logins["spark"].clone()).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    logins["reader"] = reader.credentials.clone();
    let token = reader.ask_for_token(&reader.credentials).await.is(200)["access_token"].take();
    recorder.notes["reader"] = json!({"token": token, "prefix": reader.prefix});
    admin
        .grant("user:corp:bo", "TABLE_READ_DATA", ORDERS)
        .await
        .is(204);
    admin
        .grant("group:corp:analysts", "BROWSE", MAIN)
        .await
        .is(204);

    admin.create("target").await;
    admin.create("written_once").await;
    admin.grant("spark", "TABLE_CREATE", SALES).await.is(204);
    let in_sales = |name| ["main", "sales", name];
    for name in ["orders", "target", "written_once"] {
        admin
            .grant("spark", "TABLE_WRITE_DATA", &in_sales(name))
            .await
            .is(204);
    }
    let stale = admin.load("orders").await;
    admin
        .with("x-carbon-operation-id", "label")
        .append("orders", 1)
        .await
        .is(200);
    admin.post("$/orders", &append(&stale, 9)).await.is(409);
    let load = json!({"id": "load", "executor": "spark", "targets": [ORDERS], "inputs": [in_sales("report")]});
    ann.post("@/operations", &load).await.is(201);
    let mut counted = append(&spark.load("orders").await, 2);
    counted["updates"][0]["snapshot"]["summary"] =
        json!({"operation": "append", "total-records": "12", "total-files-size": "3400"});
    spark.post("$/orders", &counted).await.is(200);
    ann.post("@/operations/load/close", &json!({}))
        .await
        .is(200);

    let targets = ["target", "written_once", "born"].map(in_sales);
    let nightly = json!({
        "id": "nightly", "executor": "spark", "targets": targets, "inputs": [ORDERS], "once": true,
        "lease_seconds": 86_400,
    });
    ann.post("@/operations", &nightly).await.is(201);
    spark.create("born").await;
    spark.append("written_once", 1).await.is(200);
}

/// Makes the second workspace. It has the external location, since a workspace with one registers
/// no file from elsewhere.
async fn partner(world: &World, recorder: &mut Recorder) -> Client {
    let partner = world.other_workspace("partner").await;
    recorder.notes["logins"]["partner"] = partner.credentials.clone();
    for (path, body) in [
        ("@/credentials", json!({"name": "lake", "role": ROLE})),
        (
            "@/credentials",
            json!({"name": "crm", "secret": "vault:crm"}),
        ),
        (
            "@/locations",
            json!({"name": "files", "location": "s3://files/partner", "credential": "lake"}),
        ),
        (
            "@/connections",
            json!({"name": "crm", "system": "postgresql", "address": "crm.test:5432", "credential": "crm"}),
        ),
        (
            "@/volumes",
            json!({"on": ["main", "default", "media"], "location": "s3://files/partner/media"}),
        ),
    ] {
        partner
            .post(
                path,
                &with(
                    body,
                    &json!({"comment": format!("One of the {}", &path[2..])}),
                ),
            )
            .await
            .is(201);
    }
    let share = world
        .admin
        .post("@/shares", &json!({"on": ORDERS, "to": "partner"}))
        .await
        .is(201);
    let accept = format!("@/shares/{}/accept", share["id"].as_str().unwrap());
    partner
        .post(&accept, &json!({"as": ["main", "inbox"]}))
        .await
        .is(204);
    world
        .admin
        .post(
            "@/shares",
            &json!({"on": ["main", "legacy"], "to": "partner"}),
        )
        .await
        .is(201);
    partner
}

/// Records the release's answers, but only those that the unfinished work does not change.
pub async fn read(world: &World, partner: &Client, recorder: &mut Recorder) {
    const EVENTS: &str = "@/access-events?principal=reader";
    let reader = world
        .admin
        .logged_in(recorder.notes["logins"]["reader"].clone())
        .await;
    reader.append("orders", 9).await.is(403);
    reader.get("$/target").await.is(404);
    reader.get("$/missing").await.is(404);
    eventually("the events are stored", async || {
        world.admin.get(EVENTS).await.text.contains("missing")
    })
    .await;
    let own = [
        EVENTS,
        "$/orders",
        "~/namespaces/legacy/tables/adopted",
        "~/namespaces/sales",
        "~/namespaces/sales/views/report",
        "@/children",
        "@/children?on=main",
        "@/objects?on=main&on=sales&on=orders",
        "@/objects?on=main&on=sales&on=report",
        "@/objects?on=main&on=sales&on=declared",
        "@/history?on=main&on=sales&on=orders",
        "@/ledger?on=main&on=sales&on=orders",
        "@/lineage?on=main&on=sales&on=orders",
        "@/operations/label",
        "@/operations/load",
        "@/operations/nightly",
        "@/grants?on=main&on=sales&on=orders",
        "@/principals",
        "@/shares",
    ];
    recorder.record_answers(&world.admin, &own).await;
    let partners = [
        "~/namespaces/inbox/tables/orders",
        "@/tree",
        "@/credentials",
        "@/locations",
        "@/connections",
        "@/shares",
        "@/information_schema/tables",
    ];
    recorder
        .record_answers(&partner.at(&world.gateway.base), &partners)
        .await;
}
