//! What a copy lacks of its table, and what it keeps.

use std::collections::{HashMap, VecDeque};

use icefront_core::catalog::Digest;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::manifest::{DataFile, ManifestFile, SnapshotManifests, digest_of};
use crate::read::ScanTask;

/// One of the table's data files, with its deletes.
pub(super) struct SourceFile {
    /// It changes whenever the file's live rows may.
    pub key: Uuid,
    pub task: ScanTask,
}

/// The files that hold what a copy has of one data file. There are none if no row is visible.
pub struct Copied {
    pub source: Uuid,
    pub files: Vec<DataFile>,
}

/// The manifests of the snapshot that a copy is up to date with.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Coverage {
    sequence_number: i64,
    manifests: Uuid,
}

pub struct Backlog {
    pub(super) missing: VecDeque<SourceFile>,
    /// The copy's manifests that stay as they are.
    pub(super) manifests: Vec<ManifestFile>,
    /// Its other files that stay, which go in a new manifest.
    pub(super) files: Vec<DataFile>,
    /// Whether the copy has other files than it had.
    pub(super) has_changed: bool,
    pub(super) coverage: Coverage,
    /// The keys of what was copied once, and is no longer in the table.
    pub stale: Vec<Uuid>,
}

impl Coverage {
    pub fn of(list: &SnapshotManifests) -> Self {
        let numbers = list
            .with_live_files()
            .map(|manifest| manifest.sequence_number);
        Self {
            sequence_number: numbers.max().unwrap_or(0),
            manifests: list.digest().as_uuid(),
        }
    }

    /// The manifests that a list has beside these, if they only add data. No delete that is older
    /// than a file applies to it.
    pub fn appended_in<'l>(&self, list: &'l SnapshotManifests) -> Option<Vec<&'l ManifestFile>> {
        let (old, new): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| manifest.sequence_number <= self.sequence_number);
        let only_appends = |manifest: &&ManifestFile| {
            !manifest.has_deletes && manifest.min_sequence_number > self.sequence_number
        };
        (digest_of(old).as_uuid() == self.manifests && new.iter().all(only_appends)).then_some(new)
    }
}

/// Gives each task its key. A file that is listed twice has its rows twice, and so gets two.
pub(super) fn with_keys(tasks: impl IntoIterator<Item = ScanTask>) -> VecDeque<SourceFile> {
    let mut times_listed = HashMap::<_, u64>::new();
    let keyed = |task: ScanTask| {
        let digest = task.digest();
        let number = task.data.sequence_number;
        let times = times_listed.entry((digest, number)).or_default();
        *times += 1;
        let key = Digest::of(&[&digest.0, &number.to_le_bytes(), &times.to_le_bytes()]).as_uuid();
        SourceFile { key, task }
    };
    tasks.into_iter().map(keyed).collect()
}

impl SourceFile {
    pub fn size(&self) -> u64 {
        self.task.data.file.size
    }
}

impl Copied {
    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }
}

impl Backlog {
    /// How many of the table's files are yet to be copied.
    pub fn missing_files(&self) -> usize {
        self.missing.len()
    }

    pub fn missing_bytes(&self) -> u64 {
        self.missing
            .iter()
            .map(SourceFile::size)
            .fold(0, u64::saturating_add)
    }

    pub fn add(&mut self, copied: &[Copied]) {
        for file in copied.iter().flat_map(|copied| &copied.files) {
            self.files.push(file.clone());
            self.has_changed = true;
        }
    }
}
