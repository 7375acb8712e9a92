//! Reads the entries of a manifest, keeping only what rules and rebases need.

use anyhow::Context;
use apache_avro::types::Value;
use iceberg::spec::ManifestFile;
use icefront_core::catalog::Digest;
use icefront_core::rules::{ColumnStats, Content, FileStats};

use crate::TableFiles;
use crate::fault::Result;

const STATUS_ADDED: i64 = 1;
const STATUS_DELETED: i64 = 2;
/// The field id of `file_path` in a file of position deletes.
const DELETE_FILE_PATH_ID: i64 = 2_147_483_546;

/// One data or delete file in a manifest.
pub(crate) struct ManifestEntry {
    status: i64,
    /// Identifies the file: a digest of its path and, for a deletion vector, its offset.
    pub file_id: Digest,
    /// For position deletes that are known to be all in one data file, that file's `file_id`.
    pub referenced_file: Option<Digest>,
    /// The data sequence number, which decides what deletes apply to what data.
    pub sequence_number: i64,
    pub file_size: u64,
    pub snapshot_id: Option<i64>,
    /// Whether it leaves its sequence numbers and row ids to the manifest list.
    pub inherits_numbers: bool,
    pub stats: FileStats,
}

impl ManifestEntry {
    pub fn is_added(&self) -> bool {
        self.status == STATUS_ADDED
    }

    pub fn is_live(&self) -> bool {
        self.status != STATUS_DELETED
    }

    /// Reads a record, with the statistics of the columns in `column_ids`. An entry with no
    /// sequence number inherits `manifest_sequence`. `None` if the record is no manifest entry.
    fn from_record(record: &Value, manifest_sequence: i64, column_ids: &[i64]) -> Option<Self> {
        let file = field(record, "data_file")?;
        let Value::String(path) = field(file, "file_path")? else {
            return None;
        };
        let offset = field(file, "content_offset").and_then(as_i64);

        // Format 1 has only data files, and no such field.
        let content = match field(file, "content").map_or(Some(0), as_i64)? {
            0 => Content::Data,
            1 => Content::PositionDeletes,
            _ => Content::EqualityDeletes,
        };
        let referenced_file = match content {
            Content::PositionDeletes => referenced_file(file),
            _ => None,
        };

        let sequence_number = field(record, "sequence_number");
        let inherits_numbers = sequence_number.is_none()
            && field(record, "file_sequence_number").is_none()
            && field(file, "first_row_id").is_none();

        let columns = column_ids.iter().map(|id| column_stats(file, *id));
        Some(Self {
            status: as_i64(field(record, "status")?)?,
            file_id: file_id(path.as_bytes(), offset.unwrap_or(0)),
            referenced_file,
            sequence_number: sequence_number
                .and_then(as_i64)
                .unwrap_or(manifest_sequence),
            file_size: as_u64(field(file, "file_size_in_bytes")?)?,
            snapshot_id: field(record, "snapshot_id").and_then(as_i64),
            inherits_numbers,
            stats: FileStats {
                content,
                rows: as_u64(field(file, "record_count")?)?,
                columns: columns.collect(),
            },
        })
    }
}

impl TableFiles<'_> {
    /// Reads a manifest's entries, with the statistics of the columns that have these field ids.
    pub(crate) async fn read_manifest(
        &self,
        manifest: &ManifestFile,
        column_ids: &[i64],
    ) -> Result<Vec<ManifestEntry>> {
        let column_ids = column_ids.to_vec();
        let sequence_number = manifest.sequence_number;
        let decode_chunk = move |entries: &mut Vec<ManifestEntry>, chunk: &[u8]| {
            for record in apache_avro::Reader::new(chunk)? {
                let entry = ManifestEntry::from_record(&record?, sequence_number, &column_ids);
                entries.push(entry.context("it has a record that is no manifest entry")?);
            }
            Ok(())
        };

        let path = &manifest.manifest_path;
        let decoded = self.read_avro(path, usize::MAX, decode_chunk).await?;
        Ok(decoded.items)
    }
}

/// The rows in these files, whatever their content.
pub(crate) fn total_rows<'e>(entries: impl IntoIterator<Item = &'e ManifestEntry>) -> u64 {
    entries
        .into_iter()
        .map(|entry| entry.stats.rows)
        .fold(0, u64::saturating_add)
}

fn file_id(path: &[u8], offset: i64) -> Digest {
    Digest::of(&[path, &offset.to_le_bytes()])
}

/// The one data file that a file of position deletes is for, if its entry shows that.
fn referenced_file(file: &Value) -> Option<Digest> {
    if let Some(Value::String(path)) = field(file, "referenced_data_file") {
        return Some(file_id(path.as_bytes(), 0));
    }
    let paths = column_stats(file, DELETE_FILE_PATH_ID);
    let lower = paths.lower?;
    let upper = paths.upper?;
    (lower == upper).then(|| file_id(&lower, 0))
}

fn column_stats(file: &Value, id: i64) -> ColumnStats {
    let statistic = |name| map_value(field(file, name)?, id);
    ColumnStats {
        id,
        nulls: statistic("null_value_counts").and_then(as_u64),
        nans: statistic("nan_value_counts").and_then(as_u64),
        lower: statistic("lower_bounds").and_then(to_bytes),
        upper: statistic("upper_bounds").and_then(to_bytes),
    }
}

/// A record's field, unless it is missing or null.
fn field<'v>(record: &'v Value, name: &str) -> Option<&'v Value> {
    let Value::Record(fields) = record else {
        return None;
    };
    let (_, value) = fields.iter().find(|(field_name, _)| field_name == name)?;
    let value = match value {
        Value::Union(_, branch) => &**branch,
        value => value,
    };
    (*value != Value::Null).then_some(value)
}

/// Looks up a key in a map with integer keys, which Iceberg writes as an array of pairs.
fn map_value(map: &Value, key: i64) -> Option<&Value> {
    let Value::Array(pairs) = map else {
        return None;
    };
    let pair = pairs
        .iter()
        .find(|pair| field(pair, "key").and_then(as_i64) == Some(key))?;
    field(pair, "value")
}

fn as_i64(value: &Value) -> Option<i64> {
    match value {
        Value::Int(number) => Some(i64::from(*number)),
        Value::Long(number) => Some(*number),
        _ => None,
    }
}

fn as_u64(value: &Value) -> Option<u64> {
    as_i64(value)?.try_into().ok()
}

fn to_bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Bytes(bytes) => Some(bytes.clone()),
        _ => None,
    }
}
