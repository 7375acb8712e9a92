//! Remote signing: authorizes a client's S3 request, and has the upstream sign it.
//!
//! Lakekeeper signs for whichever table owns an address, so the gateway is the only guard.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use http::Uri;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::Properties;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::sign::{AddressInterpretation, SignRequest, origin};
use icefront_upstream::http::Reply;
use serde_json::json;

use super::Storage;
use super::mode::StorageMode;
use crate::authorize::Call;

impl Storage {
    /// Has the upstream sign an S3 request, if the caller may use every dataset that it touches.
    ///
    /// The datasets are found by the locations in the request and not by the route, since PyIceberg
    /// reuses one table's signer for the next.
    pub async fn sign(&self, call: &Call, request: &SignRequest) -> Result<Reply> {
        let readings = request.interpretations()?;
        let decide = |access: &Access<'_>| {
            let reading = choose_reading(access, &readings);
            Ok((reading, authorize(access, reading)?))
        };
        let (reading, permits) = self.authorizer.read(call, decide).await?;
        if self.config.server.read_only && reading.accesses.iter().any(|touch| touch.writes) {
            return Err(Error::read_only());
        }

        // Each dataset must be in the store that the request goes to. The first one's signer signs.
        let mut first = None;
        for permit in &permits {
            let storage = self.access(permit, StorageMode::SignOnly).await?;
            if !is_store_of(&storage.public_settings, &reading.service) {
                return Err(Error::forbidden(format!(
                    "This S3 request cannot be signed: its host is not the store of {}",
                    permit.display_name()
                )));
            }
            first.get_or_insert((permit, storage));
        }

        let unsupported =
            || ErrorKind::Unsupported.with("The upstream catalog does not sign for this table");
        let (permit, storage) = first.ok_or_else(unsupported)?;
        let signer = storage.upstream_signer().ok_or_else(unsupported)?;
        let reply = self.upstream.sign(permit, &signer, json!(request)).await?;
        request.check_signed(&reply.body)?;
        Ok(reply)
    }
}

/// Chooses among the ways to read a request's URL: the first that leads to a dataset of this
/// workspace, or else the first of all.
fn choose_reading<'r>(
    access: &Access<'_>,
    readings: &'r [AddressInterpretation],
) -> &'r AddressInterpretation {
    let leads_to_dataset = |reading: &&AddressInterpretation| {
        let first = reading.accesses.first();
        first.is_some_and(|touch| access.dataset_touched(touch).is_some())
    };
    readings
        .iter()
        .find(leads_to_dataset)
        .unwrap_or(&readings[0])
}

/// Gets a permit for each dataset that a request touches. Those for writes come first.
fn authorize(access: &Access<'_>, reading: &AddressInterpretation) -> Result<Vec<Permit>> {
    let outside = || {
        Error::forbidden(
            "This S3 request cannot be signed: it reaches outside the tables that you may use",
        )
    };

    let mut permits = BTreeMap::new();
    for touch in &reading.accesses {
        let Some(dataset) = access.dataset_touched(touch) else {
            access.audit_unknown_location(&touch.location);
            return Err(outside());
        };
        let only_reads = !touch.writes;
        if let Entry::Vacant(slot) = permits.entry((only_reads, dataset)) {
            let privilege = if only_reads {
                Privilege::ReadData
            } else {
                Privilege::WriteData
            };
            let permit = access.storage_permit(dataset, privilege)?;
            slot.insert(permit.ok_or_else(outside)?);
        }
    }
    Ok(permits.into_values().collect())
}

/// Whether `service`, a scheme and a host, is the store that a dataset's settings name.
///
/// A signature is good at any host that takes the same keys, and another host may read the path
/// another way.
fn is_store_of(settings: &Properties, service: &str) -> bool {
    if let Some(endpoint) = settings.get("s3.endpoint") {
        return origin_of(endpoint).is_some_and(|own| own == service);
    }
    let region = ["s3.region", "client.region", "region"]
        .iter()
        .find_map(|name| settings.get(*name))
        .map_or("", String::as_str);
    is_aws_s3(service, region)
}

fn origin_of(endpoint: &str) -> Option<String> {
    let uri: Uri = endpoint.parse().ok()?;
    Some(origin(uri.scheme_str()?, uri.authority()?.as_str()))
}

/// Whether `service` is one of AWS's endpoints of S3: a global one, or one for `region`.
fn is_aws_s3(service: &str, region: &str) -> bool {
    const GLOBAL: [&str; 3] = ["s3", "s3-accelerate", "s3-accelerate.dualstack"];
    const BEFORE_REGION: [&str; 4] = ["s3.", "s3-", "s3.dualstack.", "s3-fips."];

    let Some(host) = service.strip_prefix("https://") else {
        return false;
    };
    let host = host.strip_suffix(".cn").unwrap_or(host);
    let Some(name) = host.strip_suffix(".amazonaws.com") else {
        return false;
    };
    GLOBAL.contains(&name)
        || BEFORE_REGION
            .iter()
            .any(|start| name.strip_prefix(start) == Some(region))
}
