//! Rebases a stale append, as Java's own retry does.
//!
//! Its snapshot gets the branch's head for a parent, and a manifest list with the head's manifests
//! and its own. When anything is in doubt, its conflict stands.
//!
//! Each `append` reads its own manifests, and joins its table's `queue`. Whichever gets the table's
//! lock first is the *leader*. It locks the table alone, and sends the others with itself in one
//! `batch`, so its lock stands for all of them. `rewrite` makes the body of that commit.
//! Every rebase that is begun has one `ending`.

mod append;
mod batch;
mod ending;
mod queue;
mod rewrite;

use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::error::{Error, Result};
use icefront_core::ledger::rebase::Rebasing;
use icefront_index::LockMode;
use icefront_runtime::telemetry::Wait;
use icefront_upstream::Outcome;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

pub(super) use self::append::Append;
use self::ending::Ending;
pub(super) use self::queue::RebaseQueues;
use self::queue::{AppendOutcome, AppendReply, QueuedAppend};
use super::Commits;
use super::errors::not_sent;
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
}

/// An append whose rebase has ended, with its entries and its lock as they then are.
struct Ended<'r> {
    ending: Ending,
    entries: Entries<'r>,
    lock: Option<LocalLock>,
}

impl<'r> Ended<'r> {
    fn without_lock(ending: Ending, entries: Entries<'r>) -> Self {
        Self {
            ending,
            entries,
            lock: None,
        }
    }

    fn conclude(self, conflict: Option<Error>) -> Forwarded<'r> {
        Forwarded::without_claims(self.ending.conclude(conflict), self.entries, self.lock)
    }
}

impl Commits {
    /// Returns a commit as an append for the queue, if appends to its table are being rebased. It
    /// is then all but sure to be stale too.
    ///
    /// That may begin while the append waits for its local lock. If all who wait were sent as they
    /// came, each would take the time of an upstream commit to get its conflict. So an append waits
    /// here. If it is to be sent as it came, the local lock is left in `lock`.
    pub(super) async fn append_for_queue(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        lock: &mut Option<LocalLock>,
    ) -> Option<Append> {
        let table = recorded.entries[0].dataset;
        if lock.is_none() && Append::is_shape_of(request) && !self.rebase_queues.is_busy(table) {
            let locking = async {
                let local_lock = self.local_locks.lock([table].into_iter()).await;
                if self.rebase_queues.is_busy(table) {
                    return None;
                }
                let mode = recorded.authorized.lock_mode(request);
                self.index.set_lock_mode(recorded.id(), mode).await.ok()?;
                Some(local_lock)
            };
            // After a failure, the caller tries for the locks itself, and reports how that goes.
            *lock = timeout_at(request.deadline, locking).await.ok().flatten();
        }

        if !self.rebase_queues.is_busy(table) {
            return None;
        }
        Append::of(request, recorded).filter(|append| append.obstacle.is_none())
    }

    /// Rebases an append that has not been sent as it came. `lock` is the local lock that it holds.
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
        let ended = match timeout_at(request.deadline, getting_ready).await {
            Ok(Ok(_)) => self.rebase(request, recorded, append, entries).await,
            Ok(Err(refusal)) => Ended::without_lock(Ending::refused(refusal), entries),
            Err(_) => Ended::without_lock(Ending::TimedOut, entries),
        };

        // Once a batch has rewritten its entry, it cannot be sent as it came.
        let is_unchanged = ended.entries[0].evidence.rebase.is_none();
        if is_unchanged && matches!(ended.ending, Ending::Declined(_)) {
            let Ended { entries, lock, .. } = ended;
            return RebaseResult::Declined(Declined { entries, lock });
        }
        RebaseResult::Finished(ended.conclude(None))
    }

    /// Rebases an append that was surely refused, with `conflict`, after the time `took`. If it is
    /// not rebased, that conflict is its answer.
    pub(super) async fn rebase_refused<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        refused: Forwarded<'r>,
        conflict: Error,
        took: Duration,
    ) -> Forwarded<'r> {
        let Forwarded { entries, lock, .. } = refused;
        // A conflict that comes with no lock is from a rule, and not from the upstream.
        let of_rule = lock.is_none().then_some(Append::JUDGED_ON_TABLE);
        let obstacle = append.obstacle.or(of_rule);

        let reading_setting = async {
            let released = self.release_locks(recorded, lock).await;
            released.map_err(|_| "icefront cannot reach its Index")?;
            self.read_setting(recorded, &append).await
        };
        let setting = timeout_at(request.deadline, reading_setting).await;
        let ending = match (setting, obstacle) {
            (Ok(Ok(Rebasing::Off)), _) => return Forwarded::refused(conflict, entries),
            (Ok(Ok(Rebasing::Allowed)), None) => {
                // A busy table's setting was not read, so this must not keep it busy.
                let table = entries[0].dataset;
                if !self.rebase_queues.is_busy(table) {
                    self.rebase_queues.note_sending(table, took);
                }
                let ended = self.rebase(request, recorded, append, entries).await;
                return ended.conclude(Some(conflict));
            }
            (Ok(Ok(Rebasing::Allowed)), Some(obstacle)) => Ending::Declined(obstacle.to_owned()),
            (Ok(Ok(Rebasing::Declined(reason))), _) => Ending::Declined(reason),
            (Ok(Err(reason)), _) => Ending::Failed(reason),
            (Err(_), _) => Ending::TimedOut,
        };
        Ended::without_lock(ending, entries).conclude(Some(conflict))
    }

    /// What an append's table says of rebasing it. The error is what kept that from being read.
    async fn read_setting(
        &self,
        recorded: &Recorded,
        append: &Append,
    ) -> Result<Rebasing, &'static str> {
        let permit = self.latest_permit(recorded);
        // On a busy table this is left to the batch, which loads the table anyway.
        if self.rebase_queues.is_busy(permit.dataset().id) {
            return Ok(Rebasing::Allowed);
        }
        match self.upstream.table_state_at_refs(&permit).await {
            Ok(table) if append.has_met_maintenance(&table) => Ok(Rebasing::Allowed),
            Ok(table) => Ok(permit.rebasing(&table.properties, &append.writer)),
            Err(_) => Err("the table could not be loaded, to see whether it asks for that"),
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
    ) -> Ended<'r> {
        let permit = self.latest_permit(recorded);
        let deadline = request.deadline;
        let read = timeout_at(
            deadline,
            self.files.for_table(&permit).verify_append(&append.added),
        )
        .await;
        let appended = match read {
            Ok(Ok(appended)) => appended,
            Ok(Err(fault)) => {
                return Ended::without_lock(Ending::Declined(fault.to_string()), entries);
            }
            Err(_) => return Ended::without_lock(Ending::TimedOut, entries),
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
            let ending = Ending::Finished(Outcome::Unknown);
            return Ended {
                ending,
                entries,
                lock,
            };
        };

        let ending = match outcome {
            AppendOutcome::Declined(reason) => Ending::Declined(reason),
            AppendOutcome::TimedOut => Ending::TimedOut,
            AppendOutcome::Finished(outcome) => Ending::Finished(match outcome {
                Outcome::Landed(_) | Outcome::LandedWithoutResult if request.is_transaction => {
                    Outcome::Landed(None)
                }
                Outcome::Landed(table) => Outcome::Landed(Some(table)),
                Outcome::LandedWithoutResult => Outcome::LandedWithoutResult,
                Outcome::Refused(refusal) => Outcome::Refused(refusal),
                Outcome::Unknown => Outcome::Unknown,
            }),
        };
        let entries = Entries::from(vec![entry]);
        Ended {
            ending,
            entries,
            lock,
        }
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
        let batches = self.rebase_queues.work(table);
        let _following = batches.follow(Some(Wait::Upstream));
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
            Some(local_lock) => {
                let leading = || self.lead_batches(request, recorded, local_lock, lock);
                batches.run(leading).await
            }
            None => AppendOutcome::TimedOut,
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
        let _leading = self.rebase_queues.lead(table);

        let lock_request = LockRequest {
            commit,
            mode: LockMode::Exclusive,
            is_stored: false,
            version_of: None,
        };
        match timeout_at(request.deadline, self.wait_for_table_lock(lock_request)).await {
            Ok(Ok(_)) => *lock = Some(local_lock),
            Ok(Err(error)) => return AppendOutcome::refused(not_sent(error)),
            Err(_) => return AppendOutcome::TimedOut,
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
