//! Compacts a table's files, merges its manifests, and writes files anew without erased rows. Nothing
//! here commits or deletes.
//!
//! An [`Inventory`] of `main` gives [`Group`]s of files. Each is rewritten, and a [`Replacement`]
//! makes the snapshot that puts the new files in their place.

mod erase;
mod groups;
mod imports;
mod inventory;
mod replacement;
mod rewrite;
mod sort_order;
mod sorter;

pub use self::groups::{Effort, Group};
pub use self::inventory::Inventory;
pub use self::replacement::{Purpose, Replacement, ReplacingSnapshot};
pub use self::rewrite::Rewritten;
pub(crate) use self::rewrite::read_whole;
