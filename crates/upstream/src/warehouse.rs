//! What the upstream's `/v1/config` says of a warehouse: where it is, and what it serves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Method;
use icefront_core::catalog::Properties;
use icefront_core::protocol::loaded::Settings;
use icefront_core::protocol::path::encode;
use icefront_runtime::config::Flavor;
use serde::Deserialize;

use crate::delegation::Refused;
use crate::failure::{self, Failure};
use crate::{Upstream, UpstreamRequest, flavor};

const RECHECK_AFTER: Duration = Duration::from_mins(5);

/// A part of the protocol that not every upstream has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Transactions,
    Register,
    Views,
    RegisterView,
    Credentials,
    Planning,
}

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
];

#[derive(Clone)]
pub struct Warehouse {
    /// Up to and including the prefix.
    pub(super) url: String,
    pub(super) prefix: String,
    features: Vec<Feature>,
    /// Whether a commit that is sent twice under one `Idempotency-Key` lands once.
    pub idempotent: bool,
    pub flavor: Flavor,
    /// What it tells every client, beneath and above the client's own settings. These may hold secrets.
    pub defaults: Properties,
    pub overrides: Properties,
    pub(super) refused: Arc<Refused>,
    checked_at: Instant,
}

impl Warehouse {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct CatalogConfig {
    defaults: Option<Settings>,
    overrides: Option<Settings>,
    endpoints: Option<Vec<String>>,
    idempotency_key_lifetime: Option<String>,
}

impl Upstream {
    /// Asked once in a while. If the upstream does not answer then, the last answer stands.
    pub async fn warehouse(&self, name: &str) -> Result<Arc<Warehouse>, Failure> {
        let known = self.warehouses.load().get(name).cloned();
        let keep = |warehouse: Warehouse| {
            let warehouse = Arc::new(warehouse);
            self.warehouses
                .rcu(|known| known.update(name.to_owned(), warehouse.clone()));
            warehouse
        };
        let last = match known {
            Some(known) if known.checked_at.elapsed() < RECHECK_AFTER => return Ok(known),
            // Kept as if new, so that this request alone asks.
            Some(known) => Some(keep(Warehouse {
                checked_at: Instant::now(),
                ..Warehouse::clone(&known)
            })),
            None => None,
        };
        Box::pin(self.discover(name))
            .await
            .map(keep)
            .or_else(|failure| last.ok_or(failure.before_sending()))
    }

    /// Unlike [`Self::warehouse`], this keeps the upstream's reason for a refusal, which only operators may see.
    pub async fn discover(&self, name: &str) -> Result<Warehouse, Failure> {
        let uri = &self.settings.uri;
        let reply = self
            .send(&UpstreamRequest::new(
                Method::GET,
                format!("{uri}/v1/config?warehouse={}", encode(name)),
            ))
            .await?;
        let answer: CatalogConfig = serde_json::from_slice(
            &failure::sort(reply, str::to_owned)?.body,
        )
        .map_err(|error| {
            Failure::never_sent(&format!(
                "{uri}/v1/config is not an Iceberg catalog's: {error}"
            ))
        })?;
        let [defaults, overrides] =
            [answer.defaults, answer.overrides].map(|given| given.unwrap_or_default().0);
        let settings: Properties = defaults
            .clone()
            .into_iter()
            .chain(overrides.clone())
            .collect();
        let prefix = settings.get("prefix").cloned().unwrap_or_default();
        let features = match answer.endpoints.as_deref() {
            // What the protocol assumes of a server that does not say.
            None | Some([]) => vec![Feature::Transactions, Feature::Register],
            Some(listed) => {
                let served = ENDPOINTS
                    .iter()
                    .filter(|(_, endpoint)| listed.iter().any(|one| one == endpoint));
                served.map(|(feature, _)| *feature).collect()
            }
        };
        Ok(Warehouse {
            url: format!("{uri}/v1/{prefix}")
                .trim_end_matches('/')
                .to_owned(),
            prefix,
            features,
            idempotent: answer.idempotency_key_lifetime.is_some()
                || settings.contains_key("idempotency-key-lifetime"),
            flavor: self
                .settings
                .flavor
                .unwrap_or_else(|| flavor::recognise(&settings)),
            defaults,
            overrides,
            refused: Arc::default(),
            checked_at: Instant::now(),
        })
    }
}
