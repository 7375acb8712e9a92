//! Undoing what an operation did.

mod commits;
mod names;
