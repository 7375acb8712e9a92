//! Works out which objects an S3 request would touch, before it is signed for a client. Whatever is
//! not known to be safe is refused.

mod bulk_delete;
mod headers;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use serde::Serialize;

use super::json::Object;
use super::path::unescape;
use crate::catalog::Location;
use crate::error::{Error, Result};

const CONTENT_HASH: &str = "x-amz-content-sha256";
/// The most headers in a request. S3 itself takes no more than 8 kB of them.
const MAX_HEADERS: usize = 200;
const MAX_AUTHORITY_BYTES: usize = 260;
/// The most dots in a host at which a bucket's name is tried to end.
const MAX_BUCKET_LABELS: usize = 6;

// The query parameters that each kind of request may have.
const READ_QUERY: &[&str] = &["partNumber", "x-id"];
const WRITE_QUERY: &[&str] = &[
    "uploads",
    "uploadId",
    "partNumber",
    "part-number-marker",
    "max-parts",
    "x-id",
];
const LIST_QUERY: &[&str] = &[
    "list-type",
    "prefix",
    "delimiter",
    "max-keys",
    "continuation-token",
    "start-after",
    "encoding-type",
    "fetch-owner",
    "x-id",
];
/// A request to sign. It has only the fields that are checked, and the upstream's signer gets no
/// more.
#[derive(Debug, Serialize)]
pub struct SignRequest {
    region: String,
    pub uri: String,
    method: String,
    headers: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

/// An object or folder that a request reads or writes.
#[derive(Debug, PartialEq, Eq)]
pub struct ObjectAccess {
    pub location: Location,
    pub writes: bool,
    /// Whether the location is a folder to list, not an object.
    pub lists: bool,
}

/// One way to read a request's address. The bucket may be the path's first segment, or the start of
/// the host.
#[derive(Debug)]
pub struct AddressInterpretation {
    /// The S3 service, as `scheme://host[:port]`. The reading holds only if that is the dataset's
    /// own.
    pub service: String,
    pub accesses: Vec<ObjectAccess>,
}

impl ObjectAccess {
    fn read(location: Location) -> Self {
        Self {
            location,
            writes: false,
            lists: false,
        }
    }

    fn write(location: Location) -> Self {
        Self {
            location,
            writes: true,
            lists: false,
        }
    }

    fn list(location: Location) -> Self {
        Self {
            location,
            writes: false,
            lists: true,
        }
    }
}

/// A request's decoded query parameters.
type Parameters = BTreeMap<String, String>;

fn refuse(why: impl std::fmt::Display) -> Error {
    Error::forbidden(format!("This S3 request cannot be signed: {why}"))
}

impl SignRequest {
    pub fn read(body: &Object<'_>) -> Result<Self> {
        let mut headers = BTreeMap::new();
        if let Some(given) = body.object("headers")? {
            if given.fields.len() > MAX_HEADERS {
                return Err(Error::bad_request(format!(
                    "A request to sign has at most {MAX_HEADERS} headers"
                )));
            }
            for field in &given.fields {
                headers.insert(field.key.to_string(), given.strings(&field.key)?);
            }
        }

        let payload: Option<String> = body.get("body")?;
        if payload.is_some() {
            // The signer is to hash the body itself, and not echo what the client says of it.
            headers.retain(|name, _| !name.eq_ignore_ascii_case(CONTENT_HASH));
        }

        Ok(Self {
            region: body.require("region")?,
            uri: body.require("uri")?,
            method: body.require("method")?,
            headers,
            body: payload,
        })
    }

    /// Checks the signer's answer. A signature that does not cover the body which was checked is
    /// refused, since it would be good for deleting any keys.
    pub fn check_signed(&self, answer: &[u8]) -> Result<()> {
        let Some(body) = self.body.as_ref().filter(|body| !body.is_empty()) else {
            return Ok(());
        };
        let hash = hex::encode(digest(&SHA256, body.as_bytes()));

        let answer = Object::from_bytes(answer, "the signer's answer")?;
        let headers = answer.require_object("headers")?;
        let signed = headers
            .fields
            .iter()
            .find(|field| field.key.eq_ignore_ascii_case(CONTENT_HASH));
        if let Some(field) = signed
            && headers
                .strings(&field.key)
                .is_ok_and(|values| values == [hash])
        {
            return Ok(());
        }
        Err(refuse("the upstream's signature would not cover its body"))
    }

    /// Returns each reading of the address by which the request may be signed. It fails if there
    /// is none.
    pub fn interpretations(&self) -> Result<Vec<AddressInterpretation>> {
        let uri = self
            .parse_uri()
            .ok_or_else(|| refuse("its address is malformed"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(refuse("its address must be an http or https URL"));
        };
        let authority = authority.as_str().to_ascii_lowercase();
        if authority.contains('@') || authority.len() > MAX_AUTHORITY_BYTES {
            return Err(refuse("its address is malformed"));
        }
        let copy_source = headers::check(&self.headers, scheme, &authority)?;
        let query = read_query(uri.query().unwrap_or_default())?;
        let path = uri.path().strip_prefix('/').unwrap_or_default();

        let read_as = |host: &str, bucket: &str, key: &str| -> Result<AddressInterpretation> {
            let mut touches = self.touches(bucket, key, &query)?;
            touches.extend(copy_source.clone().map(ObjectAccess::read));
            Ok(AddressInterpretation {
                service: origin(scheme, host),
                accesses: touches,
            })
        };
        let mut readings = Vec::new();

        // Path style: `host/bucket/key`.
        let (bucket, key) = path.split_once('/').unwrap_or((path, ""));
        let path_style = read_as(&authority, bucket, key).map(|reading| readings.push(reading));

        // Virtual-hosted style: `bucket.host/key`, where the bucket's name may have dots too.
        for (dot, _) in authority.match_indices('.').take(MAX_BUCKET_LABELS) {
            if let Ok(reading) = read_as(&authority[dot + 1..], &authority[..dot], path) {
                readings.push(reading);
            }
        }

        match path_style {
            Err(refusal) if readings.is_empty() => Err(refusal),
            _ => Ok(readings),
        }
    }

    fn parse_uri(&self) -> Option<http::Uri> {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"#\\".contains(&byte);
        if !self.uri.bytes().all(is_plain) {
            return None;
        }
        self.uri.parse().ok()
    }

    /// Returns what the request touches, if it is to this bucket and percent-encoded key.
    fn touches(&self, bucket: &str, key: &str, query: &Parameters) -> Result<Vec<ObjectAccess>> {
        let object = || object_at(bucket, &unescape(key)?);
        let is_to_object = !key.is_empty();
        let is_in_upload = query.contains_key("uploadId");
        let is_listing = query.get("list-type").is_some_and(|version| version == "2");

        match self.method.as_str() {
            "GET" | "HEAD" if is_to_object && !is_in_upload => {
                allow_only(query, READ_QUERY)?;
                Ok(vec![ObjectAccess::read(object()?)])
            }
            "POST" if is_to_object && !is_in_upload && !query.contains_key("uploads") => {
                allow_only(query, &[])?;
                Err(refuse(
                    "a POST to an object must be part of a multipart upload",
                ))
            }
            "GET" | "PUT" | "POST" | "DELETE" if is_to_object => {
                allow_only(query, WRITE_QUERY)?;
                Ok(vec![ObjectAccess::write(object()?)])
            }
            "POST" if query.contains_key("delete") => {
                allow_only(query, &["delete", "x-id"])?;
                self.bulk_deleted(bucket)
            }
            "GET" if is_listing => {
                allow_only(query, LIST_QUERY)?;
                // `a/b` also lists `a/bc`, so what counts is the last whole folder.
                let Some((folder, _)) = query
                    .get("prefix")
                    .and_then(|prefix| prefix.rsplit_once('/'))
                else {
                    return Err(refuse("a listing must stay inside one table"));
                };
                Ok(vec![ObjectAccess::list(object_at(bucket, folder)?)])
            }
            method => Err(refuse(format_args!(
                "{method} on this address is not an action on objects"
            ))),
        }
    }

    /// Returns the objects that the body of a bulk delete names.
    fn bulk_deleted(&self, bucket: &str) -> Result<Vec<ObjectAccess>> {
        let Some(body) = &self.body else {
            return Err(refuse("a bulk delete must come with its body"));
        };
        let Some(keys) = bulk_delete::keys(body) else {
            return Err(refuse(
                "its body is not a plain list of up to 1,000 keys to delete",
            ));
        };
        keys.iter()
            .map(|key| object_at(bucket, key).map(ObjectAccess::write))
            .collect()
    }
}

/// Writes `scheme://host[:port]` in one spelling: the host in lower case, and no default port.
pub fn origin(scheme: &str, authority: &str) -> String {
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    let authority = authority.strip_suffix(default_port).unwrap_or(authority);
    format!("{scheme}://{}", authority.to_ascii_lowercase())
}

fn object_at(bucket: &str, key: &str) -> Result<Location> {
    let is_bucket =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-_".contains(&byte);
    if key.is_empty() || bucket.starts_with('.') || !bucket.bytes().all(is_bucket) {
        return Err(refuse("it names no object in a bucket"));
    }
    Location::parse(&format!("s3://{bucket}/{key}")).map_err(refuse)
}

fn read_query(query: &str) -> Result<Parameters> {
    let mut parameters = BTreeMap::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        // Stores differ on whether `;` separates parameters and on whether `+` is a space.
        if pair.contains(';') || (name == "prefix" && value.contains('+')) {
            return Err(refuse("its query is not fully percent-encoded"));
        }
        if parameters
            .insert(name.to_owned(), unescape(value)?)
            .is_some()
        {
            return Err(refuse(format_args!(
                "the query parameter {name:?} is given twice"
            )));
        }
    }
    Ok(parameters)
}

fn allow_only(query: &Parameters, allowed: &[&str]) -> Result<()> {
    match query.keys().find(|name| !allowed.contains(&name.as_str())) {
        Some(name) => Err(refuse(format_args!(
            "the query parameter {name:?} is not allowed"
        ))),
        None => Ok(()),
    }
}
