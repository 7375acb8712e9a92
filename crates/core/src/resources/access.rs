//! What depends on a credential or an external location.

use super::resource::{Authority, Definition, Resource, ResourceKind};
use crate::access::Access;
use crate::catalog::{Location, Object};
use crate::error::{ErrorKind, Result};

impl<'a> Access<'a> {
    /// The connection to a server, such as `crm.example.com:5432`, that has the table with this
    /// dotted name. If its address names a database, the table's name begins with that.
    pub fn connection_to(&self, server: &str, table: &str) -> Option<Object<'a>> {
        let leads_there = |address: &str| {
            let (own_server, database) = address.split_once('/').unwrap_or((address, ""));
            own_server.eq_ignore_ascii_case(server)
                && (database.is_empty() || table.split('.').next() == Some(database))
        };
        self.children(self.workspace, None).find(|child| {
            matches!(child, Object::Resource(resource)
                if matches!(&resource.definition, Definition::Connection { address, .. } if leads_there(address)))
        })
    }

    /// Returns the credential of the external location that a volume of this workspace lies in.
    pub fn authority_at(&self, volume: &Location) -> Option<&'a Authority> {
        let area = self
            .snapshot
            .resource_around(ResourceKind::Location, volume)?;
        match &self.snapshot.resource(area.credential()?)?.definition {
            Definition::Credential(authority) => Some(authority),
            _ => None,
        }
    }

    /// Lists the kind of each external location and connection that names a credential.
    pub fn users_of(&self, credential: &Resource) -> impl Iterator<Item = ResourceKind> {
        self.snapshot
            .children(self.workspace, None)
            .filter_map(|child| match child {
                Object::Resource(user) if user.credential() == Some(credential.id) => {
                    Some(user.kind())
                }
                _ => None,
            })
    }

    /// Refuses the drop of a credential while anything names it, and of an external location while
    /// a volume takes its keys from it.
    pub fn refuse_in_use(&self, resource: &Resource) -> Result<()> {
        let is_volume = |object: Object<'_>| object.is(ResourceKind::Volume);
        let user = match &resource.definition {
            Definition::Credential(_) if self.users_of(resource).next().is_some() => {
                "an external location or a connection"
            }
            Definition::Location { location, .. }
                if self.snapshot.overlapping(location).any(is_volume) =>
            {
                "a volume"
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::Conflict.with(format!(
            "{} is in use by {user}. Drop that first",
            resource.name
        )))
    }
}
