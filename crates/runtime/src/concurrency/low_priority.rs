//! Threads for background work, which give way to requests for the processor.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};

/// Such a thread gets a tenth of the time of one that serves requests. At the lowest priority, 19, a
/// job would all but stop on a machine that is always busy.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 10;

/// Only its blocking threads are used. A thread cannot take its priority back, so they are not the
/// ones that requests use.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("background")
        .on_thread_start(lower_priority)
        .build()
        .expect("a runtime with no drivers needs nothing that can fail")
});

/// Like [`super::blocking`], on a thread of a low priority. The sockets and timers that the
/// work uses stay with the caller's runtime, so no request comes to wait for such a thread.
pub async fn blocking_at_low_priority<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    let caller = Handle::current();
    let task = THREADS.spawn_blocking(move || {
        let _in_callers_runtime = caller.enter();
        work()
    });
    super::finish(task).await
}

/// On other systems this would lower the whole process.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(None, NICENESS);
}
