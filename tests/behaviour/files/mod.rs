//! How the gateway reaches a table's files. `tests/engines/files` holds what it reads against engines.

mod buckets;
mod gateway;
