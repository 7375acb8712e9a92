//! Decides from a reply's status whether the request succeeded, was refused, or may have taken
//! effect.

use http::StatusCode;
use icefront_core::error::ErrorKind;
use serde::Deserialize;

use crate::failure::{Failure, fold_error_type};
use crate::flavor;
use crate::http::Reply;

/// The most characters of the upstream's message that are passed on.
const MAX_MESSAGE: usize = 2000;

#[derive(Deserialize)]
struct ErrorResponse {
    error: ErrorModel,
}

/// An error as Iceberg's protocol describes it.
#[derive(Deserialize)]
struct ErrorModel {
    message: String,
    #[serde(rename = "type")]
    type_name: String,
}

impl ErrorModel {
    /// Parses an error's body. A body of another shape becomes the message.
    fn parse(body: &[u8]) -> Self {
        match serde_json::from_slice::<ErrorResponse>(body) {
            Ok(response) => response.error,
            Err(_) => Self {
                message: String::from_utf8_lossy(body).into_owned(),
                type_name: "UpstreamRefusal".into(),
            },
        }
    }
}

/// Whether a status is a 2xx, or the 304 that confirms a cached table.
pub(crate) fn is_success(status: StatusCode) -> bool {
    status.is_success() || status == StatusCode::NOT_MODIFIED
}

/// Returns a successful reply, and turns any other into a failure. `translate` makes the
/// upstream's words fit for the caller.
pub(crate) fn check(reply: Reply, translate: impl Fn(&str) -> String) -> Result<Reply, Failure> {
    let status = reply.status;
    if is_success(status) {
        return Ok(reply);
    }

    let ErrorModel { message, type_name } = ErrorModel::parse(&reply.body);
    if flavor::is_maintenance_error(&type_name) {
        return Err(Failure::declined_by_upstream(
            "The upstream catalog is in maintenance, and takes no changes",
        ));
    }
    let is_in_progress = fold_error_type(&type_name).contains("inprogress");
    if !status.is_client_error() || status == StatusCode::REQUEST_TIMEOUT || is_in_progress {
        let cause = format!("{status} {type_name}: {}", truncate(&message));
        return Err(Failure::maybe_sent(&cause));
    }

    let message = match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            "The request is over the upstream catalog's own size limit, not icefront's".to_owned()
        }
        StatusCode::FORBIDDEN => format!(
            "The upstream catalog forbids this to icefront: {}",
            truncate(&translate(&message))
        ),
        _ if message.is_empty() => format!("The upstream catalog answered {status}"),
        _ => truncate(&translate(&message)),
    };
    let kind = ErrorKind::Relayed {
        status: status.as_u16(),
        type_name: translate(&type_name).into(),
    };
    Err(Failure::Refused(kind.with(message)))
}

fn truncate(text: &str) -> String {
    text.chars().take(MAX_MESSAGE).collect()
}
