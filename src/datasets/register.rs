//! Registering a metadata file as a table or view.
//!
//! Where the file puts the table is known only once the upstream has read it. So the dataset stays
//! hidden until its locations have been checked.

use std::sync::Arc;

use icefront_core::access::{Access, Permit, WriteAccess};
use icefront_core::catalog::{CreateStart, Dataset, Kind, Lifecycle, Location};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::protocol::create::Register;
use icefront_core::rules::Act;
use icefront_core::time::Millis;

use super::idempotency::Started;
use super::{Datasets, plan_to_store, state_unknown_after};
use crate::authorize::{Call, Plan};
use crate::load::LoadResponse;

impl Datasets {
    /// Registers a metadata file, either as a new dataset or over one that the upstream has.
    pub(crate) async fn register(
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
        let published = if let Lifecycle::Replacing(_) = permit.dataset().lifecycle {
            self.replace(call, &permit, file).await?
        } else {
            let send = || self.upstream.register(&permit, file, false);
            self.create_upstream(call, &permit, send).await?.permit
        };

        let response = self.loader.load_permitted(call, &published, false).await;
        response.map_err(state_unknown_after)
    }

    /// Authorizes a register, and decides which dataset the file is to become.
    fn plan_register(
        &self,
        access: &Access<'_>,
        kind: Kind,
        namespace: &[String],
        request: &Register,
    ) -> Result<Plan<Permit>> {
        access.refuse_on_mount("register metadata files")?;
        let schema = access.schema(namespace)?;
        let name = &request.name;
        let file = Location::parse_chosen(&request.metadata_location)?;
        let overwritten = access
            .visible_dataset_in(schema, name.as_str(), kind)
            .filter(|_| request.overwrite);
        if overwritten.is_none() {
            access.refuse_visibly_taken(schema, name.as_str(), kind)?;
        }
        let writing = access.writing_in(schema, name.as_str())?;

        let caller = access.caller.id;
        let replacing = |old: &Dataset| {
            let until = Millis::now() + self.config.settle_time();
            old.replacing(schema, name, caller, until)
        };
        let mut lost_grants = Vec::new();
        let (permit, next) = if let Some(old) = overwritten {
            writing.require(old, Privilege::Register)?;
            let permit = writing.permit(old, Privilege::Drop)?;
            if old.lifecycle.is_declared() {
                let (filled, removals) = writing.fill_declaration(old);
                lost_grants = removals;
                (permit, filled.started(CreateStart::Register, caller, true))
            } else {
                (permit, replacing(old))
            }
        } else {
            let new = self.new_dataset(&writing, schema, name, kind);
            let new = new.started(CreateStart::Register, caller, false);
            let permit =
                writing.permit_to_create(schema, &Arc::new(new.clone()), Privilege::Register)?;
            access.refuse_taken(schema, name.as_str(), kind)?;
            // The upstream still has a dropped table, so its file brings that table back rather
            // than making a second one.
            match access.dropped_containing(&file, kind) {
                Some(old) => (writing.permit(old, Privilege::Manage)?, replacing(old)),
                None => (permit, new),
            }
        };

        if let Lifecycle::Replacing(_) = next.lifecycle {
            writing.check_rules(permit.dataset(), Act::RegisterOver)?;
        }
        writing.check_naming_rules(&Arc::new(next.clone()), Act::RegisterOrMoveIn)?;
        let inherited = self.check_file_location(access, &writing, &next, &file)?;

        let earlier_stage = access.writes_to_abandon_stage(next.id);
        let (dataset_writes, permit) = plan_to_store(&permit, next.with_locations(&inherited));
        let writes = [
            writing.writes_to_create_opener()?,
            lost_grants,
            earlier_stage,
            dataset_writes,
        ]
        .concat();
        Ok((writes, permit))
    }

    /// Checks that `dataset` may have a metadata file at `file`. Returns the locations that it
    /// inherits from the remains in which the file lies, if there are any.
    fn check_file_location(
        &self,
        access: &Access<'_>,
        writing: &WriteAccess<'_, '_>,
        dataset: &Dataset,
        file: &Location,
    ) -> Result<Vec<Location>> {
        let guards = access.guards();
        let remains_around = writing.reusable_remains_in(file)?;
        guards.refuse_overlap_among_remains(dataset.id, file)?;
        if !dataset.owns(file) {
            guards.refuse_outside_external(dataset.workspace, file)?;
            access
                .storage_areas(self.config.storage.area_settings())
                .check_chosen([file])?;
        }

        // The file may be that of the table which left these remains, and then it names their other
        // locations too.
        let may_inherit = |location: &&Location| {
            writing.reusable_remains_in(location).is_ok()
                && guards
                    .refuse_overlap_among_remains(dataset.id, location)
                    .is_ok()
        };
        let locations = remains_around.iter().flat_map(|remains| &remains.locations);
        Ok(locations.filter(may_inherit).cloned().collect())
    }
}
