//! AWS signatures, and the one file that the gateway ever writes: repaired table metadata.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde::Deserialize;
use serde_json::json;

use super::Upstream;
use super::management::explain;
use crate::model::{Location, Properties};
use crate::policy::Permit;
use crate::wire::path::encode;

const JSON: &str = "application/json";

pub struct Signer<'a> {
    pub keys: Credentials,
    pub region: &'a str,
    pub service: &'static str,
}

impl Signer<'_> {
    pub fn headers(self, method: &str, url: &str, content_type: &str, body: &[u8]) -> Result<HeaderMap> {
        let mut settings = SigningSettings::default();
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let identity = self.keys.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(self.region)
            .name(self.service)
            .time(SystemTime::now());
        let request = SignableRequest::new(
            method,
            url,
            [("content-type", content_type)].into_iter(),
            SignableBody::Bytes(body),
        )?;
        let (instructions, _) = sign(request, &parameters.settings(settings).build()?.into())?.into_parts();
        instructions
            .headers()
            .map(|(name, value)| Ok((HeaderName::try_from(name)?, value.try_into()?)))
            .collect()
    }
}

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
        let (bucket, key) = file
            .in_s3()
            .with_context(|| format!("icefront can write only to S3 and local files, not {file}"))?;
        let get = |name: &str| settings.get(name).map(String::as_str);
        let region = get("s3.region").or(get("client.region")).unwrap_or("us-east-1");
        let endpoint =
            get("s3.endpoint").map_or_else(|| format!("https://s3.{region}.amazonaws.com"), str::to_owned);
        let url = format!(
            "{}/{bucket}/{}",
            endpoint.trim_end_matches('/'),
            key.split('/').map(encode).collect::<Vec<_>>().join("/")
        );
        let mut headers = match (get("s3.access-key-id").zip(get("s3.secret-access-key")), signer) {
            (Some((id, secret)), _) => {
                let keys = Credentials::new(
                    id,
                    secret,
                    get("s3.session-token").map(str::to_owned),
                    None,
                    "upstream",
                );
                Signer { keys, region, service: "s3" }.headers("PUT", &url, JSON, &body)?
            }
            (None, Some(signer)) => {
                let request = json!({"region": region, "method": "PUT", "uri": url, "headers": {"content-type": [JSON]}});
                let answer: Signed = serde_json::from_slice(
                    &self.sign(permit, signer, request.to_string()).await.map_err(explain)?.body,
                )?;
                let header = |(name, values): (&String, &Vec<String>)| {
                    Ok((HeaderName::try_from(name)?, values.join(",").try_into()?))
                };
                answer.headers.iter().map(header).collect::<Result<_>>()?
            }
            (None, None) => bail!(
                "the upstream neither vends keys nor signs for this table, so icefront cannot write to it"
            ),
        };
        headers.insert(http::header::CONTENT_TYPE, HeaderValue::from_static(JSON));
        let reply = self.http.send(Method::PUT, &url, headers, body).await.map_err(explain)?;
        ensure!(reply.status.is_success(), "S3 answered {} to writing {file}", reply.status);
        Ok(())
    }
}
