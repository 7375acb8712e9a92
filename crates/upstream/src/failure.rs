//! What it means when the upstream does not say yes, in words that show no physical name.

use std::sync::atomic::{AtomicI64, Ordering};

use http::StatusCode;
use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind};
use icefront_core::protocol::path::SEPARATOR;
use icefront_core::time::Millis;
use icefront_runtime::telemetry::{METRICS, Trace};
use serde::Deserialize;

use crate::http::Reply;
use crate::warehouse::Warehouse;

/// Whether a request that failed may have taken effect. Causes go to the log as they arise.
#[derive(Debug)]
pub enum Failure {
    NeverSent,
    /// Nothing was done, for a reason that the caller may know, and that is not about its request.
    NotDone(Error),
    MaybeSent,
    /// The upstream said yes, and the rest of its answer was lost.
    AnswerLost,
    /// The answer, with this status, was longer than `limits.upstream_body`.
    TooLarge(StatusCode),
    Refused(Error),
}

/// What the upstream said about a table. A time-out is not an absence.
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
    pub fn never_sent(cause: &str) -> Self {
        log("never_sent", cause);
        Self::NeverSent
    }

    pub(super) fn no_login(cause: &str) -> Self {
        Self::not_done(&format!(
            "icefront cannot log in to the upstream catalog: {cause}"
        ))
    }

    pub(super) fn not_done(why: &str) -> Self {
        log("never_sent", why);
        Self::NotDone(ErrorKind::Unavailable.with(format!("{why}. Nothing was changed")))
    }

    /// Adds to the message of an absence.
    pub(super) fn hinting(mut self, hint: Option<&str>) -> Self {
        if let (true, Self::Refused(error), Some(hint)) = (self.is_absence(), &mut self, hint) {
            error.message = format!("{}. {hint}", error.message.trim_end_matches('.'));
        }
        self
    }

    pub fn maybe_sent(cause: &str) -> Self {
        log("maybe_sent", cause);
        Self::MaybeSent
    }

    /// The gateway could not read the upstream's answer. That is not the caller's bad request.
    pub fn unreadable(error: &Error) -> Self {
        Self::maybe_sent(&error.message)
    }

    pub(super) fn cut(status: StatusCode, cause: &str) -> Self {
        log("maybe_sent", cause);
        if status.is_success() {
            Self::AnswerLost
        } else {
            Self::MaybeSent
        }
    }

    /// For a step on the way to a request: however it failed, the request itself was not sent.
    pub(super) fn before_sending(self) -> Self {
        match self {
            Self::Refused(error) => Self::never_sent(&error.message),
            Self::NotDone(_) => self,
            _ => Self::NeverSent,
        }
    }

    /// Whether the upstream surely did nothing.
    pub fn is_sure(&self) -> bool {
        matches!(self, Self::NeverSent | Self::NotDone(_) | Self::Refused(_))
    }

    /// Whether the upstream surely did it.
    pub fn is_acceptance(&self) -> bool {
        matches!(self, Self::AnswerLost)
            || matches!(self, Self::TooLarge(status) if status.is_success())
    }

    pub fn refused_with(&self) -> Option<u16> {
        match self {
            Self::Refused(Error {
                kind: ErrorKind::Relayed { status, .. },
                ..
            }) => Some(*status),
            _ => None,
        }
    }

    /// Whether the upstream refused for another reason than being busy, so that asking again soon will not help.
    pub fn is_lasting(&self) -> bool {
        self.refused_with().is_some_and(|status| status != 429)
    }

    /// Whether the upstream has the table, and its metadata file is gone, as after Spark's `DROP TABLE ... PURGE`.
    pub fn is_missing_file(&self) -> bool {
        matches!(self, Self::Refused(Error { kind: ErrorKind::Relayed { status: 404, type_name }, .. }) if &**type_name == "NotFoundException")
    }

    /// A bare 404 may come from a proxy, and one for a missing file or warehouse says nothing of the table.
    pub fn is_absence(&self) -> bool {
        let Self::Refused(Error {
            kind:
                ErrorKind::Relayed {
                    status: 404,
                    type_name,
                },
            ..
        }) = self
        else {
            return false;
        };
        // Catalogs spell these as Java's classes, as Python's, or in snake case.
        let spelling = type_name.replace('_', "").to_ascii_lowercase();
        ["nosuchtable", "nosuchview", "nosuchnamespace"].contains(
            &spelling
                .trim_end_matches("exception")
                .trim_end_matches("error"),
        )
    }
}

/// As the answer to a read, or to a write that [`Failure::is_sure`].
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) | Failure::NotDone(refusal) => refusal,
            Failure::TooLarge(_) => {
                ErrorKind::Relayed { status: 502, type_name: "ServiceFailureException".into() }
                    .with("The upstream catalog's answer is larger than icefront's limits.upstream_body")
            }
            _ => ErrorKind::Unavailable.with(
                "icefront got no answer from the upstream catalog. Nothing was changed; try again later",
            ),
        }
    }
}

fn log(kind: &str, cause: &str) {
    static LAST_PERIOD: AtomicI64 = AtomicI64::new(0);
    METRICS.upstream_failures.with_label_values(&[kind]).inc();
    let request_id = Trace::current_id();
    let period = Millis::now().0 / 5000;
    // The reconciler and the fleet tools ask about every table, and one line in five seconds tells of an outage.
    if !request_id.is_empty() || LAST_PERIOD.swap(period, Ordering::Relaxed) != period {
        tracing::warn!(request_id, kind, cause, "a request to the upstream failed");
    }
}

#[derive(Deserialize)]
struct ErrorBody {
    error: Described,
}

#[derive(Deserialize)]
struct Described {
    message: String,
    #[serde(rename = "type")]
    type_name: String,
}

/// Sorts a reply into success, refusal, and what may have taken effect. `logical` turns the upstream's words into the caller's.
pub(super) fn sort(reply: Reply, logical: impl Fn(&str) -> String) -> Result<Reply, Failure> {
    const MAX_CHARACTERS: usize = 2000;
    let status = reply.status;
    if status.is_success() || status == StatusCode::NOT_MODIFIED {
        return Ok(reply);
    }
    let Described { message, type_name } = serde_json::from_slice(&reply.body).map_or_else(
        |_| Described {
            message: String::from_utf8_lossy(&reply.body).into_owned(),
            type_name: "UpstreamRefusal".into(),
        },
        |body: ErrorBody| body.error,
    );
    let shortened = |text: &str| text.chars().take(MAX_CHARACTERS).collect::<String>();
    if crate::flavor::is_early_refusal(&type_name) {
        return Err(Failure::not_done(
            "The upstream catalog is in maintenance, and takes no changes",
        ));
    }
    let in_progress = type_name
        .to_ascii_lowercase()
        .replace('_', "")
        .contains("inprogress");
    if !status.is_client_error() || status == StatusCode::REQUEST_TIMEOUT || in_progress {
        return Err(Failure::maybe_sent(&format!(
            "{status} {type_name}: {}",
            shortened(&message)
        )));
    }
    let message = match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            "The request is over the upstream catalog's own size limit, not icefront's".to_owned()
        }
        StatusCode::FORBIDDEN => {
            format!(
                "The upstream catalog forbids this to icefront: {}",
                shortened(&logical(&message))
            )
        }
        _ if message.is_empty() => format!("The upstream catalog answered {status}"),
        _ => shortened(&logical(&message)),
    };
    let type_name = logical(&type_name).into();
    Err(Failure::Refused(
        ErrorKind::Relayed {
            status: status.as_u16(),
            type_name,
        }
        .with(message),
    ))
}

/// Replaces physical names with logical ones, everywhere but in the addresses of files.
pub(super) fn in_logical_names(text: &str, warehouse: &Warehouse, permits: &[&Permit]) -> String {
    let mut names: Vec<(String, String)> = Vec::new();
    for permit in permits {
        let dataset = permit.dataset();
        let label = permit.label();
        let namespace = dataset.upstream_namespace().replace(SEPARATOR, ".");
        let name = dataset.upstream_name();
        let schema = label
            .strip_suffix(dataset.name.as_str())
            .unwrap_or_default()
            .trim_end_matches('.');
        names.push((format!("{namespace}.{name}"), label.clone()));
        names.push((name.replace('_', "%5F"), dataset.name.to_string()));
        names.push((name.into_owned(), dataset.name.to_string()));
        names.push((namespace, schema.to_owned()));
        for physical in [
            permit.warehouse(),
            &permit.warehouse().replace('_', "%5F"),
            &warehouse.prefix,
        ] {
            names.push((physical.to_owned(), permit.workspace_name().to_owned()));
        }
    }
    let is_file = |word: &str| {
        let word = word.trim_start_matches(['"', '\'', '`', '(', '[']);
        let owned = |at| permits.iter().any(|permit| permit.dataset().owns(&at));
        !word.starts_with("http")
            && (word.contains(":/")
                || icefront_core::catalog::Location::parse(word).is_ok_and(owned))
    };
    text.split_inclusive(' ')
        .map(|word| {
            if is_file(word) {
                word.to_owned()
            } else {
                replace_words(word, &names)
            }
        })
        .collect()
}

/// One pass, so that a logical name which looks like a physical one is not replaced in its turn.
fn replace_words(text: &str, names: &[(String, String)]) -> String {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut output = String::new();
    let mut rest = text;
    let mut at_boundary = true;
    while let Some(first) = rest.chars().next() {
        let stands_here = |physical: &str| {
            let is_unmistakable = physical.len() >= 32;
            !physical.is_empty()
                && rest
                    .get(..physical.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(physical))
                && (is_unmistakable
                    || (at_boundary && !rest[physical.len()..].starts_with(in_word)))
        };
        if let Some((physical, logical)) = names.iter().find(|(physical, _)| stands_here(physical))
        {
            output.push_str(logical);
            rest = &rest[physical.len()..];
        } else {
            output.push(first);
            rest = &rest[first.len_utf8()..];
            at_boundary = !in_word(first);
        }
    }
    output
}
