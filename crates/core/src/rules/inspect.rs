//! Checks a table's files against the rules whose verdict depends on them.

use std::sync::Arc;

use super::act::{Act, Verdict};
use super::enforce::Judgement;
use super::kinds::logic::{FileChange, RuleLogic};
use super::outcome::{CheckOutcome, CheckResult, Finding};
use super::rule::Rule;
use super::stats::{Delta, FileStats};
use crate::access::Permit;
use crate::catalog::ObjectId;
use crate::protocol::columns::Field;
use crate::protocol::metadata::Layout;
use crate::protocol::updates::Updates;

/// Some rules that are about to be checked against one table's files.
///
/// The reader of manifests asks it how much there is to read. Its findings are then made from a
/// [`Delta`], or from the reason why the manifests could not be read.
pub struct Inspection {
    table: ObjectId,
    rules: Vec<ResolvedRule>,
}

/// A rule, with the field that its column means in the inspected table.
struct ResolvedRule {
    rule: Arc<Rule>,
    field: Option<Field>,
}

impl ResolvedRule {
    fn new(mut rule: Arc<Rule>, table: ObjectId, layout: &Layout) -> Self {
        let field = rule
            .spec
            .column()
            .and_then(|column| column.resolve(table, layout));
        // A bound rule is shown with the name that its column has now.
        if let Some(field) = &field
            && rule.field_id().is_some()
        {
            rule = Arc::new(rule.with_column(field.id, &field.path));
        }
        Self { rule, field }
    }

    fn logic(&self) -> &dyn RuleLogic {
        self.rule.spec.logic()
    }
}

impl Inspection {
    pub fn new(permit: &Permit, rules: Vec<Arc<Rule>>, layout: &Layout) -> Self {
        let table = permit.dataset().id;
        let rules = rules
            .into_iter()
            .map(|rule| ResolvedRule::new(rule, table, layout))
            .collect();
        Self { table, rules }
    }

    /// Returns the field ids whose statistics are needed, or `None` if no rule needs to know
    /// anything of the new data files.
    pub fn columns(&self) -> Option<Vec<i64>> {
        if !self
            .rules
            .iter()
            .any(|rule| rule.logic().needs_file_stats())
        {
            return None;
        }
        let fields = self.rules.iter().filter_map(|rule| rule.field.as_ref());
        Some(fields.map(|field| field.id).collect())
    }

    /// Whether no rule about a column objects to these files.
    pub fn accepts(&self, files: &[&FileStats]) -> bool {
        self.rules.iter().all(|rule| match &rule.field {
            Some(field) => rule.logic().accepts_values(field, files),
            None => true,
        })
    }

    /// Returns the fields whose bounds a rule goes by.
    pub fn fields_with_ranges(&self) -> impl Iterator<Item = &Field> {
        let rules = self
            .rules
            .iter()
            .filter(|rule| rule.logic().goes_by_bounds());
        rules.filter_map(|rule| rule.field.as_ref())
    }

    /// Returns the field ids of the columns whose NaNs must be counted in a new file itself.
    pub fn columns_to_search_for_nans(&self, file: &FileStats) -> Vec<i64> {
        let needed = |rule: &ResolvedRule| {
            let field = rule.field.as_ref()?;
            rule.logic()
                .needs_nan_count(field, file)
                .then_some(field.id)
        };
        self.rules.iter().filter_map(needed).collect()
    }

    /// Whether every rule is content with the counts of rows that `delta` has so far.
    pub fn has_enough_row_counts(&self, delta: &Delta) -> bool {
        !self
            .rules
            .iter()
            .any(|rule| rule.logic().needs_closer_row_counts(delta))
    }

    /// Returns the findings that go into the ledger, or into a report of quality.
    pub fn results(&self, delta: Result<&Delta, &str>) -> Vec<CheckResult> {
        let result = |(rule, finding): (&Arc<Rule>, Finding)| {
            Some(CheckResult {
                expects: rule.spec.reported_check()?,
                rule: rule.name.to_string(),
                mode: rule.mode,
                outcome: finding.outcome,
                detail: finding.detail,
            })
        };
        self.findings(delta).filter_map(result).collect()
    }

    /// Like [`Self::results`], with a result for each other kind of rule too.
    pub fn results_of_move(
        &self,
        act: Act<'_>,
        delta: Result<&Delta, &str>,
        is_reachable: bool,
    ) -> Vec<CheckResult> {
        let by_files = |rule: &Arc<Rule>| {
            let found = self
                .findings(delta)
                .find(|(judged, _)| judged.id == rule.id);
            found.map(|(_, finding)| finding)
        };
        let result = |ResolvedRule { rule, .. }: &ResolvedRule| {
            let finding = match rule.spec.judge(act) {
                Verdict::Broken(how) => Some(Finding::failed(format!("it would {how}"))),
                Verdict::NeedsFiles if is_reachable || !rule.spec.logic().trusts_summaries() => {
                    by_files(rule)
                }
                _ => None,
            };
            let Finding { outcome, detail } = finding.unwrap_or(Finding::passed(""));
            CheckResult {
                rule: rule.name.to_string(),
                expects: rule.spec.to_string(),
                mode: rule.mode,
                outcome,
                detail,
            }
        };
        let others = self
            .rules
            .iter()
            .filter(|rule| !rule.logic().reports_findings());
        let mut results = self.results(delta);
        results.extend(others.map(result));
        results
    }

    /// Judges a commit by its files.
    pub fn judge(
        &self,
        permit: &Permit,
        updates: &Updates<'_>,
        delta: Result<&Delta, &str>,
    ) -> Judgement {
        let verdicts = self
            .findings(delta)
            .map(|(rule, finding)| (rule, verdict_of(&finding)));
        let act = Act::Commit(updates, None);
        Judgement::from_verdicts(&permit.snapshot, verdicts, permit.dataset().into(), act)
    }

    fn findings(&self, delta: Result<&Delta, &str>) -> impl Iterator<Item = (&Arc<Rule>, Finding)> {
        self.rules.iter().filter_map(move |resolved| {
            let finding = match delta {
                Ok(delta) => {
                    let change = FileChange {
                        table: self.table,
                        field: resolved.field.as_ref(),
                        delta,
                    };
                    resolved.logic().judge_files(&change)?
                }
                Err(why) => {
                    Finding::cannot_be_shown(format!("files that cannot be judged ({why})"))
                }
            };
            Some((&resolved.rule, finding))
        })
    }
}

fn verdict_of(finding: &Finding) -> Verdict {
    let detail = &finding.detail;
    match finding.outcome {
        CheckOutcome::Passed => Verdict::Holds,
        CheckOutcome::Failed => Verdict::Broken(format!("bring {detail}")),
        CheckOutcome::CannotBeShown => Verdict::Broken(format!(
            "bring {detail}, so the rule cannot be shown to hold"
        )),
    }
}
