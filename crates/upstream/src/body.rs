//! Reads an answer's body within a memory budget.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use icefront_runtime::concurrency::{Budget, Charge};
use memmap2::MmapMut;
use tower::BoxError;

use crate::pool::Connection;

/// A body of up to this size is not charged to the budget, and never waits for room. The limit on
/// requests bounds such bodies.
const SMALL: usize = 128 << 10;
/// How many bodies of unknown length are read at once, when nothing else takes room.
const UNKNOWN_AT_ONCE: usize = 8;
/// From this size on, a body is kept in a memory map. The allocator keeps freed memory for a while,
/// which with many large bodies adds up to gigabytes.
const MAPPED_FROM: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the answer is too large")]
pub(crate) struct TooLarge;

/// Reads a body of at most `max` bytes. A large one waits for room in `budget`, and comes with the
/// charge for its memory.
pub(crate) async fn read(
    connection: &mut Connection,
    mut body: Incoming,
    max: usize,
    budget: &Arc<Budget>,
) -> Result<(Bytes, Option<Charge>), BoxError> {
    let length = body
        .size_hint()
        .exact()
        .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    if length.is_some_and(|length| length > max) {
        return Err(TooLarge.into());
    }

    let mut charge = None;
    let mut overdraft = None;
    if let Some(length) = length.filter(|length| *length > SMALL) {
        charge = Some(Box::pin(budget.reserve(length)).await);
    }

    let mut buffer = Buffer::with_capacity(length.unwrap_or(0))?;
    while let Some(frame) = connection.drive(body.frame()).await {
        let Ok(chunk) = frame?.into_data() else {
            continue;
        };
        let total = buffer.as_ref().len() + chunk.len();
        if total > max {
            return Err(TooLarge.into());
        }

        // A large body of unknown length reserves a share, and overdraws if it outgrows that.
        if charge.is_none() && total > SMALL {
            let share = max.min(budget.limit() / UNKNOWN_AT_ONCE);
            charge = Some(Box::pin(budget.reserve(share)).await);
        }
        if let Some(charge) = charge.as_mut().filter(|charge| total > charge.size()) {
            if overdraft.is_none() {
                overdraft = Some(Box::pin(budget.overdraft()).await);
            }
            charge.resize(total);
        }
        buffer.extend(&chunk)?;
    }

    if let Some(charge) = &mut charge {
        charge.resize(buffer.as_ref().len());
    }
    Ok((buffer.into(), charge))
}

/// The bytes of a body that have been read so far.
enum Buffer {
    Allocated(Vec<u8>),
    /// A memory map, and how many of its bytes are written. The rest takes no memory.
    Mapped(MmapMut, usize),
}

impl Buffer {
    fn with_capacity(size: usize) -> std::io::Result<Self> {
        Ok(if size < MAPPED_FROM {
            Self::Allocated(Vec::with_capacity(size))
        } else {
            Self::Mapped(MmapMut::map_anon(size)?, 0)
        })
    }

    fn extend(&mut self, chunk: &[u8]) -> std::io::Result<()> {
        let total = self.as_ref().len() + chunk.len();
        match self {
            Self::Allocated(bytes) if total < MAPPED_FROM => bytes.extend_from_slice(chunk),
            Self::Mapped(map, written) if total <= map.len() => {
                map[*written..total].copy_from_slice(chunk);
                *written = total;
            }
            _ => {
                let outgrown = std::mem::replace(self, Self::with_capacity(total * 8)?);
                self.extend(outgrown.as_ref())?;
                self.extend(chunk)?;
            }
        }
        Ok(())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Allocated(bytes) => bytes,
            Self::Mapped(map, written) => &map[..*written],
        }
    }
}

impl From<Buffer> for Bytes {
    fn from(buffer: Buffer) -> Self {
        match buffer {
            Buffer::Allocated(bytes) => bytes.into_boxed_slice().into(),
            mapped @ Buffer::Mapped(..) => Self::from_owner(mapped),
        }
    }
}
