//! Local groups, and the groups that an issuer's tokens name.

use crate::support::issuer::{user_until, world_with_issuer};
use crate::support::*;

fn user(world: &World, subject: &str, groups: &[&str]) -> Client {
    user_until(
        world,
        subject,
        groups,
        now_ms() / 1000..now_ms() / 1000 + 600,
    )
}

#[tokio::test]
async fn db_a_member_has_what_its_group_has_and_loses_it_with_either() {
    let mut world = world_with_issuer(&[]).await;
    let etl = world.principal("etl", &[]).await;
    let ann = user(&world, "ann", &[]);
    let bob = user(&world, "bob", &["staff"]);
    let eve = user(&world, "eve", &["Analysts"]);
    world
        .admin
        .grant("group:analysts", "viewer", SALES)
        .await
        .refused(404, "Group does not exist");
    world
        .run("group set Analysts etl user:corp:ann group:corp:staff")
        .await
        .exits(0);
    world
        .admin
        .grant("group:analysts", "viewer", SALES)
        .await
        .is(204);
    world.restart(&[]).await;
    let reads = async || {
        let mut all = Vec::new();
        for one in [&etl, &ann, &bob, &eve] {
            all.push(one.at(&world.gateway.base).get("$/orders").await.status == 200);
        }
        all
    };
    assert_eq!(reads().await, [true, true, true, false]);

    world
        .run("principal disable group:corp:staff")
        .await
        .exits(0);
    world.run("group remove analysts etl").await.exits(0);
    assert_eq!(reads().await, [false, true, false, false]);
    world.run("principal disable group:analysts").await.exits(0);
    assert_eq!(reads().await, [false; 4]);

    world.run("group drop analysts").await.exits(0);
    world.admin.group("analysts", &["etl"]).await.is(200);
    assert_eq!(
        reads().await,
        [false; 4],
        "a new group of that name has none of its grants"
    );
    eventually("the audit has who left", async || {
        world
            .run("events --effect done")
            .await
            .output
            .contains("remove_member group:Analysts etl")
    })
    .await;
}

#[tokio::test]
async fn a_group_that_could_not_work_or_would_lock_its_manager_out_is_refused() {
    let world = world_with_issuer(&[]).await;
    let admin = &world.admin;
    let boss = world.principal("boss", &[]).await;
    admin.group("bosses", &["boss"]).await.is(200);
    admin
        .group("outer", &["group:bosses"])
        .await
        .refused(400, "do not nest");
    admin
        .group("corp:staff", &[])
        .await
        .refused(400, "no colon");
    admin
        .group("typos", &["bos"])
        .await
        .refused(404, "Principal does not exist: bos");
    admin
        .group("many", &["boss"].repeat(10_001))
        .await
        .refused(400, "at most 10000");
    admin
        .post("@/principals", &json!({"name": "group:x"}))
        .await
        .refused(400, "is a group");
    assert_eq!(
        each(&admin.get("@/groups").await.is(200)["groups"], "name"),
        ["group:bosses"]
    );

    admin.grant("group:bosses", "admin", &[]).await.is(204);
    for line in [
        "group set bosses",
        "group remove bosses boss",
        "group drop bosses",
        "principal disable group:bosses",
    ] {
        let mut command = world.command(line);
        command.env(
            "ICEFRONT_CLIENT_ID",
            boss.credentials["client_id"].as_str().unwrap(),
        );
        command.env(
            "ICEFRONT_CLIENT_SECRET",
            boss.credentials["client_secret"].as_str().unwrap(),
        );
        assert!(
            process::finish(command)
                .await
                .2
                .contains("would take MANAGE"),
            "{line}"
        );
    }
    world
        .run("object owner main.sales group:bosses")
        .await
        .exits(0);
    admin
        .delete("@/groups/bosses")
        .await
        .refused(409, "owns the schema main.sales");
}

#[tokio::test]
async fn an_open_operation_and_a_rules_exception_go_by_who_is_in_the_group_now() {
    let world = world_with_issuer(&[]).await;
    let admin = &world.admin;
    let opener = world.principal("opener", &[("viewer", SALES)]).await;
    let login = admin
        .post(
            "@/principals",
            &json!({"name": "engine", "require_operation": true}),
        )
        .await
        .is(201);
    let engine = admin.logged_in(login).await;
    admin.grant("engine", "editor", SALES).await.is(204);
    for group in ["writers", "publishers"] {
        admin.group(group, &["opener"]).await.is(200);
    }
    admin.grant("group:writers", "editor", SALES).await.is(204);
    admin
        .rule(
            "protected-ref",
            ORDERS,
            json!({"except": ["group:publishers"]}),
        )
        .await;
    opener
        .post(
            "@/operations",
            &json!({"targets": [ORDERS], "executor": "engine"}),
        )
        .await
        .is(201);
    engine.append("orders", 1).await.is(200);

    admin.delete("@/groups/publishers").await.is(204);
    engine
        .append("orders", 2)
        .await
        .refused(403, "protected-ref");
    admin.delete("@/rules/protected-ref").await.is(204);
    admin.group("writers", &[]).await.is(200);
    engine
        .append("orders", 2)
        .await
        .refused(403, "opener lacks TABLE_WRITE_DATA");
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1]);
}

#[tokio::test]
async fn db_only_an_openers_own_tokens_keep_its_issuers_groups_in_an_operation() {
    let world = world_with_issuer(&[]).await;
    let admin = &world.admin;
    let login = admin
        .post(
            "@/principals",
            &json!({"name": "engine", "require_operation": true}),
        )
        .await
        .is(201);
    let engine = admin.logged_in(login).await;
    for writer in ["engine", "group:corp:staff"] {
        admin.grant(writer, "editor", SALES).await.is(204);
    }
    let commit = async |id| {
        engine
            .post("$/orders", &append(&admin.load("orders").await, id))
            .await
            .status
    };
    let now = now_ms() / 1000;
    let operation =
        json!({"id": "job", "targets": [ORDERS], "executor": "engine", "lease_seconds": 3});
    user_until(&world, "ann", &["staff"], now - 9..now + 3)
        .post("@/operations", &operation)
        .await
        .is(201);
    admin
        .post("@/operations/job/renew", &json!({}))
        .await
        .is(200);
    assert_eq!(commit(1).await, 200);
    pause(3000).await;
    assert_eq!(
        commit(2).await,
        404,
        "a manager's renewal does not keep them"
    );

    user_until(&world, "ann", &["staff"], now - 8..now + 600)
        .get("@/me")
        .await
        .is(200);
    eventually("a new token brings them back", async || {
        engine.get("$/orders").await.status == 200
    })
    .await;
    user_until(&world, "ann", &[], now - 7..now + 600)
        .get("@/me")
        .await
        .is(200);
    eventually("a newer one ends them", async || {
        engine.get("$/orders").await.status == 404
    })
    .await;
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1]);
}
