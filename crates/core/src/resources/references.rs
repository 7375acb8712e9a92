//! Keeps secrets out of credentials and connections.
//!
//! No refusal here repeats what it was given, since that may be a secret.

use super::resource::Authority;
use crate::error::{Error, Result};

const MAX_BYTES: usize = 2048;

/// Parameters of an address whose values are usually secrets.
const SECRET_PARAMETERS: &[&str] = &["password=", "pwd=", "secret=", "token=", "key=", "sig="];

/// The stores that a reference to a secret may name. icefront itself reads only `config`. The
/// others are for whoever uses a connection.
const STORES: &[&str] = &[
    "config", "vault", "arn", "gcp", "azure", "k8s", "env", "file",
];

fn is_one_line(text: &str) -> bool {
    (1..=MAX_BYTES).contains(&text.len()) && !text.chars().any(char::is_control)
}

/// Checks that a credential has either a role or a reference to a secret, and returns that.
pub fn authority(role: Option<&str>, secret: Option<&str>) -> Result<Authority> {
    let is_word = |text: &str| is_one_line(text) && !text.contains(' ');
    let is_reference = |text: &str| {
        text.split_once(':')
            .is_some_and(|(store, name)| STORES.contains(&store) && !name.is_empty())
    };
    match (role, secret) {
        (Some(role), None) if is_word(role) && role.starts_with("arn:") => {
            Ok(Authority::Role(role.to_owned()))
        }
        (Some(_), None) => Err(Error::bad_request(
            "`role` is an ARN, such as arn:aws:iam::123456789012:role/lake",
        )),
        (None, Some(secret)) if is_word(secret) && is_reference(secret) => {
            Ok(Authority::Secret(secret.to_owned()))
        }
        (None, Some(_)) => Err(Error::bad_request(format!(
            "`secret` says where a secret is kept, and is never the secret. Write STORE:NAME, with one of these stores: {}",
            STORES.join(", ")
        ))),
        _ => Err(Error::bad_request(
            "Give exactly one of `role` and `secret`",
        )),
    }
}

/// Checks what a connection says of its source. It catches the usual ways to write a password, and
/// not every one.
pub fn check_source(system: &str, address: &str) -> Result<()> {
    if !is_one_line(system) || !is_one_line(address) {
        return Err(Error::bad_request(format!(
            "`system` and `address` are each one line of 1 to {MAX_BYTES} bytes"
        )));
    }
    let lower = address.to_ascii_lowercase().replace(' ', "");
    if SECRET_PARAMETERS.iter().any(|name| lower.contains(name)) {
        return Err(holds_a_secret());
    }
    refuse_password(address)
}

/// Refuses an address such as `user:password@host`, or Oracle's `thin:user/password@host`.
pub fn refuse_password(address: &str) -> Result<()> {
    let authority = match address.split_once("://") {
        Some((_, rest)) => rest
            .split_once('/')
            .map_or(rest, |(authority, _)| authority),
        None => address,
    };
    match authority.rsplit_once('@') {
        Some((user, _)) if user.contains(':') && !user.ends_with(':') => Err(holds_a_secret()),
        _ => Ok(()),
    }
}

fn holds_a_secret() -> Error {
    Error::bad_request("The address seems to hold a secret. Take it out, and name a `credential`")
}
