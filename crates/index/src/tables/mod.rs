//! The SQL of each table. Tables of one shape, or of one feature, share a file.

pub mod access_events;
mod branches;
mod containers;
pub mod copies;
pub mod counts;
mod datasets;
pub mod details;
pub mod event_pages;
pub mod feed;
mod former_names;
pub mod grants;
pub mod inputs;
pub mod intents;
pub mod jobs;
pub mod journal;
pub mod last_intents;
pub mod ledger;
mod maintenance;
mod name_changes;
pub mod operations;
mod pages;
pub mod past;
#[cfg(test)]
mod plans;
mod principals;
pub mod rebuilds;
pub mod receipts;
pub mod replicas;
mod resources;
mod restrictions;
mod rules;
pub mod runs;
pub mod seen_users;
pub mod shares;
mod state;
pub mod table_locks;
mod tags;
#[cfg(test)]
mod tests;
pub mod undos;
pub mod usage;
pub mod watches;
pub mod webhooks;
