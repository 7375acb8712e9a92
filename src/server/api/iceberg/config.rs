//! `/v1/config` is built here and never relayed: the upstream's own would send clients around the gateway.
//! Only what that says of storage passes.

use std::sync::Arc;

use icefront_core::access::Scope;
use icefront_core::catalog::Kind;
use icefront_core::error::Result;
use icefront_core::protocol::path::Query;
use icefront_upstream::{Feature, Warehouse};
use serde_json::json;

use crate::authorize::REPLAY_WINDOW;
use crate::http::response::{Response, ok};
use crate::server::api::route::Iceberg;
use crate::storage::for_every_client;

/// The mount that a client asks for: `workspace`, or `workspace/catalog`.
pub fn warehouse(query: Query<'_>) -> Result<Scope> {
    let Some(warehouse) = query.get("warehouse")?.filter(|name| !name.is_empty()) else {
        return Ok(Scope::Own);
    };
    Ok(match warehouse.split_once('/') {
        Some((workspace, catalog)) => Scope::Named {
            workspace: workspace.into(),
            catalog: Some(catalog.into()),
        },
        None => Scope::Named {
            workspace: warehouse,
            catalog: None,
        },
    })
}

/// What the upstream must serve for the gateway to serve a route.
pub fn needs(route: Iceberg) -> Option<Feature> {
    use Iceberg as R;
    match route {
        R::CommitTransaction => Some(Feature::Transactions),
        R::RegisterTable => Some(Feature::Register),
        R::RegisterView => Some(Feature::RegisterView),
        R::PlanScan | R::FetchPlan | R::CancelPlan | R::FetchTasks => Some(Feature::Planning),
        _ => (route.kind() == Kind::View).then_some(Feature::Views),
    }
}

pub fn answer((prefix, upstream): &(String, Arc<Warehouse>)) -> Response {
    // Clients learn of signing and refresh from each table's own config.
    let by_table = [
        Iceberg::Sign,
        Iceberg::SignForTable,
        Iceberg::RefreshCredentials,
    ];
    let served = Iceberg::ALL.iter().filter(|route| {
        !by_table.contains(route) && needs(**route).is_none_or(|f| upstream.has(f))
    });
    let endpoints: Vec<_> = served
        .map(|route| format!("{} {}", route.spec().verb, route.spec().template))
        .collect();
    let mut overrides = for_every_client(&upstream.overrides);
    overrides.insert("prefix".to_owned(), prefix.clone());
    ok(&json!({
        "defaults": for_every_client(&upstream.defaults),
        "overrides": overrides,
        "endpoints": endpoints,
        "idempotency-key-lifetime": format!("PT{}M", REPLAY_WINDOW.as_secs() / 60),
    }))
}
