//! Drops. Once the Index has one, it is true for every caller, and the reconciler sees to the rest.

use std::sync::Arc;

use super::rename::dropped;
use super::{SOON, deleting};

use crate::model::{
    Change, Dataset, ErrorKind, Ident, Kind, Millis, ObjectId, Pending, Privilege, Result, State,
};
use crate::policy::{Access, Permit};
use crate::service::decide::{Once, Plan};

use crate::service::{Answer, Call, Gateway};
use crate::upstream::Load;

fn becoming(permit: &Permit, next: Dataset) -> Plan<Permit> {
    let next = Arc::new(next);
    (vec![Change::Dataset(next.clone())], permit.following(next))
}

impl Gateway {
    pub async fn drop_dataset(&self, call: &Call, kind: Kind, ident: &Ident, purge: bool) -> Result<()> {
        let retention = &self.config.retention;
        let plan = |access: &Access<'_>| {
            let dataset = access.listed(ident, kind)?;
            let acting = access.acting_on(dataset)?;
            let permit = acting.permit(dataset, Privilege::Drop)?;
            if purge {
                acting.require(dataset, Privilege::WriteData)?;
            }
            if dataset.state == State::Declared {
                return Ok((access.snapshot.removal(dataset.into()), permit));
            }
            let next = if purge || retention.undrop.is_zero() {
                deleting(dataset, purge || retention.purge_dropped)
            } else {
                let kept = Pending::until(Millis::now() + retention.undrop, access.caller.id);
                dataset.entering(State::Dropped, Pending { purge: retention.purge_dropped, ..kept })
            };
            Ok(becoming(&permit, next))
        };
        if let Once::Done(permit) = self.change_once(call, plan, |_| String::new()).await?
            && permit.dataset().state == State::Deleting
        {
            self.delete(&permit).await;
        }
        Ok(())
    }

    /// Ends a dropped dataset's wait for undrop, and deletes its files.
    pub async fn purge(&self, call: &Call, id: ObjectId) -> Result<()> {
        let plan = |access: &Access<'_>| {
            let dataset = dropped(access, id)?;
            let acting = access.acting_on(dataset)?;
            acting.require(dataset, Privilege::WriteData)?;
            Ok(becoming(&acting.permit(dataset, Privilege::Drop)?, deleting(dataset, true)))
        };
        self.delete(&self.change(call, plan).await?).await;
        Ok(())
    }

    /// Takes a table out of both catalogs, leaves its files, and answers with its last metadata.
    pub async fn unregister(&self, call: &Call, ident: &Ident) -> Result<Answer> {
        let plan = |access: &Access<'_>| {
            let dataset = access.dataset(ident, Kind::Table)?;
            let permit = access.acting_on(dataset)?.permit(dataset, Privilege::Register)?;
            // Dropped first, so that no further commit begins, and so that a crash leaves it undroppable.
            let due = Millis::now() + self.config.retention.undrop.max(self.horizon() + SOON);
            Ok(becoming(&permit, dataset.entering(State::Dropped, Pending::until(due, access.caller.id))))
        };
        let permit = self.change(call, plan).await?;
        let half_done = || {
            ErrorKind::StateUnknown
                .with(format!("{ident} was dropped but not unregistered. It can be undropped"))
        };
        let busy =
            || ErrorKind::Unavailable.with(format!("A commit to {ident} is unsettled; try again later"));
        match tokio::time::timeout_at(self.deadline(call), self.last_metadata(&permit))
            .await
            .unwrap_or_else(|_| Err(busy()))
        {
            Ok(answer) => {
                self.doom(&permit, State::Dropped, false).await.map(|()| answer).map_err(|_| half_done())
            }
            Err(error) => {
                let restored =
                    self.transition(permit.dataset().id, &[State::Dropped], |snapshot, dataset| {
                        let schema = snapshot.container(dataset.schema);
                        let is_free = schema
                            .is_some_and(|schema| snapshot.child(schema, dataset.name.as_str()).is_none());
                        Ok(Some(if is_free { dataset.activated() } else { dataset.clone() }))
                    });
                match restored.await {
                    Ok(Some(dataset)) if dataset.state == State::Active => Err(error),
                    _ => Err(half_done()),
                }
            }
        }
    }

    async fn last_metadata(&self, permit: &Permit) -> Result<Answer> {
        self.drain_commits(permit.dataset()).await?;
        Ok(self.answer_without_storage(permit, &self.upstream.load(permit, Load::default()).await?)?)
    }
}
