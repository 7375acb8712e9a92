//! A change as a webhook sends it: a `CloudEvent` in the structured mode, signed as Standard
//! Webhooks says.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{HeaderMap, HeaderName};
use icefront_core::feed::{FeedChange, Webhook};
use icefront_core::time::Millis;
use serde_json::json;

/// Returns the headers and the body of the request that delivers a change.
pub fn signed(webhook: &Webhook, change: &FeedChange) -> (HeaderMap, Bytes) {
    let id = change.id.0.to_string();
    let timestamp = (Millis::now().0 / 1000).to_string();
    let body = json!({
        "specversion": "1.0",
        "id": id,
        "source": format!("urn:uuid:{}", webhook.owner.workspace.0),
        "type": format!("icefront.{}", change.r#type),
        "subject": change.object.to_string(),
        "time": change.time,
        "datacontenttype": "application/json",
        "data": change,
    })
    .to_string();

    let signature = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, &key(webhook)),
        format!("{id}.{timestamp}.{body}").as_bytes(),
    );
    let headers = [
        ("content-type", "application/cloudevents+json".to_owned()),
        ("webhook-id", id),
        ("webhook-timestamp", timestamp),
        (
            "webhook-signature",
            format!("v1,{}", BASE64_STANDARD.encode(signature)),
        ),
    ];
    let header =
        |(name, value): (_, String)| Some((HeaderName::from_static(name), value.try_into().ok()?));
    (
        headers.into_iter().filter_map(header).collect(),
        body.into(),
    )
}

/// Returns a webhook's key in the form that receivers' libraries take.
pub fn secret(webhook: &Webhook) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key(webhook)))
}

fn key(webhook: &Webhook) -> Vec<u8> {
    hex::decode(&webhook.key).unwrap_or_default()
}
