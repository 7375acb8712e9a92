//! Who wrote a table: its snapshots, joined to the ledger.

use std::collections::HashMap;

use super::Governance;
use crate::authorize::Call;
use crate::config;
use crate::index::Index;
use crate::model::{ErrorKind, Kind, Millis, Privilege, Result, Totals};
use crate::policy::{Access, Permit};
use crate::upstream::Load;
use crate::upstream::http::Reply;
use crate::wire::admin::{HistoryQuery, Predecessor, TableHistory, WrittenSnapshot};
use crate::wire::metadata::History;

impl Governance {
    /// Whoever can load the table can read its stamps, so this takes no more.
    pub async fn history(&self, call: &Call, query: HistoryQuery) -> Result<TableHistory> {
        let ident = query.on;
        let rule =
            |access: &Access<'_>| access.permit(access.dataset(&ident, Kind::Table)?, Privilege::ReadData);
        let permit = self.authorizer.read(call, rule).await?;
        let loaded = self.upstream.load(&permit, Load::default()).await?;
        let mut snapshots = who_wrote(&self.index, &self.config.commits, &permit, &loaded).await?;
        if let Some(wanted) = query.snapshot.map(|id| id.to_string()) {
            snapshots.retain(|one| one.snapshot_id == wanted);
            if snapshots.is_empty() {
                return Err(ErrorKind::NotFound.with(format!(
                    "{ident} has no snapshot {wanted}. If it has expired, the ledger may still have it"
                )));
            }
        }
        // Nor does a recipient learn how a shared table is built.
        let earlier = if permit.is_shared() {
            Vec::new()
        } else {
            self.index.predecessors(permit.dataset().id).await?
        };
        let predecessors =
            earlier.into_iter().map(|(id, at)| Predecessor { id, succeeded_at: at.into() }).collect();
        Ok(TableHistory { snapshots, predecessors })
    }
}

/// The snapshots of a loaded table, newest first.
pub async fn who_wrote(
    index: &Index,
    settings: &config::Commits,
    permit: &Permit,
    loaded: &Reply,
) -> Result<Vec<WrittenSnapshot>> {
    let mut table = loaded.metadata::<History>()?.metadata;
    // Who wrote a shared table is its provider's business.
    let is_own = !permit.is_shared();
    let entries = if is_own { index.history(permit.dataset().id).await? } else { Vec::new() };
    let mut by_file = HashMap::new();
    for entry in &entries {
        by_file.extend(
            entry.evidence.snapshots.iter().map(|added| ((added.id, added.manifest_list.as_str()), entry)),
        );
    }
    table
        .snapshots
        .sort_by_key(|snapshot| std::cmp::Reverse((snapshot.sequence_number, snapshot.timestamp_ms)));
    let written = table.snapshots.iter().map(|snapshot| {
        let entry =
            by_file.get(&(snapshot.snapshot_id, snapshot.manifest_list.as_deref().unwrap_or_default()));
        let stamped = |key: &str| {
            snapshot.summary.get(&format!("{}.{key}", settings.prefix)).filter(|_| is_own).cloned()
        };
        let totals = Totals::from_summary(|key| snapshot.summary.get(key).cloned());
        WrittenSnapshot {
            snapshot_id: snapshot.snapshot_id.to_string(),
            at: Millis(snapshot.timestamp_ms).into(),
            current: table.current_snapshot_id == Some(snapshot.snapshot_id),
            change: snapshot.summary.get("operation").cloned(),
            rows: totals.rows,
            rows_exact: totals.exact,
            operation_id: stamped("operation-id"),
            principal: stamped("principal"),
            status: entry.map(|entry| entry.status),
            executor: entry.map(|entry| entry.executor_name.clone()),
            engine: entry.map(|entry| entry.engine.clone()),
        }
    });
    Ok(written.collect())
}
