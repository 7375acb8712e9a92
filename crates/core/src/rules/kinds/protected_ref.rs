//! The rule `protected-ref`: one branch or tag stays as it is.
//!
//! A commit may still change how many snapshots the ref keeps.

use serde::{Deserialize, Serialize};

use super::RuleKind;
use super::fields::RuleFields;
use super::logic::RuleLogic;
use crate::catalog::Name;
use crate::error::{Error, Result};
use crate::ledger::{Head, MAIN};
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};
use crate::rules::act::{Act, Verdict};
use crate::rules::refs::{head_before, judge_expiry, judge_removal, may_be_same_ref};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProtectedRef {
    name: String,
}

impl RuleLogic for ProtectedRef {
    fn kind(&self) -> RuleKind {
        RuleKind::ProtectedRef
    }

    fn judge(&self, act: Act<'_>) -> Verdict {
        match act {
            Act::Commit(updates, table) => self.judge_commit(updates, table),
            Act::Erase(erasure) if erasure.refs.contains(&self.name) => {
                Verdict::broken(format!("erase rows of {}", self.name))
            }
            Act::Succeed(..) => Verdict::broken("replace it"),
            Act::RegisterOrMoveIn => Verdict::unchecked_contents(),
            _ => Verdict::Holds,
        }
    }

    fn advice(&self, act: Act<'_>) -> Option<&'static str> {
        matches!(act, Act::Commit(..)).then_some("Write to another branch and have that published")
    }

    fn yields_to_managers_publish(&self) -> bool {
        self.name == MAIN
    }

    fn write_fields(&self, fields: &mut RuleFields) {
        fields.r#ref = Some(self.name.clone());
    }

    fn settings(&self) -> Option<String> {
        Some(self.name.clone())
    }
}

impl ProtectedRef {
    pub(super) fn read(fields: &RuleFields) -> Result<Self> {
        let name = Name::new(fields.r#ref.as_deref().unwrap_or(MAIN))
            .map_err(|error| Error::bad_request(format!("Cannot read `ref`: {error}")))?;
        Ok(Self {
            name: name.to_string(),
        })
    }

    fn judge_commit(&self, updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
        let head = head_before(&self.name, updates, table);
        for step in &updates.steps {
            let verdict = self.judge_step(step, head, table);
            if verdict != Verdict::Holds {
                return verdict;
            }
        }
        Verdict::Holds
    }

    /// Judges one update. `head` is where the protected ref is.
    fn judge_step(&self, step: &Step<'_>, head: Head, table: Option<&TableState>) -> Verdict {
        let protected = self.name.as_str();
        match step {
            Step::SetRef {
                name,
                to,
                is_tag,
                max_age_ms,
            } if may_be_same_ref(name, protected) => {
                match head {
                    Head::Absent => return Verdict::Broken(format!("create {name}")),
                    Head::At(at) if at != *to || name != protected => {
                        return Verdict::Broken(format!("move {name}"));
                    }
                    Head::At(_) | Head::Unknown => {}
                }

                // Only the table shows whether the ref's type or its expiry changes.
                let Some(table) = table else {
                    return Verdict::NeedsTable;
                };
                let same_type = table
                    .refs
                    .get(protected)
                    .filter(|old| old.is_tag() == *is_tag);
                match same_type {
                    Some(old) if old.max_ref_age_ms == *max_age_ms => Verdict::Holds,
                    Some(_) => Verdict::Broken(format!("change when {protected} expires")),
                    None => Verdict::Broken(format!("replace {protected}")),
                }
            }
            Step::RemoveRef(name) if may_be_same_ref(name, protected) => judge_removal(name, head),
            Step::RemoveSnapshots(expired) => judge_expiry(protected, head, expired),
            _ => Verdict::Holds,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Verdict::{Holds, NeedsTable};
    use super::*;
    use crate::rules::kinds::cases::*;

    #[test]
    fn it_takes_a_ref_whose_default_is_main() {
        assert_forms(
            json!({"kind": "protected-ref"}),
            "protected-ref main",
            r#"{"kind":"protected-ref","name":"main"}"#,
        );
        assert_forms(
            json!({"kind": "protected-ref", "ref": "v1"}),
            "protected-ref v1",
            r#"{"kind":"protected-ref","name":"v1"}"#,
        );
        assert_eq!(
            refusal(json!({"kind": "protected-ref", "column": "id"})),
            "A rule of the kind protected-ref has no `column`"
        );
        let empty = refusal(json!({"kind": "protected-ref", "ref": ""}));
        assert!(empty.starts_with("Cannot read `ref`: "), "{empty}");
    }

    #[test]
    fn commits_are_judged_on_their_requirements_where_those_suffice() {
        let rule = spec(json!({"kind": "protected-ref"}));
        let broken = Verdict::broken;
        for (updates, expected) in [
            (commit([set_branch("audit", 4)]), Holds),
            (commit_on_main([expire(1)]), Holds),
            (create([]), Holds),
            (commit_on_main([set_branch("main", 3)]), broken("move main")),
            (
                commit_on_main([set_branch("MAIN ", 2)]),
                broken("move MAIN "),
            ),
            (commit_on_main([remove_ref("main")]), broken("remove main")),
            (
                commit_on_main([expire(2)]),
                broken("remove the snapshot that main points at"),
            ),
            (create([set_branch("main", 1)]), broken("create main")),
            (commit_on_main([set_branch("main", 2)]), NeedsTable),
            (commit([set_branch("main", 3)]), NeedsTable),
            (commit([remove_ref("main")]), NeedsTable),
            (commit([expire(1)]), NeedsTable),
        ] {
            assert_eq!(
                rule.judge(Act::Commit(&updates, None)),
                expected,
                "{updates:?}"
            );
        }
    }

    #[test]
    fn other_commits_are_judged_on_the_table() {
        let table = table();
        let broken = Verdict::broken;
        let expiring = Step::SetRef {
            name: "v1".to_owned(),
            to: 1,
            is_tag: true,
            max_age_ms: Some(5),
        };
        for (protected, step, expected) in [
            ("v1", set_tag("v1", 1), Holds),
            ("v1", set_branch("main", 3), Holds),
            ("v1", expire(4), Holds),
            ("v2", remove_ref("v2"), Holds),
            ("v1", set_tag("v1", 2), broken("move v1")),
            ("v1", set_branch("v1", 1), broken("replace v1")),
            ("v1", expiring, broken("change when v1 expires")),
            ("v1", remove_ref("V1"), broken("remove V1")),
            (
                "v1",
                expire(1),
                broken("remove the snapshot that v1 points at"),
            ),
            ("v2", set_tag("v2", 2), broken("create v2")),
        ] {
            let rule = spec(json!({"kind": "protected-ref", "ref": protected}));
            let updates = commit([step]);
            assert_eq!(
                rule.judge(Act::Commit(&updates, Some(&table))),
                expected,
                "{updates:?}"
            );
        }
    }

    #[test]
    fn a_table_may_be_created_or_renamed_but_not_brought_in() {
        let rule = spec(json!({"kind": "protected-ref"}));
        for act in [Act::Create, Act::Rename, Act::WriteFiles] {
            assert_eq!(rule.judge(act), Holds);
        }
        assert_eq!(
            rule.judge(Act::RegisterOrMoveIn),
            Verdict::unchecked_contents()
        );
        assert_eq!(
            rule.advice(Act::RegisterOrMoveIn),
            "Create an empty table and write to a branch of it"
        );
        assert_eq!(
            rule.advice(Act::Commit(&commit([]), None)),
            "Write to another branch and have that published"
        );
    }
}
