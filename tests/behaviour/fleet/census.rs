//! `census`, which finds where the Index and the upstream disagree.

use super::create_upstream_tables;
use crate::support::world::ENV;
use crate::support::*;

#[tokio::test]
async fn db_the_census_tells_wrong_from_could_not_tell() {
    let world = World::new().await;
    let mut direct = Vec::new();
    for name in ["a_gone", "b_drifted", "c_unsigned", "d_forged"] {
        let created = world.admin.create(name).await;
        direct.push((
            format!(
                "~/namespaces/{ENV}/tables/{}",
                world.upstream_tables().await.pop_last().unwrap().0
            ),
            created,
        ));
    }
    world
        .run("object create main.sales.declared")
        .await
        .exits(0);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::StatusBefore(500));
    assert_eq!(
        world.run("census --json").await.exits(0).finding_counts(),
        ["ok present 4"]
    );
    assert_eq!(
        world.run("check --json").await.exits(0).finding_counts(),
        ["ok in an env 4"]
    );
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::Answer(404, "from a proxy".into()),
    );
    assert_eq!(
        world.run("census --json").await.exits(3).finding_counts(),
        ["could not tell could not ask 4"]
    );
    world.upstream_proxy.clear_rules();

    let upstream = &world.upstream;
    upstream.delete(&direct[0].0).await.is(204);
    let narrower = json!({"type": "struct", "schema-id": 1, "fields": [schema()["fields"][0]]});
    upstream.post(&direct[1].0, &commit_of(&json!([{"action": "add-schema", "schema": narrower}, {"action": "set-current-schema", "schema-id": -1}]))).await.is(200);
    upstream
        .post(&direct[2].0, &append(&direct[2].1, 1))
        .await
        .is(200);
    let mut forged = append(&direct[3].1, 1);
    forged["updates"][0]["snapshot"]["summary"]["carbon.operation-id"] = "forged".into();
    upstream.post(&direct[3].0, &forged).await.is(200);
    create_upstream_tables(&world, ENV, ["stray".to_owned()]).await;
    let wrong = [
        "wrong absent 1",
        "wrong column drift 1",
        "wrong no dataset 1",
        "wrong no ledger row 1",
        "wrong no stamp 1",
    ];
    assert_eq!(
        world.run("census --json").await.exits(1).finding_counts(),
        [&["ok present 3"][..], &wrong].concat()
    );
    assert!(
        world
            .run("census --apply --json")
            .await
            .finding_counts()
            .contains(&"done column drift 1".to_owned())
    );
    assert!(!world.run("census").await.output.contains("drift"));
}
