//! Shares, as the caller's workspace knows them.

use std::sync::Arc;

use super::share::{Share, ShareEnd};
use crate::access::Access;
use crate::catalog::{Container, Name, Object, ObjectId, ObjectKind};
use crate::error::{ErrorKind, Result};
use crate::grants::Privilege;
use crate::snapshot::RecordWrite;
use crate::time::Millis;

impl<'a> Access<'a> {
    /// Lists the shares that the caller may know. A manager sees all that were offered and
    /// received. Anyone else sees the shares whose schemas it may browse.
    pub fn shares(&self) -> impl Iterator<Item = &'a Arc<Share>> {
        let manages = self.manages(self.workspace.id);
        let browses = |id| {
            self.snapshot
                .object(id)
                .is_some_and(|schema| self.held(schema).has(Privilege::Browse))
        };
        self.snapshot
            .shares(self.workspace.id)
            .filter(move |share| manages || share.schema.is_some_and(browses))
    }

    /// Lists the shares that the workspace has offered of objects which the caller manages.
    pub fn offered_shares(&self) -> impl Iterator<Item = &'a Arc<Share>> {
        let all = self.snapshot.shares(self.workspace.id);
        all.filter(|share| share.provider == self.workspace.id && self.manages(share.object))
    }

    /// Finds a share that the caller's workspace offered or received. The caller must manage the
    /// workspace.
    pub fn managed_share(&self, id: ObjectId) -> Result<&'a Arc<Share>> {
        self.require(self.workspace, Privilege::Manage)?;
        let share = self
            .snapshot
            .share(id)
            .filter(|share| [share.provider, share.recipient].contains(&self.workspace.id));
        share.ok_or_else(|| ErrorKind::NotFound.with(format!("No share has the id {}", id.0)))
    }

    /// Returns the share that was accepted as this schema.
    pub fn share_at(&self, schema: &Container) -> Option<&'a Arc<Share>> {
        self.snapshot.share_at(schema.id)
    }

    /// Makes an offer to whichever workspace has the name `to`. The provider is never told whether
    /// one has.
    pub fn offer(&self, object: Object<'_>, name: Name, to: &Name) -> Share {
        Share {
            id: ObjectId::generate(),
            name,
            provider: self.workspace.id,
            object: object.id(),
            recipient: self
                .snapshot
                .workspace(to.as_str())
                .map_or(ObjectId::NONE, |recipient| recipient.id),
            provider_name: self.workspace.name.clone(),
            recipient_name: to.clone(),
            schema: None,
            created_at: Millis::now(),
        }
    }

    /// Returns the writes by which the caller's side ends a share. They take away the recipient's
    /// schema.
    pub fn writes_to_end_share(&self, share: &Share) -> Vec<RecordWrite> {
        let how = if share.provider == self.workspace.id {
            ShareEnd::Withdrawn
        } else {
            ShareEnd::Declined
        };
        self.snapshot.end_share(share, how)
    }

    /// Whether a share is of a table that has been dropped, or not yet made.
    pub fn lacks_table(&self, share: &Share) -> bool {
        self.snapshot
            .dataset(share.object)
            .is_some_and(|table| !table.lifecycle.is_live())
    }

    /// Lists the shares that include a table or schema, if the caller manages it.
    pub fn shares_reaching(&self, object: Object<'a>) -> impl Iterator<Item = &'a Arc<Share>> {
        let is_reached = self.manages(object.id())
            && matches!(object.kind(), ObjectKind::Schema | ObjectKind::Table);
        object
            .ancestry()
            .filter(move |_| is_reached)
            .flat_map(|id| self.snapshot.shares_of(id))
    }
}
