//! Who may do what. Every route and listing comes to [`predicate::held`], by way of an [`Access`]. No I/O.

mod access;
mod acting;
pub mod areas;
pub mod guards;
mod listing;
mod permit;
pub mod predicate;
pub mod references;
pub mod roles;
mod scope;

pub use access::Access;
pub use acting::Acting;
pub use permit::Permit;
pub use scope::{Scope, identify, member_of};
