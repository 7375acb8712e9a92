//! Sends a request to the upstream under one of the gateway's identities.
//!
//! A request is repeated here only if that is harmless: after its token or its kind of storage
//! access was refused, or if it is a read. [`crate::Attempt`] decides when to resend a write.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use icefront_core::access::Permit;
use icefront_runtime::telemetry::{REQUEST_ID, TRACEPARENT, Trace};

use crate::aws::{Aws, Signer};
use crate::delegation::Delegation;
use crate::failure::Failure;
use crate::http::Reply;
use crate::request::{UpstreamIdentity, UpstreamRequest};
use crate::warehouse::Warehouse;
use crate::{Upstream, logical_names, status};

/// A read that fails this soon is tried once more, since its pooled connection may just have
/// been closed by the other side.
const RETRY_READ_WITHIN: Duration = Duration::from_secs(1);
/// The status with which Iceberg's protocol says that a token has expired.
const AUTHENTICATION_TIMEOUT: u16 = 419;
/// Room for the headers that are added on the way out, so that their map need not grow.
const ADDED_HEADERS: usize = 6;

impl Upstream {
    /// Sends a request about these datasets, which are all in one warehouse. A refusal has their
    /// logical names in place of their physical ones.
    pub(crate) async fn call(
        &self,
        permits: &[&Permit],
        build: impl FnOnce(&Warehouse) -> UpstreamRequest,
    ) -> Result<Reply, Failure> {
        let warehouse_name = permits.first().map_or("", |permit| permit.warehouse());
        let warehouse = self.warehouse(warehouse_name).await?;
        let mut request = build(&warehouse);
        let is_read = request.method == Method::GET;
        if !is_read && self.writes_paused.load(Ordering::Relaxed) {
            return Err(Failure::not_done(
                "icefront has yet to make sure that its Index is no copy",
            ));
        }

        let started = Instant::now();
        let reply = match self.send_with_delegation(&warehouse, &mut request).await {
            Err(failure)
                if is_read && failure.is_maybe_sent() && started.elapsed() < RETRY_READ_WITHIN =>
            {
                Box::pin(self.send_with_delegation(&warehouse, &mut request)).await?
            }
            result => result?,
        };

        let to_logical = |text: &str| logical_names::translate(text, &warehouse, permits);
        match status::check(reply, to_logical) {
            Ok(reply) => Ok(warehouse.normalize(reply, permits)),
            Err(failure) => Err(failure.with_absence_hint(warehouse.absence_hint())),
        }
    }

    /// Sends a request that is about no dataset. A refusal keeps the upstream's own words, so only
    /// operators may see it.
    pub(crate) async fn call_as_operator(
        &self,
        request: UpstreamRequest,
    ) -> Result<Reply, Failure> {
        status::check(self.send(&request).await?, str::to_owned)
    }

    /// Sends a request, and again without its kind of storage access if the catalog refuses that.
    async fn send_with_delegation(
        &self,
        warehouse: &Warehouse,
        request: &mut UpstreamRequest,
    ) -> Result<Reply, Failure> {
        let is_unsupported = warehouse.unsupported.flag(request.delegation);
        if is_unsupported.is_none() && request.delegation != Delegation::ForGateway {
            return self.send(request).await;
        }
        if !is_unsupported.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            let reply = self.send(request).await?;
            if !matches!(
                reply.status,
                StatusCode::BAD_REQUEST | StatusCode::NOT_ACCEPTABLE
            ) {
                return Ok(reply);
            }
        }

        request.delegation = Delegation::Any;
        let reply = self.send(request).await?;
        if let Some(flag) = is_unsupported.filter(|_| status::is_success(reply.status)) {
            flag.store(true, Ordering::Relaxed);
        }
        Ok(reply)
    }

    /// Sends a request with a token or a signature, and once more with a new token if the first is
    /// refused. Every other status is a reply.
    pub(crate) async fn send(&self, request: &UpstreamRequest) -> Result<Reply, Failure> {
        let login = match request.identity {
            UpstreamIdentity::Gateway => &self.gateway_login,
            UpstreamIdentity::Reader => &self.reader_login,
        };
        let mut refused_token = None;
        loop {
            let token = login.header(&self.http, refused_token.as_ref()).await?;
            let mut headers = self.headers_for(request, token.as_ref());
            if let Some(aws) = &self.aws {
                Box::pin(self.add_signature(aws, request, &mut headers))
                    .await
                    .map_err(|error| Failure::no_login(&format!("{error:#}")))?;
            }

            let method = request.method.clone();
            let reply = self
                .http
                .send(method, &request.url, headers, request.body.clone())
                .await?;
            if reply.status != StatusCode::UNAUTHORIZED && reply.status != AUTHENTICATION_TIMEOUT {
                return Ok(reply);
            }
            if !login.is_renewable() || refused_token.is_some() {
                return Err(Failure::no_login("it refuses icefront's credentials"));
            }
            refused_token = token;
        }
    }

    /// The configured headers, the request's own, the token, and the ids of the current trace.
    fn headers_for(&self, request: &UpstreamRequest, token: Option<&HeaderValue>) -> HeaderMap {
        let mut headers =
            HeaderMap::with_capacity(self.headers.len() + request.headers.len() + ADDED_HEADERS);
        for (name, value) in &self.headers {
            headers.append(name, value.clone());
        }
        headers.extend(request.delegation.header());
        for (name, value) in &request.headers {
            headers.insert(name, value.clone());
        }
        if let Some(token) = token {
            headers.insert(AUTHORIZATION, token.clone());
        }
        Trace::with_current(|trace| {
            headers.insert(REQUEST_ID, trace.request_id.clone());
            if let Some(parent) = &trace.traceparent {
                headers.insert(TRACEPARENT, parent.clone());
            }
        });
        headers
    }

    async fn add_signature(
        &self,
        aws: &Aws,
        request: &UpstreamRequest,
        headers: &mut HeaderMap,
    ) -> anyhow::Result<()> {
        let signer = Signer {
            keys: aws.credentials().await?,
            region: &aws.region,
            service: &self.settings.sigv4.service,
        };
        signer.sign(&request.method, &request.url, headers, &request.body)
    }
}
