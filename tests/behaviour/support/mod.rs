//! What the behaviour tests share. Most start with a [`World`], and talk to its gateway through a [`Client`].

pub mod aws;
pub mod branches;
pub mod catalogs;
pub mod cli;
pub mod client;
pub mod crash;
pub mod faults;
pub mod feed;
pub mod grants;
pub mod iceberg;
pub mod index;
#[cfg(feature = "embedded")]
pub mod issuer;
pub mod late;
#[cfg(feature = "embedded")]
pub mod maintenance;
#[cfg(feature = "embedded")]
pub mod manifests;
pub mod openapi;
pub mod process;
pub mod proxy;
pub mod racy;
pub mod receiver;
pub mod relay;
pub mod release;
#[cfg(feature = "embedded")]
pub mod restrictions;
#[cfg(feature = "embedded")]
pub mod rows;
pub mod surface;
pub mod tls;
pub mod undo;
pub mod vending;
pub mod volumes;
pub mod world;

use std::time::{Duration, Instant};

pub use client::{Client, Reply};
pub use iceberg::*;
pub use proxy::{Fault, ProxiedRequest, Proxy};
pub use serde_json::{Value, json};
pub use world::World;

/// Waits until something has happened in the background. The time limit only ends a test that has
/// failed.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(
            started.elapsed() < Duration::from_mins(1),
            "timed out waiting until {what}"
        );
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

pub async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

/// Returns one text field of each object in a list.
pub fn each<'v>(list: &'v Value, field: &str) -> Vec<&'v str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().unwrap())
        .collect()
}

/// Returns until when, by this answer, a replica may serve reads without its change.
pub fn stale_until_ms(reply: &Reply) -> Option<i64> {
    let until = humantime::parse_rfc3339(reply.header("x-icefront-stale-until")).ok()?;
    let since_1970 = until.duration_since(std::time::UNIX_EPOCH).unwrap();
    Some(since_1970.as_millis().try_into().unwrap())
}
