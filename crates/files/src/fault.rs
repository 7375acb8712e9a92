//! Why a table's file could not be used, and how messages name a file.

use std::fmt::Display;
use std::io;

use http::StatusCode;
use icefront_core::error::{Blame, Error, ErrorKind};

pub type Result<T> = std::result::Result<T, FileError>;

/// How much of a decoder's error a message shows. The error may quote the file.
const MAX_REASON_CHARS: usize = 300;

/// Why a file was not read, written or deleted.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FileError {
    /// The gateway has no access to this table's files.
    #[error("{0}")]
    Unreachable(String),
    /// The file is missing, corrupt, too large or outside the table's locations.
    #[error("{0}")]
    Invalid(String),
    /// The store does not take the gateway's request. That says nothing of the file.
    #[error("the store answers {status} for {name}")]
    Refused { status: StatusCode, name: String },
    /// The upstream's signer does not take the gateway's request. Lakekeeper's takes no listing.
    #[error("the upstream does not sign the request: {0}")]
    SignerRefused(String),
    /// Something failed, and another try may work. The error keeps the cause.
    #[error("{0}")]
    Transient(Error),
}

impl FileError {
    /// Whether the gateway could not ask for the file, which is no fault of whoever wrote it.
    pub fn is_outage(&self) -> bool {
        self.is_refusal() || matches!(self, Self::Transient(_))
    }

    /// Whether the store or the signer has turned the request down.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::SignerRefused(_))
    }

    /// A failure that may pass, and has no other error behind it.
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::Transient(ErrorKind::Unavailable.with(message))
    }

    /// A failure of the object store or the disk that may pass. `cause` is logged.
    pub(crate) fn storage(message: impl Into<String>, cause: String) -> Self {
        let error = ErrorKind::Unavailable.with(message);
        Self::Transient(error.caused_by(Blame::Storage, cause))
    }

    /// The Index, the upstream or a key service gave no usable answer.
    pub(crate) fn from_service(error: impl Into<Error>) -> Self {
        Self::Transient(error.into())
    }

    /// What an I/O error on a local file means.
    pub(crate) fn from_io(path: &str, error: &io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound {
            return Self::missing(path);
        }
        let name = quoted_name(path);
        Self::storage(format!("{name}: {error}"), error.to_string())
    }

    pub(crate) fn missing(path: &str) -> Self {
        Self::Invalid(format!("{} does not exist", quoted_name(path)))
    }

    pub(crate) fn unreadable(path: &str, reason: impl Display) -> Self {
        let reason: String = format!("{reason:#}")
            .chars()
            .take(MAX_REASON_CHARS)
            .collect();
        Self::Invalid(format!("{} cannot be read: {reason}", quoted_name(path)))
    }

    /// What an error in decoding a file means. One of the store or of a limit stays as it is, and
    /// any other is blamed on the file.
    pub(crate) fn from_decoding(path: &str, error: anyhow::Error) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| Self::unreadable(path, error))
    }
}

impl From<FileError> for Error {
    fn from(fault: FileError) -> Self {
        let message = format!("The table's files cannot be used: {fault}");
        let kind = match fault {
            FileError::Transient(error) => return error.reworded(ErrorKind::Unavailable, message),
            FileError::Refused { .. } | FileError::SignerRefused(_) => ErrorKind::Unavailable,
            FileError::Unreachable(_) | FileError::Invalid(_) => ErrorKind::Unprocessable,
        };
        kind.with(message)
            .caused_by(Blame::Storage, fault.to_string())
    }
}

/// A file's name as messages show it: quoted, without its folder, and cut short if it is long.
pub(crate) fn quoted_name(path: &str) -> String {
    const MAX_CHARS: usize = 120;
    let name = path.rsplit('/').next().unwrap_or(path);
    let name: String = name.chars().take(MAX_CHARS).collect();
    format!("{name:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disk_failure_keeps_its_cause_and_blames_storage() {
        let fault = FileError::from_io("/t/a.avro", &io::Error::other("bad sector"));
        let error = Error::from(fault);
        assert_eq!(error.kind, ErrorKind::Unavailable);
        assert_eq!(
            error.message,
            r#"The table's files cannot be used: "a.avro": bad sector"#
        );
        assert_eq!(error.blame(), Blame::Storage);
        assert_eq!(error.cause().unwrap().to_string(), "bad sector");
    }
}
