//! `expect`: what the statistics of some files show.

use super::quality::CheckOutcome::{self, CannotBeShown, Failed, Passed};
use super::quality::{ColumnRef, ColumnStats, Compaction, Content, Delta, Expectation, FileStats};
use super::values::{Ordered, Scalar};
use crate::catalog::ObjectId;
use crate::protocol::columns::Field;
use crate::protocol::metadata::Layout;

/// Writers keep so many bytes or characters of a text's bounds, unless they are told otherwise.
const USUAL_CUT: usize = 16;

type Finding = (CheckOutcome, String);

/// The column that a rule means in a table as it is now. One that is bound in this table means its own field and no other.
/// Otherwise a name means the column that has it, or else the one that had it last.
pub fn find_column(column: &ColumnRef, table: ObjectId, layout: &Layout) -> Option<Field> {
    let history = layout.history();
    let now = Field::leaves_in(&history.first()?.fields);
    let with_id = |id: i64| now.iter().find(|leaf| leaf.id == id).cloned();
    if let Some((_, id)) = column.bound.filter(|(own, _)| *own == table) {
        return with_id(id);
    }
    history.iter().find_map(|schema| {
        with_id(Field::named(&Field::leaves_in(&schema.fields), &column.name)?.id)
    })
}

/// The ends of a `between`, as values of its column.
pub struct Range {
    ordered: Ordered,
    min: Option<Scalar>,
    max: Option<Scalar>,
}

impl Range {
    pub fn of(leaf: &Field, min: Option<&str>, max: Option<&str>) -> Result<Self, String> {
        let Field { path, kind, .. } = leaf;
        let ordered = Ordered::of(kind)
            .ok_or_else(|| format!("{path} is of the type {kind}, which has no range"))?;
        let end = |text: &str| {
            ordered
                .parse(text)
                .ok_or_else(|| format!("{text:?} is no value of {path}, whose type is {kind}"))
        };
        let min = min.map(end).transpose()?;
        let max = max.map(end).transpose()?;
        if min.is_some() && max.is_some() && min > max {
            return Err("`min` is above `max`".to_owned());
        }
        Ok(Self { ordered, min, max })
    }

    /// This range, widened to take in all that these files may hold.
    fn around(mut self, files: &[&FileStats], leaf: &Field) -> Self {
        for file in files {
            let stats = file.column(leaf.id);
            if stats.nulls != Some(file.rows) {
                let [lower, upper] =
                    [stats.lower, stats.upper].map(|bound| self.ordered.decode(&bound?));
                self.min = self
                    .min
                    .zip(lower)
                    .map(|(min, lower)| if lower < min { lower } else { min });
                self.max = self
                    .max
                    .zip(upper)
                    .map(|(max, upper)| if upper > max { upper } else { max });
            }
        }
        self
    }

    fn objection(&self, path: &str, rows: u64, stats: &ColumnStats) -> Option<Finding> {
        if stats.nulls == Some(rows) {
            return None;
        } else if let Some(nans @ 1..) = stats.nans {
            return Some((Failed, format!("{} in {path}", counted(nans, "NaN"))));
        }
        let ends = [
            (&self.min, &stats.lower, "down"),
            (&self.max, &stats.upper, "up"),
        ];
        let objections = ends.into_iter().filter_map(|(end, bound, way)| {
            let end = end.as_ref()?;
            let Some(bound) = bound.as_ref().and_then(|bound| self.ordered.decode(bound)) else {
                return Some((CannotBeShown, format!("a file with no bounds for {path}")));
            };
            let shown = self.ordered.show(&bound);
            match (&bound, end) {
                _ if if way == "down" {
                    bound >= *end
                } else {
                    bound <= *end
                } =>
                {
                    None
                }
                (Scalar::Text(bound), Scalar::Text(end)) if may_be_cut(bound, end) => Some((
                    CannotBeShown,
                    format!("a bound of {path}, {shown}, that is cut too short to tell"),
                )),
                _ => Some((Failed, format!("values of {path} {way} to {shown}"))),
            }
        });
        worst(objections)
    }
}

/// A lower bound is cut, and an upper one is cut and then raised in its last character.
fn may_be_cut(bound: &[u8], end: &[u8]) -> bool {
    let bound = String::from_utf8_lossy(bound);
    let kept = bound.char_indices().last().map_or(0, |(at, _)| at);
    bound.len() >= USUAL_CUT && end.starts_with(bound[..kept].as_bytes())
}

fn worst(findings: impl Iterator<Item = Finding>) -> Option<Finding> {
    findings.min_by_key(|(outcome, _)| *outcome != Failed)
}

fn counted(count: u64, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}

/// Those with rows of data.
fn data<'f>(files: impl IntoIterator<Item = &'f FileStats>) -> Vec<&'f FileStats> {
    files
        .into_iter()
        .filter(|file| file.content == Content::Data && file.rows > 0)
        .collect()
}

fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

/// What a check of a column has against these files.
pub fn objection(expectation: &Expectation, leaf: &Field, files: &[&FileStats]) -> Option<Finding> {
    let files = data(files.iter().copied());
    let stats = || files.iter().map(|file| (file.rows, file.column(leaf.id)));
    match expectation {
        _ if files.is_empty() => None,
        Expectation::NotNull(_) => match sum(stats().filter_map(|(_, stats)| stats.nulls)) {
            0 if leaf.required || stats().all(|(_, stats)| stats.nulls.is_some()) => None,
            0 => Some((
                CannotBeShown,
                format!("a file with no count of the nulls in {}", leaf.path),
            )),
            nulls => Some((
                Failed,
                format!("{} in {}", counted(nulls, "null"), leaf.path),
            )),
        },
        Expectation::Between { min, max, .. } => {
            match Range::of(leaf, min.as_deref(), max.as_deref()) {
                Ok(range) => worst(
                    stats().filter_map(|(rows, stats)| range.objection(&leaf.path, rows, &stats)),
                ),
                Err(why) => Some((
                    CannotBeShown,
                    format!("rows that the rule does not fit: {why}"),
                )),
            }
        }
        Expectation::RowsAdded { .. } | Expectation::RowsKept { .. } => None,
    }
}

/// What a check of a column has against a compaction. That may carry bad values over, but may bring none of its own.
fn objection_to_compaction(
    expectation: &Expectation,
    leaf: &Field,
    compaction: &Compaction,
) -> Option<Finding> {
    let old = data(&compaction.removed);
    let new = data(&compaction.added);
    let found = objection(expectation, leaf, &new)?;
    let was_clean = objection(expectation, leaf, &old).is_none();
    let Expectation::Between { min, max, .. } = expectation else {
        let old_nulls = sum(old
            .iter()
            .map(|file| file.column(leaf.id).nulls.unwrap_or(file.rows)));
        let new_nulls = sum(new.iter().filter_map(|file| file.column(leaf.id).nulls));
        return (was_clean || new_nulls > old_nulls).then_some(found);
    };
    let range = Range::of(leaf, min.as_deref(), max.as_deref())
        .ok()?
        .around(&old, leaf);
    let may_have_had_nan = old.iter().any(|file| file.column(leaf.id).nans != Some(0));
    let objections = new.iter().filter_map(|file| {
        let mut stats = file.column(leaf.id);
        stats.nans = stats.nans.filter(|_| !may_have_had_nan);
        // Writers cut the same text's bounds at different lengths.
        let has_bounds = stats.lower.is_some() && stats.upper.is_some();
        let found = range.objection(&leaf.path, file.rows, &stats)?;
        (found.0 == Failed || (was_clean && !has_bounds)).then_some(found)
    });
    worst(objections)
}

/// The finding on rows that come to a table which lacks the rule's column.
fn without_column(column: &ColumnRef, table: ObjectId) -> Finding {
    let name = &column.name;
    if column.bound.is_some_and(|(own, _)| own == table) {
        (
            CannotBeShown,
            format!(
                "rows without the column {name} that the rule was set on, which has been dropped"
            ),
        )
    } else {
        (
            CannotBeShown,
            format!("rows with no column {name} of a single value"),
        )
    }
}

/// `None` if there is nothing to judge. The words say what was found, and can follow "bring".
pub fn check(
    expectation: &Expectation,
    table: ObjectId,
    column: Option<&Field>,
    delta: &Delta,
) -> Option<Finding> {
    let new = data(&delta.added);
    let new_rows = sum(new.iter().map(|file| file.rows));
    let objection = match (expectation, column) {
        (_, Some(leaf)) => {
            let of_compactions = delta
                .compactions
                .iter()
                .filter_map(|one| objection_to_compaction(expectation, leaf, one));
            worst(
                objection(expectation, leaf, &new)
                    .into_iter()
                    .chain(of_compactions),
            )
        }
        _ if delta.only_compacts => None,
        (Expectation::RowsAdded { .. }, _) if delta.goes_back => return None,
        (Expectation::RowsAdded { min, max }, _) => {
            let is_inside = (min.unwrap_or(0)..=max.unwrap_or(u64::MAX)).contains(&new_rows);
            (!is_inside).then(|| (Failed, counted(new_rows, "new row")))
        }
        (Expectation::RowsKept { millionths }, _) => return Some(kept(*millionths, delta)),
        (Expectation::NotNull(named) | Expectation::Between { column: named, .. }, None) => {
            (new_rows > 0).then(|| without_column(named, table))
        }
    };
    let rows = if expectation.column().is_some() {
        "row"
    } else {
        "new row"
    };
    objection.or_else(|| (!delta.only_compacts).then(|| (Passed, counted(new_rows, rows))))
}

/// What `rows-kept` finds. It passes only if it holds wherever in their ranges the true counts are.
pub fn kept(millionths: u32, delta: &Delta) -> Finding {
    let added = |content| {
        delta
            .added
            .iter()
            .filter(move |file| file.content == content)
    };
    if added(Content::EqualityDeletes).next().is_some() {
        return (
            CannotBeShown,
            "equality deletes, which do not say how many rows they remove".to_owned(),
        );
    } else if !delta.loses_files && added(Content::PositionDeletes).next().is_none() {
        return (Passed, "no loss of rows".to_owned());
    }
    let Some((before, after)) = delta.rows_before.zip(delta.rows_after) else {
        return (
            CannotBeShown,
            "manifests with no counts of their rows".to_owned(),
        );
    };
    let rows_in = |content| sum(added(content).map(|file| file.rows));
    // The files that a rollback brings may be under deletes that stay.
    let gained = if delta.goes_back {
        0
    } else {
        rows_in(Content::Data)
    };
    let most_lost = delta
        .rows_removed
        .saturating_add(rows_in(Content::PositionDeletes))
        .saturating_sub(gained);
    let is_enough = |left: u64, of: u64| {
        u128::from(left) * 1_000_000 >= u128::from(of) * u128::from(millionths)
    };
    let loses_little = before
        .least
        .checked_sub(most_lost)
        .is_some_and(|left| is_enough(left, before.least));
    let outcome = if is_enough(after.least, before.most) || loses_little {
        Passed
    } else if is_enough(after.most, before.least) {
        CannotBeShown
    } else {
        Failed
    };
    let rows = if before.most == 1 { "row" } else { "rows" };
    (outcome, format!("a change from {before} {rows} to {after}"))
}
