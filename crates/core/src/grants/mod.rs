//! Privileges, roles and grants, and reports on who holds what and why.

mod access;
mod explain;
mod holders;
mod named;
mod privilege;
mod reasons;
pub mod roles;
mod snapshot;

pub use self::named::{NamedGrant, Owner, Ownerships};
pub use self::privilege::{Grant, Privilege, Privileges};
pub use self::reasons::{Explanation, Holder, Reached, Reason, ReasonKind};
