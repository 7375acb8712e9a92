//! icefront is an Iceberg REST catalog gateway: it owns names, grants and provenance, and leaves table
//! metadata to the catalog behind it.
//!
//! The product is the `icefront` binary. This library exists for that binary, its tests, benchmarks and fuzz
//! targets, and is not a stable interface. Imports point only down the list of modules in
//! `docs/reference/architecture.md`.
#![doc(hidden)]
// For proving that a request's future is `Send`, through all the components and the AWS SDK's types.
#![recursion_limit = "256"]

pub mod admin;
pub mod api;
pub mod app;
pub mod auth;
pub mod authorize;
pub mod changes;
pub mod cli;
pub mod commit;
pub mod datasets;
pub mod features;
pub mod fleet;
pub mod governance;
pub mod journal;
pub mod load;
pub mod server;
pub mod storage;

#[cfg(feature = "embedded")]
pub use icefront_embedded as embedded;
pub use icefront_files as files;
