//! Reads the ledger, and forgets what is old in it.
//!
//! The ledger's indexes are partial, and a query can use one only by stating its condition. So a
//! query for a dataset's entries must say [`OPEN`] or [`SETTLED`], or it reads the whole ledger.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use icefront_core::catalog::{CommitId, Digest, ObjectId};
use icefront_core::error::Result;
use icefront_core::ledger::{LedgerEntry, RefMove};
use icefront_core::operations::OperationId;
use icefront_core::time::Millis;

use super::pages::{Bindings, Range, union_all};
use crate::Index;
use crate::sql::{Conditions, Query, Row, query, text, time};

pub(super) const COLUMNS: &str = "commit_id, workspace_id, dataset_id, operation_id, rule, \
    opener_id, opener_name, executor_id, executor_name, engine, change_kind, evidence, status, \
    request_id, created_at, deadline, settled_at, once_key";

/// The condition of the index `ledger_open`.
pub(super) const OPEN: &str = "settled_at IS NULL";

/// The condition of the index `ledger_settled_by_dataset`.
pub(super) const SETTLED: &str = "settled_at IS NOT NULL";

/// The condition of the index `ledger_settled_by_workspace`. It picks what [`SETTLED`] does.
const SETTLED_IN_WORKSPACE: &str = "settled_at >= 0";

/// The condition of the index `ledger_by_operation`, which every entry meets.
const HAS_OPERATION: &str = "operation_id IS NOT NULL";

/// Picks the entries that were settled before `$1`, and whose fingerprints can be forgotten.
pub(super) const OLD_FINGERPRINTS: &str =
    "fingerprint IS NOT NULL AND (settled_at < $1) IS TRUE AND watch_at IS NULL";

/// Together, these pick the entries that were settled before `$1`. The first reads the index
/// `ledger_by_settlement`, and the second `ledger_by_fingerprint`.
pub(super) const OLD: [&str; 2] = [
    "fingerprint IS NULL AND settled_at < $1 ORDER BY settled_at",
    "fingerprint IS NOT NULL AND (settled_at < $1) IS TRUE ORDER BY fingerprint",
];

/// Picks the entries that are open, or overdue and still watched for. `watch_at` is never negative,
/// and as a range it lets each side of the `OR` use its own index.
pub(super) const MAY_STILL_LAND: &str = "(settled_at IS NULL OR watch_at >= 0)";

/// Where in a dataset's history to look. All of it may be millions of entries.
#[derive(Clone, Copy)]
pub enum HistoryRange<'a> {
    /// Up to `limit` commits before this one, newest first.
    Newest { before: CommitId, limit: usize },
    /// The commits under these operation ids. With a `snapshot`, those that cannot have added it
    /// are left out.
    Operations {
        workspace: ObjectId,
        ids: &'a [OperationId],
        snapshot: Option<i64>,
    },
}

/// Which entries of the ledger to list.
pub struct LedgerFilter {
    pub workspace: ObjectId,
    /// The datasets whose entries are wanted. If this is empty, all of the workspace's are.
    pub datasets: Vec<ObjectId>,
    pub operation: Option<OperationId>,
    pub open_only: bool,
    /// With `open_only`, whether to include the commits that are overdue and may still land.
    pub with_watched: bool,
    /// Whether to leave out the commits that no expectation judged. It does not go with `open_only`.
    pub judged_only: bool,
    pub before: Option<CommitId>,
    pub after: Option<CommitId>,
    /// The most commits to return. One commit may have several entries.
    pub limit: u32,
}

impl LedgerFilter {
    /// Returns a filter for a workspace's newest commits.
    pub fn of(workspace: ObjectId, limit: u32) -> Self {
        Self {
            workspace,
            datasets: Vec::new(),
            operation: None,
            open_only: false,
            with_watched: false,
            judged_only: false,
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

/// Returns a query for the entries that meet a condition.
pub(super) fn select(condition: &str) -> String {
    format!("SELECT {COLUMNS} FROM dataset_transactions WHERE {condition}")
}

/// Returns a query for the ids of the newest commits that have `value` in `column`, and that meet
/// the conditions.
fn newest_commits(column: &str, value: &str, conditions: &[String], limit: usize) -> String {
    let range = Range {
        table: "dataset_transactions",
        column,
        value,
        order: &["commit_id"],
        newest_first: true,
    };
    let commits = range.select(&format!("DISTINCT {column}, commit_id"), conditions, limit);
    format!("SELECT commit_id FROM ({commits}) commits")
}

/// Returns a query for the entries that meet `wanted`, of the newest `limit` commits that are open
/// or that a query in `settled` gives.
fn select_page(mut settled: Vec<String>, wanted: &[String], limit: usize) -> String {
    // `IS TRUE` hides the conditions from the planner, which could choose a worse index for them.
    let wanted = format!("({}) IS TRUE", wanted.join(" AND "));
    settled.push(format!(
        "SELECT commit_id FROM dataset_transactions WHERE {OPEN} AND {wanted}"
    ));
    let page = format!(
        "SELECT DISTINCT commit_id FROM ({}) commits ORDER BY commit_id DESC LIMIT {limit}",
        union_all(&settled)
    );
    select(&format!(
        "commit_id IN ({page}) AND {wanted} ORDER BY commit_id DESC, part"
    ))
}

impl LedgerFilter {
    /// Returns the query for a page of entries, open or settled.
    pub(super) fn select_page(&self) -> Query {
        let mut bindings = Bindings::default();
        let limit = self.limit as usize;
        let workspace = bindings.bind(text(self.workspace));
        let datasets: Vec<_> = self
            .datasets
            .iter()
            .map(|id| bindings.bind(text(id)))
            .collect();
        let mut between = Vec::from_iter(bindings.test("commit_id <", self.before.map(text)));
        between.extend(bindings.test("commit_id >", self.after.map(text)));
        between.extend(self.judged_only.then(|| "has_checks = 1".to_owned()));

        let mut wanted = between.clone();
        wanted.push(format!("workspace_id = {workspace}"));
        if !datasets.is_empty() {
            wanted.push(format!("dataset_id IN ({})", datasets.join(", ")));
        }

        let newest = |column, value: &String, state: &str| {
            let conditions = [&[state.to_owned()], &between[..]].concat();
            newest_commits(column, value, &conditions, limit)
        };
        let settled = if let Some(operation) = &self.operation {
            let operation = bindings.bind(text(operation));
            let conditions = [&[HAS_OPERATION.to_owned()], &wanted[..]].concat();
            let commits = newest_commits("operation_id", &operation, &conditions, limit);
            wanted.push(format!("operation_id = {operation}"));
            vec![commits]
        } else if datasets.is_empty() {
            vec![newest("workspace_id", &workspace, SETTLED_IN_WORKSPACE)]
        } else {
            let of_dataset = |dataset| newest("dataset_id", dataset, SETTLED);
            datasets.iter().map(of_dataset).collect()
        };
        bindings.into_query(&select_page(settled, &wanted, limit))
    }
}

/// Returns the query for the entries that added snapshots to a dataset or may have.
pub(super) fn select_history(dataset: ObjectId, among: HistoryRange<'_>) -> Query {
    const ADDS_SNAPSHOTS: &str = "change_kind <> 'metadata' AND released = ''";
    match among {
        HistoryRange::Newest { before, limit } => {
            let earlier = format!("commit_id < $2 AND {ADDS_SNAPSHOTS}");
            let settled = [earlier.clone(), SETTLED.to_owned()];
            let commits = newest_commits("dataset_id", "$1", &settled, limit);
            let wanted = [earlier, "dataset_id = $1".to_owned()];
            let entries = select_page(vec![commits], &wanted, limit);
            query(&entries, [text(dataset), text(before)])
        }
        HistoryRange::Operations {
            workspace,
            ids,
            snapshot,
        } => {
            // The pattern only spares parsing most entries, and the caller looks at those that are
            // left. An exact test would take an index entry for each snapshot of each commit.
            let mentions_snapshot = snapshot.map(|id| text(format_args!("%{id}%")));
            let conditions = Conditions::new("dataset_id = ?", text(dataset))
                .and_clause(ADDS_SNAPSHOTS)
                .and_clause(HAS_OPERATION)
                .and("workspace_id = ?", Some(text(workspace)))
                .and_list("operation_id IN (?)", ids.iter().map(text))
                .and("evidence LIKE ?", mentions_snapshot);
            query(&select(&conditions.clause()), conditions.values)
        }
    }
}

impl Index {
    /// Returns the entries of the attempt with this fingerprint that was not rejected, if there is
    /// one.
    pub async fn attempt(&self, fingerprint: Digest) -> Result<Vec<LedgerEntry>> {
        let commit =
            "SELECT commit_id FROM dataset_transactions WHERE fingerprint = $1 AND released = ''";
        let entries = select(&format!("commit_id IN ({commit}) ORDER BY part"));
        self.select(query(&entries, [text(fingerprint)]), read)
            .await
    }

    /// Returns the entries of the open commits that no client is waiting for any more. Each
    /// commit's are together.
    pub async fn open_entries(&self) -> Result<Vec<LedgerEntry>> {
        let open = select(&format!(
            "{OPEN} AND (status = 'unknown' OR deadline < $1) ORDER BY commit_id, part"
        ));
        self.select(query(&open, [time(Millis::now())]), read).await
    }

    /// Lists entries, newest first. The limit counts commits, so that a page never ends inside one.
    pub async fn entries(&self, filter: LedgerFilter) -> Result<Vec<LedgerEntry>> {
        if !filter.open_only {
            return self.select(filter.select_page(), read).await;
        }

        let state = if filter.with_watched {
            MAY_STILL_LAND
        } else {
            OPEN
        };
        let conditions = Conditions::new("workspace_id = ?", text(filter.workspace))
            .and_list("dataset_id IN (?)", filter.datasets.iter().map(text))
            .and("operation_id = ?", filter.operation.as_ref().map(text))
            .and("commit_id < ?", filter.before.map(text))
            .and("commit_id > ?", filter.after.map(text))
            .and_clause(state);
        self.newest_unsettled(conditions, filter.limit).await
    }

    /// Returns the entries of the newest `limit` commits, among the few that are not settled for
    /// good.
    ///
    /// They are sorted here. To spare itself a sort, a database may read the whole ledger in order.
    async fn newest_unsettled(
        &self,
        conditions: Conditions,
        limit: u32,
    ) -> Result<Vec<LedgerEntry>> {
        let clause = conditions.clause();
        let select = format!("SELECT {COLUMNS}, part FROM dataset_transactions WHERE {clause}");
        let with_part = |row: &Row| Ok((read(row)?, row.int("part")?));
        let mut rows = self
            .select(query(&select, conditions.values), with_part)
            .await?;
        rows.sort_by_key(|(entry, part)| (Reverse(entry.commit), *part));

        let mut entries: Vec<_> = rows.into_iter().map(|(entry, _)| entry).collect();
        let commits = entries.chunk_by(|a, b| a.commit == b.commit);
        let length = commits.take(limit as usize).map(<[_]>::len).sum();
        entries.truncate(length);
        Ok(entries)
    }

    /// Shows `visit` the entries that added snapshots to a dataset or may have, until it has seen
    /// enough.
    pub async fn visit_history(
        &self,
        dataset: ObjectId,
        among: HistoryRange<'_>,
        mut visit: impl FnMut(LedgerEntry) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        let history = select_history(dataset, among);
        let visit_row = |row: &Row| read(row).map(&mut visit);
        self.run(self.database.visit(history.recurring(false), visit_row))
            .await
    }

    /// Returns the last move of a ref by a commit that landed before this one, if the ledger has
    /// any.
    pub async fn last_move(
        &self,
        dataset: ObjectId,
        name: &str,
        before: CommitId,
    ) -> Result<Option<RefMove>> {
        const MAX_ENTRIES_READ: usize = 1000;

        // The pattern only spares parsing most entries, and the exact test is below. Making it in
        // SQL would take an index entry for each ref of each commit.
        let name_pattern = name.replace(|c: char| !c.is_ascii_alphanumeric(), "%");
        let mentions_ref = text(format_args!(r#"%"name":"{name_pattern}"%"#));
        let earlier = select(&format!(
            "dataset_id IN ($1, $1) AND {SETTLED} AND commit_id < $2 AND evidence LIKE $3 \
             AND status = 'committed' \
             ORDER BY dataset_id DESC, commit_id DESC, part DESC LIMIT {MAX_ENTRIES_READ}"
        ));
        let earlier = query(&earlier, [text(dataset), text(before), mentions_ref]);

        let mut latest: Option<(CommitId, RefMove)> = None;
        let consider = |row: &Row| {
            let entry = read(row)?;
            let latest_order = latest.as_ref().map(|(order, _)| *order);
            // A commit that came earlier may have been rebased onto a later one, but only until its
            // deadline.
            if latest_order.is_some_and(|order| CommitId::first_at(entry.deadline) < order) {
                return Ok(ControlFlow::Break(()));
            }

            let order = entry.order();
            let is_later = order < before && latest_order.is_none_or(|latest| order > latest);
            if is_later
                && let Some(moved) = entry.evidence.refs.iter().rfind(|moved| moved.name == name)
            {
                latest = Some((order, moved.clone()));
            }
            Ok(ControlFlow::Continue(()))
        };
        self.run(self.database.visit(earlier, consider)).await?;
        Ok(latest.map(|(_, moved)| moved))
    }

    /// Forgets the fingerprints of the commits that were settled before this time.
    ///
    /// A resend comes within minutes or not at all, and each fingerprint takes room in a unique
    /// index. A watched commit keeps its fingerprint, since no resend of it may be refused.
    pub async fn forget_fingerprints(&self, settled_before: Millis) -> Result<()> {
        let forget =
            format!("UPDATE dataset_transactions SET fingerprint = NULL WHERE {OLD_FINGERPRINTS}");
        self.execute(query(&forget, [time(settled_before)])).await?;
        Ok(())
    }

    /// Deletes the commits that were settled before this time.
    pub async fn prune_ledger(&self, settled_before: Millis) -> Result<()> {
        for condition in OLD {
            self.prune(
                "dataset_transactions",
                "commit_id",
                condition,
                time(settled_before),
            )
            .await?;
        }
        Ok(())
    }
}
