//! Builds the answer to `/v1/config`.
//!
//! The upstream's own answer is never relayed, since it would send clients around the gateway. Only
//! its storage settings are passed on.

use icefront_core::access::Scope;
use icefront_core::catalog::Kind;
use icefront_core::error::Result;
use icefront_core::mounts::At;
use icefront_core::protocol::path::Query;
use icefront_upstream::{Feature, Warehouse};
use serde_json::json;

use crate::authorize::REPLAY_WINDOW;
use crate::http::response::{Response, ok};
use crate::server::api::route::Iceberg;
use crate::storage::public_config;

/// Reads the mount that a client asks for in `warehouse`.
pub fn requested_scope(query: Query<'_>) -> Result<Scope> {
    let warehouse = query.get("warehouse")?.filter(|name| !name.is_empty());
    Ok(warehouse.map_or(Scope::Own, Scope::Warehouse))
}

/// What the upstream must serve for the gateway to serve a route.
pub fn required_feature(route: Iceberg) -> Option<Feature> {
    use Iceberg as R;
    match route {
        R::CommitTransaction => Some(Feature::Transactions),
        R::RegisterTable => Some(Feature::Register),
        R::RegisterView => Some(Feature::RegisterView),
        R::PlanScan | R::FetchPlan | R::CancelPlan | R::FetchTasks => Some(Feature::Planning),
        _ if route.kind() == Kind::View => Some(Feature::Views),
        _ => None,
    }
}

pub fn response(prefix: &str, upstream: &Warehouse) -> Response {
    // The upstream would plan a scan of `main`.
    let is_served = |feature| {
        upstream.has(feature)
            && (feature != Feature::Planning || At::split_prefix(prefix).1.is_none())
    };
    // Clients learn of signing and refresh from each table's own config.
    let unlisted = [
        Iceberg::Sign,
        Iceberg::SignForTable,
        Iceberg::RefreshCredentials,
    ];
    let served = Iceberg::ALL.iter().filter(|route| {
        !unlisted.contains(route) && required_feature(**route).is_none_or(is_served)
    });
    let endpoints: Vec<_> = served
        .map(|route| format!("{} {}", route.spec().verb, route.spec().template))
        .collect();

    let mut overrides = public_config(&upstream.overrides);
    overrides.insert("prefix".to_owned(), prefix.to_owned());
    ok(&json!({
        "defaults": public_config(&upstream.defaults),
        "overrides": overrides,
        "endpoints": endpoints,
        "idempotency-key-lifetime": format!("PT{}M", REPLAY_WINDOW.as_secs() / 60),
    }))
}
