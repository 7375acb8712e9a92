//! Proves from its files that a snapshot only adds data, so that it can be rebased.

use std::collections::HashSet;

use icefront_core::catalog::Digest;
use icefront_core::ledger::AddedSnapshot;

use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::manifest::{ManifestEntry, ManifestFile, Metrics, Status, digest_of, total_rows};

/// What a snapshot adds to its table.
pub struct VerifiedAppend {
    /// A digest of the snapshot's other manifests. If it equals the digest of the parent's manifest
    /// list, the snapshot is a pure append.
    pub inherited_digest: Digest,
    /// The manifests that the snapshot adds.
    pub manifests: Vec<ManifestFile>,
    pub files: u64,
    pub rows: u64,
    pub bytes: u64,
}

impl TableFiles<'_> {
    /// Proves that all a snapshot adds is data files, in manifests that would be just as valid on
    /// top of another parent.
    pub async fn verify_append(&self, snapshot: &AddedSnapshot) -> Result<VerifiedAppend> {
        let list = self.store.read_list(&snapshot.manifest_list).await?;
        let (added, inherited): (Vec<_>, Vec<_>) = list
            .manifests
            .iter()
            .partition(|manifest| manifest.added_snapshot_id == snapshot.id);

        let distinct: HashSet<_> = added.iter().map(|manifest| &manifest.path).collect();
        if distinct.len() < added.len() {
            return Err(FileError::Invalid("it lists a manifest twice".to_owned()));
        }

        let mut appended = VerifiedAppend {
            inherited_digest: digest_of(inherited),
            manifests: Vec::new(),
            files: 0,
            rows: 0,
            bytes: 0,
        };
        for manifest in added {
            for entry in self.read_new_data_files(manifest, snapshot.id).await? {
                appended.files += 1;
                appended.rows = appended.rows.saturating_add(entry.file.rows);
                appended.bytes = appended.bytes.saturating_add(entry.file.size);
            }
            appended.manifests.push(manifest.clone());
        }
        Ok(appended)
    }

    /// Reads a manifest that a snapshot adds. Fails unless it holds only new data files.
    async fn read_new_data_files(
        &self,
        manifest: &ManifestFile,
        snapshot_id: i64,
    ) -> Result<Vec<ManifestEntry>> {
        let refuse = |reason: &str| Err(FileError::Invalid(reason.to_owned()));
        if manifest.has_deletes || manifest.existing.has_files() || manifest.deleted.has_files() {
            return refuse("it has merged manifests, or removes rows");
        }

        let entries = self.store.read_entries(manifest, &Metrics::None).await?;
        let is_new_data = |entry: &ManifestEntry| {
            entry.status == Status::Added
                && entry.inherits_numbers
                && entry.snapshot_id == Some(snapshot_id)
        };
        if !entries.iter().all(is_new_data) {
            return refuse("a manifest has more than its new data files, or numbers them itself");
        }
        if manifest.added.rows != Some(total_rows(&entries)) || manifest.existing.rows != Some(0) {
            return refuse("its list and a manifest disagree on their rows");
        }
        Ok(entries)
    }
}
