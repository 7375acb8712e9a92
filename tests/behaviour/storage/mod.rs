//! Access to storage: vended credentials, remote signing and volumes.

mod providers;
mod readers;
mod volumes;
