//! One single-threaded runtime for each core. A connection stays on the one that it was given to.
//!
//! With work stealing, a connection's state and its upstream connection keep moving between cores'
//! caches, and a load cost half as much again. Writes and background work stay on the main runtime,
//! so a large commit holds up no one's reads.

use std::num::NonZeroUsize;

use tokio::runtime::{Builder, Handle};

/// Starts the worker threads. They last as long as the process, since the Index's pool may keep a
/// connection that one of them opened.
pub fn start() -> std::io::Result<Vec<Handle>> {
    (0..count()).map(start_worker).collect()
}

fn start_worker(number: usize) -> std::io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name(format!("connections-{number}"))
        .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}

pub fn count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
