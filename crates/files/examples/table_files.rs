//! Reads or copies a table with this crate alone, so that tests can hold it against engines.
//!
//! ```text
//! table_files rows TABLE.json [FOLDER]    prints the rows of `main`, as an Arrow stream
//! table_files copy TABLE.json             writes them to new files, and prints a snapshot of those
//! ```
//!
//! `TABLE.json` is a catalog's answer to a load, whose storage settings are used. A remote signer
//! gets the token in `ICEFRONT_TOKEN`. `FOLDER` is where the table lies, if it has been moved.
//! `ICEFRONT_MAX_BYTES` stands in for the setting `files.max_bytes`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::Schema;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Method};
use icefront_core::ledger::MAIN;
use icefront_core::protocol::json::Object;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_files::{
    Buckets, DataWriter, DeleteIndex, Field, FixedAccess, Limits, ListWriter, Locator,
    ManifestFile, ManifestWriter, Metrics, NewManifestList, Partition, RemoteSigner, RowReader,
    ScanTask, Store, StoredFile, Table,
};
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config;
use icefront_upstream::Failure;
use icefront_upstream::http::{Http, authorization};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [command, loaded, folder @ ..] = &arguments[..] else {
        bail!("usage: table_files rows|copy TABLE.json [FOLDER]");
    };
    let loaded = std::fs::read(loaded)?;
    let state = TableState::read(&loaded)?;
    let store = open_store(&loaded, &state.location, folder.first().cloned())?;
    let table = Table::new(&state)?;
    let tasks = plan(&store, &state, &table).await?;

    let mut columns = Field::stored(table.columns());
    if state.counters.format_version >= 3 {
        columns.extend(Field::row_lineage());
    }
    match command.as_str() {
        "rows" => {
            let print = move |store: &Store| Ok(print_rows(store, &table, columns, &tasks));
            store.on_thread(print).await?
        }
        "copy" => {
            let id = (uuid::Uuid::new_v4().as_u64_pair().0 >> 1).cast_signed();
            let copy = move |store: &Store| copy(store, &table, &columns, tasks, id);
            let manifests = store.on_thread(copy).await?;
            println!("{}", write_snapshot(&store, &state, id, &manifests).await?);
            Ok(())
        }
        other => bail!("there is no command {other:?}"),
    }
}

async fn plan(store: &Store, state: &TableState, table: &Table) -> Result<Vec<ScanTask>> {
    let Some(list) = current_list(state)? else {
        return Ok(Vec::new());
    };
    let list = store.read_list(list).await?;
    let (deletes, data): (Vec<_>, Vec<_>) = list
        .with_live_files()
        .partition(|manifest| manifest.has_deletes);

    let mut index = DeleteIndex::default();
    for delete in store.live_entries(&deletes, &Metrics::None).await? {
        index.add(table, delete.into())?;
    }
    let files = store.live_entries(&data, &Metrics::None).await?;
    let tasks = files.into_iter().map(|file| index.task(table, file.into()));
    Ok(tasks.collect::<Result<_, _>>()?)
}

fn current_list(state: &TableState) -> Result<Option<&str>> {
    let list_of = |id| state.snapshots.get(&id)?.manifest_list.as_deref();
    let list = state.head(MAIN).map(list_of);
    list.map(|list| list.context("the snapshot has no manifest list"))
        .transpose()
}

fn print_rows(store: &Store, table: &Table, columns: Vec<Field>, tasks: &[ScanTask]) -> Result<()> {
    let schema = Schema::new(Field::all_to_arrow(&columns));
    let mut out = StreamWriter::try_new_buffered(std::io::stdout().lock(), &schema)?;
    let mut reader = RowReader::new(store, table, columns);
    for task in tasks {
        for batch in reader.open(task)? {
            out.write(&batch?)?;
        }
    }
    Ok(out.finish()?)
}

/// Copies each partition's rows to files of that partition.
fn copy(
    store: &Store,
    table: &Table,
    columns: &[Field],
    tasks: Vec<ScanTask>,
    snapshot_id: i64,
) -> icefront_files::Result<Vec<ManifestFile>> {
    let mut by_spec = BTreeMap::<i32, HashMap<Partition, Vec<ScanTask>>>::new();
    for task in tasks {
        let spec = table.spec(task.data.spec_id)?;
        let partition = spec.partition_of(&task.data.file)?;
        let partitions = by_spec.entry(spec.id).or_default();
        partitions.entry(partition).or_default().push(task);
    }

    let mut reader = RowReader::new(store, table, columns.into());
    let mut manifests = Vec::new();
    // DuckDB fails on a list in which a spec with a voided field follows the one that had the field.
    for (spec_id, partitions) in by_spec.into_iter().rev() {
        let mut manifest = ManifestWriter::new(store, table, spec_id, false, snapshot_id)?;
        for (partition, tasks) in partitions {
            let mut writer = DataWriter::new(store, table, columns.into(), &partition)?;
            for task in tasks {
                for batch in reader.open(&task)? {
                    writer.write(&batch?)?;
                }
            }
            for file in writer.finish()? {
                manifest.add(file)?;
            }
        }
        manifests.extend(manifest.finish()?);
    }
    Ok(manifests)
}

/// Writes a manifest list of these manifests alone, and returns the snapshot that has it.
async fn write_snapshot(
    store: &Store,
    state: &TableState,
    id: i64,
    manifests: &[ManifestFile],
) -> Result<Value> {
    let parent = state.head(MAIN);
    let list = ListWriter::new(state, parent, Arc::default()).next_list(id, manifests)?;
    let sibling = current_list(state)?.context("the table has no snapshot")?;
    let path = NewManifestList::path_beside(sibling, id);
    store.write(&path, list.bytes()).await?;

    let mut snapshot = json!({
        "snapshot-id": id,
        "parent-snapshot-id": parent,
        "sequence-number": list.sequence_number,
        "timestamp-ms": Millis::now().0,
        "manifest-list": path,
        "schema-id": state.counters.current_schema_id,
        "summary": {"operation": "replace"},
    });
    if let Some((first_row_id, added_rows)) = list.row_ids {
        snapshot["first-row-id"] = first_row_id.into();
        snapshot["added-rows"] = added_rows.into();
    }
    Ok(snapshot)
}

fn open_store(loaded: &[u8], location: &str, folder: Option<String>) -> Result<Store> {
    let given = StorageSettings::read(&Object::from_bytes(loaded, "the table")?)?;
    let mut settings = given.config;
    settings.extend(given.credentials.into_iter().flat_map(|entry| entry.config));

    let limits = config::Files::default();
    let unlimited = Budget::new(usize::MAX);
    let http = Http::new(&config::Upstream::default(), 1 << 20, unlimited.clone())?;
    let address = settings
        .get("signer.uri")
        .zip(settings.get("signer.endpoint"));
    let signer = address.map(|(uri, endpoint)| -> Arc<dyn RemoteSigner> {
        let url = format!("{uri}{endpoint}");
        let http = http.clone();
        Arc::new(CatalogSigner { http, url })
    });
    let access = FixedAccess {
        buckets: Buckets::new(&http, &limits),
        settings,
        signer,
    };
    let mut limits = Limits::from(&limits);
    limits.timeout = Duration::from_hours(1);
    if let Ok(size) = std::env::var("ICEFRONT_MAX_BYTES") {
        limits.max_bytes = size.parse().map_err(anyhow::Error::msg)?;
    }
    let locator = Arc::new(MovedTable {
        access,
        location: format!("{}/", location.trim_start_matches("./")),
        folder,
    });
    Ok(Store::new(locator, limits, &unlimited))
}

/// Finds the files of a test table that has been moved, or that has relative paths.
struct MovedTable {
    access: FixedAccess,
    location: String,
    folder: Option<String>,
}

impl Locator for MovedTable {
    fn locate<'a>(&'a self, path: &'a str) -> BoxFuture<'a, icefront_files::Result<StoredFile>> {
        let path = path.trim_start_matches("./");
        let path = match (&self.folder, path.strip_prefix(&self.location)) {
            (Some(folder), Some(inside)) => format!("{folder}/{inside}"),
            _ if path.contains(":/") => path.to_owned(),
            _ => std::path::absolute(path).map_or(path.into(), |file| file.display().to_string()),
        };
        Box::pin(async move { self.access.locate(&path).await })
    }
}

struct CatalogSigner {
    http: Http,
    url: String,
}

impl RemoteSigner for CatalogSigner {
    fn sign(&self, request: Value) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move {
            let token = std::env::var("ICEFRONT_TOKEN").context("ICEFRONT_TOKEN is not set")?;
            let mut headers = HeaderMap::new();
            headers.insert(AUTHORIZATION, authorization("Bearer", &token)?);
            headers.insert(CONTENT_TYPE, "application/json".try_into()?);
            let body = request.to_string().into();
            let reply = self.http.send(Method::POST, &self.url, headers, body).await;
            let reply = reply.map_err(Failure::into_report)?;
            let status = reply.status;
            ensure!(status.is_success(), "the signer answers {status}");
            Ok(reply.body)
        })
    }
}
