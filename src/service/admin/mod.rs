//! Governance: objects, principals, grants, shares, and the records of who did what.

mod explain;
mod grants;
mod history;
mod objects;
mod policy;
mod principals;
mod records;
mod resources;
mod shares;
mod tree;
mod workspaces;

pub use explain::Question;
pub use grants::GrantRequest;
pub use objects::{NewObject, ObjectUpdate};
pub use policy::{Policy, PolicyGrant};
pub use principals::{Credentials, NewPrincipal, PrincipalUpdate};
pub use records::RecordQuery;
pub use resources::{NewConnection, NewCredential, NewLocation, NewVolume};
pub use shares::{Acceptance, Offer};
pub use workspaces::named as workspace_named;
