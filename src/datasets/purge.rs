//! Deciding how a purged table's files are to be deleted, while the upstream still has the table.
//!
//! An upstream is asked to purge only if it does so by location, and no table has imported a file
//! from there. Otherwise icefront empties the table's locations itself, after they have become
//! remains.

use icefront_core::access::Permit;
use icefront_core::catalog::{Deleting, Kind, Lifecycle, Location, Purge};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::metadata::Placement;
use icefront_core::time::Millis;
use icefront_files::FolderAccess;

use super::{Datasets, load_refs_only};

/// What is to happen to a table's files when it is dropped upstream.
#[derive(Default)]
pub(super) struct FileDisposal {
    /// Whether the upstream is to be asked to purge.
    pub upstream_purges: bool,
    /// The storage access with which icefront deletes the files that the upstream does not.
    pub access: FolderAccess,
    /// Why no file is to be deleted, though a purge was asked for.
    pub why_files_stay: Option<&'static str>,
}

enum PurgeDecision {
    DeleteFiles(Purge),
    /// The files must stay, for this reason.
    KeepFiles(&'static str),
}

impl Datasets {
    /// Plans the purge that `deleting` asks for, if any, and gets the storage access for it.
    pub(super) async fn prepare_disposal(
        &self,
        permit: &Permit,
        deleting: &Deleting,
    ) -> Result<FileDisposal> {
        if !deleting.purge || permit.dataset().kind == Kind::View {
            return Ok(FileDisposal {
                upstream_purges: deleting.purge,
                ..FileDisposal::default()
            });
        }

        let plan = match &deleting.plan {
            Some(plan) => plan.clone(),
            None => match self.decide_purge(permit, deleting.since).await? {
                PurgeDecision::DeleteFiles(plan) => self.store_purge_plan(permit, &plan).await?,
                PurgeDecision::KeepFiles(reason) => {
                    return Ok(FileDisposal {
                        why_files_stay: Some(reason),
                        ..FileDisposal::default()
                    });
                }
            },
        };

        let upstream_purges = plan.by_upstream.is_some();
        let upstream_deletes_all = upstream_purges && permit.dataset().locations.len() == 1;
        let access = if upstream_deletes_all {
            FolderAccess::default()
        } else {
            self.files.for_table(permit).folder_access().await
        };
        Ok(FileDisposal {
            upstream_purges,
            access,
            why_files_stay: None,
        })
    }

    /// Stores a plan unless there is one already. Returns the one that stands, which may be another
    /// replica's.
    async fn store_purge_plan(&self, permit: &Permit, plan: &Purge) -> Result<Purge> {
        let planned = self
            .advance(permit, |current, seen| current.plan_purge(seen, plan))
            .await?;

        if let Some(planned) = planned
            && let Lifecycle::Deleting(deleting) = &planned.dataset().lifecycle
            && let Some(stored) = &deleting.plan
        {
            return Ok(stored.clone());
        }
        Err(ErrorKind::Conflict.with("Another replica has ended the purge"))
    }

    /// Loads a table to decide whether its files may be deleted, and by whom.
    async fn decide_purge(&self, permit: &Permit, asked_at: Millis) -> Result<PurgeDecision> {
        let mut plan = Purge {
            since: Millis::now(),
            by_upstream: None,
            last_file: None,
        };
        let table = match load_refs_only(&self.upstream, permit).await {
            Ok(loaded) => loaded.metadata::<Placement>()?,
            // The upstream has the table, though its metadata cannot be read.
            Err(failure) if failure.is_missing_file() || failure.was_accepted() => {
                return Ok(PurgeDecision::DeleteFiles(plan));
            }
            // This Index may be a restored copy, and the location may be another table's by now.
            Err(failure) if failure.is_permanent() => {
                return Ok(PurgeDecision::KeepFiles(
                    "the upstream did not show the table, so the files may be another's",
                ));
            }
            Err(failure) => return Err(failure.into()),
        };

        let gc_enabled = table.metadata.properties.get("gc.enabled");
        if gc_enabled.is_some_and(|value| value.eq_ignore_ascii_case("false")) {
            return Ok(PurgeDecision::KeepFiles(
                "the table has gc.enabled=false, so something else may use them",
            ));
        }

        let owned_location = |text: &str| {
            Location::parse(text)
                .ok()
                .filter(|location| permit.dataset().owns(location))
        };
        if let Some(location) = owned_location(&table.metadata.location)
            && !self
                .files
                .for_table(permit)
                .is_allowed_local_folder(&location)
            && !permit.shares_location(&location)
            && self.upstream.purges_by_location(permit, &location).await?
            && self.borrowers_for_purge(permit, asked_at).await?.is_empty()
        {
            plan.by_upstream = Some(location);
        } else {
            plan.last_file = table.metadata_location.as_deref().and_then(owned_location);
        }
        Ok(PurgeDecision::DeleteFiles(plan))
    }
}
