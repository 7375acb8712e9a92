//! Checks the headers of an S3 request that is to be signed.

use std::collections::BTreeMap;

use super::{object_at, origin, refuse};
use crate::catalog::Location;
use crate::error::Result;
use crate::protocol::path::unescape;

/// The allowed `x-amz-` headers. Others set access lists, locks and redirects.
const AMZ_HEADERS: &[&str] = &[
    "content-sha256",
    "date",
    "decoded-content-length",
    "trailer",
    "te",
    "user-agent",
    "api-version",
    "sdk-checksum-algorithm",
    "storage-class",
    "metadata-directive",
    "request-payer",
    "expected-bucket-owner",
    "mp-object-size",
    "tagging",
];

/// The values of `s3.acl` that open an object to no one new.
const OWNER_ONLY_ACLS: &[&str] = &["private", "bucket-owner-read", "bucket-owner-full-control"];

/// The beginnings of more allowed `x-amz-` headers.
const AMZ_HEADER_PREFIXES: &[&str] = &[
    "checksum-",
    "meta-",
    "server-side-encryption",
    "copy-source",
];

/// Refuses any header that is not known to be safe. Returns the object to copy, if there is one.
pub(super) fn check(
    headers: &BTreeMap<String, Vec<String>>,
    scheme: &str,
    authority: &str,
) -> Result<Option<Location>> {
    let mut copy_source = None;
    for (name, values) in headers {
        let has_control = values
            .iter()
            .any(|value| value.chars().any(char::is_control));
        if http::HeaderName::try_from(name).is_err() || has_control {
            return Err(refuse(format_args!("the header {name:?} is malformed")));
        }

        let name = name.to_ascii_lowercase();
        match (name.as_str(), &values[..]) {
            ("host", [host]) if origin(scheme, host) == origin(scheme, authority) => {}
            ("host", _) => return Err(refuse("its Host header is not the host of its address")),
            ("x-amz-copy-source", [source])
                if copy_source.is_none() && !source.contains(['?', '+']) =>
            {
                copy_source = Some(read_copy_source(source)?);
            }
            ("x-amz-copy-source", _) => {
                return Err(refuse("its copy source is not one plain object"));
            }
            ("x-amz-acl", [acl]) if OWNER_ONLY_ACLS.contains(&acl.as_str()) => {}
            _ if is_allowed(&name) => {}
            _ => return Err(refuse(format_args!("the header {name} is not allowed"))),
        }
    }
    Ok(copy_source)
}

/// Whether a header may have any value. `name` is in lower case.
fn is_allowed(name: &str) -> bool {
    let Some(amz) = name.strip_prefix("x-amz-") else {
        return true;
    };
    AMZ_HEADERS.contains(&amz)
        || AMZ_HEADER_PREFIXES
            .iter()
            .any(|prefix| amz.starts_with(prefix))
}

fn read_copy_source(source: &str) -> Result<Location> {
    let source = unescape(source.strip_prefix('/').unwrap_or(source))?;
    let (bucket, key) = source.split_once('/').unwrap_or((&source, ""));
    object_at(bucket, key)
}
