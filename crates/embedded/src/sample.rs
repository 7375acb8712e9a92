//! Writes a few rows as an engine would, so that the tables of `dev --demo` can really be queried.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, DataFile, FormatVersion, ManifestFile, ManifestList, ManifestListWriter,
    ManifestWriterBuilder, PrimitiveType, TableMetadata, Type, UNASSIGNED_SEQUENCE_NUMBER,
};
use iceberg::writer::file_writer::{FileWriter, FileWriterBuilder, ParquetWriterBuilder};
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use uuid::Uuid;

/// Writes the files of an append to an unpartitioned local table, and returns the commit that adds
/// them. Each row is an array of numbers and strings, in the order of the table's columns.
pub async fn append(metadata: &Value, rows: &[Value]) -> Result<Value> {
    let io = FileIO::new_with_fs();
    let table = serde_json::from_str::<TableMetadata>(&metadata.to_string())?;
    let snapshot_id = (Uuid::new_v4().as_u64_pair().0 >> 1).cast_signed();

    let data_files = write_data_files(&io, &table, rows).await?;
    let bytes = data_files.iter().map(DataFile::file_size_in_bytes).sum();
    let manifest = write_manifest(&io, &table, snapshot_id, data_files).await?;
    let manifest_list = write_manifest_list(&io, &table, snapshot_id, manifest).await?;

    let parent_id = table.current_snapshot_id();
    let snapshot = json!({
        "snapshot-id": snapshot_id,
        "parent-snapshot-id": parent_id,
        "sequence-number": table.next_sequence_number(),
        "timestamp-ms": i64::try_from(UNIX_EPOCH.elapsed()?.as_millis())?,
        "manifest-list": manifest_list,
        "schema-id": table.current_schema_id(),
        "summary": {
            "operation": "append",
            "engine-name": "icefront demo",
            "total-records": new_total(&table, "total-records", rows.len() as u64),
            "total-files-size": new_total(&table, "total-files-size", bytes),
            "total-delete-files": "0",
        },
    });
    Ok(json!({
        "requirements": [
            {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent_id},
        ],
        "updates": [
            {"action": "add-snapshot", "snapshot": snapshot},
            {
                "action": "set-snapshot-ref",
                "ref-name": "main",
                "type": "branch",
                "snapshot-id": snapshot_id,
            },
        ],
    }))
}

async fn write_data_files(
    io: &FileIO,
    table: &TableMetadata,
    rows: &[Value],
) -> Result<Vec<DataFile>> {
    let schema = table.current_schema();
    let mut columns = Vec::new();
    for (index, field) in schema.as_struct().fields().iter().enumerate() {
        columns.push(column(rows, index, &field.field_type));
    }
    let batch = RecordBatch::try_new(Arc::new(schema_to_arrow_schema(schema)?), columns)?;

    let path = format!("{}/data/{}.parquet", table.location(), Uuid::new_v4());
    let builder = ParquetWriterBuilder::new(WriterProperties::default(), schema.clone());
    let mut writer = builder.build(io.new_output(path)?).await?;
    writer.write(&batch).await?;

    let mut files = Vec::new();
    for mut file in writer.close().await? {
        files.push(file.content(DataContentType::Data).build()?);
    }
    Ok(files)
}

/// One column of `rows`. Any type but `long` and `double` is taken for `string`.
fn column(rows: &[Value], index: usize, kind: &Type) -> ArrayRef {
    let cells = rows.iter().map(|row| &row[index]);
    match kind {
        Type::Primitive(PrimitiveType::Long) => {
            Arc::new(cells.map(Value::as_i64).collect::<Int64Array>())
        }
        Type::Primitive(PrimitiveType::Double) => {
            Arc::new(cells.map(Value::as_f64).collect::<Float64Array>())
        }
        _ => Arc::new(cells.map(Value::as_str).collect::<StringArray>()),
    }
}

async fn write_manifest(
    io: &FileIO,
    table: &TableMetadata,
    snapshot_id: i64,
    data_files: Vec<DataFile>,
) -> Result<ManifestFile> {
    let path = format!("{}/metadata/{snapshot_id}-m0.avro", table.location());
    let schema = table.current_schema().clone();
    let spec = (**table.default_partition_spec()).clone();
    let builder = ManifestWriterBuilder::new(io.new_output(path)?, Some(snapshot_id), schema, spec);

    let mut writer = builder.build_v2_data();
    for file in data_files {
        writer.add_file(file, UNASSIGNED_SEQUENCE_NUMBER)?;
    }
    Ok(writer.write_manifest_file().await?)
}

/// Writes a list of `added` and the current snapshot's manifests, and returns its path.
async fn write_manifest_list(
    io: &FileIO,
    table: &TableMetadata,
    snapshot_id: i64,
    added: ManifestFile,
) -> Result<String> {
    let mut manifests = vec![added];
    if let Some(parent) = table.current_snapshot() {
        let file = io.new_input(parent.manifest_list())?.read().await?;
        let inherited = ManifestList::parse_with_version(&file, FormatVersion::V2)?;
        manifests.extend(inherited.consume_entries());
    }

    let path = format!("{}/metadata/snap-{snapshot_id}.avro", table.location());
    let output = io.new_output(&path)?.writer().await?;
    let parent_id = table.current_snapshot_id();
    let sequence_number = table.next_sequence_number();
    let mut writer = ManifestListWriter::v2(output, snapshot_id, parent_id, sequence_number);
    writer.add_manifests(manifests.into_iter())?;
    writer.close().await?;
    Ok(path)
}

/// A total in the current snapshot's summary, plus `added`.
fn new_total(table: &TableMetadata, key: &str, added: u64) -> String {
    let before = table
        .current_snapshot()
        .and_then(|parent| parent.summary().additional_properties.get(key))
        .and_then(|total| total.parse::<u64>().ok());
    (before.unwrap_or(0) + added).to_string()
}
