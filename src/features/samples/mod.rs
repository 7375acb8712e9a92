//! Samples: some rows of a table's current snapshot.

pub mod cli;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::Kind;
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_files::{Files, Sample};
use icefront_index::Index;
use icefront_upstream::Upstream;

use self::types::SampleQuery;
use super::principals::lookup::PrincipalLookup;
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::copies::{Copies, Readable};
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;
use crate::load::Loader;

endpoints! {
    service: SampleService,

    /// Show some rows of a table's current snapshot, with deletes applied. Needs `TABLE_READ_DATA`.
    Sample {
        route: Get "/sample" as "sample_table",
        kind: Secret,
        takes: Query<SampleQuery>,
        gives: OK Sample,
        handler: |service, request, query| service.sample(request.call, query),
    }
}

/// Reads rows from a table's files, or from those of a restricted reader's copy.
pub struct SampleService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    files: Arc<Files>,
    loader: Arc<Loader>,
    copies: Arc<Copies>,
    principals: PrincipalLookup,
}

impl Service for SampleService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
            files: components.files.clone(),
            loader: components.loader.clone(),
            copies: components.copies.clone(),
            principals: PrincipalLookup::new(components),
        })
    }
}

impl SampleService {
    async fn sample(&self, call: &Call, query: SampleQuery) -> Result<Sample> {
        let decide = |access: &Access<'_>| {
            let table = access.dataset(&query.on, Kind::Table)?;
            let Some(name) = &query.principal else {
                return access.permit_to_read(table);
            };
            access.require(access.granted_on(table.into()), Privilege::Manage)?;
            let subject = self.principals.subject(access, name, &query.group)?;
            access.permit_to_read_as(&subject, table)
        };
        self.index.refresh().await?;
        let find_mount = |access: &Access<'_>| {
            query
                .at
                .as_ref()
                .map(|at| access.find_mount(at))
                .transpose()
        };
        let at = self.authorizer.read(call, find_mount).await?;
        let reader = self.authorizer.read_at(call, at, &decide).await?;
        if at.is_some() && (reader.restricted().is_some() || query.principal.is_some()) {
            return Err(Error::forbidden(format!(
                "A restricted sample of {} is only of main as it is today",
                query.on
            )));
        }

        let (permit, table) = match (self.copies.readable(call, reader, &decide).await?, at) {
            (Readable::Copy(copy, table), _) => (copy, table.state().await?),
            (Readable::Table(permit), Some(at)) => {
                let table = self.loader.mounted(&permit, at).await?.state().await?;
                (permit, table)
            }
            (Readable::Table(permit), None) => {
                let table = self.upstream.table_state_at_refs(&permit).await?;
                (permit, table)
            }
        };
        let files = self.files.for_table(&permit);
        Ok(files.sample(&table, query.limit.0 as usize).await?)
    }
}
