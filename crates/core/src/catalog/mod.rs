//! What a catalog holds: ids, names and locations, and the containers and datasets that have them.

mod container;
mod dataset;
mod details;
mod id;
mod lifecycle;
mod location;
mod name;
mod object;
mod path;
mod relation;
mod transitions;

pub use self::container::{Container, Level, Properties};
pub use self::dataset::{Dataset, Kind, UpstreamName};
pub use self::details::{Details, Totals};
pub use self::id::{ChangeId, CommitId, Digest, ObjectId, OperationKey, PrincipalId, SecretId};
pub use self::lifecycle::{
    Creating, Declaration, Deleting, Dropped, LeftBy, Lifecycle, Origin, Purge, Remains,
    RestrictedCopy,
};
pub use self::location::Location;
pub use self::name::{Ident, Name, NameKey, fold, folded};
pub use self::object::{IdPath, Object, ObjectKind};
pub use self::path::ObjectPath;
pub use self::relation::Relation;
pub use self::transitions::{CreateStart, Transition};
