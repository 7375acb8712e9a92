//! The rule `expect`: the files that come to `main` must pass a check of their statistics.
//!
//! This file reads, shows and dispatches the four checks. Their logic is in `not_null`, `between`
//! and `rows`.

mod between;
mod not_null;
mod rows;
#[cfg(test)]
mod tests;
mod values;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::between::Range;
use super::fields::{RuleFields, read_scalar, validate_text};
use super::logic::{FileChange, RuleLogic};
use super::{RuleKind, RuleSpec};
use crate::catalog::ObjectId;
use crate::error::{Error, Result};
use crate::protocol::columns::Field;
use crate::rules::act::{Act, Verdict};
use crate::rules::column::ColumnRef;
use crate::rules::outcome::{CheckOutcome, Finding, RuleMode};
use crate::rules::refs::defer_to_files;
use crate::rules::stats::{Compaction, Content, Delta, FileStats, RowCount};

/// A share is kept in millionths, so that rules can be compared and hashed.
const MILLION: u32 = 1_000_000;

crate::text_enum! {
    /// The name of an expectation's check.
    Check { NotNull = "not-null", Between = "between", RowsAdded = "rows-added", RowsKept = "rows-kept" }
}

/// A check with its settings.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expectation {
    /// No new file has a null in the column.
    NotNull(ColumnRef),
    /// The column's values are in a range. The ends are text, read by the column's type.
    Between {
        column: ColumnRef,
        min: Option<String>,
        max: Option<String>,
    },
    /// The number of rows in the new data files is in a range.
    RowsAdded { min: Option<u64>, max: Option<u64> },
    /// The table keeps at least this share of its row count.
    RowsKept { millionths: u32 },
}

impl RuleLogic for Expectation {
    fn kind(&self) -> RuleKind {
        RuleKind::Expect
    }

    fn judge(&self, act: Act<'_>) -> Verdict {
        match act {
            Act::Commit(updates, table) => defer_to_files(updates, table),
            Act::Erase(erasure) => match self {
                Self::RowsKept { millionths } => rows::judge_erasure(*millionths, erasure),
                _ => Verdict::Holds,
            },
            Act::Succeed(..) => Verdict::NeedsFiles,
            Act::RegisterOrMoveIn => Verdict::unchecked_contents(),
            _ => Verdict::Holds,
        }
    }

    fn advice(&self, act: Act<'_>) -> Option<&'static str> {
        matches!(act, Act::Commit(..)).then_some("Mend the data or its statistics")
    }

    fn write_fields(&self, fields: &mut RuleFields) {
        fields.check = Some(self.check());
        fields.column = self.column().map(|column| column.name.clone());
        match self {
            Self::NotNull(_) => {}
            Self::Between { min, max, .. } => {
                fields.min = min.clone().map(Value::from);
                fields.max = max.clone().map(Value::from);
            }
            Self::RowsAdded { min, max } => {
                fields.min = min.map(Value::from);
                fields.max = max.map(Value::from);
            }
            Self::RowsKept { millionths } => fields.share = Some(as_share(*millionths).into()),
        }
    }

    fn settings(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn variant(&self) -> Option<String> {
        Some(format!("the check {}", self.check()))
    }

    fn column(&self) -> Option<&ColumnRef> {
        match self {
            Self::NotNull(column) | Self::Between { column, .. } => Some(column),
            Self::RowsAdded { .. } | Self::RowsKept { .. } => None,
        }
    }

    fn with_column(&self, column: ColumnRef) -> Option<RuleSpec> {
        let mut that = self.clone();
        *that.column_mut()? = column;
        Some(RuleSpec::Expect { that })
    }

    fn validate_column(&self, field: &Field) -> Result<()> {
        if let Self::Between { min, max, .. } = self {
            Range::of(field, min.as_deref(), max.as_deref()).map_err(Error::bad_request)?;
        }
        Ok(())
    }

    fn judge_files(&self, change: &FileChange<'_>) -> Option<Finding> {
        let delta = change.delta;
        match self {
            Self::NotNull(column) | Self::Between { column, .. } => {
                self.judge_column(column, change)
            }
            _ if delta.only_compacts => None,
            Self::RowsAdded { .. } if delta.is_rollback => None,
            Self::RowsAdded { min, max } => Some(rows::judge_added(*min, *max, delta)),
            Self::RowsKept { millionths } => Some(rows::judge_kept(*millionths, delta)),
        }
    }

    fn needs_file_stats(&self) -> bool {
        true
    }

    fn accepts_values(&self, field: &Field, files: &[&FileStats]) -> bool {
        self.find_bad_values(field, &data_files(files.iter().copied()))
            .is_none()
    }

    fn goes_by_bounds(&self) -> bool {
        matches!(self, Self::Between { .. })
    }

    fn needs_nan_count(&self, field: &Field, file: &FileStats) -> bool {
        matches!(self, Self::Between { .. })
            && matches!(&*field.primitive_type, "float" | "double")
            && file.content == Content::Data
            && between::may_hide_nans(file.rows, &file.column(field.id))
            && self.accepts_values(field, &[file])
    }

    fn needs_closer_row_counts(&self, delta: &Delta) -> bool {
        let Self::RowsKept { millionths } = self else {
            return false;
        };
        rows::judge_kept(*millionths, delta).outcome != CheckOutcome::Passed
    }

    fn unreachable_files_warning(&self, mode: RuleMode) -> Option<&'static str> {
        Some(match mode {
            RuleMode::Refuse => "expectations refuse every write to main",
            RuleMode::Warn => "expectations warn of every write to main",
        })
    }

    fn reports_findings(&self) -> bool {
        true
    }
}

impl Expectation {
    pub(super) fn read(fields: &RuleFields) -> Result<Self> {
        let Some(check) = fields.check else {
            return Err(Error::bad_request(
                "A rule of the kind expect needs a `check`: not-null, between, rows-added or rows-kept",
            ));
        };
        let min = read_scalar("min", fields.min.as_ref())?;
        let max = read_scalar("max", fields.max.as_ref())?;

        match check {
            Check::NotNull => Ok(Self::NotNull(read_column(check, fields)?)),
            Check::Between | Check::RowsAdded if min.is_none() && max.is_none() => {
                Err(check.needs("`min` or `max`"))
            }
            Check::Between => Ok(Self::Between {
                column: read_column(check, fields)?,
                min,
                max,
            }),
            Check::RowsAdded => {
                let min = min.as_deref().map(read_row_count).transpose()?;
                let max = max.as_deref().map(read_row_count).transpose()?;
                if min.zip(max).is_some_and(|(min, max)| min > max) {
                    return Err(Error::bad_request("`min` is above `max`"));
                }
                Ok(Self::RowsAdded { min, max })
            }
            Check::RowsKept => Ok(Self::RowsKept {
                millionths: read_millionths(fields)?,
            }),
        }
    }

    fn check(&self) -> Check {
        match self {
            Self::NotNull(_) => Check::NotNull,
            Self::Between { .. } => Check::Between,
            Self::RowsAdded { .. } => Check::RowsAdded,
            Self::RowsKept { .. } => Check::RowsKept,
        }
    }

    fn column_mut(&mut self) -> Option<&mut ColumnRef> {
        match self {
            Self::NotNull(column) | Self::Between { column, .. } => Some(column),
            Self::RowsAdded { .. } | Self::RowsKept { .. } => None,
        }
    }

    /// Judges a change by a check of a column. A compaction that passes is not reported.
    fn judge_column(&self, column: &ColumnRef, change: &FileChange<'_>) -> Option<Finding> {
        let delta = change.delta;
        let new_files = data_files(&delta.added);
        let new_rows = total(new_files.iter().map(|file| file.rows));

        if let Some(field) = change.field {
            let mut objections = Vec::new();
            objections.extend(self.find_bad_values(field, &new_files));
            for compaction in &delta.compactions {
                objections.extend(self.find_new_bad_values(field, compaction));
            }
            if !objections.is_empty() {
                return Finding::worst(objections);
            }
        }

        if delta.only_compacts {
            None
        } else if change.field.is_none() && new_rows > 0 {
            Some(missing_column(column, change.table))
        } else {
            let detail = match delta.live_rows_added {
                None => counted(new_rows, "row"),
                Some(RowCount { least, most }) if least == most => counted(most, "row"),
                Some(RowCount { most, .. }) => format!("at most {}", counted(most, "row")),
            };
            Some(Finding::passed(detail))
        }
    }

    /// Finds what a check of a column has against some data files.
    fn find_bad_values(&self, field: &Field, files: &[&FileStats]) -> Option<Finding> {
        match self {
            _ if files.is_empty() => None,
            Self::NotNull(_) => not_null::find_nulls(field, files),
            Self::Between { min, max, .. } => {
                match Range::of(field, min.as_deref(), max.as_deref()) {
                    Ok(range) => range.find_outliers(field, files),
                    Err(why) => Some(Finding::cannot_be_shown(format!(
                        "rows that the rule does not fit: {why}"
                    ))),
                }
            }
            Self::RowsAdded { .. } | Self::RowsKept { .. } => None,
        }
    }

    /// Finds what a check of a column has against a compaction. A compaction may carry bad values
    /// over, but may add none of its own.
    fn find_new_bad_values(&self, field: &Field, compaction: &Compaction) -> Option<Finding> {
        let old = data_files(&compaction.removed);
        let new = data_files(&compaction.added);
        let objection = self.find_bad_values(field, &new)?;
        let files = CompactedFiles {
            old_passed: self.find_bad_values(field, &old).is_none(),
            old,
            new,
        };

        if let Self::Between { min, max, .. } = self {
            let range = Range::of(field, min.as_deref(), max.as_deref()).ok()?;
            range.find_new_outliers(field, &files)
        } else {
            not_null::may_add_nulls(field, &files).then_some(objection)
        }
    }
}

/// Writes a check such as `not-null id` or `between total 0..100`.
impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = match self {
            Self::NotNull(column) => column.name.clone(),
            Self::Between { column, min, max } => {
                format!("{} {}", column.name, show_range(min.as_ref(), max.as_ref()))
            }
            Self::RowsAdded { min, max } => show_range(min.as_ref(), max.as_ref()),
            Self::RowsKept { millionths } => as_share(*millionths).to_string(),
        };
        write!(f, "{} {settings}", self.check())
    }
}

impl Check {
    fn needs(self, what: &str) -> Error {
        Error::bad_request(format!("The check {self} needs {what}"))
    }
}

fn read_column(check: Check, fields: &RuleFields) -> Result<ColumnRef> {
    let name = fields.column.clone().unwrap_or_default();
    validate_text("column", &name)?;
    if name.is_empty() {
        return Err(check.needs("a `column`"));
    }
    Ok(ColumnRef { name, bound: None })
}

fn read_row_count(text: &str) -> Result<u64> {
    text.parse()
        .map_err(|_| Check::RowsAdded.needs(&format!("a count of rows, and not {text:?}")))
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "it is from 0 to a million"
)]
fn read_millionths(fields: &RuleFields) -> Result<u32> {
    let text = read_scalar("share", fields.share.as_ref())?;
    match text.and_then(|text| text.parse::<f64>().ok()) {
        Some(share) if (0.0..=1.0).contains(&share) => {
            Ok((share * f64::from(MILLION)).round() as u32)
        }
        _ => Err(Check::RowsKept.needs("a `share` from 0 to 1")),
    }
}

fn as_share(millionths: u32) -> f64 {
    f64::from(millionths) / f64::from(MILLION)
}

fn show_range<T: ToString>(min: Option<&T>, max: Option<&T>) -> String {
    let show = |end: Option<&T>| end.map(T::to_string).unwrap_or_default();
    format!("{}..{}", show(min), show(max))
}

/// The finding on rows that are added to a table which lacks the rule's column.
fn missing_column(column: &ColumnRef, table: ObjectId) -> Finding {
    let name = &column.name;
    Finding::cannot_be_shown(if column.field_id_in(table).is_some() {
        format!("rows without the column {name} that the rule was set on, which has been dropped")
    } else {
        format!("rows with no column {name} of a single value")
    })
}

/// The data files before and after a compaction whose new files do not pass a check.
struct CompactedFiles<'a> {
    old: Vec<&'a FileStats>,
    new: Vec<&'a FileStats>,
    /// Whether the old files pass that check.
    old_passed: bool,
}

/// Picks the files that hold rows of data.
fn data_files<'f>(files: impl IntoIterator<Item = &'f FileStats>) -> Vec<&'f FileStats> {
    files
        .into_iter()
        .filter(|file| file.content == Content::Data && file.rows > 0)
        .collect()
}

/// Adds up counts. A writer chooses them, so the sum saturates.
fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

/// Writes a count with its noun, as in `1 row` or `2 rows`.
fn counted(count: u64, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}
