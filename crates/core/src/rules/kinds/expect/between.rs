//! The check `between`, which goes by each file's lower and upper bounds.

use super::values::{OrderedType, Scalar};
use super::{CompactedFiles, counted};
use crate::protocol::columns::Field;
use crate::rules::outcome::{CheckOutcome, Finding};
use crate::rules::stats::{ColumnStats, FileStats};

/// By default, writers truncate the bounds of text to this many bytes or characters.
const DEFAULT_TRUNCATION: usize = 16;

/// The ends of a `between`, as values of its column.
pub(super) struct Range {
    column_type: OrderedType,
    min: Option<Scalar>,
    max: Option<Scalar>,
}

#[derive(Clone, Copy)]
enum Side {
    Lower,
    Upper,
}

impl Range {
    /// Reads the ends by the type of `field`. The error says why they do not fit it.
    pub(super) fn of(field: &Field, min: Option<&str>, max: Option<&str>) -> Result<Self, String> {
        let Field {
            path,
            primitive_type: kind,
            ..
        } = field;
        let column_type = OrderedType::of(kind)
            .ok_or_else(|| format!("{path} is of the type {kind}, which has no range"))?;
        let parse = |text: &str| {
            column_type
                .parse(text)
                .ok_or_else(|| format!("{text:?} is no value of {path}, whose type is {kind}"))
        };

        let min = min.map(parse).transpose()?;
        let max = max.map(parse).transpose()?;
        if min.is_some() && max.is_some() && min > max {
            return Err("`min` is above `max`".to_owned());
        }
        Ok(Self {
            column_type,
            min,
            max,
        })
    }

    /// Finds values outside the range in some data files, or a file that might hide some.
    pub(super) fn find_outliers(&self, field: &Field, files: &[&FileStats]) -> Option<Finding> {
        let check =
            |file: &&FileStats| self.check_file(&field.path, file.rows, &file.column(field.id));
        Finding::worst(files.iter().filter_map(check))
    }

    /// Finds values in a compaction's new files that are further out than those in its old ones.
    pub(super) fn find_new_outliers(
        mut self,
        field: &Field,
        files: &CompactedFiles<'_>,
    ) -> Option<Finding> {
        for file in &files.old {
            self.widen(file.rows, &file.column(field.id));
        }
        let may_have_had_nan = files
            .old
            .iter()
            .any(|file| file.column(field.id).nans != Some(0));

        let check = |file: &&FileStats| {
            let mut stats = file.column(field.id);
            if may_have_had_nan {
                stats.nans = None;
            }
            let finding = self.check_file(&field.path, file.rows, &stats)?;

            // A bound that is too short to tell is let through, since writers truncate the same
            // text at different lengths. Bounds that the old files had must not go missing.
            let lost_bounds = files.old_passed && (stats.lower.is_none() || stats.upper.is_none());
            (finding.outcome == CheckOutcome::Failed || lost_bounds).then_some(finding)
        };
        Finding::worst(files.new.iter().filter_map(check))
    }

    /// Widens the range to take in all that a file may hold. A missing bound removes that end.
    fn widen(&mut self, rows: u64, stats: &ColumnStats) {
        if stats.nulls == Some(rows) {
            return;
        }
        let lower = self.bound(stats, Side::Lower);
        let upper = self.bound(stats, Side::Upper);
        self.min = self
            .min
            .take()
            .zip(lower)
            .map(|(min, lower)| if lower < min { lower } else { min });
        self.max = self
            .max
            .take()
            .zip(upper)
            .map(|(max, upper)| if upper > max { upper } else { max });
    }

    fn bound(&self, stats: &ColumnStats, side: Side) -> Option<Scalar> {
        let bytes = match side {
            Side::Lower => &stats.lower,
            Side::Upper => &stats.upper,
        };
        self.column_type.decode(bytes.as_ref()?)
    }

    /// Checks one file with this many rows. Nulls pass, and NaNs do not.
    fn check_file(&self, path: &str, rows: u64, stats: &ColumnStats) -> Option<Finding> {
        if stats.nulls == Some(rows) {
            return None;
        }
        if let Some(nans @ 1..) = stats.nans {
            return Some(Finding::failed(format!(
                "{} in {path}",
                counted(nans, "NaN")
            )));
        }
        let findings = [Side::Lower, Side::Upper].map(|side| self.check_side(path, stats, side));
        Finding::worst(findings.into_iter().flatten())
    }

    fn check_side(&self, path: &str, stats: &ColumnStats, side: Side) -> Option<Finding> {
        let end = match side {
            Side::Lower => self.min.as_ref()?,
            Side::Upper => self.max.as_ref()?,
        };
        let Some(bound) = self.bound(stats, side) else {
            return Some(Finding::cannot_be_shown(format!(
                "a file with no bounds for {path}"
            )));
        };
        let (is_inside, direction) = match side {
            Side::Lower => (bound >= *end, "down"),
            Side::Upper => (bound <= *end, "up"),
        };
        if is_inside {
            return None;
        }

        // A finding is kept in the ledger, where no erasure reaches. So it quotes no text.
        let shown = match bound {
            Scalar::Text(_) => "a text outside the range".to_owned(),
            _ => self.column_type.show(&bound),
        };
        Some(if truncation_may_decide(&bound, end) {
            Finding::cannot_be_shown(format!("a bound of {path} that is cut too short to tell"))
        } else {
            Finding::failed(format!("values of {path} {direction} to {shown}"))
        })
    }
}

/// Whether a column of floats may hold NaNs that its statistics do not show. Bounds leave them out.
pub(super) fn may_hide_nans(rows: u64, stats: &ColumnStats) -> bool {
    rows > 0 && stats.nans.is_none() && stats.nulls != Some(rows)
}

/// Whether a bound of text may be outside the range only because it was truncated.
///
/// The last character is ignored, because an upper bound's is raised after the truncation.
fn truncation_may_decide(bound: &Scalar, end: &Scalar) -> bool {
    let (Scalar::Text(bound), Scalar::Text(end)) = (bound, end) else {
        return false;
    };
    let bound = String::from_utf8_lossy(bound);
    let last_char_at = bound.char_indices().last().map_or(0, |(at, _)| at);
    bound.len() >= DEFAULT_TRUNCATION && end.starts_with(bound[..last_char_at].as_bytes())
}
