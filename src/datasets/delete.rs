//! Dropping a table upstream, which cannot be undone.
//!
//! The dataset is stored as `Deleting` first, so that no one can undrop it meanwhile. Once the
//! upstream has dropped the table, its locations become remains.

use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{Dataset, Deleting, Kind, LeftBy, Lifecycle};
use icefront_core::error::{Error, Result};
use icefront_core::rebuilds::ReleasedName;
use icefront_core::time::Millis;
use icefront_files::FolderAccess;
use icefront_upstream::Failure;
use tokio::time::{Instant, timeout_at};

use super::purge::FileDisposal;
use super::undrop::was_undropped;
use super::{Datasets, load_refs_only};

/// The least time for which a table is kept after it could not be dropped upstream.
const KEEP_AT_LEAST: Duration = Duration::from_hours(1);

/// The outcome of an attempt to drop a table upstream.
pub(super) enum Deletion {
    Done,
    /// Its record stays, and the reconciler goes on with it.
    NotYet,
    /// Someone brought the table back first.
    Undropped,
    /// The upstream refused. The dataset is `Dropped` again, and the permit has it in that state.
    Refused(Box<Permit>, Error),
}

/// Whether the locations of a table that is being dropped upstream hold files.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FilesLeft {
    Assumed,
    /// The table does not load, so an engine may have deleted its files.
    Doubtful,
}

impl Datasets {
    /// Stores a dataset as `Deleting`, and only then drops its table upstream, with no purge.
    pub(super) async fn delete_leaving_files(&self, permit: &Permit) -> Result<Deletion> {
        match self.mark_deleting(permit, false).await? {
            Some(marked) => Ok(self.finish_deleting(&marked).await),
            None => Ok(Deletion::Done),
        }
    }

    /// Drops a table upstream if its dataset is `Deleting`, and deals with its files.
    pub(super) async fn finish_deleting(&self, permit: &Permit) -> Deletion {
        self.drop_upstream(permit, FilesLeft::Assumed).await
    }

    /// Drops a table upstream for the reconciler. Returns whether the table is gone.
    ///
    /// No caller is asking for this now, and this Index may be a restored copy. So the table itself
    /// must show that the decision, which was made at `decided_at`, still stands.
    pub(super) async fn delete_when_due(
        &self,
        permit: &Permit,
        decided_at: Millis,
        purge: bool,
    ) -> Result<bool> {
        let dataset = permit.dataset().id;
        let name = permit.display_name();
        let loaded = load_refs_only(&self.upstream, permit).await;
        let files_left = if loaded.is_err() && !purge {
            FilesLeft::Doubtful
        } else {
            FilesLeft::Assumed
        };
        match loaded {
            Ok(loaded) if was_undropped(&loaded, decided_at)? => {
                tracing::warn!(
                    %dataset,
                    name,
                    "not dropping a table that was undropped in a newer copy of the Index"
                );
                self.keep_dropped(permit).await?;
                return Ok(false);
            }
            Err(failure) if !failure.is_absence() && !failure.is_missing_file() => {
                return Ok(false);
            }
            _ => {}
        }

        tracing::info!(
            %dataset,
            name,
            purge,
            "dropping a table upstream, because its time has come"
        );
        let marked = match permit.dataset().lifecycle {
            Lifecycle::Deleting(_) => Some(permit.clone()),
            _ => self.mark_deleting(permit, purge).await?,
        };
        let Some(marked) = marked else {
            return Ok(true);
        };
        let deletion = self.drop_upstream(&marked, files_left).await;
        Ok(matches!(deletion, Deletion::Done))
    }

    async fn mark_deleting(&self, permit: &Permit, purge: bool) -> Result<Option<Permit>> {
        self.advance(permit, |current, seen| current.mark_deleting(seen, purge))
            .await
    }

    async fn drop_upstream(&self, permit: &Permit, files_left: FilesLeft) -> Deletion {
        let Lifecycle::Deleting(deleting) = &permit.dataset().lifecycle else {
            return Deletion::Undropped;
        };
        let dataset = permit.dataset().id;
        let deadline = Instant::now() + self.config.commits.wait;

        let Ok(Ok(disposal)) = timeout_at(deadline, self.prepare_disposal(permit, deleting)).await
        else {
            tracing::warn!(%dataset, "a purge could not begin, and will be tried again");
            return Deletion::NotYet;
        };

        let sent = timeout_at(
            deadline,
            self.upstream.delete(permit, disposal.upstream_purges),
        )
        .await
        .unwrap_or(Err(Failure::MaybeSent));
        let Err(failure) = sent else {
            let ended = Box::pin(self.end_record(permit, deleting, disposal, files_left)).await;
            return match ended {
                Ok(()) => Deletion::Done,
                Err(_) => Deletion::NotYet,
            };
        };

        let is_refusal = failure.is_permanent();
        let cause = Error::from(failure);
        if is_refusal && let Ok(Some(kept)) = self.keep_dropped(permit).await {
            tracing::warn!(
                %dataset,
                "the upstream refuses to drop a table, which can still be undropped: {cause}"
            );
            return Deletion::Refused(kept.into(), cause);
        }
        tracing::warn!(%dataset, "a drop will be tried again: {cause}");
        Deletion::NotYet
    }

    /// Ends the record of a table that the upstream has dropped. Its locations pass to its remains,
    /// which are emptied if this is a purge.
    async fn end_record(
        &self,
        permit: &Permit,
        deleting: &Deleting,
        disposal: FileDisposal,
        files_left: FilesLeft,
    ) -> Result<()> {
        // A table that never had its name gave no one keys, and so leaves no remains.
        let Some(dropped_by) = deleting.by else {
            return self.remove(permit).await;
        };
        let table = permit.dataset();
        self.loader.forget(table.id);

        let may_be_empty = files_left == FilesLeft::Doubtful || disposal.why_files_stay.is_some();
        let with_files = if table.kind == Kind::Table && may_be_empty {
            self.files
                .for_table(permit)
                .locations_with_files(FolderAccess::default())
                .await
        } else {
            table.locations.to_vec()
        };

        let step = |current: &Dataset, guards: Guards<'_>| {
            let plan = match &current.lifecycle {
                Lifecycle::Deleting(deleting) => deleting.plan.clone(),
                _ => None,
            };
            let mut locations = with_files.clone();
            if let Some(purged) = plan.as_ref().and_then(|plan| plan.by_upstream.as_ref()) {
                locations.retain(|location| !purged.contains(location));
            }
            let why = match plan {
                Some(_) => None,
                None => disposal.why_files_stay.map(str::to_owned),
            };
            let remains = current
                .to_remains(LeftBy::Table, dropped_by, &locations)
                .map(|remains| remains.with_purge(plan, why));

            let transition = if guards.awaits_successor(current) {
                current.await_successor(&table.lifecycle, Millis::now() + ReleasedName::LIFETIME)
            } else {
                current.remove(&table.lifecycle)
            };
            (transition, remains)
        };
        self.authorizer
            .advance_and_release_locations(permit, step)
            .await?;

        if let Some(remains) = self.authorizer.remains_of(permit)
            && let Some(state) = remains.dataset().lifecycle.as_remains()
            && state.purge.is_some()
        {
            self.purge_remains(&remains, disposal.access).await;
        }
        Ok(())
    }

    /// Makes a dataset `Dropped` again, for another period in which it can be undropped. Returns
    /// `None` if it has no drop to go back to.
    async fn keep_dropped(&self, permit: &Permit) -> Result<Option<Permit>> {
        let until = Millis::now() + self.config.retention.undrop.max(KEEP_AT_LEAST);
        let kept = self
            .advance(permit, |current, seen| current.keep_dropped(seen, until))
            .await?;
        Ok(kept.filter(|kept| kept.dataset().lifecycle.as_dropped().is_some()))
    }
}
