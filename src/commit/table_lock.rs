//! Keeps commits to one table apart across replicas, with a lock in the ledger.
//!
//! Apache's server accepts several transactions on one parent, and silently keeps only the first.
//! So a transaction is sent only while no other commit to its tables can land. Commits to single
//! tables are safe from each other upstream, and share the lock.
//!
//! A commit requests the lock by writing a [`LockMode`] to its ledger entry, and then looks for
//! requests that conflict. So of two such commits, at least one sees the other. The younger
//! withdraws its request until the older is settled, and the older waits for the younger to
//! withdraw or to finish. A commit whose outcome is unknown keeps the lock for as long as it may
//! land.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::time::Millis;
use icefront_index::{LockMode, OpenCommits, TableLock};
use icefront_runtime::telemetry::Wait;
use tokio::time::sleep;

use super::Commits;
use super::local_lock::LocalLock;
use super::record::Recorded;
use super::request::Request;

/// The pauses between looks at a lock that is taken. Jitter adds half on average, so they grow from
/// about 1 ms to about 100 ms.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_micros(667))
    .with_max_delay(MAX_PAUSE)
    .with_factor(1.5)
    .with_jitter()
    .without_max_times();
const MAX_PAUSE: Duration = Duration::from_millis(67);

/// A commit's request for the table lock.
#[derive(Clone, Copy)]
pub(super) struct LockRequest {
    pub commit: CommitId,
    pub mode: LockMode,
    /// Whether the commit's ledger entry has the request already.
    pub is_stored: bool,
    /// A table for which to read the version that it will have after the commit.
    pub version_of: Option<ObjectId>,
}

impl Commits {
    /// Waits for a commit's local lock, and then for its table lock. `held` is the local lock that
    /// it has already, if any. With that, it has requested the table lock too.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn lock_tables(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        held: Option<LocalLock>,
    ) -> Result<(LocalLock, TableLock)> {
        let lock_request = self.lock_request(request, recorded, held.is_some());
        let local_lock = match held {
            Some(held) => held,
            None => self.local_locks.lock(recorded.authorized.datasets()).await,
        };
        let table_lock = self.wait_for_table_lock(lock_request).await?;
        Ok((local_lock, table_lock))
    }

    /// The table lock of a commit that requested it with its intent, if the Index had no blocker
    /// then. This spares the usual commit a round trip.
    pub(super) fn lock_from_intent(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
    ) -> Option<TableLock> {
        let open = &recorded.intent.as_ref()?.open_commits;
        let lock = self.lock_among(open, self.lock_request(request, recorded, true));
        lock.blocker.is_none().then_some(lock)
    }

    fn lock_request(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        is_stored: bool,
    ) -> LockRequest {
        let authorized = &recorded.authorized;
        // The version lets the commit's answer serve later loads. A transaction has no such answer.
        let wants_version = self.loader.index_confirms_cache() && !request.is_transaction;
        LockRequest {
            commit: recorded.id(),
            mode: authorized.lock_mode(request),
            is_stored,
            version_of: authorized.datasets().next().filter(|_| wants_version),
        }
    }

    fn lock_among(&self, open: &OpenCommits, request: LockRequest) -> TableLock {
        // A commit whose deadline was before this is overdue, and blocks no other.
        let overdue_before = Millis::now() - self.config.upstream.timeout;
        open.lock_for(
            request.commit,
            request.mode,
            overdue_before,
            request.version_of,
        )
    }

    /// Waits until no other commit blocks this one, which must hold its local lock.
    pub(super) async fn wait_for_table_lock(&self, request: LockRequest) -> Result<TableLock> {
        let LockRequest {
            commit,
            mode,
            mut is_stored,
            ..
        } = request;
        let mut wants_lock = true;
        let mut pauses = PAUSES.build();

        loop {
            let wanted_mode = if wants_lock { mode } else { LockMode::Waiting };
            let new_mode = (is_stored != wants_lock).then_some(wanted_mode);
            let open = self.index.open_commits_beside(commit, new_mode).await?;
            let lock = self.lock_among(&open, request);
            is_stored = wants_lock;

            // It gives way only to an older commit.
            wants_lock = lock.blocker.is_none_or(|blocker| blocker > commit);
            match lock.blocker {
                None if is_stored => return Ok(lock),
                // It had withdrawn, so it must request the lock and look once more.
                None => {}
                Some(_) => {
                    let _waiting = Wait::Upstream.begin();
                    sleep(pauses.next().unwrap_or(MAX_PAUSE)).await;
                }
            }
        }
    }
}
