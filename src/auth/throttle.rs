use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use icefront_runtime::concurrency::{Cache, cache};

const ADDRESSES: u64 = 100_000;

/// Counts failed logins by address, a minute at a time.
pub struct Throttle {
    limit: u32,
    /// With the time of the first.
    failures: Cache<IpAddr, (Instant, Arc<AtomicU32>)>,
}

impl Throttle {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            failures: cache(ADDRESSES, |_, _| 1),
        }
    }

    pub fn is_spent(&self, address: IpAddr) -> bool {
        self.count(address)
            .is_some_and(|count| count.load(Ordering::Relaxed) >= self.limit)
    }

    pub fn count_failure(&self, address: IpAddr) {
        match self.count(address) {
            Some(count) => drop(count.fetch_add(1, Ordering::Relaxed)),
            None => self
                .failures
                .insert(address, (Instant::now(), Arc::new(1.into()))),
        }
    }

    fn count(&self, address: IpAddr) -> Option<Arc<AtomicU32>> {
        self.failures
            .get(&address)
            .filter(|(since, _)| since.elapsed() < Duration::from_mins(1))
            .map(|(_, count)| count)
    }
}
