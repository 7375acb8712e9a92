//! Keys for a volume: from the credential of the external location that it lies in, or else from the default provider.

use super::Storage;
use super::providers::{Provider, Purpose};
use crate::authorize::Call;
use crate::config::StorageArea;
use crate::model::{
    Authority, Container, Error, ErrorKind, Location, Object, Privilege, Properties, ResourceKind, Result,
    fold,
};
use crate::policy::Access;
use crate::wire::admin::{VolumeKeys, VolumeKeysQuery};

fn lists(workspaces: &[String], workspace: &Container) -> bool {
    workspaces.iter().any(|listed| listed == "*" || fold(listed) == fold(workspace.name.as_str()))
}

impl Storage {
    pub async fn volume_keys(&self, call: &Call, query: VolumeKeysQuery) -> Result<VolumeKeys> {
        let (on, writes) = (&query.on, query.write);
        if writes && self.config.server.read_only {
            return Err(Error::read_only());
        }
        let decide = |access: &Access<'_>| {
            let object = access.object(on)?;
            let location = match object {
                Object::Resource(volume) if volume.kind() == ResourceKind::Volume => volume.location(),
                _ => None,
            };
            let location = location.ok_or_else(|| {
                Error::bad_request(format!("The {} is not a volume", access.describe(object)))
            })?;
            if writes {
                access.writing_to(object)?.require(object, Privilege::WriteData)?;
            } else {
                access.require(object, Privilege::ReadData)?;
                self.authorizer.note_input(call, access, object);
            }
            let until =
                access.held_until(object, if writes { Privilege::WriteData } else { Privilege::ReadData });
            Ok((access.workspace.id, location.clone(), until, self.provider_at(access, location)?))
        };
        let (workspace, location, until, provider) = self.authorizer.read(call, decide).await?;
        let purpose = Purpose {
            workspace,
            locations: std::slice::from_ref(&location),
            writes,
            until,
            store: &Properties::new(),
        };
        let mut config = provider.keys(purpose).await?.pop().map(|keys| keys.config).unwrap_or_default();
        config.insert("s3.region".to_owned(), provider.region().to_owned());
        Ok(VolumeKeys { location: location.to_string(), writes, config })
    }

    fn provider_at(&self, access: &Access<'_>, location: &Location) -> Result<Provider> {
        if location.in_s3().is_none() {
            return Err(
                ErrorKind::Unsupported.with(format!("icefront has keys only for S3, and not for {location}"))
            );
        }
        self.check_area(access.workspace, location)?;
        match access.authority_at(location) {
            Some(authority) => self.provider_for(access.workspace, authority),
            None => self.providers.default.clone().ok_or_else(|| {
                ErrorKind::Unsupported
                    .with("icefront cannot make keys: its `storage.sts` is not set, and nor is `storage.r2`")
            }),
        }
    }

    /// Whether one of a workspace's `storage.areas` passes a test. Where there are none at all, it has no bounds.
    fn any_area(&self, workspace: &Container, test: impl Fn(&StorageArea) -> bool) -> bool {
        let areas = &self.config.storage.areas;
        areas.is_empty() || areas.iter().any(|area| lists(&area.workspaces, workspace) && test(area))
    }

    /// Refuses a place for a volume or an external location that the operator has not given to the workspace.
    pub fn check_area(&self, workspace: &Container, location: &Location) -> Result<()> {
        let holds = |prefix: &String| Location::parse(prefix).is_ok_and(|prefix| prefix.contains(location));
        self.any_area(workspace, |area| area.prefixes.iter().any(holds)).then_some(()).ok_or_else(|| {
            Error::forbidden(format!(
                "{location} is in no prefix that icefront's `storage.areas` lists for this workspace"
            ))
        })
    }

    fn check_role(&self, workspace: &Container, role: &str) -> Result<()> {
        self.any_area(workspace, |area| area.roles.iter().any(|listed| listed == role))
            .then_some(())
            .ok_or_else(|| {
                Error::forbidden(format!(
                    "{role} is no role that icefront's `storage.areas` lists for this workspace"
                ))
            })
    }

    /// Refuses a secret that the operator has not given to the workspace, or a role.
    pub fn check_authority(&self, workspace: &Container, authority: &Authority) -> Result<()> {
        match authority {
            // A role can be named before the gateway is set up to assume it.
            Authority::Role(role) => self.check_role(workspace, role),
            Authority::Secret(_) => self.provider_for(workspace, authority).map(drop),
        }
    }

    /// Where a workspace gets the keys that a credential stands for.
    fn provider_for(&self, workspace: &Container, authority: &Authority) -> Result<Provider> {
        let storage = &self.config.storage;
        match authority {
            Authority::Role(role) => {
                self.check_role(workspace, role)?;
                self.providers.role(role).ok_or_else(|| {
                    ErrorKind::Unsupported.with("icefront cannot assume a role: its `storage.sts` is not set")
                })
            }
            Authority::Secret(reference) => {
                let name = authority.config_secret();

                let secret = storage
                    .secrets
                    .iter()
                    .find(|one| Some(&*one.name) == name && lists(&one.workspaces, workspace));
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
