//! What icefront knows: ids, names, records, and the snapshot that holds them. No I/O.

mod container;
mod dataset;
mod details;
mod error;
mod event;
mod id;
mod ledger;
mod location;
mod name;
mod object;
mod operation;
mod principal;
mod privilege;
mod snapshot;
mod text_enum;
mod time;

pub use container::{Container, Level, Properties};
pub use dataset::{Dataset, Former, Kind, Pending, Pin, State};
pub use details::{Details, Totals};
pub use error::{Error, ErrorKind, Result};
pub use event::{AccessEvent, Decision, Outcome, Subject};
pub use id::{CommitId, Digest, ObjectId, OperationKey, PrincipalId, SecretId};
pub use ledger::{AddedSnapshot, Entry, Evidence, Rule, Status};
pub use location::Location;
pub use name::{Ident, Name, NameKey, fold};
pub use object::{Object, Trail};
pub use operation::{Operation, OperationId, OperationStatus, target_key};
pub use principal::{Caller, ClientSecret, Identity, Principal, PrincipalKind, User};
pub use privilege::{Grant, Privilege, Privileges};
pub use snapshot::{Change, Snapshot};
pub(crate) use text_enum::text_enum;
pub use time::Millis;
