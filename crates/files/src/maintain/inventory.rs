//! All the live files of a snapshot, with the deletes that apply to each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use icefront_core::catalog::{Dataset, Location};
use icefront_core::ledger::MAIN;
use icefront_core::maintenance::{FILE_SIZE_BOUNDS, Figures};
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::Content;

use super::sort_order::SortOrder;
use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{ManifestEntry, ManifestFile, Metrics, SnapshotManifests};
use crate::read::{DeleteIndex, ScanTask, deleted_rows_by_file};
use crate::store::Store;
use crate::table::Table;
use crate::write::WriteSettings;

/// What one snapshot has.
pub struct Inventory {
    pub(super) table: Arc<Table>,
    pub(super) dataset: Arc<Dataset>,
    pub(super) sequence_number: i64,
    /// The manifests that have live files, each with those.
    pub(super) manifests: Vec<(ManifestFile, Vec<Arc<ManifestEntry>>)>,
    /// How many others its list has.
    pub(super) dead_manifests: usize,
    /// One for each data file.
    pub(super) tasks: Vec<ScanTask>,
    /// How many of a data file's rows position deletes name, by its path.
    pub(super) deleted_rows: HashMap<String, u64>,
    /// The order to write rows in, or why it cannot be kept.
    pub(super) sort_order: std::result::Result<Option<Arc<SortOrder>>, String>,
    pub(super) file_bytes: u64,
    pub(super) manifest_bytes: u64,
}

/// Tells delete files apart. Many deletion vectors can share a path.
pub(super) type FileId<'e> = (&'e str, Option<u64>);

pub(super) fn id_of(entry: &ManifestEntry) -> FileId<'_> {
    (&entry.file.path, entry.file.content_offset)
}

impl TableFiles<'_> {
    /// Reads the manifests of `main`, and the position deletes whose manifests do not say which
    /// file they are for.
    pub async fn inventory(&self, state: &TableState) -> Result<Inventory> {
        self.inventory_at(state, state.head(MAIN), Table::new(state)?)
            .await
    }

    /// The same for any snapshot, or for none.
    pub(crate) async fn inventory_at(
        &self,
        state: &TableState,
        head: Option<i64>,
        table: Table,
    ) -> Result<Inventory> {
        let store = self.store.afresh();
        let list = match head {
            Some(id) => store.read_list_of(state, id).await?,
            None => SnapshotManifests::default(),
        };
        let live: Vec<_> = list.with_live_files().collect();
        let mut manifests = Vec::new();
        let keep = |manifest: &ManifestFile, entries: Vec<ManifestEntry>| {
            let entries = entries.into_iter().map(Arc::new).collect();
            manifests.push((manifest.clone(), entries));
        };
        store
            .live_entries_of_each(&live, &Metrics::None, keep)
            .await?;

        let settings = WriteSettings::of(&table)?;
        let mut inventory = Inventory {
            dataset: self.permit.dataset().clone(),
            sequence_number: head.map_or(0, |id| state.snapshots[&id].sequence_number),
            dead_manifests: list.manifests.len() - manifests.len(),
            manifests,
            tasks: Vec::new(),
            deleted_rows: HashMap::new(),
            sort_order: SortOrder::of(state, &table).map(|order| order.map(Arc::new)),
            file_bytes: settings.file_bytes as u64,
            manifest_bytes: settings.manifest_bytes as u64,
            table: Arc::new(table),
        };
        let match_deletes = move |store: &Store| {
            inventory.match_deletes(store)?;
            Ok(inventory)
        };
        store.on_thread(match_deletes).await
    }
}

impl Inventory {
    pub(crate) fn into_tasks(self) -> Vec<ScanTask> {
        self.tasks
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Arc<ManifestEntry>> {
        self.manifests.iter().flat_map(|(_, entries)| entries)
    }

    /// Makes a task of each data file. Position deletes go to the files that they name, so that
    /// one row's delete does not have its whole partition rewritten.
    fn match_deletes(&mut self, store: &Store) -> Result<()> {
        let (data, deletes): (Vec<_>, Vec<_>) = self
            .entries()
            .cloned()
            .partition(|entry| entry.file.content == Content::Data);
        let paths: HashSet<_> = data.iter().map(|entry| entry.file.path.as_str()).collect();

        let mut index = DeleteIndex::default();
        for delete in deletes {
            let file = &delete.file;
            if file.content == Content::EqualityDeletes {
                index.add(&self.table, delete)?;
                continue;
            }
            let only_file = file.referenced_file();
            let named = match only_file.and_then(|path| str::from_utf8(path).ok()) {
                Some(path) if file.referenced_data_file.is_some() || paths.contains(path) => {
                    vec![(path.to_owned(), file.rows)]
                }
                _ => deleted_rows_by_file(store, file)?,
            };
            for (path, rows) in named {
                if paths.contains(path.as_str()) {
                    index.add_for_path(path.as_bytes(), delete.clone());
                    let total = self.deleted_rows.entry(path).or_default();
                    *total = total.saturating_add(rows);
                }
            }
        }

        let tasks = data
            .iter()
            .map(|file| index.task(&self.table, file.clone()));
        self.tasks = tasks.collect::<Result<_>>()?;
        Ok(())
    }

    /// The delete files that none of these tasks needs.
    pub(super) fn deletes_unused_by<'t>(
        &self,
        tasks: impl Iterator<Item = &'t ScanTask>,
    ) -> impl Iterator<Item = &Arc<ManifestEntry>> {
        let needed = tasks.flat_map(|task| &task.deletes);
        let needed: HashSet<_> = needed.map(|delete| id_of(delete)).collect();
        self.entries().filter(move |entry| {
            entry.file.content != Content::Data && !needed.contains(&id_of(entry))
        })
    }

    /// Why icefront cannot write this table's manifests, and so can only expire its history.
    pub(super) fn why_read_only(&self) -> Option<&'static str> {
        (self.table.format_version < 2).then_some("icefront compacts no table of format 1")
    }

    /// Why no data file is rewritten, if none can be.
    pub fn why_not_compacted(&self) -> Option<&str> {
        let of_order = self.sort_order.as_ref().err().map(String::as_str);
        self.why_read_only().or(of_order)
    }

    pub(super) fn owns(&self, entry: &ManifestEntry) -> bool {
        Location::of_file(&entry.file.path).is_some_and(|(file, _)| self.dataset.owns(&file))
    }

    /// Fills in the figures that manifests give.
    pub(super) fn count(&self, figures: &mut Figures) {
        // Many deletion vectors can share a file.
        let size = |entry: &Arc<ManifestEntry>| entry.file.content_size.unwrap_or(entry.file.size);
        figures.live_bytes = Some(self.entries().map(size).fold(0, u64::saturating_add));
        figures.manifests = Some((self.manifests.len() + self.dead_manifests) as u64);
        figures.data_files = Some(self.tasks.len() as u64);
        figures.delete_files = Some((self.entries().count() - self.tasks.len()) as u64);

        figures.file_sizes = vec![0; FILE_SIZE_BOUNDS.len() + 1];
        for task in &self.tasks {
            let class = FILE_SIZE_BOUNDS.partition_point(|bound| *bound <= task.data.file.size);
            figures.file_sizes[class] += 1;
        }
    }
}
