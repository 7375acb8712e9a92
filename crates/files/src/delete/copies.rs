//! Deletes the files of a restricted copy. icefront alone writes there, and nothing is committed.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::catalog::Location;
use icefront_core::time::Millis;

use super::listing::ListedFile;
use super::raw::MAX_CONCURRENT_DELETES;
use super::reach::{IfUnreadable, Reach};
use crate::TableFiles;
use crate::cache::ListOfSnapshot;
use crate::copy::{CopyVersion, METADATA_SUFFIX, list_of_version};
use crate::fault::{FileError, Result};

impl TableFiles<'_> {
    /// The files in a copy's location that none of these versions has, with when each was written.
    /// The hidden table's own metadata is left out. `None` if listing is refused.
    pub async fn unused_in_copy(
        &self,
        versions: &[&CopyVersion],
    ) -> Result<Option<Vec<(String, Option<Millis>)>>> {
        let reach = self.reach_of(versions).await?;
        let mut unused = Vec::new();
        let mut visit = |_: &Location, file: ListedFile| {
            let is_upstreams =
                file.path.contains(".metadata.json") && !file.path.ends_with(METADATA_SUFFIX);
            if !is_upstreams && !file.path.ends_with('/') && !reach.includes(&file.path) {
                unused.push((file.path, file.modified));
            }
        };
        match self.list_all(&mut visit).await {
            Err(fault) if fault.is_refusal() => Ok(None),
            listed => listed.map(|()| Some(unused)),
        }
    }

    /// The files of the versions with these metadata files that none of `in_use` has.
    pub async fn only_in_versions(
        &self,
        metadata_files: &[String],
        in_use: &[&CopyVersion],
    ) -> Result<Vec<String>> {
        let reach = self.reach_of(in_use).await?;
        let lists: Vec<_> = metadata_files
            .iter()
            .map(|file| list_of_version(file))
            .collect();
        let mut paths: HashSet<_> = metadata_files.iter().chain(&lists).cloned().collect();
        for manifest in reach.other_manifests(&self.store, lists).await? {
            let reading =
                IfUnreadable::Skip.read_manifest(&self.store, &manifest, |entry| entry.file.path);
            let files = reading.await?.into_iter().flatten();
            paths
                .extend(files.filter(|path| !reach.includes(path) && self.locator.is_inside(path)));
            paths.insert(manifest.path);
        }
        Ok(paths.into_iter().collect())
    }

    async fn reach_of(&self, versions: &[&CopyVersion]) -> Result<Reach> {
        let mut reach = Reach::default();
        for version in versions {
            reach.add_file(&version.metadata_location);
            let list = ListOfSnapshot::at(version.manifest_list().to_owned());
            reach
                .add_lists(&self.store, vec![list], IfUnreadable::Skip)
                .await?;
        }
        Ok(reach)
    }

    /// The caller must have made sure that no version will come to have these files.
    pub async fn delete_from_copy(&self, paths: Vec<String>) -> Result<()> {
        if self.permit.dataset().lifecycle.as_copy().is_none() {
            return Err(FileError::Invalid("it is no restricted copy".to_owned()));
        }
        let delete = |path: String| async move { self.delete_file(&path).await };
        stream::iter(paths)
            .map(delete)
            .buffer_unordered(MAX_CONCURRENT_DELETES)
            .try_collect()
            .await
    }
}
