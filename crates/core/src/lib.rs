//! icefront's records and its decisions about them. Nothing here does I/O.
//!
//! `access` says who may do what, over the `snapshot` of all records. Each feature has a folder
//! with its record, its part of the snapshot, and what `Access` shows of it. `protocol` reads and
//! edits Iceberg's bytes. `snapshot/records.rs` lists the records, and says how to add one.

pub mod access;
pub mod audit;
pub mod branches;
pub mod catalog;
pub mod error;
pub mod feed;
pub mod filter;
pub mod grants;
pub mod jobs;
pub mod ledger;
pub mod maintenance;
pub mod mounts;
pub mod operations;
pub mod policy;
pub mod principals;
pub mod protocol;
pub mod rebuilds;
pub mod resources;
pub mod restrictions;
pub mod rules;
pub mod shares;
pub mod snapshot;
pub mod tags;
mod text_enum;
pub mod time;
pub mod undo;
