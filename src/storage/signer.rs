//! Remote signing. Lakekeeper signs for whichever table owns an address, so the gateway is the only guard.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use icefront_core::access::{Access, Permit};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::sign::{Reading, SignRequest, origin};
use icefront_upstream::http::Reply;

use super::settings::StorageAccess;
use super::{Mode, Storage};
use crate::authorize::Call;

impl Storage {
    /// The dataset is found by the location in the request and not by the route: PyIceberg reuses one table's
    /// signer for the next.
    pub async fn sign(&self, call: &Call, request: &SignRequest) -> Result<Reply> {
        let readings = request.readings()?;
        let (reading, permits) = self
            .authorizer
            .read(call, |access| authorize(access, &readings))
            .await?;
        if self.config.server.read_only
            && readings[reading].touches.iter().any(|touch| touch.writes)
        {
            return Err(Error::read_only());
        }
        let mut signer = None;
        for permit in &permits {
            let storage = self.access(permit, Mode::SignOnly).await?;
            if !is_its_store(&storage, &readings[reading].service) {
                return Err(Error::forbidden(format!(
                    "This S3 request cannot be signed: its host is not the store of {}",
                    permit.label()
                )));
            }
            signer = signer.or(Some((permit, storage)));
        }
        let endpoint = signer
            .as_ref()
            .and_then(|(permit, storage)| Some((*permit, storage.upstream_signer()?)));
        let (permit, endpoint) = endpoint.ok_or_else(|| {
            ErrorKind::Unsupported.with("The upstream catalog does not sign for this table")
        })?;
        let reply = self
            .upstream
            .sign(permit, endpoint, to_json(request))
            .await?;
        request.check_signed(&reply.body).map(|()| reply)
    }
}

/// Takes the first reading that leads to a dataset of this workspace, and permits each dataset that it touches.
fn authorize(access: &Access<'_>, readings: &[Reading]) -> Result<(usize, Vec<Permit>)> {
    let outside = || {
        Error::forbidden(
            "This S3 request cannot be signed: it reaches outside the tables that you may use",
        )
    };

    let leads_somewhere = |reading: &Reading| {
        reading
            .touches
            .first()
            .is_some_and(|touch| access.dataset_touched(touch).is_some())
    };
    let at = readings.iter().position(leads_somewhere).unwrap_or(0);
    let mut permits = BTreeMap::new();
    for touch in &readings[at].touches {
        let Some(dataset) = access.dataset_touched(touch) else {
            access.refused_location(&touch.location);
            return Err(outside());
        };
        if let Entry::Vacant(e) = permits.entry((!touch.writes, dataset)) {
            let privilege = if touch.writes {
                Privilege::WriteData
            } else {
                Privilege::ReadData
            };
            e.insert(
                access
                    .storage_permit(dataset, privilege)?
                    .ok_or_else(outside)?,
            );
        }
    }
    Ok((at, permits.into_values().collect()))
}

/// A signature is good at any host that takes the same keys, and another host may read the path another way.
fn is_its_store(storage: &StorageAccess, service: &str) -> bool {
    if let Some(endpoint) = storage.hints.get("s3.endpoint") {
        let uri = endpoint.parse::<http::Uri>().ok();
        let own = uri
            .as_ref()
            .and_then(|uri| Some(origin(uri.scheme_str()?, uri.authority()?.as_str())));
        return own.is_some_and(|own| own == service);
    }
    let region = ["s3.region", "client.region", "region"]
        .iter()
        .find_map(|name| storage.hints.get(*name))
        .map_or("", String::as_str);
    let host = service
        .strip_prefix("https://")
        .map(|host| host.strip_suffix(".cn").unwrap_or(host));
    let name = host
        .and_then(|host| host.strip_suffix(".amazonaws.com"))
        .unwrap_or_default();
    ["s3", "s3-accelerate", "s3-accelerate.dualstack"].contains(&name)
        || ["s3.", "s3-", "s3.dualstack.", "s3-fips."]
            .iter()
            .any(|start| name.strip_prefix(start) == Some(region))
}
