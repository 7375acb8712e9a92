//! The admin API's features. Each has a folder.

pub mod operations;
pub mod undo;
