//! The files that a table's snapshots reach.
//!
//! They are told apart by their names alone. So however a path is spelt, and whatever link or alias
//! it goes through, it protects its file. The price is that a file stays while another has its name.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::catalog::Digest;
use icefront_runtime::config;
use percent_encoding::percent_decode_str;

use crate::cache::ListOfSnapshot;
use crate::fault::{FileError, Result};
use crate::manifest::{ManifestEntry, ManifestFile, Metrics};
use crate::store::Store;

/// How many lists or manifests are read at a time.
pub(super) const READS_AT_ONCE: usize = 16;
/// The most memory that one name takes in a set that is growing.
const BYTES_PER_NAME: usize = 32;

/// What to do about a list or a manifest that is missing or corrupt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfUnreadable {
    Fail,
    /// No snapshot of the table has it, so no reader can get past it either.
    Skip,
}

#[derive(Default)]
pub(super) struct Reach {
    names: HashSet<u64>,
    /// The lists and manifests whose contents are in `names`, by their paths.
    opened: HashSet<String>,
}

/// A digest of a file's name. It is the same in every release, since the Index keeps some.
pub(crate) fn name_digest(path: &str) -> u64 {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let digest = Digest::of(&[name.to_lowercase().as_bytes()]);
    digest.as_uuid().as_u64_pair().1
}

/// The digest of each name that some store may take a path to end in.
fn possible_names(path: &str) -> Vec<u64> {
    let mut names = vec![name_digest(path)];
    if path.contains(['%', '?', '#']) {
        let before_query = path.split(['?', '#']).next().unwrap_or(path);
        let decoded = |text| name_digest(&percent_decode_str(text).decode_utf8_lossy());
        names.extend([
            name_digest(before_query),
            decoded(path),
            decoded(before_query),
        ]);
    }
    names
}

impl IfUnreadable {
    fn apply<T>(self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(FileError::Invalid(_)) if self == Self::Skip => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub async fn read_list(
        self,
        store: &Store,
        list: &ListOfSnapshot,
    ) -> Result<Option<Vec<ManifestFile>>> {
        let list = list.read(&store.afresh()).await;
        Ok(self.apply(list)?.map(|list| list.manifests))
    }

    /// Returns what `pick` takes from each live entry of a manifest.
    pub async fn read_manifest<T>(
        self,
        store: &Store,
        manifest: &ManifestFile,
        pick: impl Fn(ManifestEntry) -> T,
    ) -> Result<Option<Vec<T>>> {
        if !manifest.has_live_files() {
            return Ok(Some(Vec::new()));
        }
        let store = store.afresh();
        let entries = store.live_entries(&[manifest], &Metrics::None).await;
        let entries = self.apply(entries)?;
        Ok(entries.map(|entries| entries.into_iter().map(pick).collect()))
    }
}

impl Reach {
    pub fn includes(&self, path: &str) -> bool {
        let mut names = possible_names(path).into_iter();
        names.any(|name| self.names.contains(&name))
    }

    pub fn add_file(&mut self, path: &str) {
        self.names.extend(possible_names(path));
    }

    /// Adds manifest lists, with all that they lead to. What it has opened before is not read again.
    pub async fn add_lists(
        &mut self,
        store: &Store,
        mut lists: Vec<ListOfSnapshot>,
        if_unreadable: IfUnreadable,
    ) -> Result<()> {
        lists.retain(|list| !self.opened.contains(&list.path));
        let read = |list: ListOfSnapshot| async move {
            let manifests = if_unreadable.read_list(store, &list).await?;
            Ok::<_, FileError>((list.path, manifests))
        };
        let mut unread = Vec::new();
        let mut queued = HashSet::new();
        let mut read_lists = Vec::new();
        let mut reads = stream::iter(lists)
            .map(read)
            .buffer_unordered(READS_AT_ONCE);
        while let Some((list, manifests)) = reads.try_next().await? {
            self.add_file(&list);
            read_lists.extend(manifests.is_some().then_some(list));
            for manifest in manifests.into_iter().flatten() {
                if !self.opened.contains(&manifest.path) && !queued.contains(&manifest.path) {
                    queued.insert(manifest.path.clone());
                    unread.push(manifest);
                }
            }
        }

        self.add_manifests(store, unread, if_unreadable).await?;
        // A list with a manifest that was skipped must be opened again if a snapshot comes to have it.
        if queued.is_subset(&self.opened) {
            self.opened.extend(read_lists);
        }
        Ok(())
    }

    /// The manifests of these lists that it does not include.
    pub async fn other_manifests(
        &self,
        store: &Store,
        lists: Vec<String>,
    ) -> Result<Vec<ManifestFile>> {
        let read = |list: String| async move {
            let manifests = IfUnreadable::Skip
                .read_list(store, &ListOfSnapshot::at(list))
                .await?;
            Ok::<_, FileError>(manifests.unwrap_or_default())
        };

        let mut by_path = HashMap::new();
        let mut reads = stream::iter(lists)
            .map(read)
            .buffer_unordered(READS_AT_ONCE);
        while let Some(manifests) = reads.try_next().await? {
            for manifest in manifests {
                if !by_path.contains_key(&manifest.path) && !self.includes(&manifest.path) {
                    by_path.insert(manifest.path.clone(), manifest);
                }
            }
        }
        Ok(by_path.into_values().collect())
    }

    async fn add_manifests(
        &mut self,
        store: &Store,
        manifests: Vec<ManifestFile>,
        if_unreadable: IfUnreadable,
    ) -> Result<()> {
        let read = |manifest: ManifestFile| async move {
            let names = |entry: ManifestEntry| possible_names(&entry.file.path);
            let names = if_unreadable.read_manifest(store, &manifest, names).await?;
            Ok::<_, FileError>((manifest.path, names))
        };
        let max_names = config::bytes(store.allowance.limits.max_bytes) / BYTES_PER_NAME;
        let mut reads = stream::iter(manifests)
            .map(read)
            .buffer_unordered(READS_AT_ONCE);
        while let Some((path, names)) = reads.try_next().await? {
            self.add_file(&path);
            self.opened.extend(names.is_some().then_some(path));
            self.names.extend(names.into_iter().flatten().flatten());
            if self.names.len() > max_names {
                return Err(FileError::Invalid(format!(
                    "its snapshots have more than {max_names} files (icefront's worker.memory)"
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spelling_of_a_path_protects_its_file() {
        let cases = [
            ("s3a://Lake/t/data/a.parquet", true),
            ("s3://alias-of-lake/t//data/a.parquet", true),
            ("https://host/lake/t/data/a.parquet?versionId=3/4", true),
            ("s3://lake/t/data/%61.parquet", true),
            ("s3://lake/t/data%2Fa.parquet", true),
            ("data\\A.PARQUET", true),
            ("s3://lake/t/data/b.parquet", false),
            ("s3://lake/t/a.parquet/b", false),
        ];
        for (spelling, is_protected) in cases {
            let mut reach = Reach::default();
            reach.add_file(spelling);
            let found = reach.includes("s3://lake/t/data/a.parquet");
            assert_eq!(found, is_protected, "{spelling}");
        }
    }
}
