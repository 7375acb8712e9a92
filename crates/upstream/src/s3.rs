//! The gateway's own requests to S3.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use aws_credential_types::Credentials;
use bytes::Bytes;
use http::header::{CONTENT_TYPE, RANGE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use icefront_core::access::Permit;
use icefront_core::catalog::{Location, Properties};
use icefront_core::protocol::path::encode;
use icefront_runtime::telemetry::Wait;
use serde::Deserialize;
use serde_json::json;

use crate::Upstream;
use crate::aws::Signer;
use crate::failure::Failure;
use crate::http::Reply;

const OCTET_STREAM: &str = "application/octet-stream";

/// The remote signer's answer.
#[derive(Deserialize)]
struct SignResponse {
    headers: BTreeMap<String, Vec<String>>,
}

/// What a request addresses, in the bucket of its `file`.
#[derive(Clone, Copy)]
pub enum S3Target<'a> {
    /// The request's `file` itself.
    File,
    /// An object by the key that a listing gave, which need not be a valid location.
    Key(&'a str),
    /// A page of the keys that begin with `prefix`.
    Listing {
        prefix: &'a str,
        token: Option<&'a str>,
    },
}

/// One request for an object or a listing.
pub struct S3Request<'a> {
    pub method: Method,
    pub file: &'a Location,
    pub target: S3Target<'a>,
    pub body: Bytes,
    pub range: Option<Range<u64>>,
    /// A longer answer is refused, with [`Failure::TooLarge`].
    pub max_answer: usize,
}

impl<'a> S3Request<'a> {
    pub fn new(method: Method, file: &'a Location) -> Self {
        Self {
            method,
            file,
            target: S3Target::File,
            body: Bytes::new(),
            range: None,
            max_answer: 1 << 20,
        }
    }
}

impl Upstream {
    /// Writes a file on this machine or in S3. For S3, it uses the keys in `settings`, or else the
    /// upstream's remote signer at the path `signer`.
    pub async fn write_file(
        &self,
        permit: &Permit,
        file: &Location,
        body: Bytes,
        settings: &Properties,
        signer: Option<&str>,
    ) -> Result<()> {
        if let Some(path) = file.local_path() {
            return tokio::fs::write(path, body)
                .await
                .with_context(|| format!("cannot write {path}"));
        }

        let request = S3Request {
            body,
            ..S3Request::new(Method::PUT, file)
        };
        let reply = self.send_to_s3(permit, request, settings, signer).await?;
        let status = reply.map_err(Failure::into_report)?.status;
        ensure!(
            status.is_success(),
            "S3 answered {status} to writing {file}"
        );
        Ok(())
    }

    /// Sends a request to S3, signed with the keys in `settings` or else by the upstream's remote
    /// signer at the path `signer`. The outer error means that it could not be signed.
    pub async fn send_to_s3(
        &self,
        permit: &Permit,
        request: S3Request<'_>,
        settings: &Properties,
        signer: Option<&str>,
    ) -> Result<Result<Reply, Failure>> {
        let url = url(&request, settings)?;
        let region = region(settings);
        let method = request.method;

        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(OCTET_STREAM));
        if let Some(keys) = vended_keys(settings) {
            let signer = Signer {
                keys,
                region,
                service: "s3",
            };
            signer.sign(&method, &url, &mut headers, &request.body)?;
        } else if let Some(signer) = signer {
            let to_sign = json!({
                "region": region,
                "method": method.as_str(),
                "uri": url,
                "headers": {"content-type": [OCTET_STREAM]},
            });
            let reply = self.sign(permit, signer, to_sign.to_string()).await;
            let reply = reply.map_err(Failure::into_report)?;
            let response: SignResponse = serde_json::from_slice(&reply.body)?;
            for (name, values) in &response.headers {
                headers.insert(HeaderName::try_from(name)?, values.join(",").try_into()?);
            }
        } else {
            bail!(
                "the upstream neither vends keys nor signs for this table, so icefront cannot write to it"
            );
        }
        if let Some(Range { start, end }) = request.range {
            headers.insert(RANGE, format!("bytes={start}-{}", end - 1).try_into()?);
        }

        let http = self.http.with_max_body(request.max_answer);
        let _waiting = Wait::Store.begin();
        Ok(http.send(method, &url, headers, request.body).await)
    }
}

/// The path-style URL of a request.
fn url(request: &S3Request<'_>, settings: &Properties) -> Result<String> {
    let file = request.file;
    let (bucket, file_key) = file
        .in_s3()
        .with_context(|| format!("icefront can write only to S3 and local files, not {file}"))?;
    let endpoint = endpoint(settings);
    let bucket_url = format!("{}/{bucket}", endpoint.trim_end_matches('/'));

    let object_url = |key: &str| {
        let segments: Vec<_> = key.split('/').map(encode).collect();
        format!("{bucket_url}/{}", segments.join("/"))
    };
    Ok(match request.target {
        S3Target::File => object_url(file_key),
        S3Target::Key(key) => object_url(key),
        S3Target::Listing { prefix, token } => {
            let mut url = format!("{bucket_url}?list-type=2&prefix={}", encode(prefix));
            if let Some(token) = token {
                url.push_str("&continuation-token=");
                url.push_str(&encode(token));
            }
            url
        }
    })
}

fn region(settings: &Properties) -> &str {
    let region = settings.get("s3.region").or(settings.get("client.region"));
    region.map_or("us-east-1", String::as_str)
}

fn endpoint(settings: &Properties) -> String {
    if let Some(endpoint) = settings.get("s3.endpoint") {
        return endpoint.clone();
    }
    let region = region(settings);
    let china = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("https://s3.{region}.amazonaws.com{china}")
}

fn vended_keys(settings: &Properties) -> Option<Credentials> {
    let id = settings.get("s3.access-key-id")?;
    let secret = settings.get("s3.secret-access-key")?;
    let session_token = settings.get("s3.session-token").cloned();
    Some(Credentials::new(
        id,
        secret,
        session_token,
        None,
        "upstream",
    ))
}
