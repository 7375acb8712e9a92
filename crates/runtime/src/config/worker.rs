//! The `[worker]` and `[maintenance]` settings.

use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;

use super::section::{days, section};

const MIN_MEMORY_PER_JOB: ByteSize = ByteSize::mib(64);

section! {
    /// How much of this process may go to jobs.
    Worker {
        threads: u32 = 1,
        memory: ByteSize = ByteSize::mib(512),
        max_bytes: ByteSize = ByteSize::gib(50),
        #[serde(with = "humantime_serde")]
        lease: Duration = Duration::from_secs(30),
    }
}

section! {
    /// How soon tables are maintained, and how soon their files are deleted.
    Maintenance {
        #[serde(with = "humantime_serde")]
        interval: Duration = Duration::from_secs(30),
        #[serde(with = "humantime_serde")]
        grace: Duration = days(1),
        #[serde(with = "humantime_serde")]
        orphan_age: Duration = days(7),
    }
}

impl Worker {
    pub fn memory_per_job(&self) -> ByteSize {
        ByteSize(self.memory.as_u64() / u64::from(self.threads.max(1)))
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.memory_per_job() >= MIN_MEMORY_PER_JOB,
            "`worker.memory` must be at least {MIN_MEMORY_PER_JOB} for each of `worker.threads`"
        );
        ensure!(
            self.lease >= Duration::from_secs(1),
            "`worker.lease` must be at least 1s"
        );
        Ok(())
    }
}
