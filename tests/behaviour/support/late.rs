//! Commits that reach the upstream after their deadline.

use super::proxy::Gate;
use super::{Client, Fault, ProxiedRequest, Value, World, column, eventually, json, set_columns};

/// Holds the next request of this kind on its way upstream, and loses the gateway's further tries.
pub fn stall(world: &World, applies: fn(&ProxiedRequest) -> bool) -> Gate {
    let gate = Gate::default();
    world.upstream_proxy.always(applies, Fault::LoseBefore);
    world
        .upstream_proxy
        .once(applies, Fault::HoldBefore(gate.clone()));
    gate
}

/// Sends a commit that stalls upstream until the gate is opened, and waits until it is overdue.
pub async fn send_overdue_commit(
    world: &World,
    client: &Client,
    path: &str,
    commit: &Value,
) -> Gate {
    let gate = stall(world, ProxiedRequest::is_commit);
    client.post(path, commit).await.refused(500, "cannot tell");
    world.upstream_proxy.clear_rules();
    world.wait_until_settled().await;
    gate
}

pub async fn wait_for_ledger(world: &World, statuses: &[&str]) {
    eventually(&format!("the ledger is {statuses:?}"), async || {
        world.admin.ledger().await == statuses
    })
    .await;
}

pub async fn wait_for_columns(world: &World, table: &str, names: &[&str]) {
    eventually(&format!("{table} has the columns {names:?}"), async || {
        let rows = world
            .admin
            .get("@/information_schema/columns")
            .await
            .is(200);
        let own = rows
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["table_name"] == table);
        own.map(|row| row["column_name"].as_str().unwrap())
            .eq(names.iter().copied())
    })
    .await;
}

/// Returns the commit that adds the column `zip`.
pub fn adding_a_column() -> Value {
    set_columns(&json!([
        column(1, "id", "long", false),
        column(2, "note", "string", false),
        column(3, "zip", "string", false)
    ]))
}
