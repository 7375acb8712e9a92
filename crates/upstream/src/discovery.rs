//! Reads a warehouse's `/v1/config`, and remembers it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use icefront_core::protocol::loaded::Settings;
use icefront_core::protocol::path::encode;
use serde::Deserialize;

use crate::failure::Failure;
use crate::request::UpstreamRequest;
use crate::warehouse::{Feature, Warehouse};
use crate::{Upstream, flavor};

const RECHECK_AFTER: Duration = Duration::from_mins(5);

/// The endpoint that a catalog lists if it has each feature.
const ENDPOINTS: &[(Feature, &str)] = &[
    (
        Feature::Transactions,
        "POST /v1/{prefix}/transactions/commit",
    ),
    (
        Feature::Register,
        "POST /v1/{prefix}/namespaces/{namespace}/register",
    ),
    (
        Feature::Views,
        "POST /v1/{prefix}/namespaces/{namespace}/views",
    ),
    (
        Feature::RegisterView,
        "POST /v1/{prefix}/namespaces/{namespace}/register-view",
    ),
    (
        Feature::Credentials,
        "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials",
    ),
    (
        Feature::Planning,
        "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/plan",
    ),
    (
        Feature::Sign,
        "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign",
    ),
];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct CatalogConfig {
    defaults: Option<Settings>,
    overrides: Option<Settings>,
    endpoints: Option<Vec<String>>,
    idempotency_key_lifetime: Option<String>,
}

impl Upstream {
    /// The warehouse of this name. Its config is read again every few minutes, and if that fails,
    /// the last one is used.
    pub async fn warehouse(&self, name: &str) -> Result<Arc<Warehouse>, Failure> {
        let known = self.warehouses.load().get(name).cloned();
        let fallback = match known {
            Some(known) if known.checked_at.elapsed() < RECHECK_AFTER => return Ok(known),
            Some(stale) => {
                // It is stored as if it were new, so that only this request asks the upstream.
                let mut renewed = Warehouse::clone(&stale);
                renewed.checked_at = Instant::now();
                Some(self.remember(name, renewed))
            }
            None => None,
        };
        match Box::pin(self.discover(name)).await {
            Ok(warehouse) => Ok(self.remember(name, warehouse)),
            Err(failure) => fallback.ok_or(failure.before_sending()),
        }
    }

    fn remember(&self, name: &str, warehouse: Warehouse) -> Arc<Warehouse> {
        let warehouse = Arc::new(warehouse);
        self.warehouses
            .rcu(|known| known.update(name.to_owned(), warehouse.clone()));
        warehouse
    }

    /// Reads a warehouse's config now. Unlike [`Self::warehouse`], this keeps the upstream's reason
    /// for a refusal, which only operators may see.
    pub async fn discover(&self, name: &str) -> Result<Warehouse, Failure> {
        let uri = &self.settings.uri;
        let url = format!("{uri}/v1/config?warehouse={}", encode(name));
        let reply = self.call_as_operator(UpstreamRequest::get(url)).await?;
        let config: CatalogConfig = serde_json::from_slice(&reply.body).map_err(|error| {
            Failure::never_sent(&format!(
                "{uri}/v1/config is not an Iceberg catalog's: {error}"
            ))
        })?;

        let defaults = config.defaults.unwrap_or_default().0;
        let overrides = config.overrides.unwrap_or_default().0;
        let mut merged = defaults.clone();
        merged.extend(overrides.clone());

        let prefix = merged.get("prefix").cloned().unwrap_or_default();
        let url = format!("{uri}/v1/{prefix}");
        let idempotent = config.idempotency_key_lifetime.is_some()
            || merged.contains_key("idempotency-key-lifetime");
        let flavor = self
            .settings
            .flavor
            .unwrap_or_else(|| flavor::detect(&merged));
        Ok(Warehouse {
            url: url.trim_end_matches('/').to_owned(),
            prefix,
            features: features(&config.endpoints.unwrap_or_default()),
            idempotent,
            flavor,
            defaults,
            overrides,
            unsupported: Arc::default(),
            checked_at: Instant::now(),
        })
    }
}

/// The features of a catalog that lists these endpoints.
fn features(listed: &[String]) -> Vec<Feature> {
    if listed.is_empty() {
        // The protocol assumes these of a server that lists nothing.
        return vec![Feature::Transactions, Feature::Register];
    }
    ENDPOINTS
        .iter()
        .filter(|(_, endpoint)| listed.iter().any(|one| one == endpoint))
        .map(|(feature, _)| *feature)
        .collect()
}
