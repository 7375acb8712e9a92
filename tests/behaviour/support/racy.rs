//! Makes the embedded upstream's transactions as racy as those of Apache's server.

use std::sync::Arc;

use serde_json::Value;

use super::world::ENV;
use super::{Client, Fault, Proxy, World, pause};

fn path(change: &Value) -> String {
    format!(
        "~/namespaces/{ENV}/tables/{}",
        change["identifier"]["name"].as_str().unwrap()
    )
}

/// Checks every table, and then commits to each in turn. One that has moved on meanwhile is passed over in silence.
async fn transact(upstream: Client, body: String) -> (u16, String) {
    let body: Value = serde_json::from_str(&body).unwrap();
    let changes: Vec<Value> = serde_json::from_value(body["table-changes"].clone()).unwrap();
    for change in changes.clone() {
        let only_the_checks =
            serde_json::json!({"requirements": change["requirements"], "updates": []});
        let checked = upstream.post(&path(&change), &only_the_checks).await;
        if checked.status != 200 {
            return (checked.status, checked.text);
        }
    }
    pause(10).await;
    for change in changes {
        upstream.post(&path(&change), &change).await;
    }
    (204, String::new())
}

impl World {
    /// Makes the upstream's transactions racy. Faults of `upstream_proxy` still apply.
    pub async fn race_transactions(&self) {
        let racy = Proxy::to(&self.upstream.base).await;
        let upstream = self.upstream.clone();
        // A client's requests cannot move between threads.
        let serve = Fault::Serve(Arc::new(move |request| {
            let upstream = upstream.clone();
            let runtime = tokio::runtime::Handle::current();
            let work = tokio::task::spawn_blocking(move || {
                runtime.block_on(transact(upstream, request.body))
            });
            Box::pin(async { work.await.unwrap() })
        }));
        racy.always(
            |request| request.path.ends_with("/transactions/commit"),
            serve,
        );
        self.upstream_proxy.point_at(&racy.base);
    }
}
