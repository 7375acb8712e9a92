//! A few rows of a table's current snapshot, with deletes applied. They come from its newest files, to which the fewest
//! deletes can apply.

mod cells;
mod deletes;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use iceberg::arrow::ArrowReaderBuilder;
use iceberg::io::FileIO;
use iceberg::scan::FileScanTask;
use iceberg::spec::{
    DataContentType, DataFile, DataFileFormat, Manifest, ManifestContentType, ManifestFile, NameMapping,
    NestedField, PartitionSpec, Schema,
};
use serde_json::{Value, json};

use super::parquet::Fetched;
use super::{Fault, Result, TableFiles, short};
use crate::model::MAIN;
use crate::wire::admin::{Sample, SampleColumn};
use crate::wire::table_state::TableState;

/// About how much text a sample has at most. It then has fewer rows than were asked for.
const MAX_ANSWER: usize = 4 << 20;
/// How much memory the rows that are decoded at once may take.
const BATCH_BYTES: u64 = 256 << 20;
/// How many files are looked at, beyond one for each row: some have no rows left.
const SPARE_FILES: usize = 100;

/// A live data or delete file.
struct Listed {
    file: DataFile,
    sequence_number: i64,
    spec: Arc<PartitionSpec>,
}

struct Reading {
    schema: Arc<Schema>,
    mapping: Option<Arc<NameMapping>>,
}

impl TableFiles<'_> {
    pub async fn sample(&self, table: &TableState, limit: usize) -> Result<Sample> {
        let (mut sample, reading) = begin(table)?;
        let _seat = self.in_time(async { Ok(self.files.samples.acquire().await) }).await?;
        let list = self.list(table, table.head(MAIN)).await?;
        let (mut data, deletes): (Vec<_>, Vec<_>) =
            list.with_live_files().partition(|manifest| manifest.content == ManifestContentType::Data);
        data.sort_by_key(|manifest| std::cmp::Reverse(manifest.min_sequence_number));
        let (mut delete_files, mut size) = (HashMap::new(), 0);
        for manifest in data {
            // A manifest that records what a commit removed may begin with any number of those.
            let records = limit + SPARE_FILES + manifest.deleted_files_count.unwrap_or(0) as usize;
            for file in self.listed(manifest, records).await? {
                for (at, deleting) in deletes.iter().enumerate() {
                    if deleting.sequence_number >= file.sequence_number && !delete_files.contains_key(&at) {
                        delete_files.insert(at, self.listed(deleting, usize::MAX).await?);
                    }
                }
                let applying = deletes::applying(&file, delete_files.values().flatten());
                for row in self.rows(&reading, &file, &applying, limit - sample.rows.len()).await? {
                    size += json!(row).to_string().len();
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
            let (entries, metadata) = Manifest::parse_avro(piece)?.into_parts();
            let spec = Arc::new(metadata.partition_spec);
            for entry in entries.into_iter().filter(|entry| entry.is_alive()).map(Arc::unwrap_or_clone) {
                let sequence_number = entry.sequence_number.unwrap_or(inherited);
                all.push(Listed { file: entry.data_file, sequence_number, spec: spec.clone() });
            }
            anyhow::ensure!(all.len() <= deletes::MAX_IN_A_MANIFEST, "it lists too many files for a sample");
            Ok(())
        };
        Ok(self.read_avro(&manifest.manifest_path, records, Vec::new(), take).await?.0)
    }

    async fn fetch(&self, file: &DataFile, rows: u64) -> Result<(String, Fetched)> {
        let name = file.file_path();
        let amount = |number: Option<i64>| u64::try_from(number?).ok();
        let fetched = match (
            file.file_format(),
            amount(file.content_offset()).zip(amount(file.content_size_in_bytes())),
        ) {
            (DataFileFormat::Parquet, _) => self.fetch_parquet(name, file.file_size_in_bytes(), rows).await?,
            (DataFileFormat::Puffin, Some((at, size))) => self.fetch_blob(name, at..at + size).await?,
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
            self.fetch(&data.file, deletes.iter().map(hides).fold(limit as u64, u64::saturating_add)).await?,
        ];
        for delete in deletes {
            files.push(self.fetch(&delete.file, u64::MAX).await?);
        }
        let task = reading.task(data, deletes);
        let decode = move || {
            tokio::runtime::Builder::new_current_thread().build()?.block_on(decode(task?, files, limit))
        };
        self.decode(data.file.file_path(), decode).await
    }
}

/// The sample's columns. Those of a type that Apache's reader lacks are left out.
fn begin(table: &TableState) -> Result<(Sample, Reading)> {
    let snapshot = table.head(MAIN).map(|id| id.to_string());
    let (mut sample, mut fields) = (Sample { snapshot, ..Sample::default() }, Vec::new());
    for column in table.layout.current_schema().iter().flat_map(|schema| &schema.fields) {
        let mut field = json!(column);
        field["initial-default"] = column.initial_default.clone().unwrap_or_default();
        match serde_json::from_str::<NestedField>(&field.to_string()) {
            Ok(field) => {
                fields.push(Arc::new(field));
                let r#type = crate::wire::columns::sql_type(&column.iceberg_type).name;
                sample.columns.push(SampleColumn { name: column.name.clone(), r#type });
            }
            Err(_) => sample.left_out.push(column.name.clone()),
        }
    }
    let schema = Schema::builder().with_fields(fields).build();
    let schema = schema.map_err(|why| Fault::Bad(format!("the schema cannot be read: {why}")))?;
    let mapping = table.properties.get("schema.name-mapping.default");
    let mapping = mapping.and_then(|json| serde_json::from_str(json).ok()).map(Arc::new);
    Ok((sample, Reading { schema: Arc::new(schema), mapping }))
}

impl Reading {
    fn task(&self, Listed { file, spec, .. }: &Listed, deletes: &[&Listed]) -> iceberg::Result<FileScanTask> {
        // A partition's values stand in for columns that a file lacks, unless their source has been dropped.
        let spec = Some(spec.clone()).filter(|spec| {
            spec.fields().iter().all(|field| self.schema.field_by_id(field.source_id).is_some())
        });
        FileScanTask::builder()
            .with_data_file_path(file.file_path().to_owned())
            .with_data_file_format(file.file_format())
            .with_file_size_in_bytes(file.file_size_in_bytes())
            .with_start(0)
            .with_length(0)
            .with_schema(self.schema.clone())
            .with_project_field_ids(self.schema.as_struct().fields().iter().map(|field| field.id).collect())
            .with_deletes(deletes.iter().map(|delete| deletes::for_task(delete)).collect())
            .with_partition(spec.as_ref().map(|_| file.partition().clone()))
            .with_partition_spec(spec)
            .with_name_mapping(self.mapping.clone())
            .with_case_sensitive(true)
            .build()
    }
}

async fn decode(
    task: FileScanTask,
    files: Vec<(String, Fetched)>,
    limit: usize,
) -> anyhow::Result<Vec<Vec<Value>>> {
    let (memory, batch) = (FileIO::new_with_memory(), BATCH_BYTES / files[0].1.longest_value.max(1));
    for (name, Fetched { bytes, .. }) in files {
        memory.new_output(name)?.write(bytes).await?;
    }
    let reader = ArrowReaderBuilder::new(memory, iceberg::Runtime::current())
        .with_data_file_concurrency_limit(1)
        .with_batch_size(usize::try_from(batch.clamp(1, 1024)).context("no batch size")?);
    let schema = task.schema_ref();
    let (mut batches, mut rows) =
        (reader.build().read(stream::iter([Ok(task)]).boxed())?.stream(), Vec::new());
    let mut size = 0;
    while rows.len() < limit
        && size <= MAX_ANSWER
        && let Some(batch) = batches.try_next().await?
    {
        for at in 0..batch.num_rows().min(limit - rows.len()) {
            if size <= MAX_ANSWER {
                let row = cells::row(&schema, &batch, at)?;
                size += json!(row).to_string().len();
                rows.push(row);
            }
        }
    }
    Ok(rows)
}
