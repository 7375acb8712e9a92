//! Asks the upstream for a dataset's metadata, and caches what it answers.

use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use http::{HeaderValue, StatusCode};
use icefront_core::access::Permit;
use icefront_core::catalog::{Kind, ObjectId};
use icefront_core::error::Result;
use icefront_core::protocol::loaded::{Loaded, StorageSettings};
use icefront_core::protocol::view;
use icefront_index::TableVersion;
use icefront_runtime::concurrency::blocking_if_large;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, LoadOptions};

use super::Loader;
use super::cache::{CacheKey, Confirmation, Metadata, ReplyParts};
use crate::storage::{StorageAccess, StorageMode};

/// What loads of one dataset must have in common to share a fetch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FetchKey {
    pub refs_only: bool,
    /// The workspace and the mode for which storage access is needed. Loads that need none share a
    /// fetch whoever their callers are.
    pub storage: Option<(ObjectId, StorageMode)>,
}

/// The result of a fetch, which several loads may share.
#[derive(Clone)]
pub(super) struct Fetched {
    pub metadata: Arc<Metadata>,
    /// Whether the upstream confirmed the cached metadata.
    pub was_cached: bool,
    /// Present only if the fetch was for storage access too.
    pub access: Option<Arc<StorageAccess>>,
}

/// The cached metadata that a conditional load asks about.
#[derive(Default)]
struct CachedCopy {
    /// Weak, so that its memory is freed if it is evicted while the answer waits for room.
    metadata: Weak<Metadata>,
    etag: Option<HeaderValue>,
}

impl Loader {
    /// Fetches a dataset's metadata, and with `mode` its storage access too. `table_version` must
    /// have been read before this call.
    pub(super) async fn fetch(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Option<StorageMode>,
        table_version: Option<TableVersion>,
    ) -> Result<Fetched> {
        let cached = self.cache.get(CacheKey::new(permit, refs_only));
        // If this is a recheck, the Index vouches for the cached metadata.
        let expected_digest = match (&cached, table_version) {
            (Some(cached), Some(version)) if cached.confirmed_at(permit, version).is_some() => {
                cached.digest
            }
            _ => None,
        };
        let confirmation = table_version.map(|version| Confirmation::now(permit, version));
        let cached = cached.map(|metadata| CachedCopy {
            metadata: Arc::downgrade(&metadata),
            etag: metadata.upstream_etag.clone(),
        });

        // The fetch before this one may have brought the storage access.
        let access = mode.and_then(|mode| self.storage.cached(permit, mode));
        let fetched = match mode {
            Some(mode) if access.is_none() => {
                Box::pin(self.fetch_with_storage(permit, refs_only, mode)).await?
            }
            _ => Fetched {
                access,
                ..self.fetch_if_changed(permit, refs_only, cached).await?
            },
        };
        fetched.metadata.confirm(confirmation);

        let is_unexpected = expected_digest.is_some() && expected_digest != fetched.metadata.digest;
        if is_unexpected && self.is_still_at(permit, table_version).boxed().await {
            METRICS.cache_unrecorded_changes.inc();
            tracing::warn!(
                dataset = %permit.dataset().id,
                "a table has changed upstream, and the ledger has no commit for it"
            );
        }
        Ok(fetched)
    }

    /// Whether the table still has this version. The lease will not do, since it may lack a commit
    /// that has landed and is not answered yet.
    async fn is_still_at(&self, permit: &Permit, table_version: Option<TableVersion>) -> bool {
        self.index.refresh().await.is_ok() && self.table_version(permit).await == table_version
    }

    /// Makes a conditional load, which asks for no storage access.
    async fn fetch_if_changed(
        &self,
        permit: &Permit,
        refs_only: bool,
        cached: Option<CachedCopy>,
    ) -> Result<Fetched> {
        let load = |if_none_match| {
            let options = LoadOptions {
                refs_only,
                if_none_match,
                ..LoadOptions::default()
            };
            self.upstream.load(permit, options)
        };
        let cached = cached.unwrap_or_default();

        let mut reply = load(cached.etag).await?;
        if let Some(metadata) = cached.metadata.upgrade()
            && metadata.is_confirmed_by(&reply)
        {
            return Ok(Fetched {
                metadata,
                was_cached: true,
                access: None,
            });
        }

        // The copy that the upstream confirmed has been evicted meanwhile.
        if reply.status == StatusCode::NOT_MODIFIED {
            reply = Box::pin(load(None)).await?;
        }

        let (metadata, ()) =
            Box::pin(self.cache_reply(permit, refs_only, &reply, |_| Ok(()))).await?;
        Ok(Fetched {
            metadata,
            was_cached: false,
            access: None,
        })
    }

    /// Fetches metadata and storage access in one request, since the upstream gives storage
    /// settings only with the metadata.
    async fn fetch_with_storage(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: StorageMode,
    ) -> Result<Fetched> {
        let request = self.storage.prepare_request(permit, mode).await?;
        let reply = self
            .upstream
            .load(permit, request.to_load(refs_only))
            .await?;

        let (metadata, settings) = self
            .cache_reply(permit, refs_only, &reply, storage_settings)
            .await?;
        let access = self
            .storage
            .narrow_and_cache(permit, request, settings)
            .await?;
        Ok(Fetched {
            metadata,
            was_cached: false,
            access: Some(access),
        })
    }

    /// Splits a reply that holds metadata, and caches it. `read_extra` reads anything else that the
    /// caller needs from the reply, so that it is split only once.
    pub(super) async fn cache_reply<T: Send + 'static>(
        &self,
        permit: &Permit,
        refs_only: bool,
        reply: &Reply,
        read_extra: fn(&Loaded<'_>) -> Result<T>,
    ) -> Result<(Arc<Metadata>, T), Failure> {
        let key = CacheKey::new(permit, refs_only);
        let kind = permit.dataset().kind;
        let body = reply.body.clone();
        let cached_head = self.cache.get(key).map(|cached| cached.head.clone());

        let split = move || -> Result<_> {
            let body = if kind == Kind::View {
                view::restore_namespaces(&body)?
            } else {
                body
            };
            let loaded = Loaded::read(&body)?;
            let head = loaded.shared_prefix(&body);
            let extra = read_extra(&loaded)?;

            let parts = ReplyParts {
                // Clients may still be reading the cached copy, so an equal one is not kept too.
                head: cached_head.filter(|cached| *cached == head).unwrap_or(head),
                labels: loaded.object.raw("labels").map(str::to_owned),
                metadata_location: loaded.metadata_location,
            };
            Ok((parts, extra))
        };
        let (parts, extra) = blocking_if_large(reply.body.len(), split)
            .await
            .map_err(|error| Failure::unreadable(&error))?;

        let metadata = self.cache.insert(key, Metadata::new(key, parts, reply));
        Ok((metadata, extra))
    }
}

/// Reads the storage settings of a reply, for [`Loader::cache_reply`].
pub(super) fn storage_settings(loaded: &Loaded<'_>) -> Result<StorageSettings> {
    StorageSettings::read(&loaded.object)
}
