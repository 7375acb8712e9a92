//! Governance: workspaces, principals, grants, and the records of who did what.

mod grants;
mod principals;
mod records;
mod workspaces;

pub use grants::GrantRequest;
pub use principals::{Credentials, NewPrincipal, PrincipalUpdate};
pub use records::RecordQuery;
