//! Expectations of a table's data, what they are judged on, and what comes of that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rule::RuleMode;
use crate::catalog::ObjectId;

crate::text_enum! {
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
    Between {
        column: ColumnRef,
        min: Option<String>,
        max: Option<String>,
    },
    RowsAdded {
        min: Option<u64>,
        max: Option<u64>,
    },
    RowsKept {
        millionths: u32,
    },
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
        if let Self::NotNull(column) | Self::Between { column, .. } = self {
            Some(column)
        } else {
            None
        }
    }

    pub fn column_mut(&mut self) -> Option<&mut ColumnRef> {
        if let Self::NotNull(column) | Self::Between { column, .. } = self {
            Some(column)
        } else {
            None
        }
    }
}

/// Such as `not-null id` or `between total 0..100`.
impl std::fmt::Display for Expectation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        fn range<T: ToString>(min: Option<&T>, max: Option<&T>) -> String {
            [min, max]
                .map(|end| end.map(T::to_string).unwrap_or_default())
                .join("..")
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl FileStats {
    /// Those of the column with this field id. They are empty if the manifest has none.
    pub fn column(&self, id: i64) -> ColumnStats {
        self.columns
            .iter()
            .find(|stats| stats.id == id)
            .cloned()
            .unwrap_or_default()
    }
}

/// A number of live rows, as closely as manifests show it.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowCount {
    pub least: u64,
    pub most: u64,
}

/// Such as `7`, or `5..7`.
impl std::fmt::Display for RowCount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { least, most } = self;
        if least == most {
            write!(f, "{most}")
        } else {
            write!(f, "{least}..{most}")
        }
    }
}

/// The files of a `replace` snapshot that keeps the number of live rows. They are left out if no rule objects to the new ones.
#[derive(Debug, Default)]
pub struct Compaction {
    pub removed: Vec<FileStats>,
    pub added: Vec<FileStats>,
}

/// What moving a branch does to its files.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Delta {
    /// The files that come, other than by compaction.
    pub added: Vec<FileStats>,
    /// Whether a data file goes, other than by compaction.
    pub loses_files: bool,
    /// The most rows that those which go can hold.
    pub rows_removed: u64,
    /// Counted only if a rule needs them.
    pub rows_before: Option<RowCount>,
    pub rows_after: Option<RowCount>,
    pub compactions: Vec<Compaction>,
    pub only_compacts: bool,
    /// Whether a snapshot calls itself `replace` and is no compaction. Its files count as any other's.
    pub has_false_compaction: bool,
    /// Whether it moves to one of its own earlier snapshots.
    pub goes_back: bool,
}

crate::text_enum! {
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
