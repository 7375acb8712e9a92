//! What the Index keeps of a copy, beside its record.

use icefront_core::restrictions::Shape;
use icefront_core::time::Millis;
use icefront_files::CopyVersion;
use icefront_index::CopyRow;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub(super) type Row = CopyRow<State>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// What its files were written for.
    pub shape: Option<Shape>,
    pub version: Option<CopyVersion>,
    /// The version of the table of which `version` has everything. `None` while it lacks files.
    pub source: Option<Uuid>,
    pub spark: Option<SparkFill>,
    pub mark: Option<SweepMark>,
}

/// A copy that has been left to Spark.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct SparkFill {
    /// The table's snapshot that Spark reads, once a worker has claimed the job.
    pub snapshot: Option<i64>,
    /// It keeps the paths of the table's files from being guessed by what Spark writes.
    pub salt: String,
    /// The manifest list that Spark has written.
    pub written: Option<String>,
}

/// The version that a copy had at a moment. Files from before then that it lacks have had no reader
/// since.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SweepMark {
    pub version: Option<CopyVersion>,
    pub revision: i64,
    pub at: Millis,
}
