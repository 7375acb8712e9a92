//! Holds one request to the limits of `[files]`: its reads, its bytes and its time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;

use icefront_runtime::concurrency::blocking;
use icefront_runtime::config;
use tokio::time::timeout_at;

use crate::TableFiles;
use crate::fault::{FileError, Result};

/// How much of a decoder's error a message shows. The error may quote the file.
const MAX_REASON_CHARS: usize = 300;

impl TableFiles<'_> {
    pub(crate) fn limits(&self) -> &config::Files {
        &self.files.config.files
    }

    /// Counts one read against `files.max_reads`.
    pub(crate) fn count_read(&self) -> Result<()> {
        let max_reads = self.limits().max_reads;
        if self.reads.fetch_add(1, Ordering::Relaxed) >= max_reads {
            return Err(FileError::Invalid(format!(
                "it takes more than {max_reads} reads (icefront's files.max_reads)"
            )));
        }
        Ok(())
    }

    /// What is left of `files.max_bytes`.
    pub(crate) fn bytes_left(&self) -> usize {
        let bytes_read = self.bytes_read.lock().size();
        config::bytes(self.limits().max_bytes).saturating_sub(bytes_read)
    }

    /// Counts `size` bytes against `files.max_bytes` and `files.bytes_in_flight`.
    pub(crate) fn count_bytes(&self, size: usize) -> Result<()> {
        if size > self.bytes_left() {
            let max_bytes = self.limits().max_bytes;
            return Err(FileError::Invalid(format!(
                "it takes reading more than {max_bytes} (icefront's files.max_bytes)"
            )));
        }
        if !self.bytes_read.lock().try_grow(size) {
            return Err(FileError::transient(
                "requests are reading more than icefront's files.bytes_in_flight",
            ));
        }
        Ok(())
    }

    /// Runs `work`, and gives it up when `files.timeout` has passed.
    pub(crate) async fn with_deadline<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let timed_out = |_| FileError::transient("it took longer than icefront's files.timeout");
        timeout_at(self.deadline, work).await.map_err(timed_out)?
    }

    /// Decodes a file on a blocking thread. Any error there, and any panic, is blamed on the file.
    pub(crate) async fn decode<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let decoding = async {
            let slot = self.files.decode_slots.clone().acquire_owned().await;
            let outcome = blocking(move || {
                // The thread holds the slot, since it goes on after a time-out.
                let _slot = slot;
                catch_unwind(AssertUnwindSafe(work))
            })
            .await;

            match outcome {
                Ok(Ok(decoded)) => Ok(decoded),
                Ok(Err(error)) => {
                    let reason = format!("{error:#}");
                    let reason: String = reason.chars().take(MAX_REASON_CHARS).collect();
                    Err(FileError::unreadable(path, &reason))
                }
                Err(_panic) => Err(FileError::unreadable(path, "it is corrupt")),
            }
        };
        self.with_deadline(decoding).await
    }
}
