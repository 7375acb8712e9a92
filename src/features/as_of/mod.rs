//! Says which tables an earlier time, or a branch, can show. `icefront_core::mounts` has what it shows.

pub mod cli;
pub mod types;

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Kind, Object};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::mounts::At;
use icefront_index::Index;
use icefront_upstream::Upstream;

use self::types::{AsOf, AsOfQuery, TableAsOf};
use super::service::Service;
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;
use crate::load::Loader;

const MAX_TABLES: usize = 1000;
const CONCURRENT_LOADS: usize = 4;

endpoints! {
    service: AsOfService,

    /// List the tables and views that the caller may see at a time or on a branch, and say which of them it can read there.
    ListAsOf {
        route: Get "/as-of" as "list_as_of",
        takes: Query<AsOfQuery>,
        gives: OK AsOf,
        handler: |service, request, query| service.list(request.call, query),
    }
}

pub struct AsOfService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    loader: Arc<Loader>,
}

impl Service for AsOfService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
            loader: components.loader.clone(),
        })
    }
}

/// A row, with a permit if the caller may read its dataset.
type Found = (TableAsOf, Option<Permit>);

impl AsOfService {
    async fn list(&self, call: &Call, query: AsOfQuery) -> Result<AsOf> {
        self.index.refresh().await?;
        let at = self
            .authorizer
            .read(call, |access| access.find_mount(&query.at))
            .await?;
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on).map_err(|error| {
                let kind = error.kind.clone();
                let message = format!("{}, at {}", error.message, query.at);
                error.reworded(kind, message)
            })?;
            let mut found = Vec::new();
            access.without_audit(|| collect(access, object, &mut found));
            access.audit_read(object);
            Ok((found, format!("{}@{}", access.workspace.name, query.at)))
        };
        let (mut found, warehouse) = self.authorizer.read_at(call, Some(at), list).await?;

        let more = found.len() > MAX_TABLES;
        found.truncate(MAX_TABLES);
        let looks: Vec<_> = found
            .into_iter()
            .map(|found| self.look(found, at))
            .collect();
        let tables = stream::iter(looks)
            .buffered(CONCURRENT_LOADS)
            .try_collect()
            .await?;
        Ok(AsOf {
            warehouse,
            tables,
            more,
        })
    }

    async fn look(&self, (mut row, permit): Found, at: At) -> Result<TableAsOf> {
        let Some(permit) = permit else {
            return Ok(row);
        };
        let head = async {
            if permit.restricted().is_some() {
                return self.loader.require_like_main(&permit).await.map(|()| None);
            }
            if permit.dataset().kind == Kind::View {
                return self.loader.mounted(&permit, at).await.map(|_| None);
            }
            let table = self.upstream.table_state(&permit).await?;
            Ok(self.loader.revision_shown(&permit, &table).await?.head)
        };
        match head.await {
            Ok(head) => row.snapshot = head.map(|id| id.to_string()),
            Err(outage) if outage.kind == ErrorKind::Unavailable => return Err(outage),
            Err(error) => row.problem = Some(error.message),
        }
        Ok(row)
    }
}

fn collect<'a>(access: &Access<'a>, object: Object<'a>, found: &mut Vec<Found>) {
    match object {
        Object::Container(container) => {
            for name in access.lost_names(container) {
                let object = [access.path(object), vec![name.to_string()]]
                    .concat()
                    .into();
                let problem = Some("It has been purged, or is no longer kept".to_owned());
                found.push((
                    TableAsOf {
                        object,
                        kind: None,
                        snapshot: None,
                        problem,
                    },
                    None,
                ));
            }
            for child in access.children(container, None) {
                if found.len() <= MAX_TABLES {
                    collect(access, child, found);
                }
            }
        }
        Object::Dataset(dataset) => {
            let permit = access.permit_to_read(dataset);
            let problem = permit.as_ref().err().map(ToString::to_string);
            found.push((
                TableAsOf {
                    object: access.path(object).into(),
                    kind: Some(dataset.kind),
                    snapshot: None,
                    problem,
                },
                permit.ok(),
            ));
        }
        Object::Resource(_) => {}
    }
}
