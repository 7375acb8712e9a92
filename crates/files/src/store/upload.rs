//! Writes a file of any size, in parts.

use std::io::{self, Write};

use bytes::Bytes;
use object_store::buffered::BufWriter;
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;

use super::Store;
use crate::fault::{FileError, Result};

/// The size of a part. A smaller file is written with one request.
const PART_BYTES: usize = 8 << 20;
const MAX_CONCURRENT_PARTS: usize = 2;

/// A file that is being written, on a thread of [`Store::on_thread`]. It does not exist until it is
/// finished.
pub(crate) struct Upload {
    store: Store,
    path: String,
    /// `None` once the upload has been told to finish.
    writer: Option<BufWriter>,
}

impl Upload {
    pub fn begin(store: &Store, path: &str) -> Result<Self> {
        let file = store.wait(store.locate(path))?;
        let writer = BufWriter::with_capacity(file.objects, file.key, PART_BYTES)
            .with_max_concurrency(MAX_CONCURRENT_PARTS);
        Ok(Self {
            store: store.clone(),
            path: path.to_owned(),
            writer: Some(writer),
        })
    }

    /// Writes the rest. The file is durable once this returns.
    pub fn finish(&mut self) -> Result<()> {
        let Some(mut writer) = self.writer.take() else {
            return Ok(());
        };
        let finishing = async {
            let outcome = writer.shutdown().await;
            outcome.map_err(|error| object_store::Error::Generic {
                store: "upload",
                source: error.into_inner().unwrap_or_else(|| "it failed".into()),
            })
        };
        self.store.wait(self.store.ask(&self.path, finishing))
    }
}

impl Write for Upload {
    /// An error holds a [`FileError`].
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(writer) = &mut self.writer else {
            return Err(io::Error::other(FileError::transient("the file has ended")));
        };
        let putting = writer.put(Bytes::copy_from_slice(bytes));
        let outcome = self.store.wait(self.store.ask(&self.path, putting));
        outcome.map_err(io::Error::other)?;
        self.store.allowance.earn_time(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    /// Has the store discard the parts of a file that was not finished.
    fn drop(&mut self) {
        if let Some(mut writer) = self.writer.take() {
            Handle::current().spawn(async move { writer.abort().await });
        }
    }
}
