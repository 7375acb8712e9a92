//! How concurrent requests share work and memory. Nothing in here knows about tables.

mod batches;
mod budget;
mod cache;
mod low_priority;
mod per_thread;
mod single_flight;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::JoinHandle;

pub use self::batches::Batches;
pub use self::budget::{Budget, Charge};
pub use self::cache::{Cache, cache};
pub use self::low_priority::blocking_at_low_priority;
pub use self::per_thread::PerThread;
pub use self::single_flight::SingleFlight;

/// From this many bytes on, processing them would hold up a thread's other requests.
const OFFLOAD_FROM: usize = 64 << 10;

/// Runs work that processes `size` bytes: in place if they are few, and else on a blocking thread.
pub async fn blocking_if_large<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if size < OFFLOAD_FROM {
        work()
    } else {
        blocking(work).await
    }
}

/// Runs work on a blocking thread. The work runs to its end even if this future is dropped.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    finish(tokio::task::spawn_blocking(work)).await
}

async fn finish<T>(task: JoinHandle<T>) -> T {
    match task.await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task.
        Err(_) => std::future::pending().await,
    }
}

/// Runs long work that borrows from its task. The thread's other tasks move to another thread
/// meanwhile, if the runtime has several.
pub fn blocking_in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}
