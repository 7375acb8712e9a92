//! Logs, metrics, and the trace that follows a request through its work.

mod metrics;
mod trace;

use std::io::IsTerminal;

use anyhow::Context;
pub use metrics::METRICS;
pub use trace::{Trace, Wait};
use tracing_subscriber::EnvFilter;

use crate::config::{Log, LogFormat};

pub const REQUEST_ID: http::HeaderName = http::HeaderName::from_static("x-request-id");
pub const TRACEPARENT: http::HeaderName = http::HeaderName::from_static("traceparent");

/// Logs go to standard error, so that standard output stays a command's result.
pub fn start_logging(settings: &Log) -> anyhow::Result<()> {
    // Below warnings, the database driver and the HTTP stack would print statements and headers.
    let quiet = "sqlx=error,hyper=warn,hyper_util=warn,h2=warn,rustls=warn,aws_=error";
    let filter = EnvFilter::try_new(format!("{},{quiet}", settings.level)).context("invalid `log.level`")?;
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match settings.format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}

/// An error with its causes, for a log line.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
