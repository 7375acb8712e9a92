//! How Lakekeeper differs from a standard catalog.

use icefront_core::access::Permit;
use icefront_core::catalog::Properties;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::Upstream;
use crate::datasets::LoadOptions;
use crate::delegation::Delegation;
use crate::failure::Failure;
use crate::request::UpstreamRequest;
use crate::warehouse::Warehouse;

/// The type of the 503 with which Lakekeeper refuses every change while it is in maintenance.
pub(super) const MAINTENANCE: &str = "MaintenanceModeError";

pub(super) const ABSENCE_HINT: &str =
    "Lakekeeper says the same of a table that icefront's identity may not see";

/// Whether these settings are Lakekeeper's. It always suggests a page size, and its prefix is the
/// warehouse's UUID.
pub(super) fn matches(settings: &Properties) -> bool {
    let prefix = settings.get("prefix");
    settings.contains_key("rest-page-size") && prefix.is_some_and(|id| Uuid::parse_str(id).is_ok())
}

/// Returns `&force=true` if the dataset may be dropped by force, and else nothing.
///
/// Under soft deletion a table keeps its location unless it is dropped by force. Force also
/// overrides a table's protection, so it is used only on a table that is known to have none.
pub(super) async fn query_to_free_location(
    upstream: &Upstream,
    warehouse: &Warehouse,
    permit: &Permit,
) -> Result<&'static str, Failure> {
    let metadata = match upstream.load(permit, LoadOptions::only_refs()).await {
        Ok(reply) => reply.metadata::<Value>()?.metadata,
        Err(failure) if failure.is_permanent() => return Ok(""),
        Err(failure) => return Err(failure.before_sending()),
    };
    let kind = permit.dataset().kind;
    let id = metadata[format!("{kind}-uuid")].as_str();
    let Ok(id) = Uuid::parse_str(id.unwrap_or_default()) else {
        return Ok("");
    };

    let path = format!("warehouse/{}/{kind}/{id}/protection", warehouse.prefix);
    let request = UpstreamRequest::get(upstream.management_url(&path));
    let Ok(reply) = upstream.send(&request).await else {
        return Ok("");
    };
    let protection: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let is_unprotected = protection["protected"] == false;
    Ok(if is_unprotected { "&force=true" } else { "" })
}

/// Releases a staged table's location, by staging a placeholder under the same name.
///
/// Lakekeeper keeps a stage, and its location, until the name is staged again. The placeholder
/// names no location, so it gets a new folder of Lakekeeper's choice. If the table exists after
/// all, the request is refused and does nothing.
pub(super) async fn abandon_stage(upstream: &Upstream, permit: &Permit) -> Result<(), Failure> {
    let placeholder = json!({
        "name": permit.dataset().upstream_name(),
        "schema": {
            "type": "struct",
            "fields": [{"id": 1, "name": "abandoned", "type": "int", "required": false}],
        },
        "stage-create": true,
    });
    let body = placeholder.to_string().into();
    match upstream
        .create(permit, body, Delegation::ClientManaged)
        .await
    {
        Err(failure) if !failure.is_permanent() => Err(failure),
        _ => Ok(()),
    }
}
