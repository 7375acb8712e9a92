//! Deletes all files in the locations of remains.
//!
//! Remains are stored only once the upstream does not have their table. So no metadata refers to
//! the files, and the only commit that can still land is one that creates the table.
//!
//! One file, the purge's `last_file`, is deleted after all others. If it is gone, the purge has
//! finished before, which an Index that was restored from a backup cannot know. What is in the
//! locations then may be another table's, and is left alone.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use icefront_core::catalog::{LeftBy, Location, Purge};
use icefront_runtime::concurrency::blocking;

use super::folders::FolderAccess;
use super::raw::{FileKey, Folder, MAX_CONCURRENT_DELETES, key_of, remove_empty_folders};
use crate::TableFiles;
use crate::fault::{FileError, Result};

/// What a purge could not delete.
#[derive(Default)]
pub struct Undeleted {
    pub locations: Vec<Location>,
    /// The reason for the first of them.
    pub reason: Option<String>,
}

/// How far an earlier run of a purge got.
enum Progress {
    /// Files may be left. `last_file` is to be deleted after all others in its folder.
    Unfinished { last_file: Option<FileKey> },
    /// Everything was deleted once, so any file that is there now came later.
    Finished,
}

impl TableFiles<'_> {
    /// Deletes every file in the locations of remains that are being purged. A location with a
    /// folder that is `lent` to another table is left as it is. An error means that another try may
    /// get further.
    pub async fn purge_locations(
        &self,
        mut access: FolderAccess,
        lent: &BTreeSet<Location>,
    ) -> Result<Undeleted> {
        let purging = self.purge(&mut access, lent);
        let outcome = self.store.allowance.in_time(purging).await;
        self.release_access(&access).await;
        outcome
    }

    async fn purge(
        &self,
        access: &mut FolderAccess,
        lent: &BTreeSet<Location>,
    ) -> Result<Undeleted> {
        let purge = self.confirm_purge().await?;
        if self.create_may_land().await? {
            return Ok(Undeleted {
                locations: self.permit.dataset().locations.to_vec(),
                reason: Some("the commit that was to create the table may still land".to_owned()),
            });
        }

        // The location that holds the last file is emptied last.
        let last_file = purge.last_file.as_ref();
        let holds_last_file =
            |location: &Location| last_file.is_some_and(|file| location.contains(file));
        let mut locations: Vec<_> = self.permit.dataset().locations.iter().collect();
        locations.sort_by_key(|location| holds_last_file(location));

        let last_file = last_file.map(key_of);
        let progress = if let Some(key) = &last_file
            && let Some(location) = locations.last()
            && holds_last_file(location)
            && self.is_proved_absent(location, key, access).await?
        {
            Progress::Finished
        } else {
            Progress::Unfinished { last_file }
        };

        let mut undeleted = Undeleted::default();
        for location in locations {
            let emptied = if lent.iter().any(|folder| location.contains(folder)) {
                Err(FileError::Invalid(
                    "another table has imported some of them, and can still be read or undropped"
                        .to_owned(),
                ))
            } else {
                self.empty_location(location, &progress, access).await
            };
            match emptied {
                Ok(()) => {}
                Err(fault @ FileError::Transient(_)) => return Err(fault),
                Err(fault) => {
                    undeleted.locations.push(location.clone());
                    undeleted.reason.get_or_insert(fault.to_string());
                }
            }
        }
        Ok(undeleted)
    }

    /// Whether these are the remains of a stage, and the commit that creates it could still land.
    async fn create_may_land(&self) -> Result<bool> {
        let remains = self.permit.dataset().lifecycle.as_remains();
        let Some(stage) = remains.filter(|remains| remains.left_by == LeftBy::Stage) else {
            return Ok(false);
        };
        let commits = self.commits_that_may_land(stage.of).await?;
        Ok(commits.iter().any(|commit| commit.evidence.creates))
    }

    /// Whether a file is proved not to exist. A location that cannot be listed proves nothing.
    async fn is_proved_absent(
        &self,
        location: &Location,
        key: &FileKey,
        access: &mut FolderAccess,
    ) -> Result<bool> {
        let checking = async {
            let folder = self.open_folder(location, access).await?;
            self.contains_file(&folder, key).await
        };
        match checking.await {
            Ok(exists) => Ok(!exists),
            Err(fault @ FileError::Transient(_)) => Err(fault),
            Err(_) => Ok(false),
        }
    }

    /// Deletes a location's files unless the purge has finished before. Fails if any file is left.
    async fn empty_location(
        &self,
        location: &Location,
        progress: &Progress,
        access: &mut FolderAccess,
    ) -> Result<()> {
        let folder = self.open_folder(location, access).await?;
        if let Progress::Unfinished { last_file } = progress {
            if self.permit.shares_location(location) {
                return Err(FileError::Invalid(
                    "another table, a volume or a schema has a place there".to_owned(),
                ));
            }
            self.delete_all(&folder, last_file.as_ref()).await?;
        }

        if !self.is_empty(&folder).await? {
            return Err(FileError::Invalid(
                "there are files that cannot be shown to be the table's".to_owned(),
            ));
        }
        if let Folder::Local(path) = folder {
            self.confirm_purge().await?;
            blocking(move || remove_empty_folders(path)).await;
        }
        Ok(())
    }

    /// Deletes what it can of a folder, and `last_file` only once everything else has gone.
    async fn delete_all(&self, folder: &Folder<'_>, last_file: Option<&FileKey>) -> Result<()> {
        let mut page_token = None;
        let mut held_back = None;
        loop {
            let mut page = self.list_folder(folder, page_token.as_deref()).await?;
            // What was listed while the location was still claimed cannot be a later table's.
            self.confirm_purge().await?;
            if let Some(at) = page.files.iter().position(|key| Some(key) == last_file) {
                held_back = Some(page.files.swap_remove(at));
            }

            // Every file of the page is tried, even after one has failed.
            let outcomes: Vec<_> = stream::iter(page.files)
                .map(|key| async move { self.delete_listed(folder, &key).await })
                .buffer_unordered(MAX_CONCURRENT_DELETES)
                .collect()
                .await;
            outcomes.into_iter().collect::<Result<()>>()?;

            page_token = page.next_token;
            if page_token.is_none() {
                break;
            }
        }

        match held_back {
            Some(key) => self.delete_listed(folder, &key).await,
            None => Ok(()),
        }
    }

    /// Asks the Index for the purge of these locations. Fails if none is under way any more.
    async fn confirm_purge(&self) -> Result<Purge> {
        let current = self.files.catalog.refresh_permit(self.permit).await;
        let current = current.map_err(FileError::from_service)?;
        let purge =
            current.and_then(|permit| permit.dataset().lifecycle.as_remains()?.purge.clone());
        purge.ok_or_else(|| FileError::transient("the purge has ended"))
    }
}
