//! Writing the ledger. Concurrent commits share a transaction, and so one write to the disk.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use icefront_core::catalog::{CommitId, Digest, ObjectId, Totals};
use icefront_core::error::Result;
use icefront_core::feed::FeedEntry;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::Batches;

use super::ledger::{COLUMNS, read, select};
use super::turns::LockMode;
use super::{details, watches};
use crate::Index;
use crate::database::{Database, Durability};
use crate::sql::{Query, int, json, maybe_text, placeholders, query, text, time};

static INSERT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "INSERT INTO dataset_transactions ({COLUMNS}, part, fingerprint, sending) SELECT {} \
         WHERE ($22 < 0 OR EXISTS (SELECT 1 FROM index_state WHERE last_version = $22 AND last_token = $23)) \
         AND NOT EXISTS (SELECT 1 FROM dataset_transactions WHERE fingerprint = $20 AND created_at > $24) \
         ON CONFLICT DO NOTHING",
        placeholders(1, 21)
    )
});

/// A commit that is about to be forwarded.
pub struct Intent<'a> {
    pub entries: &'a [LedgerEntry],
    /// What the feed is to say if it lands.
    pub changes: &'a [FeedEntry],
    pub fingerprint: Option<Digest>,
    /// The version that it was authorized on, if the Index is to refuse it for being behind.
    pub version: Option<Version>,
    pub sending: LockMode,
    pub arrived: Millis,
}

#[derive(Debug, PartialEq, Eq)]
pub enum IntentResult {
    Recorded,
    Behind,
    /// The entry at this position would be the second snapshot commit to a target under `once`.
    OnceUsed(usize),
    /// The same commit is in the ledger, or was refused after this one arrived, and so this one must not land.
    Duplicate,
}

impl Intent<'_> {
    fn inserts(&self) -> Inserts {
        let undo = "DELETE FROM dataset_transactions WHERE commit_id = $1 \
            AND (SELECT COUNT(*) FROM dataset_transactions WHERE commit_id = $1) < $2";
        let count = i64::try_from(self.entries.len()).unwrap_or(i64::MAX);
        let undo = (count > 1).then(|| query(undo, [text(self.entries[0].commit), int(count)]));
        let queued = self
            .changes
            .iter()
            .map(|change| super::feed::queueing(change, Some(self.entries[0].commit)));
        Inserts {
            datasets: self.entries.iter().map(|entry| entry.dataset).collect(),
            statements: (0..self.entries.len())
                .map(|part| self.insert(part))
                .chain(undo)
                .chain(queued)
                .collect(),
        }
    }

    fn insert(&self, part: usize) -> Query {
        let entry = &self.entries[part];
        let version = self.version.filter(|_| part == 0).unwrap_or(Version {
            number: -1,
            token: 0,
        });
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
            int(self.sending as i64),
            int(version.number),
            int(version.token),
            time(self.arrived),
        ];
        query(&INSERT, values)
    }
}

/// An intent as statements.
pub struct Inserts {
    datasets: Vec<ObjectId>,
    /// One for each entry. With several, one more that takes all back unless all went in. Then the feed's.
    statements: Vec<Query>,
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
    totals: Vec<(ObjectId, Totals, Millis)>,
    /// The datasets whose details are yet to be recorded.
    stale: Vec<ObjectId>,
    /// Its datasets, if it is found only after its deadline. They may have been cached and counted without it.
    late: Vec<ObjectId>,
}

impl Settlement {
    /// For a commit that is not known to have landed.
    pub fn new(commit: CommitId, status: CommitStatus) -> Self {
        Self {
            commit,
            status,
            effects: Effects::default(),
        }
    }

    /// `stale` are the datasets that it reshaped, and whose details could not be recorded.
    pub fn landed(entries: &[LedgerEntry], stale: Vec<ObjectId>) -> Self {
        let totals = entries
            .iter()
            .filter_map(|entry| Some((entry.dataset, entry.evidence.totals?, entry.created_at)));
        let late = entries
            .iter()
            .filter(|entry| entry.deadline.has_passed())
            .map(|entry| entry.dataset);
        let effects = Effects {
            totals: totals.collect(),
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

struct Note {
    commit: CommitId,
    update: Query,
    effects: Effects,
}

/// The batches by which the ledger is written.
pub struct LedgerWrites {
    /// Each gives the position of its first entry that was refused.
    intents: Batches<Inserts, Result<Option<usize>>>,
    /// Updates of one commit's entries that do not wait for the disk. Each gives whether it changed any.
    notes: Batches<Note, Result<bool>>,
}

impl LedgerWrites {
    pub fn new(database: &Database, timeout: Duration) -> Self {
        Self {
            intents: database.batches(timeout, insert_all),
            notes: database.batches(timeout, note_all),
        }
    }
}

fn amending(entry: &LedgerEntry, part: usize) -> Query {
    let update = "UPDATE dataset_transactions SET evidence = $1 WHERE commit_id = $2 AND part = $3 AND status = 'pending'";
    query(
        update,
        [
            json(&entry.evidence),
            text(entry.commit),
            int(i64::try_from(part).unwrap_or(i64::MAX)),
        ],
    )
}

/// The statements that end these datasets' calm. They come first in a transaction and in one order, so that two replicas
/// cannot wait for each other's rows.
pub(super) fn endings(datasets: impl Iterator<Item = ObjectId>) -> Vec<Query> {
    datasets
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(super::freshness::ending)
        .collect()
}

async fn insert_all(database: Database, intents: Vec<Inserts>) -> sqlx::Result<Vec<Option<usize>>> {
    let mut statements = endings(intents.iter().flat_map(|intent| &intent.datasets).copied());
    let first_insert = statements.len();
    let sizes: Vec<_> = intents
        .iter()
        .map(|intent| (intent.datasets.len(), intent.statements.len()))
        .collect();
    statements.extend(intents.into_iter().flat_map(|intent| intent.statements));
    let counts = database.execute_all(statements, Durability::Synced).await?;
    let mut rest = &counts[first_insert..];
    let refused_part = |(entries, statements)| {
        let own;
        (own, rest) = rest.split_at(statements);
        own.iter().take(entries).position(|inserted| *inserted == 0)
    };
    Ok(sizes.into_iter().map(refused_part).collect())
}

async fn note_all(database: Database, notes: Vec<Note>) -> sqlx::Result<Vec<bool>> {
    let effects = || notes.iter().map(|note| &note.effects);
    let mut totals: Vec<_> = effects().flat_map(|one| &one.totals).copied().collect();
    let late: BTreeSet<_> = effects().flat_map(|one| &one.late).copied().collect();
    let stale: BTreeSet<_> = effects()
        .flat_map(|one| &one.stale)
        .chain(&late)
        .copied()
        .collect();
    let mut notes: Vec<_> = notes.into_iter().enumerate().collect();
    // Each in one order, as above.
    notes.sort_by_key(|(_, note)| note.commit);
    totals.sort_by_key(|(dataset, ..)| *dataset);
    let (places, updates): (Vec<_>, Vec<_>) = notes
        .into_iter()
        .map(|(at, note)| (at, note.update))
        .unzip();
    let mut statements = endings(late.iter().copied());
    let first_update = statements.len();
    statements.extend(updates);
    statements.extend(late.into_iter().map(watches::doubting_absences));
    statements.extend(
        totals
            .into_iter()
            .map(|(dataset, totals, as_of)| details::counting(dataset, totals, as_of)),
    );
    statements.extend(
        stale
            .into_iter()
            .map(|dataset| details::marking_stale(dataset, Millis::now())),
    );
    let counts = database
        .execute_all(statements, Durability::Unsynced)
        .await?;
    let mut changed = vec![false; places.len()];
    for (at, count) in places
        .into_iter()
        .zip(counts.into_iter().skip(first_update))
    {
        changed[at] = count > 0;
    }
    Ok(changed)
}

impl Index {
    /// Makes an intent durable, whole or not at all.
    pub async fn record_intent(&self, intent: &Intent<'_>) -> Result<IntentResult> {
        let refused_part = self
            .in_batch(&self.ledger.intents, intent.inserts())
            .await?;
        let Some(part) = refused_part else {
            return Ok(IntentResult::Recorded);
        };
        if part > 0 {
            return Ok(IntentResult::OnceUsed(part));
        }
        if let Some(fingerprint) = intent.fingerprint {
            let copies =
                "fingerprint = $1 AND (released = '' OR created_at > $2 OR settled_at > $2)";
            if !self
                .select(
                    query(&select(copies), [text(fingerprint), time(intent.arrived)]),
                    read,
                )
                .await?
                .is_empty()
            {
                return Ok(IntentResult::Duplicate);
            }
        }
        Ok(match (intent.version, &intent.entries[0].once_key) {
            (Some(_), _) => IntentResult::Behind,
            (None, Some(_)) => IntentResult::OnceUsed(0),
            (None, None) => IntentResult::Duplicate,
        })
    }

    /// Stores what the expectations said to a commit's entry at this position.
    pub async fn note_checks(&self, entry: &LedgerEntry, part: usize) -> Result<()> {
        self.note(entry.commit, amending(entry, part))
            .await
            .map(drop)
    }

    /// Makes durable the form in which these commits, each of one entry, are about to be forwarded. In the feed they go
    /// behind all that is there, in this order. False if one of them is settled already.
    pub async fn record_rebases(&self, entries: &[&LedgerEntry]) -> Result<bool> {
        let both =
            |entry: &&LedgerEntry| [amending(entry, 0), super::feed::requeueing(entry.commit)];
        let counts = self
            .execute_all(entries.iter().flat_map(both).collect(), Durability::Synced)
            .await?;
        Ok(counts.iter().step_by(2).all(|amended| *amended == 1))
    }

    /// Records what became of a commit. What is known for sure is never overwritten. True if this changed it.
    pub async fn settle(&self, settlement: &Settlement) -> Result<bool> {
        let Settlement {
            commit,
            status,
            ref effects,
        } = *settlement;
        let from = match status {
            CommitStatus::Committed | CommitStatus::Rejected => {
                "'pending', 'unknown', 'unverifiable'"
            }
            _ => "'pending'",
        };
        let update = format!(
            "UPDATE dataset_transactions SET status = $1, settled_at = $2, released = $3, watch_at = NULL \
             WHERE commit_id = $4 AND status IN ({from})"
        );
        let settled_at = (!status.is_open()).then(Millis::now);
        let released = if status == CommitStatus::Rejected {
            text(commit)
        } else {
            text("")
        };
        let values = [text(status), time(settled_at), released, text(commit)];
        // If a success is lost, the entry is open again and the reconciler finds it anew. So only the intent waits for the disk.
        match status {
            CommitStatus::Committed => {
                self.in_batch(
                    &self.ledger.notes,
                    Note {
                        commit,
                        update: query(&update, values),
                        effects: effects.clone(),
                    },
                )
                .await
            }
            _ => Ok(self.execute(query(&update, values)).await? > 0),
        }
    }

    /// Updates a commit's entries without waiting for the disk, so a crash of the database's machine may undo it.
    pub(super) async fn note(&self, commit: CommitId, update: Query) -> Result<bool> {
        self.in_batch(
            &self.ledger.notes,
            Note {
                commit,
                update,
                effects: Effects::default(),
            },
        )
        .await
    }
}
