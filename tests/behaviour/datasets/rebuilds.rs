//! A table that is rebuilt keeps what was attached to its name.

use crate::support::*;

const ON: &str = "on=main&on=sales&on=orders";

struct Team {
    world: World,
    /// The principal that made `orders` from `raw`. The table was then given to `owner`.
    builder: Client,
    reader: Client,
    /// The admin of another workspace, which has `orders` by a share.
    recipient: Client,
}

async fn team(keeps: bool) -> Team {
    let world = World::new().await;
    if keeps {
        world
            .run("object set main.sales icefront.rebuilds=keep")
            .await
            .exits(0);
    }
    let builder = world.principal("builder", &[("editor", SALES)]).await;
    world.admin.create("raw").await;
    let job = builder.with("x-carbon-operation-id", "first");
    job.load("raw").await;
    job.create("orders__tmp").await;
    job.append("orders__tmp", 1).await.is(200);
    builder.rename("orders__tmp", "orders").await.is(204);

    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    world.principal("owner", &[]).await;
    world
        .run("object owner main.sales.orders owner")
        .await
        .exits(0);
    world
        .run("object comment main.sales.orders Daily")
        .await
        .exits(0);
    let recipient = world.other_workspace("rival").await;
    let offer = world
        .admin
        .post(
            "@/shares",
            &json!({"on": ORDERS, "to": "rival", "name": "offer"}),
        )
        .await
        .is(201);
    recipient
        .post(
            &format!("@/shares/{}/accept", offer["id"].as_str().unwrap()),
            &json!({"as": ["main", "inbox"]}),
        )
        .await
        .is(204);
    Team {
        world,
        builder,
        reader,
        recipient,
    }
}

impl Team {
    /// Whether the table that is now `orders`, with this snapshot, has all that the first had. It must have all or none.
    async fn has_inherited(&self, snapshot: i64) -> bool {
        let admin = &self.world.admin;
        assert_eq!(
            snapshot_ids(&admin.load("orders").await["metadata"]),
            [snapshot]
        );
        let shown = admin.get(&format!("@/objects?{ON}")).await.is(200);
        let grants = admin.get(&format!("@/grants?{ON}")).await.is(200);
        let is_readers =
            |grant: &Value| grant["principal"] == "reader" && grant["granted_by"] == "admin";
        let all = [
            self.reader.get("$/orders").await.status == 200,
            self.recipient
                .get("~/namespaces/inbox/tables/orders")
                .await
                .json["metadata"]["current-snapshot-id"]
                == snapshot,
            grants["grants"].as_array().unwrap().iter().any(is_readers),
            shown["owner"] == "owner",
            shown["comment"] == "Daily",
            admin.get(&format!("@/lineage?{ON}")).await.is(200)["edges"]
                .as_array()
                .unwrap()
                .len()
                == 1,
            admin.get("@/lineage?on=main&on=sales&on=raw").await.is(200)["edges"][0]["to"]
                == shown["id"],
            admin.get(&format!("@/history?{ON}")).await.is(200)["predecessors"][0].is_object(),
            each(
                &admin.get(&format!("@/ledger?{ON}")).await.is(200)["commits"],
                "operation_id",
            )
            .contains(&"first"),
            admin
                .get(&format!("@/access-events?{ON}"))
                .await
                .text
                .contains("succeed")
                || self.is_audited_soon().await,
        ];
        assert!(all.iter().all(|one| *one == all[0]), "{all:?}");
        all[0]
    }

    async fn is_audited_soon(&self) -> bool {
        pause(1500).await;
        self.world
            .admin
            .get(&format!("@/access-events?{ON}"))
            .await
            .is(200)
            .to_string()
            .contains("succeed")
    }

    /// Rebuilds `orders` as dbt does.
    async fn rebuild_by_renames(&self, snapshot: i64) {
        self.builder.create("orders__tmp").await;
        self.builder.append("orders__tmp", snapshot).await.is(200);
        self.builder
            .rename("orders", "orders__backup")
            .await
            .is(204);
        self.builder.rename("orders__tmp", "orders").await.is(204);
        self.builder.delete("$/orders__backup").await.is(204);
    }
}

#[tokio::test]
async fn db_a_table_that_is_rebuilt_by_renames_keeps_everything_run_after_run() {
    let team = team(true).await;
    // A run that fails half-way takes nothing from the table that once had its working name.
    team.builder.create("orders__tmp").await;
    team.reader.load("orders").await;
    team.reader.get("$/orders__tmp").await.is(404);
    team.builder.delete("$/orders__tmp").await.is(204);

    for snapshot in 2..5 {
        team.rebuild_by_renames(snapshot).await;
        assert!(team.has_inherited(snapshot).await);
    }
    assert_eq!(
        team.world
            .admin
            .get(&format!("@/history?{ON}"))
            .await
            .is(200)["predecessors"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    let second = team.world.another_replica().await;
    team.reader.at(&second.base).load("orders").await;

    team.world
        .admin
        .revoke("reader", "viewer", ORDERS)
        .await
        .is(204);
    team.rebuild_by_renames(5).await;
    team.reader.get("$/orders").await.is(404);
}

#[tokio::test]
async fn a_table_that_is_dropped_or_purged_and_made_again_keeps_everything() {
    let team = team(true).await;
    team.builder.delete("$/orders").await.is(204);
    team.world.upstream_proxy.once(
        ProxiedRequest::is_create,
        Fault::refusal(409, "AlreadyExistsException", "no"),
    );
    team.builder.post("$", &table("orders")).await.is(409);
    team.builder.create("orders").await;
    team.builder.append("orders", 2).await.is(200);
    assert!(team.has_inherited(2).await);

    team.builder
        .delete("$/orders?purgeRequested=true")
        .await
        .is(204);
    let staged = team.builder.stage("ORDERS").await;
    team.builder
        .post("$/ORDERS", &commit_staged(&staged, 3))
        .await
        .is(200);
    assert!(team.has_inherited(3).await);
    team.world.wait_until_settled().await;
    team.world.run("census").await.exits(0);
}

#[tokio::test]
async fn without_the_property_a_rebuilt_table_starts_bare() {
    let team = team(false).await;
    team.rebuild_by_renames(2).await;
    assert!(!team.has_inherited(2).await);
}

#[tokio::test]
async fn no_one_elses_table_inherits_anything() {
    let team = team(true).await;
    let other = team.world.principal("other", &[("editor", SALES)]).await;
    other.create("theirs").await;
    other.append("theirs", 2).await.is(200);
    // Not even when the one who dropped the first gives it the name, and not the next after it.
    team.builder.delete("$/orders").await.is(204);
    team.builder.rename("theirs", "orders").await.is(204);
    assert!(!team.has_inherited(2).await);
    other.delete("$/orders").await.is(204);
    team.builder.create("orders").await;
    team.builder.append("orders", 3).await.is(200);
    assert!(!team.has_inherited(3).await);
}

#[tokio::test]
async fn a_rebuilder_carries_no_grant_of_its_own_making_into_anothers_place() {
    let team = team(true).await;
    team.builder.create("mine").await;
    team.builder.append("mine", 2).await.is(200);
    team.builder
        .grant("builder", "MANAGE", &["main", "sales", "mine"])
        .await
        .is(204);
    team.builder.rename("orders", "aside").await.is(204);
    team.builder.rename("mine", "orders").await.is(204);
    assert!(!team.has_inherited(2).await);
    team.reader.load("aside").await;
}

#[tokio::test]
async fn a_table_that_was_taken_up_after_it_left_its_name_is_not_stripped() {
    for how in ["grant", "owner", "rename", "undrop"] {
        let team = team(true).await;
        let admin = &team.world.admin;
        let aside = ["main", "sales", "aside"];
        team.builder
            .rename("orders", if how == "rename" { "between" } else { "aside" })
            .await
            .is(204);
        match how {
            "grant" => drop(admin.grant("owner", "viewer", &aside).await.is(204)),
            "owner" => drop(
                team.world
                    .run("object owner main.sales.aside admin")
                    .await
                    .exits(0),
            ),
            "rename" => drop(admin.rename("between", "aside").await.is(204)),
            _ => {
                team.builder.delete("$/aside").await.is(204);
                admin
                    .post(
                        &format!("@/dropped/{}/undrop", admin.dropped_id().await),
                        &json!({}),
                    )
                    .await
                    .is(200);
            }
        }
        team.builder.create("orders").await;
        team.reader.get("$/orders").await.is(404);
        team.reader.load("aside").await;
    }
}

#[tokio::test]
async fn a_new_owner_is_kept_by_the_next_rebuild() {
    let team = team(true).await;
    team.rebuild_by_renames(2).await;
    team.world
        .run("object owner main.sales.orders builder")
        .await
        .exits(0);
    team.rebuild_by_renames(3).await;
    assert_eq!(
        team.world
            .admin
            .get(&format!("@/objects?{ON}"))
            .await
            .is(200)["owner"],
        "builder"
    );
    team.reader.load("orders").await;
}

#[tokio::test]
async fn db_after_an_hour_a_name_is_only_a_name_and_a_purged_tables_record_goes() {
    let mut team = team(true).await;
    team.builder
        .delete("$/orders?purgeRequested=true")
        .await
        .is(204);
    team.world.gateway.kill();
    let age = r#"UPDATE vacancies SET since = since - 3600001; UPDATE datasets SET pending = '{"deleted":{"since":1,"until":1}}' WHERE state = 'deleted'"#;
    team.world.index.execute(age).await;
    team.world.restart(&[]).await;
    let left = "SELECT id FROM vacancies UNION ALL SELECT id FROM datasets WHERE state = 'deleted' UNION ALL SELECT id FROM shares";
    eventually("all is forgotten", async || {
        team.world.index.column(left).await.is_empty()
    })
    .await;
    team.builder
        .at(&team.world.gateway.base)
        .create("orders")
        .await;
    team.reader
        .at(&team.world.gateway.base)
        .get("$/orders")
        .await
        .is(404);
}
