//! Registering a metadata file. Where the file puts the table is known only once the upstream has read it, so
//! the dataset stays hidden until that has been checked.

use std::sync::Arc;

use super::rename::moved;
use super::{Unpublished, placement};
use crate::model::{
    Change, Dataset, Former, Kind, Location, Millis, Object, ObjectId, Pending, Privilege, Result, State,
};
use crate::policy::{Access, Permit, areas, guards};
use crate::service::decide::{Once, Plan, enrolment};
use crate::service::doubt::state_unknown;
use crate::service::{Answer, Call, Gateway};
use crate::upstream::Load;
use crate::upstream::http::Reply;
use crate::wire::create::Register;

impl Gateway {
    pub async fn register(
        &self,
        call: &Call,
        kind: Kind,
        namespace: &[String],
        request: &Register,
    ) -> Result<Answer> {
        let plan = |access: &Access<'_>| self.plan_register(access, kind, namespace, request);
        let permit = loop {
            match self.change_once(call, plan, |permit| permit.dataset().id.to_string()).await? {
                Once::Done(permit) => break permit,
                Once::Replayed(id) => {
                    if let Some(answer) = self.replay_birth(call, &id).await? {
                        return Ok(answer);
                    }
                }
            }
        };
        let file = &request.metadata_location;
        let permit = match permit.dataset().state {
            State::Replacing => self.replace(call, &permit, file).await?,
            _ => self.give_birth(call, &permit, || self.upstream.register(&permit, file, false)).await?.0,
        };
        self.load_permitted(call, &permit, false).await.map_err(|_| state_unknown())
    }

    fn plan_register(
        &self,
        access: &Access<'_>,
        kind: Kind,
        namespace: &[String],
        request: &Register,
    ) -> Result<Plan<Permit>> {
        let (schema, name) = (access.schema(namespace)?, &request.name);
        let file = Location::chosen(&request.metadata_location)?;
        let replacing = |dataset: &Dataset| {
            let former = || Former {
                catalog: dataset.catalog,
                schema: dataset.schema,
                name: dataset.name.clone(),
                drop: dataset.pending(),
            };
            let (due, was_dropped) = (
                Millis::now() + self.horizon(),
                (dataset.state == State::Dropped).then(|| Box::new(former())),
            );
            let pending = Pending { registered: true, was_dropped, ..Pending::until(due, access.caller.id) };
            moved(dataset, schema, name).entering(State::Replacing, pending)
        };
        let overwritten = match access.snapshot.child(schema, name.as_str()) {
            Some(Object::Dataset(old))
                if request.overwrite && old.kind == kind && access.sees(old.into()) =>
            {
                Some(old)
            }
            _ => access.refuse_visible(schema, name.as_str(), kind).map(|()| None)?,
        };
        let acting = access.acting_in(schema, name.as_str())?;
        let (permit, next) = if let Some(old) = overwritten {
            acting.require(old, Privilege::Register)?;
            (acting.permit(old, Privilege::Drop)?, replacing(old))
        } else {
            let mut newborn = self.newborn(&acting, schema, name, kind);
            newborn.pending.get_or_insert_default().registered = true;
            let permit = acting.permit_to_create(schema, &Arc::new(newborn.clone()), Privilege::Register)?;
            access.refuse_taken(schema, name.as_str(), kind)?;
            let is_managed = |old: &&Arc<Dataset>| {
                old.state == State::Dropped && old.kind == kind && access.held(*old).has(Privilege::Manage)
            };
            // The upstream still has a dropped table, so its file brings that table back rather than a second one.
            match access.snapshot.holders_of(&file).find(is_managed) {
                Some(old) => (acting.permit(old, Privilege::Manage)?, replacing(old)),
                None => (permit, newborn),
            }
        };
        let own = if next.state == State::Replacing { next.id } else { ObjectId::NONE };
        guards::refuse_overlap(access.snapshot, own, &file)?;
        if !next.owns(&file) {
            areas::external_location(access.snapshot, next.workspace, &file)?;
        }
        let next = Arc::new(next);
        let mut changes = enrolment(access.snapshot, acting.opener())?;
        changes.push(Change::Dataset(next.clone()));
        Ok((changes, permit.following(next)))
    }

    /// Points a table that the upstream already has at `file`.
    async fn replace(&self, call: &Call, permit: &Permit, file: &str) -> Result<Permit> {
        let id = permit.dataset().id;
        let note_the_way_back = async {
            self.drain_commits(permit.dataset()).await?;
            let current = self.upstream.load(permit, Load::default()).await?;
            let previous_metadata = placement(&current)?.metadata_location;
            if previous_metadata.as_deref() == Some(file) {
                return Ok(None);
            }
            let note = |_: &_, now: &Dataset| {
                Ok(Some(now.entering(State::Replacing, Pending { previous_metadata, ..now.pending() })))
            };
            self.transition(id, &[State::Replacing], note).await
        };
        let late = || Err(crate::upstream::Failure::NeverSent.into());
        let permit = match tokio::time::timeout_at(self.deadline(call), note_the_way_back)
            .await
            .unwrap_or_else(|_| late())
        {
            Ok(Some(noted)) => permit.following(noted),
            Ok(None) => {
                return self
                    .publish(id, State::Replacing, &[])
                    .await
                    .map(|dataset| permit.following(dataset))
                    .map_err(|_| state_unknown());
            }
            Err(error) => return self.undo_replacement(id).await.and(Err(error)),
        };
        match self.upstream.register(&permit, file, true).await {
            Ok(reply) => self.settle_replacement(&permit, &reply).await,
            Err(failure) if failure.is_sure() => self.undo_replacement(id).await.and(Err(failure.into())),
            Err(_) => Err(state_unknown()),
        }
    }

    /// Publishes the table as the upstream now has it, or else puts the old metadata back.
    pub(in crate::service) async fn settle_replacement(
        &self,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<Permit> {
        let (id, now) =
            (permit.dataset().id, placement(reply).map_err(|_| state_unknown())?.metadata_location);
        let Some(previous) =
            permit.dataset().pending().previous_metadata.filter(|previous| Some(previous) != now.as_ref())
        else {
            return self.undo_replacement(id).await.map(|()| permit.clone());
        };
        match self.admit(permit, reply).await {
            Ok(permit) => Ok(permit),
            Err(Unpublished::NotYet) => Err(state_unknown()),
            Err(Unpublished::Refused(refusal)) => {
                self.upstream.register(permit, &previous, true).await.map_err(|_| state_unknown())?;
                self.undo_replacement(id).await.and(Err(refusal))
            }
        }
    }

    pub(in crate::service) async fn undo_replacement(&self, id: ObjectId) -> Result<()> {
        let undo = self.transition(id, &[State::Replacing], |_, now| {
            let Some(former) = now.pending().was_dropped else { return Ok(Some(now.activated())) };
            let Former { catalog, schema, name, drop } = *former;
            Ok(Some(Dataset { catalog, schema, name, ..now.entering(State::Dropped, drop) }))
        });
        undo.await.map(drop).map_err(|_| state_unknown())
    }
}
