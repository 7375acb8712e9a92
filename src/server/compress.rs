//! gzip for clients that ask. An answer with an ETag is compressed once.

use std::io::Write;

use bytes::{Buf, Bytes};
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, ETAG, VARY};
use http::{HeaderMap, HeaderValue};

use crate::api::Response;
use crate::config;

/// Below this an answer fits in a packet as it is.
const WORTH_IT: usize = 1400;
/// From this size on, the work would hold up a worker's other requests.
const OFF_THE_WORKER: usize = 64 << 10;

pub fn is_accepted(headers: &HeaderMap) -> bool {
    let mut offers = headers
        .get_all(ACCEPT_ENCODING)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    offers.any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let declined =
            weight.trim().strip_prefix("q=").is_some_and(|q| q.parse::<f32>().is_ok_and(|q| q <= 0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !declined
    })
}

/// An ETag covers the caller's storage settings too, so equal ETags mean equal answers.
pub struct Compressor(moka::sync::Cache<HeaderValue, Bytes>);

impl Compressor {
    pub fn new(settings: &config::Cache) -> Self {
        let weigh = |_: &HeaderValue, copy: &Bytes| u32::try_from(copy.len() + 300).unwrap_or(u32::MAX);
        Self(
            moka::sync::Cache::builder()
                .weigher(weigh)
                .max_capacity(settings.for_compressed_copies())
                .build(),
        )
    }

    pub async fn apply(&self, response: &mut Response) {
        let size = response.body().remaining();
        if size < WORTH_IT {
            return;
        }
        let etag = response.headers().get(ETAG).cloned();
        let compressed = if let Some(known) = etag.as_ref().and_then(|etag| self.0.get(etag)) {
            known
        } else {
            let parts = [response.body().first_ref().clone(), response.body().last_ref().clone()];
            let made = if size < OFF_THE_WORKER {
                gzip(&parts)
            } else {
                tokio::task::spawn_blocking(move || gzip(&parts)).await.ok().flatten()
            };
            let Some(made) = made else { return };
            if let Some(etag) = etag {
                self.0.insert(etag, made.clone());
            }
            made
        };
        *response.body_mut() = compressed.chain(Bytes::new());
        response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        response.headers_mut().insert(VARY, HeaderValue::from_static("accept-encoding"));
    }
}

fn gzip(parts: &[Bytes]) -> Option<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    parts.iter().try_for_each(|part| encoder.write_all(part)).ok()?;
    encoder.finish().ok().map(|bytes| bytes.into_boxed_slice().into())
}
