//! The access log: a line for a request that says who asked for what, and where the time went.

use std::time::Duration;

use http::StatusCode;
use icefront_core::error::Error;
use icefront_core::operations::OperationId;
use icefront_runtime::telemetry::{Timing, Trace, Wait};
use tracing::Level;

use super::api::Api;
use super::api::route::Route;
use crate::http::response::Response;

/// The status that is logged, as in nginx, for a client that left before it had its answer.
const CLIENT_LEFT: u16 = 499;

/// The line of a request that is being answered. If it is dropped unfinished, the client has left.
pub(super) struct AccessLine<'a> {
    api: &'a Api,
    trace: &'a Trace,
    route: Option<Route>,
    is_finished: bool,
}

/// How a request ended.
struct Ending<'a> {
    status: u16,
    failure: Option<&'a Error>,
    /// The operation id that a commit was stamped with.
    operation: Option<&'a str>,
}

impl<'a> AccessLine<'a> {
    pub fn new(api: &'a Api, trace: &'a Trace, route: Option<Route>) -> Self {
        Self {
            api,
            trace,
            route,
            is_finished: false,
        }
    }

    pub fn route_name(&self) -> &'static str {
        self.route.map_or("unknown", |route| route.spec().name)
    }

    pub fn finish(mut self, response: &Response, failure: Option<&Error>, timing: &Timing) {
        self.is_finished = true;
        let Some(level) = self.level(Some(response.status()), timing) else {
            return;
        };
        let operation = response.headers().get(&self.api.operation_header);
        let ending = Ending {
            status: response.status().as_u16(),
            failure,
            operation: operation.and_then(|id| id.to_str().ok()),
        };
        self.write(level, &ending, timing);
    }

    /// A failure of the server is a warning, a slow request is information, and any other is for
    /// debugging. `None` if lines of that level are not wanted.
    fn level(&self, status: Option<StatusCode>, timing: &Timing) -> Option<Level> {
        let mut time = timing.total();
        // A long poll is not slow for having waited as it was asked to.
        if self.route.is_some_and(Route::is_long_poll) {
            time = time.saturating_sub(timing.waited(Wait::Client));
        }

        if status.is_some_and(|status| status.is_server_error()) {
            tracing::enabled!(Level::WARN).then_some(Level::WARN)
        } else if time >= self.api.components.config.log.slow_request {
            tracing::enabled!(Level::INFO).then_some(Level::INFO)
        } else {
            tracing::enabled!(Level::DEBUG).then_some(Level::DEBUG)
        }
    }

    fn write(&self, level: Level, ending: &Ending<'_>, timing: &Timing) {
        let topic = self.trace.topic();
        let authorizer = &self.api.components.authorizer;
        let names = authorizer.logged_names(self.trace, topic.as_ref());
        let decided_under = topic.as_ref().and_then(|topic| topic.operation.as_ref());
        let waited = |wait| millis(timing.waited(wait));
        let if_waited = |wait| Some(waited(wait)).filter(|millis| *millis > 0.0);

        // The level of an event must be a constant.
        macro_rules! line {
            ($level:expr) => {
                tracing::event!(
                    $level,
                    request_id = self.trace.id(),
                    route = self.route_name(),
                    status = ending.status,
                    principal = names.principal,
                    workspace = names.workspace,
                    object = names.object,
                    operation = ending.operation.or(decided_under.map(OperationId::as_str)),
                    elapsed = ?timing.total(),
                    total_ms = millis(timing.total()),
                    icefront_ms = millis(timing.own()),
                    index_ms = waited(Wait::Index),
                    upstream_ms = waited(Wait::Upstream),
                    store_ms = waited(Wait::Store),
                    issuer_ms = if_waited(Wait::Issuer),
                    replicas_ms = if_waited(Wait::Replicas),
                    client_ms = if_waited(Wait::Client),
                    blame = ending.failure.map(|error| <&str>::from(error.blame())),
                    cause = ending.failure.and_then(Error::cause).map(tracing::field::display),
                    "answered"
                )
            };
        }
        match level {
            Level::WARN => line!(Level::WARN),
            Level::INFO => line!(Level::INFO),
            _ => line!(Level::DEBUG),
        }
    }
}

impl Drop for AccessLine<'_> {
    fn drop(&mut self) {
        if self.is_finished || std::thread::panicking() {
            return;
        }
        let timing = self.trace.timing();
        if let Some(level) = self.level(None, &timing) {
            let ending = Ending {
                status: CLIENT_LEFT,
                failure: None,
                operation: None,
            };
            self.write(level, &ending, &timing);
        }
    }
}

/// A time in milliseconds, rounded down to a microsecond.
#[expect(clippy::cast_precision_loss, reason = "exact for 285 years")]
fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
