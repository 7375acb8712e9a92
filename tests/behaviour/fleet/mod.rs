//! The operator's commands, which work on the Index and the upstream directly.

mod adopt;
mod census;
mod doctor;
mod repair;
mod workspaces;

use crate::support::*;

/// Makes tables straight in the upstream. `namespace` is as it stands in a path.
async fn create_upstream_tables(
    world: &World,
    namespace: &str,
    names: impl IntoIterator<Item = String>,
) {
    world
        .upstream
        .post(
            "~/namespaces",
            &json!({"namespace": namespace.split("%1F").collect::<Vec<_>>()}),
        )
        .await;
    for name in names {
        world
            .upstream
            .post(&format!("~/namespaces/{namespace}/tables"), &table(&name))
            .await
            .is(200);
    }
}

/// Returns what the audit says that a command changed, oldest first.
async fn audited(world: &World, command: &str) -> Vec<Value> {
    let answer = world
        .admin
        .get("@/access-events?principal=icefront:operator")
        .await
        .is(200);
    let events = answer["events"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .filter(|event| event["action"] == command);
    events
        .flat_map(|event| event["changes"].as_array().unwrap().clone())
        .collect()
}
