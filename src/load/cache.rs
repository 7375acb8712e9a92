//! Table metadata, kept as bytes. An entry is served only after the upstream has confirmed it: by its ETag, or by
//! sending the very same bytes again, which spares splitting them.

use std::sync::Arc;

use bytes::Bytes;
use http::header::ETAG;
use http::{HeaderValue, StatusCode};
use moka::policy::EvictionPolicy;

use crate::config;
use crate::model::{Digest, ObjectId};
use crate::telemetry::METRICS;
use crate::upstream::http::Reply;
use crate::wire::loaded::Loaded;

/// A dataset, and whether only the snapshots that have refs were asked for.
pub type Key = (ObjectId, bool);

/// What an entry costs beyond its text.
const OVERHEAD: usize = 400;

pub struct Metadata {
    /// The answer without its storage fields and its closing brace.
    pub head: Bytes,
    /// Names this version. A staged table has none yet.
    pub tag: Option<Digest>,
    pub upstream_tag: Option<HeaderValue>,
    /// The upstream's whole answer, if it came with no ETag.
    source: Box<[u8]>,
}

impl Metadata {
    pub fn is_confirmed_by(&self, reply: &Reply) -> bool {
        match self.upstream_tag {
            Some(_) => reply.status == StatusCode::NOT_MODIFIED,
            None => *self.source == *reply.body,
        }
    }
}

pub struct MetadataCache(moka::sync::Cache<Key, Arc<Metadata>>);

impl MetadataCache {
    pub fn new(settings: &config::Cache) -> Self {
        let weigh = |_: &Key, entry: &Arc<Metadata>| {
            u32::try_from(entry.head.len() + entry.source.len() + OVERHEAD).unwrap_or(u32::MAX)
        };
        let cache = moka::sync::Cache::builder().weigher(weigh).eviction_policy(EvictionPolicy::lru());
        Self(cache.max_capacity(settings.for_metadata()).build())
    }

    pub fn get(&self, key: Key) -> Option<Arc<Metadata>> {
        self.0.get(&key)
    }

    pub fn keep(&self, key: Key, loaded: &Loaded<'_>, reply: &Reply) -> Arc<Metadata> {
        let upstream_tag = reply.headers.get(ETAG);
        let tag = |file: &String| Digest::of(&[key.0.0.as_bytes(), &[key.1.into()], file.as_bytes()]);
        let entry = Arc::new(Metadata {
            head: loaded.head(),
            source: if upstream_tag.is_none() { reply.body[..].into() } else { Box::default() },
            tag: loaded.metadata_location.as_ref().map(tag),
            // Copied, since the header is a slice of the connection's whole buffer.
            upstream_tag: upstream_tag.and_then(|tag| HeaderValue::from_bytes(tag.as_bytes()).ok()),
        });
        self.0.insert(key, entry.clone());
        self.settle();
        entry
    }

    pub fn forget(&self, dataset: ObjectId) {
        self.0.invalidate(&(dataset, false));
        self.0.invalidate(&(dataset, true));
        self.settle();
    }

    /// Evicts now rather than at some later call, so that the budget holds.
    fn settle(&self) {
        self.0.run_pending_tasks();
        METRICS.cache_bytes.set(self.0.weighted_size().try_into().unwrap_or(i64::MAX));
    }
}
