//! `doctor`, which checks a deployment.

use crate::support::world::ENV;
use crate::support::*;

#[tokio::test]
async fn db_doctor_sees_where_a_table_is_really_born() {
    let mut world = World::new().await;
    assert_eq!(
        world.run("doctor --json").await.exits(0).finding_counts(),
        [
            "note schema 1",
            "note storage 1",
            "ok birth 1",
            "ok config 1",
            "ok index 1",
            "ok journal 1",
            "ok upstream 1"
        ]
    );
    // The gateway runs on with its old env.
    world.settings.push(("env".into(), "prod".into()));
    assert!(
        world
            .run("doctor")
            .await
            .exits(1)
            .output
            .contains(&format!("a new table was born as {ENV}.ds_"))
    );
    assert!(world.upstream_tables().await.is_empty());
    world.upstream_proxy.always(|_| true, Fault::LoseBefore);
    world.gateway.kill();
    world.run("doctor").await.exits(3);
}
