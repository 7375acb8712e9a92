//! icefront is an Iceberg REST catalog gateway: it owns names, grants and provenance, and leaves table
//! metadata to the catalog behind it.
//!
//! The product is the `icefront` binary. This library exists for that binary, its tests, benchmarks and fuzz
//! targets, and is not a stable interface. Imports point only down the list of modules in
//! `docs/architecture.md`.
#![doc(hidden)]
// For proving that a request's future is `Send`, through all the components and the AWS SDK's types.
#![recursion_limit = "256"]

pub mod access;
pub mod admin;
pub mod api;
pub mod app;
pub mod audit;
pub mod auth;
pub mod authorize;
pub mod catalog;
pub mod changes;
pub mod cli;
pub mod commit;
pub mod concurrency;
pub mod config;
pub mod datasets;
#[cfg(feature = "embedded")]
pub mod embedded;
pub mod error;
pub mod feed;
pub mod files;
pub mod fleet;
pub mod governance;
pub mod grants;
pub mod index;
pub mod journal;
pub mod ledger;
pub mod load;
pub mod operations;
pub mod principals;
pub mod protocol;
pub mod rebuilds;
pub mod resources;
pub mod rules;
pub mod server;
pub mod shares;
pub mod snapshot;
pub mod storage;
pub mod tags;
pub mod telemetry;
mod text_enum;
pub mod time;
pub mod undo;
pub mod upstream;
