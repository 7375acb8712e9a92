//! The volume `main.sales.media`, and external locations.

use super::{Client, Reply, Value, json, with};

pub const MEDIA: &[&str] = &["main", "sales", "media"];

pub const KEYS: &str = "@/volumes/keys?on=main&on=sales&on=media";

/// Creates a credential and an external location of the same name, and returns the answer for the
/// location.
pub async fn external_location(
    admin: &Client,
    name: &str,
    location: &str,
    credential: &Value,
) -> Reply {
    admin
        .post("@/credentials", &with(json!({"name": name}), credential))
        .await
        .is(201);
    admin
        .post(
            "@/locations",
            &json!({"name": name, "location": location, "credential": name}),
        )
        .await
}
