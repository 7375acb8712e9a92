//! Builds the catalog's HTTP responses.

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG};
use http::{HeaderValue, Response, StatusCode};
use http_body_util::Full;
use serde_json::{Value, json};

use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::names::{Namespace, Properties};

pub type Reply = Response<Full<Bytes>>;

pub fn ok(body: &Value) -> Reply {
    with_json(StatusCode::OK, body.to_string().into())
}

pub fn no_content() -> Reply {
    without_body(StatusCode::NO_CONTENT)
}

pub fn not_modified(etag: HeaderValue) -> Reply {
    let mut reply = without_body(StatusCode::NOT_MODIFIED);
    reply.headers_mut().insert(ETAG, etag);
    reply
}

pub fn error(error: &Error) -> Reply {
    let (status, kind) = error.status_and_type();
    let error = json!({"message": error.to_string(), "type": kind, "code": status.as_u16()});
    with_json(status, json!({"error": error}).to_string().into())
}

pub fn namespace(namespace: &Namespace, properties: &Properties) -> Reply {
    ok(&json!({"namespace": namespace.levels, "properties": properties}))
}

/// A table or view with all of its metadata, as after a create or a commit.
pub fn entry(entry: &Entry) -> Result<Reply> {
    Ok(entry_with(entry, etag(entry, "all")?, entry.json()?))
}

/// A table or view with the given form of its metadata, which is copied in without being parsed.
pub fn entry_with(entry: &Entry, etag: HeaderValue, metadata: &[u8]) -> Reply {
    let location = json!(entry.metadata_location);
    let start = format!(r#"{{"metadata-location":{location},"metadata":"#);
    let body = [start.as_bytes(), metadata, b"}"].concat();
    let mut reply = with_json(StatusCode::OK, body);
    reply.headers_mut().insert(ETAG, etag);
    reply
}

/// A staged table, which has no metadata file yet.
pub fn staged_table(metadata: &[u8]) -> Reply {
    let body = [br#"{"metadata":"#, metadata, b"}"].concat();
    with_json(StatusCode::OK, body)
}

/// The ETag of an entry's metadata. Each value of the parameter `snapshots` has its own.
pub fn etag(entry: &Entry, snapshots: &str) -> Result<HeaderValue> {
    let hash = digest(&SHA256, entry.metadata_location.as_bytes());
    let hash = hex::encode(&hash.as_ref()[..16]);
    HeaderValue::try_from(format!("\"{hash}-{snapshots}\"")).map_err(Error::invalid)
}

fn with_json(status: StatusCode, body: Vec<u8>) -> Reply {
    let mut reply = Reply::new(body.into());
    *reply.status_mut() = status;
    let content_type = HeaderValue::from_static("application/json");
    reply.headers_mut().insert(CONTENT_TYPE, content_type);
    reply
}

fn without_body(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}
