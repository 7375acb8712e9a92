//! The rules that go by a table's manifests.

use std::sync::Arc;

use super::enforce::Judgement;
use super::quality::{CheckOutcome, CheckResult, Content, Delta, Expectation, FileStats};
use super::rule::Rule;
use super::{Act, Verdict, expect};
use crate::access::Permit;
use crate::catalog::ObjectId;
use crate::protocol::columns::Field;
use crate::protocol::metadata::Layout;
use crate::protocol::updates::Updates;

/// Some rules, about to be held against one table's files.
pub struct Inspection {
    table: ObjectId,
    /// Each with the column that it means there.
    rules: Vec<(Arc<Rule>, Option<Field>)>,
}

impl Inspection {
    pub fn new(permit: &Permit, rules: Vec<Arc<Rule>>, layout: &Layout) -> Self {
        let column = |rule: &Rule| {
            expect::find_column(
                rule.demand.expectation()?.column()?,
                permit.dataset().id,
                layout,
            )
        };
        let with_column = |rule: Arc<Rule>| match column(&rule) {
            Some(leaf) if rule.field_id().is_some() => {
                (Arc::new(rule.with_column(leaf.id, &leaf.path)), Some(leaf))
            }
            leaf => (rule, leaf),
        };
        Self {
            table: permit.dataset().id,
            rules: rules.into_iter().map(with_column).collect(),
        }
    }

    /// The field ids whose statistics it needs. `None` if it needs nothing of new data files.
    pub fn columns(&self) -> Option<Vec<i64>> {
        let ids = self
            .rules
            .iter()
            .filter_map(|(_, leaf)| Some(leaf.as_ref()?.id));
        self.rules
            .iter()
            .any(|(rule, _)| rule.demand.expectation().is_some())
            .then(|| ids.collect())
    }

    /// Whether no check of a column objects to these files.
    pub fn accepts(&self, files: &[&FileStats]) -> bool {
        let objection = |(rule, leaf): &(Arc<Rule>, Option<Field>)| {
            expect::objection(rule.demand.expectation()?, leaf.as_ref()?, files)
        };
        self.rules.iter().find_map(objection).is_none()
    }

    /// Whether every `rows-kept` passes on the counts that `delta` has so far.
    pub fn keeps_enough_rows(&self, delta: &Delta) -> bool {
        self.rules
            .iter()
            .all(|(rule, _)| match rule.demand.expectation() {
                Some(Expectation::RowsKept { millionths }) => {
                    expect::kept(*millionths, delta).0 == CheckOutcome::Passed
                }
                _ => true,
            })
    }

    /// `delta` is what the manifests show, or why they could not be read.
    fn findings(
        &self,
        delta: Result<&Delta, &str>,
    ) -> impl Iterator<Item = (&Arc<Rule>, CheckOutcome, String)> {
        self.rules.iter().filter_map(move |(rule, column)| {
            let (outcome, detail) = match (delta, rule.demand.expectation()) {
                (Err(why), _) => (
                    CheckOutcome::CannotBeShown,
                    format!("files that cannot be judged ({why})"),
                ),
                (Ok(delta), Some(expectation)) => {
                    expect::check(expectation, self.table, column.as_ref(), delta)?
                }
                (Ok(delta), None) if delta.has_false_compaction => {
                    let what =
                        "a \"replace\" snapshot whose manifests do not keep the number of rows";
                    (CheckOutcome::Failed, what.to_owned())
                }
                (Ok(delta), None)
                    if delta.loses_files
                        || delta.added.iter().any(|file| file.content != Content::Data) =>
                {
                    (
                        CheckOutcome::Failed,
                        "an append whose manifests remove rows".to_owned(),
                    )
                }
                (Ok(_), None) => return None,
            };
            Some((rule, outcome, detail))
        })
    }

    pub fn results(&self, delta: Result<&Delta, &str>) -> Vec<CheckResult> {
        let result = |(rule, outcome, detail): (&Arc<Rule>, _, _)| {
            let expects = rule.demand.expectation()?.to_string();
            Some(CheckResult {
                rule: rule.name.to_string(),
                expects,
                mode: rule.mode,
                outcome,
                detail,
            })
        };
        self.findings(delta).filter_map(result).collect()
    }

    pub fn judge(
        &self,
        permit: &Permit,
        updates: &Updates<'_>,
        delta: Result<&Delta, &str>,
    ) -> Judgement {
        let verdicts = self
            .findings(delta)
            .filter_map(|(rule, outcome, detail)| match outcome {
                CheckOutcome::Passed => None,
                CheckOutcome::Failed => Some((rule, Verdict::Broken(format!("bring {detail}")))),
                CheckOutcome::CannotBeShown => Some((
                    rule,
                    Verdict::Broken(format!(
                        "bring {detail}, so the rule cannot be shown to hold"
                    )),
                )),
            });
        Judgement::from_verdicts(
            &permit.snapshot,
            verdicts,
            permit.dataset().into(),
            Act::Commit(updates, None),
        )
    }
}
