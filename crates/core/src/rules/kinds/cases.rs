//! Builders for the tables of cases of every kind of rule, and the cases that kinds share.

use serde_json::{Value, json};

use super::RuleSpec;
use super::fields::RuleFields;
use crate::error::Result;
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};
use crate::rules::NewRule;
use crate::rules::act::{Act, Verdict};
use crate::rules::stats::{Content, FileStats};

/// Reads a rule from its kind and fields, as a request has them.
fn read(mut fields: Value) -> Result<RuleSpec> {
    fields["on"] = json!(["main"]);
    let request: NewRule = serde_json::from_value(fields).unwrap();
    request.rule_fields().to_spec()
}

pub fn spec(fields: Value) -> RuleSpec {
    read(fields).unwrap()
}

/// Returns the message with which these fields are refused.
pub fn refusal(fields: Value) -> String {
    read(fields).unwrap_err().message
}

/// Asserts how a rule is shown and how it is stored, and that it can be read back.
#[track_caller]
pub fn assert_forms(fields: Value, shown: &str, stored: &str) {
    let spec = spec(fields);
    assert_eq!(spec.to_string(), shown);
    assert_eq!(serde_json::to_string(&spec).unwrap(), stored);
    assert_eq!(serde_json::from_str::<RuleSpec>(stored).unwrap(), spec);
    assert_eq!(RuleFields::from(&spec).to_spec().unwrap(), spec);
}

/// A table with `main` at snapshot 2, the tag `v1` at 1, and two branches that go on from `main`.
///
/// ```text
/// 1 append -- 2 append -+- 3 append (audit)
///                       +- 4 delete (cleanup)
/// ```
pub fn table() -> TableState {
    let snapshot = |id: i64, parent: Option<i64>, operation: &str| json!({"snapshot-id": id, "parent-snapshot-id": parent, "summary": {"operation": operation}});
    let at = |id: i64, kind: &str| json!({"snapshot-id": id, "type": kind});
    table_with(&json!({
        "snapshots": [
            snapshot(1, None, "append"),
            snapshot(2, Some(1), "append"),
            snapshot(3, Some(2), "append"),
            snapshot(4, Some(2), "delete"),
        ],
        "refs": {
            "main": at(2, "branch"),
            "audit": at(3, "branch"),
            "cleanup": at(4, "branch"),
            "v1": at(1, "tag"),
        },
    }))
}

pub fn table_with(metadata: &Value) -> TableState {
    TableState::read(json!({"metadata": metadata}).to_string().as_bytes()).unwrap()
}

/// A commit with no requirements.
pub fn commit<'a>(steps: impl Into<Vec<Step<'a>>>) -> Updates<'a> {
    Updates {
        steps: steps.into(),
        ..Updates::default()
    }
}

/// A commit that requires `main` to be at snapshot 2, where [`table`] has it.
pub fn commit_on_main<'a>(steps: impl Into<Vec<Step<'a>>>) -> Updates<'a> {
    Updates {
        asserted: vec![("main".to_owned(), Some(2))],
        ..commit(steps)
    }
}

/// A commit that creates its table.
pub fn create<'a>(steps: impl Into<Vec<Step<'a>>>) -> Updates<'a> {
    Updates {
        creates: true,
        ..commit(steps)
    }
}

pub fn add_snapshot(id: i64, parent: impl Into<Option<i64>>, operation: &str) -> Step<'static> {
    Step::AddSnapshot {
        id,
        parent: parent.into(),
        operation: operation.to_owned(),
    }
}

pub fn expire(id: i64) -> Step<'static> {
    Step::RemoveSnapshots(vec![id])
}

pub fn set_branch(name: &str, to: i64) -> Step<'static> {
    Step::SetRef {
        name: name.to_owned(),
        to,
        is_tag: false,
        max_age_ms: None,
    }
}

pub fn set_tag(name: &str, to: i64) -> Step<'static> {
    Step::SetRef {
        name: name.to_owned(),
        to,
        is_tag: true,
        max_age_ms: None,
    }
}

pub fn remove_ref(name: &str) -> Step<'static> {
    Step::RemoveRef(name.to_owned())
}

/// A file with no statistics of its columns.
pub fn file(content: Content, rows: u64) -> FileStats {
    FileStats {
        content,
        rows,
        columns: Vec::new(),
    }
}

#[test]
fn rules_about_commits_let_a_table_be_created_renamed_or_brought_in() {
    for rule in [RuleSpec::AppendOnly, RuleSpec::StableSchema] {
        for act in [
            Act::Create,
            Act::Rename,
            Act::RegisterOrMoveIn,
            Act::WriteFiles,
        ] {
            assert_eq!(rule.logic().judge(act), Verdict::Holds, "{rule}");
        }
    }
}
