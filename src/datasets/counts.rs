//! Counts the rows and the bytes of the tables whose snapshots' summaries do not give them exactly.
//!
//! A commit only marks its table as due. The count is background work, by one replica at a time.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use icefront_core::access::Permit;
use icefront_core::catalog::Totals;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_files::FileError;
use icefront_index::{Counted, SnapshotRows};

use super::Datasets;
use crate::authorize::System;

/// How long a replica has a table to itself. If it dies, another goes on after that.
const CLAIM: Duration = Duration::from_mins(5);
/// How long one turn spends on a table's older snapshots, and how many it counts at most.
const HISTORY_TIME: Duration = Duration::from_secs(2);
const HISTORY_SNAPSHOTS: usize = 200;
/// A table waits this many times as long as its last turn took, so a busy one takes a small share.
const REST: u32 = 4;
/// How long a table waits after the upstream or the store could not be asked.
const PAUSE_AFTER_OUTAGE: Duration = Duration::from_mins(1);

impl Datasets {
    /// Gives a turn to each table that is due.
    pub(crate) async fn count_due_tables(&self, system: &System) -> Result<()> {
        let all_due = self.index.due_counts().await?;
        if all_due.is_empty() {
            return Ok(());
        }
        // A table may be newer than this replica's snapshot.
        self.index.refresh().await?;

        for due in all_due {
            if !self.index.claim_count(&due, Millis::now() + CLAIM).await? {
                continue;
            }
            let began = Instant::now();
            let mut counted = Counted::default();
            let mut pause = Duration::ZERO;
            let dataset = system.snapshot().dataset(due.dataset).cloned();
            if let Some(dataset) = dataset.filter(|dataset| dataset.lifecycle.has_table())
                && let Err(error) = self.count(&system.permit(&dataset), &mut counted).await
            {
                tracing::warn!(dataset = %dataset.id, "rows were not counted: {error}");
                counted.is_unfinished = true;
                pause = PAUSE_AFTER_OUTAGE;
            }
            let next = Millis::now() + pause.max(began.elapsed() * REST);
            self.index.store_count(&due, &counted, next).await?;
        }
        Ok(())
    }

    /// Counts a table's current snapshot, and then others, newest first. An error is an outage.
    async fn count(&self, permit: &Permit, counted: &mut Counted) -> Result<()> {
        let reach = self.files.for_table(permit).check_reachable().await;
        if unless_outage(permit, reach)?.is_none() {
            return Ok(());
        }
        let table = self.upstream.table_state(permit).await?;
        let known = self.index.snapshot_rows(permit.dataset().id).await?;
        let expired = known.keys().filter(|id| !table.snapshots.contains_key(id));
        counted.expired_snapshots = expired.copied().collect();

        let head = table
            .head(MAIN)
            .filter(|id| table.snapshots.contains_key(id));
        if let Some(head) = head {
            let mut totals = summary_totals(&table, head);
            if totals.exact_rows().is_none() {
                let rows = match known.get(&head) {
                    Some(Some(rows)) => Some(*rows),
                    _ => self.count_rows(permit, &table, head).await?,
                };
                counted.new_snapshots.insert(head, rows);
                totals.exact = rows.is_some();
                totals.rows = rows.or(totals.rows);
            }
            if totals.bytes.is_none() {
                let bytes = self.files.for_table(permit).count_bytes(&table, head).await;
                totals.bytes = unless_outage(permit, bytes)?.and_then(|n| n.try_into().ok());
            }
            counted.totals = Some(totals);
        }

        let began = Instant::now();
        for id in uncounted(&table, &known).filter(|id| Some(*id) != head) {
            if began.elapsed() > HISTORY_TIME || counted.new_snapshots.len() >= HISTORY_SNAPSHOTS {
                counted.is_unfinished = true;
                break;
            }
            let rows = self.count_rows(permit, &table, id).await?;
            counted.new_snapshots.insert(id, rows);
        }
        Ok(())
    }

    /// `None` if the snapshot's files cannot be read.
    async fn count_rows(
        &self,
        permit: &Permit,
        table: &TableState,
        id: i64,
    ) -> Result<Option<i64>> {
        let rows = self.files.for_table(permit).count_rows(table, id).await;
        Ok(unless_outage(permit, rows)?.and_then(|rows| rows.try_into().ok()))
    }
}

/// Turns a fault that another try would not mend into `None`.
fn unless_outage<T>(permit: &Permit, outcome: Result<T, FileError>) -> Result<Option<T>> {
    match outcome {
        Err(fault) if fault.is_outage() => Err(fault.into()),
        Err(FileError::Invalid(reason)) => {
            tracing::info!(dataset = %permit.dataset().id, "a snapshot cannot be counted: {reason}");
            Ok(None)
        }
        outcome => Ok(outcome.ok()),
    }
}

fn summary_totals(table: &TableState, id: i64) -> Totals {
    Totals::from_summary(|key| table.snapshots.get(&id)?.summary(key))
}

/// The snapshots whose exact rows neither their summary nor the Index has, newest first.
fn uncounted(table: &TableState, known: &SnapshotRows) -> impl Iterator<Item = i64> + use<> {
    let lacks_count =
        |id: &i64| !known.contains_key(id) && summary_totals(table, *id).exact_rows().is_none();
    let mut ids: Vec<_> = table
        .snapshots
        .keys()
        .copied()
        .filter(lacks_count)
        .collect();
    ids.sort_by_key(|id| Reverse(table.snapshots[id].timestamp_ms));
    ids.into_iter()
}
