//! The sixth stage of a commit: locks its tables, sends it upstream, and finds out what became of
//! it.

use std::sync::Arc;

use icefront_core::error::Result;
use icefront_index::TableLock;
use icefront_upstream::{Attempt, Outcome, Warehouse};
use tokio::time::{Instant, timeout_at};

use super::Commits;
use super::errors::{is_conflict, not_sent, too_late};
use super::forwarded::{Entries, Forwarded};
use super::local_lock::LocalLock;
use super::rebase::{Append, RebaseResult};
use super::record::Recorded;
use super::request::Request;
use crate::datasets::Claim;
use crate::load::{Confirmation, LoadResponse};

/// How far a commit has come toward being ready to send.
enum Progress {
    Recorded,
    /// It got its table lock as it was recorded.
    Locked(TableLock),
    /// It was rechecked for a rebase that was then declined. Such an append claims nothing.
    Rechecked,
}

/// A commit that has its locks, and may be sent once its claims are stored.
struct Ready<'r> {
    lock: LocalLock,
    claims: Vec<Claim<'r>>,
    warehouse: Arc<Warehouse>,
    /// With this, the commit's answer is cached as confirmed, and the next load needs no request.
    confirmation: Option<Confirmation>,
}

impl Commits {
    /// Sends a commit as it came, or rebased if it is a stale append. `lock` is the one that it was
    /// recorded with.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn forward<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        mut lock: Option<LocalLock>,
    ) -> Forwarded<'r> {
        let mut entries = Entries::from(&recorded.entries);
        let table_lock = lock
            .as_ref()
            .and_then(|_| self.lock_from_intent(request, recorded));
        let mut progress = table_lock.map_or(Progress::Recorded, Progress::Locked);

        if let Some(append) = self.append_for_queue(request, recorded, &mut lock).await {
            match Box::pin(self.rebase_unsent(request, recorded, append, lock)).await {
                RebaseResult::Finished(forwarded) => return forwarded,
                RebaseResult::Declined(declined) => {
                    entries = declined.entries;
                    lock = declined.lock;
                    progress = Progress::Rechecked;
                }
            }
        }

        let began = Instant::now();
        let forwarded = self
            .forward_unchanged(request, recorded, entries, lock, progress)
            .await;

        if let Outcome::Refused(refusal) = &forwarded.outcome
            && is_conflict(refusal)
            && let Some(append) = Append::of(request, recorded)
        {
            let conflict = refusal.clone();
            let took = began.elapsed();
            return Box::pin(
                self.rebase_refused(request, recorded, append, forwarded, conflict, took),
            )
            .await;
        }
        forwarded
    }

    /// Sends a commit as it was stamped.
    async fn forward_unchanged<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        mut entries: Entries<'r>,
        held: Option<LocalLock>,
        progress: Progress,
    ) -> Forwarded<'r> {
        let getting_ready = self.get_ready(request, recorded, &mut entries, held, progress);
        let ready = timeout_at(request.deadline, getting_ready).await;
        let Ready {
            lock,
            claims,
            warehouse,
            confirmation,
        } = match ready {
            Ok(Ok(ready)) => ready,
            Ok(Err(refusal)) => return Forwarded::refused(refusal, entries),
            Err(_) => return Forwarded::refused(too_late(), entries),
        };

        let mut lock = Some(lock);
        let outcome = match self.store_claims(recorded, &claims).await {
            Ok(()) => {
                self.send(request, recorded, &warehouse, confirmation, &mut lock)
                    .await
            }
            Err(refusal) => Outcome::Refused(refusal),
        };
        Forwarded {
            outcome,
            entries,
            claims,
            lock,
        }
    }

    /// Waits for a commit's locks, and then rechecks it on an Index snapshot that is no older.
    async fn get_ready<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        entries: &mut Entries<'_>,
        held: Option<LocalLock>,
        progress: Progress,
    ) -> Result<Ready<'r>> {
        let permit = &recorded.authorized.changes()[0].permit;
        let warehouse = self.upstream.warehouse(permit.warehouse()).await?;

        let is_rechecked = matches!(progress, Progress::Rechecked);
        let (lock, table_lock) = match (held, progress) {
            (Some(held), Progress::Locked(table_lock)) => (held, table_lock),
            (held, _) => self.lock_tables(request, recorded, held).await?,
        };
        if table_lock.version != self.index.known_version() {
            self.index.refresh().await?;
        }

        let claims = if is_rechecked {
            Vec::new()
        } else {
            self.recheck(request, recorded, entries).await?
        };
        Ok(Ready {
            lock,
            claims,
            warehouse,
            confirmation: table_lock
                .table_version
                .map(|version| Confirmation::now(permit, version)),
        })
    }

    /// Takes the names of the tables that a commit creates, and the locations that it adds.
    async fn store_claims(&self, recorded: &Recorded, claims: &[Claim<'_>]) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        self.datasets
            .claim(recorded.id(), claims)
            .await
            .map_err(not_sent)
    }

    /// Sends a commit, and again if that is safe, until its outcome is known or its deadline
    /// passes. `lock` is released early if there is only proof left to wait for.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn send(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        warehouse: &Warehouse,
        confirmation: Option<Confirmation>,
        lock: &mut Option<LocalLock>,
    ) -> Outcome<Option<LoadResponse>> {
        let commit = recorded.as_ledger_commit();
        let permits = &commit.permits;
        let is_transaction = request.is_transaction;

        let send = || async {
            let body = recorded.body.clone();
            let sent = self
                .upstream
                .commit(permits, is_transaction, body, commit.id())
                .await;
            match sent {
                // The answer to a transaction is empty, so its status is all that is needed.
                Ok(_) if is_transaction => Ok(None),
                Err(failure) if is_transaction && failure.was_accepted() => Ok(None),
                Ok(reply) => self
                    .loader
                    .respond_without_storage(permits[0], &reply, confirmation.clone())
                    .await
                    .map(Some),
                Err(failure) => Err(failure),
            }
        };

        let leaves_proof = commit.leaves_proof();
        let attempt = Attempt {
            deadline: request.deadline,
            send,
            // A table refuses a snapshot that it already has, and a second create.
            repeatable: leaves_proof || warehouse.idempotent,
            find_proof: |accepted| self.response_if_landed(&commit, is_transaction, accepted),
            leaves_proof,
        };
        attempt.until_settled(lock).await
    }
}
