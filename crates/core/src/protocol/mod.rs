//! The paths and bodies of Iceberg's REST protocol, read without loss and edited in place.
//!
//! `json` splits a body into slices of its text, and `splice` edits those. The other files each
//! read one kind of request or answer.

pub mod columns;
pub mod commit;
pub mod create;
pub mod json;
pub mod loaded;
pub mod metadata;
pub mod mounted;
mod on_branch;
pub mod own_commit;
pub mod path;
pub mod rest;
pub mod sign;
pub mod splice;
mod split;
pub mod table_state;
pub mod updates;
pub mod view;
