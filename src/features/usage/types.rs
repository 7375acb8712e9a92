//! The request and the answer of the route for usage.

use icefront_core::catalog::ObjectPath;
use icefront_core::maintenance::{FILE_SIZE_BOUNDS, Usage};
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query::{self, Limit};

icefront_core::text_enum! {
    UsageSort {
        Object = "object",
        Rows = "rows",
        DataFiles = "data_files",
        DeleteFiles = "delete_files",
        Manifests = "manifests",
        SnapshotCount = "snapshots",
        LiveBytes = "live_bytes",
        StoredBytes = "stored_bytes",
        LastReadAt = "last_read_at",
        LastWrittenAt = "last_written_at",
        Advice = "advice",
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// A table, or the schema, the catalog or the workspace whose tables to show.
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Names go from A to Z, times from the oldest, and all else from the most. The default is `stored_bytes`.
    #[param(inline)]
    pub sort: Option<UsageSort>,
    /// Whether to turn that order round.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub reverse: bool,
    /// How many tables to pass over.
    #[serde(default)]
    pub offset: usize,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsagePage {
    pub tables: Vec<TableUsage>,
    /// How many tables all the pages have.
    pub total: usize,
}

/// A figure is null until the table has been surveyed, or if its files cannot be read or listed.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct TableUsage {
    pub object: ObjectPath,
    #[schema(required)]
    pub rows: Option<i64>,
    /// If not, deletes make `rows` an upper bound.
    pub rows_exact: bool,
    /// Of `main`, as are the delete files, the manifests and the live bytes.
    #[schema(required)]
    pub data_files: Option<u64>,
    #[schema(required)]
    pub delete_files: Option<u64>,
    #[schema(required)]
    pub manifests: Option<u64>,
    #[schema(required)]
    pub snapshots: Option<u64>,
    #[schema(required)]
    pub live_bytes: Option<u64>,
    /// All that lies in its locations, with history and metadata.
    #[schema(required)]
    pub stored_bytes: Option<u64>,
    /// When an engine last loaded it, which writers do too.
    #[schema(required)]
    pub last_read_at: Option<Time>,
    /// When the rows of `main` last changed.
    #[schema(required)]
    pub last_written_at: Option<Time>,
    /// What it needs, in whole sentences.
    pub advice: Vec<String>,
    /// Whether a standing setting of maintenance reaches it.
    pub maintained: bool,
    /// When the figures were taken.
    #[schema(required)]
    pub surveyed_at: Option<Time>,
    pub file_sizes: Vec<SizeClass>,
}

/// The data files that are smaller than some size, and in no earlier class.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SizeClass {
    /// Null for the last class.
    #[schema(required)]
    pub below_bytes: Option<u64>,
    pub files: u64,
}

impl TableUsage {
    pub fn new(object: Vec<String>, usage: &Usage, maintained: bool) -> Self {
        let figures = usage.figures.as_ref();
        let sizes = figures.iter().flat_map(|figures| &figures.file_sizes);
        let class = |(position, files): (usize, &u64)| SizeClass {
            below_bytes: FILE_SIZE_BOUNDS.get(position).copied(),
            files: *files,
        };
        Self {
            object: ObjectPath(object),
            rows: usage.rows,
            rows_exact: usage.rows_exact,
            data_files: figures.and_then(|figures| figures.data_files),
            delete_files: figures.and_then(|figures| figures.delete_files),
            manifests: figures.and_then(|figures| figures.manifests),
            snapshots: figures.map(|figures| figures.snapshots),
            live_bytes: figures.and_then(|figures| figures.live_bytes),
            stored_bytes: figures.and_then(|figures| figures.stored_bytes),
            last_read_at: usage.read_at.map(Time),
            last_written_at: usage.written_at.map(Time),
            advice: usage.advice(),
            maintained,
            surveyed_at: usage.surveyed_at.map(Time),
            file_sizes: sizes.enumerate().map(class).collect(),
        }
    }
}
