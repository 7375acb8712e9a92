//! Drives the real binary over HTTP, and asks the upstream what is true.
//!
//! The Index is SQLite, or PostgreSQL when `ICEFRONT_TEST_POSTGRES` holds the URL of a server to make databases in.
#![cfg(feature = "embedded")]
#![allow(clippy::unwrap_used, clippy::too_many_lines)]

mod support;

mod audit;
mod bodies;
mod cache;
mod changes;
mod chaos;
mod clients;
mod commands;
mod compatibility;
mod crashes;
mod executors;
mod expiry;
mod explorer;
mod faults;
mod files;
mod fleet;
mod floods;
mod freshness;
mod governance;
mod grants;
mod groups;
mod guards;
mod information;
mod issuers;
mod late_commits;
mod layout;
mod lifecycle;
mod limits;
mod lineage;
mod logins;
mod memory;
mod names;
mod openapi;
mod operations;
mod postgres;
mod providers;
mod purges;
mod quality;
mod rebase;
mod rebuilds;
mod refused_drops;
mod replicas;
mod restores;
mod routes;
mod rules;
mod search;
mod shares;
mod side_doors;
mod sign_in;
mod stamps;
mod storage;
mod tags;
mod tokens;
mod transport;
mod turns;
mod undo;
mod undo_names;
mod upgrade;
mod upstreams;
mod views;
mod volumes;
mod webhooks;

/// What `support` runs: this build, or the binary in `ICEFRONT_BIN`, by which a test is shown to fail on a release.
fn binary() -> String {
    std::env::var("ICEFRONT_BIN").unwrap_or_else(|_| env!("CARGO_BIN_EXE_icefront").to_owned())
}
