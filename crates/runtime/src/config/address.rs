//! Parses a webhook's URL strictly, so that comparing it with `webhooks.allow` shows where a
//! request really goes.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

const MAX_BYTES: usize = 2048;

/// Whether a request to this host, with or without a port, stays on the machine that sends it.
pub fn is_loopback(authority: &str) -> bool {
    let Ok(authority) = authority.parse::<http::uri::Authority>() else {
        return false;
    };
    let host = authority.host().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}

/// An HTTP or HTTPS URL with no credentials, and no `.` or `..` in its path.
pub struct Address {
    /// The scheme, the host in lower case, and the port unless it is the scheme's own.
    origin: String,
    path: String,
    query: Option<String>,
}

impl Address {
    /// Whether this has the origin of `allowed`, and its path or one below that.
    pub(super) fn is_under(&self, allowed: &Self) -> bool {
        let rest = self.path.strip_prefix(allowed.path.trim_end_matches('/'));
        self.origin == allowed.origin
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Whether this can be listed in `webhooks.allow`, where a `*` or a query would not mean what
    /// it seems to.
    pub(super) fn is_prefix(&self) -> bool {
        self.query.is_none() && !self.origin.contains('*') && !self.path.contains('*')
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const NOT_HTTP: &str = "it must be an http:// or https:// address";
        if text.len() > MAX_BYTES {
            return Err("it is over 2048 bytes");
        }
        let uri: http::Uri = text.parse().map_err(|_| NOT_HTTP)?;
        let (scheme, default_port) = match uri.scheme_str() {
            Some("http") => ("http", ":80"),
            Some("https") => ("https", ":443"),
            _ => return Err(NOT_HTTP),
        };
        let authority = uri
            .authority()
            .ok_or(NOT_HTTP)?
            .as_str()
            .to_ascii_lowercase();
        if authority.contains('@') {
            return Err("it must have no user or password in it");
        }
        if has_dot_segment(uri.path()) {
            return Err("its path must have no `.` or `..` in it");
        }

        let host = authority.strip_suffix(default_port).unwrap_or(&authority);
        Ok(Self {
            origin: format!("{scheme}://{host}"),
            path: uri.path().to_owned(),
            query: uri.query().map(str::to_owned),
        })
    }
}

/// Whether any receiver could find a `.` or `..` segment in a path. Before it follows those, it may
/// decode the path, take `\` for `/`, and drop what follows a `;`.
fn has_dot_segment(path: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    decoded
        .split(['/', '\\', ';'])
        .any(|segment| matches!(segment, "." | ".."))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.path)?;
        if let Some(query) = &self.query {
            write!(f, "?{query}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_under_another_only_by_origin_and_whole_segments() {
        let allowed = "https://hooks.test/team/".parse().unwrap();
        let is_under = |text: &str| {
            text.parse::<Address>()
                .is_ok_and(|address| address.is_under(&allowed))
        };
        for good in [
            "https://hooks.test/team",
            "HTTPS://Hooks.test:443/team/a?b=/../c",
        ] {
            assert!(is_under(good), "{good}");
        }
        for bad in [
            "http://hooks.test/team/a",
            "https://hooks.test:8443/team/a",
            "https://hooks.test.other.test/team/a",
            "https://hooks.test@other.test/team/a",
            "https://hooks.test/teams",
            "https://hooks.test?/team/",
            "https://hooks.test/team/../admin",
            "https://hooks.test/team/%2E%2e/admin",
            "https://hooks.test/team/..;/admin",
        ] {
            assert!(!is_under(bad), "{bad}");
        }
    }
}
