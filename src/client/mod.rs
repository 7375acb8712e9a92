//! What commands use to reach a running gateway, and to show its answers.

pub mod command;
pub mod connection;
pub mod http;
pub mod output;
pub mod private_file;
pub mod remote;
pub mod session;
