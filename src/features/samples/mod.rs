//! Samples: some rows of a table's current snapshot.

pub mod cli;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::Kind;
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_files::{Files, Sample};
use icefront_index::Index;
use icefront_upstream::Upstream;

use self::types::SampleQuery;
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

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

/// Reads rows from a table's own files, for a caller who may read its data.
pub struct SampleService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    files: Arc<Files>,
}

impl Service for SampleService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
            files: components.files.clone(),
        })
    }
}

impl SampleService {
    async fn sample(&self, call: &Call, query: SampleQuery) -> Result<Sample> {
        let decide = |access: &Access<'_>| {
            access.permit(access.dataset(&query.on, Kind::Table)?, Privilege::ReadData)
        };
        self.index.refresh().await?;
        let permit = self.authorizer.read(call, decide).await?;
        let table = self.upstream.table_state_at_refs(&permit).await?;
        let files = self.files.for_table(&permit);
        Ok(files.sample(&table, query.limit.0 as usize).await?)
    }
}
