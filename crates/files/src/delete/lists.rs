//! Deletes manifest lists that a live table does not refer to, and never will.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use icefront_core::catalog::Location;
use icefront_core::protocol::metadata::History;
use icefront_runtime::concurrency::blocking;
use icefront_upstream::Presence;
use icefront_upstream::http::Reply;

use super::raw::MAX_CONCURRENT_DELETES;
use crate::TableFiles;
use crate::fault::{FileError, Result};

/// A manifest list that seems to be unused, and so is a candidate for deletion.
#[derive(Clone)]
pub struct UnusedList {
    pub file: String,
    /// The sequence number of the snapshot that has this list, if that was sent and the upstream
    /// has not refused it.
    pub sent_sequence_number: Option<i64>,
}

/// The files that some paths may refer to, however those paths are spelt.
#[derive(Default)]
struct ReferencedFiles {
    locations: BTreeSet<Location>,
    /// The file names in those paths that could lead into any folder, such as relative ones.
    names: BTreeSet<String>,
}

impl ReferencedFiles {
    fn add(&mut self, path: &str) {
        match Location::interpretations_of(path) {
            Some(readings) if !readings.is_empty() => self.locations.extend(readings),
            _ => {
                self.names.insert(file_name(path).to_owned());
            }
        }
    }

    /// Whether `path` may be one of these files. It may if it is unclear where it leads.
    fn may_include(&self, path: &str) -> bool {
        if self.names.contains(file_name(path)) {
            return true;
        }
        let Some(readings) = Location::interpretations_of(path) else {
            return true;
        };
        readings
            .iter()
            .any(|location| self.locations.contains(location))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// What a table's metadata says about the commits that have landed.
struct Committed {
    lists: ReferencedFiles,
    last_sequence_number: i64,
}

impl Committed {
    fn from_load(reply: &Reply) -> Result<Self> {
        let loaded = reply
            .metadata::<History>()
            .map_err(FileError::from_service)?;
        let history = loaded.metadata;
        let mut lists = ReferencedFiles::default();
        for snapshot in &history.snapshots {
            if let Some(path) = snapshot.manifest_list.as_deref() {
                lists.add(path);
            }
        }
        Ok(Self {
            lists,
            last_sequence_number: history.last_sequence_number,
        })
    }

    /// Whether the upstream could still accept a snapshot that was sent with this sequence number.
    fn could_accept(&self, sequence_number: i64) -> bool {
        // Format 1 numbers every snapshot 0, which proves nothing.
        sequence_number == 0 || sequence_number > self.last_sequence_number
    }
}

impl TableFiles<'_> {
    /// Deletes the candidates that are proved unused, with one load for all. Returns those to try
    /// again: their commit may still land, or the store could not delete them now.
    pub async fn delete_unused_lists(&self, candidates: &[UnusedList]) -> Result<Vec<UnusedList>> {
        // The ledger is read first, so that a commit which lands in between shows in the metadata.
        let mut in_flight = ReferencedFiles::default();
        for commit in self.commits_that_may_land(self.permit.dataset().id).await? {
            for snapshot in &commit.evidence.snapshots {
                in_flight.add(&snapshot.manifest_list);
            }
        }

        let reply = match self.files.upstream.find(self.permit).await {
            Presence::Present(reply) => reply,
            Presence::Absent => return Ok(Vec::new()),
            Presence::Unknown(failure) => return Err(FileError::from_service(failure)),
        };
        let committed = blocking(move || Committed::from_load(&reply)).await?;

        let may_still_land = |list: &UnusedList| {
            let sent_as = list.sent_sequence_number;
            in_flight.may_include(&list.file)
                || sent_as.is_some_and(|number| committed.could_accept(number))
        };
        let (mut to_retry, unused): (Vec<_>, Vec<_>) = candidates
            .iter()
            .filter(|list| !committed.lists.may_include(&list.file))
            .cloned()
            .partition(may_still_land);

        let failed: Vec<_> = stream::iter(unused)
            .map(|list| self.delete_list(list))
            .buffer_unordered(MAX_CONCURRENT_DELETES)
            .collect()
            .await;
        to_retry.extend(failed.into_iter().flatten());
        Ok(to_retry)
    }

    /// Deletes one list. Gives it back if that failed, and another try may work.
    async fn delete_list(&self, list: UnusedList) -> Option<UnusedList> {
        let fault = self.delete_file(&list.file).await.err()?;
        let dataset = self.permit.dataset().id;
        tracing::warn!(%dataset, "an unused manifest list stays: {fault}");
        matches!(fault, FileError::Transient(_)).then_some(list)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_referenced_by_any_spelling_of_its_path() {
        let cases = [
            ("s3a://Lake/t/m/a.avro", "s3://lake/t/m/a.avro", true),
            ("s3://lake/t//m/a.avro", "s3://lake/t/m/a.avro", true),
            ("s3://lake/t/m/%61.avro", "s3://lake/t/m/a.avro", true),
            ("s3://lake/t/x/../m/a.avro", "s3://lake/t/m/a.avro", true),
            ("m/a.avro", "s3://lake/t/m/a.avro", true),
            ("file:/t/m/a.avro", "/t/m/a.avro", true),
            ("s3://lake/t/m/b.avro", "s3://lake/t/m/a.avro", false),
            ("s3://lake/t/n/a.avro", "s3://lake/t/m/a.avro", false),
        ];
        for (spelling, file, is_referenced) in cases {
            let mut referenced = ReferencedFiles::default();
            referenced.add(spelling);
            assert_eq!(referenced.may_include(file), is_referenced, "{spelling}");
        }
    }
}
