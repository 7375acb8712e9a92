//! Empties the locations of remains. Those are stored only once the upstream does not have their table, so no metadata
//! reaches the files, and no commit can land but one that creates it.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use icefront_core::catalog::{LeftBy, Location, Purge};
use icefront_core::protocol::json::Object;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_runtime::concurrency::blocking;
use icefront_upstream::Delegation;
use serde_json::json;

use super::could_not_ask;
use super::raw::{AT_ONCE, Entry, Folder, entry_of, remove_empty_folders};
use crate::services::S3Access;
use crate::store::{check_usable, on_disk};
use crate::{Fault, Result, TableFiles};

/// A way to a table's folders that outlasts the table.
#[derive(Default)]
pub struct FolderAccess {
    /// Those that came with the table.
    keys: Option<Arc<dyn S3Access>>,
    /// Whether a create was staged upstream, to come by others.
    has_staged: bool,
}

/// What a purge could not delete.
#[derive(Default)]
pub struct Staying {
    pub locations: Vec<Location>,
    /// The first cause.
    pub why: Option<String>,
}

impl TableFiles<'_> {
    /// The table's keys, if it is in S3 and the gateway gets any. To be called while the upstream still has it.
    pub async fn folder_access(&self) -> FolderAccess {
        let Some(location) = self
            .permit
            .dataset()
            .locations
            .iter()
            .find(|one| one.in_s3().is_some())
        else {
            return FolderAccess::default();
        };
        let keys = self
            .access_to(location)
            .await
            .ok()
            .filter(|access| access.has_keys());
        FolderAccess {
            keys: keys.cloned(),
            has_staged: false,
        }
    }

    /// Whether a location is a folder of this machine that the gateway may use.
    pub fn reaches_locally(&self, location: &Location) -> bool {
        location
            .local_path()
            .is_some_and(|path| self.allowed_root(path).is_ok())
    }

    /// The table's locations, less those that are shown to be empty. The upstream must not have the table.
    pub async fn locations_with_files(&self, mut access: FolderAccess) -> Vec<Location> {
        let mut holding = Vec::new();
        for location in &self.permit.dataset().locations {
            let looking = async {
                self.is_empty(&self.open(location, &mut access).await?)
                    .await
            };
            if !matches!(self.in_time(Box::pin(looking)).await, Ok(true)) {
                holding.push(location.clone());
            }
        }
        self.close(&access).await;
        holding
    }

    /// Deletes every file in the locations of remains that are being purged. An error means that another try may get further.
    pub async fn empty_locations(&self, mut access: FolderAccess) -> Result<Staying> {
        let emptied = self.in_time(Box::pin(self.empty_each(&mut access))).await;
        self.close(&access).await;
        emptied
    }

    async fn empty_each(&self, access: &mut FolderAccess) -> Result<Staying> {
        let purge = self.confirm_purge().await?;
        if let Some(stage) = self
            .permit
            .dataset()
            .lifecycle
            .as_remains()
            .filter(|one| one.left_by == LeftBy::Stage)
            && self
                .commits_that_may_land(stage.of)
                .await?
                .iter()
                .any(|entry| entry.evidence.creates)
        {
            let why = "the commit that was to create the table may still land".to_owned();
            return Ok(Staying {
                locations: self.permit.dataset().locations.to_vec(),
                why: Some(why),
            });
        }
        let mut locations: Vec<_> = self.permit.dataset().locations.iter().collect();
        let last_file = purge.last_file.as_ref();
        let has_last_file =
            |location: &Location| last_file.is_some_and(|file| location.contains(file));
        locations.sort_by_key(|location| has_last_file(location));
        let last_entry = last_file.and_then(entry_of);
        let was_finished = match locations
            .last()
            .filter(|home| has_last_file(home))
            .zip(last_entry.as_ref())
        {
            Some((home, entry)) => self.lacks(home, entry, access).await?,
            None => false,
        };
        let mut staying = Staying::default();
        for location in locations {
            match self
                .empty(location, last_entry.as_ref(), was_finished, access)
                .await
            {
                Ok(()) => {}
                Err(fault @ Fault::Failed(_)) => return Err(fault),
                Err(fault) => {
                    staying.locations.push(location.clone());
                    staying.why.get_or_insert(fault.to_string());
                }
            }
        }
        Ok(staying)
    }

    /// Whether a file is shown not to be there.
    async fn lacks(
        &self,
        home: &Location,
        entry: &Entry,
        access: &mut FolderAccess,
    ) -> Result<bool> {
        match async { self.has_entry(&self.open(home, access).await?, entry).await }.await {
            Err(fault @ Fault::Failed(_)) => Err(fault),
            found => Ok(matches!(found, Ok(false))),
        }
    }

    /// If the purge `was_finished` once, as an Index that was restored cannot know, what is there now may be another's.
    async fn empty(
        &self,
        location: &Location,
        last: Option<&Entry>,
        was_finished: bool,
        access: &mut FolderAccess,
    ) -> Result<()> {
        let folder = self.open(location, access).await?;
        if !was_finished {
            if self.permit.shares_location(location) {
                return Err(Fault::Bad(
                    "another table, a volume or a schema has a place there".to_owned(),
                ));
            }
            self.sweep(&folder, last).await?;
        }
        if !self.is_empty(&folder).await? {
            return Err(Fault::Bad(
                "there are files that cannot be shown to be the table's".to_owned(),
            ));
        }
        if let Folder::Local(home) = folder {
            self.confirm_purge().await?;
            blocking(move || remove_empty_folders(home)).await;
        }
        Ok(())
    }

    /// Deletes what it can of a folder, and the file `last` only once all else has gone.
    async fn sweep(&self, folder: &Folder<'_>, last: Option<&Entry>) -> Result<()> {
        let mut from = None;
        let mut found_last = None;
        loop {
            let mut page = self.list_folder(folder, from.as_deref()).await?;
            // What was listed while the place was still claimed cannot be a later table's.
            self.confirm_purge().await?;
            if let Some(at) = page.entries.iter().position(|entry| Some(entry) == last) {
                found_last = Some(page.entries.swap_remove(at));
            }
            let deletions = stream::iter(page.entries)
                .map(|entry| async move { self.delete_entry(folder, &entry).await })
                .buffer_unordered(AT_ONCE);
            deletions
                .collect::<Vec<_>>()
                .await
                .into_iter()
                .collect::<Result<()>>()?;
            from = page.next;
            if from.is_none() {
                break;
            }
        }
        match found_last {
            Some(entry) => self.delete_entry(folder, &entry).await,
            None => Ok(()),
        }
    }

    async fn is_empty(&self, folder: &Folder<'_>) -> Result<bool> {
        let mut page = self.list_folder(folder, None).await?;
        // A bucket with versions can give pages with no key.
        while page.entries.is_empty()
            && let Some(next) = page.next
        {
            page = self.list_folder(folder, Some(&next)).await?;
        }
        Ok(page.entries.is_empty())
    }

    /// The purge that the Index has under way for these locations, now.
    async fn confirm_purge(&self) -> Result<Purge> {
        let now = self
            .files
            .catalog
            .refresh_permit(self.permit)
            .await
            .map_err(could_not_ask)?;
        let purge = now.and_then(|now| now.dataset().lifecycle.as_remains()?.purge.clone());
        purge.ok_or_else(|| Fault::Failed("the purge has ended".to_owned()))
    }

    async fn open<'l>(
        &self,
        location: &'l Location,
        access: &mut FolderAccess,
    ) -> Result<Folder<'l>> {
        if let Some(path) = location.local_path() {
            return self.open_local(path).await;
        }
        match location.in_s3() {
            None => {
                return Err(Fault::OutOfReach(
                    "icefront reaches only local files and S3".to_owned(),
                ));
            }
            Some((_, "")) => return Err(Fault::Bad("the location is a whole bucket".to_owned())),
            Some(_) => {}
        }
        if let Some(keys) = &access.keys {
            let folder = Folder::S3(location, keys.clone());
            // They may be for the table's current location alone.
            match self.list_folder(&folder, None).await {
                Err(Fault::Bad(_)) => {}
                listed => return listed.map(|_| folder),
            }
        }
        access.has_staged = true;
        Ok(Folder::S3(location, self.access_by_stage(location).await?))
    }

    async fn open_local(&self, path: &str) -> Result<Folder<'static>> {
        let root = self.allowed_root(path)?.to_owned();
        let home = PathBuf::from(path);
        let check = move || {
            if !home.symlink_metadata()?.is_dir() {
                return Ok(false);
            }
            let real = home.canonicalize()?;
            let root = root.canonicalize()?;
            Ok::<_, std::io::Error>(real.starts_with(&root) && real != root)
        };
        match blocking(check).await {
            Ok(false) => Err(Fault::Bad(
                "the location is a link, or no folder below files.local".to_owned(),
            )),
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(on_disk(path, &error))
            }
            _ => Ok(Folder::Local(path.into())),
        }
    }

    /// An upstream gives access only with a table. A staged create gets it for a location, and makes nothing.
    async fn access_by_stage(&self, location: &Location) -> Result<Arc<dyn S3Access>> {
        let mut given = StorageSettings::default();
        if self.files.upstream.stages_creates() {
            let column = json!({"id": 1, "name": "purged", "type": "int", "required": false});
            let body = json!({
                "name": self.permit.dataset().upstream_name(), "location": location, "stage-create": true,
                "schema": {"type": "struct", "fields": [column]},
            });
            let staged = self
                .files
                .upstream
                .create(self.permit, body.to_string().into(), Delegation::Any)
                .await;
            let reply = staged.map_err(|failure| match failure.refused_with() {
                Some(status) if failure.is_lasting() => Fault::OutOfReach(format!(
                    "the upstream refuses icefront access there, with {status}"
                )),
                _ => could_not_ask(failure),
            })?;
            let answer =
                Object::from_bytes(&reply.body, "the upstream's answer").map_err(could_not_ask)?;
            given = StorageSettings::read(&answer).map_err(could_not_ask)?;
        }
        let access = self
            .files
            .storage
            .access_from(self.permit, given)
            .await
            .map_err(could_not_ask)?;
        check_usable(&*access).map(|()| access)
    }

    async fn close(&self, access: &FolderAccess) {
        if access.has_staged {
            let _ = self.files.upstream.abandon_stage(self.permit).await;
        }
    }
}
