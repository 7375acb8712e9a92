//! Finds every file of a table that holds matching rows or their bounds, for an erasure.
//!
//! It opens the files of all snapshots, and those in the table's locations that no snapshot names.
//! A row that has been deleted is still in its file, and so counts.

mod bounds;
mod loose;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::{StreamExt, stream};
use icefront_core::filter::Predicate;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::Content;

use self::bounds::shows_match;
use crate::TableFiles;
use crate::delete::{ListedFile, name_digest};
use crate::fault::{FileError, Result};
use crate::filter::RowFilter;
use crate::manifest::{ManifestEntry, ManifestFile, Metrics};
use crate::read::{RowReader, ScanTask};
use crate::store::{Store, decoding};
use crate::table::Table;

const READS_AT_ONCE: usize = 16;
const FILES_AT_ONCE: usize = 32;
/// The spec with which a file is read that no manifest names.
const NO_SPEC: i32 = -1;

/// A filter on one table. It remembers the files that it has read, since those never change.
pub struct Search {
    table: Arc<Table>,
    pub(crate) filter: Arc<RowFilter>,
    /// Whether each file has a matching row, by its path.
    read: HashMap<String, bool>,
    files_done: Arc<AtomicU64>,
}

#[derive(Default)]
pub struct Findings {
    /// The snapshots that lead to a matching row or bound.
    pub snapshots: BTreeSet<i64>,
    /// The data files and delete files that snapshots name.
    files: HashSet<String>,
    pub(crate) manifests: HashSet<String>,
    /// The files that no snapshot names.
    loose: Vec<ListedFile>,
    /// Why some files could not be searched.
    pub unreadable: BTreeSet<String>,
}

/// What one manifest says, as far as a search needs it.
#[derive(Default)]
struct Summary {
    /// The live files that have rows of the table, or some of their columns.
    to_read: Vec<ManifestEntry>,
    /// The files that it names as deleted.
    deleted: Vec<String>,
    /// The delete files and the deleted files whose entries show a match.
    showing: Vec<String>,
}

impl Search {
    /// Adds one to `files_done` for each file that it reads.
    pub fn new(
        predicate: Predicate,
        state: &TableState,
        files_done: Arc<AtomicU64>,
    ) -> Result<Self> {
        let table = Table::new(state)?.with_empty_spec(NO_SPEC);
        Ok(Self {
            filter: RowFilter::new(predicate, &table)?.into(),
            table: table.into(),
            read: HashMap::new(),
            files_done,
        })
    }

    fn has_match(&self, path: &str) -> bool {
        self.read.get(path) == Some(&true)
    }

    fn summarize(&self, manifest: &str, entries: Vec<ManifestEntry>) -> Result<Summary> {
        let mut summary = Summary::default();
        for mut entry in entries {
            let file = &entry.file;
            let is_read = entry.is_live() && file.content == Content::Data;
            if !is_read && decoding(manifest, || shows_match(file, &self.table, &self.filter))? {
                summary.showing.push(file.path.clone());
            }
            let has_tested_key = self
                .filter
                .ids
                .iter()
                .any(|id| file.equality_ids.contains(id));
            if !entry.is_live() {
                summary.deleted.push(entry.file.path);
            } else if is_read || has_tested_key {
                entry.file.columns = Vec::new();
                summary.to_read.push(entry);
            }
        }
        Ok(summary)
    }

    fn is_tainted(&self, summary: &Summary) -> bool {
        let live = summary.to_read.iter().map(|entry| &entry.file.path);
        !summary.showing.is_empty()
            || live
                .chain(&summary.deleted)
                .any(|path| self.has_match(path))
    }
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.snapshots.is_empty() && self.loose.is_empty()
    }

    /// How many files hold matching rows or bounds.
    pub fn count(&self) -> usize {
        self.files.len() + self.manifests.len() + self.loose.len()
    }

    pub(crate) fn has_file(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    /// Notes why a file cannot be searched. An outage is no such reason, and ends the search.
    fn unless_unreadable<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(FileError::Invalid(reason)) => {
                self.unreadable.insert(reason);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

impl TableFiles<'_> {
    pub async fn find(&self, search: &mut Search, state: &TableState) -> Result<Findings> {
        search.table = Table::new(state)?.with_empty_spec(NO_SPEC).into();
        let mut found = Findings::default();
        let manifests = self.manifests_of_all(state, &mut found).await?;

        let mut named: HashSet<_> = state
            .snapshots
            .values()
            .filter_map(|snapshot| snapshot.manifest_list.as_deref())
            .map(name_digest)
            .collect();
        let mut summaries = Vec::new();
        for some in manifests.chunks(READS_AT_ONCE) {
            let reads = some
                .iter()
                .map(|(manifest, _)| self.entries_for(search, manifest));
            for ((manifest, snapshots), entries) in
                some.iter().zip(futures_util::future::join_all(reads).await)
            {
                let entries = found.unless_unreadable(entries)?.unwrap_or_default();
                named.insert(name_digest(&manifest.path));
                named.extend(
                    entries
                        .iter()
                        .filter(|entry| entry.is_live())
                        .map(|entry| name_digest(&entry.file.path)),
                );
                summaries.push((
                    manifest,
                    snapshots,
                    search.summarize(&manifest.path, entries)?,
                ));
            }
        }

        let all = summaries
            .iter()
            .flat_map(|(_, _, summary)| &summary.to_read);
        self.read_files(search, all.collect(), &mut found).await?;
        self.find_loose(search, &named, &mut found).await?;
        for (manifest, snapshots, summary) in summaries {
            if search.is_tainted(&summary) {
                found.manifests.insert(manifest.path.clone());
                found.snapshots.extend(snapshots);
                let live = summary.to_read.into_iter().map(|entry| entry.file.path);
                found.files.extend(
                    live.filter(|path| search.has_match(path))
                        .chain(summary.showing),
                );
            }
        }
        Ok(found)
    }

    /// How many of the rows of a snapshot match.
    pub async fn count_matches(
        &self,
        search: &Search,
        state: &TableState,
        head: Option<i64>,
        found: &Findings,
    ) -> Result<u64> {
        if head.is_none_or(|head| !found.snapshots.contains(&head)) {
            return Ok(0);
        }
        let inventory = self.inventory_at(state, head, Table::new(state)?).await?;
        let mut tasks = inventory.into_tasks();
        tasks.retain(|task| found.has_file(&task.data.file.path));
        let table = search.table.clone();
        let filter = search.filter.clone();
        let count = move |store: &Store| {
            let mut reader = RowReader::new(store, &table, filter.columns.clone());
            tasks
                .iter()
                .map(|task| matches_in(&mut reader, &filter, task))
                .sum()
        };
        self.store.afresh().on_thread(count).await
    }

    /// Each manifest of any snapshot, with the snapshots that have it.
    async fn manifests_of_all(
        &self,
        state: &TableState,
        found: &mut Findings,
    ) -> Result<Vec<(ManifestFile, Vec<i64>)>> {
        let read = |id: i64| async move { (id, self.store.afresh().read_list_of(state, id).await) };
        let ids: Vec<_> = state.snapshots.keys().copied().collect();
        let mut lists = stream::iter(ids).map(read).buffer_unordered(READS_AT_ONCE);
        let mut by_path = HashMap::<_, (_, Vec<_>)>::new();
        while let Some((id, list)) = lists.next().await {
            for manifest in found.unless_unreadable(list)?.unwrap_or_default().manifests {
                by_path
                    .entry(manifest.path.clone())
                    .or_insert((manifest, Vec::new()))
                    .1
                    .push(id);
            }
        }
        Ok(by_path.into_values().collect())
    }

    async fn entries_for(
        &self,
        search: &Search,
        manifest: &ManifestFile,
    ) -> Result<Vec<ManifestEntry>> {
        let metrics = Metrics::Of(search.filter.ids.as_slice().into());
        self.store.afresh().read_entries(manifest, &metrics).await
    }

    /// Reads the filter's columns of the files that the search does not know yet.
    async fn read_files(
        &self,
        search: &mut Search,
        mut entries: Vec<&ManifestEntry>,
        found: &mut Findings,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        entries.retain(|entry| {
            !search.read.contains_key(&entry.file.path) && seen.insert(&entry.file.path)
        });
        for some in entries.chunks(FILES_AT_ONCE) {
            let tasks: Vec<_> = some
                .iter()
                .map(|entry| ScanTask {
                    data: ManifestEntry::clone(entry).into(),
                    deletes: Vec::new(),
                })
                .collect();
            let table = search.table.clone();
            let filter = search.filter.clone();
            let read = move |store: &Store| {
                // A file that fails here fails again by itself.
                let _ = store.read_ahead(tasks.iter().map(|task| task.data.file.path.as_str()));
                let mut reader = RowReader::new(store, &table, filter.columns.clone());
                Ok(tasks
                    .iter()
                    .map(|task| matches_in(&mut reader, &filter, task))
                    .collect::<Vec<_>>())
            };
            for (entry, matches) in some.iter().zip(self.store.afresh().on_thread(read).await?) {
                if let Some(matches) = found.unless_unreadable(matches)? {
                    search.read.insert(entry.file.path.clone(), matches > 0);
                }
            }
            search
                .files_done
                .fetch_add(some.len() as u64, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Counts the matching rows. In equality deletes that lack one of the filter's columns, any row
/// counts that could match.
fn matches_in(reader: &mut RowReader<'_>, filter: &RowFilter, task: &ScanTask) -> Result<u64> {
    let file = &task.data.file;
    let is_partial = file.content == Content::EqualityDeletes
        && !filter.ids.iter().all(|id| file.equality_ids.contains(id));
    let mut count = 0;
    for batch in reader.open(task)? {
        let batch = batch?;
        let truths = decoding(&file.path, || {
            filter.evaluate(batch.columns(), batch.num_rows())
        })?;
        count += if is_partial {
            truths.len() - truths.false_count()
        } else {
            truths.true_count()
        };
    }
    Ok(count as u64)
}
