//! Makes temporary keys for Cloudflare R2, which has no STS.
//!
//! The keys are derived from a token that the holder of a parent key signs, so no request is sent.

use std::collections::BTreeMap;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use icefront_core::catalog::{Location, Properties};
use icefront_core::time::Millis;
use icefront_runtime::config::{self, Secret};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;

use super::keys::{IssuedKeys, KeyScope};

pub(super) const REGION: &str = "auto";

/// One parent key of an R2 account.
pub(in crate::storage) struct R2 {
    settings: config::R2,
    endpoint: String,
}

impl R2 {
    pub(super) fn new(settings: &config::R2) -> Self {
        let default_endpoint =
            || format!("https://{}.r2.cloudflarestorage.com", settings.account_id);
        Self {
            endpoint: settings.endpoint.clone().unwrap_or_else(default_endpoint),
            settings: settings.clone(),
        }
    }

    /// The settings that lead a client to this account's store.
    pub(super) fn store_settings(&self) -> Properties {
        let settings = [
            ("s3.endpoint", &*self.endpoint),
            ("s3.region", REGION),
            ("client.region", REGION),
            ("s3.path-style-access", "true"),
        ];
        settings
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into()
    }

    /// Makes one set of keys for each bucket, since a token can name only one.
    pub(super) fn issue<'a>(&self, scope: KeyScope<'a>) -> Result<Vec<IssuedKeys<'a>>> {
        let mut by_bucket = BTreeMap::<&str, Vec<&Location>>::new();
        for location in scope.locations {
            if let Some((bucket, _)) = location.in_s3() {
                by_bucket.entry(bucket).or_default().push(location);
            }
        }
        by_bucket
            .into_iter()
            .map(|(bucket, locations)| self.issue_for_bucket(bucket, locations, scope))
            .collect()
    }

    fn issue_for_bucket<'a>(
        &self,
        bucket: &str,
        locations: Vec<&'a Location>,
        scope: KeyScope<'_>,
    ) -> Result<IssuedKeys<'a>> {
        let settings = &self.settings;
        let issued_at = Millis::now().0 / 1000;
        let expires_at = scope.expiry(settings.lifetime).0 / 1000;
        let host = self.endpoint.split('/').nth(2);
        let mut claims = json!({
            "bucket": bucket,
            "scope": if scope.writes { "object-read-write" } else { "object-read-only" },
            "sub": settings.account_id,
            "iss": settings.access_key_id,
            "aud": host,
            "iat": issued_at,
            "exp": expires_at,
        });
        if let Some(prefixes) = key_prefixes(&locations) {
            claims["paths"] = json!({"prefixPaths": prefixes, "objectPaths": []});
        }

        let header = Header::new(Algorithm::HS256);
        let token = jsonwebtoken::encode(&header, &claims, &self.parent_key()?)?;
        Ok(IssuedKeys {
            locations,
            access_key_id: settings.access_key_id.clone(),
            secret_access_key: hex::encode(digest(&SHA256, token.as_bytes())),
            session_token: STANDARD.encode(format!("jwt/{token}")),
            expires: Millis::from_seconds(expires_at),
        })
    }

    /// The parent key's secret, as it is now.
    fn parent_key(&self) -> Result<EncodingKey> {
        let configured = self.settings.secret_access_key.as_ref();
        let current = configured.map(Secret::current).transpose()?;
        let secret = current.as_ref().map_or("", Secret::expose);
        Ok(EncodingKey::from_secret(secret.as_bytes())?)
    }
}

/// The prefixes that open these locations of one bucket. `None` if one is the whole bucket.
fn key_prefixes(locations: &[&Location]) -> Option<Vec<String>> {
    let mut prefixes = Vec::new();
    for (_bucket, folder) in locations.iter().filter_map(|location| location.in_s3()) {
        if folder.is_empty() {
            return None;
        }
        // Without its slash, a folder's prefix would open its neighbours too.
        prefixes.push(format!("{folder}/"));
    }
    Some(prefixes)
}
