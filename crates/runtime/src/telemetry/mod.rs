//! Logs, metrics, and the trace that follows a request through its work.

mod metrics;
mod trace;

use std::io::IsTerminal;

use anyhow::anyhow;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

pub use self::metrics::METRICS;
pub use self::trace::{Trace, Wait};
use crate::config::{Log, LogFormat};

pub const REQUEST_ID: http::HeaderName = http::HeaderName::from_static("x-request-id");
pub const TRACEPARENT: http::HeaderName = http::HeaderName::from_static("traceparent");

/// The log filter for the directives in `log.level`.
fn filter(level: &str) -> anyhow::Result<EnvFilter> {
    // Below warnings, the database driver and the HTTP stack would print statements and headers.
    let quiet = "sqlx=error,hyper=warn,hyper_util=warn,h2=warn,rustls=warn,aws_=error";
    // The filter takes a misspelt level for a module's name, and then the leading `info` applies.
    EnvFilter::try_new(format!("info,{level},{quiet}"))
        .map_err(|why| anyhow!("invalid `log.level`: {why}"))
}

/// Starts logging to standard error, which leaves standard output for a command's result.
pub fn start_logging(settings: &Log) -> anyhow::Result<()> {
    let given = settings.level.trim();
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter(given)?)
        .with_target(false)
        .with_writer(std::io::stderr);
    match settings.format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }

    let is_unknown = |word: &&str| {
        word.parse::<LevelFilter>().is_err() && !word.contains('=') && !word.starts_with("icefront")
    };
    for word in given.split(',').filter(is_unknown) {
        tracing::warn!(
            "`log.level` has {word:?}, which is not off, error, warn, info, debug or trace"
        );
    }
    Ok(())
}

/// Describes an error and the chain of its causes, for a log line.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let messages: Vec<_> = chain.map(ToString::to_string).collect();
    messages.join(": ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_level_takes_the_place_of_info() {
        for level in ["off", "error", "warn", "debug"] {
            let filter = super::filter(level).unwrap().to_string();
            assert!(
                filter.ends_with(&format!(",{level}")) && !filter.contains("info"),
                "{filter}"
            );
        }
    }
}
