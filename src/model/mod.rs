//! What icefront knows: ids, names, records, and the snapshot that holds them. No I/O.

mod alteration;
mod container;
mod dataset;
mod details;
mod error;
mod event;
mod feed;
mod id;
mod ledger;
mod lifecycle;
mod lineage;
mod location;
mod name;
mod name_change;
mod object;
mod operation;
mod principal;
mod privilege;
mod quality;
#[cfg(test)]
pub mod random;
mod rebuild;
mod resource;
mod rule;
mod share;
mod snapshot;
mod tag;
mod text_enum;
mod time;
mod webhook;

pub use alteration::{Alteration, Altered, Verb};
pub use container::{Container, Level, Properties};
pub use dataset::{Dataset, Kind, UpstreamName};
pub use details::{Details, Totals};
pub use error::{Error, ErrorKind, Result};
pub use event::{AccessEvent, AccessOutcome, Decision, Effect, Subject};
pub use feed::{Actor, ChangeType, Cursor, FeedEntry, Place, Published, Watched};
pub use id::{ChangeId, CommitId, Digest, ObjectId, OperationKey, PrincipalId, SecretId};
pub use ledger::{AddedSnapshot, CommitStatus, Evidence, Head, IdSource, LedgerEntry, MAIN, Rebase, RefMove};
pub use lifecycle::{
    Abandoned, Creating, Declaration, Deleted, Deleting, Displaced, Dropped, FormerDrop, Hold, LeftBy,
    Lifecycle, Origin, Purge, Remains, Replacing, Stage, Start, Transition,
};
pub use lineage::{Edge, Input};
pub use location::Location;
pub use name::{Ident, Name, NameKey, fold};
pub use name_change::NameChange;
pub use object::{IdPath, Object, ObjectKind};
pub use operation::{Operation, OperationId, OperationStatus, target_key};
pub use principal::{Caller, ClientSecret, Identity, Principal, PrincipalKind, User};
pub use privilege::{Grant, Privilege, Privileges};
pub use quality::{
    Check, CheckOutcome, CheckResult, ColumnRef, ColumnStats, Compaction, Content, Delta, Expectation,
    FileStats, RowCount,
};
pub use rebuild::{Slot, Succession, Vacancy};
pub use resource::{Authority, Definition, Resource, ResourceKind};
pub use rule::{Demand, Rule, RuleKind, RuleMode};
pub use share::{EndedShare, Share, ShareEnd};
pub use snapshot::{Change, IndexSnapshot, Version};
pub use tag::{Tag, TaggedColumn};
pub(crate) use text_enum::text_enum;
pub use time::Millis;
pub use webhook::{Progress, Webhook};
