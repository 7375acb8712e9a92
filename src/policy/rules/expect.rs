//! `expect`: what the statistics of some files show.

use super::values::{Ordered, Scalar};
use crate::model::CheckOutcome::{CannotBeShown, Failed, Passed};
use crate::model::{CheckOutcome, ColumnRef, ColumnStats, Content, Delta, Expectation, ObjectId};
use crate::wire::columns::Field;
use crate::wire::metadata::Layout;

/// Writers keep so many bytes or characters of a text's bounds, unless they are told otherwise.
const USUAL_CUT: usize = 16;

type Finding = (CheckOutcome, String);

/// The column that a rule means in a table as it is now. Without a field id of its own, a name means the column that has
/// it, or else the one that had it last.
pub fn find_column(column: &ColumnRef, table: ObjectId, layout: &Layout) -> Option<Field> {
    let history = layout.history();
    let now = Field::leaves_in(&history.first()?.fields);
    let bound = column.bound.filter(|(own, _)| *own == table).map(|(_, id)| id);
    let named = history
        .iter()
        .filter_map(|schema| Some(Field::named(&Field::leaves_in(&schema.fields), &column.name)?.id));
    let id = bound.into_iter().chain(named).find(|id| now.iter().any(|leaf| leaf.id == *id))?;
    now.into_iter().find(|leaf| leaf.id == id)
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
        let ordered =
            Ordered::of(kind).ok_or_else(|| format!("{path} is of the type {kind}, which has no range"))?;
        let end = |text: &str| {
            ordered.parse(text).ok_or_else(|| format!("{text:?} is no value of {path}, whose type is {kind}"))
        };
        let (min, max) = (min.map(end).transpose()?, max.map(end).transpose()?);
        if min.is_some() && max.is_some() && min > max {
            return Err("`min` is above `max`".to_owned());
        }
        Ok(Self { ordered, min, max })
    }

    fn objection(&self, path: &str, rows: u64, stats: &ColumnStats) -> Option<Finding> {
        if stats.nulls == Some(rows) {
            return None;
        } else if let Some(nans @ 1..) = stats.nans {
            return Some((Failed, format!("{} in {path}", counted(nans, "NaN"))));
        }
        let ends = [(&self.min, &stats.lower, "down"), (&self.max, &stats.upper, "up")];
        let objections = ends.into_iter().filter_map(|(end, bound, way)| {
            let end = end.as_ref()?;
            let Some(bound) = bound.as_ref().and_then(|bound| self.ordered.decode(bound)) else {
                return Some((CannotBeShown, format!("a file with no bounds for {path}")));
            };
            let shown = self.ordered.show(&bound);
            match (&bound, end) {
                _ if if way == "down" { bound >= *end } else { bound <= *end } => None,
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

/// `None` if there is nothing to judge. The words say what was found, and can follow "bring".
pub fn check(expectation: &Expectation, column: Option<&Field>, delta: &Delta) -> Option<Finding> {
    if delta.only_compacts {
        return None;
    }
    let data = || delta.added.iter().filter(|file| file.content == Content::Data && file.rows > 0);
    let new_rows = data().map(|file| file.rows).fold(0, u64::saturating_add);
    let of = |leaf: &Field| {
        let id = leaf.id;
        data().map(move |file| {
            (file.rows, file.columns.iter().find(|stats| stats.id == id).cloned().unwrap_or_default())
        })
    };
    let objection = match (expectation, column) {
        (Expectation::RowsAdded { .. }, _) if delta.goes_back => return None,
        (Expectation::RowsAdded { min, max }, _) => {
            let is_inside = (min.unwrap_or(0)..=max.unwrap_or(u64::MAX)).contains(&new_rows);
            (!is_inside).then(|| (Failed, counted(new_rows, "new row")))
        }
        (Expectation::RowsKept { millionths }, _) => return Some(kept(*millionths, delta)),
        _ if new_rows == 0 => None,
        (Expectation::NotNull(named) | Expectation::Between { column: named, .. }, None) => {
            Some((CannotBeShown, format!("rows with no column {} of a single value", named.name)))
        }
        (Expectation::NotNull(_), Some(leaf)) => {
            match of(leaf).filter_map(|(_, stats)| stats.nulls).fold(0, u64::saturating_add) {
                0 if leaf.required || of(leaf).all(|(_, stats)| stats.nulls.is_some()) => None,
                0 => Some((CannotBeShown, format!("a file with no count of the nulls in {}", leaf.path))),
                nulls => Some((Failed, format!("{} in {}", counted(nulls, "null"), leaf.path))),
            }
        }
        (Expectation::Between { min, max, .. }, Some(leaf)) => {
            match Range::of(leaf, min.as_deref(), max.as_deref()) {
                Ok(range) => {
                    worst(of(leaf).filter_map(|(rows, stats)| range.objection(&leaf.path, rows, &stats)))
                }
                Err(why) => Some((CannotBeShown, format!("rows that the rule does not fit: {why}"))),
            }
        }
    };
    let rows = if expectation.column().is_some() { "row" } else { "new row" };
    Some(objection.unwrap_or_else(|| (Passed, counted(new_rows, rows))))
}

fn kept(millionths: u32, delta: &Delta) -> Finding {
    let adds = |content| delta.added.iter().any(|file| file.content == content);
    if !delta.loses_files && !adds(Content::PositionDeletes) && !adds(Content::EqualityDeletes) {
        return (Passed, "no loss of rows".to_owned());
    } else if adds(Content::EqualityDeletes) {
        return (CannotBeShown, "equality deletes, which do not say how many rows they remove".to_owned());
    }
    let Some((before, after)) = delta.rows_before.zip(delta.rows_after) else {
        return (CannotBeShown, "manifests with no counts of their rows".to_owned());
    };
    let is_enough = u128::from(after) * 1_000_000 >= u128::from(before) * u128::from(millionths);
    (if is_enough { Passed } else { Failed }, format!("a change from {} to {after}", counted(before, "row")))
}
