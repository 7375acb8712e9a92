//! A relation's rows, made a page at a time.

use std::sync::Arc;

use icefront_core::catalog::{Details, Relation};
use icefront_core::error::Result;
use icefront_index::{Index, StoredDetails, StoredUsage};
use icefront_runtime::concurrency::Charge;

use super::relations;
use super::relations::Subject;
use super::types::Rows;
use crate::authorize::PinnedView;

/// About how many bytes of details are read at a time, to judge by the chunk before.
const CHUNK_BYTES: usize = 256 << 10;

const MAX_CHUNK: usize = 250;

/// A relation's rows, made a page at a time from one snapshot. All of them may be gigabytes.
pub struct RelationPages {
    relation: Relation,
    index: Arc<Index>,
    pinned: PinnedView,
    subjects: Vec<Subject>,
    /// The position of the first subject that has no rows yet.
    next_subject: usize,
    /// The details of the subjects from `next_subject` to `details_end`.
    details: StoredDetails,
    usage: StoredUsage,
    details_end: usize,
    /// For how many subjects details are read next.
    chunk_size: usize,
    memory: Charge,
}

impl RelationPages {
    pub fn new(
        relation: Relation,
        index: Arc<Index>,
        pinned: PinnedView,
        subjects: Vec<Subject>,
        memory: Charge,
    ) -> Self {
        Self {
            relation,
            index,
            pinned,
            subjects,
            next_subject: 0,
            details: StoredDetails::new(),
            usage: StoredUsage::new(),
            details_end: 0,
            chunk_size: 8,
            memory,
        }
    }

    /// Returns the next page, or `None` after the last. A page may be empty without being the last.
    pub async fn next(&mut self) -> Result<Option<Rows>> {
        if self.next_subject == self.subjects.len() {
            return Ok(None);
        }
        if self.next_subject == self.details_end {
            self.read_chunk().await?;
        }

        let subjects = &self.subjects[self.next_subject..self.details_end];
        let (rows, taken) = self.pinned.with_access(|access| {
            relations::page(self.relation, access, subjects, &self.details, &self.usage)
        })?;
        self.next_subject += taken;
        // Other queries get their turn on this thread.
        tokio::task::yield_now().await;
        Ok(Some(rows))
    }

    /// Reads the details of the next subjects, if the relation needs them, and sizes the chunk
    /// after that.
    async fn read_chunk(&mut self) -> Result<()> {
        self.details_end = self.subjects.len().min(self.next_subject + self.chunk_size);
        let subjects = &self.subjects[self.next_subject..self.details_end];
        let datasets: Vec<_> = subjects.iter().filter_map(Subject::dataset_id).collect();
        match self.relation {
            Relation::Tables | Relation::Views | Relation::Columns | Relation::ColumnTags => {
                self.details = self.index.details_of(&datasets).await?;
                self.pinned.with_access(|access| {
                    for (id, details) in &mut self.details {
                        access.hide_columns(*id, details);
                    }
                })?;
            }
            Relation::TableUsage => self.usage = self.index.usage_of(&datasets).await?,
            _ => {}
        }

        let text_bytes = |details: &Details| {
            details.columns.len() + details.view_definition.as_ref().map_or(0, String::len)
        };
        let bytes: usize = self.details.values().map(text_bytes).sum();
        self.memory.resize(size_of_val(&*self.subjects) + bytes);
        let fitting = self.chunk_size * CHUNK_BYTES / bytes.max(1);
        self.chunk_size = fitting.clamp(1, MAX_CHUNK.min(2 * self.chunk_size));
        Ok(())
    }
}
