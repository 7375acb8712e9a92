//! The store's own list and delete. They check only that they stay in the table's locations.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use http::Method;
use icefront_core::catalog::Location;
use icefront_runtime::concurrency::blocking;
use icefront_upstream::{S3Request, S3Target};
use serde::Deserialize;

use crate::TableFiles;
use crate::fault::{FileError, Result, quoted_name};
use crate::services::S3Access;
use crate::store::{ResolvedFile, on_disk};

pub(super) const MAX_CONCURRENT_DELETES: usize = 16;
/// The most files in one page of a local folder's listing.
const LOCAL_PAGE_FILES: usize = 10_000;
/// Enough for S3's page of 1,000 keys, each of 1,024 escaped bytes.
const MAX_LISTING_BYTES: usize = 8 << 20;

/// One of a table's locations, with the access to it.
pub(super) enum Folder<'a> {
    Local(PathBuf),
    S3(&'a Location, Arc<dyn S3Access>),
}

/// How a listing names a file: by its local path, or by its key in S3.
pub(super) type FileKey = PathBuf;

/// Part of a folder's listing.
pub(super) struct Page {
    pub files: Vec<FileKey>,
    /// What to ask with for the next page. A local folder is simply walked again, so its listing
    /// moves on only as files are deleted.
    pub next_token: Option<String>,
}

/// S3's answer to `ListObjectsV2`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct S3Listing {
    /// Required, so that no other answer passes for an empty listing.
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<S3Object>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct S3Object {
    key: String,
}

/// The name that a file has in its folder's listing.
pub(super) fn key_of(file: &Location) -> Option<FileKey> {
    let s3_key = file.in_s3().map(|(_bucket, key)| key);
    file.local_path().or(s3_key).map(PathBuf::from)
}

impl TableFiles<'_> {
    /// Deletes one of the table's files by its path. A file that is not there counts as deleted.
    pub(super) async fn delete_file(&self, path: &str) -> Result<()> {
        let deleting = async {
            match self.resolve(path).await? {
                ResolvedFile::S3(file) => {
                    let request = S3Request::new(Method::DELETE, &file);
                    self.send_s3(path, request).await.map(drop)
                }
                ResolvedFile::Local(file) => delete_local(&file).await,
            }
        };
        self.with_deadline(Box::pin(deleting)).await
    }

    /// Deletes a file that a listing gave. A link is deleted, and not what it points at.
    pub(super) async fn delete_listed(&self, folder: &Folder<'_>, key: &FileKey) -> Result<()> {
        let Folder::S3(location, access) = folder else {
            return delete_local(key).await;
        };

        let key = key.to_string_lossy();
        // Some stores and proxies resolve these, and would delete a file elsewhere.
        if key.split('/').any(|segment| matches!(segment, "." | "..")) {
            let name = quoted_name(&key);
            return Err(FileError::Invalid(format!(
                "{name} has a `.` or `..` in its key"
            )));
        }

        let request = S3Request {
            target: S3Target::Key(&key),
            ..S3Request::new(Method::DELETE, location)
        };
        self.send_s3_with(access.as_ref(), &key, request).await?;
        Ok(())
    }

    /// Lists one page of the files in a folder, at any depth.
    pub(super) async fn list_folder(
        &self,
        folder: &Folder<'_>,
        token: Option<&str>,
    ) -> Result<Page> {
        match folder {
            Folder::S3(location, access) => {
                let (_bucket, folder_key) = location.in_s3().unwrap_or_default();
                let prefix = format!("{folder_key}/");
                self.list_s3(location, access.as_ref(), &prefix, token)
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
            Folder::S3(location, access) => {
                let page = self.list_s3(location, access.as_ref(), &path, None).await?;
                Ok(page.files.contains(key))
            }
            Folder::Local(_) => on_disk(tokio::fs::try_exists(key))
                .await
                .map_err(|error| FileError::from_io(&path, &error)),
        }
    }

    /// Lists one page of the keys that begin with `prefix`, in the bucket of `location`.
    async fn list_s3(
        &self,
        location: &Location,
        access: &dyn S3Access,
        prefix: &str,
        token: Option<&str>,
    ) -> Result<Page> {
        let request = S3Request {
            target: S3Target::Listing { prefix, token },
            max_answer: MAX_LISTING_BYTES,
            ..S3Request::new(Method::GET, location)
        };
        let reply = self
            .send_s3_with(access, location.as_str(), request)
            .await?;
        let S3Listing {
            is_truncated,
            contents,
            next_continuation_token,
        } = quick_xml::de::from_reader(&reply.body[..]).map_err(|error| {
            FileError::Invalid(format!("the store's listing cannot be read: {error}"))
        })?;

        let lacks_token = is_truncated && next_continuation_token.is_none();
        let has_other_keys = contents
            .iter()
            .any(|object| !object.key.starts_with(prefix));
        if lacks_token || has_other_keys {
            return Err(FileError::Invalid(
                "the store's listing is not the one that was asked for".to_owned(),
            ));
        }
        Ok(Page {
            files: contents
                .into_iter()
                .map(|object| object.key.into())
                .collect(),
            next_token: next_continuation_token.filter(|_| is_truncated),
        })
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
                files.push(entry.path());
            }
            if files.len() >= LOCAL_PAGE_FILES {
                return Ok(files);
            }
        }
    }
    Ok(files)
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
