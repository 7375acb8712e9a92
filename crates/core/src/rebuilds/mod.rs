//! Rebuilds: what a new table inherits from the one whose name it takes.

mod rebuild;
mod released_names;
mod succession;

pub use self::rebuild::{ReleasedName, Slot, Succession};
