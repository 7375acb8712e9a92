//! The hidden upstream tables that give restricted copies a place, keys and a purge.

use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{Dataset, Lifecycle, Location, Transition};
use icefront_core::error::Result;
use icefront_core::protocol::metadata::Placement;
use icefront_files::FolderAccess;
use icefront_upstream::{Delegation, Presence};
use serde_json::json;

use super::delete::Deletion;
use super::{Datasets, load_refs_only};

impl Datasets {
    /// Gives a copy its table and its location. Returns its permit then, or `None` if it is gone.
    pub(crate) async fn place_copy(&self, copy: &Permit) -> Result<Option<Permit>> {
        let reply = match self.upstream.find(copy).await {
            Presence::Present(reply) => reply,
            Presence::Unknown(failure) => return Err(failure.into()),
            Presence::Absent => match self
                .upstream
                .create(copy, create_request(copy), Delegation::ClientManaged)
                .await
            {
                Err(failure) if failure.refusal_status() == Some(409) => {
                    load_refs_only(&self.upstream, copy).await?
                }
                created => created?,
            },
        };
        let location = Location::parse(&reply.metadata::<Placement>()?.metadata.location)?;
        let claim = |current: &Dataset, guards: Guards<'_>| {
            if current.lifecycle.as_copy().is_none() || !current.locations.is_empty() {
                return Ok(Transition::Stay);
            }
            guards.refuse_overlap(current.id, &location)?;
            Ok(Transition::To(
                current
                    .clone()
                    .with_locations(std::slice::from_ref(&location)),
            ))
        };
        let placed = self.authorizer.advance(copy, claim).await?;
        Ok(placed.filter(|placed| placed.dataset().lifecycle.as_copy().is_some()))
    }

    /// Takes a copy out of use, and deletes its files. Returns whether they are gone. If not, the
    /// reconciler goes on.
    pub(crate) async fn delete_copy(&self, copy: &Permit) -> Result<bool> {
        Ok(
            match self
                .advance(copy, |current, _| current.retire_copy())
                .await?
            {
                Some(retired) => self.hasten_purge(&retired).await,
                None => self.authorizer.remains_of(copy).is_none(),
            },
        )
    }

    /// Goes on at once with a purge that has begun. Returns whether no file is left.
    pub(crate) async fn hasten_purge(&self, permit: &Permit) -> bool {
        match &permit.dataset().lifecycle {
            Lifecycle::Deleting(deleting) if deleting.purge => {
                if !matches!(self.finish_deleting(permit).await, Deletion::Done) {
                    return false;
                }
            }
            Lifecycle::Remains(remains) if remains.purge.is_some() => {
                self.purge_remains(permit, FolderAccess::default()).await;
            }
            _ => return false,
        }
        self.authorizer.remains_of(permit).is_none()
    }
}

/// The upstream's table stays empty, and says nothing of the one that is copied.
fn create_request(copy: &Permit) -> Bytes {
    let column = json!({"id": 1, "name": "unused", "type": "int", "required": false});
    let mut request = json!({"name": copy.dataset().upstream_name(), "schema": {"type": "struct", "fields": [column]}, "properties": {"comment": "icefront keeps a restricted copy in this location"}});
    if let Some(location) = copy.default_location() {
        request["location"] = location.into();
    }
    request.to_string().into()
}
