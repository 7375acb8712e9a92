//! The store's own list and delete. They check only that they stay in the table's locations.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use http::Method;
use icefront_core::catalog::Location;
use icefront_runtime::concurrency::blocking;
use icefront_upstream::{S3Request, S3Target};
use serde::Deserialize;

use crate::services::S3Access;
use crate::store::{Place, on_disk};
use crate::{Fault, Result, TableFiles, short};

/// How many files are deleted at a time.
pub(super) const AT_ONCE: usize = 16;
/// The most files of a local folder that one page has.
const LOCAL_PAGE: usize = 10_000;
/// Enough for S3's page of 1,000 keys, each of 1,024 escaped bytes.
const MAX_LISTING: usize = 8 << 20;

/// One of a table's locations, and the way to it.
pub(super) enum Folder<'a> {
    Local(PathBuf),
    S3(&'a Location, Arc<dyn S3Access>),
}

/// A file that was found in a folder: its path, or its key in S3.
pub(super) type Entry = PathBuf;

pub(super) struct Page {
    pub entries: Vec<Entry>,
    /// What to ask with for more. A local folder is simply walked again, so it moves on only as files are deleted.
    pub next: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    /// Required, so that no other answer passes for an empty listing.
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<Listed>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
}

/// How a folder's listing names a file of it.
pub(super) fn entry_of(file: &Location) -> Option<Entry> {
    file.local_path()
        .or(file.in_s3().map(|(_, key)| key))
        .map(PathBuf::from)
}

impl TableFiles<'_> {
    /// A file that is not there counts as deleted.
    pub(super) async fn delete_file(&self, name: &str) -> Result<()> {
        let deleting = async {
            match self.place_of(name).await? {
                Place::S3(file) => self
                    .ask(name, S3Request::new(Method::DELETE, &file))
                    .await
                    .map(drop),
                Place::Local(path) => delete_local(&path).await,
            }
        };
        self.in_time(Box::pin(deleting)).await
    }

    /// A link is deleted, and not what it points at.
    pub(super) async fn delete_entry(&self, folder: &Folder<'_>, entry: &Entry) -> Result<()> {
        let Folder::S3(location, access) = folder else {
            return delete_local(entry).await;
        };
        let key = entry.to_string_lossy();
        // Some stores and proxies resolve these, and would delete a file elsewhere.
        if key.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err(Fault::Bad(format!(
                "{} has a `.` or `..` in its key",
                short(&key)
            )));
        }
        let request = S3Request {
            target: S3Target::Key(&key),
            ..S3Request::new(Method::DELETE, location)
        };
        self.ask_with(&**access, &key, request).await.map(drop)
    }

    /// Some of the files in a folder, at any depth.
    pub(super) async fn list_folder(
        &self,
        folder: &Folder<'_>,
        from: Option<&str>,
    ) -> Result<Page> {
        match folder {
            Folder::S3(location, access) => {
                let prefix = format!("{}/", location.in_s3().unwrap_or_default().1);
                self.list_keys(location, &**access, &prefix, from).await
            }
            Folder::Local(home) => {
                let walked = home.clone();
                let entries = blocking(move || walk(walked)).await;
                let entries = entries.map_err(|error| on_disk(&home.to_string_lossy(), &error))?;
                Ok(Page {
                    next: (entries.len() >= LOCAL_PAGE).then(String::new),
                    entries,
                })
            }
        }
    }

    pub(super) async fn has_entry(&self, folder: &Folder<'_>, entry: &Entry) -> Result<bool> {
        let name = entry.to_string_lossy();
        match folder {
            Folder::S3(location, access) => Ok(self
                .list_keys(location, &**access, &name, None)
                .await?
                .entries
                .contains(entry)),
            Folder::Local(_) => tokio::fs::try_exists(entry)
                .await
                .map_err(|error| on_disk(&name, &error)),
        }
    }

    async fn list_keys(
        &self,
        location: &Location,
        access: &dyn S3Access,
        prefix: &str,
        token: Option<&str>,
    ) -> Result<Page> {
        let request = S3Request {
            target: S3Target::Listing { prefix, token },
            max_answer: MAX_LISTING,
            ..S3Request::new(Method::GET, location)
        };
        let reply = self.ask_with(access, location.as_str(), request).await?;
        let listing: Listing = quick_xml::de::from_reader(&reply.body[..])
            .map_err(|error| Fault::Bad(format!("the store's listing cannot be read: {error}")))?;
        let next = listing
            .next_continuation_token
            .filter(|_| listing.is_truncated);
        if listing.is_truncated != next.is_some()
            || listing
                .contents
                .iter()
                .any(|listed| !listed.key.starts_with(prefix))
        {
            return Err(Fault::Bad(
                "the store's listing is not the one that was asked for".to_owned(),
            ));
        }
        Ok(Page {
            entries: listing
                .contents
                .into_iter()
                .map(|listed| listed.key.into())
                .collect(),
            next,
        })
    }
}

async fn delete_local(path: &Path) -> Result<()> {
    match tokio::fs::remove_file(path).await {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(on_disk(&path.to_string_lossy(), &error))
        }
        _ => Ok(()),
    }
}

/// Up to a page of what lies below a folder and is no folder itself. It follows no link.
fn walk(home: PathBuf) -> io::Result<Vec<Entry>> {
    let mut folders = vec![home];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                &mut folders
            } else {
                &mut files
            }
            .push(entry.path());
            if files.len() >= LOCAL_PAGE {
                return Ok(files);
            }
        }
    }
    Ok(files)
}

/// Removes a local folder and those below it, as far as they hold no file.
pub(super) fn remove_empty_folders(home: PathBuf) {
    let mut folders = vec![home];
    let mut at = 0;
    while let Some(folder) = folders.get(at) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(below.map(|entry| entry.path()));
        at += 1;
    }
    for folder in folders.iter().rev() {
        let _ = fs::remove_dir(folder);
    }
}
