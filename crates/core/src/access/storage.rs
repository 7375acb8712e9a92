//! Who may use a dataset's storage, when it is found by its id or its location and not by its name.

use std::time::Duration;

use super::permit::Permit;
use super::view::Access;
use crate::audit::{AccessOutcome, Subject};
use crate::catalog::{Lifecycle, Location, ObjectId};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::protocol::sign::Touch;
use crate::rules::Act;
use crate::time::Millis;

/// Spark deletes a table's files itself, after it has dropped the name.
const DROPPER_GRACE: Duration = Duration::from_mins(5);

impl Access<'_> {
    /// The dataset whose files an S3 request touches, if it is this workspace's or shared with it.
    pub fn dataset_touched(&self, touch: &Touch) -> Option<ObjectId> {
        let mut holders = self.snapshot.holders_of(&touch.location);
        // A table's own location is a folder. As a key it would be a file beside the table.
        let found = holders.find(|dataset| {
            (dataset.workspace == self.workspace.id
                || self.received_in((*dataset).into()).is_some())
                && (touch.lists || !dataset.locations.contains(&touch.location))
        });
        found.map(|dataset| dataset.id)
    }

    /// Notes a request for storage that belongs to no dataset of this workspace.
    pub fn refused_location(&self, location: &Location) {
        self.note(
            Subject {
                names: vec![location.to_string()],
                ..Subject::NOTHING
            },
            None,
            AccessOutcome::Missing,
            None,
        );
    }

    /// A permit to answer again a create that made the dataset with this id. `None` if that create came to nothing.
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
                .ok_or_else(|| dataset.kind.missing(&dataset.name)),
        }
    }

    /// A permit for a dataset's storage. `None` means that it is hidden.
    ///
    /// Storage is needed a little before a table has its name, and a little after it has lost it.
    pub fn storage_permit(&self, id: ObjectId, privilege: Privilege) -> Result<Option<Permit>> {
        let Some(dataset) = self.snapshot.dataset(id) else {
            return Ok(None);
        };
        let allowed = match &dataset.lifecycle {
            live if live.is_live() => self.sees(dataset.into()),
            Lifecycle::Dropped(drop) => {
                drop.by == self.caller.id && Millis::now() < drop.since + DROPPER_GRACE
            }
            new if new.staged_table().is_some() && new.creator() == Some(self.caller.id) => {
                let Some(schema) = self.snapshot.container(dataset.schema) else {
                    return Ok(None);
                };
                if self.is_executor() {
                    let writing = self.writing_in(schema, dataset.name.as_str())?;
                    if writing.operation.map(|operation| operation.key) != dataset.created_under {
                        return Ok(None);
                    }
                    writing.require(schema, Privilege::Create)?;
                } else {
                    self.require(schema, Privilege::Create)?;
                }
                self.check_rules(dataset, Act::WriteFiles)?;
                return Ok(Some(
                    self.permit_with(dataset, Privileges::ALL_BUT_REGISTER),
                ));
            }
            _ => false,
        };
        if !allowed {
            if let Some(refusal) = self.refusal_to_show(dataset.into()) {
                self.note_on(dataset.into(), Some(privilege), AccessOutcome::Denied);
                return Err(refusal);
            }
            if dataset.workspace == self.workspace.id {
                self.note_on(dataset.into(), Some(privilege), AccessOutcome::Hidden);
            }
            return Ok(None);
        }
        let permit = self.permit(dataset, privilege)?;
        if privilege == Privilege::WriteData {
            self.check_rules(dataset, Act::WriteFiles)?;
        }
        Ok(Some(permit))
    }
}
