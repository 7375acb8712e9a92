//! The trace that follows a request through its work: its ids, and whom it has waited for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use http::HeaderValue;

tokio::task_local! {
    static CURRENT: Arc<Trace>;
}

/// Whom a request can be waiting for.
#[derive(Clone, Copy)]
pub enum Wait {
    Client,
    Upstream,
    Index,
}

/// A request's ids, and the time that it has spent waiting for others.
pub struct Trace {
    pub request_id: HeaderValue,
    pub traceparent: Option<HeaderValue>,
    waited_nanos: [AtomicU64; 3],
}

impl Trace {
    pub fn new(request_id: HeaderValue, traceparent: Option<HeaderValue>) -> Arc<Self> {
        Arc::new(Self {
            request_id,
            traceparent,
            waited_nanos: Default::default(),
        })
    }

    /// Makes this the trace of all that `work` does.
    pub fn over<F: Future>(self: Arc<Self>, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    pub fn with_current<T>(read: impl FnOnce(&Self) -> T) -> Option<T> {
        CURRENT.try_with(|trace| read(trace)).ok()
    }

    /// For log lines; empty in background work.
    pub fn current_id() -> String {
        Self::with_current(|trace| trace.id().to_owned()).unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.request_id.to_str().unwrap_or_default()
    }

    pub fn waited(&self, wait: Wait) -> Duration {
        Duration::from_nanos(self.waited_nanos[wait as usize].load(Ordering::Relaxed))
    }
}

impl Wait {
    /// Counts the time until the result is dropped as a wait of the current request.
    pub fn begin(self) -> impl Drop {
        Waiting {
            wait: self,
            since: Instant::now(),
        }
    }
}

struct Waiting {
    wait: Wait,
    since: Instant,
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let nanos = self
            .since
            .elapsed()
            .as_nanos()
            .try_into()
            .unwrap_or(u64::MAX);
        Trace::with_current(|trace| {
            trace.waited_nanos[self.wait as usize].fetch_add(nanos, Ordering::Relaxed)
        });
    }
}
