//! Dropping a table upstream, which cannot be undone.

use std::time::Duration;

use super::{Datasets, was_undropped};
use crate::model::{Error, Lifecycle, Millis, Result};
use crate::policy::Permit;
use crate::upstream::{Failure, Load};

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

impl Datasets {
    /// Leaves the permit's state for good, and only then drops the table upstream.
    pub(super) async fn delete(&self, permit: &Permit, purge: bool) -> Result<Deletion> {
        Ok(match self.advance(permit, |now, seen| now.mark_deleting(seen, purge)).await? {
            Some(marked) => self.finish_deleting(&marked).await,
            None => Deletion::Done,
        })
    }

    /// Drops a table upstream, if it is marked for that.
    pub(super) async fn finish_deleting(&self, permit: &Permit) -> Deletion {
        let Lifecycle::Deleting(deleting) = &permit.dataset().lifecycle else { return Deletion::Undropped };
        let sent =
            tokio::time::timeout(self.config.commits.wait, self.upstream.delete(permit, deleting.purge))
                .await;
        let failure = match sent.unwrap_or(Err(Failure::MaybeSent)) {
            Ok(()) => return self.remove(permit).await.map_or(Deletion::NotYet, |()| Deletion::Done),
            Err(failure) => failure,
        };
        let (is_lasting, cause, dataset) = (failure.is_lasting(), Error::from(failure), permit.dataset().id);
        if is_lasting && let Ok(Some(kept)) = self.keep_dropped(permit).await {
            tracing::warn!(%dataset, "the upstream refuses to drop a table, which can still be undropped: {cause}");
            return Deletion::Refused(kept.into(), cause);
        }
        tracing::warn!(%dataset, "a drop will be tried again: {cause}");
        Deletion::NotYet
    }

    /// Drops a table upstream when no caller is asking for that now. This Index may be a restored copy, so the table
    /// itself must show that the decision, made at `decided`, still stands. True if the table is gone.
    pub(super) async fn delete_when_due(
        &self,
        permit: &Permit,
        decided: Millis,
        purge: bool,
    ) -> Result<bool> {
        let (dataset, name) = (permit.dataset().id, permit.label());
        match self.upstream.load(permit, Load { refs_only: true, ..Load::default() }).await {
            Ok(loaded) if was_undropped(&loaded, decided)? => {
                tracing::warn!(%dataset, name, "not dropping a table that was undropped in a newer copy of the Index");
                return self.keep_dropped(permit).await.map(|_| false);
            }
            Err(failure) if !failure.is_absence() && !failure.is_missing_file() => return Ok(false),
            _ => {
                tracing::info!(%dataset, name, purge, "dropping a table upstream, because its time has come");
            }
        }
        let deletion = match permit.dataset().lifecycle {
            Lifecycle::Deleting(_) => self.finish_deleting(permit).await,
            _ => self.delete(permit, purge).await?,
        };
        Ok(matches!(deletion, Deletion::Done))
    }

    /// `None` if it has no drop to go back to.
    async fn keep_dropped(&self, permit: &Permit) -> Result<Option<Permit>> {
        let until = Millis::now() + self.config.retention.undrop.max(KEEP_AT_LEAST);
        let kept = self.advance(permit, |now, seen| now.keep_dropped(seen, until)).await?;
        Ok(kept.filter(|kept| kept.dataset().lifecycle.as_dropped().is_some()))
    }
}
