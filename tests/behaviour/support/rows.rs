//! Deletes rows of a local table, and reads any of its snapshots, with no code of icefront's.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, FormatVersion, Manifest,
    ManifestList, ManifestWriterBuilder, TableMetadata,
};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::{Value, json};

use super::manifests::{edit_manifest_list, insertion, on_disk, snapshot_in};
use super::snapshots;

const PATH_ID: i32 = 2_147_483_546;
const POSITION_ID: i32 = 2_147_483_545;

/// A live row: its id, its file and its position there.
type Row = (i64, String, i64);

fn read_parquet(path: &str) -> io::Result<Vec<RecordBatch>> {
    let file = File::open(on_disk(&path.into()))?;
    let reader = ParquetRecordBatchReader::try_new(file, 1024).unwrap();
    Ok(reader.map(Result::unwrap).collect())
}

fn numbers(batches: &[RecordBatch], column: usize) -> Vec<i64> {
    let of_batch = |batch: &RecordBatch| {
        let values = batch.column(column).as_primitive::<Int64Type>();
        values.values().to_vec()
    };
    batches.iter().flat_map(of_batch).collect()
}

/// A snapshot's live files, each with its sequence number.
pub fn live_files(snapshot: &Value) -> io::Result<Vec<(DataFile, i64)>> {
    let list = std::fs::read(on_disk(&snapshot["manifest-list"]))?;
    let list = ManifestList::parse_with_version(&list, FormatVersion::V2).unwrap();
    let mut files = Vec::new();
    for listed in list.entries() {
        let manifest = std::fs::read(on_disk(&listed.manifest_path.as_str().into()))?;
        for entry in Manifest::parse_avro(&manifest).unwrap().entries() {
            let number = entry.sequence_number().unwrap_or(listed.sequence_number);
            if entry.is_alive() {
                assert!(number >= listed.min_sequence_number);
                files.push((entry.data_file().clone(), number));
            }
        }
    }
    Ok(files)
}

fn live_rows(snapshot: &Value) -> io::Result<Vec<Row>> {
    let files = live_files(snapshot)?;
    let mut by_position = Vec::new();
    let mut by_id = Vec::new();
    let mut rows = Vec::new();
    for (file, number) in &files {
        let batches = read_parquet(file.file_path())?;
        match file.content_type() {
            DataContentType::Data => {
                let row = |(at, id)| ((id, file.file_path().to_owned(), at), *number);
                rows.extend((0..).zip(numbers(&batches, 0)).map(row));
            }
            DataContentType::EqualityDeletes => {
                by_id.extend(numbers(&batches, 0).into_iter().map(|id| (id, *number)));
            }
            DataContentType::PositionDeletes => {
                let paths = batches
                    .iter()
                    .flat_map(|one| one.column(0).as_string::<i32>());
                let paths = paths.map(|path| path.unwrap().to_owned());
                by_position.extend(paths.zip(numbers(&batches, 1)));
            }
        }
    }
    rows.retain(|((id, path, at), number)| {
        let has_key = |(key, deleted_at): &(i64, i64)| key == id && deleted_at > number;
        !by_id.iter().any(has_key) && !by_position.contains(&(path.clone(), *at))
    });
    Ok(rows.into_iter().map(|(row, _)| row).collect())
}

/// The ids of a snapshot's rows, sorted. It fails if one of its files is missing.
pub fn read_ids(snapshot: &Value) -> io::Result<Vec<i64>> {
    let mut ids: Vec<_> = live_rows(snapshot)?.iter().map(|row| row.0).collect();
    ids.sort_unstable();
    Ok(ids)
}

/// The snapshot that a branch or tag of a loaded table points at.
pub fn snapshot_at(loaded: &Value, name: &str) -> Value {
    let id = &loaded["metadata"]["refs"][name]["snapshot-id"];
    let mut all = snapshots(&loaded["metadata"]).into_iter();
    all.find(|snapshot| snapshot["snapshot-id"] == *id).unwrap()
}

pub fn ids_at(loaded: &Value, name: &str) -> Vec<i64> {
    read_ids(&snapshot_at(loaded, name)).unwrap()
}

/// Returns the commit that deletes these rows of `main` by their positions.
pub async fn deletion(loaded: &Value, ids: &[i64]) -> Value {
    let mut rows = live_rows(&snapshot_at(loaded, "main")).unwrap();
    rows.retain(|row| ids.contains(&row.0));
    let paths = StringArray::from_iter_values(rows.iter().map(|row| &row.1));
    let positions = Int64Array::from_iter_values(rows.iter().map(|row| row.2));
    let columns: [(_, _, ArrayRef); 2] = [
        ("file_path", PATH_ID, Arc::new(paths)),
        ("pos", POSITION_ID, Arc::new(positions)),
    ];
    commit_of_deletes(loaded, DataContentType::PositionDeletes, &columns).await
}

/// Returns the commit that deletes the rows with these ids by equality.
pub async fn deletion_by_key(loaded: &Value, ids: &[i64]) -> Value {
    let ids: ArrayRef = Arc::new(Int64Array::from(ids.to_vec()));
    commit_of_deletes(loaded, DataContentType::EqualityDeletes, &[("id", 1, ids)]).await
}

async fn commit_of_deletes(
    loaded: &Value,
    content: DataContentType,
    columns: &[(&str, i32, ArrayRef)],
) -> Value {
    let named = columns
        .iter()
        .map(|(name, _, values)| (name, values.clone()));
    let batch = RecordBatch::try_from_iter(named).unwrap();
    let mut schema = (*batch.schema()).clone();
    let with_id = |(field, (_, id, _)): (&Arc<_>, &(_, i32, _))| {
        let id = HashMap::from([("PARQUET:field_id".to_owned(), id.to_string())]);
        arrow_schema::Field::clone(field).with_metadata(id)
    };
    schema.fields = schema.fields.iter().zip(columns).map(with_id).collect();
    let batch = batch.with_schema(schema.into()).unwrap();

    let location = loaded["metadata"]["location"].as_str().unwrap();
    let path = format!("{location}/data/{}-deletes.parquet", uuid::Uuid::new_v4());
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let contents = writer.into_inner().unwrap();
    std::fs::write(on_disk(&path.as_str().into()), &contents).unwrap();

    let file = DataFileBuilder::default()
        .content(content)
        .file_path(path)
        .file_format(DataFileFormat::Parquet)
        .record_count(batch.num_rows() as u64)
        .file_size_in_bytes(contents.len() as u64)
        .equality_ids((content == DataContentType::EqualityDeletes).then(|| vec![1]))
        .build();
    commit_of_file(loaded, file.unwrap()).await
}

/// Returns the commit that adds a file, which has been written, to `main`.
pub async fn commit_of_file(loaded: &Value, file: DataFile) -> Value {
    // An append's own manifest gives way to one of this file, and its data file is removed.
    let mut commit = insertion(loaded, &[0]).await;
    let snapshot = snapshot_in(&mut commit);
    let own = super::manifests::manifests(snapshot).remove(0);
    let manifest = std::fs::read(on_disk(&own.manifest_path.as_str().into())).unwrap();
    let unused = Manifest::parse_avro(&manifest).unwrap().entries()[0].clone();
    std::fs::remove_file(on_disk(&unused.file_path().into())).unwrap();

    let is_data = file.content_type() == DataContentType::Data;
    snapshot["summary"] = json!({"operation": if is_data { "append" } else { "delete" }});
    let table: TableMetadata = serde_json::from_str(&loaded["metadata"].to_string()).unwrap();
    let builder = ManifestWriterBuilder::new(
        FileIO::new_with_fs().new_output(own.manifest_path).unwrap(),
        snapshot["snapshot-id"].as_i64(),
        table.current_schema().clone(),
        (**table.default_partition_spec()).clone(),
    );
    let mut writer = if is_data {
        builder.build_v2_data()
    } else {
        builder.build_v2_deletes()
    };
    writer.add_file(file, -1).unwrap();
    let written = writer.write_manifest_file().await.unwrap();
    edit_manifest_list(&mut commit, |all| all[0] = written).await;
    commit
}

/// Returns the commit that appends rows to a branch.
pub async fn insertion_on(loaded: &Value, branch: &str, ids: &[i64]) -> Value {
    let mut as_main = loaded.clone();
    let head = loaded["metadata"]["refs"][branch]["snapshot-id"].clone();
    as_main["metadata"]["refs"]["main"]["snapshot-id"] = head.clone();
    as_main["metadata"]["current-snapshot-id"] = head;
    as_main["metadata"]["snapshot-log"] = json!([]);
    let mut commit = insertion(&as_main, ids).await;
    commit["requirements"][0]["ref"] = branch.into();
    commit["updates"][1]["ref-name"] = branch.into();
    commit
}
