//! A policy of over 2,000 changes is stored in steps.

use crate::support::issuer::world_with_issuer;
use crate::support::*;

/// Returns a policy that gives 1,500 users two grants each, and prunes all but the admin's.
fn large_policy() -> Value {
    let mut grants = vec![json!({"principal": "admin", "privilege": "admin", "on": []})];
    for user in 0..1500 {
        for on in [SALES, ORDERS] {
            let principal = format!("user:corp:{user}");
            grants.push(json!({"principal": principal, "privilege": "viewer", "on": on}));
        }
    }
    json!({"grants": grants, "prune": true})
}

async fn count(world: &World, from: &str) -> usize {
    let select = format!("SELECT CAST(COUNT(*) AS TEXT) FROM {from}");
    world.index.column(&select).await[0].parse().unwrap()
}

#[tokio::test]
async fn db_an_interrupted_apply_says_how_far_it_came_and_is_finished_by_another() {
    let world = world_with_issuer(&[]).await;
    let admin = &world.admin;
    let leaver = world.principal("leaver", &[("editor", SALES)]).await;
    let viewers = "principal_grants WHERE privilege = 'viewer'";

    // The users' records are the first step. The second is the revoke, which fails.
    world.index.block_writes("principal_grants").await;
    admin.post("@/policy/apply", &large_policy()).await.refused(
        503,
        "1500 of 4501 changes are stored, and applying it again finishes it",
    );
    assert_eq!(count(&world, viewers).await, 0);
    world.index.allow_writes("principal_grants").await;

    let applied = admin.post("@/policy/apply", &large_policy()).await.is(200);
    let counts = ["added", "removed"].map(|key| applied[key].as_array().unwrap().len());
    assert_eq!(counts, [3000, 1]);
    assert_eq!(count(&world, viewers).await, 3000);
    leaver.get("$/orders").await.is(404);

    let sizes = "SELECT CAST(COUNT(*) AS TEXT) FROM changes WHERE table_name = 'principal_grants' \
        GROUP BY version ORDER BY version DESC LIMIT 3";
    assert_eq!(world.index.column(sizes).await, ["1000", "2000", "1"]);
}

#[tokio::test]
async fn db_the_audit_keeps_the_steps_before_a_failure_as_done() {
    let world = world_with_issuer(&[]).await;
    world.principal("leaver", &[("editor", SALES)]).await;
    let mut policy = large_policy();
    policy["groups"] = json!([{"name": "team", "members": []}]);

    world.index.block_writes("principal_grants").await;
    world.admin.post("@/policy/apply", &policy).await.is(503);
    let events = |effect: &str, change: &str| {
        format!("access_events WHERE effect = '{effect}' AND changes LIKE '%{change}%'")
    };
    eventually("the failed step is audited", async || {
        count(&world, &events("refused", "revoke")).await == 1
    })
    .await;
    assert_eq!(count(&world, &events("done", "group:team")).await, 1);
}

#[tokio::test]
async fn a_large_policy_that_is_invalid_or_over_a_quota_changes_nothing() {
    let world = world_with_issuer(&[("quotas.grants", "1499")]).await;
    let before = count(&world, "principals").await;
    let mut invalid = large_policy();
    invalid["grants"][3000]["on"] = json!(["nowhere"]);

    for (policy, status, saying) in [
        (invalid, 400, "grant 3001"),
        (large_policy(), 403, "quotas.grants"),
    ] {
        world
            .admin
            .post("@/policy/apply", &policy)
            .await
            .refused(status, saying);
        assert_eq!(count(&world, "principals").await, before);
    }
}
