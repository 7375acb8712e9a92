//! Reads the request headers that several routes need.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName};

/// Whether a request comes from Iceberg's Java client, which Spark, Flink and Trino all use.
pub(crate) fn is_java(headers: &HeaderMap) -> bool {
    static JAVA_ONLY_HEADER: HeaderName = HeaderName::from_static("x-client-git-commit-short");
    headers.contains_key(&JAVA_ONLY_HEADER)
}

/// Returns what follows `scheme` in the `Authorization` header.
pub(super) fn credentials<'h>(headers: &'h HeaderMap, scheme: &str) -> Option<&'h str> {
    let (given, rest) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| rest.trim())
}
