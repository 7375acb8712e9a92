//! Rebuilds: what a new table inherits from the one whose name it takes.

mod former_names;
mod rebuild;
mod released_names;
mod succession;

pub use self::former_names::FormerNames;
pub use self::rebuild::{ReleasedName, Slot, Succession};
