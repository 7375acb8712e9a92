//! The gateway's own few requests to storage: writing repaired table metadata, and `doctor`'s trials of a reader's keys.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::Upstream;
use super::aws::Signer;
use super::management::explain;
use crate::model::{Location, Properties};
use crate::policy::Permit;
use crate::wire::path::encode;

const JSON: &str = "application/json";

#[derive(Deserialize)]
struct Signed {
    headers: BTreeMap<String, Vec<String>>,
}

impl Upstream {
    /// Writes a JSON file on this machine or in S3, with the keys in `settings` or else through `signer`.
    pub async fn write_file(
        &self,
        permit: &Permit,
        file: &Location,
        body: Bytes,
        settings: &Properties,
        signer: Option<&str>,
    ) -> Result<()> {
        if let Some(path) = file.local_path() {
            return tokio::fs::write(path, body).await.with_context(|| format!("cannot write {path}"));
        }
        let status = self.ask_s3(permit, Method::PUT, file, body, settings, signer).await?;
        ensure!(status.is_success(), "S3 answered {status} to writing {file}");
        Ok(())
    }

    /// One request for an object, with the keys in `settings` or else through `signer`.
    pub async fn ask_s3(
        &self,
        permit: &Permit,
        method: Method,
        file: &Location,
        body: Bytes,
        settings: &Properties,
        signer: Option<&str>,
    ) -> Result<StatusCode> {
        let (bucket, key) = file
            .in_s3()
            .with_context(|| format!("icefront can write only to S3 and local files, not {file}"))?;
        let get = |name: &str| settings.get(name).map(String::as_str);
        let region = get("s3.region").or(get("client.region")).unwrap_or("us-east-1");
        let in_china = if region.starts_with("cn-") { ".cn" } else { "" };
        let endpoint = get("s3.endpoint")
            .map_or_else(|| format!("https://s3.{region}.amazonaws.com{in_china}"), str::to_owned);
        let url = format!(
            "{}/{bucket}/{}",
            endpoint.trim_end_matches('/'),
            key.split('/').map(encode).collect::<Vec<_>>().join("/")
        );
        let mut headers =
            HeaderMap::from_iter([(http::header::CONTENT_TYPE, HeaderValue::from_static(JSON))]);
        match (get("s3.access-key-id").zip(get("s3.secret-access-key")), signer) {
            (Some((id, secret)), _) => {
                let keys = Credentials::new(
                    id,
                    secret,
                    get("s3.session-token").map(str::to_owned),
                    None,
                    "upstream",
                );
                Signer { keys, region, service: "s3" }.sign(&method, &url, &mut headers, &body)?;
            }
            (None, Some(signer)) => {
                let request = json!({"region": region, "method": method.as_str(), "uri": url, "headers": {"content-type": [JSON]}});
                let answer: Signed = serde_json::from_slice(
                    &self.sign(permit, signer, request.to_string()).await.map_err(explain)?.body,
                )?;
                for (name, values) in &answer.headers {
                    headers.insert(HeaderName::try_from(name)?, values.join(",").try_into()?);
                }
            }
            (None, None) => bail!(
                "the upstream neither vends keys nor signs for this table, so icefront cannot write to it"
            ),
        }
        Ok(self.http.send(method, &url, headers, body).await.map_err(explain)?.status)
    }
}
