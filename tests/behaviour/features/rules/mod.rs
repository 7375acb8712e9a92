//! Rules. Each refuses what it names and nothing else, whoever writes and however.

mod expectations;
mod kinds;
mod managing;
mod manifests;
mod races;
mod random;
mod replacements;

use crate::support::*;

/// Returns a world whose `orders` has the snapshots 1, 2 and 3 on `main`, and a rule of this kind
/// on its schema.
async fn world_with_rule(kind: &str, more: Value) -> World {
    let (world, _) = World::with_orders(&[]).await;
    for id in 1..=3 {
        world.admin.append("orders", id).await.is(200);
    }
    world.admin.rule(kind, SALES, more).await;
    world
}

impl World {
    /// Checks that a commit to `orders` is refused, alone and in a transaction, and that the upstream never sees it.
    async fn assert_refused(&self, commit: Value, saying: &str) {
        self.upstream_proxy.take();
        self.admin
            .post("$/orders", &commit)
            .await
            .refused(403, saying);
        self.admin
            .post("~/transactions/commit", &transaction(&[("orders", commit)]))
            .await
            .refused(403, saying);
        assert_eq!(self.upstream_proxy.take_commit_count(), 0, "{saying}");
    }

    async fn assert_accepted(&self, commit: Value) {
        self.admin.post("$/orders", &commit).await.is(200);
    }

    async fn orders(&self) -> Value {
        self.admin.load("orders").await
    }
}
