//! Reading the ledger, and forgetting what is old in it.

use std::ops::ControlFlow;

use icefront_core::catalog::{CommitId, Digest, ObjectId};
use icefront_core::error::Result;
use icefront_core::ledger::{LedgerEntry, RefMove};
use icefront_core::operations::OperationId;
use icefront_core::time::Millis;

use crate::Index;
use crate::sql::{Conditions, Row, query, text, time};

pub(super) const COLUMNS: &str = "commit_id, workspace_id, dataset_id, operation_id, rule, opener_id, opener_name, \
    executor_id, executor_name, engine, change_kind, evidence, status, request_id, created_at, deadline, \
    settled_at, once_key";

/// Where in a dataset's history to look. All of it may be millions of entries.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    /// So many commits before this one, newest first.
    Newest { before: CommitId, limit: usize },
    /// The commits under these operation ids. With a `snapshot`, those that cannot have added it are left out.
    Operations {
        workspace: ObjectId,
        ids: &'a [OperationId],
        snapshot: Option<i64>,
    },
}

pub struct LedgerFilter {
    pub workspace: ObjectId,
    /// With none, all of the workspace's.
    pub datasets: Vec<ObjectId>,
    pub operation: Option<OperationId>,
    pub open_only: bool,
    /// With `open_only`, also the commits that are overdue and may still land.
    pub with_watched: bool,
    pub before: Option<CommitId>,
    pub after: Option<CommitId>,
    pub limit: u32,
}

impl LedgerFilter {
    pub fn of(workspace: ObjectId, limit: u32) -> Self {
        Self {
            workspace,
            datasets: Vec::new(),
            operation: None,
            open_only: false,
            with_watched: false,
            before: None,
            after: None,
            limit,
        }
    }
}

pub(super) fn read(row: &Row) -> sqlx::Result<LedgerEntry> {
    Ok(LedgerEntry {
        commit: row.parse("commit_id")?,
        workspace: row.parse("workspace_id")?,
        dataset: row.parse("dataset_id")?,
        operation: row.parse("operation_id")?,
        id_source: row.parse("rule")?,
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

pub(super) fn select(condition: &str) -> String {
    format!("SELECT {COLUMNS} FROM dataset_transactions WHERE {condition}")
}

impl Index {
    /// The entries of the attempt with this fingerprint that was not rejected; none if there is no such attempt.
    pub async fn attempt(&self, fingerprint: Digest) -> Result<Vec<LedgerEntry>> {
        let commit =
            "SELECT commit_id FROM dataset_transactions WHERE fingerprint = $1 AND released = ''";
        self.select(
            query(
                &select(&format!("commit_id IN ({commit}) ORDER BY part")),
                [text(fingerprint)],
            ),
            read,
        )
        .await
    }

    /// The entries of the commits that no client is waiting for any more, each commit's together.
    pub async fn open_entries(&self) -> Result<Vec<LedgerEntry>> {
        let open = select(
            "settled_at IS NULL AND (status = 'unknown' OR deadline < $1) ORDER BY commit_id, part",
        );
        self.select(query(&open, [time(Millis::now())]), read).await
    }

    /// Newest first. The limit counts commits, so that a page never ends inside one.
    pub async fn entries(&self, filter: LedgerFilter) -> Result<Vec<LedgerEntry>> {
        // `|| ''` keeps the planner on the index that leads to the fewest entries.
        let (workspace, dataset) = match &filter {
            LedgerFilter {
                open_only: true, ..
            } => ("workspace_id || '' = ?", "dataset_id || '' IN (?)"),
            LedgerFilter {
                operation: Some(_), ..
            } => ("workspace_id = ?", "dataset_id IN (?)"),
            LedgerFilter { .. } => ("workspace_id || '' = ?", "dataset_id IN (?)"),
        };
        let conditions = Conditions::new(workspace, text(filter.workspace))
            .and_list(dataset, filter.datasets.iter().map(text))
            .and("operation_id = ?", filter.operation.map(text))
            .and("commit_id < ?", filter.before.map(text))
            .and("commit_id > ?", filter.after.map(text));
        let clause = conditions.clause()
            + match (filter.open_only, filter.with_watched) {
                (true, true) => " AND (settled_at IS NULL OR watch_at >= 0)",
                (true, false) => " AND settled_at IS NULL",
                (false, _) => "",
            };
        let page = format!(
            "SELECT DISTINCT commit_id FROM dataset_transactions WHERE {clause} ORDER BY commit_id DESC LIMIT {}",
            filter.limit
        );
        let statement = select(&format!(
            "{clause} AND commit_id IN ({page}) ORDER BY commit_id DESC, part"
        ));
        self.select(query(&statement, conditions.values), read)
            .await
    }

    /// Shows `visit` the entries that added snapshots to a dataset or may have, until it has seen enough.
    pub async fn visit_history(
        &self,
        dataset: ObjectId,
        among: Among<'_>,
        mut visit: impl FnMut(LedgerEntry) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        const ADDING: &str = "change_kind <> 'metadata' AND released = ''";
        let (conditions, order) = match among {
            Among::Newest { before, limit } => {
                let conditions = Conditions::new("dataset_id = ?", text(dataset))
                    .and("commit_id < ?", Some(text(before)));
                let page = format!(
                    "SELECT commit_id FROM dataset_transactions WHERE {} AND {ADDING} ORDER BY commit_id DESC LIMIT {limit}",
                    conditions.clause()
                );
                (
                    conditions,
                    format!("AND commit_id IN ({page}) ORDER BY commit_id DESC"),
                )
            }
            Among::Operations {
                workspace,
                ids,
                snapshot,
            } => (
                // `|| ''` keeps the planner off the dataset's whole history.
                Conditions::new("dataset_id || '' = ?", text(dataset))
                    .and("workspace_id = ?", Some(text(workspace)))
                    .and_list("operation_id IN (?)", ids.iter().map(text))
                    .and(
                        "evidence LIKE ?",
                        snapshot.map(|id| text(format_args!("%{id}%"))),
                    ),
                String::new(),
            ),
        };
        let adding = select(&format!("{} AND {ADDING} {order}", conditions.clause()));
        let adding = query(&adding, conditions.values).recurring(false);
        self.run(
            self.database
                .visit(adding, |row: &Row| read(row).map(&mut visit)),
        )
        .await
    }

    /// The last move of a ref by a commit that landed before this one, if the ledger has any.
    pub async fn last_move(
        &self,
        dataset: ObjectId,
        name: &str,
        before: CommitId,
    ) -> Result<Option<RefMove>> {
        const MOST_READ: usize = 1000;
        // Only to pass over most entries quickly.
        let plain = name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .collect::<Vec<_>>()
            .join("%");
        let conditions = Conditions::new("dataset_id = ?", text(dataset))
            .and("commit_id < ?", Some(text(before)))
            .and(
                "evidence LIKE ?",
                Some(text(format_args!(r#"%"name":"{plain}"%"#))),
            );
        let earlier = format!(
            "{} AND status = 'committed' ORDER BY commit_id DESC, part DESC LIMIT {MOST_READ}",
            conditions.clause()
        );
        let mut found: Option<(CommitId, RefMove)> = None;
        let look = |row: &Row| {
            let entry = read(row)?;
            // A commit that came earlier may have been rebased onto a later one, but only until its deadline.
            if found
                .as_ref()
                .is_some_and(|(order, _)| CommitId::first_at(entry.deadline) < *order)
            {
                return Ok(ControlFlow::Break(()));
            }
            let is_later = entry.order() < before
                && found
                    .as_ref()
                    .is_none_or(|(order, _)| entry.order() > *order);
            let moved = entry
                .evidence
                .refs
                .iter()
                .rfind(|one| is_later && one.name == name)
                .cloned();
            found = moved.map(|moved| (entry.order(), moved)).or(found.take());
            Ok(ControlFlow::Continue(()))
        };
        self.run(
            self.database
                .visit(query(&select(&earlier), conditions.values), look),
        )
        .await?;
        Ok(found.map(|(_, moved)| moved))
    }

    /// A resend comes within minutes or not at all, and each fingerprint takes room in a unique index. A watched commit
    /// keeps its own, since no resend of it may be refused.
    pub async fn forget_fingerprints(&self, settled_before: Millis) -> Result<()> {
        // `+ 0` keeps the planner on the small index of fingerprints, off the large one of settlements.
        let forget = "UPDATE dataset_transactions SET fingerprint = NULL WHERE fingerprint IS NOT NULL AND settled_at + 0 < $1 \
            AND watch_at IS NULL";
        self.execute(query(forget, [time(settled_before)]))
            .await
            .map(drop)
    }

    pub async fn prune_ledger(&self, settled_before: Millis) -> Result<()> {
        self.prune(
            "dataset_transactions",
            "commit_id",
            "settled_at < $1",
            time(settled_before),
        )
        .await
    }
}
