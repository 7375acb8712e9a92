//! Keys for a volume: from the credential of the external location that it lies in, or else from the default provider.

use icefront_core::access::Access;
use icefront_core::access::areas::lists;
use icefront_core::catalog::{Location, Object, Properties};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::resources::{Authority, ResourceKind};

use super::Storage;
use super::providers::{Provider, Purpose};
use super::types::{VolumeKeys, VolumeKeysQuery};
use crate::authorize::Call;

impl Storage {
    pub async fn volume_keys(&self, call: &Call, query: VolumeKeysQuery) -> Result<VolumeKeys> {
        let on = &query.on;
        let writes = query.write;
        if writes && self.config.server.read_only {
            return Err(Error::read_only());
        }
        let decide = |access: &Access<'_>| {
            let object = access.object(on)?;
            let location = match object {
                Object::Resource(volume) if volume.kind() == ResourceKind::Volume => {
                    volume.location()
                }
                _ => None,
            };
            let location = location.ok_or_else(|| {
                Error::bad_request(format!("The {} is not a volume", access.describe(object)))
            })?;
            if writes {
                access
                    .writing_to(object)?
                    .require(object, Privilege::WriteData)?;
            } else {
                access.require(object, Privilege::ReadData)?;
                self.authorizer.note_input(call, access, object);
            }
            let until = access.held_until(
                object,
                if writes {
                    Privilege::WriteData
                } else {
                    Privilege::ReadData
                },
            );
            Ok((
                access.workspace.id,
                location.clone(),
                until,
                self.provider_at(access, location)?,
            ))
        };
        let (workspace, location, until, provider) = self.authorizer.read(call, decide).await?;
        let purpose = Purpose {
            workspace,
            locations: std::slice::from_ref(&location),
            writes,
            until,
            store: &Properties::new(),
        };
        let mut config = provider
            .keys(purpose)
            .await?
            .pop()
            .map(|keys| keys.config)
            .unwrap_or_default();
        config.insert("s3.region".to_owned(), provider.region().to_owned());
        Ok(VolumeKeys {
            location: location.to_string(),
            writes,
            config,
        })
    }

    fn provider_at(&self, access: &Access<'_>, location: &Location) -> Result<Provider> {
        if location.in_s3().is_none() {
            return Err(ErrorKind::Unsupported.with(format!(
                "icefront has keys only for S3, and not for {location}"
            )));
        }
        self.check_area(access, location)?;
        match access.authority_at(location) {
            Some(authority) => self.provider_for(access, authority),
            None => self.providers.default.clone().ok_or_else(|| {
                ErrorKind::Unsupported
                    .with("icefront cannot make keys: its `storage.sts` is not set, and nor is `storage.r2`")
            }),
        }
    }

    /// Refuses a place for a volume or an external location that the operator has not given to the workspace.
    pub fn check_area(&self, access: &Access<'_>, location: &Location) -> Result<()> {
        access
            .storage_areas(self.config.storage.area_settings())
            .check_place(location)
    }

    /// Refuses a secret that the operator has not given to the workspace, or a role.
    pub fn check_authority(&self, access: &Access<'_>, authority: &Authority) -> Result<()> {
        match authority {
            // A role can be named before the gateway is set up to assume it.
            Authority::Role(role) => access
                .storage_areas(self.config.storage.area_settings())
                .check_role(role),
            Authority::Secret(_) => self.provider_for(access, authority).map(drop),
        }
    }

    /// Where a workspace gets the keys that a credential stands for.
    fn provider_for(&self, access: &Access<'_>, authority: &Authority) -> Result<Provider> {
        let storage = &self.config.storage;
        match authority {
            Authority::Role(role) => {
                access
                    .storage_areas(self.config.storage.area_settings())
                    .check_role(role)?;
                self.providers.role(role).ok_or_else(|| {
                    ErrorKind::Unsupported
                        .with("icefront cannot assume a role: its `storage.sts` is not set")
                })
            }
            Authority::Secret(reference) => {
                let name = authority.config_secret();

                let secret = storage.secrets.iter().find(|one| {
                    Some(&*one.name) == name && lists(&one.workspaces, access.workspace)
                });
                secret.and_then(|secret| self.providers.secrets.get(&secret.name).cloned()).ok_or_else(|| {
                    Error::bad_request(format!(
                        "Keys cannot come from {reference}. A secret for storage is config:NAME, \
                         with a NAME that icefront's `storage.secrets` lists for this workspace"
                    ))
                })
            }
        }
    }
}
