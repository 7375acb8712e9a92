//! The catalog's errors, with the statuses and types that Apache's REST server gives them.

use std::fmt::Display;

use http::StatusCode;

use crate::names::{Kind, Name};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("The bearer token is missing or wrong")]
    Unauthorized,
    #[error("{0}")]
    NotFound(String),
    #[error("Invalid warehouse name: {0:?}")]
    NoSuchWarehouse(String),
    #[error("Namespace does not exist: {0}")]
    NoSuchNamespace(String),
    #[error("{0:?} does not exist: {1}")]
    NoSuch(Kind, Name),
    #[error("{0}")]
    AlreadyExists(String),
    #[error("{0}")]
    CommitFailed(String),
    #[error("The catalog is stopping")]
    Closed,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub fn invalid(reason: impl Display) -> Self {
        Self::Invalid(reason.to_string())
    }

    /// A commit's requirement does not hold.
    pub fn requirement_failed(reason: impl Display) -> Self {
        Self::CommitFailed(format!("Requirement failed: {reason}"))
    }

    /// The HTTP status, and the `type` of the error in the body.
    pub fn status_and_type(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, "BadRequestException"),
            Self::Unauthorized => (StatusCode::UNAUTHORIZED, "NotAuthorizedException"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "NotFoundException"),
            Self::NoSuchWarehouse(_) => (StatusCode::NOT_FOUND, "NoSuchWarehouseException"),
            Self::NoSuchNamespace(_) => (StatusCode::NOT_FOUND, "NoSuchNamespaceException"),
            Self::NoSuch(Kind::Table, _) => (StatusCode::NOT_FOUND, "NoSuchTableException"),
            Self::NoSuch(Kind::View, _) => (StatusCode::NOT_FOUND, "NoSuchViewException"),
            Self::AlreadyExists(_) => (StatusCode::CONFLICT, "AlreadyExistsException"),
            Self::CommitFailed(_) => (StatusCode::CONFLICT, "CommitFailedException"),
            Self::Closed => (
                StatusCode::SERVICE_UNAVAILABLE,
                "ServiceUnavailableException",
            ),
            Self::Io(_) => (StatusCode::INTERNAL_SERVER_ERROR, "RuntimeIOException"),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<iceberg::Error> for Error {
    fn from(error: iceberg::Error) -> Self {
        Self::invalid(error.message())
    }
}
