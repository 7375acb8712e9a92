//! icefront is an Iceberg REST catalog gateway: it owns names, grants and provenance, and leaves
//! table metadata to the catalog behind it.
//!
//! The product is the `icefront` binary. This library exists for that binary, its tests, benchmarks
//! and fuzz targets, and is not a stable interface. Imports point only down the list of modules in
//! `docs/reference/architecture.md`.
#![doc(hidden)]
// For proving that a request's future is `Send`, through all the components and the AWS SDK's types.
#![recursion_limit = "256"]

mod app;
mod auth;
mod authorize;
pub mod cli;
mod client;
mod commit;
mod components;
mod copies;
mod datasets;
mod dev;
pub mod features;
mod fleet;
mod http;
mod jobs;
mod journal;
mod load;
pub mod server;
mod storage;
