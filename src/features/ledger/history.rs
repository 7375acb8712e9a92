//! Who wrote a table: its snapshots, joined to the ledger.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::time::Duration;

use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{CommitId, Kind, Totals};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::protocol::metadata::{History, Snapshot};
use icefront_core::time::Millis;
use icefront_index::{HistoryRange, Index};
use icefront_runtime::config;
use icefront_upstream::LoadOptions;
use icefront_upstream::http::Reply;

use super::LedgerService;
use super::ancestry::Ancestry;
use super::types::{HistoryQuery, Predecessor, TableHistory, WrittenSnapshot};
use crate::authorize::Call;

/// A snapshot is made before its commit, by a clock that may be behind.
const COMMIT_DELAY: Duration = Duration::from_mins(1);
/// How many commits that added none of the snapshots are read in the first look.
const OTHER_COMMITS: usize = 5000;

impl LedgerService {
    /// Lists a table's snapshots, with who wrote each. Whoever can load the table can read its
    /// stamps, so this needs no other privilege.
    pub(super) async fn history(&self, call: &Call, query: HistoryQuery) -> Result<TableHistory> {
        let ident = query.on;
        let decide = |access: &Access<'_>| {
            access.permit(access.dataset(&ident, Kind::Table)?, Privilege::ReadData)
        };
        let permit = self.authorizer.read(call, decide).await?;
        let loaded = self.upstream.load(&permit, LoadOptions::default()).await?;
        let snapshots = who_wrote(
            &self.index,
            &self.config.commits,
            &permit,
            &loaded,
            query.snapshot,
        )
        .await?;
        if let Some(wanted) = query.snapshot.filter(|_| snapshots.is_empty()) {
            return Err(ErrorKind::NotFound.with(format!(
                "{ident} has no snapshot {wanted}. If it has expired, the ledger may still have it"
            )));
        }

        // The recipient of a share does not learn how the table is built.
        let earlier = if permit.is_shared() {
            Vec::new()
        } else {
            self.index.predecessors(permit.dataset().id).await?
        };
        let predecessors = earlier
            .into_iter()
            .map(|(id, at)| Predecessor {
                id,
                succeeded_at: at.into(),
            })
            .collect();
        Ok(TableHistory {
            snapshots,
            predecessors,
        })
    }
}

/// Joins the snapshots of a loaded table to the ledger: all of them, newest first, or `only` this
/// one.
pub async fn who_wrote(
    index: &Index,
    settings: &config::Commits,
    permit: &Permit,
    loaded: &Reply,
    only: Option<i64>,
) -> Result<Vec<WrittenSnapshot>> {
    let History {
        mut snapshots,
        current_snapshot_id,
        ..
    } = loaded.metadata()?.metadata;
    let ancestry = Ancestry::of(&snapshots, current_snapshot_id);

    snapshots.retain(|snapshot| only.is_none_or(|only| only == snapshot.snapshot_id));
    snapshots.sort_by_key(|snapshot| {
        std::cmp::Reverse((snapshot.sequence_number, snapshot.timestamp_ms))
    });

    let counted = index.snapshot_rows(permit.dataset().id).await?;

    // Who wrote a shared table is its provider's business.
    let is_own = !permit.is_shared();
    let mut join = LedgerJoin {
        written: Vec::new(),
        unmatched: HashMap::new(),
        ancestry,
    };
    for snapshot in snapshots {
        let stamped = |key: &str| {
            snapshot
                .summary
                .get(&format!("{}.{key}", settings.prefix))
                .filter(|_| is_own)
                .cloned()
        };
        let totals = Totals::from_summary(|key| snapshot.summary.get(key).cloned());
        let exact_rows = totals
            .exact_rows()
            .or_else(|| *counted.get(&snapshot.snapshot_id)?);
        join.written.push(WrittenSnapshot {
            snapshot_id: snapshot.snapshot_id.to_string(),
            at: Millis(snapshot.timestamp_ms).into(),
            current: current_snapshot_id == Some(snapshot.snapshot_id),
            on_main: None,
            change: snapshot.summary.get("operation").cloned(),
            rows: exact_rows.or(totals.rows),
            rows_exact: exact_rows.is_some(),
            operation_id: stamped("operation-id"),
            principal: stamped("principal"),
            status: None,
            executor: None,
            engine: None,
        });
        if is_own {
            join.look_for_last(snapshot);
        }
    }
    join.complete(index, permit, only).await
}

/// Snapshots on their way to being joined to the ledger, which may have far more entries than the
/// table has snapshots.
struct LedgerJoin {
    ancestry: Ancestry,
    written: Vec<WrittenSnapshot>,
    /// The stamped snapshots whose entries have not been found yet, by snapshot id.
    unmatched: HashMap<i64, Unmatched>,
}

struct Unmatched {
    /// Its position in `LedgerJoin::written`.
    position: usize,
    manifest_list: String,
    /// The operation ids stamped on it. They are read under any prefix, since that setting may have
    /// changed.
    stamps: Vec<OperationId>,
}

impl LedgerJoin {
    /// Notes that the last of `written` is to be looked for in the ledger, if it has a stamp. The
    /// ledger has no snapshot without one.
    fn look_for_last(&mut self, snapshot: Snapshot) {
        let Snapshot {
            snapshot_id,
            manifest_list,
            summary,
            ..
        } = snapshot;
        let stamps = summary
            .iter()
            .filter(|(key, _)| key.ends_with(".operation-id"));
        let stamps: Vec<_> = stamps.filter_map(|(_, id)| id.parse().ok()).collect();
        if !stamps.is_empty() {
            let position = self.written.len() - 1;
            let manifest_list = manifest_list.unwrap_or_default();
            self.unmatched.insert(
                snapshot_id,
                Unmatched {
                    position,
                    manifest_list,
                    stamps,
                },
            );
        }
    }

    /// Fills in the snapshots that an entry added. It breaks once none is left to find.
    fn match_entry(&mut self, entry: &LedgerEntry) -> ControlFlow<()> {
        for added in &entry.evidence.snapshots {
            if entry.status == CommitStatus::Committed {
                self.ancestry.add_expired(added.id, added.parent);
            }
            if let Some(unmatched) = self
                .unmatched
                .get(&added.id)
                .filter(|one| one.manifest_list == added.manifest_list)
            {
                let written = &mut self.written[unmatched.position];
                written.status = Some(entry.status);
                written.executor = Some(entry.executor_name.clone());
                written.engine = Some(entry.engine.clone());
                self.unmatched.remove(&added.id);
            }
        }
        if self.unmatched.is_empty() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Looks first among the commits of about their time, and then for the rest by their stamps.
    /// One label may have very many commits.
    async fn complete(
        mut self,
        index: &Index,
        permit: &Permit,
        only: Option<i64>,
    ) -> Result<Vec<WrittenSnapshot>> {
        let dataset = permit.dataset().id;
        let workspace = permit.dataset().workspace;
        if let Some(newest) = self
            .unmatched
            .values()
            .map(|unmatched| self.written[unmatched.position].at.0)
            .max()
        {
            let before = CommitId::first_at(newest + COMMIT_DELAY);
            let limit = self.unmatched.len() + OTHER_COMMITS;
            index
                .visit_history(dataset, HistoryRange::Newest { before, limit }, |entry| {
                    self.match_entry(&entry)
                })
                .await?;
        }

        let stamps: BTreeSet<_> = self
            .unmatched
            .values()
            .flat_map(|unmatched| &unmatched.stamps)
            .cloned()
            .collect();
        for ids in Vec::from_iter(stamps).chunks(500) {
            let among = HistoryRange::Operations {
                workspace,
                ids,
                snapshot: only,
            };
            index
                .visit_history(dataset, among, |entry| self.match_entry(&entry))
                .await?;
        }
        let main = self.ancestry.main();
        for written in &mut self.written {
            written.on_main = written.snapshot_id.parse().ok().and_then(|id| main.has(id));
        }
        Ok(self.written)
    }
}
