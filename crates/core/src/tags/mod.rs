//! Tags: keys and values on objects and columns.

mod access;
pub mod labels;
mod snapshot;
mod tag;

pub use self::tag::{Tag, TaggedColumn};
