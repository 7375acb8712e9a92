//! Cloudflare R2 has no STS. Its temporary keys are a token that the holder of a parent key signs, with no request.

use std::collections::BTreeMap;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use icefront_core::catalog::{Location, Properties};
use icefront_core::time::Millis;
use icefront_runtime::config;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;

use super::{Issued, Purpose};

pub const REGION: &str = "auto";

pub struct R2 {
    settings: config::R2,
    endpoint: String,
}

impl R2 {
    pub fn new(settings: &config::R2) -> Self {
        let own = || format!("https://{}.r2.cloudflarestorage.com", settings.account_id);
        Self {
            endpoint: settings.endpoint.clone().unwrap_or_else(own),
            settings: settings.clone(),
        }
    }

    pub fn store(&self) -> Properties {
        [
            ("s3.endpoint", &*self.endpoint),
            ("s3.region", REGION),
            ("client.region", REGION),
            ("s3.path-style-access", "true"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
    }

    /// A token is for one bucket.
    pub(super) fn keys<'a>(&self, purpose: Purpose<'a>) -> Result<Vec<Issued<'a>>> {
        let mut buckets = BTreeMap::<&str, Vec<&Location>>::new();
        for location in purpose.locations {
            if let Some((bucket, _)) = location.in_s3() {
                buckets.entry(bucket).or_default().push(location);
            }
        }
        buckets
            .into_iter()
            .map(|(bucket, locations)| self.issue(bucket, locations, purpose))
            .collect()
    }

    fn issue<'a>(
        &self,
        bucket: &str,
        locations: Vec<&'a Location>,
        purpose: Purpose<'_>,
    ) -> Result<Issued<'a>> {
        let config::R2 {
            account_id,
            access_key_id,
            secret_access_key,
            lifetime,
            ..
        } = &self.settings;
        let issued_at = Millis::now().0 / 1000;
        let expires = purpose.end(*lifetime).0 / 1000;
        let mut claims = json!({
            "bucket": bucket,
            "scope": if purpose.writes { "object-read-write" } else { "object-read-only" },
            "sub": account_id,
            "iss": access_key_id,
            "aud": self.endpoint.split('/').nth(2),
            "iat": issued_at,
            "exp": expires,
        });
        // Without its slash, a folder's prefix would open its neighbours too. A whole bucket has no prefix.
        let folders = locations.iter().filter_map(|location| location.in_s3());
        let prefixes: Option<Vec<_>> = folders
            .map(|(_, folder)| (!folder.is_empty()).then(|| format!("{folder}/")))
            .collect();
        if let Some(prefixes) = prefixes {
            claims["paths"] = json!({"prefixPaths": prefixes, "objectPaths": []});
        }
        let parent = secret_access_key
            .as_ref()
            .map(config::Secret::current)
            .transpose()?;
        let parent = EncodingKey::from_secret(
            parent
                .as_ref()
                .map_or("", config::Secret::expose)
                .as_bytes(),
        )?;
        let token = jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &parent)?;
        Ok(Issued {
            locations,
            id: access_key_id.clone(),
            secret: hex::encode(digest(&SHA256, token.as_bytes())),
            session_token: STANDARD.encode(format!("jwt/{token}")),
            expires: Millis(expires * 1000),
        })
    }
}
