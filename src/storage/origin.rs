//! The address by which a client reached the gateway. The addresses that the client is told to send
//! its token to are made from it.

use http::HeaderName;
use http::header::FORWARDED;
use icefront_core::mounts::At;
use icefront_runtime::config;

use crate::authorize::Call;

static FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// What a request says about how it reached the gateway.
#[derive(Clone, Copy)]
pub struct Origin<'c> {
    pub host: &'c str,
    /// Whether a proxy says that the client used TLS. A header that says it did not is ignored.
    pub came_by_tls: bool,
    /// The time or the branch of its mount, through which it also signs and refreshes.
    pub at: Option<At>,
}

impl<'c> Origin<'c> {
    pub fn of(call: &'c Call) -> Self {
        // The first item of each list is from the proxy that the client spoke to.
        let first_item = |name: &HeaderName| {
            let list = call.headers.get(name)?.to_str().ok()?;
            list.split(',').next()
        };
        let came_by_tls = first_item(&FORWARDED_PROTO).is_some_and(is_https)
            || first_item(&FORWARDED).is_some_and(has_https_proto);
        Self {
            host: call.host(),
            came_by_tls,
            at: call.at,
        }
    }

    /// The gateway's URL for this client. `server.public_url` outranks what the request says.
    pub fn base_url(self, server: &config::Server) -> String {
        if self.came_by_tls && server.public_url.is_none() {
            format!("https://{}", self.host)
        } else {
            server.base_url(self.host)
        }
    }
}

fn is_https(scheme: &str) -> bool {
    let scheme = scheme.trim().trim_matches('"');
    scheme.eq_ignore_ascii_case("https")
}

/// Whether an item of `Forwarded`, such as `for=10.0.0.1;proto=https`, says that TLS was used.
fn has_https_proto(item: &str) -> bool {
    item.split(';')
        .filter_map(|pair| pair.split_once('='))
        .any(|(key, value)| key.trim().eq_ignore_ascii_case("proto") && is_https(value))
}
