//! Shares: a table or a schema that one workspace lets another read.

mod access;
mod share;
mod snapshot;

pub use self::share::{EndedShare, Share, ShareEnd};
