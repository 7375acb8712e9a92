//! The `Server-Timing` header, which tells a caller where its request's time went.

use std::io::Write;
use std::time::Duration;

use http::{HeaderName, HeaderValue, StatusCode};
use icefront_runtime::telemetry::{Timing, Trace, Wait};

use crate::http::response::Response;

const SERVER_TIMING: HeaderName = HeaderName::from_static("server-timing");

/// Room for eight parts, each with a separator, a name, `;dur=` and the longest of times.
const MAX_LENGTH: usize = 8 * (2 + 8 + 5 + 21);

/// Adds the header, unless the caller is unknown or was refused.
///
/// The time of a refusal could tell a hidden object from a missing one, or a wrong secret from a
/// wrong name. So could the header's absence, which is why only the status decides.
pub(super) fn add(response: &mut Response, trace: &Trace, timing: &Timing) {
    let status = response.status();
    let is_refusal = status.is_client_error() && status != StatusCode::CONFLICT;
    if is_refusal || trace.caller().is_none() {
        return;
    }

    let parts = [
        ("total", timing.total()),
        ("icefront", timing.own()),
        ("index", timing.waited(Wait::Index)),
        ("upstream", timing.waited(Wait::Upstream)),
        ("store", timing.waited(Wait::Store)),
        ("issuer", timing.waited(Wait::Issuer)),
        ("replicas", timing.waited(Wait::Replicas)),
        ("client", timing.waited(Wait::Client)),
    ];
    if let Some(value) = format(&parts) {
        response.headers_mut().insert(SERVER_TIMING, value);
    }
}

/// Lists the parts that took a microsecond or more, in milliseconds. Every load comes here, so this
/// does without `format!`, and allocates only the value.
fn format(parts: &[(&str, Duration); 8]) -> Option<HeaderValue> {
    let mut buffer = [0; MAX_LENGTH];
    let mut rest = &mut buffer[..];
    let mut separator = "";
    for (name, time) in parts {
        let micros = u64::try_from(time.as_micros()).ok()?;
        if micros == 0 {
            continue;
        }
        for text in [separator, name, ";dur="] {
            rest.write_all(text.as_bytes()).ok()?;
        }
        rest.write_all(as_millis(micros, &mut [0; 21])).ok()?;
        separator = ", ";
    }
    let length = MAX_LENGTH - rest.len();
    HeaderValue::from_bytes(&buffer[..length]).ok()
}

/// Writes microseconds as milliseconds with three decimals, at the end of `buffer`.
fn as_millis(mut micros: u64, buffer: &mut [u8; 21]) -> &[u8] {
    let point = buffer.len() - 4;
    let mut start = buffer.len();
    while micros > 0 || start >= point {
        start -= 1;
        if start == point {
            buffer[start] = b'.';
        } else {
            buffer[start] = b'0' + (micros % 10) as u8;
            micros /= 10;
        }
    }
    &buffer[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_in_milliseconds_and_empty_ones_are_left_out() {
        let mut parts = [("idle", Duration::from_nanos(999)); 8];
        parts[1] = ("a", Duration::from_nanos(12_999));
        parts[2] = ("b", Duration::from_millis(1));
        parts[7] = ("c", Duration::from_micros(25_000_100));
        assert_eq!(
            format(&parts).unwrap(),
            "a;dur=0.012, b;dur=1.000, c;dur=25000.100"
        );
    }

    #[test]
    fn the_longest_names_and_times_fit() {
        let value = format(&[("icefront", Duration::from_micros(u64::MAX)); 8]).unwrap();
        assert_eq!(value, ["icefront;dur=18446744073709551.615"; 8].join(", "));
    }
}
