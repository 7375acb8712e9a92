//! Writes a ref's files anew without the rows that an erasure has found.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::Content;

use super::groups::Group;
use super::replacement::{Purpose, Replacement, schema_of_ref};
use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::find::{Findings, Search};
use crate::manifest::FileFormat;
use crate::read::ScanTask;
use crate::table::Table;

impl TableFiles<'_> {
    /// Writes the files and manifests that take the place of all that was found in a ref's snapshot.
    /// Each file is written anew by itself, so its rows keep their order and their partition.
    pub async fn without_matches(
        &self,
        state: &TableState,
        name: &str,
        search: &Search,
        found: &Findings,
        files_done: &Arc<AtomicU64>,
    ) -> Result<Replacement> {
        let table = Table::new(state)?.with_current_schema(schema_of_ref(state, name));
        let inventory = self.inventory_at(state, state.head(name), table).await?;
        if inventory.why_read_only().is_some() {
            return Err(FileError::Invalid(
                "icefront rewrites no table of format 1. Upgrade it to format 2".to_owned(),
            ));
        }

        // A file of position deletes names its data files, and their paths may show a value. It can
        // go only once no file needs it.
        let tasks = || inventory.tasks.iter();
        let matching = tasks().filter(|task| found.has_file(&task.data.file.path));
        let deletes = matching
            .flat_map(|task| &task.deletes)
            .map(|delete| &delete.file);
        let naming = deletes.filter(|file| {
            file.content == Content::PositionDeletes && file.format != FileFormat::Puffin
        });
        let naming: HashSet<_> = naming.map(|file| &file.path).collect();
        let is_due = |task: &&ScanTask| {
            let mut files = std::iter::once(&task.data)
                .chain(&task.deletes)
                .map(|entry| &entry.file.path);
            files.any(|path| found.has_file(path) || naming.contains(path))
        };

        let mut rewritten = Vec::new();
        for task in tasks().filter(is_due).collect::<Vec<_>>() {
            let group = Group {
                table: inventory.table.clone(),
                sort_order: None,
                sequence_number: inventory.sequence_number,
                partition: inventory
                    .table
                    .spec(task.data.spec_id)?
                    .partition_of(&task.data.file)?,
                tasks: vec![task.clone()],
                erasing: Some(search.filter.clone()),
            };
            rewritten.push(self.rewrite(group, files_done.clone()).await?);
        }
        self.replacement(
            inventory,
            rewritten.into(),
            Purpose::Erasure(found.manifests.clone()),
        )
        .await
    }
}
