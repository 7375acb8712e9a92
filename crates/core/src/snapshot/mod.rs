//! The Index as requests see it: immutable, in memory, and cheap to copy and change.
//!
//! `records.rs` lists the kinds of record, and `write.rs` has the trait that each implements.

mod build;
mod footprint;
mod former_names;
mod locations;
mod lookup;
mod objects;
mod operations;
mod principals;
#[cfg(any(test, feature = "testing"))]
pub mod random;
mod records;
mod write;

pub(crate) use self::footprint::Payer;
pub use self::former_names::FormerName;
pub(crate) use self::objects::is_listed;
pub use self::records::{IndexSnapshot, Verb, Version};
pub use self::write::{Record, RecordWrite, SnapshotDiff};
