//! A few rows of a table's current snapshot, with deletes applied. They come from its newest files, to which the fewest
//! deletes can apply.

mod cells;
mod decode;
mod deletes;

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use iceberg::spec::{
    DataContentType, DataFile, DataFileFormat, Manifest, ManifestContentType, ManifestFile,
    PartitionSpec,
};
use icefront_core::ledger::MAIN;
use icefront_core::protocol::columns::sql_type;
use icefront_core::protocol::table_state::TableState;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use self::decode::{Reading, size_of_row};
use super::avro::Container;
use super::parquet::Fetched;
use super::{Fault, Result, TableFiles, short};

/// About how much text a sample has at most. It then has fewer rows than were asked for.
const MAX_ANSWER: usize = 4 << 20;
/// How many files are looked at, beyond one for each row: some have no rows left.
const SPARE_FILES: usize = 100;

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

/// A live data or delete file.
struct Listed {
    file: DataFile,
    sequence_number: i64,
    spec: Arc<PartitionSpec>,
}

impl TableFiles<'_> {
    pub async fn sample(&self, table: &TableState, limit: usize) -> Result<Sample> {
        let (mut sample, reading) = begin(table)?;
        let _seat = self
            .in_time(async { Ok(self.files.samples.acquire().await) })
            .await?;
        let list = self.list(table, table.head(MAIN)).await?;
        let (mut data, deletes): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| manifest.content == ManifestContentType::Data);
        data.sort_by_key(|manifest| std::cmp::Reverse(manifest.min_sequence_number));
        let mut delete_files = HashMap::new();
        let mut size = 0;
        for manifest in data {
            // A manifest that records what a commit removed may begin with any number of those.
            let records = limit + SPARE_FILES + manifest.deleted_files_count.unwrap_or(0) as usize;
            for file in self.listed(manifest, records).await? {
                for (at, deleting) in deletes.iter().enumerate() {
                    if deleting.sequence_number >= file.sequence_number
                        && !delete_files.contains_key(&at)
                    {
                        delete_files.insert(at, self.listed(deleting, usize::MAX).await?);
                    }
                }
                let applying = deletes::applying(&file, delete_files.values().flatten());
                for row in self
                    .rows(&reading, &file, &applying, limit - sample.rows.len())
                    .await?
                {
                    size += size_of_row(&row);
                    sample.rows.push(row);
                    if sample.rows.len() == limit || size > MAX_ANSWER {
                        return Ok(sample);
                    }
                }
            }
        }
        Ok(sample)
    }

    async fn listed(&self, manifest: &ManifestFile, records: usize) -> Result<Vec<Listed>> {
        let inherited = manifest.sequence_number;
        let take = move |all: &mut Vec<Listed>, piece: &[u8]| {
            let (entries, metadata) = Manifest::parse_avro(&with_known_types(piece)?)?.into_parts();
            let spec = Arc::new(metadata.partition_spec);
            for entry in entries
                .into_iter()
                .filter(|entry| entry.is_alive())
                .map(Arc::unwrap_or_clone)
            {
                let sequence_number = entry.sequence_number.unwrap_or(inherited);
                all.push(Listed {
                    file: entry.data_file,
                    sequence_number,
                    spec: spec.clone(),
                });
            }
            anyhow::ensure!(
                all.len() <= deletes::MAX_IN_A_MANIFEST,
                "it lists too many files for a sample"
            );
            Ok(())
        };
        Ok(self
            .read_avro(&manifest.manifest_path, records, Vec::new(), take)
            .await?
            .0)
    }

    async fn fetch(&self, file: &DataFile, rows: u64) -> Result<(String, Fetched)> {
        let name = file.file_path();
        let amount = |number: Option<i64>| u64::try_from(number?).ok();
        let fetched = match (
            file.file_format(),
            amount(file.content_offset()).zip(amount(file.content_size_in_bytes())),
        ) {
            (DataFileFormat::Parquet, _) => {
                self.fetch_parquet(name, file.file_size_in_bytes(), rows)
                    .await?
            }
            (DataFileFormat::Puffin, Some((at, size))) => {
                self.fetch_blob(name, at..at + size).await?
            }
            (format, _) => {
                return Err(Fault::Bad(format!(
                    "{} is {format}, and a sample reads only Parquet",
                    short(name)
                )));
            }
        };
        Ok((name.to_owned(), fetched))
    }

    async fn rows(
        &self,
        reading: &Reading,
        data: &Listed,
        deletes: &[&Listed],
        limit: usize,
    ) -> Result<Vec<Vec<Value>>> {
        let hides = |delete: &&Listed| match delete.file.content_type() {
            DataContentType::PositionDeletes => delete.file.record_count(),
            _ => u64::MAX,
        };
        let mut files = vec![
            self.fetch(
                &data.file,
                deletes
                    .iter()
                    .map(hides)
                    .fold(limit as u64, u64::saturating_add),
            )
            .await?,
        ];
        for delete in deletes {
            files.push(self.fetch(&delete.file, u64::MAX).await?);
        }
        let task = reading.task(data, deletes);
        let reading = reading.clone();
        let decode = move || reading.rows(task?, files, limit);
        self.decode(data.file.file_path(), decode).await
    }
}

/// Puts `binary` in the place of each type that Apache's reader lacks. False if there was one.
fn keep_known_types(of: &mut Value) -> bool {
    if let Some(name) = of.as_str() {
        let is_known = !["variant", "unknown", "geo"]
            .iter()
            .any(|start| name.starts_with(start));
        if !is_known {
            *of = "binary".into();
        }
        return is_known;
    }
    let mut is_known = true;
    for (key, inner) in of.as_object_mut().into_iter().flatten() {
        match (key.as_str(), inner) {
            ("fields", Value::Array(fields)) => {
                for field in fields {
                    is_known &= keep_known_types(field);
                }
            }
            ("type" | "element" | "key" | "value", inner) => is_known &= keep_known_types(inner),
            _ => {}
        }
    }
    is_known
}

/// A piece of a manifest whose header has such a schema.
fn with_known_types(piece: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut container = Container::split(&Bytes::copy_from_slice(piece))?;
    if let Some(written) = container.header.get_mut(b"schema".as_slice()) {
        let mut schema = serde_json::from_slice(written)?;
        keep_known_types(&mut schema);
        *written = schema.to_string().into_bytes();
    }
    Ok(container.join(&container.blocks))
}

/// A sample with its columns and no rows yet.
fn begin(table: &TableState) -> Result<(Sample, Reading)> {
    let snapshot = table.head(MAIN).map(|id| id.to_string());
    let mut sample = Sample {
        snapshot,
        ..Sample::default()
    };
    let mut fields = Vec::new();
    for column in table
        .layout
        .current_schema()
        .iter()
        .flat_map(|schema| &schema.fields)
    {
        let mut field = json!(column);
        field["initial-default"] = column.initial_default.clone().unwrap_or_default();
        if keep_known_types(&mut field) {
            fields.push(field);
            sample.columns.push(SampleColumn {
                name: column.name.clone(),
                r#type: sql_type(&column.iceberg_type).name,
            });
        } else {
            sample.left_out.push(column.name.clone());
        }
    }
    let reading = Reading::new(&fields, table.properties.get("schema.name-mapping.default"));
    Ok((
        sample,
        reading.map_err(|why| Fault::Bad(format!("the schema cannot be read: {why}")))?,
    ))
}
