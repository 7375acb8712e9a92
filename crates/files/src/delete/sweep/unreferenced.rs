//! Finds by a listing the files that no snapshot names: earlier metadata files, what an interrupted
//! job has left, and orphans.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::catalog::Location;
use icefront_core::maintenance::{Orphans, Retention};
use icefront_core::time::Millis;
use serde::Deserialize;
use uuid::Uuid;

use super::{Doomed, FreshTable, Sweep};
use crate::delete::listing::ListedFile;
use crate::delete::reach::{READS_AT_ONCE, name_digest};
use crate::fault::{FileError, Result, quoted_name};
use crate::store::Store;
use crate::write::is_own_file;

/// The most metadata files, and the most other unreferenced files, that one sweep looks at.
const MAX_FILES: usize = 50_000;
const MAX_EXAMPLES: usize = 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// What a listing showed beside the files that are reached.
#[derive(Default)]
struct Unreferenced {
    /// With the current one.
    metadata: Vec<ListedFile>,
    others: Vec<ListedFile>,
}

fn is_metadata(path: &str) -> bool {
    path.trim_end_matches(".gz").ends_with(".metadata.json")
}

/// Whether Iceberg's own clean-ups leave a file alone: a folder's marker, a checksum, `_SUCCESS`.
fn is_hidden(location: &Location, path: &str) -> bool {
    let below = path.strip_prefix(location.as_str()).unwrap_or(path);
    let is_hidden = |name: &str| name.starts_with(['.', '_']) && !name.contains('=');
    below.ends_with(['/', '$'])
        || below.ends_with("/version-hint.text")
        || below.split('/').any(is_hidden)
}

fn to_doomed(files: &[&ListedFile]) -> Vec<Doomed> {
    let doomed = files.iter().map(|file| (file.path.clone(), file.size));
    doomed.collect()
}

impl Sweep<'_> {
    pub(super) async fn delete_unreferenced(&mut self) -> Result<()> {
        let mut found = Unreferenced::default();
        let mut visit = |location: &Location, file: ListedFile| {
            let kind = match &file.path {
                path if is_hidden(location, path) || file.size == 0 => return,
                path if is_metadata(path) => &mut found.metadata,
                path if self.reach.includes(path) => return,
                path if self.would_be_gone.contains(&name_digest(path)) => return,
                _ => &mut found.others,
            };
            if kind.len() < MAX_FILES {
                kind.push(file);
            }
        };
        match self.files.list_all(&mut visit).await {
            Ok(()) => {}
            Err(fault @ FileError::Transient(_)) => return Err(fault),
            Err(_) if self.request.erased.is_some() => return self.delete_logged_metadata().await,
            Err(fault) => {
                self.report.note(format!(
                    "Old metadata files and orphans stay, since its location cannot be listed: {fault}."
                ));
                return Ok(());
            }
        }

        // Commits have gone on during the listing.
        let table = self.catch_up().await?;
        let log = table.other_files.metadata_log.iter();
        let log: HashSet<_> = log.map(|one| name_digest(&one.metadata_file)).collect();
        found.metadata.sort_by_key(|file| Reverse(file.modified));
        let (superseded, strays) = self.sort_out_metadata(&table, &log, &found.metadata)?;

        let is_unlogged = |file: &&ListedFile| !log.contains(&name_digest(&file.path));
        let unproved = superseded.iter().copied().filter(is_unlogged);
        let foreign = self.foreign_among(&table, unproved.collect()).await?;
        let mut own = superseded;
        own.retain(|file| !foreign.contains(&file.path));
        self.delete_and_count(to_doomed(&own)).await?;

        let unreached = |file: &&ListedFile| !self.reach.includes(&file.path);
        let others: Vec<_> = found
            .others
            .iter()
            .filter(unreached)
            .chain(strays)
            .collect();
        let mut orphans = self.sort_out_orphans(&others).await?;
        if !orphans.is_empty() {
            let gone: HashSet<_> = own.iter().map(|file| &file.path).collect();
            let left = found.metadata.iter().filter(is_unlogged);
            let left = left.filter(|file| !gone.contains(&file.path));
            if let Some(file) = self
                .foreign_among(&table, left.collect())
                .await?
                .iter()
                .min()
            {
                let name = quoted_name(file);
                self.report.note(format!(
                    "No orphan is deleted, since {name} in its location is not this table's metadata."
                ));
                orphans.clear();
            }
        }
        (self.report.orphans_deleted, _) = self.delete(to_doomed(&orphans)).await?;
        Ok(())
    }

    /// Deletes the earlier metadata files that are known with no listing. The log also has those
    /// that are gone, which are not counted.
    async fn delete_logged_metadata(&mut self) -> Result<()> {
        let log = self.catch_up().await?.other_files.metadata_log;
        let mut found = Vec::new();
        let mut others = Vec::new();
        for path in log.into_iter().map(|one| one.metadata_file) {
            match self.files.store.size(&path).await {
                Ok(size) => found.push((path, size)),
                Err(fault @ FileError::Transient(_)) => return Err(fault),
                // To whoever may not list, a store answers 403 for a missing file too.
                Err(_) => others.push((path, 0)),
            }
        }
        self.delete(others).await?;
        self.delete_and_count(found).await
    }

    /// Goes through the metadata files, newest first. Returns the earlier ones whose time has come,
    /// and the strays, which never were the table's, or are not yet.
    ///
    /// An earlier file stays for the grace after the next took its place. While the table's log has
    /// it, it also stays as long as snapshots do, since the table can be put back to it.
    fn sort_out_metadata<'f>(
        &mut self,
        table: &FreshTable,
        log: &HashSet<u64>,
        newest_first: &'f [ListedFile],
    ) -> Result<(Vec<&'f ListedFile>, Vec<&'f ListedFile>)> {
        let grace = self.files.files.config.maintenance.grace;
        let retention = Retention::of(&table.state, &self.request.options);
        let keep = retention.map_err(FileError::from_service)?.snapshot_age;
        let current = table.metadata_file.as_deref().map(name_digest);
        let is_known = |file: &ListedFile| {
            let name = name_digest(&file.path);
            log.contains(&name) || current == Some(name)
        };
        // With no known file in the listing, nothing shows which are earlier.
        let Some(oldest_known) = newest_first.iter().rposition(is_known) else {
            return Ok((Vec::new(), Vec::new()));
        };

        let (mut superseded, mut strays) = (Vec::new(), Vec::new());
        let mut superseded_at = Millis::now();
        for (position, file) in newest_first.iter().enumerate() {
            let Some(modified) = file.modified else {
                continue;
            };
            let is_known = is_known(file);
            if !is_known && position < oldest_known {
                strays.push(file);
                continue;
            }
            let wait = self.unless_erasing(if is_known { grace.max(keep) } else { grace });
            if !self.reach.includes(&file.path) && self.has_come(superseded_at + wait) {
                superseded.push(file);
            }
            superseded_at = modified;
        }
        Ok((superseded, strays))
    }

    /// Deletes what jobs have left, reports the orphans, and returns those that are to be deleted.
    ///
    /// No commit names these files, but a slow writer's may yet. So each must be old, and have been
    /// seen by the last sweep too.
    async fn sort_out_orphans<'f>(
        &mut self,
        files: &[&'f ListedFile],
    ) -> Result<Vec<&'f ListedFile>> {
        let settings = &self.files.files.config.maintenance;
        let deletes_orphans = self.request.options.orphans == Orphans::Delete;
        let (mut leftovers, mut orphans) = (Vec::new(), Vec::new());
        for &file in files {
            let Some(modified) = file.modified else {
                continue;
            };
            let is_leftover = is_own_file(&file.path);
            let is_to_go = is_leftover || deletes_orphans;
            let is_old = match (is_leftover, is_to_go) {
                (true, _) => self.has_come(modified + settings.grace),
                (false, true) => self.has_come(modified + settings.orphan_age),
                (false, false) => (modified + settings.orphan_age).has_passed(),
            };
            // A store's times may be rounded down to seconds.
            let may_be_in_use = |since: Millis| modified.0 + 1000 > since.0;
            if !is_old || (!is_leftover && self.request.writing_since.is_some_and(may_be_in_use)) {
                continue;
            }

            if !is_leftover {
                self.report_orphan(file);
            }
            let name = name_digest(&file.path);
            self.swept.orphans.push(name);
            match (is_to_go, self.request.orphans_seen.contains(&name)) {
                (true, true) if is_leftover => leftovers.push(file),
                (true, true) => orphans.push(file),
                (true, false) => self.swept.next_at = Millis::now(),
                (false, _) => {}
            }
        }
        self.delete_and_count(to_doomed(&leftovers)).await?;
        Ok(orphans)
    }

    fn report_orphan(&mut self, file: &ListedFile) {
        let report = &mut *self.report;
        report.orphans += 1;
        report.orphan_bytes = report.orphan_bytes.saturating_add(file.size);
        if report.orphan_examples.len() < MAX_EXAMPLES {
            let mut locations = self.files.permit.dataset().locations.iter();
            let below = locations.find_map(|location| file.path.strip_prefix(location.as_str()));
            let below = below.map(|path| path.trim_start_matches('/').to_owned());
            report.orphan_examples.extend(below);
        }
    }

    /// The paths of those metadata files that cannot be shown to be this table's. Another table,
    /// which icefront does not know, may be in the same location.
    async fn foreign_among(
        &self,
        table: &FreshTable,
        files: Vec<&ListedFile>,
    ) -> Result<HashSet<String>> {
        let own = table.state.uuid;
        let store = &self.files.store;
        let check = |path: String| async move {
            let uuid = match table_uuid(&store.afresh(), &path).await {
                Err(FileError::Invalid(_)) => None,
                uuid => Some(uuid?),
            };
            Ok((uuid.is_none() || uuid != own).then_some(path))
        };
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let checks = stream::iter(paths).map(check);
        let checks = checks.buffer_unordered(READS_AT_ONCE);
        let foreign: Vec<_> = checks.try_collect::<Vec<_>>().await?;
        Ok(foreign.into_iter().flatten().collect())
    }
}

async fn table_uuid(store: &Store, path: &str) -> Result<Uuid> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Metadata {
        table_uuid: Uuid,
    }

    let file = store.read(path).await?;
    let decode = move |store: &Store| {
        let mut unpacked = Vec::new();
        if file.starts_with(&GZIP_MAGIC) {
            let max_bytes = store.allowance.limits.max_file.as_u64();
            let mut decoder = MultiGzDecoder::new(&*file).take(max_bytes);
            decoder.read_to_end(&mut unpacked)?;
        }
        let json = if unpacked.is_empty() {
            &*file
        } else {
            &unpacked
        };
        Ok(serde_json::from_slice::<Metadata>(json)?.table_uuid)
    };
    store.decode(path, decode).await
}
