//! A share, and what is kept of one that has ended.

use crate::catalog::{Name, ObjectId};
use crate::time::Millis;

/// A table, or a schema's tables, offered read-only to another workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    pub id: ObjectId,
    pub name: Name,
    pub provider: ObjectId,
    /// The table or schema that is shared.
    pub object: ObjectId,
    /// The workspace that it is offered to. This is [`ObjectId::NONE`] if no workspace had the
    /// name, which the provider is not told.
    pub recipient: ObjectId,
    /// The workspaces' names when it was offered, so that neither follows the other's renames.
    pub provider_name: Name,
    pub recipient_name: Name,
    /// Once it is accepted, the recipient's schema in which its tables show.
    pub schema: Option<ObjectId>,
    pub created_at: Millis,
}

crate::text_enum! {
    /// Why a share ended.
    ShareEnd {
        /// The recipient ended it.
        Declined = "declined",
        /// The provider ended it.
        Withdrawn = "withdrawn",
        /// What was shared has gone for good.
        Deleted = "deleted",
    }
}

/// What both sides can still learn of a share that has ended.
#[derive(Clone, Debug)]
pub struct EndedShare {
    pub share: Share,
    pub how: ShareEnd,
    pub at: Millis,
    /// The names of what was shared, in the provider's workspace.
    pub names: Vec<String>,
}
