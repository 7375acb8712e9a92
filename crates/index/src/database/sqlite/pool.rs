//! Connections to the file, opened when first needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, OpenFlags};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Pool {
    file: PathBuf,
    /// How long a connection waits for another process's lock.
    busy_timeout: Duration,
    free: Arc<Semaphore>,
    idle: Mutex<Vec<Connection>>,
}

/// Dropping it ends any transaction, with nothing changed.
pub struct Lease {
    pool: Arc<Pool>,
    connection: Option<Connection>,
    _place: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(file: &Path, size: usize, busy_timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            file: file.into(),
            busy_timeout,
            free: Semaphore::new(size).into(),
            idle: Mutex::default(),
        })
    }

    /// `None` once the pool is closed.
    pub async fn lease(self: &Arc<Self>) -> Option<Lease> {
        self.free
            .clone()
            .acquire_owned()
            .await
            .ok()
            .map(|place| self.lease_in(place))
    }

    pub fn try_lease(self: &Arc<Self>) -> Option<Lease> {
        self.free
            .clone()
            .try_acquire_owned()
            .ok()
            .map(|place| self.lease_in(place))
    }

    /// The last connection to close folds the write-ahead log into the file.
    pub async fn close(&self) {
        self.free.close();
        let idle = std::mem::take(&mut *self.idle());
        icefront_runtime::concurrency::blocking(move || drop(idle)).await;
    }

    fn lease_in(self: &Arc<Self>, place: OwnedSemaphorePermit) -> Lease {
        Lease {
            pool: self.clone(),
            connection: self.idle().pop(),
            _place: place,
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock()
    }

    pub fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.file, flags)?;
        connection.busy_timeout(self.busy_timeout)?;
        connection.set_prepared_statement_cache_capacity(100);
        connection
            .pragma_update(None, "foreign_keys", true)
            .map(|()| connection)
    }
}

impl Lease {
    pub fn connection(&mut self) -> rusqlite::Result<&Connection> {
        match &mut self.connection {
            Some(connection) => Ok(connection),
            none => Ok(none.insert(self.pool.connect()?)),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let is_clean = |connection: &Connection| {
            connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok()
        };
        if let Some(connection) = self
            .connection
            .take()
            .filter(is_clean)
            .filter(|_| !self.pool.free.is_closed())
        {
            self.pool.idle().push(connection);
        }
    }
}
