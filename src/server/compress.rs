//! Compresses responses with gzip for clients that accept it. A response with an ETag is compressed
//! only once.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, ETAG, VARY};
use http::{HeaderMap, HeaderValue};
use icefront_runtime::concurrency::{Cache, blocking_if_large, cache};
use icefront_runtime::config;
use tokio::sync::Semaphore;

use crate::http::response::{Body, Pages, Response};

/// A smaller response is not compressed, since it fits in one packet as it is.
const MIN_SIZE: usize = 1400;
/// From this size on, only as many are compressed at a time as there are cores.
const LARGE_SIZE: usize = 1 << 20;

/// Whether `Accept-Encoding` offers gzip.
pub fn is_accepted(headers: &HeaderMap) -> bool {
    let mut offers = headers
        .get_all(ACCEPT_ENCODING)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    offers.any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let declined = weight
            .trim()
            .strip_prefix("q=")
            .is_some_and(|q| q.parse::<f32>().is_ok_and(|q| q <= 0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !declined
    })
}

/// Compresses responses, and caches the results by ETag. An ETag covers the caller's storage
/// settings too, so equal ETags mean equal responses.
pub struct Compressor {
    by_etag: Cache<HeaderValue, Bytes>,
    cores: Semaphore,
}

impl Compressor {
    pub fn new(settings: &config::Cache) -> Self {
        let by_etag = cache(settings.for_compressed_copies(), |_, copy: &Bytes| {
            copy.len() + 300
        });
        Self {
            by_etag,
            cores: Semaphore::new(super::workers::count()),
        }
    }

    pub async fn apply(&self, response: &mut Response) {
        if response.body().head.len() + response.body().tail.len() < MIN_SIZE {
            return;
        }
        let Body { head, tail, pages } = std::mem::take(response.body_mut());
        *response.body_mut() = match pages {
            Some(pages) => {
                let all = stream::iter([Ok(head), Ok(tail)]).chain(pages).boxed();
                Body {
                    pages: Some(gzip_pages(all)),
                    ..Body::default()
                }
            }
            None => Body {
                head: self
                    .compress_cached(response.headers().get(ETAG).cloned(), head, tail)
                    .await,
                ..Body::default()
            },
        };
        response
            .headers_mut()
            .insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        response
            .headers_mut()
            .insert(VARY, HeaderValue::from_static("accept-encoding"));
    }

    async fn compress_cached(&self, etag: Option<HeaderValue>, head: Bytes, tail: Bytes) -> Bytes {
        let cached = || self.by_etag.get(etag.as_ref()?);
        if let Some(cached) = cached() {
            return cached;
        }
        let _core = if head.len() < LARGE_SIZE {
            None
        } else {
            self.cores.acquire().await.ok()
        };
        // Another request may have compressed it while this one waited for a core.
        if let Some(cached) = cached() {
            return cached;
        }
        let compressed = blocking_if_large(head.len(), move || {
            finish(write(write(encoder(), &head), &tail))
        })
        .await;
        if let Some(etag) = etag {
            self.by_etag.insert(etag, compressed.clone());
        }
        compressed
    }
}

/// Compresses a streamed body page by page. The state is `None` once the trailer is out.
fn gzip_pages(pages: Pages) -> Pages {
    let next = async |state: Option<(Encoder, Pages)>| {
        let Some((encoder, mut pages)) = state else {
            return Ok(None);
        };
        let Some(page) = pages.try_next().await? else {
            return Ok(Some((finish(encoder), None)));
        };
        let mut encoder = blocking_if_large(page.len(), move || write(encoder, &page)).await;
        let compressed = Bytes::from(std::mem::take(encoder.get_mut()));
        Ok(Some((compressed, Some((encoder, pages)))))
    };
    stream::try_unfold(Some((encoder(), pages)), next).boxed()
}

type Encoder = GzEncoder<Vec<u8>>;

fn encoder() -> Encoder {
    GzEncoder::new(Vec::new(), Compression::fast())
}

fn write(mut encoder: Encoder, bytes: &[u8]) -> Encoder {
    encoder.write_all(bytes).expect("a vector takes any bytes");
    encoder
}

fn finish(encoder: Encoder) -> Bytes {
    encoder
        .finish()
        .expect("a vector takes any bytes")
        .into_boxed_slice()
        .into()
}
