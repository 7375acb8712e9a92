//! What a table's manifests say of its files, which is all that rules know of its data.

use std::fmt;

/// What a file holds, as manifests number it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Content {
    #[default]
    Data = 0,
    PositionDeletes = 1,
    EqualityDeletes = 2,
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

/// What a manifest says of one data file or delete file.
#[derive(Clone, Debug)]
pub struct FileStats {
    pub content: Content,
    pub rows: u64,
    pub columns: Vec<ColumnStats>,
}

impl FileStats {
    /// Returns the statistics of the column with this field id. They are empty if it has none.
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

/// Writes a count such as `7`, or a range such as `5..7`.
impl fmt::Display for RowCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { least, most } = self;
        if least == most {
            write!(f, "{most}")
        } else {
            write!(f, "{least}..{most}")
        }
    }
}

/// The files of a `replace` snapshot that keeps the number of live rows.
///
/// The reader of manifests leaves them out if no rule objects to the new files.
#[derive(Debug, Default)]
pub struct Compaction {
    pub removed: Vec<FileStats>,
    pub added: Vec<FileStats>,
}

/// What moving a branch does to its files.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Delta {
    /// The files that are added, other than by compaction.
    pub added: Vec<FileStats>,
    /// The rows of `added` that its own deletes leave, where those have been counted.
    pub live_rows_added: Option<RowCount>,
    /// Whether a data file is removed, other than by compaction.
    pub removes_files: bool,
    /// The most rows that the removed files can hold.
    pub rows_removed: u64,
    /// The live rows before the move. They are counted only if a rule needs them.
    pub rows_before: Option<RowCount>,
    /// The live rows after the move, on the same condition.
    pub rows_after: Option<RowCount>,
    pub compactions: Vec<Compaction>,
    /// Whether the move consists of compactions alone.
    pub only_compacts: bool,
    /// Whether a snapshot calls itself `replace` but is no compaction. Its files count as those of
    /// any other write.
    pub has_false_compaction: bool,
    /// Whether the branch is rolled back to one of its own earlier snapshots.
    pub is_rollback: bool,
}
