//! Grants that end.

use super::{Client, World, now_ms, pause};

/// Sleeps until just after this time.
pub async fn wait_until(end_ms: i64) {
    pause((end_ms - now_ms()).max(0).cast_unsigned() + 1).await;
}

/// Creates the principal `temp`, which has `privilege` on an object until `end_ms`.
pub async fn principal_until(world: &World, privilege: &str, on: &[&str], end_ms: i64) -> Client {
    let temp = world.principal("temp", &[]).await;
    world
        .admin
        .grant_until("temp", privilege, on, end_ms)
        .await
        .is(204);
    temp
}
