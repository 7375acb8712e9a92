//! A copy as Spark writes it, and taking over the files that it has written.
//!
//! Spark's table is partitioned by a column of its own, which says which data file each row came
//! from. So its files can be kept up to date one by one, as icefront's own are.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use icefront_core::protocol::table_state::TableState;
use serde_json::json;

use super::Copier;
use super::backlog::{Copied, with_keys};
use super::metadata::CopyVersion;
use crate::fault::{FileError, Result};
use crate::manifest::{DataFile, FileFormat, Metrics};
use crate::table::{Scalar, Table};

/// It holds the SHA-256, in hex, of a salt and the path of the row's data file.
pub const SPARK_SOURCE_COLUMN: &str = "icefront_source_file";
const SOURCE_COLUMN_ID: i32 = 1_000_000_000;

impl Copier<'_> {
    /// The empty table that Spark is to append to.
    pub fn version_for_spark(&self) -> CopyVersion {
        let mut metadata = self.empty.clone();
        let column = json!({"id": SOURCE_COLUMN_ID, "name": SPARK_SOURCE_COLUMN, "type": "string", "required": false});
        if let Some(fields) = metadata["schemas"][0]["fields"].as_array_mut() {
            fields.push(column);
        }
        metadata["last-column-id"] = SOURCE_COLUMN_ID.into();
        metadata["last-partition-id"] = 1000.into();
        metadata["partition-specs"][0]["fields"] = json!([{"source-id": SOURCE_COLUMN_ID, "field-id": 1000, "name": "source", "transform": "identity"}]);
        metadata["properties"] = json!({
            "write.distribution-mode": "none",
            "write.spark.fanout.enabled": "true",
            "write.parquet.compression-codec": "zstd",
        });
        let metadata_location =
            format!("{}/metadata/spark.metadata.json", self.rows.target.location);
        CopyVersion {
            metadata_location,
            metadata,
            coverage: None,
        }
    }

    /// Says which of Spark's files, in the manifest list `written`, came from which data file of the
    /// snapshot that it read. `table` must still have that snapshot.
    pub async fn copied_by_spark(
        &self,
        table: &TableState,
        snapshot: i64,
        salt: &str,
        written: &str,
    ) -> Result<Vec<Copied>> {
        let list = self.target.store.read_list(written).await?;
        let manifests: Vec<_> = list.with_live_files().collect();
        let mut by_source = HashMap::<_, Vec<_>>::new();
        for entry in self
            .target
            .store
            .live_entries(&manifests, &Metrics::All)
            .await?
        {
            let mut file = entry.file;
            let is_plain =
                file.format == FileFormat::Parquet && self.target.locator.is_inside(&file.path);
            let Some(Scalar::Bytes(source)) = file
                .partition
                .pop()
                .map(|part| part.value)
                .filter(|_| is_plain)
            else {
                return Err(FileError::unreadable(
                    &file.path,
                    "it is not as Spark was asked to write it",
                ));
            };
            file.columns.retain(|column| column.id != SOURCE_COLUMN_ID);
            by_source.entry(source).or_default().push(DataFile {
                sort_order_id: None,
                ..file
            });
        }

        let tasks = self
            .source
            .inventory_at(table, Some(snapshot), Table::new(table)?)
            .await?
            .into_tasks();
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for file in with_keys(tasks) {
            let salted = format!("{salt}{}", file.task.data.file.path);
            by_path
                .entry(hex::encode(digest(&SHA256, salted.as_bytes())))
                .or_default()
                .push(file.key);
        }
        let mut copied = Vec::new();
        for (path, keys) in by_path {
            let files = by_source.remove(path.as_bytes()).unwrap_or_default();
            // Spark has mixed the rows of a file that is listed twice, so that is copied anew.
            if let [source] = keys[..] {
                copied.push(Copied { source, files });
            }
        }
        if !by_source.is_empty() {
            return Err(FileError::Invalid(
                "Spark has read files that its snapshot does not have".to_owned(),
            ));
        }
        Ok(copied)
    }
}
