//! A schema or a catalog that takes another's name is restricted as that one was.

use super::names::{rows, unrestricted_world};
use crate::support::branches::moment;
use crate::support::restrictions::rows_for_ann;
use crate::support::*;

fn hiding_note(on: &[&str]) -> Value {
    json!({"on": on, "masks": [{"column": "note", "with": "hide"}]})
}

fn hiding_tagged(on: &[&str]) -> Value {
    json!({"on": on, "masks": [{"tag": "pii", "with": "hide"}]})
}

async fn undrop_as(admin: &Client, to: &[&str]) {
    let dropped = admin.get("@/dropped").await.is(200);
    let undrop = format!("@/dropped/{}/undrop", each(&dropped["dropped"], "id")[0]);
    admin.post(&undrop, &json!({"to": to})).await.is(200);
}

async fn run_all(world: &World, commands: &[&str]) {
    for command in commands {
        world.run(command).await.exits(0);
    }
}

async fn make_orders(admin: &Client, ids: &[i64]) {
    admin.create("orders").await;
    admin.insert("orders", ids).await.is(200);
}

/// Renames the schema `sales`, and makes a new one whose `orders` has the id 2.
async fn replace_sales(world: &World, aside: &str) {
    let rename = format!("object rename main.sales {aside}");
    run_all(world, &[&rename, "object create main.sales"]).await;
    make_orders(&world.admin, &[2]).await;
}

async fn orders_in(reader: &Client, catalog: &str, schema: &str) -> Value {
    let sample = format!("@/sample?on={catalog}&on={schema}&on=orders");
    reader.get(&sample).await.is(200)["rows"].clone()
}

/// Each restriction's name, without the digest of a copy's, and its object.
async fn listed(admin: &Client) -> Vec<String> {
    let all = admin.get("@/restrictions?below=true").await.is(200);
    let describe = |one: &Value| {
        let name = one["name"].as_str().unwrap();
        let name = name.rsplit_once('-').map_or(name, |(start, _)| start);
        let on: Vec<String> = serde_json::from_value(one["on"].clone()).unwrap();
        format!("{name} {}", on.join("."))
    };
    let all = all["restrictions"].as_array().unwrap();
    all.iter().map(describe).collect()
}

#[tokio::test]
async fn db_both_of_two_schemas_that_are_swapped_again_and_again_stay_restricted() {
    for (restriction, expected) in [
        (
            hiding_note(SALES),
            &["r main.sales", "r-replaced main.other"][..],
        ),
        (
            hiding_tagged(SALES),
            &["r main.sales", "r-replaced main.other"],
        ),
        (
            hiding_note(ORDERS),
            &["r main.sales.orders", "r-replaced main.other.orders"],
        ),
        (hiding_tagged(MAIN), &["r main"]),
    ] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        replace_sales(&world, "other").await;
        admin.tag(ORDERS, "note", "pii=yes").await.is(204);
        admin.restrict("r", &restriction).await.is(200);

        let mut shown = [json!([[2]]), json!([[1], [20]])];
        for _ in 0..3 {
            let swap = [
                "object rename main.sales aside",
                "object rename main.other sales",
                "object rename main.aside other",
            ];
            run_all(&world, &swap).await;
            shown.reverse();
            assert_eq!(rows(&ann, "orders").await, shown[0], "{restriction}");
            assert_eq!(orders_in(&ann, "main", "other").await, shown[1]);
            assert_eq!(listed(admin).await, expected);
        }
    }
}

#[tokio::test]
async fn db_a_catalog_that_is_made_in_a_renamed_ones_place_is_restricted_at_every_level() {
    for on in [MAIN, SALES, ORDERS] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        admin.grant("ann", "viewer", &[]).await.is(204);
        admin.restrict("r", &hiding_note(on)).await.is(200);
        let replace = [
            "object rename main old",
            "object create main",
            "object create main.sales",
        ];
        run_all(&world, &replace).await;
        make_orders(&admin.mounting("acme/main").await, &[2]).await;

        assert_eq!(rows(&ann, "orders").await, json!([[2]]));
        assert_eq!(orders_in(&ann, "old", "sales").await, json!([[1], [20]]));
    }
}

#[tokio::test]
async fn a_rename_and_its_reversal_leave_nothing_behind() {
    let (world, _) = unrestricted_world().await;
    let admin = &world.admin;
    admin.restrict("r", &hiding_note(SALES)).await.is(200);
    admin.restrict("s", &hiding_note(ORDERS)).await.is(200);
    run_all(
        &world,
        &[
            "object rename main.sales shop",
            "object rename main.shop sales",
        ],
    )
    .await;
    assert_eq!(listed(admin).await, ["r main.sales", "s main.sales.orders"]);
}

#[tokio::test]
async fn a_policy_that_declares_a_renamed_schemas_old_name_gets_a_copy_there() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    admin.restrict("r", &hiding_note(SALES)).await.is(200);
    world.write("old.toml", world.run("policy export").await.exits(0).output);
    world.run("object rename main.sales shop").await.exits(0);
    let errors = world.run("policy apply old.toml").await.exits(1).errors;
    assert!(errors.contains("r is on schema main.shop"), "{errors}");

    world.write("new.toml", "namespace = [{name = 'main.sales'}]");
    world.run("policy apply new.toml").await.exits(0);
    make_orders(admin, &[2]).await;
    assert_eq!(rows(&ann, "orders").await, json!([[2]]));
    assert_eq!(
        listed(admin).await,
        ["r main.shop", "r-replaced main.sales"]
    );
}

#[tokio::test]
async fn db_a_dropped_schemas_restriction_waits_until_it_is_taken_or_removed() {
    let (mut world, ann) = unrestricted_world().await;
    let filter = with(rows_for_ann("id < 10"), &json!({"on": SALES}));
    world.admin.restrict("r", &filter).await.is(200);
    world.write(
        "policy.toml",
        world.run("policy export").await.exits(0).output,
    );
    let drop_schema = async |world: &World| {
        world
            .admin
            .delete("$/orders?purgeRequested=true")
            .await
            .is(204);
        world.run("object drop main.sales").await.exits(0);
    };

    drop_schema(&world).await;
    world.restart(&[]).await;
    let (admin, ann) = (&world.admin, ann.at(&world.gateway.base));
    assert_eq!(listed(admin).await, ["r main.sales"]);
    assert_eq!(listed(&ann).await, [""; 0]);
    ann.delete("@/restrictions/r").await.refused(403, "MANAGE");
    let exported = world.run("policy export").await.exits(0).output;
    assert!(!exported.contains("id < 10"), "{exported}");

    world.run("policy apply policy.toml").await.exits(0);
    assert_eq!(listed(admin).await, ["r main.sales"]);
    make_orders(admin, &[2, 30]).await;
    assert_eq!(ann.loaded_ids("orders").await, [2]);

    drop_schema(&world).await;
    admin.delete("@/restrictions/r").await.is(204);
    world.run("object create main.sales").await.exits(0);
    make_orders(admin, &[2, 30]).await;
    assert_eq!(ann.loaded_ids("orders").await, [2, 30]);
}

#[tokio::test]
async fn db_a_recipients_restriction_holds_for_the_next_share_and_ends_with_its_workspace() {
    let (world, _) = unrestricted_world().await;
    let rival = world.other_workspace("rival").await;
    let share = async || {
        let offer = json!({"on": ORDERS, "to": "rival", "name": "deal"});
        let share = world.admin.post("@/shares", &offer).await.is(201);
        let path = format!("@/shares/{}", share["id"].as_str().unwrap());
        let acceptance = json!({"as": SALES});
        rival
            .post(&format!("{path}/accept"), &acceptance)
            .await
            .is(204);
        path
    };
    let first = share().await;
    let own = json!({"on": SALES, "except": [], "rows": [{"to": ["admin"], "where": "id < 10"}]});
    rival.restrict("own", &own).await.is(200);
    world.admin.delete(&first).await.is(204);
    assert_eq!(listed(&world.admin).await, [""; 0]);

    share().await;
    assert_eq!(rival.loaded_ids("orders").await, [1]);

    world.run("workspace drop rival --apply").await.exits(0);
    let left = world.index.column("SELECT id FROM restrictions").await;
    assert_eq!(left, [""; 0]);
}

#[tokio::test]
async fn a_table_that_is_undropped_into_another_schema_stays_restricted() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    let masks =
        json!([{"column": "note", "with": "hide"}, {"column": "of_others", "with": "hide"}]);
    let both = with(
        rows_for_ann("id < 10"),
        &json!({"on": SALES, "masks": masks}),
    );
    admin.restrict("r", &both).await.is(200);
    admin.delete("$/orders").await.is(204);

    undrop_as(admin, &["main", "default", "orders"]).await;
    assert_eq!(orders_in(&ann, "main", "default").await, json!([[1]]));
}

#[tokio::test]
async fn a_table_that_is_undropped_into_a_remade_schema_follows_its_restriction_again() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    let on_schema = |filter| with(rows_for_ann(filter), &json!({"on": SALES}));
    admin.restrict("r", &on_schema("id < 10")).await.is(200);
    admin.delete("$/orders").await.is(204);
    run_all(
        &world,
        &["object drop main.sales", "object create main.sales"],
    )
    .await;

    undrop_as(admin, ORDERS).await;
    assert_eq!(ann.loaded_ids("orders").await, [1]);
    admin.restrict("r", &on_schema("id > 10")).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [20]);
}

#[tokio::test]
async fn a_policy_from_before_a_rename_or_a_swap_prunes_no_masking_tag_of_the_old_schema() {
    for (on, is_replaced) in [(MAIN, false), (MAIN, true), (SALES, true)] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        admin.tag(ORDERS, "note", "pii=yes").await.is(204);
        admin.restrict("r", &hiding_tagged(on)).await.is(200);
        world.write(
            "policy.toml",
            world.run("policy export").await.exits(0).output,
        );
        world.run("object rename main.sales old").await.exits(0);
        if is_replaced {
            world.run("object create main.sales").await.exits(0);
            make_orders(admin, &[2]).await;
        }

        for _ in 0..2 {
            let errors = world
                .run("policy apply policy.toml --prune")
                .await
                .exits(0)
                .errors;
            assert!(errors.contains("pii on main.old.orders stays"), "{errors}");
            assert_eq!(orders_in(&ann, "main", "old").await, json!([[1], [20]]));
        }
        world
            .run("policy plan policy.toml --prune --check")
            .await
            .exits(0);
    }
}

#[tokio::test]
async fn the_next_schema_to_be_built_aside_takes_only_what_was_set_there() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    replace_sales(&world, "next").await;
    let aside = json!({"on": ["main", "next", "orders"]});
    admin
        .restrict("built", &with(rows_for_ann("id < 10"), &aside))
        .await
        .is(200);
    admin.tag(ORDERS, "note", "pii=yes").await.is(204);
    admin.restrict("live", &hiding_tagged(ORDERS)).await.is(200);

    let swap = [
        "object rename main.sales old",
        "object rename main.next sales",
        "object rename main.old next",
    ];
    run_all(&world, &swap).await;
    let expected = [
        "built main.next.orders",
        "built-replaced main.sales.orders",
        "live main.sales.orders",
        "live-replaced main.next.orders",
    ];
    assert_eq!(listed(admin).await, expected);
    assert_eq!(rows(&ann, "orders").await, json!([[1]]));

    let changed = admin
        .restrict("built", &with(rows_for_ann("TRUE"), &aside))
        .await
        .is(200);
    let warnings = changed["warnings"].to_string();
    assert!(
        warnings.contains("stays as it is on table main.sales.orders"),
        "{warnings}"
    );
}

#[tokio::test]
async fn a_swap_restricts_both_names_that_a_table_has_had() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    admin.create("sold").await;
    admin.insert("sold", &[3]).await.is(200);
    replace_sales(&world, "next").await;
    admin.restrict("r", &hiding_note(ORDERS)).await.is(200);
    admin.rename("orders", "sold").await.is(204);

    run_all(
        &world,
        &[
            "object rename main.sales old",
            "object rename main.next sales",
        ],
    )
    .await;
    assert_eq!(rows(&ann, "orders").await, json!([[1], [20]]));
    assert_eq!(rows(&ann, "sold").await, json!([[3]]));
    assert_eq!(listed(admin).await[0], "r main.sales.sold");
}

#[tokio::test]
async fn a_policy_that_has_no_tags_any_more_unmasks_only_the_new_schema_and_says_so() {
    let (world, ann) = unrestricted_world().await;
    let admin = &world.admin;
    admin.tag(ORDERS, "note", "pii=yes").await.is(204);
    admin.restrict("r", &hiding_tagged(SALES)).await.is(200);
    replace_sales(&world, "old").await;
    assert_eq!(rows(&ann, "orders").await, json!([[2]]));

    world.write("policy.toml", "tag = []");
    let errors = world
        .run("policy apply policy.toml --prune")
        .await
        .exits(0)
        .errors;
    assert!(
        errors.contains("pii on main.sales.orders, which is pruned"),
        "{errors}"
    );
    assert_eq!(rows(&ann, "orders").await, json!([[2, "a note"]]));
    assert_eq!(orders_in(&ann, "main", "old").await, json!([[1], [20]]));
}

#[tokio::test]
async fn db_a_restriction_that_is_set_after_a_swap_reaches_earlier_times_of_its_name() {
    for on in [SALES, ORDERS] {
        let (world, ann) = unrestricted_world().await;
        let admin = &world.admin;
        let before = moment().await;
        replace_sales(&world, "old").await;
        let earlier = ann.as_of(&before).await;
        earlier.get("$/orders").await.is(200);

        admin.restrict("r", &hiding_note(on)).await.is(200);
        earlier.get("$/orders").await.refused(403, "restricted");
    }
}
