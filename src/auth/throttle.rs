//! Limits failed logins from each address.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use icefront_runtime::concurrency::{Cache, cache};

const MAX_ADDRESSES: u64 = 100_000;
const WINDOW: Duration = Duration::from_mins(1);

/// Counts failed logins by address, in windows of a minute that start with a failure.
pub(super) struct Throttle {
    limit: u32,
    windows: Cache<IpAddr, Arc<Window>>,
}

struct Window {
    started_at: Instant,
    failures: AtomicU32,
}

impl Throttle {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            windows: cache(MAX_ADDRESSES, |_, _| 1),
        }
    }

    /// Whether an address has reached the limit in its current window.
    pub fn is_exhausted(&self, address: IpAddr) -> bool {
        self.current_window(address)
            .is_some_and(|window| window.failures.load(Ordering::Relaxed) >= self.limit)
    }

    pub fn count_failure(&self, address: IpAddr) {
        if let Some(window) = self.current_window(address) {
            window.failures.fetch_add(1, Ordering::Relaxed);
        } else {
            let window = Window {
                started_at: Instant::now(),
                failures: AtomicU32::new(1),
            };
            self.windows.insert(address, Arc::new(window));
        }
    }

    fn current_window(&self, address: IpAddr) -> Option<Arc<Window>> {
        let window = self.windows.get(&address);
        window.filter(|window| window.started_at.elapsed() < WINDOW)
    }
}
