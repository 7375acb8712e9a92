//! Checks of single values, which several sections share.

use anyhow::{Result, ensure};
use http::Uri;

/// Whether a text is a plain name such as `prod`: up to 32 of a-z, 0-9, `_` and `-`.
pub fn is_plain_name(text: &str) -> bool {
    (1..=32).contains(&text.len()) && is_lowercase_alphanumeric_or(text, b"_-")
}

/// Whether a text has only a-z, 0-9 and the bytes in `others`.
pub(super) fn is_lowercase_alphanumeric_or(text: &str, others: &[u8]) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || others.contains(&byte))
}

/// Checks that the setting called `name` is an HTTP or HTTPS URL without credentials.
pub(super) fn check_url(name: &str, url: &str) -> Result<()> {
    let is_valid = url.parse::<Uri>().is_ok_and(|uri| {
        let is_http = matches!(uri.scheme_str(), Some("http" | "https"));
        is_http
            && uri
                .authority()
                .is_some_and(|host| !host.as_str().contains('@'))
    });
    ensure!(
        is_valid,
        "`{name}` must be an http:// or https:// address, with no user or password in it"
    );
    Ok(())
}

/// Like [`check_url`], for a setting that may be unset.
pub(super) fn check_optional_url(name: &str, url: Option<&str>) -> Result<()> {
    url.map_or(Ok(()), |url| check_url(name, url))
}
