//! Compares a policy's credentials, external locations, connections and volumes with the
//! workspace's. It only ever creates one.

use icefront_core::access::Access;
use icefront_core::catalog::{Location, Object};
use icefront_core::error::{Error, Result};
use icefront_core::snapshot::RecordWrite;

use super::PolicyService;
use super::position::Position;
use super::types::{Differences, NamedResource};
use crate::authorize::Plan;
use crate::features::objects::tree::node;
use crate::features::resources::ResourceService;
use crate::features::resources::types::{NewConnection, NewCredential, NewLocation, NewVolume};

impl PolicyService {
    /// Returns the writes that create the listed resources which are missing.
    pub(super) fn changes_to_resources(
        &self,
        access: &Access<'_>,
        listed: &[NamedResource],
    ) -> Result<Plan<Differences<NamedResource>>> {
        let mut in_order: Vec<_> = listed.iter().enumerate().collect();
        in_order.sort_by_key(|(_, named)| {
            ["credential", "location"].map(|first| kind_and_name(named).0 != first)
        });

        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (index, named) in in_order {
            // Each may need an earlier one, or clash with it.
            let writes = access.with_writes(&changes, |access| self.plan_resource(access, named));
            let writes = writes.map_err(|why| {
                Position::new(named.source.as_deref(), "resource", index).error(why)
            })?;
            if !writes.is_empty() {
                difference.added.push(NamedResource {
                    source: None,
                    ..named.clone()
                });
            }
            changes.extend(writes);
        }
        Ok((changes, difference))
    }

    fn plan_resource(
        &self,
        access: &Access<'_>,
        named: &NamedResource,
    ) -> Result<Vec<RecordWrite>> {
        if let Ok(old @ Object::Resource(_)) = access.object(&named.name) {
            return check_is_as_listed(access, old, named).map(|()| Vec::new());
        }

        let (kind, name) = kind_and_name(named);
        let name = name.to_owned();
        let needed = |key: &str, value: &Option<String>| {
            value
                .clone()
                .ok_or_else(|| Error::bad_request(format!("A {kind} needs `{key}`")))
        };
        let (writes, _) = match kind {
            "volume" => {
                let volume = NewVolume {
                    on: named.name.clone(),
                    location: named.location.clone(),
                    comment: None,
                };
                self.resources.plan_volume(access, &volume)?
            }
            "credential" => {
                let credential = NewCredential {
                    name,
                    role: named.role.clone(),
                    secret: named.secret.clone(),
                    comment: None,
                };
                self.resources.plan_credential(access, &credential)?
            }
            "location" => {
                let location = NewLocation {
                    name,
                    location: needed("location", &named.location)?,
                    credential: needed("credential", &named.credential)?,
                    comment: None,
                };
                self.resources.plan_location(access, &location)?
            }
            "connection" => {
                let connection = NewConnection {
                    name,
                    system: needed("system", &named.system)?,
                    address: needed("address", &named.address)?,
                    credential: named.credential.clone(),
                    comment: None,
                };
                ResourceService::plan_connection(access, &connection)?
            }
            _ => {
                return Err(Error::bad_request(
                    "Name a resource as credential/NAME, location/NAME, connection/NAME, or a volume as catalog.schema.NAME",
                ));
            }
        };
        // This refuses a field that its kind does not have.
        access.with_writes(&writes, |after| {
            check_is_as_listed(after, after.object(&named.name)?, named)
        })?;
        Ok(writes)
    }
}

fn kind_and_name(named: &NamedResource) -> (&str, &str) {
    match &named.name[..] {
        [_, _, name] => ("volume", name),
        [name] => name.split_once('/').unwrap_or_default(),
        _ => ("", ""),
    }
}

fn check_is_as_listed(
    access: &Access<'_>,
    resource: Object<'_>,
    listed: &NamedResource,
) -> Result<()> {
    let stored = named_resource(access, resource);
    let location = listed
        .location
        .as_deref()
        .map(Location::parse)
        .transpose()?;
    let credential = listed
        .credential
        .as_deref()
        .map(|name| name.trim_start_matches("credential/"));
    let fields = [
        (
            "location",
            location.as_ref().map(Location::as_str),
            &stored.location,
        ),
        ("role", listed.role.as_deref(), &stored.role),
        ("secret", listed.secret.as_deref(), &stored.secret),
        ("system", listed.system.as_deref(), &stored.system),
        ("address", listed.address.as_deref(), &stored.address),
        ("credential", credential, &stored.credential),
    ];
    let what = access.describe(resource);
    for (key, listed, stored) in fields {
        match (listed, stored) {
            (Some(_), None) => {
                return Err(Error::bad_request(format!("The {what} has no `{key}`")));
            }
            (Some(listed), Some(stored)) if listed != stored => {
                return Err(Error::bad_request(format!(
                    "The {what} has the `{key}` {stored:?}, and a policy changes no resource. Change it with its own command"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns a resource as a policy has it.
pub(super) fn named_resource(access: &Access<'_>, resource: Object<'_>) -> NamedResource {
    let node = node(access, resource);
    NamedResource {
        name: access.path(resource).into(),
        location: node.location,
        role: node.role,
        secret: node.secret,
        system: node.system,
        address: node.address,
        credential: node
            .credential
            .map(|name| name.trim_start_matches("credential/").to_owned()),
        source: None,
    }
}
