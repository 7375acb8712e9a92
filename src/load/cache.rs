//! The cache of table and view metadata, kept as bytes.
//!
//! An entry is served only once it is confirmed. The upstream confirms it by its ETag, or by
//! sending the very same bytes again. The Index confirms it if the table still has the
//! record and the [`TableVersion`] at which the upstream last did.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use bytes::Bytes;
use http::header::ETAG;
use http::{HeaderValue, StatusCode};
use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, Digest, ObjectId};
use icefront_core::error::Result;
use icefront_core::protocol::table_state::TableState;
use icefront_index::TableVersion;
use icefront_runtime::concurrency::{Cache, blocking_if_large, cache};
use icefront_runtime::config;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::http::Reply;
use parking_lot::Mutex;

/// The bytes that an entry costs beyond its text.
const ENTRY_OVERHEAD: usize = 400;

/// Names an entry of the cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CacheKey {
    dataset: ObjectId,
    /// Whether only the snapshots that have refs were asked for.
    refs_only: bool,
}

impl CacheKey {
    pub(super) fn new(permit: &Permit, refs_only: bool) -> Self {
        Self {
            dataset: permit.dataset().id,
            refs_only,
        }
    }
}

/// Says that the upstream's answer to a request sent at `at` or later stays true for as long as
/// the table has this record and `table_version`.
#[derive(Clone)]
pub(crate) struct Confirmation {
    /// Each write of a dataset's record makes a new one, so its address identifies it.
    record: Weak<Dataset>,
    table_version: TableVersion,
    at: Instant,
}

impl Confirmation {
    /// The confirmation for a request that is about to be sent.
    pub(crate) fn now(permit: &Permit, table_version: TableVersion) -> Self {
        Self {
            record: Arc::downgrade(permit.dataset()),
            table_version,
            at: Instant::now(),
        }
    }
}

/// The parts of an upstream reply that are cached.
pub(super) struct ReplyParts {
    /// Becomes [`Metadata::head`]. It may be a slice of the reply's body.
    pub head: Bytes,
    pub labels: Option<String>,
    pub metadata_location: Option<String>,
}

/// One version of a dataset's metadata.
pub(super) struct Metadata {
    /// The upstream's answer without its storage fields, its labels and its closing brace.
    pub head: Bytes,
    /// The upstream's own labels, in JSON.
    pub labels: Option<String>,
    /// The field ids of the current schema. The first load that has tags on columns fills it.
    pub field_ids: OnceLock<HashSet<i64>>,
    /// Identifies this version by its metadata file. A staged table has no file yet.
    pub digest: Option<Digest>,
    pub upstream_etag: Option<HeaderValue>,
    /// The upstream's whole answer if it came with no ETag, to compare the next one with.
    upstream_body: Bytes,
    /// The bytes that this keeps in memory.
    size: usize,
    last_confirmation: Mutex<Option<Confirmation>>,
}

impl Metadata {
    pub(super) fn new(key: CacheKey, parts: ReplyParts, reply: &Reply) -> Self {
        // Copied, since the header is a slice of the connection's whole buffer.
        let upstream_etag = reply
            .headers
            .get(ETAG)
            .and_then(|etag| HeaderValue::from_bytes(etag.as_bytes()).ok());
        let upstream_body = match upstream_etag {
            Some(_) => Bytes::new(),
            None => reply.body.clone(),
        };

        // A slice keeps the whole body in memory.
        let head_is_slice = parts.head.as_ptr() == reply.body.as_ptr();
        let size = if head_is_slice {
            reply.body.len()
        } else {
            parts.head.len() + upstream_body.len()
        };

        let digest = parts.metadata_location.map(|file| {
            let dataset = key.dataset.0.as_bytes();
            Digest::of(&[dataset, &[key.refs_only.into()], file.as_bytes()])
        });

        Self {
            head: parts.head,
            labels: parts.labels,
            field_ids: OnceLock::new(),
            digest,
            upstream_etag,
            upstream_body,
            size,
            last_confirmation: Mutex::default(),
        }
    }

    /// Metadata that icefront has made itself.
    pub(super) fn own(head: Bytes, digest: Digest) -> Self {
        Self {
            size: head.len(),
            head,
            labels: None,
            field_ids: OnceLock::new(),
            digest: Some(digest),
            upstream_etag: None,
            upstream_body: Bytes::new(),
            last_confirmation: Mutex::default(),
        }
    }

    /// A whole answer, with no field of any caller's.
    pub(super) fn to_answer(&self) -> Vec<u8> {
        [&self.head[..], b"}"].concat()
    }

    pub(super) async fn state(&self) -> Result<TableState> {
        let answer = self.to_answer();
        blocking_if_large(answer.len(), move || TableState::read(&answer)).await
    }

    /// Whether the upstream's reply to a conditional load says that this is still current.
    pub(super) fn is_confirmed_by(&self, reply: &Reply) -> bool {
        match self.upstream_etag {
            Some(_) => reply.status == StatusCode::NOT_MODIFIED,
            None => self.upstream_body == reply.body,
        }
    }

    /// When the upstream last confirmed this, if the table had the permit's record and
    /// `table_version` then.
    pub(super) fn confirmed_at(
        &self,
        permit: &Permit,
        table_version: TableVersion,
    ) -> Option<Instant> {
        let last = self.last_confirmation.lock();
        let last = last.as_ref()?;
        let is_same_record = last.record.as_ptr() == Arc::as_ptr(permit.dataset());
        (is_same_record && last.table_version == table_version).then_some(last.at)
    }

    /// Records a confirmation. `None` leaves the last one in place.
    pub(super) fn confirm(&self, confirmation: Option<Confirmation>) {
        if confirmation.is_some() {
            *self.last_confirmation.lock() = confirmation;
        }
    }
}

/// The metadata of recently used datasets, within a budget of bytes.
pub(super) struct MetadataCache(Cache<CacheKey, Arc<Metadata>>);

impl MetadataCache {
    pub(super) fn new(settings: &config::Cache) -> Self {
        Self(cache(settings.for_metadata(), |_, entry| {
            entry.size + ENTRY_OVERHEAD
        }))
    }

    pub(super) fn get(&self, key: CacheKey) -> Option<Arc<Metadata>> {
        self.0.get(&key)
    }

    pub(super) fn insert(&self, key: CacheKey, entry: Metadata) -> Arc<Metadata> {
        let entry = Arc::new(entry);
        self.0.insert(key, entry.clone());
        self.report_size();
        entry
    }

    /// Removes both of a dataset's entries.
    pub(super) fn forget(&self, dataset: ObjectId) {
        for refs_only in [false, true] {
            self.0.remove(&CacheKey { dataset, refs_only });
        }
        self.report_size();
    }

    fn report_size(&self) {
        let bytes = self.0.weight().try_into().unwrap_or(i64::MAX);
        METRICS.cache_bytes.set(bytes);
    }
}
