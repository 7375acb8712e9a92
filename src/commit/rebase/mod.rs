//! Rebases a stale append, as Java's own retry does.
//!
//! Its snapshot gets the branch's head for a parent, and a manifest list with the head's manifests
//! and its own. When anything is in doubt, its conflict stands.
//!
//! Each `append` reads its own manifests, and joins its table's `queue`. Whichever gets the table's
//! lock first is the *leader*. It locks the table alone, and sends the others with itself in one
//! `batch`, so its lock stands for all of them. `rewrite` makes the body of that commit.

mod append;
mod batch;
mod queue;
mod rewrite;

use icefront_core::access::Permit;
use icefront_core::error::{Error, Result};
use icefront_core::ledger::rebase::Rebasing;
use icefront_index::LockMode;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Outcome;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

pub(super) use self::append::Append;
pub(super) use self::queue::RebaseQueues;
use self::queue::{AppendOutcome, AppendReply, QueuedAppend};
use super::Commits;
use super::errors::{commit_conflict, not_sent, too_late};
use super::forwarded::{Entries, Forwarded};
use super::local_lock::LocalLock;
use super::record::Recorded;
use super::request::Request;
use super::table_lock::LockRequest;

/// How many batches a leader sends while the upstream answers each with a conflict.
const MAX_BATCH_ATTEMPTS: usize = 8;

/// The result of trying to rebase an append.
pub(super) enum RebaseResult<'r> {
    /// It has its final outcome.
    Finished(Forwarded<'r>),
    Declined(Declined<'r>),
}

/// An append that has not been rebased, and that the ledger still has as it came.
pub(super) struct Declined<'r> {
    pub entries: Entries<'r>,
    /// With this, it has requested the table lock too.
    pub lock: Option<LocalLock>,
    reason: String,
}

impl<'r> RebaseResult<'r> {
    fn declined(entries: Entries<'r>, lock: Option<LocalLock>, reason: String) -> Self {
        Self::Declined(Declined {
            entries,
            lock,
            reason,
        })
    }

    fn refused(refusal: Error, entries: Entries<'r>) -> Self {
        Self::Finished(Forwarded::refused(refusal, entries))
    }
}

impl Commits {
    /// Rebases an append that has not been sent as it came. `lock` is the one that it was recorded
    /// with.
    pub(super) async fn rebase_unsent<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        lock: Option<LocalLock>,
    ) -> RebaseResult<'r> {
        let mut entries = Entries::from(&recorded.entries);
        let getting_ready = async {
            self.release_locks(recorded, lock).await?;
            self.index.refresh().await?;
            self.recheck(request, recorded, &mut entries).await
        };

        match timeout_at(request.deadline, getting_ready).await {
            Ok(Ok(_)) => self.rebase(request, recorded, append, entries).await,
            Ok(Err(refusal)) => RebaseResult::refused(refusal, entries),
            Err(_) => RebaseResult::refused(too_late(), entries),
        }
    }

    /// Rebases an append that the upstream has surely refused, with `conflict`. If it is not
    /// rebased, that conflict is its answer.
    pub(super) async fn rebase_refused<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        refused: Forwarded<'r>,
        mut conflict: Error,
    ) -> Forwarded<'r> {
        let Forwarded { entries, lock, .. } = refused;
        let permit = self.latest_permit(recorded);

        let reading_setting = async {
            self.release_locks(recorded, lock).await?;
            // On a busy table this is left to the batch, which loads the table anyway.
            if self.rebase_queues.is_busy(permit.dataset().id) {
                return Ok(Rebasing::Allowed);
            }
            let table = self.upstream.table_state_at_refs(&permit).await?;
            Ok::<_, Error>(permit.rebasing(&table.properties, &append.writer))
        };
        let result = match timeout_at(request.deadline, reading_setting).await {
            Ok(Ok(Rebasing::Allowed)) => self.rebase(request, recorded, append, entries).await,
            Ok(Ok(Rebasing::Declined(reason))) => RebaseResult::declined(entries, None, reason),
            Ok(Ok(Rebasing::Off) | Err(_)) | Err(_) => {
                return Forwarded::refused(conflict, entries);
            }
        };

        match result {
            RebaseResult::Finished(forwarded) => forwarded,
            RebaseResult::Declined(declined) => {
                METRICS.rebases.with_label_values(&["declined"]).inc();
                conflict.message = format!(
                    "{}. It was not rebased: {}",
                    conflict.message.trim_end_matches('.'),
                    declined.reason
                );
                let outcome = Outcome::Refused(conflict);
                Forwarded::without_claims(outcome, declined.entries, declined.lock)
            }
        }
    }

    /// The permit for an append's table as that is now, or else the one that allowed the append.
    fn latest_permit(&self, recorded: &Recorded) -> Permit {
        let permit = &recorded.authorized.changes()[0].permit;
        self.authorizer
            .current(permit)
            .unwrap_or_else(|| permit.clone())
    }

    /// Withdraws a commit's request for the table lock, and then releases its local lock. Without
    /// the local lock it has made no request.
    async fn release_locks(&self, recorded: &Recorded, lock: Option<LocalLock>) -> Result<()> {
        let Some(_held_until_withdrawn) = lock else {
            return Ok(());
        };
        self.index
            .set_lock_mode(recorded.id(), LockMode::Waiting)
            .await
            .map_err(not_sent)
    }

    /// Queues an append that holds no lock, and waits for what becomes of it.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn rebase<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        entries: Entries<'r>,
    ) -> RebaseResult<'r> {
        let permit = self.latest_permit(recorded);
        let deadline = request.deadline;
        let read = timeout_at(
            deadline,
            self.files.for_table(&permit).verify_append(&append.added),
        )
        .await;
        let appended = match read {
            Ok(Ok(appended)) => appended,
            Ok(Err(fault)) => return RebaseResult::declined(entries, None, fault.to_string()),
            Err(_) => return RebaseResult::refused(too_late(), entries),
        };

        let (reply_to, reply) = oneshot::channel();
        self.rebase_queues.push(QueuedAppend {
            entry: entries[0].clone(),
            append,
            appended,
            deadline,
            reply_to,
        });

        let mut lock = None;
        let reply = self
            .wait_for_batch(request, recorded, reply, &mut lock)
            .await;
        let Some(AppendReply { entry, outcome }) = reply else {
            let forwarded = Forwarded::without_claims(Outcome::Unknown, entries, lock);
            return RebaseResult::Finished(forwarded);
        };

        let was_rewritten = entry.evidence.rebase.is_some();
        let entries = Entries::from(vec![entry]);
        let outcome = match outcome {
            AppendOutcome::Declined(reason) if !was_rewritten => {
                return RebaseResult::declined(entries, lock, reason);
            }
            // The ledger no longer has it as it came, so it cannot be sent in that form.
            AppendOutcome::Declined(reason) => Outcome::Refused(commit_conflict(format!(
                "The table has changed, and the append was not rebased: {reason}"
            ))),
            AppendOutcome::Finished(outcome) => match outcome {
                Outcome::Landed(_) | Outcome::LandedWithoutResult if request.is_transaction => {
                    Outcome::Landed(None)
                }
                Outcome::Landed(table) => Outcome::Landed(Some(table)),
                Outcome::LandedWithoutResult => Outcome::LandedWithoutResult,
                Outcome::Refused(refusal) => Outcome::Refused(refusal),
                Outcome::Unknown => Outcome::Unknown,
            },
        };

        if matches!(outcome, Outcome::Landed(_)) {
            METRICS.rebases.with_label_values(&["landed"]).inc();
        }
        RebaseResult::Finished(Forwarded::without_claims(outcome, entries, lock))
    }

    /// Waits until a queued append has been in a batch: another leader's, or its own if it gets the
    /// lock first. In that case the lock is left in `lock`. `None` if its leader has panicked.
    async fn wait_for_batch(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        mut reply: oneshot::Receiver<AppendReply>,
        lock: &mut Option<LocalLock>,
    ) -> Option<AppendReply> {
        let table = recorded.entries[0].dataset;
        let commit = recorded.id();
        let local_lock = tokio::select! {
            biased;
            reply = &mut reply => return reply.ok(),
            locked = timeout_at(request.deadline, self.local_locks.lock([table].into_iter())) => {
                locked.ok()
            }
        };

        // A leader that waits for proof has released its lock, so this append may be in a batch
        // already.
        let local_lock = local_lock.filter(|_| self.rebase_queues.contains(table, commit));
        let if_still_queued = match local_lock {
            Some(local_lock) => self.lead_batches(request, recorded, local_lock, lock).await,
            None => AppendOutcome::refused(too_late()),
        };

        if let Some(queued) = self.rebase_queues.remove(table, commit) {
            queued.reply(if_still_queued);
        }
        reply.await.ok()
    }

    /// Takes the table lock, moves `local_lock` into `lock`, and sends batches until this append is
    /// out of the queue. It returns the append's outcome for the case that it is still queued.
    async fn lead_batches(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        local_lock: LocalLock,
        lock: &mut Option<LocalLock>,
    ) -> AppendOutcome {
        let table = recorded.entries[0].dataset;
        let commit = recorded.id();

        let lock_request = LockRequest {
            commit,
            mode: LockMode::Exclusive,
            is_stored: false,
            version_of: None,
        };
        match timeout_at(request.deadline, self.wait_for_table_lock(lock_request)).await {
            Ok(Ok(_)) => *lock = Some(local_lock),
            Ok(Err(error)) => return AppendOutcome::refused(not_sent(error)),
            Err(_) => return AppendOutcome::refused(too_late()),
        }

        for _ in 0..MAX_BATCH_ATTEMPTS {
            let Some(leader) = self.rebase_queues.remove(table, commit) else {
                break;
            };
            self.run_batch(&self.latest_permit(recorded), leader, lock)
                .await;
        }
        AppendOutcome::declined("others commit to the table past icefront")
    }
}
