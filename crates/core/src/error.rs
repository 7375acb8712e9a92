//! The one error type: a refusal or a failure, with a text for the caller.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or a failure, with a text that is safe to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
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
        Error { kind: self, message: message.into() }
    }
}

impl Error {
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
        matches!(self.kind, ErrorKind::NoSuchNamespace | ErrorKind::NoSuchTable | ErrorKind::NoSuchView)
    }

    pub fn read_only() -> Self {
        Self::forbidden("This icefront was started read-only, and changes nothing")
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        ErrorKind::Forbidden.with(message)
    }
}
