//! Builds the response to a load from cached metadata, the dataset's tags and storage access.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
use icefront_core::access::Permit;
use icefront_core::catalog::Digest;
use icefront_core::protocol::json::to_json;
use icefront_core::tags::TaggedColumn;
use icefront_core::tags::labels::Labels;

use super::Loader;
use super::cache::Metadata;
use crate::authorize::Call;
use crate::storage::{Origin, StorageAccess};

/// A table or view as JSON, in two parts, so that cached metadata goes out without being copied.
#[derive(Clone)]
pub struct LoadResponse {
    /// The metadata, which is the same for every caller.
    pub head: Bytes,
    /// The labels, the caller's storage access and the closing brace.
    pub tail: Bytes,
    /// Changes whenever either part does.
    pub etag: Option<HeaderValue>,
}

impl LoadResponse {
    fn new(metadata: &Metadata, tail: Bytes, tail_digest: &Digest) -> Self {
        Self {
            head: metadata.head.clone(),
            tail,
            etag: metadata.digest.and_then(|head| etag(&head, tail_digest)),
        }
    }

    /// A response with no labels and no storage access.
    pub(super) fn metadata_only(metadata: &Metadata) -> Self {
        Self::new(metadata, Bytes::from_static(b"}"), &Digest([0; 32]))
    }
}

/// The first 12 bytes of each digest, in hex and between quotes.
fn etag(head: &Digest, tail: &Digest) -> Option<HeaderValue> {
    let mut text = [b'"'; 50];
    hex::encode_to_slice(&head.0[..12], &mut text[1..25]).ok()?;
    hex::encode_to_slice(&tail.0[..12], &mut text[25..49]).ok()?;
    HeaderValue::from_bytes(&text).ok()
}

impl Loader {
    /// Builds the response for one caller.
    pub(super) fn respond(
        &self,
        call: &Call,
        permit: &Permit,
        metadata: &Metadata,
        access: &StorageAccess,
    ) -> LoadResponse {
        let storage = access.rendered(&self.config.server, Origin::of(call));
        let Some(labels) = labels_json(permit, metadata) else {
            return LoadResponse::new(metadata, storage.tail.clone(), &storage.digest);
        };

        let tail = [br#","labels":"#, labels.as_bytes(), &storage.tail].concat();
        let tail_digest = Digest::of(&[labels.as_bytes(), &storage.digest.0]);
        LoadResponse::new(metadata, tail.into(), &tail_digest)
    }
}

/// The response's `labels`: the dataset's tags, beside any labels that the upstream gave. Tags on
/// columns that the current schema lacks are left out.
fn labels_json(permit: &Permit, metadata: &Metadata) -> Option<String> {
    let is_in_schema = |column: &TaggedColumn| {
        let field_ids = metadata.field_ids.get();
        field_ids.is_none_or(|ids| ids.contains(&column.id))
    };
    let mut tags = permit
        .tags()
        .filter(|tag| tag.column.as_ref().is_none_or(is_in_schema))
        .peekable();
    if tags.peek().is_none() {
        return metadata.labels.clone();
    }

    let upstream_labels: Labels = metadata
        .labels
        .as_ref()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    Some(to_json(&upstream_labels.with(tags.map(Arc::as_ref))))
}
