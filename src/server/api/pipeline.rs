//! The path of an Iceberg or admin request, in order: authenticate, throttle, read the body, take
//! a slot, pick a thread, and run the route's handler.
//!
//! Rare and large futures are boxed, so that the future of a table load stays small.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, request};
use icefront_core::access::Scope;
use icefront_core::catalog::Kind;
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::mounts::At;
use icefront_core::operations::OperationId;
use icefront_core::principals::Identity;
use icefront_core::protocol::json::Body;
use icefront_core::protocol::path::Query;
use icefront_index::as_admin_read;
use icefront_runtime::telemetry::Trace;

use super::admission::Slot;
use super::headers::{credentials, is_java};
use super::route::{Iceberg, Route};
use super::{Api, Request, iceberg};
use crate::authorize::Call;
use crate::commit::Commits;
use crate::http::params::Params;
use crate::http::request::RouteInput;
use crate::http::response::Response;
use crate::server::peer::Peer;

impl Api {
    /// Authenticates the caller, and serves its request under the throttle on refusals.
    pub(super) async fn serve(
        self: &Arc<Self>,
        route: Route,
        request: Request,
        peer: &Arc<Peer>,
        trace: Arc<Trace>,
    ) -> Result<Response> {
        let identity = match self.authenticate(request.headers()).await {
            Ok(identity) => identity,
            Err(refusal)
                if refusal.kind == ErrorKind::Unauthenticated && route.is_table_commit() =>
            {
                return Box::pin(self.serve_expired_token(route, request, trace, refusal)).await;
            }
            Err(error) => return Err(early_failure(route, error)),
        };

        let prepayment = self
            .throttle
            .wait(&identity)
            .await
            .map_err(|error| early_failure(route, error))?;
        let mut bytes_read = 0;
        let answer = self
            .admit_and_run(&identity, route, request, peer, trace, &mut bytes_read)
            .await;
        self.throttle
            .settle(&identity, prepayment, answer.as_ref().err(), bytes_read);
        answer
    }

    /// Reads the body and takes a slot, and then runs the request on the thread that suits it.
    async fn admit_and_run(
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

        let (bytes, over_budget) = if route.takes_body() {
            refuse_compressed_body(&head.headers)?;
            let reserve = is_commit.then(|| &commits.resend_reserve().bytes);
            Box::pin(self.admission.read_body(body, reserve))
                .await
                .map_err(|error| early_failure(route, error))?
        } else {
            (Bytes::new(), None)
        };
        *bytes_read = bytes.len();
        let body = Body::new(bytes, self.components.config.limits.nesting)?;
        let call = self.new_call(route, head, identity.clone(), trace, &body)?;

        if route.is_long_poll() {
            let slot = self.admission.feed_reader_slot(identity)?;
            return Box::pin(self.spawn_dispatch(route, call, body, slot)).await;
        }

        let admitted = match over_budget {
            Some(refusal) => Err(refusal),
            None => self.admission.slot(peer, Some(identity)),
        };
        let slot = match admitted {
            Ok(slot) => slot,
            // A resend gets past the limits, since its first attempt may have landed.
            Err(refusal) if is_commit => {
                let reserved = Box::pin(commits.resend_reserve().acquire_slot()).await?;
                let slot = Slot::new(peer, Some(reserved));
                Box::pin(commits.admit_if_resend(&call, &body, refusal)).await?;
                slot
            }
            Err(refusal) => return Err(refusal),
        };

        if route.writes() || route.is_query() {
            return Box::pin(self.spawn_dispatch(route, call, body, slot)).await;
        }
        self.dispatch(route, &call, &body).await
    }

    /// Dispatches a request off its connection's thread, and holds `slot` until it ends.
    ///
    /// A query stops if the client hangs up. A write runs to its end.
    async fn spawn_dispatch(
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
            let mut answer = api.dispatch(route, &call, &body).await;
            if let (Ok(response), Some(until)) = (&mut answer, call.stale_until())
                && let Ok(until) = until.to_string().try_into()
            {
                let headers = response.headers_mut();
                headers.insert(Call::STALE_UNTIL_HEADER, until);
            }
            api.components.audit.finish(&call, answer.as_ref().err());
            answer
        });
        // The feed's readers share their queries with webhooks, and bound them by themselves.
        if route.is_long_poll() {
            return self.query_threads.run(work).await;
        }
        if !route.writes() {
            return self.query_threads.run(as_admin_read(work)).await;
        }

        let task = self.components.writes.spawn_on(work, &self.write_runtime);
        task.await.unwrap_or_else(|cause| {
            Err(ErrorKind::StateUnknown
                .with("icefront failed in the middle of this change")
                .caused_by(Blame::Gateway, cause))
        })
    }

    /// Decides how to read a `+` in the path's names, and runs the handler.
    ///
    /// Java sends a space as `+`, while Go and Rust clients send a plus as `+`. A write takes the
    /// meaning that its client gives it. If a read by a client other than Java finds nothing, it is
    /// tried with Java's meaning too, which is safe because it changes nothing.
    async fn dispatch(&self, route: Route, call: &Call, body: &Body) -> Result<Response> {
        let params = route.params(call.uri.path());
        if !params.path.contains('+') || is_java(&call.headers) {
            return self.run_handler(route, params, call, body).await;
        }

        let literal_plus = Params {
            plus_is_space: false,
            ..params
        };
        match Box::pin(self.run_handler(route, literal_plus, call, body)).await {
            Err(error) if error.is_missing_name() && !route.takes_body() => {
                Box::pin(self.run_handler(route, params, call, body)).await
            }
            answer => answer,
        }
    }

    /// Runs the route's handler. A success for which the predicate was never asked is an error.
    async fn run_handler(
        &self,
        route: Route,
        params: Params<'_>,
        call: &Call,
        body: &Body,
    ) -> Result<Response> {
        let input = RouteInput {
            threads: &self.query_threads,
            call,
            params,
            query: Query(call.uri.query().unwrap_or_default()),
            body,
        };
        let response = match route {
            // The future of `iceberg` is large, so it is boxed. A table load, the commonest
            // request, skips it.
            Route::Iceberg(Iceberg::LoadTable) => self.load(&input, Kind::Table).await?,
            Route::Iceberg(route) => Box::pin(self.iceberg(route, &input)).await?,
            Route::Admin(route) => route.handle(&self.features, &input).await?,
            Route::Open(_) => return Err(ErrorKind::NotFound.with("This route takes no token")),
        };
        call.require_decision()?;
        Ok(response)
    }

    pub(super) async fn authenticate(&self, headers: &HeaderMap) -> Result<Identity> {
        let token = credentials(headers, "Bearer").ok_or_else(|| {
            ErrorKind::Unauthenticated
                .with("Send a bearer token. A service principal gets one from /v1/oauth/tokens")
        })?;
        let identity = self.components.authenticator.authenticate(token).await?;
        Trace::with_current(|trace| trace.note_caller(&identity));
        Ok(identity)
    }

    /// Builds the [`Call`] by which components know who asks, and in which workspace.
    pub(super) fn new_call(
        &self,
        route: Route,
        head: request::Parts,
        identity: Identity,
        trace: Arc<Trace>,
        body: &Body,
    ) -> Result<Call> {
        // What such a change leaves, such as a secret or a webhook, would outlast the token.
        if matches!((route, &identity), (Route::Admin(_), Identity::Acting(_))) && route.writes() {
            return Err(Error::forbidden(
                "A token that acts for a user is for engines, and changes nothing through the admin API",
            ));
        }
        let params = route.params(head.uri.path());
        let (prefix, at) = At::split_prefix(params.raw(&["{prefix}"]));
        let scope = match route {
            Route::Admin(_) => Scope::Named {
                workspace: params.text("{workspace}")?,
                catalog: None,
            },
            Route::Iceberg(Iceberg::Config) => {
                iceberg::requested_scope(Query(head.uri.query().unwrap_or_default()))?
            }
            _ => Scope::from_prefix(prefix),
        };
        let label = self.operation_label(&head.headers);
        let call = Call::new(identity, scope, route.spec().name, head, label, trace).mounted(at);
        Ok(if route.writes() {
            call.into_write(body.bytes())
        } else {
            call
        })
    }

    /// Reads the operation id that the client sent. A malformed one is logged and ignored.
    fn operation_label(&self, headers: &HeaderMap) -> Option<OperationId> {
        let header = &self.operation_header;
        let text = String::from_utf8_lossy(headers.get(header)?.as_bytes());
        text.parse()
            .inspect_err(|error| tracing::warn!("passing over a malformed {header}: {error}"))
            .ok()
    }
}

/// Adapts an error from before the handler. A table commit may be a resend, so its outage or
/// overload is reported as an unknown outcome.
fn early_failure(route: Route, error: Error) -> Error {
    if route.is_table_commit() {
        Commits::error_before_resend_check(error)
    } else {
        error
    }
}

fn refuse_compressed_body(headers: &HeaderMap) -> Result<()> {
    match headers.get(CONTENT_ENCODING) {
        Some(encoding) if encoding != "identity" => Err(Error::bad_request(
            "icefront does not read compressed request bodies",
        )),
        _ => Ok(()),
    }
}
