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
