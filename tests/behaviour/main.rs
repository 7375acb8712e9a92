//! Drives the real binary over HTTP, and asks the upstream what is true.
//!
//! The modules have the names of the source's folders and crates.
//!
//! The Index is SQLite, or PostgreSQL when `ICEFRONT_TEST_POSTGRES` holds the URL of a server to
//! make databases in. A test that depends on the database has a name that begins with `db_`, and CI
//! runs it on both. `CONTRIBUTING.md` says which tests those are.
#![cfg(feature = "embedded")]
#![allow(clippy::unwrap_used)]

mod support;

mod auth;
mod authorize;
mod chaos;
mod cli;
mod commit;
mod datasets;
mod dev;
mod features;
mod files;
mod fleet;
mod http;
mod index;
mod layout;
mod load;
mod releases;
mod storage;
mod telemetry;
mod upstream;

/// Returns the binary under test: this build, or `ICEFRONT_BIN`, which can show that a test fails
/// on a release.
fn binary() -> String {
    std::env::var("ICEFRONT_BIN").unwrap_or_else(|_| env!("CARGO_BIN_EXE_icefront").to_owned())
}
