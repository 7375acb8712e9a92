//! Makes the snapshot that puts rewritten files and merged manifests in place of the old ones.
//!
//! Its manifests are written once, for a ref as an [`Inventory`] has it. They stay right for as
//! long as writers only append, so a new manifest list is all that each later head takes.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use icefront_core::ledger::REPLACE;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::Content;
use icefront_core::time::Millis;
use serde_json::{Value, json};

use super::groups::Effort;
use super::inventory::{FileId, Inventory, id_of};
use super::rewrite::Rewritten;
use crate::TableFiles;
use crate::cache::list_path;
use crate::fault::Result;
use crate::manifest::new_snapshot_id;
use crate::manifest::{
    DataFile, ListWriter, ManifestEntry, ManifestFile, ManifestWriter, Metrics, NewManifestList,
    Status,
};
use crate::read::ScanTask;
use crate::store::Store;

/// How many bytes of manifests are read at once, with all their statistics, to be rewritten.
const REWRITE_BYTES: u64 = 1 << 20;

/// Why files are replaced.
#[derive(Clone)]
pub enum Purpose {
    Compaction,
    /// Small manifests are joined.
    Merge(Effort),
    /// These manifests are written anew too, and no new one says what was removed, since that has
    /// the bounds of erased rows. The snapshot has no parent. So a writer that began before it cannot
    /// prove that its files are still there, and tries again.
    Erasure(HashSet<String>),
}

/// The manifests of a new snapshot, which have been written.
pub struct Replacement {
    snapshot_id: i64,
    is_erasure: bool,
    /// The sequence number and the manifests of the snapshot that it was made for.
    base_sequence_number: i64,
    base: HashSet<String>,
    replaced: HashSet<String>,
    written: Vec<ManifestFile>,
    before: FileTotals,
    pub added: FileTotals,
    pub removed: FileTotals,
    /// What the manifests hold that writers have appended since, by their paths.
    appended: HashMap<String, FileTotals>,
    /// How many groups are left out, since a writer has changed their files.
    pub outdated_groups: usize,
}

/// A snapshot whose manifest list has been written.
pub struct ReplacingSnapshot {
    pub id: i64,
    /// As an `add-snapshot` has it.
    pub json: Value,
}

/// What a snapshot's summary says of some files.
#[derive(Clone, Copy, Default)]
pub struct FileTotals {
    pub data_files: u64,
    pub delete_files: u64,
    pub data_bytes: u64,
    bytes: u64,
    rows: u64,
    position_deletes: u64,
    equality_deletes: u64,
}

impl FileTotals {
    fn of<'f>(files: impl IntoIterator<Item = &'f DataFile>) -> Self {
        let mut totals = Self::default();
        for file in files {
            let (count, rows) = match file.content {
                Content::Data => (&mut totals.data_files, &mut totals.rows),
                Content::PositionDeletes => {
                    (&mut totals.delete_files, &mut totals.position_deletes)
                }
                Content::EqualityDeletes => {
                    (&mut totals.delete_files, &mut totals.equality_deletes)
                }
            };
            *count += 1;
            *rows = rows.saturating_add(file.rows);
            let size = file.content_size.unwrap_or(file.size);
            totals.bytes = totals.bytes.saturating_add(size);
            if file.content == Content::Data {
                totals.data_bytes = totals.data_bytes.saturating_add(size);
            }
        }
        totals
    }

    /// Each figure, with the end of its keys in a summary.
    fn by_key(self) -> [(&'static str, u64); 6] {
        [
            ("records", self.rows),
            ("data-files", self.data_files),
            ("files-size", self.bytes),
            ("delete-files", self.delete_files),
            ("position-deletes", self.position_deletes),
            ("equality-deletes", self.equality_deletes),
        ]
    }
}

impl TableFiles<'_> {
    /// Writes the manifests that have the `rewritten` files in place of their groups, and no delete
    /// file that is no longer needed.
    pub async fn replacement(
        &self,
        inventory: Inventory,
        rewritten: Arc<[Rewritten]>,
        purpose: Purpose,
    ) -> Result<Replacement> {
        let write = move |store: &Store| inventory.replacement(store, &rewritten, &purpose);
        self.store.afresh().on_thread(write).await
    }

    /// Writes the manifest list that puts a replacement on top of a ref. `None` if writers have
    /// done more than append since the replacement was made.
    pub async fn snapshot_of(
        &self,
        replacement: &mut Replacement,
        state: &TableState,
        name: &str,
    ) -> Result<Option<ReplacingSnapshot>> {
        let Some(head) = state.head(name) else {
            return Ok(None);
        };
        let head_list = list_path(state, head)?;
        let list = self.store.read_list(head_list).await?;
        let (known, new): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| replacement.base.contains(&manifest.path));
        let is_appended = |manifest: &&ManifestFile| {
            !manifest.has_deletes && manifest.min_sequence_number > replacement.base_sequence_number
        };
        let known: HashSet<_> = known.iter().map(|manifest| &manifest.path).collect();
        if known.len() < replacement.base.len() || !new.iter().all(is_appended) {
            return Ok(None);
        }

        let appended = &mut replacement.appended;
        let mut unread = new.clone();
        unread.retain(|manifest| !appended.contains_key(&manifest.path));
        let count = |manifest: &ManifestFile, entries: Vec<ManifestEntry>| {
            let totals = FileTotals::of(entries.iter().map(|entry| &entry.file));
            appended.insert(manifest.path.clone(), totals);
        };
        self.store
            .live_entries_of_each(&unread, &Metrics::None, count)
            .await?;

        let kept = list.with_live_files();
        let kept = kept.filter(|manifest| !replacement.replaced.contains(&manifest.path));
        let manifests = kept.chain(&replacement.written).cloned().collect();
        let id = replacement.snapshot_id;
        let parent = Some(head).filter(|_| !replacement.is_erasure);
        let new_list = ListWriter::whole_list(state, parent, id, manifests)?;
        let path = NewManifestList::path_beside(head_list, id);
        self.store.write(&path, new_list.bytes()).await?;

        let after_parent = state.snapshots[&head].timestamp_ms.saturating_add(1);
        let mut json = json!({
            "snapshot-id": id,
            "sequence-number": new_list.sequence_number,
            "timestamp-ms": Millis::now().0.max(after_parent),
            "manifest-list": path,
            "schema-id": schema_of_ref(state, name),
            "summary": replacement.summary(&new),
        });
        if let Some(parent) = parent {
            json["parent-snapshot-id"] = parent.into();
        }
        if let Some((first_row_id, added_rows)) = new_list.row_ids {
            json["first-row-id"] = first_row_id.into();
            json["added-rows"] = added_rows.into();
        }
        Ok(Some(ReplacingSnapshot { id, json }))
    }
}

impl Replacement {
    /// The summary on top of a head that has had these manifests appended.
    fn summary(&self, appended: &[&ManifestFile]) -> BTreeMap<String, String> {
        let mut summary = BTreeMap::new();
        let operation = if self.is_erasure {
            "overwrite"
        } else {
            REPLACE
        };
        summary.insert("operation".to_owned(), operation.to_owned());
        for (position, (key, before)) in self.before.by_key().into_iter().enumerate() {
            let figure = |totals: &FileTotals| totals.by_key()[position].1;
            let (added, removed) = (figure(&self.added), figure(&self.removed));
            let since = appended.iter().map(|one| figure(&self.appended[&one.path]));
            let total = since.fold(before.saturating_sub(removed), u64::saturating_add);
            let total = total.saturating_add(added);
            summary.insert(format!("total-{key}"), total.to_string());

            let removal = match key {
                "records" | "data-files" => "deleted",
                _ => "removed",
            };
            for (verb, change) in [("added", added), (removal, removed)] {
                if change > 0 {
                    summary.insert(format!("{verb}-{key}"), change.to_string());
                }
            }
        }
        summary
    }
}

impl Inventory {
    fn replacement(
        &self,
        store: &Store,
        rewritten: &[Rewritten],
        purpose: &Purpose,
    ) -> Result<Replacement> {
        let current = self.still_current(rewritten);
        let inputs = current.iter().flat_map(|one| &one.group.tasks);
        let mut removed: HashSet<_> = inputs.map(|task| id_of(&task.data)).collect();

        // The new files need the equality deletes that came while they were being written.
        let tasks = self.tasks.iter();
        let others = tasks.filter(|task| !removed.contains(&id_of(&task.data)));
        let oldest_read = current.iter().map(|one| one.group.sequence_number).min();
        let unused = self.deletes_unused_by(others);
        let unused = unused.filter(|delete| !oldest_read.is_some_and(|at| is_later(delete, at)));
        let unused: Vec<_> = unused.map(|delete| id_of(delete)).collect();
        removed.extend(unused);
        let is_removed = |entry: &&Arc<ManifestEntry>| removed.contains(&id_of(entry));

        let mut replaced = match purpose {
            Purpose::Compaction => HashSet::new(),
            Purpose::Merge(effort) => self
                .small_manifests(*effort)
                .into_iter()
                .map(|manifest| manifest.path.clone())
                .collect(),
            Purpose::Erasure(manifests) => manifests.clone(),
        };
        for (manifest, entries) in &self.manifests {
            if entries.iter().any(|entry| is_removed(&entry)) {
                replaced.insert(manifest.path.clone());
            }
        }

        let snapshot_id = new_snapshot_id();
        let is_erasure = matches!(purpose, Purpose::Erasure(_));
        let all = || self.manifests.iter().map(|(manifest, _)| manifest);
        let old: Vec<_> = all().filter(|one| replaced.contains(&one.path)).collect();
        Ok(Replacement {
            snapshot_id,
            base_sequence_number: self.sequence_number,
            base: all().map(|manifest| manifest.path.clone()).collect(),
            is_erasure,
            written: self.write_manifests(
                store,
                snapshot_id,
                &old,
                &removed,
                &current,
                is_erasure,
            )?,
            replaced,
            before: FileTotals::of(self.entries().map(|entry| &entry.file)),
            added: FileTotals::of(current.iter().flat_map(|one| &one.files)),
            removed: FileTotals::of(self.entries().filter(is_removed).map(|entry| &entry.file)),
            appended: HashMap::new(),
            outdated_groups: rewritten.len() - current.len(),
        })
    }

    /// The groups whose files are all still there, once, with the deletes that they were read with.
    fn still_current<'r>(&self, rewritten: &'r [Rewritten]) -> Vec<&'r Rewritten> {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for task in &self.tasks {
            by_path.entry(&task.data.file.path).or_default().push(task);
        }
        let is_current = |one: &&Rewritten| {
            let read_at = one.group.sequence_number;
            one.group.tasks.iter().all(|then| {
                let now = by_path.get(&then.data.file.path).map(Vec::as_slice);
                matches!(now, Some([now]) if has_same_rows(then, now, read_at))
            })
        };
        rewritten.iter().filter(is_current).collect()
    }

    fn write_manifests(
        &self,
        store: &Store,
        snapshot_id: i64,
        old: &[&ManifestFile],
        removed: &HashSet<FileId<'_>>,
        rewritten: &[&Rewritten],
        is_erasure: bool,
    ) -> Result<Vec<ManifestFile>> {
        // Removed files have manifests of their own, which readers skip and the next writer drops.
        // A writer that was deleting rows of such a file finds it there, and tries again.
        let mut writers = BTreeMap::new();
        let mut add = |entry: &ManifestEntry| {
            let has_deletes = entry.file.content != Content::Data;
            let writer = match writers.entry((entry.spec_id, has_deletes, entry.is_live())) {
                Entry::Occupied(found) => found.into_mut(),
                Entry::Vacant(place) => {
                    let (table, spec_id) = (&self.table, entry.spec_id);
                    let writer =
                        ManifestWriter::new(store, table, spec_id, has_deletes, snapshot_id);
                    place.insert(writer?)
                }
            };
            writer.add_entry(entry)
        };

        let mut room = REWRITE_BYTES;
        let parts = old.chunk_by(|last, next| {
            room = room.saturating_sub(last.length);
            let fits = next.length <= room;
            room = if fits { room } else { REWRITE_BYTES };
            fits
        });
        for part in parts {
            let reading = store.afresh();
            for mut entry in store.wait(reading.live_entries(part, &Metrics::All))? {
                entry.status = Status::Existing;
                if removed.contains(&id_of(&entry)) {
                    entry.status = Status::Deleted;
                    entry.snapshot_id = Some(snapshot_id);
                }
                if entry.is_live() || !is_erasure {
                    add(&entry)?;
                }
            }
        }

        for Rewritten { group, files } in rewritten {
            for file in files {
                add(&ManifestEntry {
                    status: Status::Added,
                    spec_id: group.partition.spec_id,
                    snapshot_id: Some(snapshot_id),
                    sequence_number: group.sequence_number,
                    file_sequence_number: None,
                    inherits_numbers: false,
                    file: file.clone(),
                })?;
            }
        }

        let mut written = Vec::new();
        for writer in writers.into_values() {
            written.extend(writer.finish()?);
        }
        Ok(written)
    }
}

/// The id of the schema with which a ref is read. A tag keeps that of its snapshot.
pub(super) fn schema_of_ref(state: &TableState, name: &str) -> Option<i64> {
    let tag = state.refs.get(name).filter(|target| target.is_tag());
    let of_tag = tag.and_then(|tag| state.snapshots.get(&tag.snapshot_id)?.schema_id);
    of_tag.or(state.counters.current_schema_id)
}

/// Whether this is an equality delete from after the sequence number `read_at`. It applies to a
/// file that was written from that snapshot just as to the files that were read.
fn is_later(delete: &ManifestEntry, read_at: i64) -> bool {
    delete.file.content == Content::EqualityDeletes && delete.sequence_number > read_at
}

/// Whether a data file gives the rows now that it gave then, but for later equality deletes. It may
/// have gained a delete, or lost one to a rollback.
fn has_same_rows(then: &ScanTask, now: &ScanTask, read_at: i64) -> bool {
    fn deletes(task: &ScanTask, read_at: i64) -> BTreeSet<FileId<'_>> {
        let earlier = task.deletes.iter().filter(|one| !is_later(one, read_at));
        earlier.map(|delete| id_of(delete)).collect()
    }
    then.data.sequence_number == now.data.sequence_number
        && then.data.file.first_row_id == now.data.file.first_row_id
        && deletes(then, read_at) == deletes(now, read_at)
}
