//! Finds the delete files that apply to a data file, by the specification's rules of scan planning.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use icefront_core::catalog::Digest;
use icefront_core::rules::Content;

use crate::fault::Result;
use crate::manifest::{FileFormat, ManifestEntry};
use crate::table::{Partition, Table};

/// A data file, and the delete files that its reader must apply.
#[derive(Clone)]
pub struct ScanTask {
    pub data: Arc<ManifestEntry>,
    pub deletes: Vec<Arc<ManifestEntry>>,
}

impl ScanTask {
    /// Names the data file together with its deletes.
    pub(crate) fn digest(&self) -> Digest {
        let name = |entry: &ManifestEntry| {
            let offset = entry.file.content_offset.unwrap_or(0).to_le_bytes();
            [entry.file.path.as_bytes(), &offset].concat()
        };
        let files = std::iter::once(&self.data).chain(&self.deletes);
        let mut names: Vec<_> = files.map(|entry| name(entry)).collect();
        names.sort_unstable();
        Digest::of(&names.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }
}

/// A snapshot's live delete files, by what they can apply to.
#[derive(Default)]
pub struct DeleteIndex {
    /// Those for one data file, by its path or the start of its path.
    by_path: HashMap<Vec<u8>, Vec<Arc<ManifestEntry>>>,
    path_lengths: BTreeSet<usize>,
    /// The others. Those under `None` apply to every partition.
    by_partition: HashMap<Option<Partition>, Vec<Arc<ManifestEntry>>>,
}

impl DeleteIndex {
    pub fn add(&mut self, table: &Table, delete: Arc<ManifestEntry>) -> Result<()> {
        if let Some(path) = delete.file.referenced_file() {
            self.add_for_path(path, delete.clone());
        } else {
            let partition = partition_of(table, &delete)?;
            self.by_partition.entry(partition).or_default().push(delete);
        }
        Ok(())
    }

    /// Adds position deletes for the data files whose paths begin so.
    pub(crate) fn add_for_path(&mut self, path: &[u8], delete: Arc<ManifestEntry>) {
        self.path_lengths.insert(path.len());
        self.by_path.entry(path.into()).or_default().push(delete);
    }

    pub fn task(&self, table: &Table, data: Arc<ManifestEntry>) -> Result<ScanTask> {
        let path = data.file.path.as_bytes();
        let starts = self.path_lengths.range(..=path.len());
        let for_file = starts.filter_map(|length| self.by_path.get(&path[..*length]));
        let for_partition = match partition_of(table, &data)? {
            None => None,
            partition => self.by_partition.get(&partition),
        };
        let for_all = self.by_partition.get(&None);

        let candidates = for_file.chain(for_partition).chain(for_all).flatten();
        let mut deletes: Vec<_> = candidates
            .filter(|delete| applies(delete, &data))
            .cloned()
            .collect();

        // A deletion vector has all the positions that were deleted before it.
        let vectors = deletes.iter().filter(|delete| is_vector(delete));
        if let Some(newest) = vectors.max_by_key(|vector| vector.sequence_number).cloned() {
            deletes.retain(|delete| delete.file.content == Content::EqualityDeletes);
            deletes.push(newest);
        }
        Ok(ScanTask { data, deletes })
    }
}

/// `None` if the file's spec has no partitions.
fn partition_of(table: &Table, entry: &ManifestEntry) -> Result<Option<Partition>> {
    let spec = table.spec(entry.spec_id)?;
    if spec.is_unpartitioned() {
        return Ok(None);
    }
    spec.partition_of(&entry.file).map(Some)
}

fn is_vector(delete: &ManifestEntry) -> bool {
    delete.file.format == FileFormat::Puffin
}

fn applies(delete: &ManifestEntry, data: &ManifestEntry) -> bool {
    if delete.file.content == Content::EqualityDeletes {
        return delete.sequence_number > data.sequence_number;
    }
    let is_for_it = match &delete.file.referenced_data_file {
        Some(path) => *path == data.file.path,
        None => !is_vector(delete),
    };
    is_for_it && delete.sequence_number >= data.sequence_number
}
