//! Drops. Once the Index has one, it is true for every caller, and the reconciler sees to the rest.

use icefront_core::access::guards::Guards;
use icefront_core::access::{Access, Permit};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Ident, Kind, Lifecycle, Location, ObjectId, Transition};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::time::Millis;
use icefront_upstream::Load;
use tokio::time::timeout_at;

use super::delete::Deletion;
use super::types::{DroppedDataset, DroppedList};
use super::{Datasets, becoming, remains};
use crate::authorize::{Call, Once};
use crate::files::FolderAccess;
use crate::load::LoadResponse;

/// How far a purge has come when it is answered.
pub enum Purged {
    Wholly,
    /// It is recorded, and goes on in the background.
    NotYet,
    /// Files stay. This says where and why, and what can be done.
    Partly(String),
}

impl Purged {
    /// What its caller should know, unless every file is gone.
    pub fn warning(&self) -> Option<&str> {
        match self {
            Self::Wholly => None,
            Self::NotYet => Some(
                "The purge is recorded, and goes on in the background. Not all files are deleted yet",
            ),
            Self::Partly(text) => Some(text),
        }
    }
}

impl Datasets {
    pub async fn drop_dataset(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        purge: bool,
    ) -> Result<()> {
        self.drop_by_name(call, kind, ident, purge).await.map(drop)
    }

    /// Drops a table for good, and deletes its files.
    pub async fn purge_table(&self, call: &Call, ident: &Ident) -> Result<Purged> {
        let permit = self.drop_by_name(call, Kind::Table, ident, true).await?;
        Ok(permit.map_or(Purged::Wholly, |permit| self.how_purged(&permit)))
    }

    fn how_purged(&self, permit: &Permit) -> Purged {
        let is_deleting = |now: Permit| matches!(now.dataset().lifecycle, Lifecycle::Deleting(_));
        if self.authorizer.current(permit).is_some_and(is_deleting) {
            return Purged::NotYet;
        }
        let Some(left) = self.authorizer.remains_of(permit) else {
            return Purged::Wholly;
        };
        let left = left.dataset();
        let Some(remains) = left
            .lifecycle
            .as_remains()
            .filter(|remains| remains.purge.is_none())
        else {
            return Purged::NotYet;
        };
        let places: Vec<_> = left.locations.iter().map(Location::as_str).collect();
        Purged::Partly(format!(
            "It is dropped for good, but files stay in {}: {}. `dropped purge {id}` tries again, and `dropped release {id}` frees the place",
            places.join(", "),
            remains.why.as_deref().unwrap_or("they were not deleted"),
            id = left.id.0,
        ))
    }

    /// `None` if an earlier request with this `Idempotency-Key` dropped it.
    async fn drop_by_name(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        purge: bool,
    ) -> Result<Option<Permit>> {
        let retention = &self.config.retention;
        call.intends([if purge { Verb::Delete } else { Verb::Drop }.alone()]);
        let plan = |access: &Access<'_>| {
            let dataset = access.listed(ident, kind)?;
            let writing = access.writing_to(dataset)?;
            let permit = writing.permit(dataset, Privilege::Drop)?;
            if purge {
                writing.require(dataset, Privilege::WriteData)?;
            }
            writing.obey_drop(dataset)?;
            if dataset.lifecycle.is_declared() {
                return Ok((
                    [access.removal(dataset), access.leaving_stage(dataset.id)].concat(),
                    permit,
                ));
            }
            let next = if purge || retention.undrop.is_zero() {
                dataset.deleting(access.caller.id, purge || retention.purge_dropped)
            } else {
                dataset.dropped(
                    access.caller.id,
                    Millis::now() + retention.undrop,
                    retention.purge_dropped,
                )
            };
            let (mut changes, permit) = becoming(&permit, next);
            changes.extend(writing.leaving_name(dataset));
            Ok((changes, permit))
        };
        let Once::Done(permit) = self
            .authorizer
            .change_once(call, plan, |_| String::new())
            .await?
        else {
            return Ok(None);
        };
        if let Deletion::Refused(dropped, refusal) = self.finish_deleting(&permit).await {
            self.authorizer
                .forget_receipt(call)
                .await
                .map_err(|_| half_done(ident, &refusal))?;
            return Err(self.undo_refused_drop(&dropped, ident, refusal).await);
        }
        Ok(Some(permit))
    }

    /// The dropped datasets and the remains that the caller manages.
    pub async fn dropped(&self, call: &Call) -> Result<DroppedList> {
        let list = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let dropped = access.dropped().map(|(dataset, drop)| DroppedDataset {
                id: dataset.id,
                dataset: access.path(dataset.into()).into(),
                kind: dataset.kind,
                dropped_by: access.principal_name(drop.by).map(str::to_owned),
                dropped_at: drop.since.into(),
                kept_until: drop.until.into(),
                schema_is_gone: access.parent(dataset).is_none(),
            });
            let (remains, more_remains) = remains::listing(access);
            Ok(DroppedList {
                dropped: dropped.collect(),
                remains,
                more_remains,
            })
        };
        self.authorizer.read(call, list).await
    }

    /// Deletes the files of remains, or of a dropped dataset, whose wait for undrop ends. Succeeds only if none stays.
    pub async fn purge(&self, call: &Call, id: ObjectId) -> Result<()> {
        let plan = |access: &Access<'_>| {
            if let Some(plan) = remains::plan_purge(access, id)? {
                return Ok(plan);
            }
            let dataset = access.dropped_by_id(id)?;
            let writing = access.writing_to(dataset)?;
            writing.require(dataset, Privilege::WriteData)?;
            let permit = writing.permit(dataset, Privilege::Drop)?;
            writing.obey_drop(dataset)?;
            Ok(becoming(&permit, dataset.deleting(access.caller.id, true)))
        };
        let permit = self.authorizer.change(call, plan).await?;
        if permit.dataset().lifecycle.as_remains().is_some() {
            self.empty(&permit, FolderAccess::default()).await;
        } else {
            match self.finish_deleting(&permit).await {
                Deletion::Refused(_, refusal) => return Err(refusal),
                Deletion::Undropped => {
                    return Err(ErrorKind::Conflict.with("It was undropped meanwhile"));
                }
                Deletion::Done | Deletion::NotYet => {}
            }
        }
        let purged = self.how_purged(&permit);
        let kind = if matches!(purged, Purged::NotYet) {
            ErrorKind::StateUnknown
        } else {
            ErrorKind::Conflict
        };
        purged
            .warning()
            .map_or(Ok(()), |warning| Err(kind.with(warning)))
    }

    /// Takes a table out of both catalogs, leaves its files, and answers with its last metadata.
    pub async fn unregister(&self, call: &Call, ident: &Ident) -> Result<LoadResponse> {
        let plan = |access: &Access<'_>| {
            let dataset = access.dataset(ident, Kind::Table)?;
            let writing = access.writing_to(dataset)?;
            let permit = writing.permit(dataset, Privilege::Register)?;
            writing.obey_drop(dataset)?;
            // Dropped first, so that no further commit begins, and so that after a crash it can be undropped.
            let kept = self
                .config
                .retention
                .undrop
                .max(self.config.settle_time() + Lifecycle::HEAD_START);
            Ok(becoming(
                &permit,
                dataset.dropped(access.caller.id, Millis::now() + kept, false),
            ))
        };
        let permit = self.authorizer.change(call, plan).await?;
        let busy = || {
            ErrorKind::Unavailable
                .with(format!("A commit to {ident} is unsettled; try again later"))
        };
        let last = timeout_at(
            call.deadline(&self.config.commits),
            self.last_metadata(&permit),
        )
        .await;
        let response = match last.unwrap_or_else(|_| Err(busy())) {
            Ok(response) => response,
            Err(error) => return Err(self.undo_drop(&permit, ident, error).await),
        };
        match self
            .delete(&permit, false)
            .await
            .map_err(|error| half_done(ident, &error))?
        {
            Deletion::Refused(dropped, refusal) => {
                Err(self.undo_refused_drop(&dropped, ident, refusal).await)
            }
            Deletion::Undropped => Err(ErrorKind::Conflict.with(format!(
                "{ident} was undropped meanwhile, and is still registered"
            ))),
            Deletion::Done | Deletion::NotYet => Ok(response),
        }
    }

    async fn last_metadata(&self, permit: &Permit) -> Result<LoadResponse> {
        self.wait_for_commits(permit).await?;
        let reply = self.upstream.load(permit, Load::default()).await?;
        Ok(self
            .loader
            .respond_without_storage(permit, &reply, None)
            .await?)
    }

    /// Undoes a drop that the upstream has refused to carry out. Without its mark, a copy of the Index from a moment
    /// ago would go on with the drop.
    async fn undo_refused_drop(&self, permit: &Permit, ident: &Ident, refusal: Error) -> Error {
        let mark = async {
            self.wait_for_commits(permit).await.ok()?;
            self.mark_undropped(permit, permit.dataset().lifecycle.as_dropped()?)
                .await
                .ok()
        };
        if !matches!(
            tokio::time::timeout(Lifecycle::HEAD_START, mark).await,
            Ok(Some(()))
        ) {
            tracing::warn!(dataset = %permit.dataset().id, "a table gets its name back without the mark of an undrop");
        }
        self.undo_drop(permit, ident, refusal).await
    }

    /// Gives a table its name back, when what was to follow its drop has failed. Returns the error to answer with.
    async fn undo_drop(&self, permit: &Permit, ident: &Ident, cause: Error) -> Error {
        let undo = |now: &Dataset, guards: Guards<'_>| match guards.is_name_taken(now) {
            Some(false) => Ok(now.undrop(&permit.dataset().lifecycle)),
            _ => Ok(Transition::Stay),
        };
        match self.authorizer.advance(permit, undo).await {
            Ok(Some(now)) if now.dataset().lifecycle.is_live() => cause,
            _ => half_done(ident, &cause),
        }
    }
}

fn half_done(ident: &Ident, cause: &Error) -> Error {
    ErrorKind::StateUnknown.with(format!(
        "{ident} was dropped, but is still in the upstream catalog, and can be undropped. {cause}"
    ))
}
