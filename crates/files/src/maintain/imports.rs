//! Finds where a table has files outside its own locations, as after an import from another table.

use std::collections::{BTreeSet, HashSet};

use futures_util::future::join_all;
use icefront_core::catalog::Location;
use icefront_core::protocol::table_state::{SnapshotInfo, TableState};

use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::manifest::{ManifestEntry, Metrics};

/// The most folders outside a table's locations that are told apart.
const MAX_FOLDERS: usize = 10_000;
const READS_AT_ONCE: usize = 16;

impl TableFiles<'_> {
    /// The folders of such files, in any snapshot of any ref. What came with a sequence number up to
    /// `known` is passed over, unless that is 0. So is a file that no one can read.
    pub async fn foreign_folders(
        &self,
        table: &TableState,
        known: i64,
    ) -> Result<BTreeSet<Location>> {
        let is_new = |sequence_number| known == 0 || sequence_number > known;
        // An append still has all the files of its parent.
        let is_append = |snapshot: &&SnapshotInfo| snapshot.operation == "append";
        let appends = table.snapshots.values().filter(is_append);
        let covered: HashSet<_> = appends.filter_map(|append| append.parent).collect();

        let mut folders = BTreeSet::new();
        let mut seen = HashSet::new();
        for (id, snapshot) in &table.snapshots {
            if covered.contains(id) || !is_new(snapshot.sequence_number) {
                continue;
            }
            let reading = async {
                let store = self.store.afresh();
                let list = store.read_list_of(table, *id).await?;
                let unseen: Vec<_> = list
                    .with_live_files()
                    .filter(|one| is_new(one.sequence_number) && seen.insert(one.path.clone()))
                    .collect();
                // One that is corrupt must not hide what the others name.
                for some in unseen.chunks(READS_AT_ONCE) {
                    let reads = some
                        .iter()
                        .map(|manifest| store.read_entries(manifest, &Metrics::None));
                    for entries in join_all(reads).await {
                        match entries {
                            Ok(entries) => self.note_foreign(&entries, &mut folders),
                            Err(FileError::Invalid(_)) => {}
                            Err(fault) => return Err(fault),
                        }
                    }
                }
                Ok(())
            };
            match reading.await {
                Ok(()) | Err(FileError::Invalid(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(folders)
    }

    fn note_foreign(&self, entries: &[ManifestEntry], folders: &mut BTreeSet<Location>) {
        for entry in entries.iter().filter(|entry| entry.is_live()) {
            let path = &entry.file.path;
            let own = Location::of_file(path);
            let is_own = own.is_some_and(|(file, _)| self.permit.dataset().owns(&file));
            if !is_own && folders.len() < MAX_FOLDERS {
                let meanings = Location::interpretations_of(&folder_of(path));
                folders.extend(meanings.unwrap_or_default());
            }
        }
    }
}

/// A file's folder, with `.` and `..` followed as a file system would.
fn folder_of(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "." => {}
            ".." => while segments.pop() == Some("") {},
            _ => segments.push(segment),
        }
    }
    segments.pop();
    segments.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_in_a_path_are_followed() {
        let cases = [
            ("s3://lake/t/data/a.parquet", "s3://lake/t/data"),
            ("file:///t/./data/../data/a.parquet", "file:///t/data"),
            ("/own/data//../../t/a.parquet", "/t"),
        ];
        for (path, folder) in cases {
            assert_eq!(folder_of(path), folder);
        }
    }
}
