//! Table metadata, kept as bytes. An entry is served only once it is confirmed: by the upstream, with its ETag or by
//! sending the very same bytes again, or by the Index, if the table is still in the calm in which the upstream last did.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use http::header::ETAG;
use http::{HeaderValue, StatusCode};
use icefront_core::catalog::{Digest, ObjectId};
use icefront_index::TableVersion;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::http::Reply;

/// A dataset, and whether only the snapshots that have refs were asked for.
pub type Key = (ObjectId, bool);

/// What an entry costs beyond its text.
const OVERHEAD: usize = 400;

/// Says that what the upstream answers to a request sent from `at` on stays true for as long as `calm` lasts.
#[derive(Clone, Copy)]
pub struct Confirmation {
    pub calm: TableVersion,
    pub at: Instant,
}

impl Confirmation {
    /// For a request that is about to be sent.
    pub fn now(calm: TableVersion) -> Self {
        Self {
            calm,
            at: Instant::now(),
        }
    }
}

pub struct Metadata {
    /// The answer without its storage fields, its labels and its closing brace.
    pub head: Bytes,
    /// The upstream's own, in JSON.
    pub labels: Option<String>,
    /// The ids of its current schema's fields, once a load of it has had tags on columns.
    pub field_ids: OnceLock<HashSet<i64>>,
    /// Names this version. A staged table has none yet.
    pub tag: Option<Digest>,
    pub upstream_tag: Option<HeaderValue>,
    /// The upstream's whole answer, if it came with no ETag.
    source: Bytes,
    size: usize,
    confirmation: Mutex<Option<Confirmation>>,
}

impl Metadata {
    /// `head` may be a slice of the reply's body.
    pub fn new(
        key: Key,
        head: Bytes,
        labels: Option<String>,
        file: Option<&str>,
        reply: &Reply,
    ) -> Self {
        // Copied, since the header is a slice of the connection's whole buffer.
        let upstream_tag = reply
            .headers
            .get(ETAG)
            .and_then(|tag| HeaderValue::from_bytes(tag.as_bytes()).ok());
        let source = if upstream_tag.is_none() {
            reply.body.clone()
        } else {
            Bytes::new()
        };
        Self {
            size: if head.as_ptr() == reply.body.as_ptr() {
                reply.body.len()
            } else {
                head.len() + source.len()
            },
            tag: file
                .map(|file| Digest::of(&[key.0.0.as_bytes(), &[key.1.into()], file.as_bytes()])),
            confirmation: Mutex::default(),
            field_ids: OnceLock::new(),
            head,
            labels,
            upstream_tag,
            source,
        }
    }

    pub fn is_confirmed_by(&self, reply: &Reply) -> bool {
        match self.upstream_tag {
            Some(_) => reply.status == StatusCode::NOT_MODIFIED,
            None => self.source == reply.body,
        }
    }

    /// When the upstream last confirmed it, if that was in this calm.
    pub fn confirmed_in(&self, calm: TableVersion) -> Option<Instant> {
        self.confirmation()
            .filter(|last| last.calm == calm)
            .map(|last| last.at)
    }

    pub fn confirm(&self, confirmation: Option<Confirmation>) {
        if confirmation.is_some() {
            *self.confirmation() = confirmation;
        }
    }

    fn confirmation(&self) -> MutexGuard<'_, Option<Confirmation>> {
        self.confirmation
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct MetadataCache(Cache<Key, Arc<Metadata>>);

impl MetadataCache {
    pub fn new(settings: &config::Cache) -> Self {
        Self(cache(settings.for_metadata(), |_, entry| {
            entry.size + OVERHEAD
        }))
    }

    pub fn get(&self, key: Key) -> Option<Arc<Metadata>> {
        self.0.get(&key)
    }

    pub fn keep(&self, key: Key, entry: Metadata) -> Arc<Metadata> {
        let entry = Arc::new(entry);
        self.0.insert(key, entry.clone());
        self.report();
        entry
    }

    pub fn forget(&self, dataset: ObjectId) {
        self.0.remove(&(dataset, false));
        self.0.remove(&(dataset, true));
        self.report();
    }

    fn report(&self) {
        METRICS
            .cache_bytes
            .set(self.0.weight().try_into().unwrap_or(i64::MAX));
    }
}
