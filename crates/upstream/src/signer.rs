//! Has the upstream's remote signer sign a request to S3.

use http::{HeaderName, HeaderValue};
use icefront_core::access::Permit;
use icefront_core::protocol::loaded::SigningConfig;
use serde_json::{Value, json};

use crate::Upstream;
use crate::failure::Failure;
use crate::http::Reply;
use crate::request::UpstreamRequest;
use crate::warehouse::{Feature, Warehouse};

/// The path of the signer of a catalog that names none, and lacks the table's own route.
const OLD_DEFAULT_PATH: &str = "v1/aws/s3/sign";

/// How the upstream says that its signer is asked about one table.
#[derive(Clone)]
pub struct SignerRoute {
    /// The path in the table's settings. The host is never taken from an answer, since the
    /// gateway's token goes there.
    pub path: Option<String>,
    pub config: Option<SigningConfig>,
}

impl Upstream {
    /// Sends the REST protocol's request to sign.
    pub async fn sign(
        &self,
        permit: &Permit,
        route: &SignerRoute,
        mut body: Value,
    ) -> Result<Reply, Failure> {
        let config = route.config.clone().unwrap_or_default();
        if !config.properties.is_empty() {
            body["properties"] = json!(config.properties);
        }
        let mut headers = Vec::new();
        for (name, values) in &config.headers {
            let name = HeaderName::try_from(name).ok();
            let header = name.zip(HeaderValue::try_from(values.join(",")).ok());
            let unusable = || Failure::never_sent("remote-signing-config has an invalid header");
            headers.push(header.ok_or_else(unusable)?);
        }

        let build = |warehouse: &Warehouse| {
            let has_own_route = route.config.is_some() || warehouse.has(Feature::Sign);
            let url = match route.path.as_deref() {
                None if has_own_route => warehouse.dataset_url(permit.dataset(), "/sign"),
                path => self.signer_url(path.unwrap_or(OLD_DEFAULT_PATH)),
            };
            let mut request = UpstreamRequest::post(url, body.to_string());
            request.headers.extend(headers);
            request
        };
        self.call(&[permit], build).await
    }

    fn signer_url(&self, endpoint: &str) -> String {
        let settings = &self.settings;
        let base = settings.signer_uri.as_ref().unwrap_or(&settings.uri);
        let base = base.trim_end_matches('/');
        let path = endpoint.strip_prefix(base).unwrap_or(endpoint);
        format!("{base}/{}", path.trim_start_matches('/'))
    }
}
