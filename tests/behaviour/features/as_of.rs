//! Mounts of earlier times. `tests/engines/branches` reads them with real engines.

use std::collections::BTreeMap;

use crate::support::branches::moment;
use crate::support::late::send_overdue_commit;
use crate::support::maintenance::{MAINTAINING, ruthless};
use crate::support::manifests::LOCAL;
use crate::support::restrictions::rows_for_ann;
use crate::support::undo::undo;
use crate::support::world::ONE_SECOND_TIMEOUTS;
use crate::support::*;

/// For each name: the table's UUID, its snapshot, and how many columns it has.
type Catalog = BTreeMap<String, (Value, Value, usize)>;

async fn catalog_of(client: &Client) -> Catalog {
    let mut catalog = Catalog::new();
    for name in client.tables().await {
        let metadata = client.load(&name).await["metadata"].take();
        let mut schemas = metadata["schemas"].as_array().unwrap().iter();
        let schema = schemas
            .find(|schema| schema["schema-id"] == metadata["current-schema-id"])
            .unwrap();
        let columns = schema["fields"].as_array().unwrap().len();
        catalog.insert(
            name,
            (
                metadata["table-uuid"].clone(),
                metadata["refs"]["main"]["snapshot-id"].clone(),
                columns,
            ),
        );
    }
    catalog
}

/// Makes one random change under the label `step-N`. Any but the late commit may be refused.
async fn change_at_random(world: &World, rng: &mut fastrand::Rng, step: i64, now: &Catalog) {
    let client = world.admin.labelled(&format!("step-{step}"));
    let mut pick = || rng.choice(["a", "b", "c", "d"]).unwrap();
    let name = pick();
    let other = pick();
    let path = format!("$/{name}");
    let Some((_, _, columns)) = now.get(name) else {
        client
            .post(&path, &commit_staged(&client.stage(name).await, step))
            .await
            .is(200);
        return;
    };
    let loaded = client.load(name).await;
    match rng.u8(..12) {
        0 => drop(client.rename(name, other).await),
        1 => drop(client.delete(&path).await),
        2 => {
            client.delete(&path).await.is(204);
            client
                .post(&path, &commit_staged(&client.stage(name).await, step))
                .await
                .is(200);
        }
        3 | 4 => drop(
            undo(
                &world.admin,
                &format!("step-{}", step - rng.i64(1..4)),
                json!({"force": true, "partial": true}),
            )
            .await,
        ),
        5 => drop(
            client
                .post(&path, &replacement(&loaded, step))
                .await
                .is(200),
        ),
        6 => {
            let ids = 1..=i64::try_from(*columns).unwrap() + 1;
            let fields: Vec<_> = ids
                .map(|id| {
                    column(
                        id,
                        &format!("c{id}"),
                        if id == 1 { "long" } else { "string" },
                        false,
                    )
                })
                .collect();
            client
                .post(&path, &set_columns(&fields.into()))
                .await
                .is(200);
        }
        7 => drop(client.write(name, step, "side", "append").await.is(200)),
        _ => drop(client.append(name, step).await.is(200)),
    }
}

#[tokio::test]
async fn db_each_moment_is_shown_as_it_was_recorded() {
    for seed in 0..2 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let world = World::with(ONE_SECOND_TIMEOUTS).await;
        let admin = &world.admin;
        let mut recorded = vec![(moment().await, Catalog::new())];
        for step in 1..=70 {
            let now = recorded.last().unwrap().1.clone();
            if step % 30 == 0 {
                let name = now.keys().next().unwrap();
                let commit = append(&admin.load(name).await, step);
                let late = send_overdue_commit(&world, admin, &format!("$/{name}"), &commit).await;
                recorded.push((moment().await, catalog_of(admin).await));
                late.open();
                eventually("it is found", async || {
                    admin.ledger().await.last().unwrap() == "committed"
                })
                .await;
            } else {
                change_at_random(&world, &mut rng, step, &now).await;
            }
            recorded.push((moment().await, catalog_of(admin).await));

            let (at, expected) = rng.choice(&recorded).unwrap();
            assert_eq!(
                &catalog_of(&admin.as_of(at).await).await,
                expected,
                "seed {seed}, step {step}"
            );
        }
        for (position, (at, expected)) in recorded.iter().enumerate() {
            assert_eq!(
                &catalog_of(&admin.as_of(at).await).await,
                expected,
                "seed {seed}, moment {position}"
            );
        }
    }
}

#[tokio::test]
async fn it_is_read_only_and_hides_nothing_that_a_clean_up_needs() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.vend_credentials(3_600_000, &[]).await;
    let admin = &world.admin;
    admin.create("vended").await;
    admin.append("vended", 1).await.is(200);
    let then = admin.as_of(&moment().await).await;
    admin.append("vended", 2).await.is(200);

    let loaded = then.get("$/vended?snapshots=refs").await.is(200);
    assert_eq!(loaded["metadata"]["current-snapshot-id"], 1);
    assert_eq!(snapshot_ids(&loaded["metadata"]).len(), 2);
    assert_eq!(loaded["metadata"]["properties"]["gc.enabled"], "false");
    assert!(admin.load("vended").await["config"]["s3.secret-access-key"].is_string());
    assert!(loaded["config"]["s3.secret-access-key"].is_null());
    for reply in [
        then.append("vended", 3).await,
        then.delete("$/vended?purgeRequested=true").await,
        then.rename("vended", "other").await,
        then.post("$", &table("new")).await,
        then.post("~/namespaces", &json!({"namespace": ["new"]}))
            .await,
    ] {
        reply.refused(403, "is read-only");
    }
    assert_eq!(admin.head("vended", "main").await, Some(2));
}

#[tokio::test]
async fn what_is_gone_fails_aloud_and_a_compaction_stands_in_for_what_it_replaced() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    admin.create("purged").await;
    let at = moment().await;
    let then = admin.as_of(&at).await;
    admin.delete("$/purged?purgeRequested=true").await.is(204);
    admin.create("purged").await;
    then.get("$/purged").await.refused(404, "has been purged");

    admin.maintain(&ruthless()).await;
    assert_eq!(then.loaded_ids("orders").await, [1, 2, 3]);
    admin.insert("orders", &[4]).await.is(200);
    admin.maintain(&ruthless()).await;
    then.get("$/orders")
        .await
        .refused(410, "its snapshot has expired");

    let listed = world
        .run(&format!("as-of {at} --json"))
        .await
        .exits(1)
        .json();
    let problems = each(&listed["tables"], "problem");
    assert!(
        problems[0].contains("purged") && problems[1].contains("expired"),
        "{listed}"
    );
}

#[tokio::test]
async fn db_schemas_and_views_are_as_they_were() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let views = "~/namespaces/sales/views";
    admin.post(views, &view("v")).await.is(200);
    let then = admin.as_of(&moment().await).await;
    let updates = json!([
        {"action": "add-view-version", "view-version": with(view_version("select 2"), &json!({"version-id": 2}))},
        {"action": "set-current-view-version", "view-version-id": -1},
    ]);
    admin
        .post(&format!("{views}/v"), &commit_of(&updates))
        .await
        .is(200);
    assert_eq!(
        then.get(&format!("{views}/v")).await.is(200)["metadata"]["current-version-id"],
        1
    );

    admin.delete("$/orders").await.is(204);
    admin.delete(&format!("{views}/v")).await.is(204);
    admin.delete("~/namespaces/sales").await.is(204);
    for name in ["sales", "later"] {
        admin
            .post("~/namespaces", &json!({"namespace": [name]}))
            .await
            .is(200);
    }
    assert_eq!(
        then.get("~/namespaces").await.is(200)["namespaces"],
        json!([["default"], ["sales"]])
    );
    assert_eq!(then.tables().await, ["orders"]);
    then.load("orders").await;
}

#[tokio::test]
async fn grants_and_restrictions_are_todays() {
    let (world, _) = World::with_orders(MAINTAINING).await;
    let admin = &world.admin;
    admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"icefront.rebuilds": "keep"}}),
        )
        .await
        .is(200);
    admin.insert("orders", &[1, 30]).await.is(200);
    let at = moment().await;
    admin.rebuild("orders", &[2, 40]).await;

    let bob = world
        .principal("bob", &[("viewer", ORDERS)])
        .await
        .as_of(&at)
        .await;
    assert_eq!(bob.loaded_ids("orders").await, [1, 30]);
    admin.revoke("bob", "viewer", ORDERS).await.is(204);
    assert_eq!(bob.get("$/orders").await.status, 404);

    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    admin.restrict("r", &rows_for_ann("id < 10")).await.is(200);
    ann.as_of(&at)
        .await
        .get("$/orders")
        .await
        .refused(403, "is restricted");
    let just_now = ann.as_of(&moment().await).await;
    assert_eq!(just_now.loaded_ids("orders").await, [2]);
    admin.insert("orders", &[3]).await.is(200);
    just_now
        .get("$/orders")
        .await
        .refused(403, "only as main has it today");
}

#[tokio::test]
async fn a_warehouse_is_read_by_its_own_name_first() {
    let world = World::with(&[LOCAL]).await;
    let admin = &world.admin;
    admin
        .post("@/objects", &json!({"on": ["a@b"]}))
        .await
        .is(201);
    assert!(!admin.mounting("acme/a@b").await.prefix.contains('-'));
    admin
        .mounting(&format!("acme/a@b@{}", moment().await))
        .await;
    let config = async |at: &str| admin.get(&format!("/v1/config?warehouse=acme{at}")).await;
    config("@2999-01-01").await.refused(400, "has not come yet");
    config("@2001-01-01").await.refused(410, "retention.ledger");
    config("/main@yesterday")
        .await
        .refused(404, "neither a branch of it nor a time");
}
