//! The gateway's own requests to S3.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use icefront_core::access::Permit;
use icefront_core::catalog::{Location, Properties};
use icefront_core::protocol::path::encode;
use serde::Deserialize;
use serde_json::json;

use crate::Upstream;
use crate::aws::Signer;
use crate::failure::Failure;
use crate::http::Reply;
use crate::management::explain;

const BYTES: &str = "application/octet-stream";

#[derive(Deserialize)]
struct Signed {
    headers: BTreeMap<String, Vec<String>>,
}

/// What a request is for, in the bucket of its `file`.
#[derive(Clone, Copy)]
pub enum S3Target<'a> {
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
    /// Writes a file on this machine or in S3, with the keys in `settings` or else through `signer`.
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
        let status = self
            .ask_s3(permit, request, settings, signer)
            .await?
            .map_err(explain)?
            .status;
        ensure!(
            status.is_success(),
            "S3 answered {status} to writing {file}"
        );
        Ok(())
    }

    /// Signs with the keys in `settings`, or else through `signer`. The outer error means that it could not be signed.
    pub async fn ask_s3(
        &self,
        permit: &Permit,
        S3Request {
            method,
            file,
            target,
            body,
            range,
            max_answer,
        }: S3Request<'_>,
        settings: &Properties,
        signer: Option<&str>,
    ) -> Result<Result<Reply, Failure>> {
        let (bucket, key) = file.in_s3().with_context(|| {
            format!("icefront can write only to S3 and local files, not {file}")
        })?;
        let get = |name: &str| settings.get(name).map(String::as_str);
        let region = get("s3.region")
            .or(get("client.region"))
            .unwrap_or("us-east-1");
        let in_china = if region.starts_with("cn-") { ".cn" } else { "" };
        let endpoint = get("s3.endpoint").map_or_else(
            || format!("https://s3.{region}.amazonaws.com{in_china}"),
            str::to_owned,
        );
        let path = |key: &str| {
            format!(
                "/{}",
                key.split('/').map(encode).collect::<Vec<_>>().join("/")
            )
        };
        let rest = match target {
            S3Target::File => path(key),
            S3Target::Key(key) => path(key),
            S3Target::Listing { prefix, token } => {
                let token = token.map(|token| format!("&continuation-token={}", encode(token)));
                format!(
                    "?list-type=2&prefix={}{}",
                    encode(prefix),
                    token.unwrap_or_default()
                )
            }
        };
        let url = format!("{}/{bucket}{rest}", endpoint.trim_end_matches('/'));
        let mut headers =
            HeaderMap::from_iter([(http::header::CONTENT_TYPE, HeaderValue::from_static(BYTES))]);
        match (
            get("s3.access-key-id").zip(get("s3.secret-access-key")),
            signer,
        ) {
            (Some((id, secret)), _) => {
                let keys = Credentials::new(
                    id,
                    secret,
                    get("s3.session-token").map(str::to_owned),
                    None,
                    "upstream",
                );
                Signer {
                    keys,
                    region,
                    service: "s3",
                }
                .sign(&method, &url, &mut headers, &body)?;
            }
            (None, Some(signer)) => {
                let request = json!({"region": region, "method": method.as_str(), "uri": url, "headers": {"content-type": [BYTES]}});
                let answer: Signed = serde_json::from_slice(
                    &self
                        .sign(permit, signer, request.to_string())
                        .await
                        .map_err(explain)?
                        .body,
                )?;
                for (name, values) in &answer.headers {
                    headers.insert(HeaderName::try_from(name)?, values.join(",").try_into()?);
                }
            }
            (None, None) => bail!(
                "the upstream neither vends keys nor signs for this table, so icefront cannot write to it"
            ),
        }
        if let Some(Range { start, end }) = range {
            headers.insert(
                http::header::RANGE,
                format!("bytes={start}-{}", end - 1).try_into()?,
            );
        }
        Ok(self
            .http
            .bounded(max_answer)
            .send(method, &url, headers, body)
            .await)
    }
}
