//! The address by which a client reached the gateway, from which those that it is told to send its token to are made.

use http::HeaderName;
use http::header::FORWARDED;
use icefront_runtime::config;

use crate::authorize::Call;

static FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// What a request says of the way by which it came.
#[derive(Clone, Copy)]
pub struct Origin<'c> {
    pub host: &'c str,
    /// Whether a proxy says that the client used TLS. No header is believed when it says the opposite.
    pub came_by_tls: bool,
}

impl<'c> Origin<'c> {
    pub fn of(call: &'c Call) -> Self {
        // The first item of each list is that of the proxy which the client spoke to.
        let first = |name: &HeaderName| call.headers.get(name)?.to_str().ok()?.split(',').next();
        let is_https = |scheme: &str| {
            scheme
                .trim()
                .trim_matches('"')
                .eq_ignore_ascii_case("https")
        };
        let says_https = |pair: &str| {
            pair.split_once('=').is_some_and(|(key, value)| {
                key.trim().eq_ignore_ascii_case("proto") && is_https(value)
            })
        };
        let came_by_tls = first(&FORWARDED_PROTO).is_some_and(is_https)
            || first(&FORWARDED).is_some_and(|pairs| pairs.split(';').any(says_https));
        Self {
            host: call.host(),
            came_by_tls,
        }
    }

    pub fn base_url(self, server: &config::Server) -> String {
        if self.came_by_tls && server.public_url.is_none() {
            format!("https://{}", self.host)
        } else {
            server.base_url(self.host)
        }
    }
}
