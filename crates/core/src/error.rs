//! The one error type: a text for the caller, with a cause and a blame for the log.

use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or a failure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// Safe to show to the caller.
    pub message: String,
    /// What went wrong underneath. It is for the log, and never reaches the caller.
    #[source]
    cause: Option<Arc<Cause>>,
}

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Blame {
    Caller,
    Gateway,
    Index,
    Upstream,
    /// The object store, or the service that gives out its keys.
    Storage,
    /// The identity provider that signs users in.
    Issuer,
}

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
struct Cause {
    blame: Blame,
    error: Box<dyn std::error::Error + Send + Sync>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    BadRequest,
    Unauthenticated,
    Forbidden,
    NoSuchWarehouse,
    NoSuchNamespace,
    NoSuchTable,
    NoSuchView,
    NotFound,
    MethodNotAllowed,
    Unsupported,
    RequestTimeout,
    AlreadyExists,
    NotEmpty,
    Conflict,
    /// What was asked for is no longer kept.
    Gone,
    TooLarge,
    HeadersTooLarge,
    Unprocessable,
    Overloaded,
    /// Nothing was done, and trying again later may work.
    Unavailable,
    /// Nothing was done, because the Index has no room for it.
    OutOfSpace,
    /// What was asked for is being made, and the caller is to ask again.
    NotReady,
    /// The change may or may not have been made. The one failure on which no engine deletes its files.
    StateUnknown,
    Internal,
    /// The upstream's own refusal.
    Relayed {
        status: u16,
        type_name: Box<str>,
    },
}

impl ErrorKind {
    pub fn with(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            message: message.into(),
            cause: None,
        }
    }
}

impl Error {
    /// Records what went wrong underneath, and whose fault that is. The cause is logged, so it must hold no secret.
    #[must_use]
    pub fn caused_by(
        mut self,
        blame: Blame,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.cause = Some(Arc::new(Cause {
            blame,
            error: cause.into(),
        }));
        self
    }

    /// The same failure in other words. It keeps its cause.
    #[must_use]
    pub fn reworded(self, kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            cause: self.cause,
        }
    }

    /// Whose fault it is. Without a cause, its kind says.
    pub fn blame(&self) -> Blame {
        match (&self.cause, &self.kind) {
            (Some(cause), _) => cause.blame,
            (None, ErrorKind::OutOfSpace) => Blame::Index,
            (None, ErrorKind::Relayed { status: 500.., .. } | ErrorKind::StateUnknown) => {
                Blame::Upstream
            }
            (
                None,
                ErrorKind::Internal
                | ErrorKind::Unavailable
                | ErrorKind::NotReady
                | ErrorKind::Overloaded,
            ) => Blame::Gateway,
            (None, _) => Blame::Caller,
        }
    }

    /// What went wrong underneath, if anything did.
    pub fn cause(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.cause.as_ref().map(|cause| &*cause.error)
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        ErrorKind::BadRequest.with(message)
    }

    /// The answer for a change that was sent upstream, when nothing shows what became of it.
    pub fn state_unknown() -> Self {
        ErrorKind::StateUnknown.with(
            "icefront cannot tell whether this change was made. Keep its files: the outcome will be in the ledger, \
             and a reload shows it once it is known",
        )
    }

    /// Whether it says that no namespace, table or view has the name that was asked for.
    pub fn is_missing_name(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::NoSuchNamespace | ErrorKind::NoSuchTable | ErrorKind::NoSuchView
        )
    }

    pub fn read_only() -> Self {
        Self::forbidden("This icefront was started read-only, and changes nothing")
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        ErrorKind::Forbidden.with(message)
    }
}
