//! The HTTP API: turns a request into a call on a component, and its result into a response. It
//! makes no access decisions.
//!
//! This file answers the routes that need no token. Every other request goes through `pipeline`.

mod admission;
mod expired_token;
pub(crate) mod explorer;
mod fair_share;
mod headers;
mod iceberg;
mod oauth;
mod openapi;
mod pipeline;
pub mod route;
mod sign_in;
mod throttle;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::{HeaderName, StatusCode};
use hyper::body::Incoming;
use icefront_runtime::telemetry::Trace;

use self::admission::Admission;
pub(super) use self::headers::is_java;
use self::route::{Open, Route};
use self::throttle::RefusalThrottle;
use crate::components::Components;
use crate::features::Features;
use crate::http::response;
use crate::http::response::Response;
use crate::http::threads::QueryThreads;
use crate::server::peer::Peer;

pub type Request = http::Request<Incoming>;

/// Answers the requests of every listener.
pub struct Api {
    pub components: Arc<Components>,
    features: Arc<Features>,
    /// Cleared first in a shutdown. `/readyz` then fails, so that a load balancer can send requests
    /// elsewhere before connections close.
    pub accepting: AtomicBool,
    admission: Admission,
    throttle: RefusalThrottle,
    /// Throttles expired tokens separately, so that a leaked one cannot slow its principal.
    expired_token_throttle: RefusalThrottle,
    /// The header that names the operation of a request, or of a commit in its response.
    pub operation_header: HeaderName,
    /// The runtime that writes run on.
    write_runtime: tokio::runtime::Handle,
    query_threads: QueryThreads,
}

impl Api {
    pub fn new(components: Arc<Components>, features: Arc<Features>) -> anyhow::Result<Self> {
        let limits = &components.config.limits;
        let prefix = &components.config.commits.prefix;
        Ok(Self {
            accepting: AtomicBool::new(true),
            write_runtime: tokio::runtime::Handle::current(),
            query_threads: QueryThreads::start(components.answer_memory.clone())?,
            admission: Admission::new(limits),
            throttle: RefusalThrottle::new(limits.refusals_per_second),
            expired_token_throttle: RefusalThrottle::new(limits.refusals_per_second),
            operation_header: format!("x-{prefix}-operation-id").try_into()?,
            components,
            features,
        })
    }

    /// Answers a request on the route that it matched.
    pub async fn answer(
        self: &Arc<Self>,
        route: Route,
        request: Request,
        peer: &Arc<Peer>,
        trace: Arc<Trace>,
    ) -> Response {
        let text = |status, text: &'static str| response::with_body(status, "text/plain", text);
        match route {
            Route::Open(Open::Health) => text(StatusCode::OK, "ok\n"),
            Route::Open(Open::Ready) if !self.accepting.load(Ordering::Relaxed) => {
                text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
            }
            Route::Open(Open::Ready) => match self.components.unready_reason() {
                Some(reason) => text(StatusCode::SERVICE_UNAVAILABLE, reason),
                None => text(StatusCode::OK, "ready\n"),
            },
            Route::Open(Open::Metrics) => response::with_body(
                StatusCode::OK,
                prometheus::TEXT_FORMAT,
                self.components.render_metrics(),
            ),
            Route::Open(Open::OpenApi) => response::raw_json(openapi::DOCUMENT.as_str()),
            Route::Open(Open::Explorer) => explorer::page(),
            Route::Open(Open::ExplorerFile) => {
                explorer::file(route.params(request.uri().path()).raw(&["{file}"]))
            }
            Route::Open(Open::Tokens) => Box::pin(self.issue_token(request, peer)).await,
            Route::Open(
                open @ (Open::Issuers
                | Open::DeviceSignIn
                | Open::BeginSignIn
                | Open::FinishSignIn
                | Open::SignOut
                | Open::Workspaces),
            ) => Box::pin(self.sign_in(open, request, peer))
                .await
                .unwrap_or_else(|error| response::error(&error)),
            Route::Iceberg(_) | Route::Admin(_) => self
                .serve(route, request, peer, trace)
                .await
                .unwrap_or_else(|error| response::error(&error)),
        }
    }
}
