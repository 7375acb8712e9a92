//! One module for each feature in `src/features`.

mod as_of;
mod audit;
mod branches;
mod changes;
mod erasures;
mod grants;
mod groups;
mod information;
mod ledger;
mod lineage;
mod maintenance;
mod objects;
mod operations;
mod policy;
mod principals;
mod resources;
mod restrictions;
mod rules;
mod samples;
mod search;
mod shares;
mod tags;
mod together;
mod undo;
mod webhooks;
