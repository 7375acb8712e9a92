use std::sync::LazyLock;

use crate::index::Index;
use crate::index::sql::{Conditions, Query, Row, int, json, maybe_text, placeholders, query, text, time};
use crate::model::{
    CommitId, CommitStatus, Digest, LedgerEntry, Millis, ObjectId, OperationId, Result, Version,
};

const COLUMNS: &str = "commit_id, workspace_id, dataset_id, operation_id, rule, opener_id, opener_name, \
    executor_id, executor_name, engine, change_kind, evidence, status, request_id, created_at, deadline, \
    settled_at, once_key";

/// One statement, so that a commit to one table costs one round trip.
static INSERT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "INSERT INTO dataset_transactions ({COLUMNS}, part, fingerprint, sending) SELECT {} \
         WHERE ($22 < 0 OR ((SELECT version FROM index_state) = $22 AND {} = $23)) \
         AND NOT EXISTS (SELECT 1 FROM dataset_transactions WHERE fingerprint = $20 AND created_at > $24) \
         ON CONFLICT DO NOTHING",
        placeholders(1, 21),
        crate::index::versions::token_of("$22")
    )
});

/// A commit that is about to be forwarded.
pub struct Intent<'a> {
    pub entries: &'a [LedgerEntry],
    pub fingerprint: Option<Digest>,
    /// The version that it was authorized on, if the Index is to refuse it for being behind.
    pub version: Option<Version>,
    pub sending: super::turns::Sending,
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

pub struct LedgerFilter {
    pub workspace: ObjectId,
    /// With none, all of the workspace's.
    pub datasets: Vec<ObjectId>,
    pub operation: Option<OperationId>,
    pub open_only: bool,
    pub before: Option<CommitId>,
    pub limit: u32,
}

impl LedgerFilter {
    pub fn of(workspace: ObjectId, limit: u32) -> Self {
        Self { workspace, datasets: Vec::new(), operation: None, open_only: false, before: None, limit }
    }
}

impl Intent<'_> {
    fn insert(&self, part: usize) -> Query {
        let entry = &self.entries[part];
        let version = self.version.filter(|_| part == 0).unwrap_or(Version { number: -1, token: 0 });
        let values = [
            text(entry.commit),
            text(entry.workspace),
            text(entry.dataset),
            text(&entry.operation),
            text(entry.rule),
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

fn read(row: &Row) -> sqlx::Result<LedgerEntry> {
    Ok(LedgerEntry {
        commit: row.parse("commit_id")?,
        workspace: row.parse("workspace_id")?,
        dataset: row.parse("dataset_id")?,
        operation: row.parse("operation_id")?,
        rule: row.parse("rule")?,
        opener: row.parse("opener_id")?,
        opener_name: row.text("opener_name")?,
        executor: row.parse("executor_id")?,
        executor_name: row.text("executor_name")?,
        engine: row.text("engine")?,
        change: row.text("change_kind")?,
        evidence: row.json("evidence")?,
        once_key: row.maybe("once_key")?,
        status: row.parse("status")?,
        request_id: row.text("request_id")?,
        created_at: row.time("created_at")?,
        deadline: row.time("deadline")?,
        settled_at: row.maybe_time("settled_at")?,
    })
}

fn select(condition: &str) -> String {
    format!("SELECT {COLUMNS} FROM dataset_transactions WHERE {condition}")
}

impl Index {
    /// Makes an intent durable, whole or not at all.
    pub async fn record_intent(&self, intent: &Intent<'_>) -> Result<IntentResult> {
        let refused_part = if intent.entries.len() == 1 {
            (self.execute(intent.insert(0)).await? == 0).then_some(0)
        } else {
            self.run(self.insert_parts(intent)).await?
        };
        let Some(part) = refused_part else { return Ok(IntentResult::Recorded) };
        if part > 0 {
            return Ok(IntentResult::OnceUsed(part));
        }
        if let Some(fingerprint) = intent.fingerprint {
            let copies = "fingerprint = $1 AND (released = '' OR created_at > $2 OR settled_at > $2)";
            if !self
                .select(query(&select(copies), [text(fingerprint), time(intent.arrived)]), read)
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

    async fn insert_parts(&self, intent: &Intent<'_>) -> sqlx::Result<Option<usize>> {
        let mut transaction = self.database.begin_write().await?;
        for part in 0..intent.entries.len() {
            if transaction.execute(intent.insert(part)).await? == 0 {
                return transaction.rollback().await.map(|()| Some(part));
            }
        }
        transaction.commit().await.map(|()| None)
    }

    /// Records what became of a commit. What is known for sure is never overwritten. True if this changed it.
    pub async fn settle(&self, commit: CommitId, status: CommitStatus) -> Result<bool> {
        let from = match status {
            CommitStatus::Pending | CommitStatus::Unknown => "'pending'",
            CommitStatus::Unverifiable => "'pending', 'unknown'",
            CommitStatus::Committed | CommitStatus::Rejected => "'pending', 'unknown', 'unverifiable'",
        };
        let update = format!(
            "UPDATE dataset_transactions SET status = $1, settled_at = $2, released = $3 \
             WHERE commit_id = $4 AND status IN ({from})"
        );
        let settled_at = (!status.is_open()).then(Millis::now);
        let released = if status == CommitStatus::Rejected { text(commit) } else { text("") };
        let values = [text(status), time(settled_at), released, text(commit)];
        // If a success is lost, the entry is open again and the reconciler finds it anew. So only the intent waits for the disk.
        let changed = match status {
            CommitStatus::Committed => {
                self.run(self.database.execute_unsynced(query(&update, values))).await?
            }
            _ => self.execute(query(&update, values)).await?,
        };
        Ok(changed > 0)
    }

    /// The entries of the attempt with this fingerprint that was not rejected; none if there is no such attempt.
    pub async fn attempt(&self, fingerprint: Digest) -> Result<Vec<LedgerEntry>> {
        let commit = "SELECT commit_id FROM dataset_transactions WHERE fingerprint = $1 AND released = ''";
        self.select(
            query(&select(&format!("commit_id IN ({commit}) ORDER BY part")), [text(fingerprint)]),
            read,
        )
        .await
    }

    /// The entries of the commits that no client is waiting for any more, each commit's together.
    pub async fn open_entries(&self) -> Result<Vec<LedgerEntry>> {
        let open =
            select("settled_at IS NULL AND (status = 'unknown' OR deadline < $1) ORDER BY commit_id, part");
        self.select(query(&open, [time(Millis::now())]), read).await
    }

    /// Newest first. The limit counts commits, so that a page never ends inside one.
    pub async fn entries(&self, filter: LedgerFilter) -> Result<Vec<LedgerEntry>> {
        let conditions = Conditions::new("workspace_id = ?", text(filter.workspace))
            .and_one_of("dataset_id", filter.datasets.iter().map(text))
            .and("operation_id = ?", filter.operation.map(text))
            .and("commit_id < ?", filter.before.map(text));
        let clause = conditions.clause() + if filter.open_only { " AND settled_at IS NULL" } else { "" };
        let page = format!(
            "SELECT DISTINCT commit_id FROM dataset_transactions WHERE {clause} ORDER BY commit_id DESC LIMIT {}",
            filter.limit
        );
        let statement = select(&format!("{clause} AND commit_id IN ({page}) ORDER BY commit_id DESC, part"));
        self.select(query(&statement, conditions.values), read).await
    }

    /// Every entry that added snapshots to a dataset, or may have.
    pub async fn history(&self, dataset: ObjectId) -> Result<Vec<LedgerEntry>> {
        let adding =
            select("dataset_id = $1 AND change_kind <> 'metadata' AND released = '' ORDER BY commit_id");
        self.select(query(&adding, [text(dataset)]), read).await
    }

    /// A resend comes within minutes or not at all, and each fingerprint takes room in a unique index.
    pub async fn forget_fingerprints(&self, settled_before: Millis) -> Result<()> {
        // `+ 0` keeps the planner on the small index of fingerprints, off the large one of settlements.
        let forget = "UPDATE dataset_transactions SET fingerprint = NULL WHERE fingerprint IS NOT NULL AND settled_at + 0 < $1";
        self.execute(query(forget, [time(settled_before)])).await.map(drop)
    }

    pub async fn prune_ledger(&self, settled_before: Millis) -> Result<()> {
        self.prune("dataset_transactions", "commit_id", "settled_at < $1", time(settled_before)).await
    }
}
