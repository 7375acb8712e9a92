//! A warehouse of the upstream: its URLs, and what it supports.

use std::sync::Arc;
use std::time::Instant;

use icefront_core::catalog::{Dataset, Kind, Properties};
use icefront_core::protocol::path::encode;
use icefront_runtime::config::Flavor;

use crate::delegation::UnsupportedDelegations;

/// A part of the protocol that not every upstream has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Transactions,
    Register,
    Views,
    RegisterView,
    Credentials,
    Planning,
    /// Remote signing on each table's own route.
    Sign,
}

/// What the upstream's `/v1/config` says of a warehouse.
#[derive(Clone)]
pub struct Warehouse {
    /// The base URL, up to and including the prefix.
    pub(crate) url: String,
    pub(crate) prefix: String,
    pub(crate) features: Vec<Feature>,
    /// Whether a commit that is sent twice under one `Idempotency-Key` lands once.
    pub idempotent: bool,
    pub flavor: Flavor,
    /// Settings for every client, which the client's own override. They may hold secrets.
    pub defaults: Properties,
    /// Settings for every client, which override the client's own. They may hold secrets.
    pub overrides: Properties,
    pub(crate) unsupported: Arc<UnsupportedDelegations>,
    pub(crate) checked_at: Instant,
}

impl Warehouse {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The URL of `route` in a dataset's upstream namespace.
    pub(crate) fn namespace_url(&self, dataset: &Dataset, route: &str) -> String {
        let namespace = encode(dataset.upstream_namespace());
        [&self.url, "/namespaces/", &namespace, "/", route].concat()
    }

    /// A dataset's URL, followed by `suffix`.
    pub(crate) fn dataset_url(&self, dataset: &Dataset, suffix: &str) -> String {
        let namespace = encode(dataset.upstream_namespace());
        let name = dataset.upstream_name();
        [
            &self.url,
            "/namespaces/",
            &namespace,
            "/",
            collection(dataset.kind),
            "/",
            &encode(&name),
            suffix,
        ]
        .concat()
    }
}

/// The path segment under which datasets of this kind are found.
pub(crate) fn collection(kind: Kind) -> &'static str {
    match kind {
        Kind::Table => "tables",
        Kind::View => "views",
    }
}
