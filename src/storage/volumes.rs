//! Gets storage keys for volumes, and checks the locations and credentials that those depend on.
//!
//! A volume's keys come from the credential of the external location that it lies in, or else from
//! the default provider.

use icefront_core::access::Access;
use icefront_core::access::areas::lists_workspace;
use icefront_core::catalog::{Location, Object, ObjectId, Properties};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::resources::{Authority, ResourceKind};
use icefront_core::time::Millis;

use super::Storage;
use super::providers::{KeyScope, Provider};
use super::types::{VolumeKeys, VolumeKeysQuery};
use crate::authorize::Call;

/// What a caller may have keys for, and where those come from.
struct VolumeGrant {
    workspace: ObjectId,
    location: Location,
    /// When the caller's grants on the volume end.
    until: Option<Millis>,
    provider: Provider,
}

impl Storage {
    /// Gets short-lived keys that open one volume's location.
    pub async fn volume_keys(&self, call: &Call, query: VolumeKeysQuery) -> Result<VolumeKeys> {
        let writes = query.write;
        if writes && self.config.server.read_only {
            return Err(Error::read_only());
        }
        let decide = |access: &Access<'_>| self.authorize_volume(call, access, &query);
        let grant = self.authorizer.read(call, decide).await?;

        let scope = KeyScope {
            workspace: grant.workspace,
            locations: std::slice::from_ref(&grant.location),
            writes,
            until: grant.until,
            store_settings: &Properties::new(),
        };
        let mut entries = grant.provider.keys(scope).await?;
        let mut config = entries.pop().map(|entry| entry.config).unwrap_or_default();
        config.insert("s3.region".to_owned(), grant.provider.region().to_owned());
        Ok(VolumeKeys {
            location: grant.location.to_string(),
            writes,
            config,
        })
    }

    fn authorize_volume(
        &self,
        call: &Call,
        access: &Access<'_>,
        query: &VolumeKeysQuery,
    ) -> Result<VolumeGrant> {
        let object = access.object(&query.on)?;
        let location = match object {
            Object::Resource(volume) if volume.kind() == ResourceKind::Volume => volume.location(),
            _ => None,
        };
        let Some(location) = location else {
            let message = format!("The {} is not a volume", access.describe(object));
            return Err(Error::bad_request(message));
        };

        let privilege = if query.write {
            Privilege::WriteData
        } else {
            Privilege::ReadData
        };
        if query.write {
            access.writing_to(object)?.require(object, privilege)?;
        } else {
            access.require(object, privilege)?;
            self.authorizer.note_input(call, access, object);
        }

        Ok(VolumeGrant {
            workspace: access.workspace.id,
            location: location.clone(),
            until: access.held_until(object, privilege),
            provider: self.provider_at(access, location)?,
        })
    }

    /// Refuses a location for a volume or an external location, unless the operator has given it to
    /// the workspace.
    pub fn check_area(&self, access: &Access<'_>, location: &Location) -> Result<()> {
        let areas = access.storage_areas(self.config.storage.area_settings());
        areas.check_location(location)
    }

    /// Refuses a role or a secret, unless the operator has given it to the workspace.
    pub fn check_authority(&self, access: &Access<'_>, authority: &Authority) -> Result<()> {
        match authority {
            // A role can be named before the gateway is set up to assume it.
            Authority::Role(role) => self.check_role(access, role),
            Authority::Secret(_) => self.provider_for(access, authority).map(drop),
        }
    }

    fn check_role(&self, access: &Access<'_>, role: &str) -> Result<()> {
        let areas = access.storage_areas(self.config.storage.area_settings());
        areas.check_role(role)
    }

    /// Where a workspace gets the keys for a location.
    fn provider_at(&self, access: &Access<'_>, location: &Location) -> Result<Provider> {
        if location.in_s3().is_none() {
            return Err(ErrorKind::Unsupported.with(format!(
                "icefront has keys only for S3, and not for {location}"
            )));
        }
        self.check_area(access, location)?;

        if let Some(authority) = access.authority_at(location) {
            return self.provider_for(access, authority);
        }
        self.providers.default.clone().ok_or_else(|| {
            ErrorKind::Unsupported.with(
                "icefront cannot make keys: its `storage.sts` is not set, and nor is `storage.r2`",
            )
        })
    }

    /// Where a workspace gets the keys that a credential stands for.
    fn provider_for(&self, access: &Access<'_>, authority: &Authority) -> Result<Provider> {
        match authority {
            Authority::Role(role) => {
                self.check_role(access, role)?;
                self.providers.for_role(role).ok_or_else(|| {
                    ErrorKind::Unsupported
                        .with("icefront cannot assume a role: its `storage.sts` is not set")
                })
            }
            Authority::Secret(reference) => {
                let name = authority.config_secret();
                let provider = name.and_then(|name| self.provider_of_secret(access, name));
                provider.ok_or_else(|| {
                    Error::bad_request(format!(
                        "Keys cannot come from {reference}. A secret for storage is config:NAME, \
                         with a NAME that icefront's `storage.secrets` lists for this workspace"
                    ))
                })
            }
        }
    }

    /// The provider of an entry in `storage.secrets`, if that entry lists the caller's workspace.
    fn provider_of_secret(&self, access: &Access<'_>, name: &str) -> Option<Provider> {
        let secrets = &self.config.storage.secrets;
        let secret = secrets.iter().find(|secret| {
            secret.name == name && lists_workspace(&secret.workspaces, access.workspace)
        })?;
        self.providers.by_secret.get(&secret.name).cloned()
    }
}
