//! Creating a dataset: claim its name in the Index, create `ds_<hex>` upstream, and publish it.

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::{Access, Permit, WriteAccess, guards};
use icefront_core::catalog::{
    Container, CreateStart, Dataset, Declaration, Ident, Kind, Lifecycle, Name, UpstreamName,
};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::create::{Create, path_properties};
use icefront_core::protocol::json::Body;
use icefront_core::rules::Act;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;
use icefront_upstream::{Attempt, Failure, Outcome, Presence};

use super::displace::Displaceable;
use super::idempotency::Started;
use super::stage::in_place_of_stage;
use super::{Datasets, plan_to_store, state_unknown_after};
use crate::authorize::{Call, Plan};
use crate::load::LoadResponse;

/// A create that the Index has stored, and that is yet to be sent upstream.
struct PlannedCreate {
    permit: Permit,
    /// The location that the gateway chose, if the schema has one and the client named none.
    location: Option<String>,
}

impl PlannedCreate {
    fn upstream_body(&self, request: &Create<'_>) -> Bytes {
        let upstream_name = self.permit.dataset().upstream_name();
        request.body_for_upstream(&upstream_name, self.location.as_deref())
    }
}

/// Which of the dropped datasets in a new one's locations its plan may overlap.
#[derive(Clone, Copy)]
enum MayOverlap {
    /// Any that the caller may displace. Such a plan is only a trial, and is never stored.
    Displaceable,
    /// Only those that are displaced already.
    Displaced,
}

/// A dataset that the upstream has made, and that is published.
pub(super) struct Created {
    pub permit: Permit,
    /// The upstream's reply to the create or register, unless that was lost.
    pub reply: Option<Reply>,
}

/// The reply which shows that a create has landed.
enum Proof {
    /// The reply to the create itself.
    Answer(Reply),
    /// The reply to a load, which was sent because the create got none.
    Load(Reply),
}

impl Datasets {
    /// Gives a dataset a name and no table, so that it can be granted on before it exists.
    pub(crate) async fn declare(
        &self,
        call: &Call,
        ident: &Ident,
        kind: Kind,
    ) -> Result<Arc<Dataset>> {
        let plan = |access: &Access<'_>| {
            self.plan_declaration(access, ident, kind, Declaration::default())
        };
        self.authorizer.change(call, plan).await
    }

    pub(crate) fn plan_declaration(
        &self,
        access: &Access<'_>,
        ident: &Ident,
        kind: Kind,
        declaration: Declaration,
    ) -> Result<Plan<Arc<Dataset>>> {
        let schema = access.schema(&ident.namespace)?;
        let name = Name::new(&ident.name)?;
        access.refuse_visibly_taken(schema, &ident.name, kind)?;
        let writing = access.writing_in(schema, &ident.name)?;
        writing.require(schema, Privilege::Create)?;
        access.refuse_taken(schema, &ident.name, kind)?;

        let dataset = Dataset {
            created_under: None,
            lifecycle: Lifecycle::Declared(declaration.into()),
            ..self.new_dataset(&writing, schema, &name, kind)
        };
        let dataset = Arc::new(writing.bind_declaration(dataset, schema));
        writing.check_naming_rules(&dataset, Act::Create)?;

        let mut writes = writing.writes_to_create_opener()?;
        writes.extend(writing.writes_to_take_name(Dataset::clone(&dataset)));
        Ok((writes, dataset))
    }

    /// Creates or stages a table or view. Dropped datasets in the location that the client names
    /// are displaced first, and are put back if the create comes to nothing.
    pub(crate) async fn create(
        &self,
        call: &Call,
        kind: Kind,
        namespace: &[String],
        body: &Body,
    ) -> Result<LoadResponse> {
        let mut request = Create::read(body, kind)?;
        request.leave_out_catalog_options(guards::configures_client);

        let find_displaceable = |access: &Access<'_>| {
            let (_, displaceable) =
                self.plan_create(access, kind, namespace, &request, MayOverlap::Displaceable)?;
            Ok(displaceable)
        };
        let must_displace =
            |access: &Access<'_>| find_displaceable(access).is_ok_and(|found| !found.is_empty());
        let displaced = if request.location.is_some()
            && self.authorizer.check_unaudited(call, must_displace).await?
        {
            Box::pin(self.displace(call, find_displaceable)).await?
        } else {
            Vec::new()
        };

        let plan = |access: &Access<'_>| {
            let (plan, _) =
                self.plan_create(access, kind, namespace, &request, MayOverlap::Displaced)?;
            Ok(plan)
        };
        let created = self.create_as_planned(call, &request, plan).await;
        Box::pin(self.settle_all_displaced(call, &displaced)).await;
        created
    }

    async fn create_as_planned(
        &self,
        call: &Call,
        request: &Create<'_>,
        plan: impl Fn(&Access<'_>) -> Result<Plan<PlannedCreate>>,
    ) -> Result<LoadResponse> {
        if request.staged {
            let planned = self.authorizer.change(call, plan).await?;
            let body = planned.upstream_body(request);
            return self.stage(call, &planned.permit, body).await;
        }

        let planned = match self
            .start_once(call, plan, |planned| &planned.permit)
            .await?
        {
            Started::Now(planned) => planned,
            Started::Earlier(response) => return Ok(response),
        };
        let body = planned.upstream_body(request);
        let delegation = call.delegation();
        let send = || {
            self.upstream
                .create(&planned.permit, body.clone(), delegation)
        };
        let Created { permit, reply } = self.create_upstream(call, &planned.permit, send).await?;

        // The table exists now, so no failure from here on may read as a refusal.
        let response = match reply {
            Some(reply) => self
                .loader
                .respond_to_create(call, &permit, &reply)
                .await
                .map(|(response, _)| response),
            None => self.loader.load_permitted(call, &permit, false).await,
        };
        response.map_err(state_unknown_after)
    }

    /// Authorizes a create and checks its name, properties and locations. Returns its plan, and the
    /// dropped datasets that the plan treats as gone.
    fn plan_create(
        &self,
        access: &Access<'_>,
        kind: Kind,
        namespace: &[String],
        request: &Create<'_>,
        may_overlap: MayOverlap,
    ) -> Result<(Plan<PlannedCreate>, Displaceable)> {
        let schema = access.schema(namespace)?;
        let name = &request.name;
        let declared = access.declared(schema, name.as_str(), kind);
        if declared.is_none() {
            access.refuse_visibly_taken(schema, name.as_str(), kind)?;
        }
        let writing = access.writing_in(schema, name.as_str())?;

        let (dataset, lost_grants) = if let Some(declared) = declared {
            writing.fill_declaration(declared)
        } else {
            let new = self.new_dataset(&writing, schema, name, kind);
            (in_place_of_stage(access, schema, request, new), Vec::new())
        };
        let start = if request.staged {
            let expires = Millis::now() + self.config.retention.stages;
            CreateStart::Stage { expires }
        } else {
            CreateStart::Create
        };
        let dataset = Arc::new(dataset.started(start, access.caller.id, declared.is_some()));

        let permit = writing.permit_to_create(schema, &dataset, Privilege::Create)?;
        if let Some(declared) = declared {
            writing.require(declared, Privilege::WriteData)?;
        } else {
            access.refuse_taken(schema, name.as_str(), kind)?;
        }
        writing.check_naming_rules(&dataset, Act::Create)?;
        guards::refuse_client_settings(request.properties.keys().map(String::as_str))?;
        guards::check_own_properties(&request.properties)?;

        let location = match request.location {
            Some(_) => None,
            None => access.guards().default_location_in(schema, dataset.id),
        };
        let mut wanted = Vec::new();
        wanted.extend(request.location.clone().or_else(|| location.clone()));
        wanted.extend(path_properties(&request.properties));

        let displaceable = Displaceable::find(&writing, &wanted)?;
        let overlapped = match may_overlap {
            MayOverlap::Displaceable => displaceable,
            MayOverlap::Displaced => displaceable.already_displaced(),
        };
        let claimed = guards::new_locations(&writing, &dataset, &wanted, &overlapped.ids())?;
        access
            .storage_areas(self.config.storage.area_settings())
            .check_chosen(&claimed)?;

        let earlier_stage = access.writes_to_abandon_stage(dataset.id);
        let next = Dataset::clone(&dataset).with_locations(&claimed);
        let (dataset_writes, permit) = plan_to_store(&permit, next);
        let writes = [
            writing.writes_to_create_opener()?,
            lost_grants,
            earlier_stage,
            dataset_writes,
        ]
        .concat();
        let plan = (writes, PlannedCreate { permit, location });
        Ok((plan, overlapped))
    }

    /// A new dataset in the configured env, owned by the principal on whose behalf it is made.
    pub(super) fn new_dataset(
        &self,
        writing: &WriteAccess<'_, '_>,
        schema: &Container,
        name: &Name,
        kind: Kind,
    ) -> Dataset {
        let upstream_name = UpstreamName::in_env(&self.config.env);
        Dataset {
            owner: writing.opener().id,
            created_under: writing.operation.map(|operation| operation.key),
            branch: writing.access.mounted_branch().map(|branch| branch.id),
            ..Dataset::new(schema, name.clone(), kind, upstream_name)
        }
    }

    /// Sends a create or a register upstream until its outcome is known, and publishes the dataset.
    pub(super) async fn create_upstream<Sent: Future<Output = Result<Reply, Failure>>>(
        &self,
        call: &Call,
        permit: &Permit,
        send: impl Fn() -> Sent,
    ) -> Result<Created> {
        let attempt = Attempt {
            deadline: call.deadline(&self.config.commits),
            send: || async { send().await.map(Proof::Answer) },
            // No one else has this upstream name.
            repeatable: true,
            find_proof: |_| async {
                match self.upstream.find(permit).await {
                    Presence::Present(reply) => Some(Proof::Load(reply)),
                    Presence::Absent | Presence::Unknown(_) => None,
                }
            },
            leaves_proof: true,
        };

        match attempt.until_settled(&mut None::<()>).await {
            Outcome::Landed(proof) => {
                let (Proof::Answer(reply) | Proof::Load(reply)) = &proof;
                let permit = self.finish_create(permit, reply).await?;
                let reply = match proof {
                    Proof::Answer(reply) => Some(reply),
                    Proof::Load(_) => None,
                };
                Ok(Created { permit, reply })
            }
            Outcome::Refused(refusal) => {
                // If this fails too, the reconciler frees the name.
                let _ = self.remove(permit).await;
                Err(refusal)
            }
            Outcome::LandedWithoutResult | Outcome::Unknown => Err(Error::state_unknown()),
        }
    }
}
