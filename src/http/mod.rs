//! What routes are built from: how one is declared, what it takes and how it answers. `server`
//! puts them together.

pub mod endpoint;
pub mod input;
pub mod params;
pub mod query;
pub mod request;
pub mod response;
pub mod spec;
pub mod threads;
