//! The `[index]` and `[retention]` settings: the database, and how long records are kept.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::secret::Secret;
use super::section::{days, section};

const MIN_LEASE: Duration = Duration::from_millis(10);
const MAX_LEASE: Duration = Duration::from_secs(2);

section! {
    /// How to reach the Index, and how closely each replica follows it.
    Index {
        url: Option<Secret>,
        schema: String,
        connections: u32 = 10,
        #[serde(with = "humantime_serde")]
        poll_interval: Duration = Duration::from_millis(250),
        #[serde(with = "humantime_serde")]
        lease: Duration = Duration::from_millis(100),
        #[serde(with = "humantime_serde")]
        max_staleness: Duration = Duration::from_mins(1),
        #[serde(with = "humantime_serde")]
        heartbeat: Duration = Duration::from_secs(5),
        #[serde(with = "humantime_serde")]
        timeout: Duration = Duration::from_secs(5),
    }
}

impl Index {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.max_staleness > self.poll_interval,
            "`index.max_staleness` must be longer than `index.poll_interval`"
        );
        ensure!(
            self.lease.is_zero() || (MIN_LEASE..=MAX_LEASE).contains(&self.lease),
            "`index.lease` must be from 10ms to 2s, or 0s for no leases"
        );
        Ok(())
    }
}

section! {
    /// How long dropped datasets, staged creates and each kind of history are kept.
    Retention {
        #[serde(with = "humantime_serde")]
        undrop: Duration = days(7),
        purge_dropped: bool,
        #[serde(with = "humantime_serde")]
        stages: Duration = days(1),
        #[serde(with = "humantime_serde")]
        ledger: Duration = days(400),
        #[serde(with = "humantime_serde")]
        journal: Duration = days(35),
        #[serde(with = "humantime_serde")]
        access_events: Duration = days(90),
        #[serde(with = "humantime_serde")]
        changes: Duration = days(30),
    }
}
