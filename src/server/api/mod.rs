//! HTTP in and out, with no decisions: a request becomes a [`Call`], and a result becomes a response.

mod admission;
pub mod explorer;
mod fairness;
mod iceberg;
mod lapsed;
mod oauth;
mod openapi;

pub mod route;
mod sign_in;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_ENCODING};
use http::{HeaderMap, HeaderName, StatusCode, request};
use hyper::body::Incoming;
use icefront_core::access::Scope;
use icefront_core::catalog::Kind;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::operations::OperationId;
use icefront_core::principals::Identity;
use icefront_core::protocol::json::Body;
use icefront_core::protocol::path::Query;
use icefront_runtime::telemetry::Trace;

pub use self::admission::Peer;
use self::admission::{Admission, Slot};
use self::fairness::Pace;
use self::route::{Iceberg, Open, Route};
use crate::authorize::Call;
use crate::commit::Commits;
use crate::components::Components;
use crate::features::Features;
use crate::http::params::Params;
use crate::http::request::RouteInput;
use crate::http::response;
use crate::http::response::Response;
use crate::http::threads::QueryThreads;

pub type Request = http::Request<Incoming>;

pub struct Api {
    pub components: Arc<Components>,
    features: Arc<Features>,
    /// Goes off first in a shutdown, so that a load balancer can turn away before connections close.
    pub accepting: AtomicBool,
    admission: Admission,
    pace: Pace,
    /// For tokens that have lapsed. It is apart, so that a leaked one cannot slow its principal.
    lapsed_pace: Pace,
    operation_header: HeaderName,
    /// The runtime that writes run on.
    writers: tokio::runtime::Handle,
    queries: QueryThreads,
}

impl Api {
    pub fn new(components: Arc<Components>, features: Arc<Features>) -> anyhow::Result<Self> {
        Ok(Self {
            accepting: AtomicBool::new(true),
            writers: tokio::runtime::Handle::current(),
            queries: QueryThreads::start(components.answer_memory.clone())?,
            admission: Admission::new(&components.config.limits),
            pace: Pace::new(components.config.limits.refusals_per_second),
            lapsed_pace: Pace::new(components.config.limits.refusals_per_second),
            operation_header: format!("x-{}-operation-id", components.config.commits.prefix)
                .try_into()?,
            components,
            features,
        })
    }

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
            Route::Open(Open::Ready) => match self.components.unready() {
                Some(why) => text(StatusCode::SERVICE_UNAVAILABLE, why),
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
            Route::Open(Open::Tokens) => Box::pin(self.token(request, peer)).await,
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

    async fn serve(
        self: &Arc<Self>,
        route: Route,
        request: Request,
        peer: &Arc<Peer>,
        trace: Arc<Trace>,
    ) -> Result<Response> {
        let unchecked = |error| {
            if route.is_table_commit() {
                Commits::unchecked(error)
            } else {
                error
            }
        };
        let identity = match self.authenticate(request.headers()).await {
            Err(refusal)
                if refusal.kind == ErrorKind::Unauthenticated && route.is_table_commit() =>
            {
                return Box::pin(self.serve_lapsed(route, request, trace, refusal)).await;
            }
            identity => identity.map_err(unchecked)?,
        };
        let paid = self.pace.turn(&identity).await.map_err(unchecked)?;
        let mut read = 0;
        let answer = self
            .serve_to(&identity, route, request, peer, trace, &mut read)
            .await;
        self.pace
            .settle(&identity, paid, answer.as_ref().err(), read);
        answer
    }

    async fn serve_to(
        self: &Arc<Self>,
        identity: &Identity,
        route: Route,
        request: Request,
        peer: &Arc<Peer>,
        trace: Arc<Trace>,
        bytes_read: &mut usize,
    ) -> Result<Response> {
        let (head, body) = request.into_parts();
        let commits = &self.components.commits;
        let is_commit = route.is_table_commit();
        let unchecked = |error| {
            if is_commit {
                Commits::unchecked(error)
            } else {
                error
            }
        };
        let (bytes, shed) = if !route.takes_body() {
            (Bytes::new(), None)
        } else if head
            .headers
            .get(CONTENT_ENCODING)
            .is_some_and(|encoding| encoding != "identity")
        {
            return Err(Error::bad_request(
                "icefront does not read compressed request bodies",
            ));
        } else {
            let reserve = is_commit.then(|| &commits.reserve().bytes);
            Box::pin(self.admission.read_body(body, reserve))
                .await
                .map_err(unchecked)?
        };
        *bytes_read = bytes.len();
        let body = Body::new(bytes, self.components.config.limits.nesting)?;
        let call = self.call(route, head, identity.clone(), trace, &body)?;
        if route.is_long_poll() {
            return Box::pin(self.serve_elsewhere(
                route,
                call,
                body,
                self.admission.reader_slot(identity)?,
            ))
            .await;
        }
        let slot = match shed.map_or_else(|| self.admission.slot(peer, Some(identity)), Err) {
            Err(refusal) if is_commit => {
                let slot = Slot::new(peer, Some(Box::pin(commits.reserve().room()).await?));
                Box::pin(commits.admit_if_resend(&call, &body, refusal)).await?;
                slot
            }
            slot => slot?,
        };
        if !route.writes() && !route.is_query() {
            return self.dispatch(route, &call, &body).await;
        }
        Box::pin(self.serve_elsewhere(route, call, body, slot)).await
    }

    /// Off the thread that serves the connection. A write goes on if the client hangs up.
    async fn serve_elsewhere(
        self: &Arc<Self>,
        route: Route,
        call: Call,
        body: Body,
        slot: impl Send + 'static,
    ) -> Result<Response> {
        let api = self.clone();
        let trace = call.trace.clone();
        let work = trace.over(async move {
            let _slot = slot;
            let answer = api.dispatch(route, &call, &body).await;
            api.components.audit.finish(&call, answer.as_ref().err());
            answer
        });
        if !route.writes() {
            return self.queries.run(work).await;
        }
        let work = self.components.writes.spawn_on(work, &self.writers);
        work.await.unwrap_or_else(|_| {
            Err(ErrorKind::StateUnknown.with("icefront failed in the middle of this change"))
        })
    }

    async fn authenticate(&self, headers: &HeaderMap) -> Result<Identity> {
        let token = credentials(headers, "Bearer").ok_or_else(|| {
            ErrorKind::Unauthenticated
                .with("Send a bearer token. A service principal gets one from /v1/oauth/tokens")
        })?;
        self.components.authenticator.authenticate(token).await
    }

    fn call(
        &self,
        route: Route,
        head: request::Parts,
        identity: Identity,
        trace: Arc<Trace>,
        body: &Body,
    ) -> Result<Call> {
        let params = route.params(head.uri.path());
        let scope = match route {
            Route::Admin(_) => Scope::Named {
                workspace: params.text("{workspace}")?,
                catalog: None,
            },
            Route::Iceberg(Iceberg::Config) => {
                iceberg::warehouse(Query(head.uri.query().unwrap_or_default()))?
            }
            _ => Scope::from_prefix(params.raw(&["{prefix}"])),
        };
        let label = self.label(&head.headers);
        let call = Call::new(identity, scope, route.spec().name, head, label, trace);
        Ok(if route.writes() {
            call.writing(body.bytes())
        } else {
            call
        })
    }

    fn label(&self, headers: &HeaderMap) -> Option<OperationId> {
        let id = String::from_utf8_lossy(headers.get(&self.operation_header)?.as_bytes()).parse();
        id.inspect_err(|error| {
            tracing::warn!(
                "passing over a malformed {}: {error}",
                self.operation_header
            )
        })
        .ok()
    }

    /// Java writes a space in a name as `+`, and Go and Rust clients write a plus so. A change goes by what its client
    /// means. A read by another client than Java that finds nothing is tried the other way too, which changes nothing.
    async fn dispatch(&self, route: Route, call: &Call, body: &Body) -> Result<Response> {
        let params = route.params(call.uri.path());
        if !params.path.contains('+') || is_java(&call.headers) {
            return self.handle(route, params, call, body).await;
        }
        match Box::pin(self.handle(
            route,
            Params {
                plus_is_space: false,
                ..params
            },
            call,
            body,
        ))
        .await
        {
            Err(error) if error.is_missing_name() && !route.takes_body() => {
                Box::pin(self.handle(route, params, call, body)).await
            }
            answer => answer,
        }
    }

    async fn handle(
        &self,
        route: Route,
        params: Params<'_>,
        call: &Call,
        body: &Body,
    ) -> Result<Response> {
        let input = RouteInput {
            threads: &self.queries,
            call,
            params,
            query: Query(call.uri.query().unwrap_or_default()),
            body,
        };
        let response = match route {
            // The handlers' state is large. It is boxed, and the commonest request goes round it.
            Route::Iceberg(Iceberg::LoadTable) => self.load(&input, Kind::Table).await?,
            Route::Iceberg(route) => Box::pin(self.iceberg(route, &input)).await?,
            Route::Admin(route) => route.handle(&self.features, &input).await?,
            Route::Open(_) => return Err(ErrorKind::NotFound.with("This route takes no token")),
        };
        if !call.was_judged() {
            tracing::error!(
                route = call.action,
                "a route succeeded without asking the predicate"
            );
            return Err(ErrorKind::Internal.with("icefront made no decision on this route"));
        }
        Ok(response)
    }
}

/// Whether a request comes from Iceberg's Java client, which Spark, Flink and Trino all use.
pub fn is_java(headers: &HeaderMap) -> bool {
    static OWN_HEADER: HeaderName = HeaderName::from_static("x-client-git-commit-short");
    headers.contains_key(&OWN_HEADER)
}

/// What follows this scheme in the `Authorization` header.
fn credentials<'h>(headers: &'h HeaderMap, scheme: &str) -> Option<&'h str> {
    let (given, rest) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| rest.trim())
}
