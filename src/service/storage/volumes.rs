//! Keys for a volume: from the credential of the external location that it lies in, or else from `storage.sts`.

use serde::Serialize;

use crate::config::Sts;
use crate::model::{
    Authority, Container, Definition, Error, ErrorKind, Location, Object, Privilege, Properties,
    ResourceKind, Result, fold,
};
use crate::policy::Access;
use crate::service::{Call, Gateway};
use crate::upstream::sts::Purpose;

#[derive(Serialize)]
pub struct VolumeKeys {
    location: Location,
    writes: bool,
    config: Properties,
}

impl Gateway {
    pub async fn volume_keys(&self, call: &Call, on: &[String], writes: bool) -> Result<VolumeKeys> {
        let rule = |access: &Access<'_>| {
            let object = access.object(on)?;
            let location = match object {
                Object::Resource(volume) if volume.kind() == ResourceKind::Volume => volume.location(),
                _ => None,
            };
            let location = location.ok_or_else(|| {
                Error::bad_request(format!("The {} is not a volume", access.describe(object)))
            })?;
            if writes {
                access.acting_on(object)?.require(object, Privilege::WriteData)?;
            } else {
                access.require(object, Privilege::ReadData)?;
                self.note_input(call, access, object);
            }
            Ok((access.workspace.id, location.clone(), self.sts_at(access, location)?))
        };
        let (workspace, location, sts) = self.decide(call, rule).await?;
        let purpose = Purpose { workspace, locations: std::slice::from_ref(&location), writes };
        let mut config = self.keys_from_sts(&sts, purpose).await?;
        config.insert("s3.region".to_owned(), sts.region);
        Ok(VolumeKeys { location, writes, config })
    }

    fn sts_at(&self, access: &Access<'_>, location: &Location) -> Result<Sts> {
        if location.in_s3().is_none() {
            return Err(
                ErrorKind::Unsupported.with(format!("icefront has keys only for S3, and not for {location}"))
            );
        }
        let area = access.snapshot.resource_around(ResourceKind::Location, location);
        let credential = area.and_then(|area| access.snapshot.resource(area.credential()?));
        match credential.map(|credential| &credential.definition) {
            Some(Definition::Credential(authority)) => self.sts_for(access.workspace, authority),
            _ => self.sts_for(access.workspace, &Authority::Role(self.config.storage.sts.role_arn.clone())),
        }
    }

    /// How a workspace assumes the role that a credential stands for.
    pub(in crate::service) fn sts_for(&self, workspace: &Container, authority: &Authority) -> Result<Sts> {
        let storage = &self.config.storage;
        match authority {
            Authority::Role(role) if storage.sts.has_identity() && !role.is_empty() => {
                Ok(Sts { role_arn: role.clone(), ..storage.sts.clone() })
            }
            Authority::Role(_) => {
                Err(ErrorKind::Unsupported
                    .with("icefront cannot assume a role: its `storage.sts` is not set"))
            }
            Authority::Secret(reference) => {
                let name = reference.strip_prefix("config:");
                let is_listed =
                    |listed: &String| listed == "*" || fold(listed) == fold(workspace.name.as_str());
                let secret = storage
                    .secrets
                    .iter()
                    .find(|one| Some(&*one.name) == name && one.workspaces.iter().any(is_listed));
                secret.map(|secret| secret.sts.clone()).ok_or_else(|| {
                    Error::bad_request(format!(
                        "Keys cannot come from {reference}. A secret for storage is config:NAME, \
                         with a NAME that icefront's `storage.secrets` lists for this workspace"
                    ))
                })
            }
        }
    }
}
