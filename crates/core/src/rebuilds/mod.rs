//! Rebuilds: what a new table inherits from the one whose name it takes.

mod rebuild;
mod snapshot;

pub use self::rebuild::{ReleasedName, Slot, Succession};
