//! An executor exchanges a user's token for one that acts for that user.

use crate::support::issuer::{user_until, world_with_issuer};
use crate::support::manifests::LOCAL;
use crate::support::*;

const EXCHANGE: &str = "grant_type=urn:ietf:params:oauth:grant-type:token-exchange";

fn token_of(client: &Client) -> &str {
    let header = client
        .headers
        .iter()
        .find(|(name, _)| name == "authorization");
    header.unwrap().1.strip_prefix("Bearer ").unwrap()
}

async fn exchange(actor: &Client, subject_token: &str) -> Reply {
    let form = format!(
        "{EXCHANGE}&actor_token={}&subject_token={subject_token}",
        token_of(actor)
    );
    actor.send("POST", "/v1/oauth/tokens", form).await
}

async fn acting(executor: &Client, user: &Client) -> Client {
    user.bearing(
        exchange(executor, token_of(user)).await.is(200)["access_token"]
            .as_str()
            .unwrap(),
    )
}

#[tokio::test]
async fn db_it_has_what_both_may_do_and_outlasts_the_users_token() {
    let world = world_with_issuer(&[LOCAL]).await;
    let admin = &world.admin;
    admin.create("other").await;
    admin.grant("group:corp:eu", "editor", SALES).await.is(204);
    let now = now_ms() / 1000;
    let ann = user_until(&world, "ann", &["eu"], now..now + 3);
    let for_ann = acting(&world.shared_spark(ORDERS).await, &ann).await;
    eventually("her own token has expired", async || {
        ann.get("$/orders").await.status == 401
    })
    .await;

    for_ann.insert("orders", &[1, 30]).await.is(200);
    let summary = &admin.load("orders").await["metadata"]["snapshots"][0]["summary"];
    assert_eq!(
        [&summary["carbon.principal"], &summary["carbon.executor"]],
        ["user:corp:ann", "spark"]
    );
    let commit = &admin.get("@/ledger").await.is(200)["commits"][0];
    assert_eq!(
        [&commit["opener"], &commit["executor"]],
        ["user:corp:ann", "spark"]
    );
    eventually("the audit has both", async || {
        let events = admin.get("@/access-events").await.is(200);
        events["events"]
            .as_array()
            .unwrap()
            .iter()
            .any(|one| one["principal"] == "spark" && one["on_behalf_of"] == "user:corp:ann")
    })
    .await;
    for_ann.get("$/other").await.is(404);
    for_ann
        .put(
            "@/webhooks/w",
            &json!({"on": ORDERS, "url": "http://127.0.0.1:1/"}),
        )
        .await
        .refused(403, "is for engines");

    admin
        .restrict(
            "r",
            &json!({"rows": [{"to": ["group:corp:eu"], "where": "id < 10"}]}),
        )
        .await
        .is(200);
    assert_eq!(for_ann.loaded_ids("orders").await, [1]);
    admin.revoke("group:corp:eu", "editor", SALES).await.is(204);
    for_ann.get("$/orders").await.is(404);
}

#[tokio::test]
async fn it_is_renewed_up_to_its_age_and_ends_with_either_party() {
    let (world, _) = World::with_orders(&[("auth.acting_lifetime", "3s")]).await;
    let spark = world.shared_spark(ORDERS).await;
    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    let renew = async |client: &Client| {
        client
            .send(
                "POST",
                "/v1/oauth/tokens",
                format!("{EXCHANGE}&subject_token={}", token_of(client)),
            )
            .await
    };

    let for_ann = acting(&spark, &ann).await;
    assert_eq!(
        renew(&for_ann).await.is(200)["access_token"],
        token_of(&for_ann)
    );
    eventually("it has expired", async || {
        renew(&for_ann).await.status == 401
    })
    .await;
    // Java then sends the client's secret beside it, and must not get the executor's own token.
    let [id, secret] =
        ["client_id", "client_secret"].map(|key| spark.credentials[key].as_str().unwrap());
    let with_secret = format!(
        "{EXCHANGE}&client_id={id}&client_secret={secret}&subject_token={}",
        token_of(&for_ann)
    );
    spark
        .send("POST", "/v1/oauth/tokens", with_secret)
        .await
        .is(401);

    for name in ["ann", "spark"] {
        let for_ann = acting(&spark, &ann).await;
        let disable = async |disabled: bool| {
            world
                .admin
                .send(
                    "PATCH",
                    &format!("@/principals/{name}"),
                    json!({"disabled": disabled}).to_string(),
                )
                .await
        };
        disable(true).await;
        for_ann.get("$/orders").await.is(401);
        renew(&for_ann).await.is(401);
        disable(false).await;
    }
}

#[tokio::test]
async fn only_an_executor_acts_and_only_for_one_who_has_proved_its_name() {
    let (world, _) = World::with_orders(&[]).await;
    let spark = world.shared_spark(ORDERS).await;
    let ann = world.principal("ann", &[]).await;
    let rival = world.other_workspace("rival").await;
    let for_ann = acting(&spark, &ann).await;
    // `{"alg":"none"}` and `{"sub":"admin"}`, as Trino's `session=USER` sends a name.
    let unsigned = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZG1pbiJ9.";

    for (actor, subject, saying) in [
        (&spark, unsigned, "an unsigned name"),
        (&world.admin, token_of(&ann), "require_operation"),
        (&spark, token_of(&rival), "another workspace"),
        (&for_ann, token_of(&world.admin), "acts for someone already"),
    ] {
        let refusal = exchange(actor, subject).await.is(401);
        assert!(
            refusal["error_description"]
                .as_str()
                .unwrap()
                .contains(saying),
            "{refusal}"
        );
    }
}
