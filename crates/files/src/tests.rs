//! The writer and the reader together, over files in memory: what a table's properties ask for, and
//! what a file can make a reader hold.

use std::sync::Arc;

use ::parquet::arrow::ArrowWriter;
use ::parquet::basic::{Compression, Encoding};
use ::parquet::file::metadata::ParquetMetaDataReader;
use ::parquet::file::properties::{WriterProperties, WriterVersion};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use arrow_schema::Schema;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use icefront_core::protocol::table_state::TableState;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config;
use object_store::memory::InMemory;
use serde_json::{Value, json};

use super::*;

struct InOneBucket(Arc<InMemory>);

impl Locator for InOneBucket {
    fn locate<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<StoredFile>> {
        Box::pin(std::future::ready(Ok(StoredFile {
            objects: self.0.clone(),
            key: path.into(),
            takes_suffix_ranges: true,
        })))
    }
}

/// A store that may hold 8 MiB, and what all its requests hold.
fn store() -> (Store, Arc<Budget>) {
    let limits = Limits {
        max_bytes: bytesize::ByteSize::mib(8),
        ..Limits::from(&config::Files::default())
    };
    let memory = Budget::new(usize::MAX);
    let locator = Arc::new(InOneBucket(Arc::default()));
    (Store::new(locator, limits, &memory), memory)
}

/// A table of the columns `id` and `note`.
fn table(mut properties: Value) -> Table {
    let mapping = json!([{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["note"]}]);
    properties["schema.name-mapping.default"] = mapping.to_string().into();
    let fields = json!([
        {"id": 1, "name": "id", "type": "long"},
        {"id": 2, "name": "note", "type": "string"},
    ]);
    let metadata = json!({
        "format-version": 2,
        "location": "t",
        "schema": {"fields": fields},
        "properties": properties,
    });
    let loaded = json!({"metadata": metadata}).to_string();
    Table::new(&TableState::read(loaded.as_bytes()).unwrap()).unwrap()
}

fn rows(ids: std::ops::Range<i64>, note: impl Fn(i64) -> String) -> RecordBatch {
    let schema = Schema::new(Field::all_to_arrow(table(json!({})).columns()));
    let columns: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from_iter_values(ids.clone())),
        Arc::new(StringViewArray::from_iter_values(ids.map(note))),
    ];
    RecordBatch::try_new(Arc::new(schema), columns).unwrap()
}

/// Writes 10,000 rows, in ten batches.
async fn write(store: &Store, properties: Value) -> Result<Vec<DataFile>> {
    let work = |store: &Store| {
        let table = table(properties);
        let partition = Partition {
            spec_id: 0,
            values: Vec::new(),
        };
        let mut writer = DataWriter::new(store, &table, table.columns().into(), &partition)?;
        for start in (0..10_000).step_by(1000) {
            writer.write(&rows(start..start + 1000, |id| format!("note {id:020}")))?;
        }
        writer.finish()
    };
    store.on_thread(work).await
}

fn task(path: &str) -> ScanTask {
    let mut entry = ManifestEntry::default();
    entry.file.path = path.to_owned();
    ScanTask {
        data: Arc::new(entry),
        deletes: Vec::new(),
    }
}

async fn read_ids(store: &Store, path: &str) -> Result<Vec<i64>> {
    let task = task(path);
    let work = move |store: &Store| {
        let table = table(json!({}));
        let mut ids = Vec::new();
        for batch in RowReader::new(store, &table, table.columns().into()).open(&task)? {
            ids.extend(batch?.column(0).as_primitive::<Int64Type>().values());
        }
        Ok(ids)
    };
    store.on_thread(work).await
}

/// A file as another writer makes it.
fn foreign_file(rows: &RecordBatch, compression: Compression, text: Encoding) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_writer_version(WriterVersion::PARQUET_2_0)
        .set_column_dictionary_enabled("note".into(), false)
        .set_column_encoding("note".into(), text)
        .set_data_page_size_limit(usize::MAX)
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties)).unwrap();
    writer.write(rows).unwrap();
    writer.into_inner().unwrap()
}

#[tokio::test]
async fn files_and_row_groups_end_at_their_sizes_and_lose_no_row() {
    let (store, _) = store();
    let properties = json!({
        "write.parquet.compression-codec": "uncompressed",
        "write.target-file-size-bytes": "150000",
        "write.parquet.row-group-size-bytes": "50000",
    });
    let files = write(&store, properties).await.unwrap();
    let shape = |file: &DataFile| (file.rows, file.split_offsets.len());
    let shapes: Vec<_> = files.iter().map(shape).collect();
    assert_eq!(shapes, [(4000, 2), (4000, 2), (2000, 1)]);

    let mut ids = Vec::new();
    for file in &files {
        assert_eq!(
            store.read(&file.path).await.unwrap().len() as u64,
            file.size
        );
        ids.extend(read_ids(&store, &file.path).await.unwrap());
    }
    assert_eq!(ids, (0..10_000).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_file_has_the_codec_the_statistics_and_the_place_that_its_table_asks_for() {
    let (store, _) = store();
    let properties = json!({
        "write.parquet.compression-codec": "GZIP",
        "write.parquet.bloom-filter-enabled.column.id": "true",
        "write.metadata.metrics.default": "counts",
        "write.metadata.metrics.column.note": "truncate(3)",
        "write.data.path": "elsewhere/",
        "write.object-storage.enabled": "true",
    });
    let file = write(&store, properties).await.unwrap().remove(0);
    let folders: Vec<_> = file.path.split('/').map(str::len).collect();
    assert_eq!(
        folders[..5],
        ["elsewhere".len(), 4, 4, 4, 8],
        "{}",
        file.path
    );

    let [id, note] = &file.columns[..] else {
        panic!("{file:?}");
    };
    assert_eq!(
        (id.values, id.nulls, &id.lower),
        (Some(10_000), Some(0), &None)
    );
    assert_eq!(note.lower.as_deref().unwrap(), b"not");
    assert_eq!(note.upper.as_deref().unwrap(), b"nou");

    let contents = store.read(&file.path).await.unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&contents);
    let chunks = footer.unwrap().row_group(0).columns().to_vec();
    assert!(matches!(chunks[0].compression(), Compression::GZIP(_)));
    assert!(chunks[0].bloom_filter_offset().is_some());
    assert!(chunks[1].bloom_filter_offset().is_none());
}

#[tokio::test]
async fn a_property_that_cannot_be_followed_is_named() {
    for (name, value) in [
        ("write.parquet.compression-codec", "lzo"),
        ("write.parquet.compression-level", "99"),
        ("write.target-file-size-bytes", "128MB"),
        ("write.metadata.metrics.default", "truncate(0)"),
    ] {
        let fault = write(&store().0, json!({name: value})).await.unwrap_err();
        assert_eq!(
            fault.to_string(),
            format!("the table's {name} cannot be {value:?}")
        );
    }
}

#[tokio::test]
async fn a_small_file_cannot_take_more_memory_than_a_request_may() {
    let (store, memory) = store();
    let long_notes = rows(0..100, |_| "x".repeat(100_000));
    let zstd = Compression::ZSTD(::parquet::basic::ZstdLevel::default());
    for (compression, encoding) in [
        (zstd, Encoding::PLAIN),
        // Each value is a prefix of the one before.
        (Compression::UNCOMPRESSED, Encoding::DELTA_BYTE_ARRAY),
    ] {
        let file = foreign_file(&long_notes, compression, encoding);
        assert!(file.len() < 200_000);
        store.write("f", file.into()).await.unwrap();
        let fault = read_ids(&store, "f").await.unwrap_err();
        assert!(fault.to_string().contains("files.max_bytes"), "{fault}");
        assert_eq!(memory.used(), 0);
    }
}

#[tokio::test]
async fn a_damaged_file_is_read_or_refused_and_leaves_nothing_held() {
    let (store, memory) = store();
    let rows = rows(0..50, |id| format!("note {id}"));
    let mut random = fastrand::Rng::with_seed(0);
    let mut refusals = 0;
    for compression in [Compression::UNCOMPRESSED, Compression::SNAPPY] {
        let whole = foreign_file(&rows, compression, Encoding::DELTA_BYTE_ARRAY);
        for _ in 0..500 {
            let mut damaged = whole.clone();
            damaged[random.usize(..whole.len())] = random.u8(..);
            store.write("f", Bytes::from(damaged)).await.unwrap();
            match read_ids(&store, "f").await {
                Ok(ids) => assert!([0, 50].contains(&ids.len())),
                Err(FileError::Invalid(_)) => refusals += 1,
                Err(other) => panic!("{other}"),
            }
            assert_eq!(memory.used(), 0);
        }
    }
    assert!(refusals > 100, "{refusals}");
}

#[tokio::test]
async fn a_reader_whose_caller_has_gone_counts_until_it_stops_at_its_next_batch() {
    let (store, memory) = store();
    let path = write(&store, json!({})).await.unwrap().remove(0).path;
    let (has_opened, opened) = tokio::sync::oneshot::channel();
    let (go_on, may_go_on) = std::sync::mpsc::channel();
    let (has_ended, ended) = tokio::sync::oneshot::channel();
    let reading = store.on_thread(move |store| {
        let table = table(json!({}));
        let mut rows = RowReader::new(store, &table, table.columns().into()).open(&task(&path))?;
        has_opened.send(()).unwrap();
        may_go_on.recv().unwrap();
        let next = rows.next();
        drop(rows);
        has_ended.send(next).unwrap();
        Ok(())
    });
    tokio::select! {
        _ = reading => panic!("it did not wait"),
        _ = opened => {}
    }

    assert!(memory.used() > 0);
    go_on.send(()).unwrap();
    let fault = ended.await.unwrap().unwrap().unwrap_err();
    assert_eq!(fault.to_string(), "the request has ended");
    assert_eq!(memory.used(), 0);
}
