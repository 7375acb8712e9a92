//! What an S3 request that a client wants signed would touch. All that is not known to be safe is refused.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use quick_xml::events::Event;
use serde::Serialize;

use super::json::Object;
use super::path::unescape;
use crate::catalog::Location;
use crate::error::{Error, Result};

const CONTENT_HASH: &str = "x-amz-content-sha256";
/// S3 itself takes no more than 8 kB of them.
const MAX_HEADERS: usize = 200;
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
/// Other `x-amz-` headers set access lists, locks and redirects.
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
const OWNERS_ONLY: &[&str] = &["private", "bucket-owner-read", "bucket-owner-full-control"];
const AMZ_HEADER_FAMILIES: &[&str] = &[
    "checksum-",
    "meta-",
    "server-side-encryption",
    "copy-source",
];

/// The fields that were checked, which are all that the upstream's signer gets.
#[derive(Debug, Serialize)]
pub struct SignRequest {
    region: String,
    pub uri: String,
    method: String,
    headers: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Touch {
    pub location: Location,
    pub writes: bool,
    /// Whether the location is a folder to list, not an object.
    pub lists: bool,
}

/// One way to read the address: the bucket is the path's first segment, or else the start of the host.
#[derive(Debug)]
pub struct Reading {
    /// `scheme://host[:port]` of the S3 service. The reading holds only if that is the dataset's own.
    pub service: String,
    pub touches: Vec<Touch>,
}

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
        // The signer is to hash a body itself, and not echo what the client says of it.
        headers.retain(|name: &String, _| {
            payload.is_none() || !name.eq_ignore_ascii_case(CONTENT_HASH)
        });
        Ok(Self {
            region: body.require("region")?,
            uri: body.require("uri")?,
            method: body.require("method")?,
            headers,
            body: payload,
        })
    }

    /// Refuses a signature that does not cover the body that was checked: it would be good for deleting any keys.
    pub fn check_signed(&self, answer: &[u8]) -> Result<()> {
        let Some(body) = self.body.as_ref().filter(|body| !body.is_empty()) else {
            return Ok(());
        };
        let hash = hex::encode(aws_lc_rs::digest::digest(
            &aws_lc_rs::digest::SHA256,
            body.as_bytes(),
        ));
        let headers =
            Object::from_bytes(answer, "the signer's answer")?.require_object("headers")?;
        let signed = headers
            .fields
            .iter()
            .find(|field| field.key.eq_ignore_ascii_case(CONTENT_HASH));
        if signed.is_some_and(|field| {
            headers
                .strings(&field.key)
                .is_ok_and(|values| values == [hash])
        }) {
            return Ok(());
        }
        Err(refuse("the upstream's signature would not cover its body"))
    }

    /// Each reading that is a request which may be signed at all; never none.
    pub fn readings(&self) -> Result<Vec<Reading>> {
        let odd = |byte: u8| !byte.is_ascii_graphic() || b"#\\".contains(&byte);
        let uri = self
            .uri
            .parse::<http::Uri>()
            .ok()
            .filter(|_| !self.uri.bytes().any(odd));
        let uri = uri.ok_or_else(|| refuse("its address is malformed"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(refuse("its address must be an http or https URL"));
        };
        let authority = authority.as_str().to_ascii_lowercase();
        if authority.contains('@') || authority.len() > 260 {
            return Err(refuse("its address is malformed"));
        }
        let copy_source = self.check_headers(scheme, &authority)?;
        let query = read_query(uri.query().unwrap_or_default())?;
        let path = uri.path().strip_prefix('/').unwrap_or_default();

        let (bucket, key) = path.split_once('/').unwrap_or((path, ""));
        let in_host = authority
            .match_indices('.')
            .map(|(at, _)| (&authority[at + 1..], &authority[..at], path));
        let mut first_refusal = None;
        let mut readings = Vec::new();
        for (host, bucket, key) in
            std::iter::once((authority.as_str(), bucket, key)).chain(in_host.take(6))
        {
            match self.touches(bucket, key, &query, copy_source.as_ref()) {
                Ok(touches) => readings.push(Reading {
                    service: origin(scheme, host),
                    touches,
                }),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        first_refusal
            .filter(|_| readings.is_empty())
            .map_or(Ok(readings), Err)
    }

    /// Returns the source of a copy.
    fn check_headers(&self, scheme: &str, authority: &str) -> Result<Option<Location>> {
        let mut copy_source = None;
        for (name, values) in &self.headers {
            let lower = name.to_ascii_lowercase();
            let is_text = |value: &String| !value.chars().any(char::is_control);
            if http::HeaderName::try_from(name).is_err() || !values.iter().all(is_text) {
                return Err(refuse(format_args!("the header {name:?} is malformed")));
            }
            match (lower.as_str(), lower.strip_prefix("x-amz-"), &values[..]) {
                ("host", _, [host]) if origin(scheme, host) == origin(scheme, authority) => {}
                ("host", ..) => {
                    return Err(refuse("its Host header is not the host of its address"));
                }
                (_, Some("copy-source"), [source])
                    if copy_source.is_none() && !source.contains(['?', '+']) =>
                {
                    let source = unescape(source.strip_prefix('/').unwrap_or(source))?;
                    let (bucket, key) = source.split_once('/').unwrap_or((&source, ""));
                    copy_source = Some(object_at(bucket, key)?);
                }
                (_, Some("acl"), [acl]) if OWNERS_ONLY.contains(&acl.as_str()) => {}
                (_, Some("copy-source"), _) => {
                    return Err(refuse("its copy source is not one plain object"));
                }
                (_, Some(amz), _)
                    if !AMZ_HEADERS.contains(&amz)
                        && !AMZ_HEADER_FAMILIES.iter().any(|f| amz.starts_with(f)) =>
                {
                    return Err(refuse(format_args!("the header {lower} is not allowed")));
                }
                _ => {}
            }
        }
        Ok(copy_source)
    }

    fn touches(
        &self,
        bucket: &str,
        key: &str,
        query: &BTreeMap<String, String>,
        copy_source: Option<&Location>,
    ) -> Result<Vec<Touch>> {
        let only =
            |allowed: &[&str]| match query.keys().find(|name| !allowed.contains(&name.as_str())) {
                Some(name) => Err(refuse(format_args!(
                    "the query parameter {name:?} is not allowed"
                ))),
                None => Ok(()),
            };
        let touch = |key: &str, writes| {
            Ok(Touch {
                location: object_at(bucket, key)?,
                writes,
                lists: false,
            })
        };
        let in_upload = query.contains_key("uploadId");
        let mut touches = match (self.method.as_str(), key.is_empty()) {
            ("GET" | "HEAD", false) if !in_upload => {
                vec![only(READ_QUERY).and_then(|()| touch(&unescape(key)?, false))?]
            }
            ("POST", false) if !in_upload && !query.contains_key("uploads") => {
                only(&[])?;
                return Err(refuse(
                    "a POST to an object must be part of a multipart upload",
                ));
            }
            ("GET" | "PUT" | "POST" | "DELETE", false) => {
                vec![only(WRITE_QUERY).and_then(|()| touch(&unescape(key)?, true))?]
            }
            ("POST", true) if query.contains_key("delete") => {
                only(&["delete", "x-id"])?;
                let body = self
                    .body
                    .as_deref()
                    .ok_or_else(|| refuse("a bulk delete must come with its body"))?;
                keys_to_delete(body)?
                    .iter()
                    .map(|key| touch(key, true))
                    .collect::<Result<_>>()?
            }
            ("GET", true) if query.get("list-type").is_some_and(|version| version == "2") => {
                only(LIST_QUERY)?;
                // `a/b` also lists `a/bc`, so what counts is the last whole folder.
                let folder = query
                    .get("prefix")
                    .and_then(|prefix| prefix.rsplit_once('/'));
                let (folder, _) =
                    folder.ok_or_else(|| refuse("a listing must stay inside one table"))?;
                vec![Touch {
                    lists: true,
                    ..touch(folder, false)?
                }]
            }
            (method, _) => {
                return Err(refuse(format_args!(
                    "{method} on this address is not an action on objects"
                )));
            }
        };
        touches.extend(copy_source.map(|source| Touch {
            location: source.clone(),
            writes: false,
            lists: false,
        }));
        Ok(touches)
    }
}

/// `scheme://host[:port]` in one spelling.
pub fn origin(scheme: &str, authority: &str) -> String {
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    format!(
        "{scheme}://{}",
        authority
            .strip_suffix(default_port)
            .unwrap_or(authority)
            .to_ascii_lowercase()
    )
}

fn object_at(bucket: &str, key: &str) -> Result<Location> {
    let is_bucket =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-_".contains(&byte);
    if key.is_empty() || bucket.starts_with('.') || !bucket.bytes().all(is_bucket) {
        return Err(refuse("it names no object in a bucket"));
    }
    Location::parse(&format!("s3://{bucket}/{key}")).map_err(refuse)
}

fn read_query(query: &str) -> Result<BTreeMap<String, String>> {
    let mut parameters = BTreeMap::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        // Stores differ on whether `;` parts parameters and on whether `+` is a space.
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

fn is_utf8(encoding: impl AsRef<[u8]>) -> bool {
    encoding.as_ref().eq_ignore_ascii_case(b"utf-8")
}

/// The keys of a `DeleteObjects` body. Comments, CDATA and unknown elements could hide one, and are refused.
fn keys_to_delete(xml: &str) -> Result<Vec<String>> {
    const MAX_KEYS: usize = 1000;
    let odd = || refuse("its body is not a plain list of up to 1,000 keys to delete");
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut open = Vec::<String>::new();
    let mut keys = Vec::new();
    let at = |offset: u64| usize::try_from(offset).unwrap_or(usize::MAX);
    loop {
        let start = at(reader.buffer_position());
        let event = reader.read_event().map_err(|_| odd())?;
        let raw = xml
            .get(start..at(reader.buffer_position()))
            .ok_or_else(odd)?;
        // A store may end a quoted attribute or a declaration elsewhere, and find elements in it.
        if raw.matches(['<', '>']).count() > 2 {
            return Err(odd());
        }
        match event {
            Event::Start(tag) => {
                let name = String::from_utf8_lossy(tag.name().as_ref().as_ref()).into_owned();
                match (open.last().map(String::as_str), name.as_str()) {
                    (Some("Object"), "Key") if keys.len() < MAX_KEYS => {
                        let span = reader.read_to_end(tag.name()).map_err(|_| odd())?;
                        let text = xml
                            .get(at(span.start)..at(span.end))
                            .filter(|text| !text.contains('<'));
                        keys.push(
                            quick_xml::escape::unescape(text.ok_or_else(odd)?)
                                .map_err(|_| odd())?
                                .into_owned(),
                        );
                    }
                    (None, "Delete") | (Some("Delete"), "Object" | "Quiet") => open.push(name),
                    _ => return Err(odd()),
                }
            }
            Event::End(_) => drop(open.pop()),
            Event::Decl(declared)
                if declared
                    .encoding()
                    .is_none_or(|name| name.is_ok_and(|name| is_utf8(name.as_ref()))) => {}
            Event::Text(_) => {}
            Event::Eof if open.is_empty() && !keys.is_empty() && xml.starts_with('<') => {
                return Ok(keys);
            }
            _ => return Err(odd()),
        }
    }
}
