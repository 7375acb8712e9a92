//! What the audit records of a request: its decisions, and what came of its changes.

use std::sync::Arc;

use super::change::AuditChange;
use crate::catalog::{Object, ObjectId};
use crate::error::{Error, ErrorKind};
use crate::grants::Privilege;
use crate::operations::OperationId;
use crate::rules::Rule;
use crate::time::Millis;

crate::text_enum! {
    /// What was decided about access to an object.
    AccessOutcome {
        Allowed = "allowed",
        Denied = "denied",
        /// The object exists, and the caller was told that it does not.
        Hidden = "hidden",
        Missing = "missing",
    }
}

crate::text_enum! {
    /// What came of a request to change something.
    Effect {
        Done = "done",
        /// It succeeded, but there was nothing to change.
        Unchanged = "unchanged",
        Refused = "refused",
        /// The caller was told that it may or may not have been done.
        Unknown = "unknown",
    }
}

impl Effect {
    /// Returns the effect of a request that failed with this error.
    pub fn of_failure(error: &Error) -> Self {
        if error.kind == ErrorKind::StateUnknown {
            Self::Unknown
        } else {
            Self::Refused
        }
    }
}

/// What a decision is about: an object, or names that led nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub object: Option<ObjectId>,
    pub names: Vec<String>,
    /// The catalog and the schema that it is in, each [`ObjectId::NONE`] if there is none.
    pub within: [ObjectId; 2],
}

impl Subject {
    pub const NOTHING: Self = Self {
        object: None,
        names: Vec::new(),
        within: [ObjectId::NONE; 2],
    };
}

impl From<Object<'_>> for Subject {
    fn from(object: Object<'_>) -> Self {
        let [catalog, schema, _] = object.id_path();
        Self {
            object: Some(object.id()),
            names: Vec::new(),
            within: [catalog, schema],
        }
    }
}

/// A change, with the workspace in whose audit it belongs and the object that it is about.
pub struct AuditedObjectChange {
    pub workspace: ObjectId,
    pub subject: Subject,
    pub change: AuditChange,
}

impl AuditedObjectChange {
    /// Files each of these changes under one object.
    pub(crate) fn all_about(
        object: Object<'_>,
        changes: impl IntoIterator<Item = AuditChange>,
    ) -> Vec<Self> {
        let about_object = |change| Self {
            workspace: object.workspace(),
            subject: object.into(),
            change,
        };
        changes.into_iter().map(about_object).collect()
    }
}

/// One answer of the access predicate, or a breach of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decision {
    pub workspace: ObjectId,
    pub principal: Arc<str>,
    /// The opener of the operation that the principal acted under.
    pub on_behalf_of: Option<Arc<str>>,
    pub subject: Subject,
    /// The privilege that was needed, or `None` if seeing the object was enough.
    pub privilege: Option<Privilege>,
    pub outcome: AccessOutcome,
    pub operation: Option<OperationId>,
    pub breached: Option<Arc<Rule>>,
}

/// A decision as the Index keeps it. Equal reads within a second share one, with a count.
#[derive(Clone, Debug)]
pub struct AccessEvent {
    pub id: String,
    pub at: Millis,
    pub workspace: ObjectId,
    pub principal: String,
    pub on_behalf_of: Option<String>,
    pub action: String,
    pub subject: Subject,
    pub privilege: Option<Privilege>,
    pub outcome: AccessOutcome,
    pub operation: Option<OperationId>,
    pub request_id: String,
    pub count: i64,
    /// What came of a request to change something, or `None` for a read.
    pub effect: Option<Effect>,
    pub changes: Vec<AuditChange>,
}

impl AccessEvent {
    /// The names of the admin routes that only look at the catalog, and give no rows and no keys.
    pub const BROWSING_ACTIONS: &[&str] = &[
        "diff_branch",
        "explain",
        "export_policy",
        "judge_quality",
        "list_as_of",
        "list_branches",
        "list_children",
        "list_connections",
        "list_credentials",
        "list_dropped",
        "list_grants",
        "list_groups",
        "list_holders",
        "list_jobs",
        "list_locations",
        "list_principals",
        "list_restrictions",
        "list_rules",
        "list_shares",
        "list_tags",
        "list_webhooks",
        "read_access_events",
        "read_changes",
        "read_history",
        "read_information_schema",
        "read_ledger",
        "read_lineage",
        "read_tree",
        "read_usage",
        "search",
        "show_caller",
        "show_job",
        "show_maintenance",
        "show_object",
        "show_operation",
        "show_principal",
    ];

    /// Whether it is of an allowed request that only looked at the catalog through the admin API.
    pub fn is_browsing(&self) -> bool {
        self.outcome == AccessOutcome::Allowed
            && self.effect.is_none()
            && self.changes.is_empty()
            && Self::BROWSING_ACTIONS.contains(&self.action.as_str())
    }

    /// Makes the id of an event that happened at this time.
    ///
    /// An id begins with the time, so ids sort as their events happened, whenever each is stored.
    /// Ids of the same millisecond sort in the order in which they were made.
    pub fn new_id(at: Millis) -> String {
        let sequence = uuid::Uuid::now_v7().simple().to_string();
        format!("{:012x}{}", at.0, &sequence[6..26])
    }
}
