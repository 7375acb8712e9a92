//! Who may do what. Every route and listing asks [`predicate::held`], by way of an [`Access`].
//!
//! An `Access` keeps its snapshot private. What request code can learn from the Index is exactly
//! what its methods return: those in this folder, and those in each feature's `access.rs`.

pub mod areas;
mod decisions;
pub mod guards;
mod listing;
mod lookup;
mod names;
mod paths;
mod permit;
pub mod predicate;
pub mod quotas;
mod remains;
mod require;
mod scope;
mod storage;
mod temporary;
mod view;
mod writing;

pub use self::names::NameHolder;
pub use self::permit::Permit;
pub use self::scope::{Scope, identify, member_of};
pub use self::storage::DROPPER_GRACE;
pub use self::view::Access;
pub use self::writing::WriteAccess;
