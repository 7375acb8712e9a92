//! Reads a few rows of a table's current snapshot, with deletes applied.
//!
//! The rows come from the table's newest files, since the fewest deletes can apply to those.

mod cells;
mod decode;
mod deletes;
mod live_files;
mod types;

use std::cmp::Reverse;
use std::collections::HashMap;

use iceberg::spec::{DataContentType, DataFile, DataFileFormat, ManifestContentType};
use icefront_core::ledger::MAIN;
use icefront_core::protocol::columns::sql_type;
use icefront_core::protocol::table_state::TableState;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use self::decode::{MAX_SAMPLE_BYTES, Row, RowDecoder, size_of_row};
use self::live_files::LiveFile;
use self::types::replace_unsupported_types;
use crate::TableFiles;
use crate::fault::{FileError, Result, quoted_name};
use crate::parquet::FetchedFile;

/// How many of a manifest's files are looked at, beyond one for each row. Some have no rows left.
const SPARE_FILES: usize = 100;

// Some rows of a table. The doc comments here are part of the OpenAPI document.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    /// The snapshot that the rows are from. Null if the table has none.
    #[schema(required)]
    pub snapshot: Option<String>,
    pub columns: Vec<SampleColumn>,
    /// A value for each column: null, a boolean, a number, or text of at most 1,000 characters.
    pub rows: Vec<Vec<Value>>,
    /// The columns of a type that icefront cannot read.
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SampleColumn {
    pub name: String,
    pub r#type: String,
}

impl TableFiles<'_> {
    /// Reads up to `limit` rows of `main`, or fewer if they are very large.
    pub async fn sample(&self, table: &TableState, limit: usize) -> Result<Sample> {
        let (mut sample, decoder) = prepare(table)?;
        let waiting = async { Ok(self.files.sample_slots.acquire().await) };
        let _slot = self.with_deadline(waiting).await?;

        let list = self.manifest_list(table, table.head(MAIN)).await?;
        let (mut data_manifests, delete_manifests): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| manifest.content == ManifestContentType::Data);
        data_manifests.sort_by_key(|manifest| Reverse(manifest.min_sequence_number));

        // By their manifest's index. A manifest is read once a data file is old enough to need it.
        let mut delete_files = HashMap::new();
        let mut size = 0;
        for manifest in data_manifests {
            // A manifest that records what a commit removed may begin with any number of those.
            let removed_files = manifest.deleted_files_count.unwrap_or(0) as usize;
            let max_entries = limit + SPARE_FILES + removed_files;

            for data_file in self.live_files(manifest, max_entries).await? {
                for (index, delete_manifest) in delete_manifests.iter().enumerate() {
                    let may_apply = delete_manifest.sequence_number >= data_file.sequence_number;
                    if may_apply && !delete_files.contains_key(&index) {
                        let files = self.live_files(delete_manifest, usize::MAX).await?;
                        delete_files.insert(index, files);
                    }
                }

                let deletes = deletes::applying_to(&data_file, delete_files.values().flatten());
                let wanted = limit - sample.rows.len();
                for row in self
                    .read_rows(&decoder, &data_file, &deletes, wanted)
                    .await?
                {
                    size += size_of_row(&row);
                    sample.rows.push(row);
                    if sample.rows.len() == limit || size > MAX_SAMPLE_BYTES {
                        return Ok(sample);
                    }
                }
            }
        }
        Ok(sample)
    }

    /// Reads the first `limit` rows of a data file that `deletes` leave.
    async fn read_rows(
        &self,
        decoder: &RowDecoder,
        data_file: &LiveFile,
        deletes: &[&LiveFile],
        limit: usize,
    ) -> Result<Vec<Row>> {
        let mut rows_to_fetch = limit as u64;
        for delete in deletes {
            let most_deleted = match delete.file.content_type() {
                DataContentType::PositionDeletes => delete.file.record_count(),
                _ => u64::MAX,
            };
            rows_to_fetch = rows_to_fetch.saturating_add(most_deleted);
        }

        let fetched_data = self.fetch(&data_file.file, rows_to_fetch).await?;
        let mut fetched_deletes = Vec::new();
        for delete in deletes {
            fetched_deletes.push(self.fetch(&delete.file, u64::MAX).await?);
        }

        let task = decoder.scan_task(data_file, deletes);
        let decoder = decoder.clone();
        let work = move || decoder.decode(task?, fetched_data, fetched_deletes, limit);
        self.decode(data_file.file.file_path(), work).await
    }

    /// Fetches the first `rows` of a Parquet file, or a deletion vector.
    async fn fetch(&self, file: &DataFile, rows: u64) -> Result<FetchedFile> {
        let path = file.file_path();
        let unsigned = |number: Option<i64>| u64::try_from(number?).ok();
        let blob_offset = unsigned(file.content_offset());
        let blob_size = unsigned(file.content_size_in_bytes());
        match (file.file_format(), blob_offset, blob_size) {
            (DataFileFormat::Parquet, ..) => {
                self.fetch_parquet(path, file.file_size_in_bytes(), rows)
                    .await
            }
            (DataFileFormat::Puffin, Some(offset), Some(size)) => {
                self.fetch_blob(path, offset..offset + size).await
            }
            (format, ..) => Err(FileError::Invalid(format!(
                "{} is {format}, and a sample reads only Parquet",
                quoted_name(path)
            ))),
        }
    }
}

/// Makes a sample that has its columns and no rows yet, and a decoder for those columns.
fn prepare(table: &TableState) -> Result<(Sample, RowDecoder)> {
    let mut sample = Sample {
        snapshot: table.head(MAIN).map(|id| id.to_string()),
        ..Sample::default()
    };

    let schema = table.layout.current_schema();
    let mut fields = Vec::new();
    for column in schema.iter().flat_map(|schema| &schema.fields) {
        let mut field = json!(column);
        field["initial-default"] = column.initial_default.clone().unwrap_or_default();
        let is_unsupported = replace_unsupported_types(&mut field);
        if is_unsupported {
            sample.left_out.push(column.name.clone());
            continue;
        }
        fields.push(field);
        sample.columns.push(SampleColumn {
            name: column.name.clone(),
            r#type: sql_type(&column.iceberg_type).name,
        });
    }

    let name_mapping = table.properties.get("schema.name-mapping.default");
    let decoder = RowDecoder::new(&fields, name_mapping.map(String::as_str))
        .map_err(|error| FileError::Invalid(format!("the schema cannot be read: {error}")))?;
    Ok((sample, decoder))
}
