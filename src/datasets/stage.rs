//! Staged creates, which let a client write a table's files before the table exists.
//!
//! A stage claims its locations, and no name. The commit that ends it takes the name: see `claims`.

use bytes::Bytes;
use icefront_core::access::guards::Guards;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Container, Dataset, LeftBy, Location, Transition};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::create::Create;
use icefront_core::protocol::metadata::Placement;
use icefront_upstream::Failure;
use tokio::time::timeout_at;

use super::Datasets;
use super::publish::locations_in;
use crate::authorize::Call;
use crate::load::LoadResponse;

/// Gives `new` the id and upstream name of the caller's stage with the same name and location, if
/// there is one.
///
/// No engine says that it has given a stage up, and Lakekeeper frees a staged location only for the
/// same upstream name. So a create that is run again must take the stage's place.
pub(super) fn in_place_of_stage(
    access: &Access<'_>,
    schema: &Container,
    request: &Create<'_>,
    new: Dataset,
) -> Dataset {
    let Some(Ok(location)) = request.location.as_deref().map(Location::parse) else {
        return new;
    };
    let stages = access.own_stages(schema, &request.name);
    let earlier = stages.into_iter().find(|stage| {
        stage.kind == new.kind
            && !stage.lifecycle.is_declared()
            && stage.locations.contains(&location)
    });

    match earlier {
        Some(stage) => Dataset {
            id: stage.id,
            upstream: stage.upstream.clone(),
            ..new
        },
        None => new,
    }
}

impl Datasets {
    /// Sends a staged create upstream. A stage that fails leaves nothing that could be committed,
    /// so even one that timed out is treated as not done.
    pub(super) async fn stage(
        &self,
        call: &Call,
        permit: &Permit,
        body: Bytes,
    ) -> Result<LoadResponse> {
        let deadline = call.deadline(&self.config.commits);
        let outcome = timeout_at(deadline, self.send_stage(call, permit, body))
            .await
            .unwrap_or_else(|_| Err(Failure::MaybeSent.into()));

        if let Err(error) = &outcome
            && error.kind != ErrorKind::StateUnknown
        {
            let _ = self.remove(permit).await;
        }
        outcome
    }

    /// Sends a staged create, and records the UUID, locations and storage settings that it got.
    async fn send_stage(&self, call: &Call, permit: &Permit, body: Bytes) -> Result<LoadResponse> {
        let reply = self
            .upstream
            .create(permit, body, call.delegation())
            .await?;
        let placement = reply.metadata::<Placement>()?.metadata;
        let locations = locations_in(permit.dataset(), &placement)?;
        let (response, storage) = self.loader.respond_to_create(call, permit, &reply).await?;

        let seen = &permit.dataset().lifecycle;
        let record = |current: &Dataset, guards: Guards<'_>| {
            for location in &locations {
                guards.refuse_overlap(current.id, location)?;
            }
            let staged = current.record_stage(seen, placement.table_uuid, storage.clone());
            Ok(staged.with_locations(&locations))
        };
        self.authorizer.advance(permit, record).await?;
        Ok(response)
    }

    /// Stores `transition`, by which a stage gives up its locations. `with_files` are the locations
    /// that its creator may have written to, and they stay claimed as remains.
    pub(super) async fn end_stage(
        &self,
        permit: &Permit,
        with_files: &[Location],
        transition: impl Fn(&Dataset) -> Transition,
    ) -> Result<()> {
        let creator = permit.dataset().lifecycle.creator().unwrap_or_default();
        let step = |current: &Dataset, _: Guards<'_>| {
            (
                transition(current),
                current.to_remains(LeftBy::Stage, creator, with_files),
            )
        };
        self.authorizer
            .advance_and_release_locations(permit, step)
            .await
    }
}
