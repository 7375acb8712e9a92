//! Compacts a table's files, and merges its manifests. Nothing here commits or deletes.
//!
//! An [`Inventory`] of `main` gives [`Group`]s of files. Each is rewritten, and a [`Replacement`]
//! makes the snapshot that puts the new files in their place.

mod groups;
mod imports;
mod inventory;
mod replacement;
mod rewrite;
mod sort_order;
mod sorter;

pub use self::groups::{Effort, Group};
pub use self::inventory::Inventory;
pub use self::replacement::{Replacement, ReplacingSnapshot};
pub use self::rewrite::Rewritten;
