//! Writes a few rows as an engine would, so that the tables of `dev --demo` can really be queried.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, DataFile, FormatVersion, ManifestList, ManifestListWriter,
    ManifestWriterBuilder, PrimitiveType, TableMetadata, Type, UNASSIGNED_SEQUENCE_NUMBER,
};
use iceberg::writer::file_writer::{FileWriter, FileWriterBuilder, ParquetWriterBuilder};
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use uuid::Uuid;

/// `rows` are arrays of numbers and strings, in the order of the table's columns.
fn column(rows: &[Value], at: usize, kind: &Type) -> ArrayRef {
    let cells = rows.iter().map(|row| &row[at]);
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

async fn write_data(io: &FileIO, table: &TableMetadata, rows: &[Value]) -> Result<Vec<DataFile>> {
    let schema = Arc::new(schema_to_arrow_schema(table.current_schema())?);
    let fields = table
        .current_schema()
        .as_struct()
        .fields()
        .iter()
        .enumerate();
    let columns = fields
        .map(|(at, field)| column(rows, at, &field.field_type))
        .collect();
    let output = io.new_output(format!(
        "{}/data/{}.parquet",
        table.location(),
        Uuid::new_v4()
    ))?;
    let mut writer =
        ParquetWriterBuilder::new(WriterProperties::default(), table.current_schema().clone())
            .build(output)
            .await?;
    writer
        .write(&RecordBatch::try_new(schema, columns)?)
        .await?;
    let files = writer.close().await?;
    files
        .into_iter()
        .map(|mut file| Ok(file.content(DataContentType::Data).build()?))
        .collect()
}

/// Writes the files of an append to an unpartitioned local table, and returns the commit that adds them.
pub async fn append(metadata: &Value, rows: &[Value]) -> Result<Value> {
    let io = FileIO::new_with_fs();
    let table = serde_json::from_str::<TableMetadata>(&metadata.to_string())?;
    let id = (Uuid::new_v4().as_u64_pair().0 >> 1).cast_signed();
    let sequence = table.next_sequence_number();
    let parent = table.current_snapshot();
    let folder = format!("{}/metadata", table.location());

    let output = io.new_output(format!("{folder}/{id}-m0.avro"))?;
    let schema = table.current_schema().clone();
    let spec = (**table.default_partition_spec()).clone();
    let mut manifest = ManifestWriterBuilder::new(output, Some(id), schema, spec).build_v2_data();
    let mut bytes = 0;
    for file in write_data(&io, &table, rows).await? {
        bytes += file.file_size_in_bytes();
        manifest.add_file(file, UNASSIGNED_SEQUENCE_NUMBER)?;
    }
    let mut manifests = vec![manifest.write_manifest_file().await?];
    if let Some(parent) = parent {
        let earlier = io.new_input(parent.manifest_list())?.read().await?;
        manifests.extend(
            ManifestList::parse_with_version(&earlier, FormatVersion::V2)?.consume_entries(),
        );
    }
    let list = format!("{folder}/snap-{id}.avro");
    let parent_id = table.current_snapshot_id();
    let mut writer = ManifestListWriter::v2(
        io.new_output(&list)?.writer().await?,
        id,
        parent_id,
        sequence,
    );
    writer.add_manifests(manifests.into_iter())?;
    writer.close().await?;

    let total = |key: &str, added: u64| {
        let before = parent.and_then(|parent| {
            parent
                .summary()
                .additional_properties
                .get(key)?
                .parse()
                .ok()
        });
        (before.unwrap_or(0) + added).to_string()
    };
    let summary = json!({
        "operation": "append",
        "engine-name": "icefront demo",
        "total-records": total("total-records", rows.len() as u64),
        "total-files-size": total("total-files-size", bytes),
        "total-delete-files": "0",
    });
    let now = i64::try_from(std::time::UNIX_EPOCH.elapsed()?.as_millis())?;
    Ok(json!({
        "requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent_id}],
        "updates": [
            {"action": "add-snapshot", "snapshot": {
                "snapshot-id": id, "parent-snapshot-id": parent_id, "sequence-number": sequence, "timestamp-ms": now,
                "manifest-list": list, "schema-id": table.current_schema_id(), "summary": summary,
            }},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id},
        ],
    }))
}
