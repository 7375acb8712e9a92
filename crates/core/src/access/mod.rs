//! Who may do what. Every route and listing comes to [`predicate::held`], by way of an [`Access`]. No I/O.
//!
//! An `Access` keeps its snapshot to itself. What request code can learn from the Index is exactly what the methods
//! in these files give out.

pub mod areas;
pub mod guards;
mod listing;
mod names;
mod permit;
pub mod predicate;
pub mod quotas;
mod remains;
mod scope;
mod storage;
mod temporary;
#[cfg(test)]
mod tests;
mod view;
mod writing;

pub use self::names::Holder;
pub use self::permit::Permit;
pub use self::scope::{Scope, identify, member_of};
pub use self::view::Access;
pub use self::writing::WriteAccess;
