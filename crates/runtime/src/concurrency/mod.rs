//! How concurrent requests share work and memory. Nothing in here knows about tables.

mod batches;
mod budget;
mod cache;
mod per_thread;
mod single_flight;

pub use self::batches::Batches;
pub use self::budget::{Budget, Charge};
pub use self::cache::{Cache, cache};
pub use self::per_thread::PerThread;
pub use self::single_flight::SingleFlight;

/// From this many bytes on, going through a text would hold up a thread's other requests.
const LONG_WORK: usize = 64 << 10;

/// Does work that goes through `size` bytes: at once if they are few, and else on a thread that serves no one.
pub async fn sized<T: Send + 'static>(size: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if size < LONG_WORK {
        work()
    } else {
        blocking(work).await
    }
}

/// Does work on a thread that serves no one. It runs to its end even if this is cancelled.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is ending, and this task with it.
        Err(Err(_)) => std::future::pending().await,
    }
}
