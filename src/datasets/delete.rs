//! Dropping a table upstream, which cannot be undone. An upstream is asked to purge only if it does so by location.
//! Otherwise the table's locations are emptied afterwards, as remains.

use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{Dataset, Deleting, Kind, LeftBy, Lifecycle, Location, Purge};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::metadata::Placement;
use icefront_core::rebuilds::ReleasedName;
use icefront_core::time::Millis;
use icefront_upstream::{Failure, Load};
use tokio::time::{Instant, timeout_at};

use super::Datasets;
use super::undrop::was_undropped;
use crate::files::FolderAccess;

/// The least that a table which could not be dropped upstream is kept, before that is tried again.
const KEEP_AT_LEAST: Duration = Duration::from_hours(1);

pub(super) enum Deletion {
    Done,
    /// Its record stays, and the reconciler goes on with it.
    NotYet,
    /// Someone brought the table back first.
    Undropped,
    /// The upstream refused. The dataset is among the dropped again, as this permit has it.
    Refused(Box<Permit>, Error),
}

/// What is known of a table's files before it is dropped upstream.
#[derive(Default)]
struct Prepared {
    upstream_purges: bool,
    access: FolderAccess,
    /// Why a purge will delete nothing.
    files_stay: Option<&'static str>,
}

impl Datasets {
    /// Leaves the permit's state for good, and only then drops the table upstream.
    pub(super) async fn delete(&self, permit: &Permit, purge: bool) -> Result<Deletion> {
        Ok(
            match self
                .advance(permit, |now, seen| now.mark_deleting(seen, purge))
                .await?
            {
                Some(marked) => self.finish_deleting(&marked).await,
                None => Deletion::Done,
            },
        )
    }

    /// Drops a table upstream, if it is marked for that, and sees to its files.
    pub(super) async fn finish_deleting(&self, permit: &Permit) -> Deletion {
        self.drop_upstream(permit, false).await
    }

    /// `may_be_empty` says that the table does not load, so an engine may have deleted its files.
    async fn drop_upstream(&self, permit: &Permit, may_be_empty: bool) -> Deletion {
        let Lifecycle::Deleting(deleting) = &permit.dataset().lifecycle else {
            return Deletion::Undropped;
        };
        let deadline = Instant::now() + self.config.commits.wait;
        let Ok(Ok(prepared)) = timeout_at(deadline, self.prepare(permit, deleting)).await else {
            tracing::warn!(dataset = %permit.dataset().id, "a purge could not begin, and will be tried again");
            return Deletion::NotYet;
        };
        let sent = timeout_at(
            deadline,
            self.upstream.delete(permit, prepared.upstream_purges),
        )
        .await;
        let failure = match sent.unwrap_or(Err(Failure::MaybeSent)) {
            Ok(()) => {
                let vacated = Box::pin(self.vacate(permit, deleting, prepared, may_be_empty)).await;
                return vacated.map_or(Deletion::NotYet, |()| Deletion::Done);
            }
            Err(failure) => failure,
        };
        let is_lasting = failure.is_lasting();
        let cause = Error::from(failure);
        let dataset = permit.dataset().id;
        if is_lasting && let Ok(Some(kept)) = self.keep_dropped(permit).await {
            tracing::warn!(%dataset, "the upstream refuses to drop a table, which can still be undropped: {cause}");
            return Deletion::Refused(kept.into(), cause);
        }
        tracing::warn!(%dataset, "a drop will be tried again: {cause}");
        Deletion::NotYet
    }

    /// Plans a purge and gets the table's keys, while the upstream still has it.
    async fn prepare(&self, permit: &Permit, deleting: &Deleting) -> Result<Prepared> {
        if !deleting.purge || permit.dataset().kind == Kind::View {
            return Ok(Prepared {
                upstream_purges: deleting.purge,
                ..Prepared::default()
            });
        }
        let plan = match &deleting.plan {
            Some(plan) => plan.clone(),
            None => match self.plan_for_files(permit).await? {
                Ok(plan) => self.store_plan(permit, &plan).await?,
                Err(why) => {
                    return Ok(Prepared {
                        files_stay: Some(why),
                        ..Prepared::default()
                    });
                }
            },
        };
        let upstream_purges = plan.by_upstream.is_some();
        let access = if upstream_purges && permit.dataset().locations.len() == 1 {
            FolderAccess::default()
        } else {
            self.files.of(permit).folder_access().await
        };
        Ok(Prepared {
            upstream_purges,
            access,
            files_stay: None,
        })
    }

    /// Returns the plan that stands, which may be another replica's.
    async fn store_plan(&self, permit: &Permit, plan: &Purge) -> Result<Purge> {
        let planned = self
            .advance(permit, |now, seen| now.plan_purge(seen, plan))
            .await?;
        let stored = planned.and_then(|now| match &now.dataset().lifecycle {
            Lifecycle::Deleting(deleting) => deleting.plan.clone(),
            _ => None,
        });
        stored.ok_or_else(|| ErrorKind::Conflict.with("Another replica has ended the purge"))
    }

    /// How a table's files are to be deleted, or else why they are not.
    async fn plan_for_files(&self, permit: &Permit) -> Result<Result<Purge, &'static str>> {
        let mut plan = Purge {
            since: Millis::now(),
            by_upstream: None,
            last_file: None,
        };
        let table = match self
            .upstream
            .load(
                permit,
                Load {
                    refs_only: true,
                    ..Load::default()
                },
            )
            .await
        {
            Ok(loaded) => loaded.metadata::<Placement>()?,
            Err(failure) if failure.is_missing_file() || failure.is_acceptance() => {
                return Ok(Ok(plan));
            }
            // This Index may be a restored copy, and the place another table's by now.
            Err(failure) if failure.is_lasting() => {
                return Ok(Err(
                    "the upstream did not show the table, so the files may be another's",
                ));
            }
            Err(failure) => return Err(failure.into()),
        };
        if table
            .metadata
            .properties
            .get("gc.enabled")
            .is_some_and(|on| on.eq_ignore_ascii_case("false"))
        {
            return Ok(Err(
                "the table has gc.enabled=false, so something else may use them",
            ));
        }
        let own = |text: &str| {
            Location::parse(text)
                .ok()
                .filter(|place| permit.dataset().owns(place))
        };
        if let Some(location) = own(&table.metadata.location)
            && !self.files.of(permit).reaches_locally(&location)
            && !permit.shares_location(&location)
            && self.upstream.purges_by_location(permit, &location).await?
        {
            plan.by_upstream = Some(location);
        } else {
            plan.last_file = table.metadata_location.as_deref().and_then(own);
        }
        Ok(Ok(plan))
    }

    /// Ends the record of a table that the upstream has dropped. Its locations pass to its remains, which a purge empties.
    async fn vacate(
        &self,
        permit: &Permit,
        deleting: &Deleting,
        prepared: Prepared,
        may_be_empty: bool,
    ) -> Result<()> {
        // One that never had its name gave no one keys.
        let Some(by) = deleting.by else {
            return self.remove(permit).await;
        };
        let table = permit.dataset();
        self.loader.forget(table.id);
        let holding =
            if table.kind == Kind::Table && (may_be_empty || prepared.files_stay.is_some()) {
                self.files
                    .of(permit)
                    .locations_with_files(FolderAccess::default())
                    .await
            } else {
                table.locations.to_vec()
            };
        let step = |now: &Dataset, guards: Guards<'_>| {
            let plan = if let Lifecycle::Deleting(now) = &now.lifecycle {
                now.plan.clone()
            } else {
                None
            };
            let mut left = holding.clone();
            let purged = plan.as_ref().and_then(|plan| plan.by_upstream.as_ref());
            left.retain(|location| !purged.is_some_and(|purged| purged.contains(location)));
            let why = prepared
                .files_stay
                .filter(|_| plan.is_none())
                .map(str::to_owned);
            let remains = now
                .remains(LeftBy::Table, by, &left)
                .map(|remains| remains.with_purge(plan, why));
            if guards.keeps_rebuilds(now.schema) {
                (
                    now.await_successor(&table.lifecycle, Millis::now() + ReleasedName::LIFE),
                    remains,
                )
            } else {
                (now.remove(&table.lifecycle), remains)
            }
        };
        self.authorizer.vacate(permit, step).await?;
        if let Some(remains) = self.authorizer.remains_of(permit)
            && remains
                .dataset()
                .lifecycle
                .as_remains()
                .is_some_and(|remains| remains.purge.is_some())
        {
            self.empty(&remains, prepared.access).await;
        }
        Ok(())
    }

    /// Drops a table upstream when no caller is asking for that now. This Index may be a restored copy, so the table
    /// itself must show that the decision, made at `decided`, still stands. True if the table is gone.
    pub(super) async fn delete_when_due(
        &self,
        permit: &Permit,
        decided: Millis,
        purge: bool,
    ) -> Result<bool> {
        let dataset = permit.dataset().id;
        let name = permit.label();
        let loaded = self
            .upstream
            .load(
                permit,
                Load {
                    refs_only: true,
                    ..Load::default()
                },
            )
            .await;
        let may_be_empty = loaded.is_err() && !purge;
        match loaded {
            Ok(loaded) if was_undropped(&loaded, decided)? => {
                tracing::warn!(%dataset, name, "not dropping a table that was undropped in a newer copy of the Index");
                return self.keep_dropped(permit).await.map(|_| false);
            }
            Err(failure) if !failure.is_absence() && !failure.is_missing_file() => {
                return Ok(false);
            }
            _ => {
                tracing::info!(%dataset, name, purge, "dropping a table upstream, because its time has come");
            }
        }
        let marked = match permit.dataset().lifecycle {
            Lifecycle::Deleting(_) => Some(permit.clone()),
            _ => {
                self.advance(permit, |now, seen| now.mark_deleting(seen, purge))
                    .await?
            }
        };
        let Some(marked) = marked else {
            return Ok(true);
        };
        Ok(matches!(
            self.drop_upstream(&marked, may_be_empty).await,
            Deletion::Done
        ))
    }

    /// `None` if it has no drop to go back to.
    async fn keep_dropped(&self, permit: &Permit) -> Result<Option<Permit>> {
        let until = Millis::now() + self.config.retention.undrop.max(KEEP_AT_LEAST);
        let kept = self
            .advance(permit, |now, seen| now.keep_dropped(seen, until))
            .await?;
        Ok(kept.filter(|kept| kept.dataset().lifecycle.as_dropped().is_some()))
    }
}
