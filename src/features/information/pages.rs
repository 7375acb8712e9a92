//! A relation's rows, made a page at a time.

use std::sync::Arc;

use icefront_core::catalog::{Details, Relation};
use icefront_core::error::Result;
use icefront_index::{Index, StoredDetails};
use icefront_runtime::concurrency::Charge;

use super::relations;
use super::relations::Subject;
use super::types::Rows;
use crate::authorize::Pinned;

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
    pub fn new(
        relation: Relation,
        index: Arc<Index>,
        pinned: Pinned,
        subjects: Vec<Subject>,
        memory: Charge,
    ) -> Self {
        Self {
            relation,
            index,
            pinned,
            subjects,
            done: 0,
            details: StoredDetails::new(),
            detailed: 0,
            chunk: 8,
            memory,
        }
    }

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
