//! Usage: what each table costs, when it was last used, and what it needs. It is answered from the
//! figures that `maintenance` keeps in the Index, and asks no upstream and no store.

pub mod cli;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Dataset, ObjectId};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::maintenance::Usage;
use icefront_index::Index;

use self::types::{TableUsage, UsagePage, UsageQuery, UsageSort};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

/// For how many tables figures are held at a time, while they are sorted.
const TABLES_AT_ONCE: usize = 1000;

endpoints! {
    service: UsageService,

    /// Show the size, the use and the needs of the workspace's own tables that the caller may read.
    Usage {
        route: Get "/usage" as "read_usage",
        takes: Query<UsageQuery>,
        gives: OK UsagePage,
        handler: |service, request, query| service.list(request.call, query),
    }
}

pub struct UsageService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
}

impl Service for UsageService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
        })
    }
}

impl UsageService {
    async fn list(&self, call: &Call, query: UsageQuery) -> Result<UsagePage> {
        self.index.refresh().await?;
        let readable = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.audit_read(object);
            let tables = access.own_tables(object).into_iter();
            let tables = tables.filter(|table| access.held(*table).has(Privilege::ReadData));
            Ok(tables.cloned().collect::<Vec<_>>())
        };
        let (tables, pinned) = self.authorizer.read_and_pin(call, readable).await?;

        let total = tables.len();
        let sort = query.sort.unwrap_or(UsageSort::StoredBytes);
        let mut tables = self.sorted(tables, sort).await?;
        if query.reverse {
            tables.reverse();
        }
        let page = tables.into_iter().skip(query.offset);
        let page: Vec<_> = page.take(query.limit.0 as usize).collect();

        let mut usage = self.index.usage_of(&ids_of(&page)).await?;
        pinned.with_access(|access| {
            let row = |table: &Arc<Dataset>| {
                let usage = usage.remove(&table.id).unwrap_or_default();
                let is_maintained = access.maintenance_reaching(table.into()).is_some();
                TableUsage::new(access.path(table.into()), &usage, is_maintained)
            };
            UsagePage {
                tables: page.iter().map(row).collect(),
                total,
            }
        })
    }

    /// `tables` come in the order of their names, which equal ones keep.
    async fn sorted(
        &self,
        tables: Vec<Arc<Dataset>>,
        sort: UsageSort,
    ) -> Result<Vec<Arc<Dataset>>> {
        if sort == UsageSort::Object {
            return Ok(tables);
        }
        let mut ranks = Vec::with_capacity(tables.len());
        for some in tables.chunks(TABLES_AT_ONCE) {
            let usage = self.index.usage_of(&ids_of(some)).await?;
            let unknown = Usage::default();
            let of_table = |table: &Arc<Dataset>| usage.get(&table.id).unwrap_or(&unknown);
            ranks.extend(some.iter().map(|table| rank(of_table(table), sort)));
        }
        let mut ranked: Vec<_> = ranks.into_iter().zip(tables).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, table)| table).collect())
    }
}

fn ids_of(tables: &[Arc<Dataset>]) -> Vec<ObjectId> {
    tables.iter().map(|table| table.id).collect()
}

/// The lower, the earlier. A figure that is not known comes last, and never as a time comes first.
fn rank(usage: &Usage, sort: UsageSort) -> i128 {
    let figures = usage.figures.as_ref();
    let most_first = match sort {
        UsageSort::Object => None,
        UsageSort::LastReadAt => return usage.read_at.unwrap_or_default().0.into(),
        UsageSort::LastWrittenAt => return usage.written_at.unwrap_or_default().0.into(),
        UsageSort::Rows => usage.rows.map(i64::unsigned_abs),
        UsageSort::DataFiles => figures.and_then(|figures| figures.data_files),
        UsageSort::DeleteFiles => figures.and_then(|figures| figures.delete_files),
        UsageSort::Manifests => figures.and_then(|figures| figures.manifests),
        UsageSort::SnapshotCount => figures.map(|figures| figures.snapshots),
        UsageSort::LiveBytes => figures.and_then(|figures| figures.live_bytes),
        UsageSort::StoredBytes => figures.and_then(|figures| figures.stored_bytes),
        UsageSort::Advice => Some(usage.advice().len() as u64),
    };
    most_first.map_or(1, |figure| -i128::from(figure))
}
