//! What icefront knows: ids, names, records, and the snapshot that holds them. No I/O.

#[cfg(test)]
pub mod random;
mod snapshot;

pub(crate) use self::snapshot::is_listed;
pub use self::snapshot::{Change, IndexSnapshot, Version};
