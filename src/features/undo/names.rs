//! The part of an undo that takes back creates, renames and drops. `icefront_core::undo` decides
//! it.

use std::collections::BTreeMap;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::catalog::{CommitId, Kind, ObjectId, ObjectPath};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, Head, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use icefront_core::undo::{NameChange, NameHistories, NameHistory, NameMove, NamePlan};
use icefront_index::LedgerFilter;

use super::UndoService;
use super::conflicts::describe_authors;
use super::types::{LeftAlone, UndoneName};
use crate::authorize::Call;

const MAX_NAME_CHANGES: u32 = 10_000;
const MAX_ENTRIES_READ: u32 = 1000;
/// An undo can be undone, so what it drops is kept at least this long, whatever `retention.undrop`
/// says.
const MIN_RETENTION: Duration = Duration::from_hours(1);

impl UndoService {
    /// Reads the history of each dataset that was created, renamed or dropped under an id.
    pub(super) async fn names_under(
        &self,
        workspace: ObjectId,
        id: &OperationId,
    ) -> Result<NameHistories> {
        let changes = self
            .index
            .name_changes(workspace, id, MAX_NAME_CHANGES + 1)
            .await?;
        if changes.len() > MAX_NAME_CHANGES as usize {
            return Err(Error::bad_request(format!(
                "{id} has more than the {MAX_NAME_CHANGES} creates, renames and drops that an undo can take back"
            )));
        }
        if changes.iter().any(NameChange::is_unsettled) {
            return Err(ErrorKind::Conflict.with(format!(
                "A create of {id} is not settled yet. Nothing was changed; try again in a minute"
            )));
        }
        let mut histories = NameHistory::from_changes(changes);
        for (dataset, history) in &mut histories {
            if history.before.is_some() {
                history.successor = self.index.successor(*dataset).await?;
            }
        }
        Ok(histories)
    }

    /// Notes which of the tables that a plan undrops the upstream can no longer load.
    pub(super) async fn check_undrops(
        &self,
        plan: &NamePlan,
        histories: &mut NameHistories,
    ) -> Result<()> {
        for (id, history) in histories {
            let Some(moved) = plan.moves.get(id).filter(|moved| moved.is_undrop()) else {
                continue;
            };
            match self.datasets.check_still_loads(&moved.permit).await {
                Err(refusal) if refusal.kind == ErrorKind::Conflict => {
                    history.unloadable = Some(refusal.message);
                }
                loads => loads?,
            }
        }
        Ok(())
    }

    /// Returns the report's rows for the moves in `plan`, sorted by name.
    pub(super) async fn describe_moves(
        &self,
        id: &OperationId,
        plan: &NamePlan,
        histories: &NameHistories,
        mut destinations: BTreeMap<ObjectId, ObjectPath>,
        spans_recovery: bool,
    ) -> Result<Vec<UndoneName>> {
        let mut rows = Vec::new();
        for (dataset, moved) in &plan.moves {
            let history = &histories[dataset];
            let to = destinations.remove(dataset);

            // Only dropping a table discards what others have written to it.
            let mut discards = Vec::new();
            if to.is_none() {
                discards = self.other_writers(id, moved, history.since).await?;
                if spans_recovery && moved.dataset().kind == Kind::Table {
                    let lost = "any commit that the ledger lost when the Index was restored";
                    discards.push(lost.to_owned());
                }
            }

            rows.push(UndoneName {
                dataset: moved.dataset().id,
                from: (!moved.is_undrop()).then(|| moved.permit.path().into()),
                to,
                by: history.by.clone(),
                discards,
            });
        }
        rows.sort_by_cached_key(|row| (row.from.clone().or(row.to.clone()), row.from.is_none()));
        Ok(rows)
    }

    /// Names who else has written to a table since the operation gave it its name, unless all of
    /// that has been taken back.
    async fn other_writers(
        &self,
        id: &OperationId,
        moved: &NameMove,
        since: Millis,
    ) -> Result<Vec<String>> {
        let filter = LedgerFilter {
            datasets: vec![moved.dataset().id],
            after: Some(CommitId::first_at(since)),
            ..LedgerFilter::of(moved.dataset().workspace, MAX_ENTRIES_READ)
        };
        let mut entries = self.index.entries(filter).await?;
        let has_all_entries = entries.len() < MAX_ENTRIES_READ as usize;
        entries.retain(|entry| {
            entry.operation != *id
                && entry.status != CommitStatus::Rejected
                && !entry.evidence.refs.is_empty()
                && !entry.is_maintenance()
        });
        entries.sort_by_key(LedgerEntry::order);

        // For each ref, where it was before the first of those commits, and after the last.
        let mut ends = BTreeMap::<_, (Head, Head)>::new();
        for moved in entries.iter().flat_map(|entry| &entry.evidence.refs) {
            let (_, last) = ends.entry(&moved.name).or_insert((moved.from, moved.from));
            *last = moved.to.into();
        }
        let is_taken_back = has_all_entries && ends.values().all(|(first, last)| first == last);
        Ok(if is_taken_back {
            Vec::new()
        } else {
            describe_authors(entries.iter())
        })
    }

    /// Returns the writes to the Index that carry out a plan.
    pub(super) fn name_changes(
        &self,
        access: &Access<'_>,
        plan: &NamePlan,
        histories: &NameHistories,
    ) -> Vec<RecordWrite> {
        let retention = &self.config.retention;
        let until = Millis::now() + retention.undrop.max(MIN_RETENTION);
        access.writes_for_name_plan(plan, histories, |dataset| {
            dataset.dropped(access.caller.id, until, retention.purge_dropped)
        })
    }

    /// Stores all of a plan in one transaction, if the same is still to be done.
    pub(super) async fn move_names(
        &self,
        call: &Call,
        own_id: &OperationId,
        planned: &NamePlan,
        histories: &NameHistories,
    ) -> Result<()> {
        let plan = |access: &Access<'_>| {
            let mut now = access.plan_names(histories, true)?;
            now.moves.retain(|id, _| planned.moves.contains_key(id));
            let is_same = |(id, moved): (&ObjectId, &NameMove)| {
                now.moves
                    .get(id)
                    .is_some_and(|now| now.dataset().lifecycle == moved.dataset().lifecycle)
            };
            if !planned.moves.iter().all(is_same) {
                return Err(ErrorKind::Conflict
                    .with("Names or grants have changed since the undo was planned"));
            }
            Ok((self.name_changes(access, &now, histories), ()))
        };
        self.authorizer
            .change_with_operation_id(call, own_id, plan)
            .await
    }
}

/// Lists what a plan cannot take back. A dataset that has no name goes by the one that it had.
pub(super) fn obstacles(
    access: &Access<'_>,
    plan: &NamePlan,
    histories: &NameHistories,
) -> Vec<LeftAlone> {
    let obstacle = |(id, what): (&ObjectId, &String)| {
        let history = &histories[id];
        let former = history.before.as_ref().filter(|place| {
            history.by.contains(&*access.caller.name)
                || access.holds(place.schema, Privilege::Browse)
        });
        let object = access
            .visible_by_id(*id)
            .map(|one| access.path(one))
            .or(former.map(|place| place.names.clone()));
        LeftAlone {
            object: object.map(Into::into),
            what: what.clone(),
        }
    };
    plan.impossible.iter().map(obstacle).collect()
}
