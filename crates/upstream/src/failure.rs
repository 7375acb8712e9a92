//! Why a request to the upstream failed, and whether it may have taken effect all the same.

use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::anyhow;
use http::StatusCode;
use icefront_core::error::{Blame, Error, ErrorKind};
use icefront_core::time::Millis;
use icefront_runtime::telemetry::{METRICS, Trace};

/// Failures in background work are logged once in this many milliseconds. The reconciler and the
/// fleet tools ask about every table, and one line is enough to tell of an outage.
const BACKGROUND_LOG_PERIOD: i64 = 5000;

/// A failed request to the upstream. The constructors log and count the failure.
#[derive(Debug)]
pub enum Failure {
    /// The gateway itself gave up before it sent the request.
    NeverSent,
    /// The gateway itself stopped waiting, and the request may have taken effect.
    MaybeSent,
    /// There was no usable answer. The cause is for the log, and may hold physical names.
    NoAnswer { progress: Progress, cause: String },
    /// Nothing was done, for a reason that the caller may know and that is not about its request.
    NotDone(Error),
    /// The answer, which had this status, was longer than `limits.upstream_body`.
    TooLarge(StatusCode),
    /// The upstream refused the request.
    Refused(Error),
}

/// How far a request is known to have got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    NeverSent,
    MaybeSent,
    /// The upstream's status said that it succeeded, and the rest of the answer was lost.
    Accepted,
}

/// Whether the upstream has a dataset. A time-out is not an absence.
pub enum Presence<T> {
    Present(T),
    Absent,
    Unknown(Failure),
}

impl<T> From<Result<T, Failure>> for Presence<T> {
    fn from(result: Result<T, Failure>) -> Self {
        match result {
            Ok(found) => Self::Present(found),
            Err(failure) if failure.is_absence() => Self::Absent,
            Err(failure) => Self::Unknown(failure),
        }
    }
}

impl Failure {
    /// The request surely did not reach the upstream.
    pub fn never_sent(cause: &str) -> Self {
        Self::no_answer(Progress::NeverSent, cause)
    }

    /// The request may have taken effect.
    pub fn maybe_sent(cause: &str) -> Self {
        Self::no_answer(Progress::MaybeSent, cause)
    }

    /// The gateway could not parse the upstream's answer. That is not the caller's bad request.
    pub fn unreadable(error: &Error) -> Self {
        Self::maybe_sent(&error.message)
    }

    /// The answer's status arrived, and its body was cut off.
    pub(crate) fn cut(status: StatusCode, cause: &str) -> Self {
        if status.is_success() {
            Self::no_answer(Progress::Accepted, cause)
        } else {
            Self::maybe_sent(cause)
        }
    }

    fn no_answer(progress: Progress, cause: &str) -> Self {
        record(progress, cause);
        Self::NoAnswer {
            progress,
            cause: cause.to_owned(),
        }
    }

    /// The gateway has no token or signature that the upstream accepts.
    pub(crate) fn no_login(cause: &str) -> Self {
        Self::declined_by_upstream(&format!(
            "icefront cannot log in to the upstream catalog: {cause}"
        ))
    }

    /// Like [`Self::not_done`], where the fault lies with the upstream.
    pub(crate) fn declined_by_upstream(why: &str) -> Self {
        record(Progress::NeverSent, why);
        Self::NotDone(nothing_changed(why).caused_by(Blame::Upstream, "the upstream declined"))
    }

    /// Nothing was done, and the caller is told why.
    pub(crate) fn not_done(why: &str) -> Self {
        record(Progress::NeverSent, why);
        Self::NotDone(nothing_changed(why))
    }

    /// Appends `hint` to the message, if the failure is an absence.
    pub(crate) fn with_absence_hint(mut self, hint: Option<&str>) -> Self {
        if let Some(hint) = hint
            && self.is_absence()
            && let Self::Refused(error) = &mut self
        {
            error.message = format!("{}. {hint}", error.message.trim_end_matches('.'));
        }
        self
    }

    /// Turns the failure of a preparatory request into that of the main one, which was not sent.
    pub(crate) fn before_sending(self) -> Self {
        match self {
            Self::Refused(error) => Self::never_sent(&error.message),
            Self::NoAnswer { cause, .. } => Self::NoAnswer {
                progress: Progress::NeverSent,
                cause,
            },
            Self::NotDone(_) => self,
            Self::NeverSent | Self::MaybeSent | Self::TooLarge(_) => Self::NeverSent,
        }
    }

    /// Whether the upstream surely did nothing.
    pub fn had_no_effect(&self) -> bool {
        match self {
            Self::NeverSent | Self::NotDone(_) | Self::Refused(_) => true,
            Self::NoAnswer { progress, .. } => *progress == Progress::NeverSent,
            Self::MaybeSent | Self::TooLarge(_) => false,
        }
    }

    /// Whether the upstream surely carried the request out.
    pub fn was_accepted(&self) -> bool {
        match self {
            Self::NoAnswer { progress, .. } => *progress == Progress::Accepted,
            Self::TooLarge(status) => status.is_success(),
            _ => false,
        }
    }

    /// Whether the request may have been sent, and nothing is known of its outcome.
    pub(crate) fn is_maybe_sent(&self) -> bool {
        match self {
            Self::MaybeSent => true,
            Self::NoAnswer { progress, .. } => *progress == Progress::MaybeSent,
            _ => false,
        }
    }

    /// The status of the upstream's refusal, if it refused.
    pub fn refusal_status(&self) -> Option<u16> {
        self.refusal().map(|(status, _)| status)
    }

    /// Whether the upstream refused for another reason than being busy, so that a retry soon
    /// will not help.
    pub fn is_permanent(&self) -> bool {
        self.refusal_status().is_some_and(|status| status != 429)
    }

    /// Whether the upstream has the table but its metadata file is gone, as after Spark's
    /// `DROP TABLE ... PURGE`.
    pub fn is_missing_file(&self) -> bool {
        self.refusal() == Some((404, "NotFoundException"))
    }

    /// Whether the upstream said that the table, view or namespace does not exist.
    ///
    /// Not every 404 does: a bare one may come from a proxy, and one for a missing file or
    /// warehouse says nothing of the table.
    pub fn is_absence(&self) -> bool {
        let Some((404, type_name)) = self.refusal() else {
            return false;
        };
        let folded = fold_error_type(type_name);
        let stem = folded
            .trim_end_matches("exception")
            .trim_end_matches("error");
        matches!(stem, "nosuchtable" | "nosuchview" | "nosuchnamespace")
    }

    /// The status and error type of the upstream's refusal.
    fn refusal(&self) -> Option<(u16, &str)> {
        let Self::Refused(error) = self else {
            return None;
        };
        match &error.kind {
            ErrorKind::Relayed { status, type_name } => Some((*status, type_name)),
            _ => None,
        }
    }

    /// What went wrong, for the log. It serves a request to another service than the upstream,
    /// whose error has a message and a blame of its own.
    pub fn into_cause(self) -> String {
        match self {
            Self::NoAnswer { cause, .. } => cause,
            Self::Refused(error) | Self::NotDone(error) => error.message,
            Self::TooLarge(_) => "the answer is too large".to_owned(),
            Self::NeverSent | Self::MaybeSent => "no answer came in time".to_owned(),
        }
    }

    /// Describes the failure for an operator's command, whose log is on the same terminal.
    pub fn into_report(self) -> anyhow::Error {
        match self {
            Self::Refused(error) | Self::NotDone(error) => anyhow!("{error}"),
            _ => anyhow!("it gave no answer; the log above has the cause"),
        }
    }
}

/// The answer to a failed read, or to a write whose failure [`Failure::had_no_effect`].
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let no_answer = || {
            ErrorKind::Unavailable.with(
                "icefront got no answer from the upstream catalog. Nothing was changed; try again later",
            )
        };
        match failure {
            Failure::Refused(error) | Failure::NotDone(error) => error,
            Failure::NeverSent => no_answer(),
            Failure::MaybeSent => no_answer().caused_by(Blame::Upstream, "no answer came in time"),
            Failure::NoAnswer { cause, .. } => no_answer().caused_by(Blame::Upstream, cause),
            Failure::TooLarge(_) => {
                let kind = ErrorKind::Relayed {
                    status: 502,
                    type_name: "ServiceFailureException".into(),
                };
                kind.with(
                    "The upstream catalog's answer is larger than icefront's limits.upstream_body",
                )
            }
        }
    }
}

/// An error type in lower case and without underscores. Catalogs spell these as Java's classes,
/// as Python's, or in snake case.
pub(crate) fn fold_error_type(type_name: &str) -> String {
    type_name.replace('_', "").to_ascii_lowercase()
}

fn nothing_changed(why: &str) -> Error {
    ErrorKind::Unavailable.with(format!("{why}. Nothing was changed"))
}

/// Counts a failure, and logs it.
fn record(progress: Progress, cause: &str) {
    static LAST_LOGGED_PERIOD: AtomicI64 = AtomicI64::new(0);

    let kind = match progress {
        Progress::NeverSent => "never_sent",
        Progress::MaybeSent | Progress::Accepted => "maybe_sent",
    };
    METRICS.upstream_failures.with_label_values(&[kind]).inc();

    let request_id = Trace::current_id();
    let is_background = request_id.is_empty();
    let period = Millis::now().0 / BACKGROUND_LOG_PERIOD;
    if is_background && LAST_LOGGED_PERIOD.swap(period, Ordering::Relaxed) == period {
        return;
    }
    tracing::warn!(request_id, kind, cause, "a request to the upstream failed");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_the_cause_out_of_its_message_and_blames_the_upstream() {
        let error = Error::from(Failure::maybe_sent("connection reset").before_sending());
        assert_eq!(error.blame(), Blame::Upstream);
        assert_eq!(error.cause().unwrap().to_string(), "connection reset");
        assert!(!error.message.contains("reset"));
    }

    #[test]
    fn only_a_404_that_names_a_table_view_or_namespace_is_an_absence() {
        for (status, type_name, is_absence) in [
            (404, "NoSuchTableException", true),
            (404, "NoSuchViewError", true),
            (404, "no_such_namespace", true),
            (404, "NotFoundException", false),
            (404, "NoSuchWarehouseException", false),
            (400, "NoSuchTableException", false),
        ] {
            let kind = ErrorKind::Relayed {
                status,
                type_name: type_name.into(),
            };
            let failure = Failure::Refused(kind.with(""));
            assert_eq!(failure.is_absence(), is_absence, "{status} {type_name}");
        }
    }
}
