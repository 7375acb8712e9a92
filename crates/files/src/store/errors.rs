//! Why a request to a store failed, and what that means for the file that it was about.

use std::error::Error as StdError;

use http::StatusCode;
use icefront_core::error::{Blame, ErrorKind};
use icefront_upstream::Failure;
use object_store::RetryError;
use object_store::client::{HttpError, HttpErrorKind};

use super::allowance::Allowance;
use crate::fault::{FileError, quoted_name};

/// Why a request brought no answer that `object_store` can use.
#[derive(Debug, thiserror::Error)]
pub(super) enum SendError {
    #[error("a request cannot be signed: {0}")]
    NotSigned(String),
    #[error("{0}")]
    SignerRefused(String),
    #[error("{0}")]
    NoAnswer(String),
    #[error("the answer is too large")]
    TooLarge,
    #[error("the store answers {0}")]
    Redirected(StatusCode),
    #[error("the store's listing cannot be read: {0}")]
    BadListing(String),
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::TooLarge(status) if status.is_success() => Self::TooLarge,
            failure => Self::NoAnswer(format!("a request to the store failed: {failure:?}")),
        }
    }
}

impl From<SendError> for HttpError {
    fn from(error: SendError) -> Self {
        // `object_store` tries again after an error of the first kind.
        let kind = match error {
            SendError::NotSigned(_) | SendError::NoAnswer(_) => HttpErrorKind::Request,
            _ => HttpErrorKind::Unknown,
        };
        Self::new(kind, error)
    }
}

/// What an error of `object_store` means for the file at `path`.
///
/// The text of a store's answer stays out of it, since that can quote a key id or a signature.
pub(super) fn to_fault(error: &object_store::Error, path: &str, limits: &Allowance) -> FileError {
    let name = quoted_name(path);
    let first: &(dyn StdError + 'static) = error;
    for cause in std::iter::successors(Some(first), |&cause| cause.source()) {
        if let Some(status) = cause.downcast_ref().and_then(RetryError::status) {
            return from_status(status, path);
        }
        if let Some(error) = cause.downcast_ref::<std::io::Error>() {
            return FileError::from_io(path, error);
        }
        match cause.downcast_ref::<SendError>() {
            Some(SendError::TooLarge) => return limits.too_large(path),
            Some(SendError::Redirected(status)) => return from_status(*status, path),
            Some(error @ SendError::BadListing(_)) => return FileError::Invalid(error.to_string()),
            Some(SendError::NoAnswer(cause)) => {
                return FileError::storage("the store does not answer", cause.clone());
            }
            Some(SendError::SignerRefused(why)) => return FileError::SignerRefused(why.clone()),
            Some(error @ SendError::NotSigned(cause)) => {
                let error = ErrorKind::Unavailable.with(error.to_string());
                return FileError::Transient(error.caused_by(Blame::Upstream, cause.clone()));
            }
            None => {}
        }
    }
    match error {
        object_store::Error::NotFound { .. } => FileError::missing(path),
        _ => FileError::storage(
            format!("the store's answer for {name} cannot be read"),
            error.to_string(),
        ),
    }
}

fn from_status(status: StatusCode, path: &str) -> FileError {
    let name = quoted_name(path);
    match status {
        StatusCode::NOT_FOUND => FileError::missing(path),
        StatusCode::RANGE_NOT_SATISFIABLE => FileError::unreadable(path, "it ends too soon"),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => busy(status, &name),
        _ if status.is_redirection() || status.is_client_error() => {
            FileError::Refused { status, name }
        }
        _ => busy(status, &name),
    }
}

fn busy(status: StatusCode, name: &str) -> FileError {
    FileError::storage(
        format!("the store answers {status} for {name}"),
        format!("the store answered {status}"),
    )
}
