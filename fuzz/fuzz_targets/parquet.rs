//! No data file or delete file makes the reader of rows panic, hang, or take memory past its limits.
#![no_main]

mod one_file;

use std::sync::{Arc, LazyLock};

use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::Content;
use icefront_files::{DataFile, FileError, ManifestEntry, RowReader, ScanTask, Store, Table};
use serde_json::json;

/// The table of the seeds.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let field = |id, kind| json!({"id": id, "name": format!("c{id}"), "type": kind});
    let fields = [
        field(1, json!("long")),
        field(2, json!("string")),
        field(3, json!("timestamptz")),
        field(4, json!("decimal(20,2)")),
        field(5, json!("double")),
        field(6, json!("boolean")),
        field(7, json!("fixed[3]")),
        field(
            8,
            json!({"type": "list", "element-id": 20, "element": "string"}),
        ),
        field(
            9,
            json!({"type": "map", "key-id": 21, "key": "int", "value-id": 22, "value": "float"}),
        ),
        field(
            10,
            json!({"type": "struct", "fields": [field(23, json!("date"))]}),
        ),
    ];
    let loaded = json!({"metadata": {"schema": {"fields": fields}}}).to_string();
    Table::new(&TableState::read(loaded.as_bytes()).unwrap()).unwrap()
});

fn entry(content: Content) -> Arc<ManifestEntry> {
    let file = DataFile {
        content,
        equality_ids: vec![2, 23],
        ..DataFile::default()
    };
    Arc::new(ManifestEntry {
        file,
        ..ManifestEntry::default()
    })
}

fn read(mut reader: RowReader<'_>, deletes: Option<Content>) -> Result<(), FileError> {
    let task = ScanTask {
        data: entry(Content::Data),
        deletes: deletes.map(entry).into_iter().collect(),
    };
    reader.open(&task)?.try_for_each(|batch| batch.map(drop))
}

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    one_file::with_store(contents, async |store| {
        let read_all = |store: &Store| {
            let reader = |columns: &[_]| RowReader::new(store, &TABLE, columns.to_vec());
            read(reader(&[]), None)?;
            let _ = read(reader(TABLE.columns()), None);
            let _ = read(reader(&[]), Some(Content::PositionDeletes));
            read(reader(&[]), Some(Content::EqualityDeletes))
        };
        let _ = store.on_thread(read_all).await;
    });
});
