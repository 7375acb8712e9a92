//! What a manifest says of one data file or delete file.

use icefront_core::rules::{ColumnStats, Content, FileStats};

use crate::table::Scalar;

/// The field ids of the two columns in a file of position deletes.
pub(crate) const DELETE_PATH_ID: i32 = 2_147_483_546;
pub(crate) const DELETE_POSITION_ID: i32 = 2_147_483_545;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Status {
    Existing = 0,
    #[default]
    Added = 1,
    Deleted = 2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum FileFormat {
    #[default]
    Parquet,
    Puffin,
    Avro,
    Orc,
    Other,
}

/// A file in a manifest, with the numbers that it inherits from the manifest's list filled in.
#[derive(Clone, Debug, Default)]
pub struct ManifestEntry {
    pub status: Status,
    pub spec_id: i32,
    pub snapshot_id: Option<i64>,
    /// The data sequence number, which decides what deletes apply to what data.
    pub sequence_number: i64,
    pub file_sequence_number: Option<i64>,
    /// Whether it leaves its sequence numbers and row ids to the manifest list.
    pub inherits_numbers: bool,
    pub file: DataFile,
}

/// A data file or a delete file.
#[derive(Clone, Debug, Default)]
pub struct DataFile {
    pub content: Content,
    pub path: String,
    pub format: FileFormat,
    pub partition: Vec<PartitionValue>,
    pub rows: u64,
    pub size: u64,
    /// In the order of their field ids.
    pub columns: Vec<ColumnMetrics>,
    /// An encrypted file has this.
    pub key_metadata: Option<Vec<u8>>,
    pub split_offsets: Vec<u64>,
    /// The field ids of the columns that equality deletes compare.
    pub equality_ids: Vec<i32>,
    pub sort_order_id: Option<i32>,
    pub first_row_id: Option<u64>,
    pub referenced_data_file: Option<String>,
    /// Where a deletion vector lies in its file.
    pub content_offset: Option<u64>,
    pub content_size: Option<u64>,
}

/// One value of a file's partition, as its manifest stores it. A spec gives it its type.
#[derive(Clone, Debug)]
pub struct PartitionValue {
    pub field_id: Option<i32>,
    pub value: Scalar,
    pub is_date: bool,
}

/// The statistics of one column of one file. Bounds are in Iceberg's binary form.
#[derive(Clone, Debug, Default)]
pub struct ColumnMetrics {
    pub id: i32,
    pub size: Option<u64>,
    pub values: Option<u64>,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
    pub lower: Option<Vec<u8>>,
    pub upper: Option<Vec<u8>>,
}

impl ManifestEntry {
    pub fn is_live(&self) -> bool {
        self.status != Status::Deleted
    }

    /// An estimate, for the limits on memory.
    pub(crate) fn size_in_memory(&self) -> usize {
        let file = &self.file;
        let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
        let bounds = file.columns.iter();
        let bounds = bounds.map(|column| length(&column.lower) + length(&column.upper));
        let partition = file.partition.iter().map(|part| match &part.value {
            Scalar::Bytes(bytes) => bytes.len(),
            _ => 0,
        });

        size_of::<Self>()
            + file.path.len()
            + file.referenced_data_file.as_ref().map_or(0, String::len)
            + length(&file.key_metadata)
            + size_of_val(&*file.partition)
            + size_of_val(&*file.columns)
            + size_of_val(&*file.split_offsets)
            + size_of_val(&*file.equality_ids)
            + bounds.chain(partition).sum::<usize>()
    }
}

impl DataFile {
    pub fn column(&self, id: i32) -> Option<&ColumnMetrics> {
        let found = self.columns.binary_search_by_key(&id, |column| column.id);
        found.ok().map(|position| &self.columns[position])
    }

    /// For position deletes that are all in one data file, that file's path. A writer that cuts its
    /// bounds short may give only the start of it.
    pub(crate) fn referenced_file(&self) -> Option<&[u8]> {
        if self.content != Content::PositionDeletes {
            return None;
        }
        if let Some(path) = &self.referenced_data_file {
            return Some(path.as_bytes());
        }
        let paths = self.column(DELETE_PATH_ID)?;
        paths
            .lower
            .as_deref()
            .filter(|_| paths.lower == paths.upper)
    }

    /// What rules know of the file. They name no column in a list or a map.
    pub(crate) fn to_stats(&self) -> FileStats {
        let to_stats = |column: &ColumnMetrics| ColumnStats {
            id: column.id.into(),
            nulls: column.true_nulls(self.rows),
            nans: column.nans,
            lower: column.lower.clone(),
            upper: column.upper.clone(),
        };
        FileStats {
            content: self.content,
            rows: self.rows,
            columns: self.columns.iter().map(to_stats).collect(),
        }
    }
}

impl ColumnMetrics {
    /// The nulls in a column that has one value for each of `rows`.
    ///
    /// Iceberg's Java writer up to 1.11 leaves the rows with a null struct out of both counts of a
    /// float in that struct. Some other writers leave the nulls out of the values alone.
    fn true_nulls(&self, rows: u64) -> Option<u64> {
        let nulls = self.nulls?;
        let uncounted = rows.saturating_sub(self.values.unwrap_or(rows));
        if uncounted == nulls {
            return Some(nulls);
        }
        Some(nulls.saturating_add(uncounted))
    }
}

/// The rows in these files, whatever their content.
pub(crate) fn total_rows<'e>(entries: impl IntoIterator<Item = &'e ManifestEntry>) -> u64 {
    entries
        .into_iter()
        .map(|entry| entry.file.rows)
        .fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_no_count_covers_are_nulls() {
        for (values, nulls, expected) in [
            (Some(10), Some(0), Some(0)),
            (Some(7), Some(0), Some(3)),
            (Some(7), Some(1), Some(4)),
            (Some(7), Some(3), Some(3)),
            (None, Some(0), Some(0)),
            (Some(7), None, None),
        ] {
            let column = ColumnMetrics {
                values,
                nulls,
                ..ColumnMetrics::default()
            };
            assert_eq!(column.true_nulls(10), expected, "{column:?}");
        }
    }
}
