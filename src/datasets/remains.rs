//! Remains: the locations of a table, a stage or a volume that is gone. They stay claimed while they may hold files, or
//! whoever next made a table there could read those.

use std::cmp::Reverse;

use futures_util::{StreamExt, stream};
use icefront_core::access::guards::Guards;
use icefront_core::access::{Access, Permit};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, LeftBy, Location, ObjectId, Transition};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;

use super::types::RemainsEntry;
use super::{Datasets, becoming};
use crate::authorize::{Call, Plan, System};
use crate::files::FolderAccess;

/// The most that one listing has.
const MAX_LISTED: usize = 1000;
const PURGES_AT_ONCE: usize = 4;

/// The newest remains that the caller manages, and how many more there are.
pub(super) fn listing(access: &Access<'_>) -> (Vec<RemainsEntry>, usize) {
    let mut all: Vec<_> = access.remains().collect();
    all.sort_by_key(|(_, remains)| Reverse(remains.since));
    let more = all.len().saturating_sub(MAX_LISTED);
    let entries = all
        .into_iter()
        .take(MAX_LISTED)
        .map(|(dataset, remains)| RemainsEntry {
            id: dataset.id,
            object: access.path(dataset.into()).into(),
            left_by: remains.left_by,
            locations: dataset.locations.iter().map(ToString::to_string).collect(),
            dropped_by: access.principal_name(remains.by).map(str::to_owned),
            since: remains.since.into(),
            purging: remains.purge.is_some(),
            why: remains.why.clone(),
        });
    (entries.collect(), more)
}

/// The plan that begins a purge of the remains with this id. `None` if the caller manages none that has it.
pub(super) fn plan_purge(access: &Access<'_>, id: ObjectId) -> Result<Option<Plan<Permit>>> {
    let Some(remains) = access.remains_by_id(id) else {
        return Ok(None);
    };
    let writing = access.writing_to(remains)?;
    writing.require(remains, Privilege::WriteData)?;
    let permit = writing.permit(remains, Privilege::Drop)?;
    writing.obey_drop(remains)?;
    Ok(Some(becoming(&permit, remains.purging())))
}

impl Datasets {
    /// Frees the locations of remains, and leaves their files to whoever next makes a table or a volume there.
    pub async fn release_remains(&self, call: &Call, id: ObjectId) -> Result<()> {
        call.intends([Verb::Drop.alone().was(id)]);
        let plan = |access: &Access<'_>| {
            let remains = access.remains_to_release(id)?;
            let writing = access.writing_to(remains)?;
            writing.require(remains, Privilege::WriteData)?;
            writing.require(remains, Privilege::Drop)?;
            Ok((access.removal(remains), ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Takes `step`, by which a stage gives up its locations. Those that its creator may have written to stay claimed.
    pub(super) async fn vacate_stage(
        &self,
        permit: &Permit,
        holding: &[Location],
        step: impl Fn(&Dataset) -> Transition,
    ) -> Result<()> {
        let by = permit.dataset().lifecycle.creator().unwrap_or_default();
        let step =
            |now: &Dataset, _: Guards<'_>| (step(now), now.remains(LeftBy::Stage, by, holding));
        self.authorizer.vacate(permit, step).await
    }

    /// Goes on with the purges that a request had no time to finish, or that a crash cut short. One can take long,
    /// so this is no part of [`Datasets::reconcile`].
    pub async fn finish_purges(&self, system: &System) {
        let snapshot = system.snapshot();
        let due = snapshot
            .unsettled()
            .take_while(|(due, _)| due.has_passed())
            .map(|(_, dataset)| dataset);
        let permits: Vec<_> = due
            .filter(|one| one.lifecycle.as_remains().is_some())
            .map(|one| system.permit(one))
            .collect();
        let purge =
            |permit: Permit| async move { self.empty(&permit, FolderAccess::default()).await };
        stream::iter(permits)
            .for_each_concurrent(PURGES_AT_ONCE, purge)
            .await;
    }

    /// Deletes the files of remains that are being purged, and frees the locations that are then empty.
    pub(super) async fn empty(&self, permit: &Permit, access: FolderAccess) {
        let dataset = permit.dataset().id;
        match self.files.of(permit).empty_locations(access).await {
            Ok(staying) => {
                if let Some(why) = &staying.why {
                    tracing::warn!(%dataset, name = permit.label(), "a purge leaves files: {why}");
                }
                // If this fails, the purge is simply due again.
                let _ = self
                    .advance(permit, |now, seen| {
                        now.end_purge(seen, &staying.locations, staying.why.clone())
                    })
                    .await;
            }
            Err(fault) => tracing::info!(%dataset, "a purge will go on later: {fault}"),
        }
    }
}
