//! Why a table's file could not be used, and how messages name a file.

use std::io;

use icefront_core::error::{Blame, Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, FileError>;

/// Why a file was not read, written or deleted.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FileError {
    /// The gateway has no access to this table's files.
    #[error("{0}")]
    Unreachable(String),
    /// The file is missing, corrupt, too large or outside the table's locations.
    #[error("{0}")]
    Invalid(String),
    /// Something failed, and another try may work. The error keeps the cause.
    #[error("{0}")]
    Transient(Error),
}

impl FileError {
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
        let name = quoted_name(path);
        match error.kind() {
            io::ErrorKind::NotFound => Self::Invalid(format!("{name} does not exist")),
            io::ErrorKind::UnexpectedEof => Self::wrong_length(path),
            _ => Self::storage(format!("{name}: {error}"), error.to_string()),
        }
    }

    pub(crate) fn wrong_length(path: &str) -> Self {
        let name = quoted_name(path);
        Self::Invalid(format!("{name} is not as long as its manifest says"))
    }

    pub(crate) fn unreadable(path: &str, reason: &str) -> Self {
        Self::Invalid(format!("{} cannot be read: {reason}", quoted_name(path)))
    }
}

impl From<FileError> for Error {
    fn from(fault: FileError) -> Self {
        let message = format!("The table's files cannot be used: {fault}");
        match fault {
            FileError::Transient(error) => error.reworded(ErrorKind::Unavailable, message),
            FileError::Unreachable(why) | FileError::Invalid(why) => ErrorKind::Unprocessable
                .with(message)
                .caused_by(Blame::Storage, why),
        }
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
