//! AWS's SDK: its default chain of credentials, its signatures, and its way out through the gateway's own client.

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

/// Credentials that state no end may still be rotated in a file, and those that do are renewed well before it.
const RECHECK: Duration = Duration::from_mins(1);
const MARGIN: Duration = Duration::from_mins(5);

/// An identity in one region. Nothing is looked up until it is first used.
pub struct Aws {
    http: Http,
    pub region: String,
    /// In place of the default chain.
    keys: Option<Credentials>,
    sdk: OnceCell<SdkConfig>,
    held: Mutex<Option<(Credentials, SystemTime)>>,
}

impl Aws {
    pub fn new(http: &Http, region: &str, keys: Option<Credentials>) -> Self {
        Self {
            http: http.clone(),
            region: region.to_owned(),
            keys,
            sdk: OnceCell::new(),
            held: Mutex::default(),
        }
    }

    pub async fn sdk(&self) -> &SdkConfig {
        let load = || {
            let connector = SharedHttpConnector::new(Outgoing(self.http.clone()));
            let loader = aws_config::defaults(BehaviorVersion::latest())
                .region(Region::new(self.region.clone()))
                .http_client(http_client_fn(move |_, _| connector.clone()));
            Box::pin(
                self.keys
                    .clone()
                    .into_iter()
                    .fold(loader, aws_config::ConfigLoader::credentials_provider)
                    .load(),
            )
        };
        self.sdk.get_or_init(load).await
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        let mut held = self.held.lock().await;
        if let Some((keys, _)) = held
            .as_ref()
            .filter(|(_, until)| SystemTime::now() < *until)
        {
            return Ok(keys.clone());
        }
        let provider = self
            .sdk()
            .await
            .credentials_provider()
            .context("AWS's SDK has no source of credentials")?;
        let keys = provider
            .provide_credentials()
            .await
            .context("AWS's default chain gave no credentials")?;
        let until = keys
            .expiry()
            .map_or(SystemTime::now() + RECHECK, |expiry| expiry - MARGIN);
        Ok(held.insert((keys, until)).0.clone())
    }
}

/// So that the SDK's requests have the gateway's proxy, authorities and time-outs.
struct Outgoing(Http);

impl std::fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Outgoing")
    }
}

impl HttpConnector for Outgoing {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(async move {
            let (head, body) = request
                .try_into_http1x()
                .map_err(|error| ConnectorError::user(error.into()))?
                .into_parts();
            let body = Bytes::copy_from_slice(body.bytes().unwrap_or_default());
            let reply = http
                .send(head.method, &head.uri.to_string(), head.headers, body)
                .await;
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

pub struct Signer<'a> {
    pub keys: Credentials,
    pub region: &'a str,
    pub service: &'a str,
}

impl Signer<'_> {
    /// Adds a signature to `headers`. It covers those that AWS insists on, and leaves the others to any proxy.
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
            .time(SystemTime::now());
        let covered = headers
            .iter()
            .filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("x-amz-"));
        let covered =
            covered.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let request =
            SignableRequest::new(method.as_str(), url, covered, SignableBody::Bytes(body))?;
        let (instructions, _) =
            sign(request, &parameters.settings(settings).build()?.into())?.into_parts();
        for (name, value) in instructions.headers() {
            headers.insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        Ok(())
    }
}
