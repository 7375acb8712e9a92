//! Drops. Once the Index has one, it is true for every caller, and the reconciler sees to the rest.

use tokio::time::timeout_at;

use super::{Datasets, becoming};
use crate::authorize::{Call, Once};
use crate::load::LoadResponse;
use crate::model::{
    Dataset, Error, ErrorKind, Ident, Kind, Lifecycle, Millis, ObjectId, Privilege, Result, Transition,
};
use crate::policy::{Access, Guards, Permit};
use crate::upstream::Load;
use crate::wire::admin::{DroppedDataset, DroppedList};

impl Datasets {
    pub async fn drop_dataset(&self, call: &Call, kind: Kind, ident: &Ident, purge: bool) -> Result<()> {
        let retention = &self.config.retention;
        let plan = |access: &Access<'_>| {
            let dataset = access.listed(ident, kind)?;
            let writing = access.writing_to(dataset)?;
            let permit = writing.permit(dataset, Privilege::Drop)?;
            if purge {
                writing.require(dataset, Privilege::WriteData)?;
            }
            if dataset.lifecycle.is_declared() {
                return Ok((access.removal(dataset), permit));
            }
            let next = if purge || retention.undrop.is_zero() {
                dataset.deleting(purge || retention.purge_dropped)
            } else {
                dataset.dropped(access.caller.id, Millis::now() + retention.undrop, retention.purge_dropped)
            };
            Ok(becoming(&permit, next))
        };
        if let Once::Done(permit) = self.authorizer.change_once(call, plan, |_| String::new()).await? {
            self.finish_deleting(&permit).await;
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
            Ok(becoming(&writing.permit(dataset, Privilege::Drop)?, dataset.deleting(true)))
        };
        self.finish_deleting(&self.authorizer.change(call, plan).await?).await;
        Ok(())
    }

    /// Takes a table out of both catalogs, leaves its files, and answers with its last metadata.
    pub async fn unregister(&self, call: &Call, ident: &Ident) -> Result<LoadResponse> {
        let plan = |access: &Access<'_>| {
            let dataset = access.dataset(ident, Kind::Table)?;
            let permit = access.writing_to(dataset)?.permit(dataset, Privilege::Register)?;
            // Dropped first, so that no further commit begins, and so that after a crash it can be undropped.
            let kept = self.config.retention.undrop.max(self.config.settle_time() + Lifecycle::HEAD_START);
            Ok(becoming(&permit, dataset.dropped(access.caller.id, Millis::now() + kept, false)))
        };
        let permit = self.authorizer.change(call, plan).await?;
        let half_done = || {
            ErrorKind::StateUnknown
                .with(format!("{ident} was dropped but not unregistered. It can be undropped"))
        };
        let busy =
            || ErrorKind::Unavailable.with(format!("A commit to {ident} is unsettled; try again later"));
        let last = timeout_at(call.deadline(&self.config.commits), self.last_metadata(&permit)).await;
        match last.unwrap_or_else(|_| Err(busy())) {
            Ok(response) => self.delete(&permit, false).await.map(|()| response).map_err(|_| half_done()),
            Err(error) if self.undo_drop(&permit).await => Err(error),
            Err(_) => Err(half_done()),
        }
    }

    async fn last_metadata(&self, permit: &Permit) -> Result<LoadResponse> {
        self.wait_for_commits(permit).await?;
        Ok(self
            .loader
            .respond_without_storage(permit, &self.upstream.load(permit, Load::default()).await?)?)
    }

    /// True if the table has its name again.
    async fn undo_drop(&self, permit: &Permit) -> bool {
        let undo = |now: &Dataset, guards: Guards<'_>| match guards.is_name_taken(now) {
            Some(false) => Ok(now.undo_drop(&permit.dataset().lifecycle)),
            _ => Ok(Transition::Stay),
        };
        matches!(self.authorizer.advance(permit, undo).await, Ok(Some(now)) if now.dataset().lifecycle.is_live())
    }

    /// Leaves the permit's state for good, and only then drops the table upstream.
    pub(super) async fn delete(&self, permit: &Permit, purge: bool) -> Result<()> {
        if let Some(marked) = self.advance(permit, |now, seen| now.mark_deleting(seen, purge)).await? {
            self.finish_deleting(&marked).await;
        }
        Ok(())
    }

    /// Drops a table upstream if it is marked for that. After a failure its record stays for the reconciler. True if
    /// it is gone.
    pub(super) async fn finish_deleting(&self, permit: &Permit) -> bool {
        let Lifecycle::Deleting(deleting) = &permit.dataset().lifecycle else { return false };
        let cause = match tokio::time::timeout(
            self.config.commits.wait,
            self.upstream.delete(permit, deleting.purge),
        )
        .await
        {
            Ok(Ok(())) => return self.remove(permit).await.is_ok(),
            Ok(Err(failure)) => Error::from(failure).message,
            Err(_) => "the upstream did not answer".to_owned(),
        };
        tracing::warn!(dataset = %permit.dataset().id, "a drop will be tried again: {cause}");
        false
    }
}
