//! One module for each feature in `src/features`.

mod audit;
pub mod changes;
mod grants;
pub mod groups;
mod information;
mod lineage;
mod objects;
mod operations;
mod rules;
mod samples;
mod search;
mod shares;
mod tags;
pub mod undo;
mod webhooks;
