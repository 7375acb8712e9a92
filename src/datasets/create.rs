//! Creates: claim the name, create `ds_<hex>` upstream, publish. A staged create claims no name.

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::guards::{self, Guards};
use icefront_core::access::{Access, Permit, WriteAccess};
use icefront_core::catalog::{
    Container, Dataset, Ident, Kind, Location, Name, ObjectId, Start, UpstreamName,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::create::{Create, path_properties};
use icefront_core::protocol::json::Body;
use icefront_core::protocol::metadata::Placement;
use icefront_core::rules::Act;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;
use icefront_upstream::{Attempt, Failure, Outcome, Presence};
use tokio::time::timeout_at;

use super::displace::InTheWay;
use super::publish::locations_in;
use super::{Datasets, becoming};
use crate::authorize::{Call, Once, Plan};
use crate::load::LoadResponse;

/// A create that the Index has stored.
struct Planned {
    permit: Permit,
    /// Where the gateway puts it, if its schema has a location and the client chose none.
    location: Option<String>,
}

impl Planned {
    fn upstream_body(&self, request: &Create<'_>) -> Bytes {
        request.renamed(
            &self.permit.dataset().upstream_name(),
            self.location.as_deref(),
        )
    }
}

/// No engine says that it has given a stage up. A create that is run again at the same location takes the stage's record
/// and upstream name, since Lakekeeper frees a staged location only for that name.
fn in_place_of_stage(
    access: &Access<'_>,
    schema: &Container,
    request: &Create<'_>,
    new: Dataset,
) -> Dataset {
    let Some(location) = request
        .location
        .as_ref()
        .and_then(|text| Location::parse(text).ok())
    else {
        return new;
    };
    let is_it = |stage: &&Arc<Dataset>| {
        stage.kind == new.kind
            && !stage.lifecycle.is_declared()
            && stage.locations.contains(&location)
    };
    match access
        .own_stages(schema, &request.name)
        .into_iter()
        .find(is_it)
    {
        Some(stage) => Dataset {
            id: stage.id,
            upstream: stage.upstream.clone(),
            ..new
        },
        None => new,
    }
}

/// What the first step of a create or a register came to.
pub(super) enum Started<T> {
    Now(T),
    /// An earlier request with this `Idempotency-Key` made the dataset.
    Earlier(LoadResponse),
}

impl Datasets {
    /// Gives a dataset a name and no table, so that it can be granted on before it exists.
    pub async fn declare(&self, call: &Call, ident: &Ident, kind: Kind) -> Result<Arc<Dataset>> {
        let plan = |access: &Access<'_>| {
            let schema = access.schema(&ident.namespace)?;
            let name = Name::new(&ident.name)?;
            access.refuse_visible(schema, &ident.name, kind)?;
            let writing = access.writing_in(schema, &ident.name)?;
            writing.require(schema, Privilege::Create)?;
            access.refuse_taken(schema, &ident.name, kind)?;
            let dataset = Dataset {
                created_under: None,
                ..self.new_dataset(&writing, schema, &name, kind)
            };
            let dataset = Arc::new(writing.naming(dataset, schema));
            writing.obey_naming(&dataset, Act::Create)?;
            Ok((
                [
                    writing.opener_record()?,
                    writing.taking_name(Dataset::clone(&dataset)),
                ]
                .concat(),
                dataset,
            ))
        };
        self.authorizer.change(call, plan).await
    }

    pub async fn create(
        &self,
        call: &Call,
        kind: Kind,
        namespace: &[String],
        body: &Body,
    ) -> Result<LoadResponse> {
        let mut request = Create::read(body, kind)?;
        request.leave_out_catalog_options(guards::steers);
        let plan_beside = |access: &Access<'_>, displaces| {
            self.plan_create(access, kind, namespace, &request, displaces)
        };
        let in_the_way =
            |access: &Access<'_>| plan_beside(access, true).map(|(_, in_the_way)| in_the_way);
        let needs_room =
            |access: &Access<'_>| in_the_way(access).is_ok_and(|found| !found.ids().is_empty());
        let displaced = if request.location.is_some()
            && self.authorizer.check_unaudited(call, needs_room).await?
        {
            Box::pin(self.make_room(call, in_the_way)).await?
        } else {
            Vec::new()
        };
        let plan = |access: &Access<'_>| plan_beside(access, false).map(|(plan, _)| plan);
        let created = self.create_as_planned(call, &request, plan).await;
        Box::pin(self.settle_room(call, &displaced)).await;
        created
    }

    async fn create_as_planned(
        &self,
        call: &Call,
        request: &Create<'_>,
        plan: impl Fn(&Access<'_>) -> Result<Plan<Planned>>,
    ) -> Result<LoadResponse> {
        if request.staged {
            return self
                .stage(call, request, &self.authorizer.change(call, plan).await?)
                .await;
        }
        let planned = match self
            .start_once(call, plan, |planned| &planned.permit)
            .await?
        {
            Started::Now(planned) => planned,
            Started::Earlier(response) => return Ok(response),
        };
        let permit = &planned.permit;
        let body = planned.upstream_body(request);
        let delegation = call.delegation();
        let (permit, reply) = self
            .create_upstream(call, permit, || {
                self.upstream.create(permit, body.clone(), delegation)
            })
            .await?;
        // The table exists now, so no failure from here on may read as a refusal.
        let response = match reply {
            Some(reply) => self
                .loader
                .respond_to_create(call, &permit, &reply)
                .await
                .map(|(response, _)| response),
            None => self.loader.load_permitted(call, &permit, false).await,
        };
        response.map_err(|_| Error::state_unknown())
    }

    /// If it `displaces`, the plan is as if the dropped datasets that come with it were gone.
    fn plan_create(
        &self,
        access: &Access<'_>,
        kind: Kind,
        namespace: &[String],
        request: &Create<'_>,
        displaces: bool,
    ) -> Result<(Plan<Planned>, InTheWay)> {
        let schema = access.schema(namespace)?;
        let name = &request.name;
        let declared = access.declared(schema, name.as_str(), kind);
        if declared.is_none() {
            access.refuse_visible(schema, name.as_str(), kind)?;
        }
        let writing = access.writing_in(schema, name.as_str())?;
        let (dataset, lost_grants) = match declared {
            Some(declared) => writing.filling(declared),
            None => (
                in_place_of_stage(
                    access,
                    schema,
                    request,
                    self.new_dataset(&writing, schema, name, kind),
                ),
                Vec::new(),
            ),
        };
        let expires = Millis::now() + self.config.retention.stages;
        let start = if request.staged {
            Start::Stage { expires }
        } else {
            Start::Create
        };
        let dataset = Arc::new(dataset.started(start, access.caller.id, declared.is_some()));
        let permit = writing.permit_to_create(schema, &dataset, Privilege::Create)?;
        match declared {
            Some(declared) => drop(writing.require(declared, Privilege::WriteData)?),
            None => access.refuse_taken(schema, name.as_str(), kind)?,
        }
        writing.obey_naming(&dataset, Act::Create)?;
        guards::refuse_steering(request.properties.keys().map(String::as_str))?;
        guards::check_switches(&request.properties)?;
        let location = access
            .guards()
            .folder_in(schema, dataset.id)
            .filter(|_| request.location.is_none());
        let named: Vec<_> = request
            .location
            .iter()
            .chain(&location)
            .cloned()
            .chain(path_properties(&request.properties))
            .collect();
        let in_the_way = InTheWay::of(&writing, &named)?;
        let in_the_way = if displaces {
            in_the_way
        } else {
            in_the_way.displaced()
        };
        let claimed = guards::new_locations(&writing, &dataset, &named, &in_the_way.ids())?;
        access
            .storage_areas(self.config.storage.area_settings())
            .check_chosen(&claimed)?;
        let earlier_stage = access.leaving_stage(dataset.id);
        let (changes, permit) = becoming(&permit, Dataset::clone(&dataset).claiming(&claimed));
        Ok((
            (
                [
                    writing.opener_record()?,
                    lost_grants,
                    earlier_stage,
                    changes,
                ]
                .concat(),
                Planned { permit, location },
            ),
            in_the_way,
        ))
    }

    pub(super) fn new_dataset(
        &self,
        writing: &WriteAccess<'_, '_>,
        schema: &Container,
        name: &Name,
        kind: Kind,
    ) -> Dataset {
        Dataset {
            owner: writing.opener().id,
            created_under: writing.operation.map(|operation| operation.key),
            ..Dataset::new(
                schema,
                name.clone(),
                kind,
                UpstreamName::in_env(&self.config.env),
            )
        }
    }

    /// Stores the plan of a create or a register, unless an earlier one with its `Idempotency-Key` came to something.
    pub(super) async fn start_once<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        permit_of: fn(&T) -> &Permit,
    ) -> Result<Started<T>> {
        let remember = |planned: &T| permit_of(planned).dataset().id.to_string();
        loop {
            let id = match self.authorizer.change_once(call, &plan, remember).await? {
                Once::Done(planned) => return Ok(Started::Now(planned)),
                Once::Replayed(id) => id.parse().unwrap_or(ObjectId::NONE),
            };
            self.index.refresh().await?;
            match self
                .authorizer
                .read(call, |access| access.permit_to_replay(id))
                .await?
            {
                Some(permit) => {
                    return self
                        .loader
                        .load_permitted(call, &permit, false)
                        .await
                        .map(Started::Earlier);
                }
                None => self.authorizer.forget_receipt(call).await?,
            }
        }
    }

    /// Sends a create or register, and publishes it. Returns the upstream's own reply, unless that was lost.
    pub(super) async fn create_upstream<Sent: Future<Output = Result<Reply, Failure>>>(
        &self,
        call: &Call,
        permit: &Permit,
        send: impl Fn() -> Sent,
    ) -> Result<(Permit, Option<Reply>)> {
        let attempt = Attempt {
            deadline: call.deadline(&self.config.commits),
            send: || async { Ok((send().await?, true)) },
            // No one else has this upstream name.
            repeatable: true,
            look: |_| async {
                let Presence::Present(reply) = self.upstream.find(permit).await else {
                    return None;
                };
                Some((reply, false))
            },
            leaves_proof: true,
        };
        match attempt.until_settled(&mut None::<()>).await {
            Outcome::Landed((reply, is_own)) => Ok((
                self.finish_create(permit, &reply).await?,
                is_own.then_some(reply),
            )),
            Outcome::Refused(refusal) => {
                // If this fails too, the reconciler frees the name.
                let _ = self.remove(permit).await;
                Err(refusal)
            }
            Outcome::LandedUnseen | Outcome::Unknown => Err(Error::state_unknown()),
        }
    }

    /// A stage that fails leaves nothing that could be committed, so any failure is a sure one.
    async fn stage(
        &self,
        call: &Call,
        request: &Create<'_>,
        planned: &Planned,
    ) -> Result<LoadResponse> {
        let permit = &planned.permit;
        let staged = async {
            let reply = self
                .upstream
                .create(permit, planned.upstream_body(request), call.delegation())
                .await?;
            let placement = reply.metadata::<Placement>()?.metadata;
            let claimed = locations_in(permit.dataset(), &placement)?;
            let (response, storage) = self.loader.respond_to_create(call, permit, &reply).await?;
            let record = |now: &Dataset, guards: Guards<'_>| {
                claimed
                    .iter()
                    .try_for_each(|location| guards.refuse_overlap(now.id, location))?;
                Ok(now
                    .record_stage(
                        &permit.dataset().lifecycle,
                        placement.table_uuid,
                        storage.clone(),
                    )
                    .claiming(&claimed))
            };
            self.authorizer
                .advance(permit, record)
                .await
                .map(|_| response)
        };
        let outcome = timeout_at(call.deadline(&self.config.commits), staged).await;
        let outcome = outcome.unwrap_or_else(|_| Err(Failure::MaybeSent.into()));
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind != ErrorKind::StateUnknown)
        {
            let _ = self.remove(permit).await;
        }
        outcome
    }
}
