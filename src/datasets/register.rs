//! Registering a metadata file. Where the file puts the table is known only once the upstream has read it, so
//! the dataset stays hidden until that has been checked.

use std::sync::Arc;

use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Dataset, Kind, Lifecycle, Location, Start};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::create::Register;
use icefront_core::protocol::metadata::Placement;
use icefront_core::rules::Act;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, Load};
use tokio::time::timeout_at;

use super::create::Started;
use super::publish::Unpublished;
use super::{Datasets, becoming};
use crate::authorize::{Call, Plan};
use crate::load::LoadResponse;

impl Datasets {
    pub async fn register(
        &self,
        call: &Call,
        kind: Kind,
        namespace: &[String],
        request: &Register,
    ) -> Result<LoadResponse> {
        let plan = |access: &Access<'_>| self.plan_register(access, kind, namespace, request);
        let permit = match self.start_once(call, plan, |permit| permit).await? {
            Started::Now(permit) => permit,
            Started::Earlier(response) => return Ok(response),
        };
        let file = &request.metadata_location;
        let permit = match permit.dataset().lifecycle {
            Lifecycle::Replacing(_) => self.replace(call, &permit, file).await?,
            _ => {
                self.create_upstream(call, &permit, || {
                    self.upstream.register(&permit, file, false)
                })
                .await?
                .0
            }
        };
        self.loader
            .load_permitted(call, &permit, false)
            .await
            .map_err(|_| Error::state_unknown())
    }

    fn plan_register(
        &self,
        access: &Access<'_>,
        kind: Kind,
        namespace: &[String],
        request: &Register,
    ) -> Result<Plan<Permit>> {
        let schema = access.schema(namespace)?;
        let name = &request.name;
        let file = Location::chosen(&request.metadata_location)?;
        let replacing = |old: &Dataset| {
            old.replacing(
                schema,
                name,
                access.caller.id,
                Millis::now() + self.config.settle_time(),
            )
        };
        let overwritten = access
            .existing(schema, name.as_str(), kind)
            .filter(|_| request.overwrite);
        if overwritten.is_none() {
            access.refuse_visible(schema, name.as_str(), kind)?;
        }
        let writing = access.writing_in(schema, name.as_str())?;
        let mut lost_grants = Vec::new();
        let (permit, next) = if let Some(old) = overwritten {
            writing.require(old, Privilege::Register)?;
            let permit = writing.permit(old, Privilege::Drop)?;
            if old.lifecycle.is_declared() {
                let declared;
                (declared, lost_grants) = writing.filling(old);
                (
                    permit,
                    declared.started(Start::Register, access.caller.id, true),
                )
            } else {
                (permit, replacing(old))
            }
        } else {
            let new = self.new_dataset(&writing, schema, name, kind).started(
                Start::Register,
                access.caller.id,
                false,
            );
            let permit =
                writing.permit_to_create(schema, &Arc::new(new.clone()), Privilege::Register)?;
            access.refuse_taken(schema, name.as_str(), kind)?;
            // The upstream still has a dropped table, so its file brings that table back rather than a second one.
            match access.dropped_around(&file, kind) {
                Some(old) => (writing.permit(old, Privilege::Manage)?, replacing(old)),
                None => (permit, new),
            }
        };
        if let Lifecycle::Replacing(_) = next.lifecycle {
            writing.check_rules(permit.dataset(), Act::RegisterOver)?;
        }
        writing.obey_naming(&Arc::new(next.clone()), Act::BringIn)?;
        let among = writing.remains_in(&file)?;
        access
            .guards()
            .refuse_overlap_among_remains(next.id, &file)?;
        if !next.owns(&file) {
            access
                .guards()
                .refuse_outside_external(next.workspace, &file)?;
            access
                .storage_areas(self.config.storage.area_settings())
                .check_chosen([&file])?;
        }
        // The file may be that of the table which left these remains, and then names their other locations too.
        let inherited = among
            .iter()
            .flat_map(|remains| &remains.locations)
            .filter(|location| {
                writing.remains_in(location).is_ok()
                    && access
                        .guards()
                        .refuse_overlap_among_remains(next.id, location)
                        .is_ok()
            });
        let inherited: Vec<_> = inherited.cloned().collect();
        let earlier_stage = access.leaving_stage(next.id);
        let (changes, permit) = becoming(&permit, next.claiming(&inherited));
        Ok((
            [
                writing.opener_record()?,
                lost_grants,
                earlier_stage,
                changes,
            ]
            .concat(),
            permit,
        ))
    }

    /// Points a table that the upstream already has at `file`.
    async fn replace(&self, call: &Call, permit: &Permit, file: &str) -> Result<Permit> {
        let noted = timeout_at(
            call.deadline(&self.config.commits),
            self.note_the_way_back(permit, file),
        )
        .await;
        let permit = match noted.unwrap_or_else(|_| Err(Failure::NeverSent.into())) {
            Ok(Some(noted)) => noted,
            Ok(None) => {
                self.mark_if_brought_back(permit).await?;
                return self
                    .publish(permit, Dataset::finish_replacement, &[])
                    .await
                    .map_err(|_| Error::state_unknown());
            }
            Err(error) => return self.undo_replacement(permit).await.and(Err(error)),
        };
        match self.upstream.register(&permit, file, true).await {
            Ok(reply) => self.settle_replacement(&permit, &reply).await,
            Err(failure) if failure.is_sure() => self
                .undo_replacement(&permit)
                .await
                .and(Err(failure.into())),
            Err(_) => Err(Error::state_unknown()),
        }
    }

    /// Stores which metadata file the table has now. `None` if that is `file` already.
    async fn note_the_way_back(&self, permit: &Permit, file: &str) -> Result<Option<Permit>> {
        self.wait_for_commits(permit).await?;
        let previous = self
            .upstream
            .load(permit, Load::default())
            .await?
            .metadata::<Placement>()?
            .metadata_location;
        if previous.as_deref() == Some(file) {
            return Ok(None);
        }
        self.index.store_replacement(permit.dataset()).await?;
        self.advance(permit, |now, _| {
            now.record_previous_metadata(previous.clone())
        })
        .await
    }

    /// Publishes the table as the upstream now has it, or else puts the old metadata back.
    pub(super) async fn settle_replacement(
        &self,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<Permit> {
        let now = reply
            .metadata::<Placement>()
            .map_err(|_| Error::state_unknown())?
            .metadata_location;
        let previous = match &permit.dataset().lifecycle {
            Lifecycle::Replacing(replacing) => replacing.previous_metadata.as_ref(),
            _ => None,
        };
        let Some(previous) = previous.filter(|previous| Some(*previous) != now.as_ref()) else {
            return self.undo_replacement(permit).await.map(|()| permit.clone());
        };
        self.mark_if_brought_back(permit).await?;
        match self
            .publish_as_loaded(permit, Dataset::finish_replacement, reply)
            .await
        {
            Ok(permit) => Ok(permit),
            Err(Unpublished::NotYet) => Err(Error::state_unknown()),
            Err(Unpublished::Refused(refusal)) => {
                self.upstream
                    .register(permit, previous, true)
                    .await
                    .map_err(|_| Error::state_unknown())?;
                self.undo_replacement(permit).await.and(Err(refusal))
            }
        }
    }

    /// A register that brings a dropped table back is an undrop too.
    async fn mark_if_brought_back(&self, permit: &Permit) -> Result<()> {
        let Lifecycle::Replacing(replacing) = &permit.dataset().lifecycle else {
            return Ok(());
        };
        let Some(former) = &replacing.was_dropped else {
            return Ok(());
        };
        self.mark_undropped(permit, &former.drop)
            .await
            .map_err(|_| Error::state_unknown())
    }

    pub(super) async fn undo_replacement(&self, permit: &Permit) -> Result<()> {
        // First, or the feed would take the next step for a replacement that has succeeded.
        let forgotten = self
            .advance(permit, |now, _| now.record_previous_metadata(None))
            .await;
        forgotten.map_err(|_| Error::state_unknown())?;
        self.advance(permit, |now, _| now.undo_replacement())
            .await
            .map(drop)
            .map_err(|_| Error::state_unknown())
    }
}
