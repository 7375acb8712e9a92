//! Lakekeeper.

use http::Method;
use icefront_core::access::Permit;
use icefront_core::catalog::{Kind, Properties};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::calls::Load;
use crate::delegation::Delegation;
use crate::failure::Failure;
use crate::warehouse::Warehouse;
use crate::{Upstream, UpstreamRequest};

/// The type of the 503 with which it refuses every change while it is in maintenance.
pub const MAINTENANCE: &str = "MaintenanceModeError";

pub const ABSENCE_HINT: &str =
    "Lakekeeper says the same of a table that icefront's identity may not see";

/// Its prefix is the warehouse's id, and it always suggests a page size.
pub fn is_in(settings: &Properties) -> bool {
    settings.contains_key("rest-page-size")
        && settings
            .get("prefix")
            .is_some_and(|id| Uuid::parse_str(id).is_ok())
}

/// Under soft deletion a table keeps its location unless it is dropped by force. Force also overrides a table's
/// protection, so it is used only on one that is known to have none.
pub async fn query_to_free_location(
    upstream: &Upstream,
    warehouse: &Warehouse,
    permit: &Permit,
) -> Result<&'static str, Failure> {
    let kind: Kind = permit.dataset().kind;
    let loaded = match upstream
        .load(
            permit,
            Load {
                refs_only: true,
                ..Load::default()
            },
        )
        .await
    {
        Ok(loaded) => loaded.metadata::<Value>()?.metadata,
        Err(failure) if failure.is_lasting() => return Ok(""),
        Err(failure) => return Err(failure.before_sending()),
    };
    let Ok(id) = Uuid::parse_str(loaded[format!("{kind}-uuid")].as_str().unwrap_or_default())
    else {
        return Ok("");
    };
    let url = upstream.management_url(&format!(
        "warehouse/{}/{kind}/{id}/protection",
        warehouse.prefix
    ));
    let asked = upstream.send(&UpstreamRequest::new(Method::GET, url)).await;
    let answer: Option<Value> = asked
        .ok()
        .and_then(|reply| serde_json::from_slice(&reply.body).ok());
    Ok(
        if answer.is_some_and(|answer| answer["protected"] == false) {
            "&force=true"
        } else {
            ""
        },
    )
}

/// It keeps a stage, and its location, until the same name is staged again. With no location given, that one goes to a
/// new folder of Lakekeeper's choice. If the table exists after all, this is refused and does nothing.
pub async fn abandon_stage(upstream: &Upstream, permit: &Permit) -> Result<(), Failure> {
    let schema = json!({"type": "struct", "fields": [{"id": 1, "name": "abandoned", "type": "int", "required": false}]});
    let body =
        json!({"name": permit.dataset().upstream_name(), "schema": schema, "stage-create": true});
    match upstream
        .create(permit, body.to_string().into(), Delegation::ClientManaged)
        .await
    {
        Err(failure) if !failure.is_lasting() => Err(failure),
        _ => Ok(()),
    }
}
