//! Logs, metrics, and the trace that follows a request through its work.

mod metrics;
mod stopwatch;
mod trace;

use std::io::IsTerminal;

use anyhow::anyhow;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

pub use self::metrics::METRICS;
pub use self::trace::{SharedWork, Timing, Topic, Trace, Wait};
use crate::config::{Log, LogFormat};

pub const REQUEST_ID: http::HeaderName = http::HeaderName::from_static("x-request-id");
pub const TRACEPARENT: http::HeaderName = http::HeaderName::from_static("traceparent");

/// The log filter for the directives in `log.level`. A bare `debug` or `trace` applies only to
/// icefront's own crates, since a library such as the Avro parser writes lines by the thousand.
fn filter(level: &str) -> anyhow::Result<EnvFilter> {
    let narrow = |directive: &str| match directive.parse::<LevelFilter>() {
        Ok(level) if level > LevelFilter::INFO => format!("icefront={level}"),
        _ => directive.to_owned(),
    };
    let directives: Vec<_> = level.split(',').map(narrow).collect();
    let level = directives.join(",");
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
    use tracing::{Level, enabled};
    use tracing_subscriber::layer::SubscriberExt;

    #[test]
    fn a_level_below_info_reaches_a_library_only_by_its_name() {
        // Whether these are written: icefront's debug and info lines, and a library's debug lines
        // and warnings.
        for (level, expected) in [
            ("off", [false, false, false, false]),
            ("error", [false, false, false, false]),
            ("warn", [false, false, false, true]),
            ("info", [false, true, false, true]),
            ("debug", [true, true, false, true]),
            ("TRACE", [true, true, false, true]),
            ("debug,object_store=debug", [true, true, true, true]),
        ] {
            let logs = tracing_subscriber::registry().with(super::filter(level).unwrap());
            let written = tracing::subscriber::with_default(logs, || {
                [
                    enabled!(target: "icefront_files::store", Level::DEBUG),
                    enabled!(target: "icefront::server", Level::INFO),
                    enabled!(target: "object_store::client", Level::DEBUG),
                    enabled!(target: "object_store::client", Level::WARN),
                ]
            });
            assert_eq!(written, expected, "{level}");
        }
    }
}
