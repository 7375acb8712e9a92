//! A mask stays on its values while columns come, go and swap names, in a rebuild and in an export.

use crate::support::maintenance::MAINTAINING;
use crate::support::restrictions::rows_for_ann;
use crate::support::undo::undo;
use crate::support::*;

const BY_TAG: (&str, &str) = ("tag", "pii");
const BY_NAME: (&str, &str) = ("column", "note");

/// Hides the column `note` of `orders` from `ann`.
async fn world_with_mask((by, target): (&str, &str)) -> (World, Client) {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    world.admin.tag(ORDERS, "note", "pii=yes").await.is(204);
    let masks = json!({"masks": [{by: target, "with": "hide"}]});
    world
        .admin
        .restrict("r", &with(rows_for_ann("id < 10"), &masks))
        .await
        .is(200);
    (world, ann)
}

/// `id`, and then texts with these names.
fn columns(names: &[&str]) -> Value {
    let texts = (2..)
        .zip(names)
        .map(|(id, name)| column(id, name, "string", false));
    [column(1, "id", "long", false)]
        .into_iter()
        .chain(texts)
        .collect()
}

async fn create_orders(admin: &Client, names: &[&str]) {
    let mut orders = table("orders");
    orders["schema"]["fields"] = columns(names);
    admin.post("$", &orders).await.is(200);
    admin.insert("orders", &[3, 40]).await.is(200);
}

async fn rebuild(admin: &Client, names: &[&str]) {
    admin.delete("$/orders").await.is(204);
    create_orders(admin, names).await;
}

async fn rows(reader: &Client) -> Value {
    reader.sample("orders").await.is(200)["rows"].clone()
}

#[tokio::test]
async fn a_rebuild_without_a_masked_column_gives_no_rows_until_that_is_back() {
    for mask in [BY_TAG, BY_NAME] {
        let (world, ann) = world_with_mask(mask).await;
        rebuild(&world.admin, &["remark"]).await;
        assert_eq!(rows(&ann).await, json!([]), "{mask:?}");
        rebuild(&world.admin, &["note"]).await;
        assert_eq!(rows(&ann).await, json!([[3]]), "{mask:?}");
    }
}

#[tokio::test]
async fn a_column_that_has_taken_a_masked_ones_name_stays_masked() {
    for (mask, remedy) in [(BY_TAG, "tag note"), (BY_NAME, "set the restriction again")] {
        let (world, ann) = world_with_mask(mask).await;
        let admin = &world.admin;
        let alter =
            async |names: &[&str]| admin.post("$/orders", &set_columns(&columns(names))).await;
        alter(&["old_note", "note"]).await.is(200);
        alter(&["old_note", "remark"]).await.refused(403, remedy);
        rebuild(admin, &["note", "old_note"]).await;
        assert_eq!(rows(&ann).await, json!([[3]]), "{mask:?}");
    }
}

#[tokio::test]
async fn an_export_hides_as_much_in_a_new_workspace_after_columns_were_renamed() {
    for mask in [BY_TAG, BY_NAME] {
        let (world, _) = world_with_mask(mask).await;
        let mut renamed = columns(&["old_note", "note"]);
        renamed[0]["name"] = "key".into();
        world
            .admin
            .post("$/orders", &set_columns(&renamed))
            .await
            .is(200);
        let export = async || world.run("policy export").await.exits(0).output;
        eventually("the export has the new names", async || {
            export().await.contains("old_note")
        })
        .await;
        let listed = world.admin.get("@/restrictions?below=true").await.is(200);
        assert_eq!(
            listed["restrictions"][0]["rows"][0]["where"],
            r#""key" < 10"#
        );
        let policy = export().await;
        if mask == BY_NAME {
            world.write("policy.toml", &policy);
            let plan = world.run("policy plan policy.toml --check").await.exits(0);
            assert!(!plan.errors.contains("masks no column"), "{}", plan.errors);
        }

        let fresh = World::with(MAINTAINING).await;
        let ann = fresh.principal("ann", &[]).await;
        fresh.write("policy.toml", &policy);
        fresh.run("policy apply policy.toml").await.exits(0);
        let mut orders = table("orders");
        orders["schema"]["fields"] = renamed;
        fresh.admin.post("$", &orders).await.is(200);
        fresh.admin.insert("orders", &[3, 40]).await.is(200);
        assert_eq!(rows(&ann).await, json!([[3]]), "{mask:?}");

        // A restriction from before its table follows that one's columns too.
        let mut again = orders["schema"]["fields"].clone();
        again[0]["name"] = "number".into();
        fresh
            .admin
            .post("$/orders", &set_columns(&again))
            .await
            .is(200);
        eventually("the export follows", async || {
            fresh
                .run("policy export")
                .await
                .exits(0)
                .output
                .contains("number")
        })
        .await;
    }
}

#[tokio::test]
async fn a_rename_just_after_a_rebuild_is_followed_into_the_next() {
    for mask in [BY_TAG, BY_NAME] {
        let (mut world, _) = world_with_mask(mask).await;
        world.restart(&[("reconciler.interval", "2s")]).await;
        let admin = &world.admin;
        let bob = world.principal("bob", &[("viewer", SALES)]).await;
        rebuild(admin, &["note", "other"]).await;
        let swapped = set_columns(&columns(&["contact", "note"]));
        admin.post("$/orders", &swapped).await.is(200);
        rebuild(admin, &["contact", "note"]).await;
        let shown = bob.load("orders").await["metadata"]["schemas"][0]["fields"].clone();
        assert_eq!(each(&shown, "name"), ["id"], "{mask:?}");
    }
}

#[tokio::test]
async fn no_column_takes_the_name_by_which_a_filter_from_above_tests_another() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let from_above = with(rows_for_ann("note = 'a note'"), &json!({"on": SALES}));
    admin.restrict("r", &from_above).await.is(200);
    let alter = async |names: &[&str]| admin.post("$/orders", &set_columns(&columns(names))).await;
    alter(&["remark", "other"]).await.is(200);
    alter(&["remark", "note"])
        .await
        .refused(403, "which another column would take");
    assert_eq!(ann.loaded_ids("orders").await, [1, 2, 30]);
}

#[tokio::test]
async fn a_recipients_mask_outlasts_the_providers_rename_and_rebuild() {
    let (world, _) = World::with_orders(MAINTAINING).await;
    let admin = &world.admin;
    let rival = world.other_workspace("rival").await;
    let offer = json!({"on": SALES, "to": "rival", "name": "deal"});
    let share = admin.post("@/shares", &offer).await.is(201);
    let accept = format!("@/shares/{}/accept", share["id"].as_str().unwrap());
    rival.post(&accept, &json!({"as": SALES})).await.is(204);
    let own = json!({"on": SALES, "except": [], "masks": [{"column": "note", "with": "hide"}]});
    rival.restrict("own", &own).await.is(200);

    admin
        .post("$/orders", &set_columns(&columns(&["remark"])))
        .await
        .is(200);
    rebuild(admin, &["remark"]).await;
    assert_eq!(rows(&rival).await, json!([[3], [40]]));
}

#[tokio::test]
async fn an_export_has_the_tag_of_a_masked_column_that_a_rebuild_left_out() {
    let (world, ann) = world_with_mask(BY_TAG).await;
    rebuild(&world.admin, &["remark"]).await;
    let policy = world.run("policy export").await.exits(0).output;
    assert!(policy.contains(r#"column = "note""#), "{policy}");
    assert_eq!(rows(&ann).await, json!([]));
    world.write("policy.toml", policy);
    let plan = world.run("policy plan policy.toml --check").await.exits(0);
    assert!(plan.errors.contains("gives no rows"), "{}", plan.errors);
}

#[tokio::test]
async fn a_table_that_comes_back_keeps_the_mask_that_its_successor_did_without() {
    for mask in [BY_TAG, BY_NAME] {
        let (world, ann) = world_with_mask(mask).await;
        let admin = &world.admin;
        rebuild(&admin.labelled("run"), &["other"]).await;
        assert_eq!(rows(&ann).await, json!([]));
        if mask == BY_TAG {
            world
                .run("tag remove main.sales.orders pii --column note")
                .await
                .exits(0);
        } else {
            admin.restrict("r", &rows_for_ann("id < 10")).await.is(200);
        }
        assert_eq!(rows(&ann).await, json!([[3, "a note"]]));
        undo(admin, "run", json!({})).await.is(200);
        assert_eq!(rows(&ann).await, json!([[1], [2]]), "{mask:?}");
    }
}
