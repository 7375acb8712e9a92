//! The protocol's bytes: paths and bodies, read without loss and edited in place. No I/O.

pub mod columns;
pub mod commit;
pub mod create;
pub mod json;
pub mod loaded;
pub mod metadata;
pub mod own_commit;
pub mod path;
pub mod rest;
pub mod sign;
pub mod splice;
mod split;
pub mod table_state;
pub mod updates;
pub mod view;
