//! Who may do what. Every route and listing comes to [`predicate::held`], by way of an [`Access`]. No I/O.

mod access;
mod acting;
pub mod guards;
mod listing;
mod permit;
pub mod predicate;
pub mod roles;

pub use access::{Access, Scope, identify, member_of};
pub use acting::Acting;
pub use permit::Permit;
