//! Who may use a dataset's storage, when it is found by its id or its location and not by its name.

use std::sync::Arc;
use std::time::Duration;

use super::permit::Permit;
use super::view::Access;
use crate::audit::{AccessOutcome, Subject};
use crate::catalog::Object;
use crate::catalog::{Dataset, Lifecycle, Location, ObjectId};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::protocol::sign::ObjectAccess;
use crate::resources::ResourceKind;
use crate::rules::Act;
use crate::time::Millis;

/// How long the principal that dropped a table keeps access to its storage. Spark deletes a table's
/// files itself, after it has dropped the name.
pub const DROPPER_GRACE: Duration = Duration::from_mins(5);

impl<'a> Access<'a> {
    /// The table or the volume that a location is in. A restricted copy stands for its table.
    pub fn object_stored_at(&self, location: &Location) -> Option<Object<'a>> {
        let table = self.snapshot.usable_claimants_of(location).next();
        let id = match table {
            Some(table) => table.lifecycle.as_copy().map_or(table.id, |copy| copy.of),
            None => {
                self.snapshot
                    .resource_around(ResourceKind::Volume, location)?
                    .id
            }
        };
        self.visible_by_id(id)
    }

    /// The dataset whose files an S3 request touches, if it is this workspace's or shared with it.
    pub fn dataset_touched(&self, touch: &ObjectAccess) -> Option<ObjectId> {
        let found = self
            .snapshot
            .usable_claimants_of(&touch.location)
            .find(|dataset| {
                // A table's own location is a folder. As a key it would be a file beside the table.
                let is_inside = touch.lists || !dataset.locations.contains(&touch.location);
                let is_own = dataset.workspace == self.workspace.id;
                let source = dataset
                    .lifecycle
                    .as_copy()
                    .and_then(|copy| self.snapshot.dataset(copy.of));
                is_inside
                    && (is_own
                        || self
                            .receiving_schema(source.unwrap_or(dataset).into())
                            .is_some())
            });
        found.map(|dataset| dataset.id)
    }

    /// Records a request for storage that belongs to no dataset of this workspace.
    pub fn audit_unknown_location(&self, location: &Location) {
        let subject = Subject {
            names: vec![location.to_string()],
            ..Subject::NOTHING
        };
        self.record_decision(subject, None, AccessOutcome::Missing, None);
    }

    /// A permit to repeat the answer to the create that made this dataset. `None` if that create
    /// failed.
    pub fn permit_to_replay(&self, id: ObjectId) -> Result<Option<Permit>> {
        let Some(dataset) = self.snapshot.dataset(id) else {
            return Ok(None);
        };
        match &dataset.lifecycle {
            Lifecycle::Declared(_) | Lifecycle::Staged(_) | Lifecycle::Abandoned(_) => Ok(None),
            Lifecycle::Creating(_) | Lifecycle::Replacing(_) => Err(Error::state_unknown()),
            _ => self
                .storage_permit(id, Privilege::ReadData)?
                .map(Some)
                .ok_or_else(|| dataset.kind.not_found(&dataset.name)),
        }
    }

    /// A permit for a dataset's storage. `None` if the dataset is missing or hidden.
    ///
    /// Storage is needed a little before a table has its name, and a little after it has lost it.
    pub fn storage_permit(&self, id: ObjectId, privilege: Privilege) -> Result<Option<Permit>> {
        let Some(dataset) = self.snapshot.dataset(id) else {
            return Ok(None);
        };
        let is_reachable = match &dataset.lifecycle {
            // A client may reach a branch's table by the signer of another mount.
            state if state.is_live() && dataset.branch.is_some() => {
                self.held(dataset).has(Privilege::Browse)
            }
            state if state.is_live() => self.sees(dataset.into()),
            Lifecycle::Copy(_) => return Ok(self.copy_permit(dataset, privilege)),
            Lifecycle::Dropped(drop) => {
                (drop.by == self.caller.id && Millis::now() < drop.since + DROPPER_GRACE)
                    || self.sees(dataset.into())
            }
            state if state.staged_table().is_some() && state.creator() == Some(self.caller.id) => {
                return self.stage_permit(dataset);
            }
            _ => false,
        };

        if !is_reachable {
            if let Some(refusal) = self.executor_refusal_to_show(dataset.into()) {
                self.record_on(dataset.into(), Some(privilege), AccessOutcome::Denied);
                return Err(refusal);
            }
            if dataset.workspace == self.workspace.id {
                self.record_on(dataset.into(), Some(privilege), AccessOutcome::Hidden);
            }
            return Ok(None);
        }

        let permit = self.permit(dataset, privilege)?;
        if privilege == Privilege::WriteData {
            self.check_rules(dataset, Act::WriteFiles)?;
        }
        Ok(Some(permit))
    }

    /// A permit for the storage of a table that the caller has staged, while it may still create
    /// the table. An executor must still be under the operation that it staged the table in.
    fn stage_permit(&self, stage: &Arc<Dataset>) -> Result<Option<Permit>> {
        let Some(schema) = self.snapshot.container(stage.schema) else {
            return Ok(None);
        };

        if self.is_executor() {
            let writing = self.writing_in(schema, stage.name.as_str())?;
            if writing.operation.map(|operation| operation.key) != stage.created_under {
                return Ok(None);
            }
            writing.require(schema, Privilege::Create)?;
        } else {
            self.require(schema, Privilege::Create)?;
        }

        if self.is_restricted(stage) {
            return Err(self.refusal_of_restricted(stage));
        }
        self.check_rules(stage, Act::WriteFiles)?;
        Ok(Some(self.permit_with(stage, Privileges::ALL_BUT_REGISTER)))
    }
}
