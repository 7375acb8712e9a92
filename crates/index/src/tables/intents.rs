//! Writes the ledger. Concurrent commits share a transaction, and so one write to the disk.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use icefront_core::catalog::{CommitId, Digest, ObjectId};
use icefront_core::error::Result;
use icefront_core::feed::FeedEntry;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::Batches;
use uuid::Uuid;

use super::ledger::COLUMNS;
use super::table_locks::{LockMode, OpenCommits};
use super::{details, feed, last_intents};
use crate::database::{Answer, Database, Durability};
use crate::leases::Moment;
use crate::sql::{Query, Value, int, json, maybe_text, only, placeholders, query, text, time};
use crate::{Index, versions};

/// Inserts one entry, unless the Index has gone on from the version `$22` and `$23`, or the same
/// commit was recorded after this one arrived at `$24`. A negative `$22` skips the first test.
static INSERT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "INSERT INTO dataset_transactions ({COLUMNS}, part, fingerprint, sending) SELECT {} \
         WHERE ($22 < 0 \
         OR EXISTS (SELECT 1 FROM index_state WHERE last_version = $22 AND last_token = $23)) \
         AND NOT EXISTS \
         (SELECT 1 FROM dataset_transactions WHERE fingerprint = $20 AND created_at > $24)",
        placeholders(1, 21)
    )
});

/// Finds the operations of the workspace `$2` whose ids are among a commit's labels.
const LABELLED_OPERATIONS: &str =
    "SELECT operation_id FROM operations WHERE workspace_id = $2 AND operation_id IN ({rows})";

/// Stands for no version in [`INSERT`].
const ANY_VERSION: Version = Version {
    number: -1,
    token: 0,
};

/// A commit that is about to be forwarded.
pub struct Intent<'a> {
    pub entries: &'a [LedgerEntry],
    /// What the feed is to say if it lands.
    pub changes: &'a [FeedEntry],
    /// The ids that the client named as mere labels. None may be an operation's.
    pub labels: &'a [OperationId],
    /// What a resend of the commit is recognized by.
    pub fingerprint: Option<Digest>,
    /// The version that it was authorized on, if the Index is to refuse it for being behind.
    pub version: Option<Version>,
    /// The mode in which it locks its tables from the start.
    pub lock_mode: LockMode,
    /// When its request arrived.
    pub arrived: Millis,
}

/// Whether an intent was recorded, and if not, why.
pub enum IntentResult {
    Recorded(RecordedIntent),
    /// This label is the id of an operation.
    LabelIsOperation(OperationId),
    /// The Index has gone on from the version that the commit was authorized on.
    Behind,
    /// The entry at this position would be the second snapshot commit to a target under `once`.
    OnceUsed(usize),
    /// The same commit is in the ledger, or was refused after this one arrived, and so this one
    /// must not land.
    Duplicate,
}

/// What the Index said once it had an intent.
pub struct RecordedIntent {
    /// The open commits to its tables, itself among them.
    pub open_commits: OpenCommits,
    /// From then on, no replica's lease has its tables as quiet. The commit must not be answered
    /// sooner.
    pub leases_end: Moment,
}

impl Intent<'_> {
    fn inserts(&self) -> Inserts {
        let commit = self.entries[0].commit;
        let count = self.entries.len();
        let mut statements = Vec::with_capacity(count + 1 + self.changes.len());
        statements.extend((0..count).map(|part| self.insert(part)));

        if count > 1 {
            // The transaction is shared with other commits, so a commit that went in only in part
            // is taken out again.
            let undo = "DELETE FROM dataset_transactions WHERE commit_id = $1 \
                AND (SELECT COUNT(*) FROM dataset_transactions WHERE commit_id = $1) < $2";
            let count = i64::try_from(count).unwrap_or(i64::MAX);
            statements.push(query(undo, [text(commit), int(count)]));
        }
        for change in self.changes {
            statements.push(feed::enqueue(change, Some(commit)));
        }

        Inserts {
            datasets: self.entries.iter().map(|entry| entry.dataset).collect(),
            statements,
        }
    }

    fn insert(&self, part: usize) -> Query {
        let entry = &self.entries[part];
        // Only the first entry tests the version, and has the fingerprint.
        let version = self.version.filter(|_| part == 0).unwrap_or(ANY_VERSION);
        let values = [
            text(entry.commit),
            text(entry.workspace),
            text(entry.dataset),
            text(&entry.operation),
            text(entry.id_source),
            text(entry.opener),
            text(&entry.opener_name),
            text(entry.executor),
            text(&entry.executor_name),
            text(&entry.engine),
            text(&entry.change),
            json(&entry.evidence),
            text(entry.status),
            text(&entry.request_id),
            time(entry.created_at),
            time(entry.deadline),
            time(entry.settled_at),
            maybe_text(entry.once_key.as_ref()),
            int(i64::try_from(part).unwrap_or(i64::MAX)),
            maybe_text(self.fingerprint.filter(|_| part == 0)),
            int(self.lock_mode as i64),
            int(version.number),
            int(version.token),
            time(self.arrived),
        ];

        if part > 0 || self.labels.is_empty() {
            return query(&format!("{} ON CONFLICT DO NOTHING", *INSERT), values);
        }
        let insert = format!(
            "{} AND NOT EXISTS ({LABELLED_OPERATIONS}) ON CONFLICT DO NOTHING",
            *INSERT
        );
        query(&insert, values).with_list(self.labels.iter().map(text))
    }

    /// Returns the queries that tell why the first entry was refused.
    fn select_obstacles(&self) -> Vec<Query> {
        let copies = "SELECT 1 AS one FROM dataset_transactions \
            WHERE fingerprint = $1 AND (released = '' OR created_at > $2 OR settled_at > $2)";
        let mut queries = vec![
            query(copies, [maybe_text(self.fingerprint), time(self.arrived)]),
            query("SELECT last_version, last_token FROM index_state", []),
        ];
        if !self.labels.is_empty() {
            let values = [Value::Text(None), text(self.entries[0].workspace)];
            queries
                .push(query(LABELLED_OPERATIONS, values).with_list(self.labels.iter().map(text)));
        }
        queries
    }

    /// Reads the answers to [`Self::select_obstacles`].
    fn read_obstacle(&self, answers: &[Answer]) -> sqlx::Result<IntentResult> {
        let version = versions::read(only(&answers[1].rows)?)?;
        let operation = answers.get(2).and_then(|answer| answer.rows.first());

        Ok(if !answers[0].rows.is_empty() {
            IntentResult::Duplicate
        } else if self.version.is_some_and(|required| required != version) {
            IntentResult::Behind
        } else if let Some(operation) = operation {
            IntentResult::LabelIsOperation(operation.parse("operation_id")?)
        } else if self.entries[0].once_key.is_some() {
            IntentResult::OnceUsed(0)
        } else {
            IntentResult::Duplicate
        })
    }
}

/// The statements that record one intent.
struct Inserts {
    datasets: Vec<ObjectId>,
    /// An insert for each entry comes first, and the feed's statements come last.
    statements: Vec<Query>,
}

/// What became of the statements of one intent.
struct Inserted {
    /// The position of the first entry that was refused.
    first_refused: Option<usize>,
    open_commits: OpenCommits,
}

/// What became of a commit.
pub struct Settlement {
    commit: CommitId,
    pub status: CommitStatus,
    effects: Effects,
}

/// What is stored with a commit's landing, so that no crash can come between the two.
#[derive(Clone, Default)]
struct Effects {
    totals: Vec<details::NewTotals>,
    /// The tables with no new totals whose snapshots or refs have changed, as by a branch's commit.
    changed: Vec<ObjectId>,
    /// The datasets whose details are yet to be recorded.
    stale: Vec<ObjectId>,
    /// The commit's datasets, if it is found only after its deadline. They may have been cached and
    /// counted without it.
    late: Vec<ObjectId>,
}

impl Settlement {
    /// Returns the settlement of a commit that is not known to have landed.
    pub fn new(commit: CommitId, status: CommitStatus) -> Self {
        Self {
            commit,
            status,
            effects: Effects::default(),
        }
    }

    /// Returns the settlement of a commit that landed. `stale` are the datasets that it reshaped,
    /// and whose details could not be recorded.
    pub fn landed(entries: &[LedgerEntry], stale: Vec<ObjectId>) -> Self {
        let totals = entries.iter().filter_map(|entry| {
            Some(details::NewTotals {
                dataset: entry.dataset,
                totals: entry.evidence.totals?,
                as_of: entry.created_at,
                changes_rows: !entry.is_maintenance(),
            })
        });
        let changed = entries.iter().filter(|entry| {
            let evidence = &entry.evidence;
            let has_moved = !evidence.snapshots.is_empty() || !evidence.refs.is_empty();
            has_moved && evidence.totals.is_none()
        });
        let late = entries
            .iter()
            .filter(|entry| entry.deadline.has_passed())
            .map(|entry| entry.dataset);
        let effects = Effects {
            totals: totals.collect(),
            changed: changed.map(|entry| entry.dataset).collect(),
            stale,
            late: late.collect(),
        };
        Self {
            commit: entries[0].commit,
            status: CommitStatus::Committed,
            effects,
        }
    }
}

/// An update of one commit's entries.
struct EntryUpdate {
    commit: CommitId,
    statement: Query,
    effects: Effects,
}

/// The batches by which the ledger is written.
pub struct LedgerWrites {
    /// Durable inserts of intents.
    intents: Batches<Inserts, Result<Inserted>>,
    /// Updates that do not wait for the disk. Each answer is whether the update changed any entry.
    updates: Batches<EntryUpdate, Result<bool>>,
}

impl LedgerWrites {
    pub fn new(database: &Database, own_replica: Uuid) -> Self {
        Self {
            intents: database
                .batches(move |database, intents| insert_all(database, intents, own_replica)),
            updates: database.batches(update_all),
        }
    }
}

/// Returns the statement that replaces the evidence of an entry that is still pending.
fn update_evidence(entry: &LedgerEntry, part: usize) -> Query {
    let update = "UPDATE dataset_transactions SET evidence = $1, has_checks = $4 \
        WHERE commit_id = $2 AND part = $3 AND status = 'pending'";
    let has_checks = !entry.evidence.checks.is_empty();
    let part = i64::try_from(part).unwrap_or(i64::MAX);
    query(
        update,
        [
            json(&entry.evidence),
            text(entry.commit),
            int(part),
            int(has_checks),
        ],
    )
}

/// Stores a batch of intents, and then looks at their tables in the same round trip.
async fn insert_all(
    database: Database,
    mut intents: Vec<Inserts>,
    own_replica: Uuid,
) -> sqlx::Result<Vec<Inserted>> {
    let datasets = intents.iter().flat_map(|intent| &intent.datasets);
    let datasets: Vec<_> = datasets.copied().collect();
    let mut statements = last_intents::mark_busy(&datasets);

    // Where each intent's inserts of entries are among the statements.
    let mut ranges = Vec::with_capacity(intents.len());
    for intent in &mut intents {
        let start = statements.len();
        ranges.push(start..start + intent.datasets.len());
        statements.append(&mut intent.statements);
    }

    let list: Vec<_> = datasets.iter().map(text).collect();
    let look = OpenCommits::select("{rows}", &list, own_replica);
    let writing = database.begin_write(Durability::Synced).await?;
    let (inserts, look) = writing.commit_and_fetch(statements, look).await?;

    let open_commits = OpenCommits::read(&look)?;
    let inserted = |(intent, range): (&Inserts, Range<usize>)| Inserted {
        first_refused: inserts[range].iter().position(|insert| insert.changed == 0),
        open_commits: open_commits.of(&intent.datasets),
    };
    Ok(intents.iter().zip(ranges).map(inserted).collect())
}

/// Stores a batch of updates with their effects. Returns for each whether it changed any entry.
async fn update_all(database: Database, updates: Vec<EntryUpdate>) -> sqlx::Result<Vec<bool>> {
    let mut details = Vec::new();
    let mut late = BTreeSet::new();
    let mut stale = BTreeSet::new();
    for EntryUpdate { effects, .. } in &updates {
        let totals = effects.totals.iter();
        details.extend(totals.map(|new| (new.dataset, details::update_totals(*new))));
        let changed = effects.changed.iter();
        details.extend(changed.map(|id| (*id, details::mark_changed(*id))));
        late.extend(effects.late.iter().copied());
        stale.extend(effects.stale.iter().chain(&effects.late).copied());
    }

    // Each table's rows are written in one order, so that two replicas cannot wait for each other.
    let mut updates: Vec<_> = updates.into_iter().enumerate().collect();
    updates.sort_by_key(|(_, update)| update.commit);
    details.sort_by_key(|(dataset, _)| *dataset);

    let mut statements = last_intents::mark_busy(&Vec::from_iter(late.clone()));
    let mut statement_of_update = vec![0; updates.len()];
    for (position, update) in updates {
        statement_of_update[position] = statements.len();
        statements.push(update.statement);
    }
    statements.extend(late.into_iter().map(feed::hold_for_watched_commits));
    statements.extend(details.into_iter().map(|(_, statement)| statement));
    for dataset in stale {
        statements.push(details::mark_stale(dataset, Millis::now()));
    }

    let counts = database
        .execute_all(statements, Durability::Unsynced)
        .await?;
    let has_changed = |statement: usize| counts.get(statement).is_some_and(|count| *count > 0);
    Ok(statement_of_update.into_iter().map(has_changed).collect())
}

impl Index {
    /// Makes an intent durable, whole or not at all.
    pub async fn record_intent(&self, intent: &Intent<'_>) -> Result<IntentResult> {
        let Inserted {
            first_refused,
            open_commits,
        } = self
            .in_batch(&self.ledger.intents, intent.inserts())
            .await?;
        let leases_end = self
            .leases
            .note_intents(&open_commits.last_intents, open_commits.longest_term);

        match first_refused {
            None => Ok(IntentResult::Recorded(RecordedIntent {
                open_commits,
                leases_end,
            })),
            Some(part @ 1..) => Ok(IntentResult::OnceUsed(part)),
            Some(0) => {
                let asking = self.database.fetch_all(intent.select_obstacles());
                self.run(async { intent.read_obstacle(&asking.await?) })
                    .await
            }
        }
    }

    /// Stores what the expectations said to a commit's entry at this position.
    pub async fn store_checks(&self, entry: &LedgerEntry, part: usize) -> Result<()> {
        self.update_entries(entry.commit, update_evidence(entry, part))
            .await
    }

    /// Updates a commit's entries without waiting for the disk, so a crash of the database's
    /// machine may undo it.
    pub(super) async fn update_entries(&self, commit: CommitId, statement: Query) -> Result<()> {
        let update = EntryUpdate {
            commit,
            statement,
            effects: Effects::default(),
        };
        self.in_batch(&self.ledger.updates, update).await?;
        Ok(())
    }

    /// Makes durable the form in which these commits, each of one entry, are about to be forwarded.
    /// In the feed they go behind all that is there, in this order. Returns false if one of them is
    /// settled already.
    pub async fn record_rebases(&self, entries: &[&LedgerEntry]) -> Result<bool> {
        let mut statements = Vec::with_capacity(2 * entries.len());
        for entry in entries {
            statements.push(update_evidence(entry, 0));
            statements.push(feed::move_to_end(entry.commit));
        }

        let counts = self.execute_all(statements, Durability::Synced).await?;
        Ok(counts.iter().step_by(2).all(|updated| *updated == 1))
    }

    /// Records what became of a commit. What is known for sure is never overwritten. Returns
    /// whether this changed the ledger.
    pub async fn settle(&self, settlement: &Settlement) -> Result<bool> {
        let Settlement { commit, status, .. } = *settlement;
        let replaceable = match status {
            CommitStatus::Committed | CommitStatus::Rejected => {
                "'pending', 'unknown', 'unverifiable'"
            }
            _ => "'pending'",
        };
        let update = format!(
            "UPDATE dataset_transactions \
             SET status = $1, settled_at = $2, released = $3, watch_at = NULL \
             WHERE commit_id = $4 AND status IN ({replaceable})"
        );
        let settled_at = (!status.is_open()).then(Millis::now);
        let released = if status == CommitStatus::Rejected {
            text(commit)
        } else {
            text("")
        };
        let statement = query(
            &update,
            [text(status), time(settled_at), released, text(commit)],
        );

        if status != CommitStatus::Committed {
            return Ok(self.execute(statement).await? > 0);
        }

        // A success does not wait for the disk. If it is lost, the entry is open again, and the
        // reconciler finds the commit anew.
        let update = EntryUpdate {
            commit,
            statement,
            effects: settlement.effects.clone(),
        };
        let is_new = self.in_batch(&self.ledger.updates, update).await?;
        if !settlement.effects.late.is_empty() {
            self.leases.note_busy(&settlement.effects.late);
        }
        Ok(is_new)
    }
}
