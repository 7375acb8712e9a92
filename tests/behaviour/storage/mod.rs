//! Access to storage: vended credentials, remote signing and volumes.

mod areas;
mod client_config;
mod providers;
mod readers;
mod signer;
mod volumes;

use crate::support::*;

const HOUR: i64 = 3_600_000;

/// Returns a world whose upstream vends keys, a caller who may not write data, and the table
/// `orders`.
async fn vending_world(settings: &[(&str, &str)]) -> (World, Client, Value) {
    let mut world = World::new().await;
    world.vend_credentials(HOUR, settings).await;
    let orders = world.admin.create("orders").await;
    let reader = world
        .principal("reader", &[("TABLE_WRITE_PROPERTIES", SALES)])
        .await;
    (world, reader, orders)
}

fn refresh_address(client: &Client, loaded: &Value) -> String {
    let address = loaded["storage-credentials"][0]["config"]["client.refresh-credentials-endpoint"]
        .as_str()
        .unwrap();
    address.strip_prefix(&client.base).unwrap().to_owned()
}

fn key_in(table: &Value) -> String {
    format!(
        "{}/data/a.parquet",
        table["metadata"]["table-uuid"].as_str().unwrap()
    )
}
