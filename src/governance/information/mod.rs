//! `information_schema`: the snapshot and the Index's details, filtered by the predicate. It asks no upstream.

mod relations;
mod spark;

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::Access;
use icefront_core::catalog::{Details, Ident, Kind, Relation};
use icefront_core::error::Result;
use icefront_index::{Index, StoredDetails};
use icefront_runtime::concurrency::Charge;

use self::relations::Subject;
use super::Governance;
use crate::admin::Rows;
use crate::authorize::{Call, Pinned};
use crate::load::LoadResponse;

/// Details are read for as many datasets at a time as make about so many bytes, to judge by those before.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_CHUNK: usize = 250;

/// A relation's rows, made a page at a time from one snapshot. All of them may be gigabytes.
pub struct RelationPages {
    relation: Relation,
    index: Arc<Index>,
    pinned: Pinned,
    subjects: Vec<Subject>,
    done: usize,
    /// Those of the subjects before `detailed`.
    details: StoredDetails,
    detailed: usize,
    chunk: usize,
    memory: Charge,
}

impl RelationPages {
    /// A page may be empty without being the last.
    pub async fn next(&mut self) -> Result<Option<Rows>> {
        if self.done == self.subjects.len() {
            return Ok(None);
        }
        if self.done == self.detailed {
            self.detailed = self.subjects.len().min(self.done + self.chunk);
            if matches!(
                self.relation,
                Relation::Tables | Relation::Views | Relation::Columns | Relation::ColumnTags
            ) {
                let datasets = self.subjects[self.done..self.detailed]
                    .iter()
                    .filter_map(Subject::dataset_id);
                self.details = self.index.details_of(&datasets.collect::<Vec<_>>()).await?;
            }
            let text = |details: &Details| {
                details.columns.len() + details.view_definition.as_ref().map_or(0, String::len)
            };
            let size: usize = self.details.values().map(text).sum();
            self.memory.resize(size_of_val(&*self.subjects) + size);
            self.chunk =
                (self.chunk * CHUNK_BYTES / size.max(1)).clamp(1, MAX_CHUNK.min(2 * self.chunk));
        }
        let subjects = &self.subjects[self.done..self.detailed];
        let (rows, taken) = self
            .pinned
            .look(|access| relations::page(self.relation, access, subjects, &self.details))?;
        self.done += taken;
        // Other queries get their turn on this thread.
        tokio::task::yield_now().await;
        Ok(Some(rows))
    }
}

impl Governance {
    /// A relation's rows in a catalog or, with no names, in all of the caller's mount.
    pub async fn relation(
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
        Ok(RelationPages {
            chunk: 8,
            memory: self.upstream.http.budget().charge(size_of_val(&*subjects)),
            relation,
            index: self.index.clone(),
            pinned,
            subjects,
            done: 0,
            details: StoredDetails::new(),
            detailed: 0,
        })
    }

    /// A relation as an Iceberg view, made for this caller at this moment.
    pub async fn relation_as_view(
        &self,
        call: &Call,
        relation: Relation,
        ident: &Ident,
    ) -> Result<LoadResponse> {
        let find = |access: &Access<'_>| {
            access
                .information_schema(&ident.namespace)
                .ok_or_else(|| Kind::View.missing(ident))
        };
        self.authorizer.read(call, find).await?;
        let mut pages = self
            .relation(
                call,
                relation,
                &ident.namespace[..ident.namespace.len() - 1],
            )
            .await?;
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
}
