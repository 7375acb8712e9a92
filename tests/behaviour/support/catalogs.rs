//! Makes the embedded upstream answer, and refuse, as other catalogs' source says that they do.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Fault, Proxy, Seen, World, with};

pub const DELEGATION: &str = "x-iceberg-access-delegation";
const LAKEKEEPERS_PREFIX: &str = "7ea38746-0044-11f2-b730-b3c92cbe5a31";

fn is_config(seen: &Seen) -> bool {
    seen.path.starts_with("/v1/config")
}

impl World {
    /// Lays a catalog's ways over the upstream, and restarts the gateway so that it reads the config anew.
    pub async fn behave_as(
        &mut self,
        catalog: impl FnMut(&Seen) -> Option<Fault> + Send + 'static,
        settings: &[(&str, &str)],
    ) {
        self.behind.rule(catalog);
        self.restart(settings).await;
    }
}

pub fn gravitino(seen: &Seen) -> Option<Fault> {
    match seen.header(DELEGATION) {
        _ if is_config(seen) => Some(Fault::edit(|_, config, _| {
            let store = json!({"s3.endpoint": "http://store.test", "client.region": "here", "s3.path-style-access": "true"});
            config["defaults"] = with(config["overrides"].take(), &store);
            config["overrides"] = json!({});
            config["endpoints"]
                .as_array_mut()
                .unwrap()
                .retain(|one| !one.as_str().unwrap().contains("transactions"));
        })),
        _ if seen.path.ends_with("/transactions/commit") => Some(Fault::Answer(404, String::new())),
        "" | "vended-credentials" => None,
        "remote-signing" => Some(Fault::refusal(406, "UnsupportedOperationException", "no remote signing")),
        _ => Some(Fault::refusal(400, "IllegalArgumentException", "that delegation is illegal")),
    }
}

/// In the realm `lake`, with purges off. `token` is the one that the embedded upstream takes.
pub fn polaris(token: String) -> impl FnMut(&Seen) -> Option<Fault> {
    move |seen| {
        Some(if seen.header("polaris-realm") != "lake" {
            Fault::refusal(404, "MissingOrInvalidRealm", "Missing or invalid realm")
        } else if seen.path == "/v1/oauth/tokens" && seen.field("scope") == "PRINCIPAL_ROLE:ALL" {
            Fault::json(200, &json!({"access_token": token, "token_type": "bearer", "expires_in": 3600}))
        } else if seen.path == "/v1/oauth/tokens" {
            Fault::json(400, &json!({"error": "invalid_scope", "error_description": "The scope is invalid"}))
        } else if seen.header(DELEGATION) == "remote-signing" {
            Fault::refusal(
                400,
                "IllegalArgumentException",
                "Unsupported access delegation mode: REMOTE_SIGNING",
            )
        } else if seen.path.ends_with("purgeRequested=true") {
            Fault::refusal(403, "ForbiddenException", "Unable to purge entity. Set DROP_WITH_PURGE_ENABLED")
        } else {
            return None;
        })
    }
}

/// `root` is the warehouse's.
pub fn nessie(root: String) -> impl FnMut(&Seen) -> Option<Fault> {
    let edit = Fault::edit(move |seen, answer, _| {
        if is_config(seen) {
            answer["overrides"]["nessie.is-nessie-catalog"] = "true".into();
        } else if answer["metadata"]["table-uuid"].is_string() {
            answer["metadata"]["properties"]["write.object-storage.enabled"] = "true".into();
            answer["metadata"]["properties"]["write.data.path"] = root.clone().into();
        }
    });
    move |_| Some(edit.clone())
}

/// What Lakekeeper remembers beyond its live tables.
#[derive(Default)]
pub struct Lakekeeper {
    /// By upstream name, the location that each stage, table or soft-deleted table was given.
    pub locations: BTreeMap<String, String>,
    pub is_all_protected: bool,
    pub is_in_maintenance: bool,
}

impl World {
    /// With soft deletion on. It stands behind `self.behind`.
    pub async fn behave_as_lakekeeper(&mut self) -> Arc<Mutex<Lakekeeper>> {
        let (state, inner) = (Arc::<Mutex<Lakekeeper>>::default(), Proxy::to(&self.upstream.base).await);
        let shared = state.clone();
        inner.rule(move |seen| lakekeeper(&mut shared.lock().unwrap(), seen));
        self.behind.point_at(&inner.base);
        self.restart(&[("upstream.flavor", "lakekeeper")]).await;
        state
    }
}

fn lakekeeper(state: &mut Lakekeeper, seen: &Seen) -> Option<Fault> {
    if state.is_in_maintenance && seen.method != "GET" {
        return Some(Fault::refusal(503, "MaintenanceModeError", "read-only for maintenance"));
    }
    if seen.path.ends_with("/protection") {
        return Some(Fault::json(200, &json!({"protected": state.is_all_protected})));
    }
    if seen.is_delete() && seen.path.contains("force=true") {
        state.locations.remove(seen.path.split('?').next()?.rsplit('/').next()?);
    } else if seen.is_delete() && state.is_all_protected {
        return Some(Fault::refusal(409, "ProtectedTabularDeletionWithoutForce", "The table is protected"));
    } else if seen.is_create() {
        let request: Value = serde_json::from_str(&seen.body).unwrap();
        let name = request["name"].as_str().unwrap();
        state.locations.remove(name);
        let location = request["location"].as_str()?;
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

/// The settings by which Lakekeeper is known.
pub fn lakekeepers_config() -> Value {
    json!({"overrides": {"uri": "http://upstream.test"}, "defaults": {"rest-page-size": "100", "prefix": LAKEKEEPERS_PREFIX}})
}
