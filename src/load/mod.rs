//! Loads: authorize, confirm the cached metadata upstream, and add the caller's own storage access.

mod cache;
mod planning;

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
pub use planning::{PlanStep, Planner};

use self::cache::{Metadata, MetadataCache};
use crate::authorize::{Authorizer, Call};
use crate::config::Config;
use crate::model::{Digest, Ident, Kind, ObjectId, Privilege, Properties, Result};
use crate::policy::{Access, Permit};
use crate::storage::{Mode, Storage, StorageAccess};
use crate::telemetry::METRICS;
use crate::upstream::http::Reply;
use crate::upstream::{Failure, Load, Upstream};
use crate::wire::loaded::{Loaded, StorageSettings};
use crate::wire::view;

/// A table or view as JSON, in two parts, so that cached metadata goes out without being copied.
pub struct LoadResponse {
    pub head: Bytes,
    pub tail: Bytes,
    /// Covers both parts.
    pub etag: Option<HeaderValue>,
}

impl LoadResponse {
    fn new(metadata: &Metadata, tail: Bytes, tail_tag: &Digest) -> Self {
        let etag = metadata.tag.and_then(|tag| {
            let mut text = [b'"'; 50];
            hex::encode_to_slice(&tag.0[..12], &mut text[1..25]).ok()?;
            hex::encode_to_slice(&tail_tag.0[..12], &mut text[25..49]).ok()?;
            HeaderValue::from_bytes(&text).ok()
        });
        Self { head: metadata.head.clone(), tail, etag }
    }
}

pub struct Loader {
    config: Arc<Config>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    cache: MetadataCache,
}

impl Loader {
    pub fn new(
        config: Arc<Config>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        storage: Arc<Storage>,
    ) -> Self {
        Self { cache: MetadataCache::new(&config.cache), config, authorizer, upstream, storage }
    }

    pub async fn load(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        refs_only: bool,
    ) -> Result<LoadResponse> {
        let rule = |access: &Access<'_>| {
            let dataset = access.dataset(ident, kind)?;
            let permit = access.permit(dataset, Privilege::ReadData)?;
            self.authorizer.note_input(call, access, dataset.into());
            Ok(permit)
        };
        let permit = self.authorizer.read(call, rule).await?;
        self.load_permitted(call, &permit, refs_only).await
    }

    pub async fn load_permitted(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
    ) -> Result<LoadResponse> {
        let mode = self.storage.mode(permit, call.delegation());
        let (metadata, access) = match self.storage.cached(permit, mode) {
            Some(access) => (self.current_metadata(permit, refs_only).await?, access),
            None => Box::pin(self.load_with_storage(permit, refs_only, mode)).await?,
        };
        Ok(self.respond(call, &metadata, &access))
    }

    /// The upstream's reply to a create, with the creator's storage access. Also the part of that with no secrets.
    pub async fn respond_to_create(
        &self,
        call: &Call,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<(LoadResponse, Properties)> {
        let (metadata, given) =
            self.keep(permit, false, reply, |loaded| StorageSettings::read(&loaded.object))?;
        let access = self.storage.narrow(permit, self.storage.mode(permit, call.delegation()), given).await?;
        Ok((self.respond(call, &metadata, &access), access.hints.clone()))
    }

    /// The metadata in a reply and nothing else, as a commit answers.
    pub fn respond_without_storage(&self, permit: &Permit, reply: &Reply) -> Result<LoadResponse, Failure> {
        let (metadata, ()) = self.keep(permit, false, reply, |_| Ok(()))?;
        Ok(LoadResponse::new(&metadata, Bytes::from_static(b"}"), &Digest([0; 32])))
    }

    /// Frees the cache of a dataset that is going.
    pub fn forget(&self, dataset: ObjectId) {
        self.cache.forget(dataset);
    }

    /// A report holds logical names, and so stays here. Accepting it keeps engines from logging warnings.
    pub async fn accept_report(&self, call: &Call, ident: &Ident) -> Result<()> {
        let rule = |access: &Access<'_>| match access.dataset(ident, Kind::Table) {
            Ok(dataset) => access.require(dataset, Privilege::ReadData).map(drop),
            // Spark reports on the commit of a CREATE TABLE AS before it has sent it.
            Err(_) if access.has_staged(ident) => Ok(()),
            Err(missing) => Err(missing),
        };
        self.authorizer.read(call, rule).await
    }

    async fn current_metadata(&self, permit: &Permit, refs_only: bool) -> Result<Arc<Metadata>, Failure> {
        let known = self.cache.get((permit.dataset().id, refs_only));
        let if_none_match = known.as_ref().and_then(|known| known.upstream_tag.clone());
        let reply = self.upstream.load(permit, Load { refs_only, if_none_match, ..Load::default() }).await?;
        if let Some(known) = known.filter(|known| known.is_confirmed_by(&reply)) {
            METRICS.cache_hits.inc();
            return Ok(known);
        }
        METRICS.cache_misses.inc();
        self.keep(permit, refs_only, &reply, |_| Ok(())).map(|(metadata, ())| metadata)
    }

    /// One request for both, since the upstream gives storage settings only with the metadata.
    async fn load_with_storage(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Mode,
    ) -> Result<(Arc<Metadata>, Arc<StorageAccess>)> {
        let request = self.storage.request(permit, mode).await?;
        let reply = self.upstream.load(permit, request.load(refs_only)).await?;
        METRICS.cache_misses.inc();
        let (metadata, given) =
            self.keep(permit, refs_only, &reply, |loaded| StorageSettings::read(&loaded.object))?;
        Ok((metadata, self.storage.keep(permit, request, given).await?))
    }

    /// Splits a reply that holds metadata, and caches it. `also` reads more from it while it is split.
    fn keep<T>(
        &self,
        permit: &Permit,
        refs_only: bool,
        reply: &Reply,
        also: impl FnOnce(&Loaded<'_>) -> Result<T>,
    ) -> Result<(Arc<Metadata>, T), Failure> {
        let read = || {
            let body = match permit.dataset().kind {
                Kind::Table => reply.body.clone(),
                Kind::View => view::restore_namespaces(&reply.body)?,
            };
            let loaded = Loaded::read(&body)?;
            Ok((self.cache.keep((permit.dataset().id, refs_only), &loaded, reply), also(&loaded)?))
        };
        read().map_err(|error| Failure::unreadable(&error))
    }

    fn respond(&self, call: &Call, metadata: &Metadata, access: &StorageAccess) -> LoadResponse {
        let rendered = access.rendered(&self.config.server, call.host());
        LoadResponse::new(metadata, rendered.tail.clone(), &rendered.tag)
    }
}
