//! The part of an undo that takes back creates, renames and drops. `policy/undo.rs` decides it.

use std::collections::BTreeMap;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::catalog::{CommitId, ObjectId, ObjectPath};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, Head, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use icefront_core::undo::{NameChange, NameHistories, NameHistory, NameMove, NamePlan};
use icefront_index::LedgerFilter;

use super::UndoService;
use super::plan::named_few;
use super::types::{LeftAlone, UndoneName};
use crate::authorize::Call;

const MAX_NAME_CHANGES: u32 = 10_000;
const MOST_LOOKED_AT: u32 = 1000;
/// An undo can be undone, so what it drops is kept at least this long, whatever `retention.undrop` says.
const KEEP_AT_LEAST: Duration = Duration::from_hours(1);

impl UndoService {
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
        let (unsettled, changes): (Vec<_>, _) =
            changes.into_iter().partition(NameChange::is_unsettled);
        if !unsettled.is_empty() {
            return Err(ErrorKind::Conflict.with(format!(
                "A create of {id} is not settled yet. Nothing was changed; try again in a minute"
            )));
        }
        let mut histories = NameHistory::of_each(changes);
        for (dataset, history) in histories
            .iter_mut()
            .filter(|(_, history)| history.before.is_some())
        {
            history.successor = self.index.successor(*dataset).await?;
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
            match self.datasets.check_loads(&moved.permit).await {
                Err(refusal) if refusal.kind == ErrorKind::Conflict => {
                    history.unloadable = Some(refusal.message);
                }
                loads => loads?,
            }
        }
        Ok(())
    }

    /// The report's row for a move. `to` has the names that it leads to.
    pub(super) async fn describe_move(
        &self,
        id: &OperationId,
        moved: &NameMove,
        history: &NameHistory,
        to: Option<ObjectPath>,
    ) -> Result<UndoneName> {
        Ok(UndoneName {
            dataset: moved.dataset().id,
            from: (!moved.is_undrop()).then(|| moved.permit.path().into()),
            discards: if to.is_none() {
                self.others_in(id, moved, history.since).await?
            } else {
                Vec::new()
            },
            to,
            by: history.by.clone(),
        })
    }

    /// Who else has written to a table since the operation gave it its name, unless that has all been taken back.
    async fn others_in(
        &self,
        id: &OperationId,
        moved: &NameMove,
        since: Millis,
    ) -> Result<Vec<String>> {
        let filter = LedgerFilter {
            datasets: vec![moved.dataset().id],
            after: Some(CommitId::first_at(since)),
            ..LedgerFilter::of(moved.dataset().workspace, MOST_LOOKED_AT)
        };
        let mut entries = self.index.entries(filter).await?;
        let is_all = entries.len() < MOST_LOOKED_AT as usize;
        entries.retain(|entry| {
            entry.operation != *id
                && entry.status != CommitStatus::Rejected
                && !entry.evidence.refs.is_empty()
        });
        entries.sort_by_key(LedgerEntry::order);
        let mut ends = BTreeMap::<_, (Head, Head)>::new();
        for moved in entries.iter().flat_map(|entry| &entry.evidence.refs) {
            ends.entry(&moved.name)
                .or_insert((moved.from, moved.from))
                .1 = moved.to.into();
        }
        let is_taken_back = is_all && ends.values().all(|(first, last)| first == last);
        Ok(if is_taken_back {
            Vec::new()
        } else {
            named_few(entries.iter())
        })
    }

    pub(super) fn name_changes(
        &self,
        access: &Access<'_>,
        plan: &NamePlan,
        histories: &NameHistories,
    ) -> Vec<RecordWrite> {
        let retention = &self.config.retention;
        let until = Millis::now() + retention.undrop.max(KEEP_AT_LEAST);
        access.undoing_names(plan, histories, |dataset| {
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
        self.authorizer.change_under(call, own_id, plan).await
    }
}

/// What a plan cannot take back. A dataset that has no name goes by the one that it had.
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
            .visible(*id)
            .map(|one| access.path(one))
            .or(former.map(|place| place.names.clone()));
        LeftAlone {
            object: object.map(Into::into),
            what: what.clone(),
        }
    };
    plan.impossible.iter().map(obstacle).collect()
}
