//! Remains, which are the locations of a table, a stage or a volume that is gone.
//!
//! They stay claimed while they may hold files. Otherwise whoever next made a table there could
//! read those files.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use icefront_core::access::{Access, Permit};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Lifecycle, Location, ObjectId};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_files::FolderAccess;
use tokio::time::timeout;

use super::Datasets;
use super::types::RemainsEntry;
use crate::authorize::{Call, System};

/// The most remains that one listing shows.
const MAX_LISTED: usize = 1000;
const CONCURRENT_PURGES: usize = 4;

/// Lists the newest remains that the caller manages, and counts those that are left out.
pub(super) fn list_remains(access: &Access<'_>) -> (Vec<RemainsEntry>, usize) {
    let mut all: Vec<_> = access.remains().collect();
    all.sort_by_key(|(_, remains)| Reverse(remains.since));
    let left_out = all.len().saturating_sub(MAX_LISTED);
    all.truncate(MAX_LISTED);

    let entries = all.into_iter().map(|(dataset, remains)| RemainsEntry {
        id: dataset.id,
        object: access.path(dataset.into()).into(),
        left_by: remains.left_by,
        locations: dataset.locations.iter().map(ToString::to_string).collect(),
        dropped_by: access.principal_name(remains.by).map(str::to_owned),
        since: remains.since.into(),
        purging: remains.purge.is_some(),
        why: remains.why.clone(),
    });
    (entries.collect(), left_out)
}

impl Datasets {
    /// Frees the locations of remains, and leaves their files to whoever next makes a table or a
    /// volume there.
    pub(crate) async fn release_remains(&self, call: &Call, id: ObjectId) -> Result<()> {
        call.audit_intent([Verb::Drop.alone().was(id)]);
        let plan = |access: &Access<'_>| {
            let remains = access.remains_to_release(id)?;
            let writing = access.writing_to(remains)?;
            writing.require(remains, Privilege::WriteData)?;
            writing.require(remains, Privilege::Drop)?;
            Ok((access.writes_to_remove(remains), ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Goes on with the purges that a request had no time to finish, or that a crash cut short. A
    /// purge can take long, so this runs apart from [`Datasets::reconcile`].
    pub(crate) async fn finish_purges(&self, system: &System) {
        let snapshot = system.snapshot();
        let permits: Vec<_> = snapshot
            .datasets_by_due_time()
            .take_while(|(due, _)| due.has_passed())
            .filter(|(_, dataset)| dataset.lifecycle.as_remains().is_some())
            .map(|(_, dataset)| system.permit(dataset))
            .collect();

        let purge = |permit: Permit| async move {
            let lent = self.lent_folders(&permit).await;
            self.empty_remains(&permit, FolderAccess::default(), lent)
                .await;
        };
        stream::iter(permits)
            .for_each_concurrent(CONCURRENT_PURGES, purge)
            .await;
    }

    /// Does what a request has time for of a purge of remains. [`Self::finish_purges`] does the rest.
    pub(super) async fn purge_remains(&self, permit: &Permit, access: FolderAccess) {
        let finding = Box::pin(self.lent_folders(permit));
        if let Ok(lent) = timeout(self.config.files.timeout, finding).await {
            self.empty_remains(permit, access, lent).await;
        }
    }

    /// Deletes the files of remains that are being purged, and frees the locations that are then
    /// empty. Nothing is deleted unless it is known which folders are `lent`.
    async fn empty_remains(
        &self,
        permit: &Permit,
        access: FolderAccess,
        lent: Result<BTreeSet<Location>>,
    ) {
        let dataset = permit.dataset().id;
        let files = self.files.for_table(permit);
        let purging = async { Ok::<_, Error>(files.purge_locations(access, &lent?).await?) };
        let undeleted = match purging.await {
            Ok(undeleted) => undeleted,
            Err(fault) => {
                tracing::info!(%dataset, "a purge will go on later: {fault}");
                return;
            }
        };
        if let Some(why) = &undeleted.reason {
            tracing::warn!(%dataset, name = permit.display_name(), "a purge leaves files: {why}");
        }

        let end_purge = |current: &Dataset, seen: &Lifecycle| {
            current.end_purge(seen, &undeleted.locations, undeleted.reason.clone())
        };
        // If this fails, the purge is simply due again.
        let _ = self.advance(permit, end_purge).await;
    }
}
