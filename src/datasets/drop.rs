//! Drops. Once the Index has one, it is true for every caller, and the reconciler sees to the rest.

use tokio::time::timeout_at;

use super::delete::Deletion;
use super::{Datasets, becoming};
use crate::authorize::{Call, Once};
use crate::load::LoadResponse;
use crate::model::{
    Dataset, Error, ErrorKind, Ident, Kind, Lifecycle, Millis, ObjectId, Privilege, Result, Transition, Verb,
};
use crate::policy::{Access, Guards, Permit};
use crate::upstream::Load;
use crate::wire::admin::{DroppedDataset, DroppedList};

impl Datasets {
    pub async fn drop_dataset(&self, call: &Call, kind: Kind, ident: &Ident, purge: bool) -> Result<()> {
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
                return Ok((access.removal(dataset), permit));
            }
            let next = if purge || retention.undrop.is_zero() {
                dataset.deleting(access.caller.id, purge || retention.purge_dropped)
            } else {
                dataset.dropped(access.caller.id, Millis::now() + retention.undrop, retention.purge_dropped)
            };
            let (mut changes, permit) = becoming(&permit, next);
            changes.extend(writing.leaving_name(dataset));
            Ok((changes, permit))
        };
        if let Once::Done(permit) = self.authorizer.change_once(call, plan, |_| String::new()).await?
            && let Deletion::Refused(dropped, refusal) = self.finish_deleting(&permit).await
        {
            self.authorizer.forget_receipt(call).await.map_err(|_| half_done(ident, &refusal))?;
            return Err(self.undo_refused_drop(&dropped, ident, refusal).await);
        }
        Ok(())
    }

    /// The dropped datasets that the caller manages.
    pub async fn dropped(&self, call: &Call) -> Result<DroppedList> {
        let list = |access: &Access<'_>| {
            access.shown(access.workspace);
            let dropped = access.dropped().map(|(dataset, drop)| DroppedDataset {
                id: dataset.id,
                dataset: access.path(dataset.into()).into(),
                kind: dataset.kind,
                dropped_by: access.principal_name(drop.by).map(str::to_owned),
                dropped_at: drop.since.into(),
                kept_until: drop.until.into(),
                schema_is_gone: access.parent(dataset).is_none(),
            });
            Ok(DroppedList { dropped: dropped.collect() })
        };
        self.authorizer.read(call, list).await
    }

    /// Ends a dropped dataset's wait for undrop, and deletes its files.
    pub async fn purge(&self, call: &Call, id: ObjectId) -> Result<()> {
        let plan = |access: &Access<'_>| {
            let dataset = access.dropped_by_id(id)?;
            let writing = access.writing_to(dataset)?;
            writing.require(dataset, Privilege::WriteData)?;
            let permit = writing.permit(dataset, Privilege::Drop)?;
            writing.obey_drop(dataset)?;
            Ok(becoming(&permit, dataset.deleting(access.caller.id, true)))
        };
        match self.finish_deleting(&self.authorizer.change(call, plan).await?).await {
            Deletion::Refused(_, refusal) => Err(refusal),
            Deletion::Undropped => Err(ErrorKind::Conflict.with("It was undropped meanwhile")),
            Deletion::Done | Deletion::NotYet => Ok(()),
        }
    }

    /// Takes a table out of both catalogs, leaves its files, and answers with its last metadata.
    pub async fn unregister(&self, call: &Call, ident: &Ident) -> Result<LoadResponse> {
        let plan = |access: &Access<'_>| {
            let dataset = access.dataset(ident, Kind::Table)?;
            let writing = access.writing_to(dataset)?;
            let permit = writing.permit(dataset, Privilege::Register)?;
            writing.obey_drop(dataset)?;
            // Dropped first, so that no further commit begins, and so that after a crash it can be undropped.
            let kept = self.config.retention.undrop.max(self.config.settle_time() + Lifecycle::HEAD_START);
            Ok(becoming(&permit, dataset.dropped(access.caller.id, Millis::now() + kept, false)))
        };
        let permit = self.authorizer.change(call, plan).await?;
        let busy =
            || ErrorKind::Unavailable.with(format!("A commit to {ident} is unsettled; try again later"));
        let last = timeout_at(call.deadline(&self.config.commits), self.last_metadata(&permit)).await;
        let response = match last.unwrap_or_else(|_| Err(busy())) {
            Ok(response) => response,
            Err(error) => return Err(self.undo_drop(&permit, ident, error).await),
        };
        match self.delete(&permit, false).await.map_err(|error| half_done(ident, &error))? {
            Deletion::Refused(dropped, refusal) => {
                Err(self.undo_refused_drop(&dropped, ident, refusal).await)
            }
            Deletion::Undropped => {
                Err(ErrorKind::Conflict
                    .with(format!("{ident} was undropped meanwhile, and is still registered")))
            }
            Deletion::Done | Deletion::NotYet => Ok(response),
        }
    }

    async fn last_metadata(&self, permit: &Permit) -> Result<LoadResponse> {
        self.wait_for_commits(permit).await?;
        let reply = self.upstream.load(permit, Load::default()).await?;
        Ok(self.loader.respond_without_storage(permit, &reply, None).await?)
    }

    /// Undoes a drop that the upstream has refused to carry out. Without its mark, a copy of the Index from a moment
    /// ago would go on with the drop.
    async fn undo_refused_drop(&self, permit: &Permit, ident: &Ident, refusal: Error) -> Error {
        let mark = async {
            self.wait_for_commits(permit).await.ok()?;
            self.mark_undropped(permit, permit.dataset().lifecycle.as_dropped()?).await.ok()
        };
        if !matches!(tokio::time::timeout(Lifecycle::HEAD_START, mark).await, Ok(Some(()))) {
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
