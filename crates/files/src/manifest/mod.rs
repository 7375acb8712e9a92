//! Manifests and manifest lists: the one reader and the one writer of each.
//!
//! Their fields are matched by Iceberg's field ids, as engines match them.

mod entry;
mod list;
mod list_writer;
mod reader;
mod schemas;
mod writer;

pub use self::entry::{ColumnMetrics, DataFile, FileFormat, ManifestEntry, PartitionValue, Status};
pub(crate) use self::entry::{DELETE_PATH_ID, DELETE_POSITION_ID, total_rows};
pub use self::list::{ManifestFile, SnapshotManifests};
pub(crate) use self::list::{digest_of, listed_rows};
pub use self::list_writer::new_snapshot_id;
pub use self::list_writer::{ListWriter, NewManifestList};
pub use self::reader::Metrics;
pub use self::writer::ManifestWriter;
