//! The catalog behind the gateway: its flavors, and how the gateway connects and logs in to it.

mod catalogs;
mod connections;
mod login;
