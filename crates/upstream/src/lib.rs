//! The client of the upstream, which is the catalog behind the gateway, and of the services
//! around it: its token endpoint, its management API, AWS and S3.
//!
//! Each group of requests is an `impl Upstream` in a file of its own. All of them go through
//! `send`, which adds the gateway's identity, and then through [`http::Http`].

mod attempt;
pub mod aws;
mod body;
mod connect;
mod datasets;
mod delegation;
mod discovery;
mod failure;
mod flavor;
pub mod http;
mod listing;
mod logical_names;
mod login;
mod management;
mod pool;
mod properties;
mod request;
mod send;
mod signer;
mod single_flight;
mod status;
mod token;
mod warehouse;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ::http::{HeaderMap, HeaderName};
use arc_swap::ArcSwap;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config::{self, Config};
use imbl::OrdMap;

pub use self::attempt::{Attempt, Outcome, retry_delays};
use self::aws::Aws;
pub use self::datasets::{LoadOptions, PlanningStep, identifier};
pub use self::delegation::Delegation;
pub use self::failure::{Failure, Presence, Progress};
use self::http::Http;
use self::login::Login;
pub use self::request::UpstreamIdentity;
pub use self::signer::SignerRoute;
pub use self::single_flight::DatasetSingleFlight;
pub use self::warehouse::{Feature, Warehouse};

/// The client of the upstream catalog.
pub struct Upstream {
    pub http: Http,
    settings: config::Upstream,
    /// The headers in `upstream.headers`, which every request carries.
    headers: HeaderMap,
    /// The AWS identity that signs each request, if `upstream.sigv4` is used in place of a token.
    aws: Option<Aws>,
    gateway_login: Login,
    reader_login: Login,
    /// The warehouses that have been discovered, by name.
    warehouses: ArcSwap<OrdMap<String, Arc<Warehouse>>>,
    /// While this is set, no request that could change a dataset is sent.
    pub writes_paused: AtomicBool,
}

impl Upstream {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let settings = config::Upstream {
            uri: config.upstream.uri.trim_end_matches('/').to_owned(),
            ..config.upstream.clone()
        };

        let max_body = config::bytes(config.limits.upstream_body);
        let budget = Budget::new(config::bytes(config.limits.bytes_in_flight) / 2);
        let http = Http::new(&settings, max_body, budget)?;

        let mut headers = HeaderMap::new();
        for (name, value) in &settings.headers {
            headers.append(HeaderName::try_from(name)?, value.expose().try_into()?);
        }
        let is_signed = !settings.sigv4.service.is_empty();

        Ok(Self {
            aws: is_signed.then(|| Aws::new(&http, &settings.sigv4.region, None)),
            gateway_login: Login::new(&settings.login(), &settings, &headers)?,
            reader_login: Login::new(&settings.reader, &settings, &headers)?,
            http,
            headers,
            warehouses: ArcSwap::default(),
            writes_paused: AtomicBool::new(false),
            settings,
        })
    }
}
