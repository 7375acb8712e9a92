//! The store's own list and delete. They check only that they stay in the table's locations.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use icefront_core::catalog::Location;
use icefront_runtime::concurrency::blocking;
use object_store::list::PaginatedListOptions;
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::TableFiles;
use crate::fault::{FileError, Result, quoted_name};
use crate::store::{Bucket, keys, on_disk};

pub(super) const MAX_CONCURRENT_DELETES: usize = 16;
/// The most files in one page of a local folder's listing.
const LOCAL_PAGE_FILES: usize = 10_000;

/// One of a table's locations, with the access to it.
pub(super) enum Folder<'a> {
    Local(PathBuf),
    InBucket(&'a Location, Bucket),
}

/// How a listing names a file: by its local path, or by its key in its bucket.
pub(super) type FileKey = OsString;

/// Part of a folder's listing.
pub(super) struct Page {
    pub files: Vec<FileKey>,
    /// What to ask with for the next page. A local folder is simply walked again, so its listing
    /// moves on only as files are deleted.
    pub next_token: Option<String>,
}

/// The name that a file has in its folder's listing.
pub(super) fn key_of(file: &Location) -> FileKey {
    let (_, _, key) = file.parts();
    file.local_path().unwrap_or(key).into()
}

impl TableFiles<'_> {
    /// Deletes one of the table's files by its path. A file that is not there counts as deleted.
    pub(super) async fn delete_file(&self, path: &str) -> Result<()> {
        let file = self.store.locate(path).await?;
        let deleting = unless_missing(file.objects.delete(&file.key));
        self.store.ask(path, deleting).await
    }

    /// Deletes a file that a listing gave. A link is deleted, and not what it points at.
    pub(super) async fn delete_listed(&self, folder: &Folder<'_>, key: &FileKey) -> Result<()> {
        let Folder::InBucket(_, bucket) = folder else {
            return delete_local(key.as_ref()).await;
        };

        let key = key.to_string_lossy();
        // Some stores and proxies resolve these, and would delete a file elsewhere.
        if key.split('/').any(|segment| matches!(segment, "." | "..")) {
            let name = quoted_name(&key);
            return Err(FileError::Invalid(format!(
                "{name} has a `.` or `..` in its key"
            )));
        }
        let path = keys::to_path(&key);
        let deleting = unless_missing(bucket.objects.delete(&path));
        self.store.ask(&key, deleting).await
    }

    /// Lists one page of the files in a folder, at any depth.
    pub(super) async fn list_folder(
        &self,
        folder: &Folder<'_>,
        token: Option<&str>,
    ) -> Result<Page> {
        match folder {
            Folder::InBucket(location, bucket) => {
                let (_, _, folder_key) = location.parts();
                self.list_bucket(bucket, &format!("{folder_key}/"), token)
                    .await
            }
            Folder::Local(path) => {
                let root = path.clone();
                let files = on_disk(blocking(move || list_local(root)))
                    .await
                    .map_err(|error| FileError::from_io(&path.to_string_lossy(), &error))?;
                let next_token = (files.len() >= LOCAL_PAGE_FILES).then(String::new);
                Ok(Page { files, next_token })
            }
        }
    }

    /// Whether a folder holds no file, at any depth.
    pub(super) async fn is_empty(&self, folder: &Folder<'_>) -> Result<bool> {
        let mut page = self.list_folder(folder, None).await?;
        // A bucket with versions can give pages with no key.
        while page.files.is_empty()
            && let Some(token) = page.next_token
        {
            page = self.list_folder(folder, Some(&token)).await?;
        }
        Ok(page.files.is_empty())
    }

    pub(super) async fn contains_file(&self, folder: &Folder<'_>, key: &FileKey) -> Result<bool> {
        let path = key.to_string_lossy();
        match folder {
            Folder::InBucket(_, bucket) => {
                let page = self.list_bucket(bucket, &path, None).await?;
                Ok(page.files.contains(key))
            }
            Folder::Local(_) => on_disk(tokio::fs::try_exists(key))
                .await
                .map_err(|error| FileError::from_io(&path, &error)),
        }
    }

    /// Lists one page of the keys that begin with `prefix`.
    async fn list_bucket(
        &self,
        bucket: &Bucket,
        prefix: &str,
        token: Option<&str>,
    ) -> Result<Page> {
        let token = token.map(str::to_owned);
        let (objects, next_token) = self.list_objects(bucket, prefix, token).await?;
        let keys = objects.iter().map(|file| keys::from_path(&file.location));
        Ok(Page {
            files: keys.map(FileKey::from).collect(),
            next_token,
        })
    }

    /// Returns one page of the objects whose keys begin with `prefix`, and the next page's token.
    pub(super) async fn list_objects(
        &self,
        bucket: &Bucket,
        prefix: &str,
        page_token: Option<String>,
    ) -> Result<(Vec<ObjectMeta>, Option<String>)> {
        let options = PaginatedListOptions {
            page_token,
            ..PaginatedListOptions::default()
        };
        let listing = bucket.listings.list_paginated(Some(prefix), options);
        let page = self
            .store
            .ask(prefix.trim_end_matches('/'), listing)
            .await?;

        let objects = page.result.objects;
        let is_asked_for = |file: &ObjectMeta| keys::from_path(&file.location).starts_with(prefix);
        if !objects.iter().all(is_asked_for) {
            return Err(FileError::Invalid(
                "the store's listing is not the one that was asked for".to_owned(),
            ));
        }
        Ok((objects, page.page_token.filter(|token| !token.is_empty())))
    }
}

async fn unless_missing(
    deleting: impl Future<Output = object_store::Result<()>>,
) -> object_store::Result<()> {
    match deleting.await {
        Err(object_store::Error::NotFound { .. }) => Ok(()),
        outcome => outcome,
    }
}

async fn delete_local(path: &Path) -> Result<()> {
    match on_disk(tokio::fs::remove_file(path)).await {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(FileError::from_io(&path.to_string_lossy(), &error))
        }
        _ => Ok(()),
    }
}

/// Lists up to a page of what lies below `root` and is no folder itself. It follows no link.
fn list_local(root: PathBuf) -> io::Result<Vec<FileKey>> {
    let mut folders = vec![root];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else {
                files.push(entry.path().into());
            }
            if files.len() >= LOCAL_PAGE_FILES {
                return Ok(files);
            }
        }
    }
    Ok(files)
}

/// Removes the empty folders above a local file that name a partition, and so may show a value.
pub(super) async fn remove_empty_partitions(path: &str) {
    let Some((file, _)) = Location::of_file(path) else {
        return;
    };
    for folder in file
        .local_path()
        .iter()
        .flat_map(|path| Path::new(path).ancestors().skip(1))
    {
        let is_partition = folder
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        if !is_partition || tokio::fs::remove_dir(folder).await.is_err() {
            return;
        }
    }
}

/// Removes a local folder and those below it, as far as they hold no file. Errors are ignored.
pub(super) fn remove_empty_folders(root: PathBuf) {
    let mut folders = vec![root];
    let mut visited = 0;
    while let Some(folder) = folders.get(visited) {
        visited += 1;
        let Ok(entries) = fs::read_dir(folder) else {
            continue;
        };
        for entry in entries.flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }

    // Each folder was found after its parent, and so is removed before it.
    for folder in folders.iter().rev() {
        let _ = fs::remove_dir(folder);
    }
}
