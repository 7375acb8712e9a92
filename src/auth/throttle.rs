use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Counts failed logins by address, a minute at a time.
pub struct Throttle {
    limit: u32,
    failures: moka::sync::Cache<IpAddr, Arc<AtomicU32>>,
}

impl Throttle {
    pub fn new(limit: u32) -> Self {
        let failures =
            moka::sync::Cache::builder().max_capacity(100_000).time_to_live(Duration::from_mins(1));
        Self { limit, failures: failures.build() }
    }

    pub fn is_spent(&self, address: IpAddr) -> bool {
        self.failures.get(&address).is_some_and(|count| count.load(Ordering::Relaxed) >= self.limit)
    }

    pub fn count_failure(&self, address: IpAddr) {
        self.failures.get_with(address, Arc::default).fetch_add(1, Ordering::Relaxed);
    }
}
