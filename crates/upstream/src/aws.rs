//! The gateway's use of AWS's SDK: its default chain of credentials, and request signatures.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method};
use tokio::sync::{Mutex, OnceCell};

use crate::http::Http;

/// How often credentials with no expiry are fetched again, since they may be rotated in a file.
const REFETCH_AFTER: Duration = Duration::from_mins(1);
/// How long before their expiry credentials are renewed.
const RENEW_BEFORE: Duration = Duration::from_mins(5);

/// An AWS identity in one region. Nothing is looked up until it is first used.
pub struct Aws {
    http: Http,
    pub region: String,
    /// Fixed credentials, to use in place of the default chain.
    keys: Option<Credentials>,
    sdk: OnceCell<SdkConfig>,
    cached: Mutex<Option<CachedCredentials>>,
}

struct CachedCredentials {
    keys: Credentials,
    renew_at: SystemTime,
}

impl Aws {
    pub fn new(http: &Http, region: &str, keys: Option<Credentials>) -> Self {
        Self {
            http: http.clone(),
            region: region.to_owned(),
            keys,
            sdk: OnceCell::new(),
            cached: Mutex::default(),
        }
    }

    /// The SDK's configuration for this identity.
    pub async fn sdk(&self) -> &SdkConfig {
        let load = || {
            let connector = SharedHttpConnector::new(SdkConnector(self.http.clone()));
            let mut loader = aws_config::defaults(BehaviorVersion::latest())
                .region(Region::new(self.region.clone()))
                .http_client(http_client_fn(move |_, _| connector.clone()));
            if let Some(keys) = &self.keys {
                loader = loader.credentials_provider(keys.clone());
            }
            Box::pin(loader.load())
        };
        self.sdk.get_or_init(load).await
    }

    /// The identity's current credentials.
    pub async fn credentials(&self) -> Result<Credentials> {
        let mut cached = self.cached.lock().await;
        if let Some(cached) = &*cached
            && SystemTime::now() < cached.renew_at
        {
            return Ok(cached.keys.clone());
        }

        let provider = self.sdk().await.credentials_provider();
        let keys = provider
            .context("AWS's SDK has no source of credentials")?
            .provide_credentials()
            .await
            .context("AWS's default chain gave no credentials")?;
        let renew_at = match keys.expiry() {
            Some(expiry) => expiry - RENEW_BEFORE,
            None => SystemTime::now() + REFETCH_AFTER,
        };
        *cached = Some(CachedCredentials {
            keys: keys.clone(),
            renew_at,
        });
        Ok(keys)
    }
}

/// Sends the SDK's requests through the gateway's client, so that they use its proxy, certificate
/// authorities and time-outs.
struct SdkConnector(Http);

impl std::fmt::Debug for SdkConnector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SdkConnector")
    }
}

impl HttpConnector for SdkConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(async move {
            let (head, body) = request
                .try_into_http1x()
                .map_err(|error| ConnectorError::user(error.into()))?
                .into_parts();
            let body = Bytes::copy_from_slice(body.bytes().unwrap_or_default());

            let url = head.uri.to_string();
            let reply = http.send(head.method, &url, head.headers, body).await;
            let reply = reply.map_err(|_| ConnectorError::io("it gave no answer".into()))?;

            let mut response = HttpResponse::new(reply.status.into(), SdkBody::from(reply.body));
            *response.headers_mut() = reply
                .headers
                .try_into()
                .map_err(|error| ConnectorError::other(Box::new(error), None))?;
            Ok(response)
        })
    }
}

/// Signs one request with `SigV4`.
pub struct Signer<'a> {
    pub keys: Credentials,
    pub region: &'a str,
    pub service: &'a str,
}

impl Signer<'_> {
    /// Adds a signature to `headers`. It covers only the headers that AWS insists on, so that a
    /// proxy may change the others.
    pub fn sign(
        self,
        method: &Method,
        url: &str,
        headers: &mut HeaderMap,
        body: &[u8],
    ) -> Result<()> {
        let mut settings = SigningSettings::default();
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }

        let identity = self.keys.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(self.region)
            .name(self.service)
            .time(SystemTime::now())
            .settings(settings)
            .build()?;

        let covered = headers
            .iter()
            .filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("x-amz-"))
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let request =
            SignableRequest::new(method.as_str(), url, covered, SignableBody::Bytes(body))?;
        let (instructions, _) = sign(request, &parameters.into())?.into_parts();
        for (name, value) in instructions.headers() {
            headers.insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        Ok(())
    }
}
