//! The `[files]` settings.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;

use super::section::section;

section! {
    /// Which of tables' files the gateway itself may read, and how much of them.
    Files {
        local: Vec<PathBuf>,
        max_file: ByteSize = ByteSize::mib(32),
        max_bytes: ByteSize = ByteSize::mib(256),
        bytes_in_flight: ByteSize = ByteSize::mib(768),
        max_reads: usize = 200_000,
        #[serde(with = "humantime_serde")]
        timeout: Duration = Duration::from_secs(20),
        cache: ByteSize = ByteSize::mib(32),
        count_rows: bool = true,
    }
}

impl Files {
    pub(super) fn check(&self) -> Result<()> {
        for folder in &self.local {
            ensure!(
                folder.is_absolute(),
                "`files.local` has {}, which is not an absolute path",
                folder.display()
            );
        }
        Ok(())
    }
}
