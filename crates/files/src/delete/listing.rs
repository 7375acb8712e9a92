//! Lists all that lies in a live table's locations, with sizes and times.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use icefront_core::catalog::Location;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::blocking_at_low_priority;

use super::raw::Folder;
use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::store::keys;

/// A file that a listing gave.
pub(crate) struct ListedFile {
    pub path: String,
    pub size: u64,
    /// `None` if the store does not say.
    pub modified: Option<Millis>,
}

impl ListedFile {
    fn new(path: String, size: u64, modified: Millis) -> Self {
        Self {
            path,
            size,
            modified: Some(modified).filter(|at| at.0 > 0),
        }
    }
}

impl TableFiles<'_> {
    /// The size of all that lies in the table's locations.
    pub async fn stored_bytes(&self) -> Result<u64> {
        let mut bytes = 0u64;
        self.list_all(&mut |_, file| bytes = bytes.saturating_add(file.size))
            .await?;
        Ok(bytes)
    }

    /// Gives each file to `visit`, with the location that it is in.
    pub(crate) async fn list_all(
        &self,
        visit: &mut (dyn FnMut(&Location, ListedFile) + Send),
    ) -> Result<()> {
        let locations = &self.permit.dataset().locations;
        for location in locations {
            let is_around = |other: &Location| other != location && other.contains(location);
            if locations.iter().any(is_around) {
                continue;
            }
            let mut visit = |file| visit(location, file);
            match location.local_path() {
                Some(path) => self.list_all_local(path, &mut visit).await?,
                None => self.list_all_in_bucket(location, &mut visit).await?,
            }
        }
        Ok(())
    }

    async fn list_all_in_bucket(
        &self,
        location: &Location,
        visit: &mut (dyn FnMut(ListedFile) + Send),
    ) -> Result<()> {
        let (scheme, bucket_name, folder) = location.parts();
        if folder.is_empty() {
            let reason = "its location is a whole bucket";
            return Err(FileError::Invalid(reason.to_owned()));
        }
        let prefix = format!("{folder}/");
        let mut token = None;
        loop {
            let bucket = self.locator.own_bucket(location).await?;
            let (objects, next) = self.list_objects(&bucket, &prefix, token).await?;
            for object in objects {
                let key = keys::from_path(&object.location);
                let path = format!("{scheme}://{bucket_name}/{key}");
                let modified = Millis(object.last_modified.timestamp_millis());
                visit(ListedFile::new(path, object.size, modified));
            }
            token = next;
            if token.is_none() {
                return Ok(());
            }
        }
    }

    async fn list_all_local(
        &self,
        path: &str,
        visit: &mut (dyn FnMut(ListedFile) + Send),
    ) -> Result<()> {
        let Folder::Local(root) = self.open_local_folder(path).await? else {
            return Ok(());
        };
        let mut folders = vec![root];
        while let Some(folder) = folders.pop() {
            let read = blocking_at_low_priority(move || read_folder(&folder)).await;
            match read {
                Ok((files, inner)) => {
                    files.into_iter().for_each(&mut *visit);
                    folders.extend(inner);
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(FileError::from_io(path, &error)),
            }
        }
        Ok(())
    }
}

/// The plain files and the folders in a folder. Links are neither.
fn read_folder(folder: &Path) -> io::Result<(Vec<ListedFile>, Vec<PathBuf>)> {
    let mut files = Vec::new();
    let mut folders = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        // It may have been deleted just now.
        let Ok(found) = entry.metadata() else {
            continue;
        };
        if found.is_dir() {
            folders.push(entry.path());
        } else if let Some(path) = entry.path().to_str().filter(|_| found.is_file()) {
            let age = found.modified()?.duration_since(UNIX_EPOCH);
            let modified = Millis(0) + age.unwrap_or_default();
            files.push(ListedFile::new(
                format!("file://{path}"),
                found.len(),
                modified,
            ));
        }
    }
    Ok((files, folders))
}
