//! The rule `frozen`: nothing about the table changes.

use super::RuleKind;
use super::logic::RuleLogic;
use crate::rules::act::{Act, Verdict};

pub struct Frozen;

impl RuleLogic for Frozen {
    fn kind(&self) -> RuleKind {
        RuleKind::Frozen
    }

    fn judge(&self, act: Act<'_>) -> Verdict {
        match act {
            Act::Commit(..) => Verdict::broken("commit to it"),
            Act::WriteFiles => Verdict::broken("write its files"),
            Act::Erase(_) => Verdict::broken("erase rows of it"),
            Act::Create => Verdict::broken("create it"),
            Act::Rename => Verdict::broken("rename it"),
            Act::RegisterOrMoveIn => Verdict::unchecked_contents(),
            _ => Verdict::broken("change it"),
        }
    }

    fn advice(&self, act: Act<'_>) -> Option<&'static str> {
        (!matches!(act, Act::Erase(_))).then_some("Write to a copy elsewhere")
    }

    fn refuses_all_writes(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::kinds::cases::*;

    #[test]
    fn it_takes_no_fields() {
        assert_forms(json!({"kind": "frozen"}), "frozen", r#"{"kind":"frozen"}"#);
        assert_eq!(
            refusal(json!({"kind": "frozen", "ref": "main"})),
            "A rule of the kind frozen has no `ref`"
        );
    }

    #[test]
    fn it_refuses_every_act() {
        let rule = spec(json!({"kind": "frozen"}));
        for (act, how) in [
            (Act::Commit(&commit([]), None), "commit to it"),
            (
                Act::Commit(&commit([set_tag("v2", 2)]), Some(&table())),
                "commit to it",
            ),
            (Act::WriteFiles, "write its files"),
            (Act::Create, "create it"),
            (Act::Rename, "rename it"),
            (
                Act::RegisterOrMoveIn,
                "bring it here with whatever it holds",
            ),
            (Act::Drop, "drop it"),
        ] {
            assert_eq!(rule.judge(act), Verdict::broken(how));
            assert_eq!(rule.advice(act), "Write to a copy elsewhere");
        }
    }
}
