//! The trait that each kind of rule implements, and what all kinds have in common.

use std::fmt;

use super::fields::RuleFields;
use super::{RuleKind, RuleSpec};
use crate::catalog::ObjectId;
use crate::error::Result;
use crate::protocol::columns::Field;
use crate::rules::act::{Act, Verdict};
use crate::rules::column::ColumnRef;
use crate::rules::outcome::{Finding, RuleMode};
use crate::rules::stats::{Delta, FileStats};

/// All that is particular to one kind of rule.
///
/// A kind needs only the first three methods. The others are for kinds that have fields, name a
/// column, judge files, or change what other features do.
pub trait RuleLogic {
    fn kind(&self) -> RuleKind;

    /// Judges an act. It is not called for the acts that every kind refuses, such as a drop.
    fn judge(&self, act: Act<'_>) -> Verdict;

    /// Says what to do instead of a refused act, in words that ", or ask a manager" can follow.
    /// `None` gives the advice that all kinds share.
    fn advice(&self, act: Act<'_>) -> Option<&'static str>;

    // For a kind that has fields.

    /// Sets the fields from which this rule would be read. A request that has any other is refused.
    fn write_fields(&self, _fields: &mut RuleFields) {}

    /// Returns the words that follow the kind's name when the rule is shown, such as `main`.
    fn settings(&self) -> Option<String> {
        None
    }

    /// Returns the setting that decides which fields the rule takes, such as `the check between`.
    fn variant(&self) -> Option<String> {
        None
    }

    // For a kind that names a column.

    /// Returns the column that the rule names. A rule on a table follows it through renames.
    fn column(&self) -> Option<&ColumnRef> {
        None
    }

    /// Returns the same rule about another column.
    fn with_column(&self, _column: ColumnRef) -> Option<RuleSpec> {
        None
    }

    /// Refuses a field that the rule cannot be set on, such as one of the wrong type.
    fn validate_column(&self, _field: &Field) -> Result<()> {
        Ok(())
    }

    // For a kind whose verdict can be `NeedsFiles`.

    /// Judges what a move of `main` does to its files. `None` means that there is nothing to say.
    fn judge_files(&self, _change: &FileChange<'_>) -> Option<Finding> {
        None
    }

    /// Whether the rule needs the statistics of the new data files.
    fn needs_file_stats(&self) -> bool {
        false
    }

    /// Whether the rule has nothing against the values of its column in these files. If a
    /// compaction's new files are accepted, its old ones are not read.
    fn accepts_values(&self, _field: &Field, _files: &[&FileStats]) -> bool {
        true
    }

    /// Whether the rule judges its column by the bounds of new files.
    fn goes_by_bounds(&self) -> bool {
        false
    }

    /// Whether the rule cannot pass a new file until the NaNs in its column have been counted.
    fn needs_nan_count(&self, _field: &Field, _file: &FileStats) -> bool {
        false
    }

    /// Whether the rule needs closer counts of live rows than `delta` has so far.
    fn needs_closer_row_counts(&self, _delta: &Delta) -> bool {
        false
    }

    /// Whether a commit passes on its snapshots' summaries alone, if the files are out of reach.
    fn trusts_summaries(&self) -> bool {
        false
    }

    /// Says what happens to commits if the files are out of reach, to warn whoever sets the rule.
    fn unreachable_files_warning(&self, _mode: RuleMode) -> Option<&'static str> {
        None
    }

    /// Whether the rule's findings are listed in the ledger and in a report of quality.
    fn reports_findings(&self) -> bool {
        false
    }

    // For a kind that other features take into account.

    /// Whether the rule refuses every write. Writers then get only a reader's storage access.
    fn refuses_all_writes(&self) -> bool {
        false
    }

    /// Whether a manager of the rule's object may publish a branch past it.
    fn yields_to_managers_publish(&self) -> bool {
        false
    }

    /// Whether the rule lets `main` change only by appends. Stale appends can then be rebased.
    fn allows_only_appends(&self) -> bool {
        false
    }
}

/// A move of one table's `main`, as one rule sees it.
pub struct FileChange<'a> {
    pub table: ObjectId,
    /// The field that the rule's column means in this table, if it has a column and there is one.
    pub field: Option<&'a Field>,
    pub delta: &'a Delta,
}

impl RuleKind {
    /// Lists the kinds for a help text, as in `frozen, append-only or expect`.
    pub fn list() -> String {
        let words: Vec<_> = Self::ALL.iter().map(|kind| kind.as_str()).collect();
        match words.split_last() {
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => String::new(),
        }
    }
}

impl RuleSpec {
    pub fn kind(&self) -> RuleKind {
        self.logic().kind()
    }

    /// Judges an act by this rule.
    pub fn judge(&self, act: Act<'_>) -> Verdict {
        match act.evasion() {
            Some(how) => Verdict::broken(how),
            None => self.logic().judge(act),
        }
    }

    /// Says what to do instead of an act that this rule refuses.
    pub(crate) fn advice(&self, act: Act<'_>) -> &'static str {
        self.logic().advice(act).unwrap_or(act.default_advice())
    }

    /// Returns the column that the rule names, if its kind has one.
    pub fn column(&self) -> Option<&ColumnRef> {
        self.logic().column()
    }

    /// Replaces the rule's column. It does nothing to a rule that has none.
    pub fn set_column(&mut self, column: ColumnRef) {
        if let Some(changed) = self.logic().with_column(column) {
            *self = changed;
        }
    }

    /// Describes the check, such as `not-null id`, if the rule is one whose findings are reported.
    pub fn reported_check(&self) -> Option<String> {
        let logic = self.logic();
        logic
            .reports_findings()
            .then(|| logic.settings().unwrap_or_default())
    }
}

/// Writes a rule such as `frozen` or `protected-ref main`.
impl fmt::Display for RuleSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.logic().settings() {
            Some(settings) => write!(f, "{} {settings}", self.kind()),
            None => write!(f, "{}", self.kind()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::kinds::cases::spec;

    #[test]
    fn no_kind_lets_a_table_be_swapped_for_another() {
        let specs = [
            json!({"kind": "append-only"}),
            json!({"kind": "protected-ref"}),
            json!({"kind": "stable-schema"}),
            json!({"kind": "expect", "check": "rows-added", "min": 1}),
        ];
        let stay = "Leave it in its place";
        for spec in specs.map(spec) {
            for (act, how, advice) in [
                (Act::Drop, "drop it", stay),
                (Act::RegisterOver, "register other metadata over it", stay),
                (Act::MoveOut, "move it out of the rule's reach", stay),
                (
                    Act::RenameForRebuild,
                    "rename it away in a schema where another table can succeed it",
                    stay,
                ),
                (
                    Act::RenameParent,
                    "rename it, and let other tables take the names of those in it",
                    stay,
                ),
                (
                    Act::TakeFormerName,
                    "put another dataset under the name that it left",
                    "Choose another name",
                ),
            ] {
                assert_eq!(spec.judge(act), Verdict::broken(how), "{spec}");
                assert_eq!(spec.advice(act), advice, "{spec}");
            }
        }
    }
}
