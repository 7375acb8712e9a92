//! Service principals: rotating their secrets, and disabling them.

use crate::support::*;

#[tokio::test]
async fn db_a_token_ends_with_its_secret_or_its_principal() {
    let world = World::new().await;
    let old = world.principal("job", &[("viewer", &[])]).await;
    let second = world
        .admin
        .post(
            "@/principals/job/secrets",
            &json!({"overlap_seconds": 3600}),
        )
        .await
        .is(201);
    let second = old.logged_in(second).await;
    old.get("~/namespaces").await.is(200);

    let third = old
        .logged_in(
            world
                .admin
                .post("@/principals/job/secrets", &json!({"overlap_seconds": 0}))
                .await
                .is(201),
        )
        .await;
    for ended in [&old, &second] {
        ended.get("~/namespaces").await.refused(401, "has ended");
        ended.ask_for_token(&ended.credentials).await.is(401);
    }
    for (disabled, status) in [(true, 401), (false, 200)] {
        world
            .admin
            .send(
                "PATCH",
                "@/principals/job",
                json!({"disabled": disabled}).to_string(),
            )
            .await
            .is(200);
        third.get("~/namespaces").await.is(status);
        third.ask_for_token(&third.credentials).await.is(status);
    }
}

#[tokio::test]
async fn db_a_user_is_listed_only_where_one_of_its_newest_groups_is_known() {
    let world = issuer::world_with_issuer(&[]).await;
    let rival = world.other_workspace("rival").await;
    world
        .admin
        .grant("group:corp:staff", "viewer", SALES)
        .await
        .is(204);
    let listed =
        async |client: &Client| client.get("@/principals").await.is(200)["through_groups"].clone();
    let now = now_ms() / 1000;

    issuer::user_until(&world, "ann", &["staff", "private"], now - 9..now + 60)
        .get("@/me")
        .await
        .is(200);
    eventually("ann is listed", async || {
        listed(&world.admin).await != json!([])
    })
    .await;
    assert_eq!(
        listed(&world.admin).await[0]["groups"],
        json!(["group:corp:staff"])
    );
    assert_eq!(listed(&rival).await, json!([]));
    let reach = world.admin.get("@/principals/user:corp:ann").await.is(200);
    assert_eq!(reach["reaches"][0]["on"], json!(SALES));

    issuer::user_until(&world, "ann", &[], now..now + 60)
        .get("@/me")
        .await
        .is(200);
    eventually("ann has left", async || {
        listed(&world.admin).await == json!([])
    })
    .await;
}
