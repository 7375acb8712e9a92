//! A pool of connections, opened when they are first needed.
//!
//! sqlx's pool pings each connection that comes back, which doubles a far database's round trips.
//! It also waits without end for a statement whose caller has gone. This one stops that statement.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::batch::Receiver;
use super::connection::{Connection, Driver};
use super::failure::is_rolled_back;
use crate::sql::Query;

/// A connection that has been idle this long is pinged before it is used. A firewall may have
/// dropped it.
const PING_AFTER: Duration = Duration::from_secs(30);
/// How long a ping or a rollback may take, before its connection is given up.
const PATIENCE: Duration = Duration::from_millis(500);

/// When any connection was last lost. The server may have closed them all, so those that were idle
/// then are pinged. Polls are frequent, and so are the first to find out.
static LAST_LOSS: Mutex<Option<Instant>> = Mutex::new(None);

pub struct Pool {
    driver: Arc<Driver>,
    timeout: Duration,
    /// Where clean-ups run. A session may be dropped on a thread whose runtime has no timers.
    runtime: Handle,
    /// A permit for each connection that can be taken.
    places: Arc<Semaphore>,
    /// Each with the time since when it is idle. The latest is last.
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Pool {
    pub fn new(driver: Arc<Driver>, size: usize, timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            driver,
            timeout,
            runtime: Handle::current(),
            places: Semaphore::new(size).into(),
            idle: Mutex::default(),
        })
    }

    /// Waits for a connection, first come first served. This has no time limit of its own.
    pub async fn take(self: &Arc<Self>) -> sqlx::Result<Session> {
        let place = self.places.clone().acquire_owned().await;
        let place = place.map_err(|_| sqlx::Error::PoolClosed)?;
        let connection = match self.take_idle().await {
            Some(connection) => connection,
            None => Box::pin(self.driver.connect()).await?,
        };
        Ok(Session {
            pool: self.clone(),
            held: Some((connection, place)),
            is_running: false,
            in_transaction: false,
        })
    }

    async fn take_idle(&self) -> Option<Connection> {
        let (mut connection, since) = self.idle.lock().pop()?;
        let is_in_doubt = since.elapsed() > PING_AFTER || *LAST_LOSS.lock() >= Some(since);
        if is_in_doubt && !matches!(timeout(PATIENCE, connection.ping()).await, Ok(Ok(()))) {
            // The others have been idle for longer still.
            self.idle.lock().clear();
            return None;
        }
        Some(connection)
    }

    fn put_back(&self, connection: Connection) {
        if !self.places.is_closed() {
            self.idle.lock().push((connection, Instant::now()));
        }
    }

    /// Puts back a connection that was left in the middle of something, if that soon ends.
    /// Otherwise the connection is closed, and its statement is stopped.
    async fn clean_up(&self, mut connection: Connection, in_transaction: bool) {
        let finishing = async {
            if in_transaction {
                connection.roll_back().await
            } else {
                connection.ping().await
            }
        };
        match timeout(PATIENCE, finishing).await {
            Ok(Ok(())) => self.put_back(connection),
            Ok(Err(_)) => {}
            // If this fails too, the server's own time limit ends the statement.
            Err(_) => drop(timeout(self.timeout, self.driver.abandon(connection)).await),
        }
    }

    /// Closes the idle connections. SQLite's last one folds the write-ahead log into the file.
    pub async fn close(&self) {
        self.places.close();
        let idle = std::mem::take(&mut *self.idle.lock());
        for (connection, _) in idle {
            let _ = connection.close().await;
        }
    }
}

/// The use of one connection. Dropping it ends any statement and transaction.
pub struct Session {
    pool: Arc<Pool>,
    /// This is `None` only while the session is being dropped.
    held: Option<(Connection, OwnedSemaphorePermit)>,
    /// Whether statements were sent whose answers have not all been read.
    is_running: bool,
    pub in_transaction: bool,
}

impl Session {
    pub fn driver(&self) -> &Driver {
        &self.pool.driver
    }

    /// Runs statements in their order, until one fails or `receive` wants no more.
    pub async fn run(&mut self, statements: &[Query], receive: Receiver<'_>) -> sqlx::Result<()> {
        let (connection, _) = self.held.as_mut().ok_or(sqlx::Error::PoolClosed)?;
        self.is_running = true;
        let outcome = connection.run(statements, receive).await;
        self.is_running = !matches!(outcome, Ok(ControlFlow::Continue(())));

        if outcome.as_ref().is_err_and(|error| !is_rolled_back(error)) {
            *LAST_LOSS.lock() = Some(Instant::now());
        }
        outcome.map(drop)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some((connection, place)) = self.held.take() else {
            return;
        };
        if !self.is_running && !self.in_transaction {
            return self.pool.put_back(connection);
        }

        let pool = self.pool.clone();
        let in_transaction = self.in_transaction;
        // The place stays taken meanwhile, so abandoned statements cannot pile up.
        self.pool.runtime.spawn(async move {
            pool.clean_up(connection, in_transaction).await;
            drop(place);
        });
    }
}
