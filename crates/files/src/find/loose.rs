//! Searches the files in a table's locations that no snapshot names.

use std::collections::HashSet;

use icefront_core::catalog::Location;
use icefront_core::time::Millis;

use super::{Findings, NO_SPEC, Search};
use crate::TableFiles;
use crate::delete::{ListedFile, name_digest};
use crate::fault::{FileError, Result, quoted_name};
use crate::manifest::{DataFile, ManifestEntry, ManifestFile, Status};
use crate::write::is_own_file;

/// The ends of the names of files that hold no rows: metadata, statistics, deletion vectors,
/// checksums and markers.
const WITHOUT_ROWS: [&str; 9] = [
    ".metadata.json",
    ".metadata.json.gz",
    ".stats",
    ".puffin",
    ".crc",
    "version-hint.text",
    "_SUCCESS",
    "/",
    "$",
];

impl Findings {
    /// The paths and sizes of the files that no snapshot names, and that no writer can be about to
    /// commit: icefront's own, and those from before `written_before`.
    pub fn abandoned(&self, written_before: Millis) -> Vec<(String, u64)> {
        let is_abandoned = |file: &&ListedFile| {
            is_own_file(&file.path) || file.modified.is_some_and(|at| at < written_before)
        };
        self.loose
            .iter()
            .filter(is_abandoned)
            .map(|file| (file.path.clone(), file.size))
            .collect()
    }

    /// The names of the files that no snapshot names, in quotes.
    pub fn loose_names(&self) -> Vec<String> {
        self.loose
            .iter()
            .map(|file| quoted_name(&file.path))
            .collect()
    }
}

impl TableFiles<'_> {
    /// `named` has the digests of the names of the files that snapshots lead to.
    pub(super) async fn find_loose(
        &self,
        search: &mut Search,
        named: &HashSet<u64>,
        found: &mut Findings,
    ) -> Result<()> {
        let mut loose = Vec::new();
        let mut visit = |_: &Location, file: ListedFile| {
            let has_rows =
                file.size > 0 && !WITHOUT_ROWS.iter().any(|end| file.path.ends_with(end));
            if has_rows && !named.contains(&name_digest(&file.path)) {
                loose.push(file);
            }
        };
        match self.list_all(&mut visit).await {
            // The files that snapshots name can be erased all the same.
            Err(fault) if fault.is_refusal() => {
                found.unreadable.insert(format!(
                    "files that no snapshot names were not searched, since its location cannot be listed: {fault}"
                ));
            }
            listed => drop(found.unless_unreadable(listed)?),
        }

        // Each of Iceberg's writers gives its Avro files this ending.
        let (avro, others): (Vec<_>, Vec<_>) = loose
            .into_iter()
            .partition(|file| file.path.rsplit('.').next() == Some("avro"));
        let as_entry = |file: &ListedFile| ManifestEntry {
            spec_id: NO_SPEC,
            file: DataFile {
                path: file.path.clone(),
                size: file.size,
                ..DataFile::default()
            },
            ..ManifestEntry::default()
        };
        let entries: Vec<_> = others.iter().map(as_entry).collect();
        self.read_files(search, entries.iter().collect(), found)
            .await?;
        found.loose.extend(
            others
                .into_iter()
                .filter(|file| search.has_match(&file.path)),
        );

        let mut clean = named.clone();
        let mut lists = Vec::new();
        for file in avro {
            match self.is_tainted_manifest(search, &file.path).await? {
                Some(true) => found.loose.push(file),
                Some(false) => drop(clean.insert(name_digest(&file.path))),
                None => lists.push(file),
            }
        }
        // A list has the bounds of its manifests' partitions.
        let has_partitions = search
            .filter
            .ids
            .iter()
            .any(|id| !search.table.identity_partitions(*id).is_empty());
        for file in lists {
            let list = found.unless_unreadable(self.store.afresh().read_list(&file.path).await)?;
            let mut manifests = list.iter().flat_map(|list| &list.manifests);
            if has_partitions
                && manifests.any(|manifest| !clean.contains(&name_digest(&manifest.path)))
            {
                found.loose.push(file);
            }
        }
        Ok(())
    }

    /// `None` if the file is no manifest.
    async fn is_tainted_manifest(&self, search: &Search, path: &str) -> Result<Option<bool>> {
        for has_deletes in [false, true] {
            let manifest = ManifestFile {
                path: path.to_owned(),
                has_deletes,
                ..ManifestFile::default()
            };
            match self.entries_for(search, &manifest).await {
                // Its files may be gone, so each is judged as a deleted one is.
                Ok(mut entries) => {
                    for entry in &mut entries {
                        entry.status = Status::Deleted;
                    }
                    return Ok(Some(search.is_tainted(&search.summarize(path, entries)?)));
                }
                Err(FileError::Invalid(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(None)
    }
}
