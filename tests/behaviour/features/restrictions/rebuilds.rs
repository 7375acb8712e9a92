//! A restriction stays with a table's name through dbt's runs, also those that fail.

use crate::support::maintenance::MAINTAINING;
use crate::support::*;

const ON_TABLE: &str = "restriction = [{name = 'r', on = 'main.sales.orders', except = 'admin', \
    rows = [{to = 'ann', where = 'id < 10'}], masks = [{column = 'note', with = 'hide'}]}]";
const BY_TAG: &str = "tag = [{on = 'main.sales.orders', column = 'note', key = 'pii'}]
    restriction = [{name = 'r', on = 'main.sales', except = 'admin', \
    rows = [{to = 'ann', where = 'id < 10'}], masks = [{tag = 'pii', with = 'hide'}]}]";

/// The policy is applied before `orders` exists, which is then built twice.
async fn world_with_policy(restriction: &str) -> (World, Client) {
    let world = World::with(MAINTAINING).await;
    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    let policy = format!(
        "namespace = [{{name = 'main.sales', properties = {{icefront.rebuilds = 'keep'}}}}]
         dataset = [{{name = 'main.sales.orders'}}]
         {restriction}"
    );
    world.write("policy.toml", policy);
    world.run("policy apply policy.toml").await.exits(0);
    let admin = &world.admin;
    assert_eq!(admin.tables().await, [""; 0]);
    admin.create("orders__dbt_tmp").await;
    admin.insert("orders__dbt_tmp", &[1, 20]).await.is(200);
    admin.rename("orders__dbt_tmp", "orders").await.is(204);
    assert_eq!(rows(&ann, "orders").await, json!([[1]]));
    admin.rebuild("orders", &[2, 20]).await;
    (world, ann)
}

async fn rows(reader: &Client, name: &str) -> Value {
    reader.sample(name).await.is(200)["rows"].clone()
}

async fn names(admin: &Client) -> Vec<String> {
    let listed = admin.get("@/restrictions?below=true").await.is(200);
    each(&listed["restrictions"], "name")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn db_a_run_that_dies_takes_no_restriction_from_its_table() {
    for restriction in [ON_TABLE, BY_TAG] {
        let (world, ann) = world_with_policy(restriction).await;
        let admin = &world.admin;
        admin.create("orders__dbt_tmp").await;
        assert_eq!(rows(&ann, "orders").await, json!([[2]]));
        world.run("policy plan policy.toml --check").await.exits(0);

        let dev = admin.branch("dev").await;
        dev.delete("$/orders__dbt_tmp").await.is(204);
        dev.rebuild("orders", &[3, 20]).await;
        admin.publish("dev").await.is(200);
        assert_eq!(rows(&ann, "orders").await, json!([[3]]));

        // This one dies between its renames, and the policy is applied before the next.
        admin.rename("orders", "orders__dbt_backup").await.is(204);
        world.run("policy apply policy.toml --prune").await.exits(0);
        assert_eq!(rows(&ann, "orders__dbt_backup").await, json!([[3]]));
        admin.delete("$/orders__dbt_backup").await.is(204);
        admin.create("orders__dbt_tmp").await;
        admin.insert("orders__dbt_tmp", &[4, 20]).await.is(200);
        admin.rename("orders__dbt_tmp", "orders").await.is(204);
        assert_eq!(rows(&ann, "orders").await, json!([[4]]));
        assert_eq!(names(admin).await, ["r"]);
    }
}

#[tokio::test]
async fn a_restriction_that_is_removed_comes_back_with_no_later_run() {
    for restriction in [ON_TABLE, BY_TAG] {
        let (world, ann) = world_with_policy(restriction).await;
        let admin = &world.admin;
        admin.rebuild("orders", &[3, 20]).await;
        assert_eq!(names(admin).await, ["r"]);
        admin.delete("@/restrictions/r").await.is(204);
        for _ in 0..3 {
            admin.rebuild("orders", &[20]).await;
            assert_eq!(rows(&ann, "orders").await, json!([[20, "a note"]]));
        }
    }
}

#[tokio::test]
async fn both_names_of_a_renamed_table_stay_restricted_whichever_is_rebuilt_first() {
    for restriction in [ON_TABLE, BY_TAG] {
        for is_old_name_first in [true, false] {
            let (world, ann) = world_with_policy(restriction).await;
            let admin = &world.admin;
            admin.rename("orders", "archive").await.is(204);
            if !is_old_name_first {
                admin.rebuild("archive", &[3, 20]).await;
            }
            admin.create("orders").await;
            admin.insert("orders", &[4, 20]).await.is(200);
            for _ in 0..2 {
                admin.rebuild("archive", &[3, 20]).await;
                admin.rebuild("orders", &[4, 20]).await;
            }
            assert_eq!(rows(&ann, "archive").await, json!([[3]]));
            assert_eq!(rows(&ann, "orders").await, json!([[4]]));
            assert_eq!(names(admin).await.len(), 2);
        }
    }
}

#[tokio::test]
async fn a_declaration_that_is_renamed_aside_leaves_its_name_restricted() {
    let world = World::with(MAINTAINING).await;
    let admin = &world.admin;
    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    world.write(
        "policy.toml",
        format!("dataset = [{{name = 'main.sales.orders'}}]\n{ON_TABLE}"),
    );
    world.run("policy apply policy.toml").await.exits(0);
    admin.rebuild("orders", &[1, 20]).await;
    assert_eq!(rows(&ann, "orders").await, json!([[1]]));
}

#[tokio::test]
async fn db_a_dropped_declaration_restricts_its_name_for_as_long_as_that_is_free() {
    for restriction in [ON_TABLE, BY_TAG] {
        let (mut world, _) = world_with_policy(restriction).await;
        world.admin.delete("$/orders").await.is(204);
        world.run("policy apply policy.toml").await.exits(0);
        world.admin.delete("$/orders").await.is(204);
        world.gateway.kill();
        let age = r#"UPDATE vacancies SET since = 1; UPDATE datasets SET pending = '{"deleted":{"since":1,"until":1}}' WHERE state = 'deleted'"#;
        world.index.execute(age).await;
        world.restart(&[]).await;
        let overdue = r#"SELECT id FROM datasets WHERE pending LIKE '%"until":1}%'"#;
        eventually("its hour has been dealt with", async || {
            world.index.column(overdue).await.is_empty()
        })
        .await;

        world.admin.create("orders").await;
        world.admin.insert("orders", &[3, 20]).await.is(200);
        let bob = world.principal("bob", &[("viewer", SALES)]).await;
        let shown = bob.load("orders").await["metadata"]["schemas"][0]["fields"].clone();
        assert_eq!(each(&shown, "name"), ["id"]);
        assert_eq!(names(&world.admin).await, ["r"]);
    }
}

#[tokio::test]
async fn a_table_that_is_swapped_back_has_the_restriction_itself_and_no_other() {
    for restriction in [ON_TABLE, BY_TAG] {
        let (world, ann) = world_with_policy(restriction).await;
        let admin = &world.admin;
        admin.create("standby").await;
        admin.insert("standby", &[3, 20]).await.is(200);
        for (live, standby) in [(3, 2), (2, 3), (3, 2), (2, 3)] {
            for (from, to) in [
                ("orders", "aside"),
                ("standby", "orders"),
                ("aside", "standby"),
            ] {
                admin.rename(from, to).await.is(204);
            }
            assert_eq!(rows(&ann, "orders").await, json!([[live]]));
            assert_eq!(rows(&ann, "standby").await, json!([[standby]]));
            let reaching = admin
                .get("@/restrictions?on=main&on=sales&on=orders")
                .await
                .is(200);
            assert_eq!(each(&reaching["restrictions"], "name"), ["r"]);
            world.run("policy plan policy.toml --check").await.exits(0);
        }
    }
}
