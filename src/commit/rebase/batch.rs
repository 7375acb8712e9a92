//! Sends the queued appends to one branch as one upstream commit, with a snapshot for each.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::ledger::rebase::Rebasing;
use icefront_core::protocol::table_state::TableState;
use icefront_files::{FileError, ListWriter, NewManifestList, TableFiles};
use icefront_runtime::concurrency::blocking_if_large;
use icefront_upstream::{Attempt, Outcome};
use tokio::time::{Instant, timeout_at};

use super::append::Append;
use super::queue::{AppendOutcome, QueuedAppend};
use super::rewrite::{WrittenList, rewrite_batch};
use crate::commit::Commits;
use crate::commit::errors::{is_conflict, not_sent, too_late};
use crate::commit::ledger_commit::LedgerCommit;
use crate::commit::local_lock::LocalLock;
use crate::load::LoadResponse;

const MAX_BATCH: usize = 100;
const WRITES_AT_ONCE: usize = 16;
/// About how many bytes a manifest takes in a manifest list.
const BYTES_PER_MANIFEST: usize = 200;
/// The least time that an append must have left to join a batch, or a tenth of `commits.wait` if
/// that is less.
const MIN_TIME_LEFT: Duration = Duration::from_secs(2);

impl Commits {
    /// Rebases `leader`, which is out of the queue and has the table locked alone, along with the
    /// appends that are queued for its branch. Each gets its reply, unless the table was changed
    /// past the gateway meanwhile. Then the batch goes back into the queue.
    pub(super) async fn run_batch(
        &self,
        permit: &Permit,
        leader: QueuedAppend,
        lock: &mut Option<LocalLock>,
    ) {
        let files = self.files.for_table(permit);
        let dataset = permit.dataset().id;
        let began = Instant::now();
        let needed_until = began + self.time_for_batch(dataset);
        if leader.deadline < needed_until {
            return leader.reply(AppendOutcome::TimedOut);
        }

        let loading = async {
            let loaded = self.upstream.table_state(permit).await;
            let table = loaded.map_err(|_| "the table could not be loaded")?;
            // Only the leader goes straight on top of the branch, with no other append before it.
            if !leader.append.is_only_behind_maintenance(&table) {
                check_may_pass_others(permit, &table, &leader.append)?;
            }
            check_append(&files, &table, &leader).await?;
            Ok::<_, String>(table)
        };
        let table = match timeout_at(leader.deadline, loading).await {
            Ok(Ok(table)) => table,
            Ok(Err(reason)) => return leader.reply(AppendOutcome::Declined(reason)),
            Err(_) => return leader.reply(AppendOutcome::TimedOut),
        };

        let branch = &leader.append.branch;
        let others = self.rebase_queues.take(dataset, branch, MAX_BATCH - 1);
        if others.is_empty() && is_up_to_date(&leader, &table) {
            let reason = "its branch has gone back to its parent";
            return leader.reply(AppendOutcome::declined(reason));
        }
        let mut batch = fill_batch(permit, &files, &table, leader, others, needed_until).await;

        let list_files: Vec<_> = batch
            .iter()
            .map(|queued| &queued.append.added)
            .map(|added| NewManifestList::path_beside(&added.manifest_list, added.id))
            .collect();
        let outcome = match write_lists(&files, &table, &batch, &list_files).await {
            Ok(lists) => {
                let body = rewrite_batch(&table, &mut batch, &lists);
                AppendOutcome::Finished(self.send_batch(permit, &batch, body, lock).await)
            }
            Err(fault) => AppendOutcome::Declined(fault.to_string()),
        };
        self.rebase_queues.note_sending(dataset, began.elapsed());

        self.finish_batch(permit, batch, &list_files, &outcome);
    }

    /// The time that an append must have left to be in a table's next batch.
    ///
    /// A batch ends at its earliest deadline. If that cuts it short, none of its appends has a known
    /// outcome, and the table stays locked until they have. So this goes by how long batches have
    /// taken. It is at most half of `commits.wait`, so that a new append always has enough.
    fn time_for_batch(&self, table: ObjectId) -> Duration {
        let wait = self.config.commits.wait;
        let with_margin = self.rebase_queues.batch_time(table) * 3 / 2;
        with_margin.clamp(MIN_TIME_LEFT.min(wait / 10), wait / 2)
    }

    /// Stores a batch's rewritten entries, and then sends it until its outcome is known or its
    /// earliest deadline passes.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn send_batch(
        &self,
        permit: &Permit,
        batch: &[QueuedAppend],
        body: Bytes,
        lock: &mut Option<LocalLock>,
    ) -> Outcome<LoadResponse> {
        let entries: Vec<_> = batch.iter().map(|queued| &queued.entry).collect();
        match self.index.record_rebases(&entries).await {
            Ok(true) => {}
            // One of them has been settled already.
            Ok(false) => return Outcome::Refused(too_late()),
            Err(error) => return Outcome::Refused(not_sent(error)),
        }

        let idempotency_key = CommitId::generate();
        let permits = [permit];
        let is_transaction = false;
        let send = || async {
            let reply = self
                .upstream
                .commit(&permits, is_transaction, body.clone(), idempotency_key)
                .await?;
            self.loader
                .respond_without_storage(permit, &reply, None)
                .await
        };

        // A batch lands whole, so the leader's snapshot is proof of all.
        let leader = LedgerCommit {
            entries: std::slice::from_ref(entries[0]),
            permits: vec![permit],
        };
        let earliest_deadline = batch.iter().map(|queued| queued.deadline).min();
        let attempt = Attempt {
            deadline: earliest_deadline.unwrap_or_else(Instant::now),
            send,
            repeatable: true,
            find_proof: |accepted| self.table_if_landed(&leader, accepted),
            leaves_proof: true,
        };
        attempt.until_settled(lock).await
    }

    /// Replies to a batch's appends, or after a conflict queues them again. The manifest lists of a
    /// batch that surely did not land are queued for deletion.
    fn finish_batch(
        &self,
        permit: &Permit,
        batch: Vec<QueuedAppend>,
        list_files: &[String],
        outcome: &AppendOutcome,
    ) {
        let refusal = match outcome {
            AppendOutcome::Finished(Outcome::Refused(refusal)) => Some(refusal),
            _ => None,
        };

        if refusal.is_some() || matches!(outcome, AppendOutcome::Declined(_)) {
            for file in list_files {
                self.list_gc.add_unused(permit, file);
            }
        }

        for queued in batch {
            if refusal.is_some_and(is_conflict) {
                self.rebase_queues.push(queued);
            } else {
                queued.reply(outcome.clone());
            }
        }
    }
}

/// Makes a batch of `leader` and those `others` that can go with it, and can wait for its answer
/// until `needed_until`. The rest get their reply.
async fn fill_batch(
    permit: &Permit,
    files: &TableFiles<'_>,
    table: &TableState,
    leader: QueuedAppend,
    others: Vec<QueuedAppend>,
    needed_until: Instant,
) -> Vec<QueuedAppend> {
    let mut batch = vec![leader];
    for other in others {
        let checking = async {
            check_may_pass_others(permit, table, &other.append)?;
            check_append(files, table, &other).await
        };
        if let Err(reason) = checking.await {
            other.reply(AppendOutcome::Declined(reason));
        } else if batch.iter().any(|member| overlap(member, &other)) {
            let reason = "another append has its id or its manifest";
            other.reply(AppendOutcome::declined(reason));
        } else if other.deadline < needed_until {
            other.reply(AppendOutcome::TimedOut);
        } else {
            batch.push(other);
        }
    }
    batch
}

/// Whether an append could land as it came, since its branch is at its parent and its sequence
/// number is free.
fn is_up_to_date(queued: &QueuedAppend, table: &TableState) -> bool {
    let append = &queued.append;
    table.head(&append.branch) == append.added.parent
        && append.added.sequence_number > table.counters.last_sequence_number
}

/// Whether two appends have the same snapshot id, or a manifest in common.
fn overlap(one: &QueuedAppend, other: &QueuedAppend) -> bool {
    let other_has = |path: &str| {
        let mut manifests = other.appended.manifests.iter();
        manifests.any(|manifest| manifest.path == path)
    };
    let mut manifests = one.appended.manifests.iter();
    one.append.added.id == other.append.added.id
        || manifests.any(|manifest| other_has(&manifest.path))
}

/// Checks that an append may land after other writers' commits that it has not seen. The error is
/// the reason why not.
fn check_may_pass_others(
    permit: &Permit,
    table: &TableState,
    append: &Append,
) -> Result<(), String> {
    match permit.rebasing(&table.properties, &append.writer) {
        Rebasing::Allowed => append.check_is_blind(),
        Rebasing::Off => Err("the table does not ask for that".to_owned()),
        Rebasing::Declined(reason) => Err(reason),
    }
}

/// Checks that an append can go on top of its branch. The error is the reason why not.
async fn check_append(
    files: &TableFiles<'_>,
    table: &TableState,
    queued: &QueuedAppend,
) -> Result<(), String> {
    let append = &queued.append;
    append.check_against(table)?;

    for manifest in &queued.appended.manifests {
        let mut specs = table.counters.partition_specs.iter();
        if !specs.any(|spec| spec.spec_id == manifest.spec_id) {
            return Err("the table no longer has its partition spec".to_owned());
        }
    }

    let parent_list = files
        .manifest_list(table, append.added.parent)
        .await
        .map_err(|fault| fault.to_string())?;
    if parent_list.digest() != queued.appended.inherited_digest {
        return Err(
            "its manifest list does not have just its parent's manifests and its own".to_owned(),
        );
    }
    Ok(())
}

/// Writes a manifest list for each append of a batch, to the file at its position in `list_files`.
/// Each list has the manifests of the branch's head, of the appends before it, and its own.
async fn write_lists(
    files: &TableFiles<'_>,
    table: &TableState,
    batch: &[QueuedAppend],
    list_files: &[String],
) -> Result<Vec<WrittenList>, FileError> {
    let head = table.head(&batch[0].append.branch);
    let head_list = files.manifest_list(table, head).await?;

    let new_paths: BTreeSet<_> = batch
        .iter()
        .flat_map(|queued| &queued.appended.manifests)
        .map(|manifest| &manifest.path)
        .collect();
    for manifest in &head_list.manifests {
        if new_paths.contains(&manifest.path) {
            return Err(FileError::Invalid(
                "the branch has one of the new manifests already".to_owned(),
            ));
        }
    }

    let additions: Vec<_> = batch
        .iter()
        .map(|queued| (queued.append.added.id, queued.appended.manifests.clone()))
        .collect();
    let size = head_list.manifests.len() * BYTES_PER_MANIFEST;
    let mut writer = ListWriter::new(table, head, head_list);
    let encode = move || {
        additions
            .iter()
            .map(|(snapshot_id, manifests)| writer.next_list(*snapshot_id, manifests))
            .collect::<Result<Vec<_>, _>>()
    };
    let lists: Vec<_> = blocking_if_large(size, encode)
        .await?
        .into_iter()
        .zip(list_files.iter().cloned())
        .map(|(list, file)| WrittenList { list, file })
        .collect();

    // Every write is waited for, even after a failure, so that none ends after its file's deletion.
    let uploads: Vec<_> = lists
        .iter()
        .map(|written| async { files.store.write(&written.file, written.list.bytes()).await })
        .collect();
    let results: Vec<_> = stream::iter(uploads)
        .buffer_unordered(WRITES_AT_ONCE)
        .collect()
        .await;
    for result in results {
        result?;
    }
    Ok(lists)
}
