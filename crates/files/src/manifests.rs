//! The entries of a manifest, as far as rules and rebases go by them.

use std::collections::HashSet;

use anyhow::Context;
use apache_avro::types::Value;
use iceberg::spec::{ManifestContentType, ManifestFile};
use icefront_core::catalog::Digest;
use icefront_core::ledger::AddedSnapshot;
use icefront_core::rules::{ColumnStats, Content, FileStats};

use super::{Fault, Result, TableFiles, lists};

const ADDED: i64 = 1;
const DELETED: i64 = 2;
/// The field id of `file_path` in a file of position deletes.
const DELETED_FROM: i64 = 2_147_483_546;

pub struct Entry {
    status: i64,
    /// Of its file's path.
    pub file: Digest,
    /// For position deletes that are known to be all in one data file, that one's `file`.
    pub target: Option<Digest>,
    /// Its data sequence number, which decides what deletes apply to what data.
    pub sequence: i64,
    size: u64,
    snapshot: Option<i64>,
    /// Whether it leaves its sequence numbers and row ids to the manifest list.
    inherits: bool,
    pub stats: FileStats,
}

impl Entry {
    pub fn is_live(&self) -> bool {
        self.status != DELETED
    }
}

fn field<'v>(record: &'v Value, name: &str) -> Option<&'v Value> {
    let Value::Record(fields) = record else {
        return None;
    };
    match &fields.iter().find(|(own, _)| own == name)?.1 {
        Value::Union(_, value) => Some(&**value),
        value => Some(value),
    }
    .filter(|value| **value != Value::Null)
}

fn number(value: &Value) -> Option<i64> {
    match value {
        Value::Int(number) => Some(i64::from(*number)),
        Value::Long(number) => Some(*number),
        _ => None,
    }
}

fn amount(value: &Value) -> Option<u64> {
    number(value)?.try_into().ok()
}

fn column(file: &Value, id: i64) -> ColumnStats {
    let stat = |name| {
        let Value::Array(pairs) = field(file, name)? else {
            return None;
        };
        field(
            pairs
                .iter()
                .find(|pair| field(pair, "key").and_then(number) == Some(id))?,
            "value",
        )
    };
    let bound = |name| {
        if let Value::Bytes(bytes) = stat(name)? {
            Some(bytes.clone())
        } else {
            None
        }
    };
    ColumnStats {
        id,
        nulls: stat("null_value_counts").and_then(amount),
        nans: stat("nan_value_counts").and_then(amount),
        lower: bound("lower_bounds"),
        upper: bound("upper_bounds"),
    }
}

fn file_digest(path: &[u8], offset: i64) -> Digest {
    Digest::of(&[path, &offset.to_le_bytes()])
}

/// The one data file that a file of position deletes is for, if its entry shows that.
fn target(file: &Value) -> Option<Digest> {
    if let Some(Value::String(path)) = field(file, "referenced_data_file") {
        return Some(file_digest(path.as_bytes(), 0));
    }
    let ColumnStats { lower, upper, .. } = column(file, DELETED_FROM);
    lower
        .filter(|path| Some(path) == upper.as_ref())
        .map(|path| file_digest(&path, 0))
}

/// `sequence` is the manifest's number, which an entry with none inherits.
fn entry(record: &Value, sequence: i64, columns: &[i64]) -> Option<Entry> {
    let file = field(record, "data_file")?;
    let Value::String(path) = field(file, "file_path")? else {
        return None;
    };
    let content = match field(file, "content").map_or(Some(0), number)? {
        0 => Content::Data,
        1 => Content::PositionDeletes,
        _ => Content::EqualityDeletes,
    };
    let own = [
        field(record, "sequence_number"),
        field(record, "file_sequence_number"),
        field(file, "first_row_id"),
    ];
    Some(Entry {
        status: number(field(record, "status")?)?,
        file: file_digest(
            path.as_bytes(),
            field(file, "content_offset").and_then(number).unwrap_or(0),
        ),
        target: (content == Content::PositionDeletes)
            .then(|| target(file))
            .flatten(),
        sequence: field(record, "sequence_number")
            .and_then(number)
            .unwrap_or(sequence),
        size: amount(field(file, "file_size_in_bytes")?)?,
        snapshot: field(record, "snapshot_id").and_then(number),
        inherits: own.iter().all(Option::is_none),
        stats: FileStats {
            content,
            rows: amount(field(file, "record_count")?)?,
            columns: columns.iter().map(|id| column(file, *id)).collect(),
        },
    })
}

/// What a snapshot adds.
pub struct Appended {
    /// Of its other manifests. If that is its parent's [`lists::List::digest`], it is a pure append.
    pub inherited: Digest,
    pub manifests: Vec<ManifestFile>,
    pub files: u64,
    pub rows: u64,
    pub bytes: u64,
}

impl TableFiles<'_> {
    /// With the statistics of the columns that have these field ids.
    pub(super) async fn entries(
        &self,
        manifest: &ManifestFile,
        columns: &[i64],
    ) -> Result<Vec<Entry>> {
        let columns = columns.to_vec();
        let sequence = manifest.sequence_number;
        let take = move |all: &mut Vec<Entry>, piece: &[u8]| {
            for record in apache_avro::Reader::new(piece)? {
                all.push(
                    entry(&record?, sequence, &columns)
                        .context("it has a record that is no manifest entry")?,
                );
            }
            Ok(())
        };
        Ok(self
            .read_avro(&manifest.manifest_path, usize::MAX, Vec::new(), take)
            .await?
            .0)
    }

    /// Proves that all a snapshot adds is data files, in manifests that would be as right at another place.
    pub async fn appended(&self, snapshot: &AddedSnapshot) -> Result<Appended> {
        let impure = |why: &str| Err(Fault::Bad(why.to_owned()));
        let list = self.read_list(&snapshot.manifest_list).await?;
        let (own, others): (Vec<_>, Vec<_>) = list
            .manifests
            .iter()
            .partition(|one| one.added_snapshot_id == snapshot.id);
        if own
            .iter()
            .map(|manifest| &manifest.manifest_path)
            .collect::<HashSet<_>>()
            .len()
            < own.len()
        {
            return impure("it lists a manifest twice");
        }
        let inherited = lists::digest(others.into_iter());
        let mut appended = Appended {
            inherited,
            manifests: Vec::new(),
            files: 0,
            rows: 0,
            bytes: 0,
        };
        for manifest in own {
            if manifest.content != ManifestContentType::Data
                || manifest.has_existing_files()
                || manifest.has_deleted_files()
            {
                return impure("it has merged manifests, or removes rows");
            }
            let entries = self.entries(manifest, &[]).await?;
            let is_new = |entry: &Entry| {
                (entry.status, entry.stats.content, entry.inherits) == (ADDED, Content::Data, true)
                    && entry.snapshot.is_none_or(|id| id == snapshot.id)
            };
            let sum = |of: fn(&Entry) -> u64| entries.iter().map(of).fold(0, u64::saturating_add);
            let rows = sum(|entry| entry.stats.rows);
            if manifest.key_metadata.is_some() || !entries.iter().all(is_new) {
                return impure(
                    "a manifest has more than its new data files, or numbers them itself",
                );
            } else if (manifest.added_rows_count, manifest.existing_rows_count)
                != (Some(rows), Some(0))
            {
                return impure("its list and a manifest disagree on their rows");
            }
            appended.files += entries.len() as u64;
            appended.rows = appended.rows.saturating_add(rows);
            appended.bytes = appended.bytes.saturating_add(sum(|entry| entry.size));
            appended.manifests.push(manifest.clone());
        }
        Ok(appended)
    }
}
