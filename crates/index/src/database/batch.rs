//! What both databases' drivers speak of: the kinds of transaction, and the answer to a batch of
//! statements.

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use sqlx::Either;

use crate::sql::Row;

/// How long an answer may pause. It matters for the few reads whose time limit is longer.
const MAX_SILENCE: Duration = Duration::from_secs(30);

/// Whether a write waits for the disk. If not, a crash of the database's machine may undo it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Unsynced,
}

/// The kind of a transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// One batch of queries, which needs no `BEGIN`.
    Single,
    /// Every query sees the same version.
    Read,
    Write(Durability),
}

/// A callback that is shown a long answer row by row, and says whether it wants more.
pub trait Visit: FnMut(&Row) -> sqlx::Result<ControlFlow<()>> + Send {}

impl<F: FnMut(&Row) -> sqlx::Result<ControlFlow<()>> + Send> Visit for F {}

/// What one statement came to.
#[derive(Default)]
pub struct Answer {
    /// How many rows it changed. This means nothing for a query.
    pub changed: u64,
    pub rows: Vec<Row>,
}

/// A part of the answer to a batch: the end of a statement with its count of changed rows, or a
/// row.
pub type Part = Either<u64, Row>;

/// Takes the parts of an answer, and says whether it wants more.
pub type Receiver<'r> = &'r mut (dyn FnMut(Part) -> sqlx::Result<ControlFlow<()>> + Send);

/// Shows `receive` an answer, until that ends or it wants no more.
pub async fn receive_all(
    mut parts: BoxStream<'_, sqlx::Result<Part>>,
    receive: Receiver<'_>,
) -> sqlx::Result<ControlFlow<()>> {
    loop {
        let next = tokio::time::timeout(MAX_SILENCE, parts.try_next()).await;
        let Some(part) = next.map_err(std::io::Error::from)?? else {
            return Ok(ControlFlow::Continue(()));
        };
        if receive(part)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
}
