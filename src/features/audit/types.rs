//! The requests and answers of the routes for the audit.

use icefront_core::audit::{AccessOutcome, AuditChange, Effect};
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::grants::Privilege;
use icefront_core::operations::OperationId;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;
use crate::http::query::Limit;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventsQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Also those on everything in the object, and on names in it that led nowhere.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub below: bool,
    /// Only this principal's.
    pub principal: Option<String>,
    #[param(inline)]
    pub outcome: Option<AccessOutcome>,
    #[param(inline)]
    pub effect: Option<Effect>,
    /// Only breaches of rules.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub breaches: bool,
    /// Leaves out the allowed requests that only looked at the catalog through this API, as the explorer's do.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub without_browsing: bool,
    /// From this moment on.
    #[param(inline)]
    pub since: Option<Time>,
    /// Before this moment.
    #[param(inline)]
    pub until: Option<Time>,
    /// The last id of the page before.
    pub before: Option<String>,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

/// One decision of who may do what.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: String,
    pub at: Time,
    pub principal: String,
    /// The opener of the operation that the principal acted under.
    #[schema(required)]
    pub on_behalf_of: Option<String>,
    /// The route's name, such as `load_table`.
    pub action: String,
    /// Its names now, or names that led nowhere. Null if it is gone for good.
    #[schema(required)]
    pub object: Option<ObjectPath>,
    /// The full name that it had when it went, if it is gone for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_name: Option<String>,
    #[schema(required)]
    pub object_id: Option<ObjectId>,
    /// Null where seeing the object was all that it took.
    #[schema(required)]
    pub privilege: Option<Privilege>,
    /// `hidden` means that it exists, and that the caller was told that it does not.
    pub outcome: AccessOutcome,
    #[schema(required)]
    pub operation_id: Option<OperationId>,
    pub request_id: String,
    /// Equal reads within a second share one event.
    pub count: i64,
    /// What came of a request to change something. Null for a read.
    #[schema(required)]
    pub effect: Option<Effect>,
    /// What the request changed, or asked to.
    #[serde(default)]
    pub changes: Vec<AuditChange>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventList {
    pub events: Vec<Event>,
}
