//! Getting a table's metadata as of a moment after the load arrived.

use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use http::{HeaderValue, StatusCode};
use icefront_core::access::Permit;
use icefront_core::catalog::Kind;
use icefront_core::error::Result;
use icefront_core::protocol::loaded::{Loaded, StorageSettings};
use icefront_core::protocol::view;
use icefront_index::TableVersion;
use icefront_runtime::concurrency::sized;
use icefront_runtime::config::Freshness;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, Load};

use super::Loader;
use super::cache::{Confirmation, Metadata};
use crate::storage::{Mode, StorageAccess};

#[derive(Clone)]
pub struct Current {
    pub metadata: Arc<Metadata>,
    pub access: Arc<StorageAccess>,
}

/// What the upstream said to a question that several loads may share.
#[derive(Clone)]
pub struct Asked {
    metadata: Arc<Metadata>,
    was_cached: bool,
    /// Only a question that asked for storage access has it.
    access: Option<Arc<StorageAccess>>,
}

impl Loader {
    /// Whether the Index may confirm a cached table.
    pub fn goes_by_index(&self) -> bool {
        self.config.cache.freshness == Some(Freshness::Index)
    }

    pub(super) async fn calm(&self, permit: &Permit) -> Option<TableVersion> {
        if self.goes_by_index() {
            self.index
                .check_freshness(Some(permit.dataset().id))
                .await?
                .calm
        } else {
            None
        }
    }

    pub(super) async fn current(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Mode,
        calm: Option<TableVersion>,
    ) -> Result<Current> {
        let dataset = permit.dataset().id;
        let access = self.storage.cached(permit, mode);
        if let Some(calm) = calm
            && let Some(metadata) = self.cache.get((dataset, refs_only))
            && metadata
                .confirmed_in(calm)
                .is_some_and(|at| at.elapsed() < self.config.cache.recheck)
            && let Some(access) = access
        {
            METRICS.count_cache_hit();
            return Ok(Current { metadata, access });
        }
        // Boxed, so that a load which the Index confirms does not carry room for it.
        Box::pin(self.confirmed_upstream(permit, refs_only, mode, access, calm)).await
    }

    async fn confirmed_upstream(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Mode,
        access: Option<Arc<StorageAccess>>,
        calm: Option<TableVersion>,
    ) -> Result<Current> {
        // Loads that need no storage access ask the same question, whoever's they are.
        let storage = access.is_none().then(|| (permit.workspace(), mode));
        let ask = || {
            self.ask(permit, refs_only, storage.map(|(_, mode)| mode), calm)
                .boxed()
        };
        let asked = self
            .questions
            .ask(permit, (refs_only, storage), ask)
            .await?;
        if asked.was_cached {
            METRICS.count_cache_hit();
        } else {
            METRICS.cache_misses.inc();
        }
        let access = access
            .or(asked.access)
            .expect("a load with no storage access has asked for it");
        Ok(Current {
            metadata: asked.metadata,
            access,
        })
    }

    /// `calm` is from before this was called.
    async fn ask(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Option<Mode>,
        calm: Option<TableVersion>,
    ) -> Result<Asked> {
        let known = self.cache.get((permit.dataset().id, refs_only));
        // The version that the Index vouches for, if this is a recheck.
        let expected = known
            .as_ref()
            .filter(|known| calm.is_some_and(|calm| known.confirmed_in(calm).is_some()));
        let expected = expected.and_then(|known| known.tag);
        let confirmation = calm.map(Confirmation::now);
        // If it is evicted while the answer waits for room, its memory must go.
        let known = known.map(|known| (Arc::downgrade(&known), known.upstream_tag.clone()));
        // The question before this one may have brought it.
        let access = mode.and_then(|mode| self.storage.cached(permit, mode));
        let asked = match mode {
            Some(mode) if access.is_none() => {
                Box::pin(self.ask_with_storage(permit, refs_only, mode)).await?
            }
            _ => Asked {
                access,
                ..self.ask_if_changed(permit, refs_only, known).await?
            },
        };
        asked.metadata.confirm(confirmation);
        if expected.is_some()
            && expected != asked.metadata.tag
            && self.calm(permit).boxed().await == calm
        {
            METRICS.cache_unrecorded_changes.inc();
            tracing::warn!(dataset = %permit.dataset().id, "a table has changed upstream, and the ledger has no commit for it");
        }
        Ok(asked)
    }

    async fn ask_if_changed(
        &self,
        permit: &Permit,
        refs_only: bool,
        known: Option<(Weak<Metadata>, Option<HeaderValue>)>,
    ) -> Result<Asked> {
        let load = |if_none_match| {
            self.upstream.load(
                permit,
                Load {
                    refs_only,
                    if_none_match,
                    ..Load::default()
                },
            )
        };
        let (known, tag) = known.unwrap_or_default();
        let mut reply = load(tag).await?;
        if let Some(metadata) = known
            .upgrade()
            .filter(|known| known.is_confirmed_by(&reply))
        {
            return Ok(Asked {
                metadata,
                was_cached: true,
                access: None,
            });
        }
        if reply.status == StatusCode::NOT_MODIFIED {
            reply = Box::pin(load(None)).await?;
        }
        let (metadata, ()) = Box::pin(self.keep(permit, refs_only, &reply, |_| Ok(()))).await?;
        Ok(Asked {
            metadata,
            was_cached: false,
            access: None,
        })
    }

    /// One request for both, since the upstream gives storage settings only with the metadata.
    async fn ask_with_storage(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Mode,
    ) -> Result<Asked> {
        let request = self.storage.request(permit, mode).await?;
        let reply = self.upstream.load(permit, request.load(refs_only)).await?;
        let (metadata, given) = self
            .keep(permit, refs_only, &reply, storage_settings)
            .await?;
        let access = Some(self.storage.keep(permit, request, given).await?);
        Ok(Asked {
            metadata,
            was_cached: false,
            access,
        })
    }

    /// Splits a reply that holds metadata, and caches it. `also` reads more from it while it is split.
    pub(super) async fn keep<T: Send + 'static>(
        &self,
        permit: &Permit,
        refs_only: bool,
        reply: &Reply,
        also: fn(&Loaded<'_>) -> Result<T>,
    ) -> Result<(Arc<Metadata>, T), Failure> {
        let key = (permit.dataset().id, refs_only);
        let kind = permit.dataset().kind;
        let body = reply.body.clone();
        let known = self.cache.get(key).map(|known| known.head.clone());
        let split = move || -> Result<_> {
            let body = if kind == Kind::View {
                view::restore_namespaces(&body)?
            } else {
                body
            };
            let loaded = Loaded::read(&body)?;
            let head = loaded.head(&body);
            let more = also(&loaded)?;
            let labels = loaded.object.raw("labels").map(str::to_owned);
            // Clients may still be reading the copy that there is.
            Ok((
                known.filter(|known| *known == head).unwrap_or(head),
                labels,
                loaded.metadata_location,
                more,
            ))
        };
        let (head, labels, file, more) = sized(reply.body.len(), split)
            .await
            .map_err(|error| Failure::unreadable(&error))?;
        Ok((
            self.cache.keep(
                key,
                Metadata::new(key, head, labels, file.as_deref(), reply),
            ),
            more,
        ))
    }
}

pub fn storage_settings(loaded: &Loaded<'_>) -> Result<StorageSettings> {
    StorageSettings::read(&loaded.object)
}
