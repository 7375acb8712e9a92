//! Expectations of a table's data, what they are judged on, and what comes of that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ObjectId, RuleMode, text_enum};

text_enum! {
    Check { NotNull = "not-null", Between = "between", RowsAdded = "rows-added", RowsKept = "rows-kept" }
}

/// A column as a rule names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ColumnRef {
    pub name: String,
    /// For a rule on one table: that table, and the field id that the name had in it.
    pub bound: Option<(ObjectId, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expectation {
    NotNull(ColumnRef),
    Between { column: ColumnRef, min: Option<String>, max: Option<String> },
    RowsAdded { min: Option<u64>, max: Option<u64> },
    RowsKept { millionths: u32 },
}

impl Expectation {
    pub fn check(&self) -> Check {
        match self {
            Self::NotNull(_) => Check::NotNull,
            Self::Between { .. } => Check::Between,
            Self::RowsAdded { .. } => Check::RowsAdded,
            Self::RowsKept { .. } => Check::RowsKept,
        }
    }

    pub fn column(&self) -> Option<&ColumnRef> {
        if let Self::NotNull(column) | Self::Between { column, .. } = self { Some(column) } else { None }
    }

    pub fn column_mut(&mut self) -> Option<&mut ColumnRef> {
        if let Self::NotNull(column) | Self::Between { column, .. } = self { Some(column) } else { None }
    }
}

/// Such as `not-null id` or `between total 0..100`.
impl std::fmt::Display for Expectation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        fn range<T: ToString>(min: Option<&T>, max: Option<&T>) -> String {
            [min, max].map(|end| end.map(T::to_string).unwrap_or_default()).join("..")
        }
        let terms = match self {
            Self::NotNull(column) => column.name.clone(),
            Self::Between { column, min, max } => {
                format!("{} {}", column.name, range(min.as_ref(), max.as_ref()))
            }
            Self::RowsAdded { min, max } => range(min.as_ref(), max.as_ref()),
            Self::RowsKept { millionths } => (f64::from(*millionths) / 1e6).to_string(),
        };
        write!(f, "{} {terms}", self.check())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Data,
    PositionDeletes,
    EqualityDeletes,
}

/// What a manifest says of one column of one file. Bounds are in Iceberg's binary form.
#[derive(Clone, Debug, Default)]
pub struct ColumnStats {
    pub id: i64,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
    pub lower: Option<Vec<u8>>,
    pub upper: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct FileStats {
    pub content: Content,
    pub rows: u64,
    pub columns: Vec<ColumnStats>,
}

/// What moving a branch does to its files, apart from compacting them.
#[derive(Debug, Default)]
pub struct Delta {
    pub added: Vec<FileStats>,
    /// Whether a data file goes.
    pub loses_files: bool,
    pub rows_before: Option<u64>,
    pub rows_after: Option<u64>,
    pub only_compacts: bool,
    /// Whether it moves to one of its own earlier snapshots.
    pub goes_back: bool,
}

text_enum! {
    CheckOutcome { Passed = "passed", Failed = "failed", CannotBeShown = "cannot-be-shown" }
}

/// What one expectation said to one commit or branch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckResult {
    pub rule: String,
    /// Such as `between total 0..100`.
    pub expects: String,
    pub mode: RuleMode,
    pub outcome: CheckOutcome,
    /// What was found, such as `3 nulls in total`.
    pub detail: String,
}
