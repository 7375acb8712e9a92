//! `information_schema`: relations made from the snapshot and the Index's details, with only what
//! the caller may see. It asks no upstream.

mod json;
mod pages;
mod relations;
mod spark;
pub mod types;

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::Access;
use icefront_core::catalog::{Ident, Kind, Relation};
use icefront_core::error::{ErrorKind, Result};
use icefront_index::Index;
use icefront_upstream::Upstream;

use self::pages::RelationPages;
use self::types::{RelationQuery, Rows};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::{Reply, endpoints};
use crate::http::input::Query;
use crate::http::request::RouteInput;
use crate::load::LoadResponse;

endpoints! {
    service: InformationService,

    /// Read a relation's rows for what the caller may see. Columns, owners and comments need
    /// `BROWSE`; counts, sizes and view texts need `TABLE_READ_DATA`.
    Relation {
        route: Get "/information_schema/{relation}" as "read_information_schema",
        takes: Query<RelationQuery>,
        gives: OK Rows,
        handler: |service, request, query| service.relation_as_json(request, query),
    }
}

/// Serves the relations of `information_schema`, as JSON or as Iceberg views.
pub struct InformationService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
}

impl Service for InformationService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
        })
    }
}

impl InformationService {
    async fn relation_as_json(
        &self,
        request: &RouteInput<'_>,
        query: RelationQuery,
    ) -> Result<Reply<Rows>> {
        let unknown = |why| ErrorKind::NotFound.with(format!("No such relation: {why}"));
        let relation = request
            .params
            .text("{relation}")?
            .parse()
            .map_err(unknown)?;
        let pages = self
            .relation(request.call, relation, query.catalog.as_slice())
            .await?;
        json::respond(pages, request.threads)
            .await
            .map(Reply::Custom)
    }

    /// Returns a relation as an Iceberg view, made for this caller at this moment.
    pub async fn relation_as_view(
        &self,
        call: &Call,
        relation: Relation,
        ident: &Ident,
    ) -> Result<LoadResponse> {
        let find = |access: &Access<'_>| {
            access
                .information_schema(&ident.namespace)
                .ok_or_else(|| Kind::View.not_found(ident))
        };
        self.authorizer.read(call, find).await?;

        let catalog = &ident.namespace[..ident.namespace.len() - 1];
        let mut pages = self.relation(call, relation, catalog).await?;
        let mut view = spark::View::new(ident, relation);
        while let Some(rows) = pages.next().await? {
            view.add(&rows)?;
        }
        Ok(LoadResponse {
            head: view.finish().into(),
            tail: Bytes::new(),
            etag: None,
        })
    }

    /// Returns a relation's rows in the catalog `within` or, with no names, in all of the caller's
    /// mount.
    async fn relation(
        &self,
        call: &Call,
        relation: Relation,
        within: &[String],
    ) -> Result<RelationPages> {
        let list = |access: &Access<'_>| {
            let root = access.container(within)?;
            access.audit_read(root);
            Ok(relations::subjects(relation, access, root))
        };
        let (subjects, pinned) = self.authorizer.read_and_pin(call, list).await?;
        let memory = self.upstream.http.budget().charge(size_of_val(&*subjects));
        Ok(RelationPages::new(
            relation,
            self.index.clone(),
            pinned,
            subjects,
            memory,
        ))
    }
}
