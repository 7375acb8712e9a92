//! Volumes, storage credentials, external locations and connections.

mod access;
pub mod references;
mod resource;

pub use self::resource::{Authority, Definition, Resource, ResourceKind};
