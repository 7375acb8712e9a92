//! Commits with real files, to local tables with the columns `id` and `note`.

use std::path::PathBuf;

use iceberg::io::FileIO;
use iceberg::spec::{FormatVersion, ManifestFile, ManifestList, ManifestListWriter};
use serde_json::{Value, json};

use super::{Client, Reply, World, table, with};

/// The setting that lets the gateway read local files.
pub const LOCAL: (&str, &str) = ("files.local", "['/']");
pub const REBASE: &str = "icefront.rebase-appends";

/// Writes a row for each of these ids, and returns the commit that appends them to a table as it
/// was loaded.
pub async fn insertion(loaded: &Value, ids: &[i64]) -> Value {
    let rows: Vec<_> = ids.iter().map(|id| json!([id, "a note"])).collect();
    insertion_of(loaded, &rows).await
}

pub async fn insertion_of(loaded: &Value, rows: &[Value]) -> Value {
    icefront_embedded::sample::append(&loaded["metadata"], rows)
        .await
        .unwrap()
}

pub fn snapshot_in(commit: &mut Value) -> &mut Value {
    &mut commit["updates"][0]["snapshot"]
}

/// Returns the path of a `file://` location.
pub fn on_disk(location: &Value) -> PathBuf {
    location
        .as_str()
        .unwrap()
        .trim_start_matches("file://")
        .into()
}

pub fn manifests(snapshot: &Value) -> Vec<ManifestFile> {
    let list = std::fs::read(on_disk(&snapshot["manifest-list"])).unwrap();
    ManifestList::parse_with_version(&list, FormatVersion::V2)
        .unwrap()
        .consume_entries()
        .into_iter()
        .collect()
}

/// Edits the manifest list of a commit's snapshot in place.
pub async fn edit_manifest_list(commit: &mut Value, edit: impl FnOnce(&mut Vec<ManifestFile>)) {
    let snapshot = snapshot_in(commit);
    let mut all = manifests(snapshot);
    edit(&mut all);
    let output = FileIO::new_with_fs()
        .new_output(snapshot["manifest-list"].as_str().unwrap())
        .unwrap();
    let [id, sequence] =
        ["snapshot-id", "sequence-number"].map(|key| snapshot[key].as_i64().unwrap());
    let mut writer = ManifestListWriter::v2(output.writer().await.unwrap(), id, None, sequence);
    writer.add_manifests(all.into_iter()).unwrap();
    writer.close().await.unwrap();
}

impl World {
    /// Returns a world that may read local files, and its table `orders`, which has the admin's
    /// appends rebased.
    pub async fn rebasing(more: &[(&str, &str)]) -> (Self, Value) {
        let world = Self::with(&[&[LOCAL], more].concat()).await;
        let created = world.admin.create_rebasing("orders", "admin").await.is(200);
        (world, created)
    }
}

impl Client {
    pub async fn create_rebasing(&self, name: &str, writers: &str) -> Reply {
        self.post(
            "$",
            &with(table(name), &json!({"properties": {REBASE: writers}})),
        )
        .await
    }

    pub async fn insert(&self, name: &str, ids: &[i64]) -> Reply {
        self.post(
            &format!("$/{name}"),
            &insertion(&self.load(name).await, ids).await,
        )
        .await
    }

    pub async fn sample(&self, name: &str) -> Reply {
        self.get(&format!("@/sample?on=main&on=sales&on={name}&limit=1000"))
            .await
    }

    /// Returns the ids of all of a table's rows, sorted.
    pub async fn ids(&self, name: &str) -> Vec<i64> {
        let sample = self.sample(name).await.is(200);
        let mut ids: Vec<_> = sample["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[0].as_i64().unwrap())
            .collect();
        ids.sort_unstable();
        ids
    }
}
