//! The explorer: the files in `ui/`, served as they are. It is a client of the admin API like any
//! other.

use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, LOCATION, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, StatusCode};
use icefront_core::error::ErrorKind;

use crate::http::response;
use crate::http::response::Response;

/// Settings to paste into each engine, which `dev` prints too.
///
/// Some of them avoid an engine's defaults. DuckDB would delete a commit's files on any failure,
/// even one that may have landed. PyIceberg's plain `credential` does not renew its token for
/// signed reads. Spark would purge a table itself, past the gateway's guards, so that an undrop
/// would find no files.
pub const ENGINE_SETTINGS: &str = include_str!("../../../ui/engines.txt");

/// The content security policy: nothing inline, nothing from another origin, and no markup made
/// from strings.
const SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../../ui/", $name)))),+] };
}

const FILES: &[(&str, &str)] = files![
    "api.js",
    "app.js",
    "audit.js",
    "branches.js",
    "changes.js",
    "connect.js",
    "contents.js",
    "dom.js",
    "engines.txt",
    "forms.js",
    "frame.js",
    "grants.js",
    "health.js",
    "history.js",
    "holders.js",
    "icon.svg",
    "jobs.js",
    "layers.js",
    "layout.css",
    "lineage.js",
    "live.js",
    "object.js",
    "operation.js",
    "paths.js",
    "people.js",
    "phone.css",
    "place.js",
    "pictures.css",
    "principal.js",
    "quality.js",
    "records.js",
    "resources.js",
    "restrictions.js",
    "rules.js",
    "sample.js",
    "search.js",
    "secrets.js",
    "session.js",
    "shares.js",
    "sign-in.js",
    "tables.js",
    "tags.js",
    "theme.css",
    "tree.js",
    "usage.js",
    "widgets.css",
    "widgets.js",
];

pub(super) fn page() -> Response {
    asset_response(
        "text/html; charset=utf-8",
        include_str!("../../../ui/index.html"),
    )
}

/// Serves one file of the explorer. `/ui/` redirects to `/ui`.
pub(super) fn file(name: &str) -> Response {
    // The page's links are relative, so that it works under a load balancer's prefix, and they
    // start from `/ui`.
    if name.is_empty() {
        let mut response = response::empty(StatusCode::PERMANENT_REDIRECT);
        response
            .headers_mut()
            .insert(LOCATION, HeaderValue::from_static("../ui"));
        return response;
    }
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return response::error(&ErrorKind::NotFound.with("The explorer has no such file"));
    };
    let content_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    asset_response(content_type, text)
}

fn asset_response(content_type: &'static str, text: &'static str) -> Response {
    let mut response = response::with_body(StatusCode::OK, content_type, text);
    let headers = [
        (CONTENT_SECURITY_POLICY, SECURITY_POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-cache"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
