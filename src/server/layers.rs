//! What every request passes through on its way to the API and back: routing, tracing, compression,
//! metrics and the access log.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use http::{Extensions, HeaderMap, HeaderValue, Method};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_runtime::config;
use icefront_runtime::telemetry::{METRICS, REQUEST_ID, TRACEPARENT, Trace};
use uuid::Uuid;

use super::access_log::AccessLine;
use super::compress::Compressor;
use super::outgoing::{Outbox, Outgoing};
use super::peer::Peer;
use super::{compress, server_timing};
use crate::http::response;
use crate::server::api::route::{Open, Route};
use crate::server::api::{Api, Request};

/// Which routes a listener serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routes {
    All,
    Clients,
    Operators,
}

/// The layers around the API on one listener.
pub struct Stack {
    api: Arc<Api>,
    routes: Routes,
    compressor: Compressor,
    outbox: Outbox,
    /// Makes hyper write `ETag` in the case that Java needs.
    etag_case: Extensions,
}

impl Stack {
    pub fn new(api: Arc<Api>, routes: Routes, etag_case: Extensions) -> Self {
        Self {
            compressor: Compressor::new(&api.components.config.cache),
            outbox: Outbox::new(api.components.answer_memory.clone()),
            api,
            routes,
            etag_case,
        }
    }

    pub async fn handle(
        &'static self,
        request: Request,
        peer: Arc<Peer>,
    ) -> Result<http::Response<Outgoing>, Infallible> {
        let trace = new_trace(request.headers());
        let is_head = request.method() == Method::HEAD;
        let accepts_gzip = compress::is_accepted(request.headers());
        let route = self.route(&request);
        let is_java = crate::server::api::is_java(request.headers());
        let line = AccessLine::new(&self.api, &trace, route.as_ref().ok().copied());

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
        } else if accepts_gzip {
            let plain = response.body().head.clone();
            let _charge = self.outbox.charge(&plain);
            Box::pin(self.compressor.apply(&mut response)).await;
        }
        if is_java {
            response.extensions_mut().clone_from(&self.etag_case);
        }
        response
            .headers_mut()
            .insert(REQUEST_ID, trace.request_id.clone());

        let timing = trace.timing();
        server_timing::add(&mut response, &trace, &timing);
        METRICS.observe(line.route_name(), response.status(), &timing);
        line.finish(&response, failure.as_ref(), &timing);
        Ok(response.map(|body| self.outbox.send(body, &peer)))
    }

    /// Checks the size of a request's headers, and finds its route among this listener's.
    fn route(&self, request: &Request) -> Result<Route> {
        let limit = self.api.components.config.limits.headers;
        let target_bytes = request
            .uri()
            .path_and_query()
            .map_or(0, |target| target.as_str().len());
        let header_bytes: usize = request
            .headers()
            .iter()
            .map(|(name, value)| name.as_str().len() + value.len())
            .sum();
        if target_bytes + header_bytes > config::bytes(limit) {
            return Err(ErrorKind::HeadersTooLarge.with(format!(
                "The request's headers are over {limit}, icefront's limits.headers"
            )));
        }

        let route = Route::find(request.method(), request.uri().path())?;
        let for_operators = matches!(
            route,
            Route::Open(Open::Health | Open::Ready | Open::Metrics)
        );
        let is_served_here = match self.routes {
            Routes::All => true,
            Routes::Clients => !for_operators,
            Routes::Operators => for_operators,
        };
        if is_served_here {
            return Ok(route);
        }
        Err(ErrorKind::NotFound.with(format!(
            "icefront serves {} on its other listener",
            route.spec().template
        )))
    }
}

/// Starts a request's trace. A client's own ids are kept if they are safe to write to a log.
fn new_trace(headers: &HeaderMap) -> Arc<Trace> {
    let started = Instant::now();
    let client_id = |name| {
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
        client_id(REQUEST_ID).unwrap_or_else(generate),
        client_id(TRACEPARENT),
        started,
    )
}
