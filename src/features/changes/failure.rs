//! Why a delivery failed, and when its receiver wants the next, as Standard Webhooks has it.

use std::time::{Duration, SystemTime};

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
use icefront_core::feed::Progress;
use icefront_core::time::Millis;

/// The longest that a receiver can put the next try off.
const MAX_RETRY_AFTER: Duration = Duration::from_hours(24);

pub(super) struct Failure {
    /// What the list of webhooks shows.
    pub message: String,
    pub not_before: Millis,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self {
            message,
            not_before: Millis::default(),
        }
    }
}

impl Failure {
    /// Reads an answer that is no success.
    pub fn of_answer(status: StatusCode, headers: &HeaderMap) -> Self {
        if status == StatusCode::GONE {
            return Self {
                message: format!(
                    "It answered {status}, so nothing more is sent until the webhook is retried"
                ),
                not_before: Progress::STOPPED,
            };
        }
        let note = if status.is_redirection() {
            ", and redirects are not followed"
        } else {
            ""
        };
        let delay = retry_after(headers).unwrap_or_default();
        Self {
            message: format!("It answered {status}{note}"),
            not_before: Millis::now() + delay.min(MAX_RETRY_AFTER),
        }
    }
}

/// The header has a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text)
            .ok()?
            .duration_since(SystemTime::now())
            .ok(),
    }
}
