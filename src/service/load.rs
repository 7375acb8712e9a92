//! Loads: authorize, confirm the cached metadata upstream, and add the caller's own storage access.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;

use super::cache::Metadata;
use super::storage::{Mode, Storage};
use super::{Call, Gateway};
use crate::model::{Digest, Error, Ident, Kind, Privilege, Result};
use crate::policy::{Access, Permit};
use crate::telemetry::METRICS;
use crate::upstream::http::Reply;
use crate::upstream::{Failure, Load};
use crate::wire::loaded::{Loaded, StorageSettings};
use crate::wire::view;

/// A JSON answer in two parts, so that cached metadata goes out without being copied.
pub struct Answer {
    pub head: Bytes,
    pub tail: Bytes,
    /// Covers both parts.
    pub etag: Option<HeaderValue>,
}

impl Answer {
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

/// The gateway could not read the upstream's answer. That is not the caller's bad request.
pub fn garbled(error: &Error) -> Failure {
    Failure::maybe_sent(&error.message)
}

impl Gateway {
    pub async fn load(&self, call: &Call, kind: Kind, ident: &Ident, refs_only: bool) -> Result<Answer> {
        if kind == Kind::View
            && let Some(relation) = super::information::Relation::named_by(ident)
        {
            return Box::pin(self.generated_view(call, ident, relation)).await;
        }
        let rule = |access: &Access<'_>| {
            let dataset = access.dataset(ident, kind)?;
            access
                .permit(dataset, Privilege::ReadData)
                .inspect(|_| self.note_input(call, access, dataset.into()))
        };
        let permit = self.decide(call, rule).await?;
        self.load_permitted(call, &permit, refs_only).await
    }

    pub(super) async fn load_permitted(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
    ) -> Result<Answer> {
        let mode = self.storage_mode(permit, call.delegation());
        let (metadata, storage) = match self.storage.get(permit, mode) {
            Some(storage) => (self.current_metadata(permit, refs_only).await?, storage),
            None => Box::pin(self.load_with_storage(permit, refs_only, mode)).await?,
        };
        Ok(self.answer(call, &metadata, &storage))
    }

    async fn current_metadata(&self, permit: &Permit, refs_only: bool) -> Result<Arc<Metadata>, Failure> {
        let known = self.metadata.get((permit.dataset().id, refs_only));
        let if_none_match = known.as_ref().and_then(|known| known.upstream_tag.clone());
        let reply = self.upstream.load(permit, Load { refs_only, if_none_match, ..Load::default() }).await?;
        if let Some(known) = known.filter(|known| known.is_confirmed_by(&reply)) {
            METRICS.cache_hits.inc();
            return Ok(known);
        }
        METRICS.cache_misses.inc();
        self.read_reply(permit, refs_only, &reply, |_| Ok(())).map(|(metadata, ())| metadata)
    }

    /// One request for both, since the upstream gives storage settings only with the metadata.
    pub(super) async fn load_with_storage(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: Mode,
    ) -> Result<(Arc<Metadata>, Arc<Storage>)> {
        let safe_mode = self.confirm_mode(permit, mode).await?;
        let (delegation, identity) = safe_mode.asks();
        let reply =
            self.upstream.load(permit, Load { refs_only, delegation, identity, if_none_match: None }).await?;
        METRICS.cache_misses.inc();
        let (metadata, given) =
            self.read_reply(permit, refs_only, &reply, |loaded| StorageSettings::read(&loaded.object))?;
        let storage = self.storage_from(permit, safe_mode, given).await?;
        self.storage.keep(mode, &storage);
        Ok((metadata, storage))
    }

    /// Splits a reply that holds metadata, and caches it.
    pub(super) fn read_reply<T>(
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
            Ok((self.metadata.keep((permit.dataset().id, refs_only), &loaded, reply), also(&loaded)?))
        };
        read().map_err(|error| garbled(&error))
    }

    pub(super) fn answer(&self, call: &Call, metadata: &Metadata, storage: &Storage) -> Answer {
        let rendered = storage.rendered(&self.config.server, call.host());
        Answer::new(metadata, rendered.tail.clone(), &rendered.tag)
    }

    /// The metadata in a reply and nothing else, as a commit answers.
    pub(super) fn answer_without_storage(&self, permit: &Permit, reply: &Reply) -> Result<Answer, Failure> {
        let (metadata, ()) = self.read_reply(permit, false, reply, |_| Ok(()))?;
        Ok(Answer::new(&metadata, Bytes::from_static(b"}"), &Digest([0; 32])))
    }

    /// A report holds logical names, and so stays here. Accepting it keeps engines from logging warnings.
    pub async fn accept_report(&self, call: &Call, ident: &Ident) -> Result<()> {
        self.decide(call, |access| match access.dataset(ident, Kind::Table) {
            Ok(dataset) => access.require(dataset, Privilege::ReadData).map(drop),
            // Spark reports on the commit of a CREATE TABLE AS before it has sent it.
            Err(_) if access.has_staged(ident) => Ok(()),
            Err(missing) => Err(missing),
        })
        .await
    }
}
