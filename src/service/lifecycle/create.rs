//! Creates: claim the name, create `ds_<hex>` upstream, publish. A staged create claims no name.

use std::sync::Arc;

use super::{SOON, locations, placement};
use crate::model::{
    Container, Dataset, ErrorKind, Kind, Millis, Name, Pending, Pin, Privilege, Result, State,
};
use crate::policy::{Access, Acting, Permit, guards};
use crate::service::decide::{Once, Plan, enrolment};
use crate::service::doubt::{Errand, Fate, state_unknown};
use crate::service::{Answer, Call, Gateway};
use crate::upstream::http::Reply;
use crate::upstream::{Failure, Presence};
use crate::wire::create::{Create, path_properties};
use crate::wire::json::Body;
use crate::wire::loaded::StorageSettings;

/// A create that the Index has recorded.
struct Claim {
    permit: Permit,
    /// Where the gateway puts it, if its schema has a location and the client chose none.
    location: Option<String>,
}

impl Gateway {
    pub async fn create(&self, call: &Call, kind: Kind, namespace: &[String], body: &Body) -> Result<Answer> {
        let request = Create::read(body, kind)?;
        let plan = |access: &Access<'_>| self.plan_create(access, kind, namespace, &request);
        if request.staged {
            return self.stage(call, &request, self.change(call, plan).await?).await;
        }
        let claim = loop {
            match self.change_once(call, plan, |claim| claim.permit.dataset().id.to_string()).await? {
                Once::Done(claim) => break claim,
                Once::Replayed(id) => {
                    if let Some(answer) = self.replay_birth(call, &id).await? {
                        return Ok(answer);
                    }
                }
            }
        };
        let (permit, delegation) = (&claim.permit, call.delegation());
        let body = request.renamed(&permit.dataset().physical_name(), claim.location.as_deref());
        let (permit, reply) =
            self.give_birth(call, permit, || self.upstream.create(permit, body.clone(), delegation)).await?;
        // The table exists now, so no failure from here on may read as a refusal.
        let answer = match reply {
            Some(reply) => self.answer_creator(call, &permit, &reply).await.map(|(answer, _)| answer),
            None => self.load_permitted(call, &permit, false).await,
        };
        answer.map_err(|_| state_unknown())
    }

    fn plan_create(
        &self,
        access: &Access<'_>,
        kind: Kind,
        namespace: &[String],
        request: &Create<'_>,
    ) -> Result<Plan<Claim>> {
        let (schema, name) = (access.schema(namespace)?, &request.name);
        let declared = access.declared(schema, name.as_str(), kind);
        if declared.is_none() {
            access.refuse_visible(schema, name.as_str(), kind)?;
        }
        let acting = access.acting_in(schema, name.as_str())?;
        let mut newborn = self.newborn(&acting, schema, name, kind);
        let mut step = Pending { declared: declared.is_some(), ..newborn.pending() };
        if request.staged {
            step.due = Millis::now() + self.config.retention.stages;
            newborn.state = declared.map_or(State::Staged, |declared| declared.state);
        }
        // Filling a declaration keeps its id, owner and grants. A later stage of it takes the place of an earlier.
        let base = declared.map_or(newborn.clone(), |one| Dataset {
            born_in: newborn.born_in,
            locations: Box::default(),
            ..Dataset::clone(one)
        });
        let newborn = Arc::new(base.entering(newborn.state, step));
        let permit = acting.permit_to_create(schema, &newborn, Privilege::Create)?;
        match declared {
            Some(declared) => drop(acting.require(declared, Privilege::WriteData)?),
            None => access.refuse_taken(schema, name.as_str(), kind)?,
        }

        guards::refuse_steering(request.properties.keys().map(String::as_str))?;
        let location = schema.folder_for(newborn.id).filter(|_| request.location.is_none());
        let named =
            request.location.iter().chain(&location).cloned().chain(path_properties(&request.properties));
        let claimed = guards::new_locations(&acting, &newborn, &named.collect::<Vec<_>>())?;

        let dataset = Arc::new(Dataset::clone(&newborn).claiming(&claimed));
        let mut changes = enrolment(access.snapshot, acting.opener())?;
        changes.push(crate::model::Change::Dataset(dataset.clone()));
        Ok((changes, Claim { permit: permit.following(dataset), location }))
    }

    pub(super) fn newborn(
        &self,
        acting: &Acting<'_, '_>,
        schema: &Container,
        name: &Name,
        kind: Kind,
    ) -> Dataset {
        Dataset {
            owner: acting.opener().id,
            born_in: acting.operation.map(|operation| operation.key),
            state: State::Creating,
            pending: Some(Box::new(Pending::until(Millis::now() + SOON, acting.access.caller.id))),
            ..Dataset::new(schema, name.clone(), kind, Pin::in_env(&self.config.env))
        }
    }

    /// Sends a create or register, and publishes it. Returns the upstream's own reply, unless that was lost.
    pub(super) async fn give_birth<Sent: Future<Output = Result<Reply, Failure>>>(
        &self,
        call: &Call,
        permit: &Permit,
        send: impl Fn() -> Sent,
    ) -> Result<(Permit, Option<Reply>)> {
        let errand = Errand {
            deadline: self.deadline(call),
            send: || async { Ok((send().await?, true)) },
            // No one else has this physical name.
            repeatable: true,
            look: |_| async {
                let Presence::Present(reply) = self.upstream.find(permit).await else { return None };
                Some((reply, false))
            },
            leaves_proof: true,
        };
        match errand.see_through(()).await {
            Fate::Landed((reply, is_own)) => {
                Ok((self.roll_forward(permit, &reply).await?, is_own.then_some(reply)))
            }
            Fate::Refused(refusal) => {
                // If this fails too, the reconciler frees the name.
                let _ = self.forget(permit.dataset().id, State::Creating).await;
                Err(refusal)
            }
            Fate::LandedUnseen | Fate::Unknown => Err(state_unknown()),
        }
    }

    /// The answer to a create whose `Idempotency-Key` was seen before; `None` if that attempt came to nothing.
    pub(super) async fn replay_birth(&self, call: &Call, id: &str) -> Result<Option<Answer>> {
        self.index.refresh().await?;
        let snapshot = self.index.snapshot();
        let Some(dataset) = id
            .parse()
            .ok()
            .and_then(|id| snapshot.dataset(id))
            .filter(|d| !matches!(d.state, State::Abandoned | State::Declared))
        else {
            if let Some(receipt) = call.receipt {
                self.index.forget_receipt(receipt).await?;
            }
            return Ok(None);
        };
        if matches!(dataset.state, State::Creating | State::Replacing) {
            return Err(state_unknown());
        }
        let gone = || dataset.kind.missing(&dataset.name);
        let permit = self
            .decide(call, |access| access.storage_permit(dataset.id, Privilege::ReadData)?.ok_or_else(gone));
        self.load_permitted(call, &permit.await?, false).await.map(Some)
    }

    /// A stage that fails leaves nothing that could be committed, so any failure is a sure one.
    async fn stage(
        &self,
        call: &Call,
        request: &Create<'_>,
        Claim { permit, location }: Claim,
    ) -> Result<Answer> {
        let (id, state) = (permit.dataset().id, [permit.dataset().state]);
        let staged = async {
            let body = request.renamed(&permit.dataset().physical_name(), location.as_deref());
            let reply = self.upstream.create(&permit, body, call.delegation()).await?;
            let placement = placement(&reply)?.metadata;
            let claimed = locations(permit.dataset(), &placement)?;
            let (answer, storage) = self.answer_creator(call, &permit, &reply).await?;
            let record = self.transition(id, &state, |snapshot, dataset| {
                claimed.iter().try_for_each(|location| guards::refuse_overlap(snapshot, id, location))?;
                let pending = Pending { stage: placement.table_uuid, storage, ..permit.dataset().pending() };
                Ok(Some(dataset.entering(dataset.state, pending).claiming(&claimed)))
            });
            record.await.map(|_| answer)
        };
        let outcome = tokio::time::timeout_at(self.deadline(call), staged)
            .await
            .unwrap_or_else(|_| Err(Failure::MaybeSent.into()));
        if outcome.as_ref().is_err_and(|error: &crate::model::Error| error.kind != ErrorKind::StateUnknown) {
            let _ = self.forget(id, state[0]).await;
        }
        outcome
    }

    /// The upstream's reply to a create, with a writer's storage access. Also the part of that with no secrets.
    async fn answer_creator(
        &self,
        call: &Call,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<(Answer, crate::model::Properties)> {
        let (metadata, given) =
            self.read_reply(permit, false, reply, |loaded| StorageSettings::read(&loaded.object))?;
        let storage = self.storage_from(permit, self.storage_mode(permit, call.delegation()), given).await?;
        Ok((self.answer(call, &metadata, &storage), storage.hints.clone()))
    }
}
