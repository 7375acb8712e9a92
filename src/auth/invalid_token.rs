//! The errors for a token that is not accepted.

use icefront_core::error::{Error, ErrorKind};
use jsonwebtoken::errors::{Error as JwtError, ErrorKind as JwtErrorKind};

/// Refuses a token for this reason.
pub(super) fn invalid_token(why: impl std::fmt::Display) -> Error {
    ErrorKind::Unauthenticated.with(format!("The token is not valid: {why}"))
}

/// Refuses a token that could not be decoded or validated.
pub(super) fn invalid_jwt(error: &JwtError) -> Error {
    match error.kind() {
        JwtErrorKind::ExpiredSignature => invalid_token("it has expired"),
        JwtErrorKind::ImmatureSignature => invalid_token("its time has not come"),
        JwtErrorKind::InvalidAudience => invalid_token("it is for another audience"),
        JwtErrorKind::InvalidAlgorithm => invalid_token("its algorithm is not allowed"),
        JwtErrorKind::InvalidSignature => invalid_token("its signature is wrong"),
        JwtErrorKind::MissingRequiredClaim(claim) => {
            invalid_token(format_args!("it has no `{claim}`"))
        }
        _ => invalid_token("it is malformed"),
    }
}
