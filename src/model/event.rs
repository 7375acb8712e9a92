use std::sync::Arc;

use super::{Millis, ObjectId, OperationId, Privilege, text_enum};

text_enum! {
    AccessOutcome {
        Allowed = "allowed",
        Denied = "denied",
        /// The object exists, and the caller was told that it does not.
        Hidden = "hidden",
        Missing = "missing",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Object(ObjectId),
    /// Names that led nowhere.
    Names(Vec<String>),
}

/// One answer of the predicate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decision {
    pub workspace: ObjectId,
    pub principal: Arc<str>,
    /// The opener of the operation that the principal acted under.
    pub on_behalf_of: Option<Arc<str>>,
    pub subject: Subject,
    /// `None` where seeing the object was all that it took.
    pub privilege: Option<Privilege>,
    pub outcome: AccessOutcome,
    pub operation: Option<OperationId>,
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
    pub object: Option<ObjectId>,
    pub names: Vec<String>,
    pub privilege: Option<Privilege>,
    pub outcome: AccessOutcome,
    pub operation: Option<OperationId>,
    pub request_id: String,
    pub count: i64,
}
