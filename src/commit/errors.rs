//! The errors that several stages of a commit share.
//!
//! The kind of an error decides what an engine does with its files. It keeps them after
//! `StateUnknown`, and may delete them after anything else.

use icefront_core::error::{Error, ErrorKind};

/// The refusal of a commit whose deadline passed before it was sent.
pub(super) fn too_late() -> Error {
    ErrorKind::Unavailable.with(
        "Earlier commits to the same table took too long. Nothing was changed; try again later",
    )
}

/// Turns the error of a write to the Index into a refusal. Even if the outcome of that write is
/// unknown, the commit itself was not sent.
pub(super) fn not_sent(error: Error) -> Error {
    match error.kind {
        ErrorKind::StateUnknown => error.reworded(
            ErrorKind::Unavailable,
            "icefront lost its Index. The commit was not sent",
        ),
        _ => error,
    }
}

/// The answer to a commit that may have landed, when `cause` kept icefront from finding out.
pub(super) fn state_unknown_after(cause: Error) -> Error {
    Error::state_unknown().caused_by(cause.blame(), cause)
}

/// A conflict as an upstream would answer it, after which an engine reloads and tries again.
pub(super) fn commit_conflict(message: impl Into<String>) -> Error {
    let kind = ErrorKind::Relayed {
        status: 409,
        type_name: "CommitFailedException".into(),
    };
    kind.with(message)
}

/// Whether an error is the upstream's conflict, or a [`commit_conflict`].
pub(super) fn is_conflict(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Relayed { status: 409, .. })
}
