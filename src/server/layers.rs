//! What every request passes through on its way to the API and back: routing, tracing, compression, metrics.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{Extensions, HeaderMap, HeaderValue, Method, StatusCode};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_runtime::config;
use icefront_runtime::telemetry::{METRICS, REQUEST_ID, TRACEPARENT, Trace};
use uuid::Uuid;

use super::compress;
use super::compress::Compressor;
use super::outgoing::{Outbox, Outgoing};
use crate::http::response;
use crate::server::api::route::{Open, Route};
use crate::server::api::{Api, Peer, Request};

/// Which routes a listener serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routes {
    All,
    Clients,
    Operators,
}

pub struct Stack {
    api: Arc<Api>,
    routes: Routes,
    compressor: Compressor,
    outbox: Outbox,
    etag_spelling: Extensions,
}

impl Stack {
    pub fn new(api: Arc<Api>, routes: Routes, etag_spelling: Extensions) -> Self {
        Self {
            compressor: Compressor::new(&api.components.config.cache),
            outbox: Outbox::new(api.components.answer_memory.clone()),
            api,
            routes,
            etag_spelling,
        }
    }

    pub async fn handle(
        &'static self,
        request: Request,
        peer: Arc<Peer>,
    ) -> Result<http::Response<Outgoing>, Infallible> {
        let started = Instant::now();
        let trace = trace(request.headers());
        let is_head = request.method() == Method::HEAD;
        let takes_gzip = compress::is_accepted(request.headers());
        let route = self.route(&request);
        let is_java = crate::server::api::is_java(request.headers());

        let mut response = match &route {
            Ok(route) => {
                trace
                    .clone()
                    .over(self.api.answer(*route, request, &peer, trace.clone()))
                    .await
            }
            Err(error) => response::error(error),
        };
        let failure = response.extensions_mut().remove::<Error>();
        if is_head {
            *response.body_mut() = response::Body::default();
        } else if takes_gzip {
            let plain = response.body().head.clone();
            let _counted = self.outbox.count(&plain);
            Box::pin(self.compressor.apply(&mut response)).await;
        }
        if is_java {
            response.extensions_mut().clone_from(&self.etag_spelling);
        }
        response
            .headers_mut()
            .insert(REQUEST_ID, trace.request_id.clone());

        let name = route.map_or("unknown", |route| route.spec().name);
        let status = response.status();
        let elapsed = started.elapsed();
        METRICS.observe(name, status, elapsed, &trace);
        log_answer(&trace, name, status, elapsed, failure.as_ref());
        Ok(response.map(|body| self.outbox.send(body, &peer)))
    }

    fn route(&self, request: &Request) -> Result<Route> {
        let limit = self.api.components.config.limits.headers;
        let target = request
            .uri()
            .path_and_query()
            .map_or(0, |target| target.as_str().len());
        let size: usize = request
            .headers()
            .iter()
            .map(|(name, value)| name.as_str().len() + value.len())
            .sum();
        if target + size > config::bytes(limit) {
            return Err(ErrorKind::HeadersTooLarge.with(format!(
                "The request's headers are over {limit}, icefront's limits.headers"
            )));
        }
        let route = Route::find(request.method(), request.uri().path())?;
        let for_operators = matches!(
            route,
            Route::Open(Open::Health | Open::Ready | Open::Metrics)
        );
        if self.routes == Routes::All || for_operators == (self.routes == Routes::Operators) {
            return Ok(route);
        }
        Err(ErrorKind::NotFound.with(format!(
            "icefront serves {} on its other listener",
            route.spec().template
        )))
    }
}

/// Logs a failure of the server as a warning, and any other answer at debug level.
fn log_answer(
    trace: &Trace,
    route: &str,
    status: StatusCode,
    elapsed: Duration,
    failure: Option<&Error>,
) {
    let request_id = trace.id();
    let blame = failure.map(|error| <&str>::from(error.blame()));
    let cause = failure.and_then(Error::cause).map(tracing::field::display);
    let is_server_error = status.is_server_error();
    let status = status.as_u16();
    if is_server_error {
        tracing::warn!(
            request_id,
            route,
            status,
            ?elapsed,
            blame,
            cause,
            "answered"
        );
    } else {
        tracing::debug!(
            request_id,
            route,
            status,
            ?elapsed,
            blame,
            cause,
            "answered"
        );
    }
}

/// A client's own ids are kept if they are plain enough to stand in a log.
fn trace(headers: &HeaderMap) -> Arc<Trace> {
    let plain = |name| {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(byte);
        headers
            .get(name)
            .filter(|value: &&HeaderValue| {
                (1..=128).contains(&value.len()) && value.as_bytes().iter().all(is_plain)
            })
            .cloned()
    };
    let generate = || {
        let mut buffer = Uuid::encode_buffer();
        HeaderValue::from_str(Uuid::new_v4().hyphenated().encode_lower(&mut buffer))
            .expect("a UUID is a valid header")
    };
    Trace::new(
        plain(REQUEST_ID).unwrap_or_else(generate),
        plain(TRACEPARENT),
    )
}
