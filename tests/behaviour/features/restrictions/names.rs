//! A restriction finds the tables that belong together, when renames and rebuilds follow each other.

use crate::support::branches::moment;
use crate::support::maintenance::MAINTAINING;
use crate::support::restrictions::rows_for_ann;
use crate::support::undo::undo;
use crate::support::*;

/// The table `orders` has the ids 1 and 20. `ann` may read the catalog, and nothing restricts her yet.
pub(super) async fn unrestricted_world() -> (World, Client) {
    let (world, _) = World::with_orders(MAINTAINING).await;
    world.admin.insert("orders", &[1, 20]).await.is(200);
    let ann = world.principal("ann", &[("viewer", MAIN)]).await;
    (world, ann)
}

/// Hides the column `note` of a table, by a restriction on it or by a tag under one on its schema.
async fn hide_note(admin: &Client, name: &str, by_tag: bool) {
    let table = ["main", "sales", name];
    let restriction = if by_tag {
        admin.tag(&table, "note", "pii=yes").await.is(204);
        json!({"on": SALES, "masks": [{"tag": "pii", "with": "hide"}]})
    } else {
        json!({"on": table, "masks": [{"column": "note", "with": "hide"}]})
    };
    admin.restrict("r", &restriction).await.is(200);
}

pub(super) async fn rows(reader: &Client, name: &str) -> Value {
    reader.sample(name).await.is(200)["rows"].clone()
}

async fn assert_refused(reader: &Client, mount: &str, name: &str) {
    let load = reader.as_of(mount).await.get(&format!("$/{name}")).await;
    load.refused(403, "restricted");
}

#[tokio::test]
async fn db_a_table_that_a_branch_renames_and_rebuilds_stays_restricted_in_either_order() {
    for (by_tag, renames_first) in [(false, true), (true, true), (false, false), (true, false)] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        hide_note(admin, "orders", by_tag).await;

        let dev = admin.branch("dev").await;
        if !renames_first {
            dev.rebuild("orders", &[2]).await;
        }
        dev.rename("orders", "sold").await.is(204);
        if renames_first {
            dev.rebuild("sold", &[2]).await;
        }
        dev.create("other").await;
        dev.insert("other", &[3]).await.is(200);
        assert_refused(&ann, "dev", "sold").await;

        let published = admin.publish("dev").await.is(200);
        assert_eq!(rows(&ann, "sold").await, json!([[2]]));
        assert_eq!(rows(&ann, "other").await, json!([[3, "a note"]]));
        let listed = admin.get("@/restrictions?below=true").await.is(200);
        assert_eq!(each(&listed["restrictions"], "name"), ["r"]);

        let operation = published["operation"].as_str().unwrap();
        undo(admin, operation, json!({})).await.is(200);
        assert_eq!(rows(&ann, "orders").await, json!([[1], [20]]));
    }
}

#[tokio::test]
async fn db_no_mount_shows_a_table_that_was_replaced_before_the_restriction_was_set() {
    for by_tag in [false, true] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        admin.create("other").await;
        let mounts = [moment().await, "dev".to_owned()];
        admin.branch("dev").await;
        admin.rebuild("other", &[3]).await;
        admin.rebuild("orders", &[2]).await;
        admin.rename("orders", "sold").await.is(204);
        admin.rebuild("sold", &[2]).await;
        hide_note(admin, "sold", by_tag).await;

        let assert_only_orders_is_refused = async || {
            for mount in &mounts {
                assert_refused(&ann, mount, "orders").await;
                ann.as_of(mount).await.get("$/other").await.is(200);
            }
        };
        assert_only_orders_is_refused().await;
        admin.rename("sold", "sold__dbt_backup").await.is(204);
        assert_only_orders_is_refused().await;
        admin.delete("$/sold__dbt_backup").await.is(204);
        assert_only_orders_is_refused().await;
    }
}

#[tokio::test]
async fn db_an_undropped_backup_gets_what_was_set_or_tightened_since() {
    for was_restricted in [false, true] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        if was_restricted {
            admin.restrict("r", &rows_for_ann("id > 0")).await.is(200);
        }
        admin.rebuild("orders", &[2]).await;
        admin.rename("orders", "sold").await.is(204);
        hide_note(admin, "sold", false).await;

        let dropped = admin.get("@/dropped").await.is(200);
        let id = each(&dropped["dropped"], "id")[0];
        let undrop = format!("@/dropped/{id}/undrop");
        admin.post(&undrop, &json!({})).await.is(200);
        assert_eq!(rows(&ann, "orders__dbt_backup").await, json!([[1], [20]]));
    }
}

#[tokio::test]
async fn an_undone_rebuild_brings_its_table_back_restricted_though_the_new_one_was_renamed() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    admin.labelled("run").rebuild("orders", &[2]).await;
    admin.rename("orders", "sold").await.is(204);
    hide_note(admin, "sold", false).await;

    let insisting = json!({"force": true, "partial": true});
    undo(admin, "run", insisting).await.is(200);
    assert_eq!(rows(&ann, "orders").await, json!([[1], [20]]));
}

#[tokio::test]
async fn db_a_masking_tag_passes_on_from_a_table_that_has_left_for_another_schema() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    hide_note(admin, "orders", true).await;
    let archive = json!({"namespace": ["default"], "name": "orders"});
    let rename = json!({"source": ident("orders"), "destination": archive});
    admin.post("~/tables/rename", &rename).await.is(204);

    admin.create("orders").await;
    admin.insert("orders", &[2]).await.is(200);
    assert_eq!(rows(&ann, "orders").await, json!([[2]]));
}

#[tokio::test]
async fn a_young_table_with_only_a_tag_is_succeeded_like_any_other() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    let keep = "object set main.sales icefront.rebuilds=keep";
    world.run(keep).await.exits(0);
    admin.tag(ORDERS, "note", "pii=yes").await.is(204);
    admin.rename("orders", "backup").await.is(204);
    admin.create("orders").await;
    admin.insert("orders", &[2]).await.is(200);

    let by_tag = json!({"on": SALES, "masks": [{"tag": "pii", "with": "hide"}]});
    admin.restrict("r", &by_tag).await.is(200);
    assert_eq!(rows(&ann, "orders").await, json!([[2]]));
}

#[tokio::test]
async fn db_a_table_in_a_schema_that_is_made_again_is_restricted_as_before() {
    for restriction in [
        json!({"on": ORDERS, "masks": [{"column": "note", "with": "hide"}]}),
        json!({"on": SALES, "masks": [{"tag": "pii", "with": "hide"}]}),
        json!({"on": MAIN, "masks": [{"tag": "pii", "with": "hide"}]}),
    ] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        admin.tag(ORDERS, "note", "pii=yes").await.is(204);
        admin.restrict("r", &restriction).await.is(200);
        admin.delete("$/orders").await.is(204);
        world.run("object drop main.sales").await.exits(0);
        // The reconciler has some rounds in which to forget the name.
        pause(600).await;

        world.run("object create main.Sales").await.exits(0);
        admin.create("orders").await;
        admin.insert("orders", &[2]).await.is(200);
        assert_eq!(rows(&ann, "orders").await, json!([[2]]));
    }
}

#[tokio::test]
async fn a_schema_that_is_renamed_into_a_dropped_ones_place_gets_its_tables_restrictions() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    world.run("object rename main.sales next").await.exits(0);
    world.run("object create main.sales").await.exits(0);
    admin.create("orders").await;
    hide_note(admin, "orders", false).await;
    admin.delete("$/orders").await.is(204);
    world.run("object drop main.sales").await.exits(0);

    world.run("object rename main.next sales").await.exits(0);
    assert_eq!(rows(&ann, "orders").await, json!([[1], [20]]));
}

#[tokio::test]
async fn db_an_earlier_time_follows_a_table_into_a_schema_that_was_made_again() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    let before = moment().await;
    admin.delete("$/orders").await.is(204);
    world.run("object drop main.sales").await.exits(0);
    world.run("object create main.sales").await.exits(0);
    admin.create("orders").await;
    admin.rename("orders", "sold").await.is(204);
    hide_note(admin, "sold", false).await;
    world.run("object rename main.sales shop").await.exits(0);

    assert_refused(&ann, &before, "orders").await;
}

#[tokio::test]
async fn a_branchs_rebuild_is_refused_once_mains_own_is_restricted_whatever_their_names() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    let dev = admin.branch("dev").await;
    dev.rename("orders", "sold").await.is(204);
    dev.rebuild("sold", &[2]).await;
    admin.rebuild("orders", &[3]).await;
    admin.rename("orders", "bought").await.is(204);
    hide_note(admin, "bought", false).await;

    assert_refused(&ann, "dev", "sold").await;
}

#[tokio::test]
async fn a_rebuild_that_a_branch_takes_to_another_schema_counts_as_a_move_of_the_old_table() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    let dbt = world.principal("dbt", &[("editor", MAIN)]).await;
    let before = moment().await;
    let dev = dbt.branch("dev").await;
    dev.rebuild("orders", &[2]).await;
    let elsewhere = json!({"namespace": ["default"], "name": "orders"});
    let rename = json!({"source": ident("orders"), "destination": elsewhere});
    dev.post("~/tables/rename", &rename).await.is(204);
    dbt.publish("dev").await.refused(403, "MANAGE");
    let published = admin.publish("dev").await.is(200);

    let on = ["main", "default", "orders"];
    let restriction = json!({"on": on, "masks": [{"column": "note", "with": "hide"}]});
    admin.restrict("r", &restriction).await.is(200);
    assert_refused(&ann, &before, "orders").await;
    let operation = published["operation"].as_str().unwrap();
    undo(admin, operation, json!({})).await.is(200);
    assert_eq!(rows(&ann, "orders").await, json!([[1], [20]]));
}
