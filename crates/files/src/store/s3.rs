//! Addresses and signs requests to S3, with keys or through a catalog's remote signer.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use aws_credential_types::Credentials;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_LENGTH, RANGE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, Uri};
use icefront_core::catalog::Properties;
use icefront_runtime::concurrency::Cache;
use icefront_upstream::aws::Signer;
use icefront_upstream::http::{Http, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::SendError;

/// The header in which S3 names a bucket's region when it is asked in another.
const BUCKET_REGION: &str = "x-amz-bucket-region";

/// A catalog's service that signs S3 requests.
pub trait RemoteSigner: Send + Sync {
    /// Sends the REST protocol's request to sign, and returns the body of the answer.
    fn sign(&self, request: Value) -> BoxFuture<'_, anyhow::Result<Bytes>>;
}

#[derive(Deserialize)]
struct SignResponse {
    headers: BTreeMap<String, Vec<String>>,
}

pub(super) enum Signing {
    Keys(Credentials),
    Remote(Arc<dyn RemoteSigner>),
}

/// The regions that S3 has named, by endpoint and bucket.
pub(super) type Regions = Cache<(Option<String>, String), String>;

/// Where a bucket is, and how requests to it are signed.
pub(super) struct S3Bucket {
    name: String,
    /// `None` for AWS itself.
    endpoint: Option<String>,
    region: String,
    uses_virtual_host: bool,
    signing: Signing,
    regions: Arc<Regions>,
}

impl Signing {
    pub fn choose(settings: &Properties, signer: Option<Arc<dyn RemoteSigner>>) -> Option<Self> {
        let keys = || {
            let id = settings.get("s3.access-key-id")?;
            let secret = settings.get("s3.secret-access-key")?;
            let token = settings.get("s3.session-token").cloned();
            Some(Credentials::new(id, secret, token, None, "upstream"))
        };
        keys().map(Self::Keys).or(signer.map(Self::Remote))
    }
}

impl S3Bucket {
    pub fn new(name: &str, settings: &Properties, signing: Signing, regions: Arc<Regions>) -> Self {
        let region = ["s3.region", "client.region", "region"]
            .iter()
            .find_map(|setting| settings.get(*setting));
        let endpoint = settings.get("s3.endpoint");
        Self {
            name: name.to_owned(),
            endpoint: endpoint.map(|url| url.trim_end_matches('/').to_owned()),
            region: region.map_or("us-east-1", String::as_str).to_owned(),
            uses_virtual_host: uses_virtual_host(name, settings),
            signing,
            regions,
        }
    }

    /// Sends a request for `target`, a path and a query in the bucket. If S3 answers that the bucket
    /// is in another region, the request goes there, as do later ones.
    pub async fn send(
        &self,
        http: &Http,
        head: &Parts,
        target: &str,
        body: Bytes,
    ) -> Result<Reply, SendError> {
        let key = (self.endpoint.clone(), self.name.clone());
        let region = self.regions.get(&key).unwrap_or(self.region.clone());
        let reply = self.send_in(&region, http, head, target, &body).await?;

        let named = reply.headers.get(BUCKET_REGION);
        match named.and_then(|value| value.to_str().ok()) {
            Some(other) if !reply.status.is_success() && other != region && is_label(other) => {
                self.regions.insert(key, other.to_owned());
                self.send_in(other, http, head, target, &body).await
            }
            _ => Ok(reply),
        }
    }

    async fn send_in(
        &self,
        region: &str,
        http: &Http,
        head: &Parts,
        target: &str,
        body: &Bytes,
    ) -> Result<Reply, SendError> {
        let url = self.url(region, target);
        let headers = self.signed_headers(region, head, &url, body).await;
        let headers = headers.map_err(|error| {
            let not_signed = |error| SendError::NotSigned(format!("{error:#}"));
            error.downcast().unwrap_or_else(not_signed)
        })?;
        let method = head.method.clone();
        Ok(http.send(method, &url, headers, body.clone()).await?)
    }

    fn url(&self, region: &str, target: &str) -> String {
        let name = &self.name;
        let endpoint = self.endpoint.clone().unwrap_or_else(|| {
            let china = if region.starts_with("cn-") { ".cn" } else { "" };
            format!("https://s3.{region}.amazonaws.com{china}")
        });
        match endpoint.split_once("://") {
            Some((scheme, host)) if self.uses_virtual_host => {
                format!("{scheme}://{name}.{host}{target}")
            }
            // A request for the bucket itself has no slash after its name.
            _ if target.starts_with("/?") => format!("{endpoint}/{name}{}", &target[1..]),
            _ => format!("{endpoint}/{name}{target}"),
        }
    }

    async fn signed_headers(
        &self,
        region: &str,
        head: &Parts,
        url: &str,
        body: &[u8],
    ) -> anyhow::Result<HeaderMap> {
        let mut headers = head.headers.clone();
        let remote = match &self.signing {
            Signing::Remote(remote) => remote,
            Signing::Keys(keys) => {
                let signer = Signer {
                    keys: keys.clone(),
                    region,
                    service: "s3",
                };
                signer.sign(&head.method, url, &mut headers, body)?;
                return Ok(headers);
            }
        };

        let mut to_sign = BTreeMap::new();
        for (name, value) in &headers {
            if name != RANGE && name != CONTENT_LENGTH {
                to_sign.insert(name.as_str(), [value.to_str()?]);
            }
        }
        let method = head.method.as_str();
        let request = json!({"region": region, "method": method, "uri": url, "headers": to_sign});
        let response: SignResponse = serde_json::from_slice(&remote.sign(request).await?)?;
        for (name, values) in &response.headers {
            headers.insert(HeaderName::try_from(name)?, values.join(",").try_into()?);
        }
        Ok(headers)
    }
}

/// Whether the bucket's name goes in the host, and not in the path.
///
/// Where the settings do not say, a public store gets it in the host, as it does from Spark and
/// DuckDB. A store on plain HTTP seldom has the DNS for that.
fn uses_virtual_host(bucket: &str, settings: &Properties) -> bool {
    let flag = |name| settings.get(name).map(|v| v.eq_ignore_ascii_case("true"));
    let endpoint = settings.get("s3.endpoint");
    let endpoint = endpoint.and_then(|url| url.parse::<Uri>().ok());
    let host = endpoint.as_ref().and_then(Uri::host).unwrap_or_default();
    let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if is_address || !is_label(bucket) {
        return false;
    }

    let is_plain_http = endpoint.is_some_and(|url| url.scheme_str() == Some("http"));
    let asked = flag("s3.path-style-access").map(|is_path| !is_path);
    asked
        .or(flag("s3.force-virtual-addressing"))
        .unwrap_or(!is_plain_http)
}

/// Whether a text can be one label of a host's name.
pub(super) fn is_label(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    !text.is_empty() && text.bytes().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use icefront_runtime::concurrency::cache;

    use super::*;

    #[test]
    fn a_bucket_is_addressed_as_its_settings_say() {
        let https = ("s3.endpoint", "https://store.test/");
        let http = ("s3.endpoint", "http://store.test:9000");
        let address = ("s3.endpoint", "https://127.0.0.1");
        let path = ("s3.path-style-access", "true");
        let not_path = ("s3.path-style-access", "false");
        let host = ("s3.force-virtual-addressing", "True");
        for (name, settings, url) in [
            ("b", &[][..], "https://b.s3.eu-west-1.amazonaws.com/k"),
            ("a.b", &[], "https://s3.eu-west-1.amazonaws.com/a.b/k"),
            ("b", &[https], "https://b.store.test/k"),
            ("b", &[https, path], "https://store.test/b/k"),
            ("b", &[http], "http://store.test:9000/b/k"),
            ("b", &[http, not_path], "http://b.store.test:9000/k"),
            ("b", &[http, host], "http://b.store.test:9000/k"),
            ("b", &[address, not_path], "https://127.0.0.1/b/k"),
        ] {
            let settings = settings.iter().map(|(k, v)| ((*k).into(), (*v).into()));
            let keys = Signing::Keys(Credentials::new("id", "secret", None, None, "test"));
            let regions = Arc::new(cache(1 << 10, |_, _| 1));
            let bucket = S3Bucket::new(name, &settings.collect(), keys, regions);
            assert_eq!(bucket.url("eu-west-1", "/k"), url);
        }
    }
}
