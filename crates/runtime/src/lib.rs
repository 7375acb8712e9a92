//! What every part of a running gateway uses: its settings, its logs and metrics, and ways to share
//! work and memory.

pub mod concurrency;
pub mod config;
pub mod telemetry;
