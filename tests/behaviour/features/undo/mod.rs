//! Undoing what an operation did.

pub mod commits;
pub mod names;
