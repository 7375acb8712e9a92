//! Loads: authorize, confirm the cached metadata, and add the caller's own storage access.

mod cache;
mod freshness;
mod planning;

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Digest, Ident, Kind, ObjectId, Properties};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::to_json;
use icefront_core::tags::TaggedColumn;
use icefront_core::tags::labels::{self, Labels};
use icefront_index::{Index, TableVersion};
use icefront_runtime::concurrency::sized;
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{DatasetSingleFlight, Failure, Upstream};

pub use self::cache::Confirmation;
use self::cache::{Metadata, MetadataCache};
use self::freshness::{Asked, Current, storage_settings};
pub use self::planning::{PlanStep, Planner};
use crate::authorize::{Authorizer, Call};
use crate::storage::{Mode, Origin, Storage, StorageAccess};

/// A table or view as JSON, in two parts, so that cached metadata goes out without being copied.
#[derive(Clone)]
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
        Self {
            head: metadata.head.clone(),
            tail,
            etag,
        }
    }
}

pub struct Loader {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    cache: MetadataCache,
    /// By whether only refs are asked for, and for which workspace and mode storage access is.
    questions: DatasetSingleFlight<(bool, Option<(ObjectId, Mode)>), Asked>,
}

impl Loader {
    pub fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        storage: Arc<Storage>,
    ) -> Self {
        let cache = MetadataCache::new(&config.cache);
        let questions = DatasetSingleFlight::default();
        Self {
            config,
            index,
            authorizer,
            upstream,
            storage,
            cache,
            questions,
        }
    }

    pub async fn load(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        refs_only: bool,
    ) -> Result<LoadResponse> {
        let decide = |access: &Access<'_>| {
            let dataset = access.dataset(ident, kind)?;
            let permit = access.permit(dataset, Privilege::ReadData)?;
            self.authorizer.note_input(call, access, dataset.into());
            Ok(permit)
        };
        let permit = self.authorizer.read(call, &decide).await?;
        let (sighting, response) = if self.goes_by_index() {
            let sighting = self.index.check_freshness(Some(permit.dataset().id)).await;
            (
                sighting,
                self.load_in(call, &permit, refs_only, sighting.and_then(|one| one.calm))
                    .await,
            )
        } else {
            tokio::join!(
                self.index.check_freshness(None),
                self.load_in(call, &permit, refs_only, None)
            )
        };
        // Through another replica, the name may have gone to a new table, and that may have had a commit already.
        let is_behind = sighting.is_some_and(|one| one.version != permit.version());
        if is_behind && Box::pin(self.has_changed(call, kind, ident, &permit)).await {
            drop(response);
            let permit = self.authorizer.read(call, &decide).await?;
            return Box::pin(self.load_permitted(call, &permit, refs_only)).await;
        }
        response
    }

    /// Whether a current snapshot would give another permit for this name, or none.
    async fn has_changed(&self, call: &Call, kind: Kind, ident: &Ident, permit: &Permit) -> bool {
        let is_same = |access: &Access<'_>| {
            let same = access
                .dataset(ident, kind)
                .ok()
                .filter(|now| Arc::ptr_eq(now, permit.dataset()));
            same.is_some_and(|same| {
                [Privilege::ReadData, Privilege::WriteData]
                    .iter()
                    .all(|one| {
                        access.unfrozen(same, access.held(same)).has(*one) == permit.allows(*one)
                    })
            })
        };
        matches!(
            tokio::time::timeout(
                Index::LOADS_WAIT,
                self.authorizer.check_unaudited(call, is_same)
            )
            .await,
            Ok(Ok(false))
        )
    }

    pub async fn load_permitted(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
    ) -> Result<LoadResponse> {
        self.load_in(call, permit, refs_only, self.calm(permit).await)
            .await
    }

    async fn load_in(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
        in_calm: Option<TableVersion>,
    ) -> Result<LoadResponse> {
        let mode = self.storage.mode(permit, call.delegation());
        let Current { metadata, access } = self.current(permit, refs_only, mode, in_calm).await?;
        if permit.tags().any(|tag| tag.column.is_some()) && metadata.field_ids.get().is_none() {
            let head = metadata.head.clone();
            let ids = Box::pin(sized(head.len(), move || labels::field_ids(&head))).await;
            metadata.field_ids.get_or_init(|| ids);
        }
        Ok(self.respond(call, permit, &metadata, &access))
    }

    /// The upstream's reply to a create, with the creator's storage access. Also the part of that with no secrets.
    pub async fn respond_to_create(
        &self,
        call: &Call,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<(LoadResponse, Properties)> {
        let (metadata, given) = self.keep(permit, false, reply, storage_settings).await?;
        let access = self
            .storage
            .narrow(permit, self.storage.mode(permit, call.delegation()), given)
            .await?;
        Ok((
            self.respond(call, permit, &metadata, &access),
            access.hints.clone(),
        ))
    }

    /// The metadata in a reply and nothing else, as a commit answers.
    pub async fn respond_without_storage(
        &self,
        permit: &Permit,
        reply: &Reply,
        confirmation: Option<Confirmation>,
    ) -> Result<LoadResponse, Failure> {
        let (metadata, ()) = self.keep(permit, false, reply, |_| Ok(())).await?;
        metadata.confirm(confirmation);
        Ok(LoadResponse::new(
            &metadata,
            Bytes::from_static(b"}"),
            &Digest([0; 32]),
        ))
    }

    /// Frees the cache of a dataset that is going.
    pub fn forget(&self, dataset: ObjectId) {
        self.cache.forget(dataset);
    }

    /// A report holds logical names, and so stays here. Accepting it keeps engines from logging warnings.
    pub async fn accept_report(&self, call: &Call, ident: &Ident) -> Result<()> {
        let decide = |access: &Access<'_>| match access.dataset(ident, Kind::Table) {
            Ok(dataset) => access.require(dataset, Privilege::ReadData).map(drop),
            // Spark reports on the commit of a CREATE TABLE AS before it has sent it.
            Err(_) if access.has_staged(ident) => Ok(()),
            Err(missing) => Err(missing),
        };
        self.authorizer.read(call, decide).await
    }

    fn respond(
        &self,
        call: &Call,
        permit: &Permit,
        metadata: &Metadata,
        access: &StorageAccess,
    ) -> LoadResponse {
        let rendered = access.rendered(&self.config.server, Origin::of(call));
        let Some(labels) = labels(permit, metadata) else {
            return LoadResponse::new(metadata, rendered.tail.clone(), &rendered.tag);
        };
        let tail = [br#","labels":"#, labels.as_bytes(), &rendered.tail].concat();
        LoadResponse::new(
            metadata,
            tail.into(),
            &Digest::of(&[labels.as_bytes(), &rendered.tag.0]),
        )
    }
}

/// The dataset's tags, beside any labels that the upstream gave.
fn labels(permit: &Permit, metadata: &Metadata) -> Option<String> {
    let is_there = |column: &TaggedColumn| {
        metadata
            .field_ids
            .get()
            .is_none_or(|ids| ids.contains(&column.id))
    };
    let mut tags = permit
        .tags()
        .filter(|tag| tag.column.as_ref().is_none_or(is_there))
        .peekable();
    if tags.peek().is_none() {
        return metadata.labels.clone();
    }
    let given: Labels = metadata
        .labels
        .as_ref()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    Some(to_json(&given.with(tags.map(Arc::as_ref))))
}
