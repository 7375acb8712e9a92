//! Makes the embedded upstream answer, and refuse, as other catalogs' source says that they do.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Fault, ProxiedRequest, Proxy, World, with};

pub const DELEGATION: &str = "x-iceberg-access-delegation";
const LAKEKEEPERS_PREFIX: &str = "7ea38746-0044-11f2-b730-b3c92cbe5a31";

fn is_config(request: &ProxiedRequest) -> bool {
    request.path.starts_with("/v1/config")
}

impl World {
    /// Makes the upstream behave as another catalog, and restarts the gateway so that it reads the
    /// config again.
    pub async fn behave_as(
        &mut self,
        catalog: impl FnMut(&ProxiedRequest) -> Option<Fault> + Send + 'static,
        settings: &[(&str, &str)],
    ) {
        self.upstream_proxy.rule(catalog);
        self.restart(settings).await;
    }
}

/// Behaves as Gravitino, which has no transactions and no remote signing.
pub fn gravitino(request: &ProxiedRequest) -> Option<Fault> {
    match request.header(DELEGATION) {
        _ if is_config(request) => Some(Fault::edit(|_, config, _| {
            let store = json!({"s3.endpoint": "http://store.test", "client.region": "here", "s3.path-style-access": "true"});
            config["defaults"] = with(config["overrides"].take(), &store);
            config["overrides"] = json!({});
            config["endpoints"]
                .as_array_mut()
                .unwrap()
                .retain(|one| !one.as_str().unwrap().contains("transactions"));
        })),
        _ if request.path.ends_with("/transactions/commit") => {
            Some(Fault::Answer(404, String::new()))
        }
        "" | "vended-credentials" => None,
        "remote-signing" => Some(Fault::refusal(
            406,
            "UnsupportedOperationException",
            "no remote signing",
        )),
        _ => Some(Fault::refusal(
            400,
            "IllegalArgumentException",
            "that delegation is illegal",
        )),
    }
}

/// Behaves as Polaris in the realm `lake`, with purges off. `token` is the one that the embedded
/// upstream takes.
pub fn polaris(token: String) -> impl FnMut(&ProxiedRequest) -> Option<Fault> {
    move |request| {
        Some(if request.header("polaris-realm") != "lake" {
            Fault::refusal(404, "MissingOrInvalidRealm", "Missing or invalid realm")
        } else if request.path == "/v1/oauth/tokens"
            && request.field("scope") == "PRINCIPAL_ROLE:ALL"
        {
            Fault::json(
                200,
                &json!({"access_token": token, "token_type": "bearer", "expires_in": 3600}),
            )
        } else if request.path == "/v1/oauth/tokens" {
            Fault::json(
                400,
                &json!({"error": "invalid_scope", "error_description": "The scope is invalid"}),
            )
        } else if request.header(DELEGATION) == "remote-signing" {
            Fault::refusal(
                400,
                "IllegalArgumentException",
                "Unsupported access delegation mode: REMOTE_SIGNING",
            )
        } else if request.path.ends_with("purgeRequested=true") {
            Fault::refusal(
                403,
                "ForbiddenException",
                "Unable to purge entity. Set DROP_WITH_PURGE_ENABLED",
            )
        } else {
            return None;
        })
    }
}

/// Behaves as Nessie, which gives every table the warehouse's `root` as its data path.
pub fn nessie(root: String) -> impl FnMut(&ProxiedRequest) -> Option<Fault> {
    let edit = Fault::edit(move |request, answer, _| {
        if is_config(request) {
            answer["overrides"]["nessie.is-nessie-catalog"] = "true".into();
        } else if answer["metadata"]["table-uuid"].is_string() {
            answer["metadata"]["properties"]["write.object-storage.enabled"] = "true".into();
            answer["metadata"]["properties"]["write.data.path"] = root.clone().into();
        }
    });
    move |_| Some(edit.clone())
}

/// The state that Lakekeeper keeps beside its live tables.
#[derive(Default)]
pub struct Lakekeeper {
    /// The location of each stage, table and soft-deleted table, by its upstream name.
    pub locations: BTreeMap<String, String>,
    pub is_all_protected: bool,
    pub is_in_maintenance: bool,
}

impl World {
    /// Makes the upstream behave as Lakekeeper with soft deletion on. Faults of `upstream_proxy`
    /// still apply.
    pub async fn behave_as_lakekeeper(&mut self) -> Arc<Mutex<Lakekeeper>> {
        let state = Arc::<Mutex<Lakekeeper>>::default();
        let inner = Proxy::to(&self.upstream.base).await;
        let shared = state.clone();
        inner.rule(move |request| lakekeeper(&mut shared.lock().unwrap(), request));
        self.upstream_proxy.point_at(&inner.base);
        self.restart(&[("upstream.flavor", "lakekeeper")]).await;
        state
    }
}

fn lakekeeper(state: &mut Lakekeeper, request: &ProxiedRequest) -> Option<Fault> {
    if state.is_in_maintenance && request.method != "GET" {
        return Some(Fault::refusal(
            503,
            "MaintenanceModeError",
            "read-only for maintenance",
        ));
    }
    if request.path.ends_with("/protection") {
        return Some(Fault::json(
            200,
            &json!({"protected": state.is_all_protected}),
        ));
    }
    if request.is_delete() && request.path.contains("force=true") {
        state
            .locations
            .remove(request.path.split('?').next()?.rsplit('/').next()?);
    } else if request.is_delete() && state.is_all_protected {
        return Some(Fault::refusal(
            409,
            "ProtectedTabularDeletionWithoutForce",
            "The table is protected",
        ));
    } else if request.is_create() {
        let body: Value = serde_json::from_str(&request.body).unwrap();
        let name = body["name"].as_str().unwrap();
        state.locations.remove(name);
        let location = body["location"].as_str()?;
        if state.locations.values().any(|taken| taken == location) {
            return Some(Fault::refusal(
                409,
                "LocationAlreadyTaken",
                "Location is already taken by another table or view",
            ));
        }
        state.locations.insert(name.to_owned(), location.to_owned());
    }
    None
}

/// Returns the config by which the gateway recognises Lakekeeper.
pub fn lakekeepers_config() -> Value {
    json!({"overrides": {"uri": "http://upstream.test"}, "defaults": {"rest-page-size": "100", "prefix": LAKEKEEPERS_PREFIX}})
}
