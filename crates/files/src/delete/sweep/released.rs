//! Deletes the files that only expired snapshots reached, once their readers have had their grace.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join_all;
use icefront_core::catalog::Digest;
use icefront_core::maintenance::ReleasedFile;
use icefront_core::time::Millis;

use super::{DELETES_PER_LOOK, Doomed, Sweep};
use crate::cache::ListOfSnapshot;
use crate::delete::reach::{IfUnreadable, READS_AT_ONCE, name_digest};
use crate::fault::Result;
use crate::manifest::ManifestEntry;

/// How many files are gathered before they are deleted.
const MAX_GATHERED: usize = 50 * DELETES_PER_LOOK;

impl Sweep<'_> {
    /// A file goes before the manifest that names it, and that before its list. So a sweep that is
    /// cut short leaves the way to all that is left.
    pub(super) async fn delete_released(&mut self) -> Result<()> {
        let due = self.sort_out_released().await?;
        let store = &self.files.store;
        let lists = due.iter().filter(|file| file.is_list);
        let lists = lists.map(|file| file.path.clone()).collect();
        let manifests = self.reach.other_manifests(store, lists).await?;

        let mut files = HashMap::new();
        let mut seen = HashSet::new();
        for some in manifests.chunks(READS_AT_ONCE) {
            let reads = some.iter().map(|manifest| {
                let pick = |entry: ManifestEntry| (entry.file.path, entry.file.size);
                IfUnreadable::Skip.read_manifest(store, manifest, pick)
            });
            let read = try_join_all(reads).await?;
            for (path, size) in read.into_iter().flatten().flatten() {
                let digest = Digest::of(&[path.as_bytes()]);
                if !self.reach.includes(&path) && seen.insert(digest.as_uuid()) {
                    files.insert(path, size);
                }
            }
            if files.len() >= MAX_GATHERED {
                self.delete_released_files(files.drain().collect()).await?;
            }
        }
        self.delete_released_files(files.drain().collect()).await?;

        let manifests = manifests.into_iter().map(|one| (one.path, one.length));
        self.delete_released_files(manifests.collect()).await?;
        let lists = due.iter().map(|file| (file.path.clone(), 0));
        self.delete_released_files(lists.collect()).await?;
        self.swept.finished = due;
        Ok(())
    }

    async fn delete_released_files(&mut self, doomed: Vec<Doomed>) -> Result<()> {
        self.delete_and_count(doomed.clone()).await?;
        if self.request.lease.is_none() {
            self.would_be_gone
                .extend(doomed.into_iter().map(|(path, _)| name_digest(&path)));
        }
        Ok(())
    }

    /// Starts the grace of the files that the table has just let go of, protects all that is in its
    /// grace, and returns the rest.
    async fn sort_out_released(&mut self) -> Result<Vec<ReleasedFile>> {
        let grace = self.unless_erasing(self.files.files.config.maintenance.grace);
        let mut due = Vec::new();
        let mut waiting = Vec::new();
        for file in &self.request.released {
            // Its expiry has not landed, or the table has been put back to earlier metadata.
            let is_in_use = self.reach.includes(&file.path);
            let since = (!is_in_use).then(|| file.since.unwrap_or_else(Millis::now));
            if since != file.since {
                let rescheduled = ReleasedFile {
                    since,
                    ..file.clone()
                };
                self.swept.rescheduled.push(rescheduled);
            }
            match since {
                Some(since) if self.has_come(since + grace) => due.push(file.clone()),
                Some(_) => waiting.push(file),
                None => {}
            }
        }

        let mut lists = Vec::new();
        for file in waiting {
            self.reach.add_file(&file.path);
            lists.extend(file.is_list.then(|| ListOfSnapshot::at(file.path.clone())));
        }
        self.report.snapshots_in_grace = lists.len() as u64;
        let store = &self.files.store;
        self.reach
            .add_lists(store, lists, IfUnreadable::Skip)
            .await?;
        Ok(due)
    }
}
