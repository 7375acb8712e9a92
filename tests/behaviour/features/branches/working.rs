//! A branch and `main` go their own ways.

use super::{contents, untouched, world_with_branch};
use crate::support::late::adding_a_column;
use crate::support::manifests::{REBASE, insertion};
use crate::support::*;

#[tokio::test]
async fn db_neither_sees_what_the_other_does() {
    let (mut world, dev) = world_with_branch(&[]).await;
    dev.insert("orders", &[2]).await.is(200);
    dev.rebuild("totals", &[3]).await;
    dev.create("new").await;
    assert_eq!(contents(&world.admin).await, untouched());

    world.admin.insert("orders", &[10]).await.is(200);
    world.admin.rename("orders", "moved").await.is(204);
    world.admin.create("new").await;
    world.admin.insert("new", &[11]).await.is(200);
    world.admin.create("later").await;
    let on_branch = json!({"new": [], "orders": [1, 2], "totals": [3]});
    assert_eq!(contents(&dev).await, on_branch);
    world.restart(&[]).await;
    assert_eq!(contents(&dev.at(&world.gateway.base)).await, on_branch);
    assert_eq!(
        contents(&world.admin).await,
        json!({"later": [], "moved": [1, 10], "new": [11], "totals": [1]})
    );
}

#[tokio::test]
async fn it_keeps_the_tables_and_the_columns_that_it_began_with() {
    let (world, dev) = world_with_branch(&[("retention.undrop", "0s")]).await;
    let admin = &world.admin;
    admin.rebuild("totals", &[5]).await;
    admin.post("$/orders", &adding_a_column()).await.is(200);
    admin.insert("orders", &[6]).await.is(200);
    pause(500).await;
    assert_eq!(contents(&dev).await, untouched());
    assert_eq!(dev.load("orders").await["metadata"]["current-schema-id"], 0);
    dev.insert("orders", &[7]).await.is(200);
    assert_eq!(dev.loaded_ids("orders").await, [1, 7]);
    dev.insert("totals", &[8])
        .await
        .refused(400, "could never be published");
}

#[tokio::test]
async fn it_changes_only_the_rows_of_a_table_of_main() {
    let (world, dev) = world_with_branch(&[]).await;
    let admin = &world.admin;
    let head = admin.head("orders", "main").await.unwrap();
    for (commit, what) in [
        (adding_a_column(), "its schema"),
        (set_property("gc.enabled", "true"), "its properties"),
        (expire(&[head]), "its history"),
        (set_ref("tag", "v1", head), "its branches and tags"),
        (remove_ref("main"), "no snapshot"),
    ] {
        dev.post("$/orders", &commit).await.refused(400, what);
    }

    let answer = dev.insert("orders", &[2]).await.is(200);
    assert_eq!(answer["metadata"], dev.load("orders").await["metadata"]);
    assert_eq!(answer["metadata"]["properties"]["gc.enabled"], "false");
    let refs = admin.load("orders").await["metadata"]["refs"].take();
    let own = refs
        .as_object()
        .unwrap()
        .keys()
        .find(|name| *name != "main")
        .unwrap();
    admin
        .post("$/orders", &remove_ref(own))
        .await
        .refused(403, "belongs to the branch dev");

    dev.delete("$/orders?purgeRequested=true").await.is(204);
    dev.delete("$/totals").await.is(204);
    dev.delete("~/namespaces/sales")
        .await
        .refused(400, "shares the namespace");
    assert_eq!(contents(&dev).await, json!({}));
    assert_eq!(contents(admin).await, untouched());
}

#[tokio::test]
async fn appends_are_rebased_and_a_resend_is_known_even_after_the_publish() {
    let (world, dev) = world_with_branch(&[]).await;
    world
        .admin
        .post("$/orders", &set_property(REBASE, "admin"))
        .await
        .is(200);
    let loaded = dev.load("orders").await;
    let first = insertion(&loaded, &[2]).await;
    let second = insertion(&loaded, &[3]).await;
    for commit in [&first, &second, &first] {
        dev.post("$/orders", commit).await.is(200);
    }
    assert_eq!(dev.loaded_ids("orders").await, [1, 2, 3]);

    world.admin.publish("dev").await.is(200);
    dev.post("$/orders", &second).await.is(200);
    dev.get("$/orders")
        .await
        .refused(404, "published or dropped");
    assert_eq!(world.admin.loaded_ids("orders").await, [1, 2, 3]);
}

#[tokio::test]
async fn a_schema_that_was_set_up_meanwhile_outlasts_its_branch() {
    let (world, dev) = world_with_branch(&[]).await;
    dev.post("~/namespaces", &json!({"namespace": ["marts"]}))
        .await
        .is(200);
    let ann = world
        .principal("ann", &[("viewer", &["main", "marts"][..])])
        .await;
    world.run("branch drop dev").await.exits(0);
    ann.get("~/namespaces/marts/tables").await.is(200);
}

#[tokio::test]
async fn db_a_drop_or_its_end_leaves_nothing() {
    let (world, dev) = world_with_branch(&[]).await;
    let admin = &world.admin;
    for ends_by_itself in [false, true] {
        let dev = if ends_by_itself {
            admin.branch("dev").await
        } else {
            dev.clone()
        };
        dev.insert("orders", &[2]).await.is(200);
        dev.post("~/namespaces", &json!({"namespace": ["marts"]}))
            .await
            .is(200);
        dev.post("~/namespaces/marts/tables", &table("own"))
            .await
            .is(200);
        admin
            .delete("~/namespaces/marts")
            .await
            .refused(409, "on the branch dev");
        if ends_by_itself {
            let soon = icefront_core::time::Millis(now_ms() + 2000).to_string();
            admin
                .put("@/branches/dev", &json!({"on": MAIN, "expires_at": soon}))
                .await
                .is(200);
        } else {
            world.run("branch drop dev").await.exits(0);
        }

        eventually("its table is gone", async || {
            world.upstream_tables().await.len() == 2
        })
        .await;
        assert_eq!(
            admin.load("orders").await["metadata"]["refs"]
                .as_object()
                .unwrap()
                .len(),
            1
        );
        assert_eq!(admin.get("~/namespaces/marts").await.status, 404);
        assert_eq!(admin.get("@/branches").await.is(200)["branches"], json!([]));
        assert_eq!(contents(admin).await, untouched());
    }
}

#[tokio::test]
async fn a_mount_of_the_workspace_changes_only_the_branchs_catalog() {
    let (world, _) = world_with_branch(&[]).await;
    let admin = &world.admin;
    admin
        .post("@/objects", &json!({"on": ["other"]}))
        .await
        .is(201);
    admin
        .post("@/objects", &json!({"on": ["other", "s"]}))
        .await
        .is(201);
    let dev = admin.mounting("acme@dev").await;
    dev.post("~/namespaces/main%1Fsales/tables", &table("t"))
        .await
        .is(200);
    dev.post("~/namespaces/other%1Fs/tables", &table("t"))
        .await
        .refused(403, "only its own catalog");
    admin
        .put("@/branches/dev", &json!({"on": ["other"]}))
        .await
        .refused(409, "already");
    for name in ["main", "2026-01-31", "a@b"] {
        admin
            .put(&format!("@/branches/{name}"), &json!({"on": MAIN}))
            .await
            .refused(400, "Invalid name");
    }
}
