//! The HTTP server: transport, limits, request bodies, the OpenAPI document and the explorer's files.

mod bodies;
mod explorer;
mod floods;
mod limits;
mod memory;
mod openapi;
mod transport;
