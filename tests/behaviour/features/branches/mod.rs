//! Branches of a catalog. `tests/engines/branches` works on them with real engines.

mod beside;
mod publishing;
mod working;

use crate::support::maintenance::MAINTAINING;
use crate::support::*;

/// Returns a world whose tables `orders` and `totals` each have the id 1, and the admin on its branch `dev`.
async fn world_with_branch(more: &[(&str, &str)]) -> (World, Client) {
    let world = World::with(&[MAINTAINING, more].concat()).await;
    for name in ["orders", "totals"] {
        world.admin.create(name).await;
        world.admin.insert(name, &[1]).await.is(200);
    }
    let dev = world.admin.branch("dev").await;
    (world, dev)
}

/// Each table's name with its ids.
async fn contents(client: &Client) -> Value {
    let mut all = json!({});
    for name in client.tables().await {
        all[&name] = client.loaded_ids(&name).await.into();
    }
    all
}

fn untouched() -> Value {
    json!({"orders": [1], "totals": [1]})
}
