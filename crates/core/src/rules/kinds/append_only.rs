//! The rule `append-only`: `main` moves only forward, over appends and compactions.
//!
//! A commit is judged twice: first on the operations in its snapshots' summaries, and then on its
//! manifests, because a writer can put anything in a summary.

use foldhash::HashMap;

use super::RuleKind;
use super::logic::{FileChange, RuleLogic};
use crate::ledger::{Head, MAIN};
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};
use crate::rules::act::{Act, Verdict};
use crate::rules::outcome::{Finding, RuleMode};
use crate::rules::refs::{
    defer_to_files, head_before, judge_expiry, judge_removal, may_be_same_ref,
};
use crate::rules::stats::Content;

/// The snapshot operations that remove no rows. A `replace` is a compaction.
const ALLOWED_OPERATIONS: [&str; 2] = ["append", "replace"];

pub struct AppendOnly;

impl RuleLogic for AppendOnly {
    fn kind(&self) -> RuleKind {
        RuleKind::AppendOnly
    }

    fn judge(&self, act: Act<'_>) -> Verdict {
        let (updates, table) = match act {
            Act::Commit(updates, table) => (updates, table),
            Act::Erase(erasure) if erasure.rows > 0 => return Verdict::broken("erase rows of it"),
            Act::Succeed(..) => return Verdict::broken("replace it"),
            _ => return Verdict::Holds,
        };
        match judge_summaries(updates, table) {
            Verdict::Holds => defer_to_files(updates, table),
            other => other,
        }
    }

    fn advice(&self, act: Act<'_>) -> Option<&'static str> {
        matches!(act, Act::Commit(..)).then_some("Append rows instead")
    }

    fn judge_files(&self, change: &FileChange<'_>) -> Option<Finding> {
        let delta = change.delta;
        if delta.has_false_compaction {
            return Some(Finding::failed(
                "a \"replace\" snapshot whose manifests do not keep the number of rows",
            ));
        }
        let adds_deletes = delta.added.iter().any(|file| file.content != Content::Data);
        if delta.removes_files || adds_deletes {
            return Some(Finding::failed("an append whose manifests remove rows"));
        }
        None
    }

    fn trusts_summaries(&self) -> bool {
        true
    }

    fn unreachable_files_warning(&self, _mode: RuleMode) -> Option<&'static str> {
        Some("append-only believes what each snapshot calls itself")
    }

    fn allows_only_appends(&self) -> bool {
        true
    }
}

/// Judges whether a commit moves `main` only forward, over snapshots with an allowed operation.
fn judge_summaries(updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    let mut head = head_before(MAIN, updates, table);
    let mut graph = SnapshotGraph {
        table,
        is_new_table: updates.creates,
        changed: HashMap::default(),
    };

    for step in &updates.steps {
        let verdict = match step {
            Step::AddSnapshot {
                id,
                parent,
                operation,
            } => {
                graph.add(
                    *id,
                    Node {
                        parent: *parent,
                        operation,
                    },
                );
                Verdict::Holds
            }
            Step::RemoveSnapshots(expired) => {
                graph.remove(expired);
                judge_expiry(MAIN, head, expired)
            }
            Step::SetRef {
                name,
                to,
                is_tag: false,
                ..
            } if name == MAIN => {
                let from = std::mem::replace(&mut head, Head::At(*to));
                graph.judge_move(from, *to)
            }
            Step::SetRef { name, is_tag, .. } if may_be_same_ref(name, MAIN) => {
                let ref_type = if *is_tag { "tag" } else { "branch" };
                Verdict::Broken(format!("put the {ref_type} {name:?} in the place of main"))
            }
            Step::RemoveRef(name) if may_be_same_ref(name, MAIN) => judge_removal(MAIN, head),
            _ => Verdict::Holds,
        };
        if verdict != Verdict::Holds {
            return verdict;
        }
    }
    Verdict::Holds
}

/// How a snapshot came from its parent.
#[derive(Clone, Copy)]
struct Node<'a> {
    parent: Option<i64>,
    operation: &'a str,
}

/// A table's snapshots, part of the way through a commit.
struct SnapshotGraph<'a> {
    table: Option<&'a TableState>,
    /// Whether the commit creates the table, which then has no other snapshots.
    is_new_table: bool,
    /// The snapshots that the commit has added so far, and with `None`, those that it has removed.
    changed: HashMap<i64, Option<Node<'a>>>,
}

impl<'a> SnapshotGraph<'a> {
    fn get(&self, id: i64) -> Option<Node<'a>> {
        if let Some(changed) = self.changed.get(&id) {
            return *changed;
        }
        let stored = self.table?.snapshots.get(&id)?;
        Some(Node {
            parent: stored.parent,
            operation: &stored.operation,
        })
    }

    /// Adds a snapshot unless its id is taken: an upstream then refuses it, or keeps the first.
    fn add(&mut self, id: i64, node: Node<'a>) {
        if self.get(id).is_none() {
            self.changed.insert(id, Some(node));
        }
    }

    fn remove(&mut self, ids: &[i64]) {
        self.changed.extend(ids.iter().map(|id| (*id, None)));
    }

    /// Judges a move of `main`, by walking from its new snapshot back to its old one.
    fn judge_move(&self, from: Head, to: i64) -> Verdict {
        if from == Head::Unknown {
            return Verdict::NeedsTable;
        }
        // The walk is bounded, because a writer can make a cycle of parents.
        let snapshot_count =
            self.changed.len() + self.table.map_or(0, |table| table.snapshots.len());

        let mut at = Some(to);
        let mut forbidden: Option<&str> = None;
        for _ in 0..=snapshot_count {
            if from == Head::from(at) {
                return match forbidden {
                    Some(operation) => Verdict::Broken(format!(
                        "move main over a snapshot whose operation is {operation:?}"
                    )),
                    None => Verdict::Holds,
                };
            }
            let Some(id) = at else { break };
            let Some(node) = self.get(id) else {
                if self.table.is_none() && !self.is_new_table {
                    return Verdict::NeedsTable;
                }
                break;
            };
            if forbidden.is_none() && !ALLOWED_OPERATIONS.contains(&node.operation) {
                forbidden = Some(node.operation);
            }
            at = node.parent;
        }
        Verdict::broken("move main back, or to another line of snapshots")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Verdict::{Holds, NeedsFiles, NeedsTable};
    use super::*;
    use crate::catalog::ObjectId;
    use crate::rules::kinds::cases::*;
    use crate::rules::stats::Delta;

    const NOT_FORWARD: &str = "move main back, or to another line of snapshots";

    fn moves_over(operation: &str) -> Verdict {
        Verdict::Broken(format!(
            "move main over a snapshot whose operation is \"{operation}\""
        ))
    }

    #[test]
    fn it_takes_no_fields() {
        assert_forms(
            json!({"kind": "append-only"}),
            "append-only",
            r#"{"kind":"append-only"}"#,
        );
        assert_eq!(
            refusal(json!({"kind": "append-only", "min": 1})),
            "A rule of the kind append-only has no `min`"
        );
    }

    #[test]
    fn commits_are_judged_on_their_requirements_where_those_suffice() {
        let broken = Verdict::broken;
        let write = |operation| [add_snapshot(9, 2, operation), set_branch("main", 9)];
        let cycle = [
            add_snapshot(8, 9, "append"),
            add_snapshot(9, 8, "append"),
            set_branch("main", 9),
        ];
        for (updates, expected) in [
            (commit_on_main(write("append")), NeedsFiles),
            (commit_on_main(write("replace")), NeedsFiles),
            (
                create([add_snapshot(1, None, "append"), set_branch("main", 1)]),
                NeedsFiles,
            ),
            (
                commit([add_snapshot(9, 2, "delete"), set_branch("audit", 9)]),
                Holds,
            ),
            (commit_on_main([expire(1)]), Holds),
            (commit_on_main(write("overwrite")), moves_over("overwrite")),
            (commit_on_main(write("delete")), moves_over("delete")),
            (
                commit_on_main([add_snapshot(9, None, "append"), set_branch("main", 9)]),
                broken(NOT_FORWARD),
            ),
            (commit_on_main(cycle), broken(NOT_FORWARD)),
            (commit_on_main([remove_ref("main")]), broken("remove main")),
            (
                commit_on_main([expire(2)]),
                broken("remove the snapshot that main points at"),
            ),
            (
                commit([set_tag("main", 2)]),
                broken("put the tag \"main\" in the place of main"),
            ),
            (
                commit([set_branch("MAIN", 2)]),
                broken("put the branch \"MAIN\" in the place of main"),
            ),
            (commit(write("append")), NeedsTable),
            (commit_on_main([set_branch("main", 3)]), NeedsTable),
            (commit([expire(1)]), NeedsTable),
        ] {
            assert_eq!(
                AppendOnly.judge(Act::Commit(&updates, None)),
                expected,
                "{updates:?}"
            );
        }
    }

    #[test]
    fn other_commits_are_judged_on_the_table() {
        let table = table();
        for (updates, expected) in [
            (commit([set_branch("main", 3)]), NeedsFiles),
            (commit([set_branch("main", 2)]), Holds),
            (commit([expire(1)]), Holds),
            (commit([set_branch("main", 4)]), moves_over("delete")),
            (
                commit([add_snapshot(9, 4, "append"), set_branch("main", 9)]),
                moves_over("delete"),
            ),
            // The table's own snapshot 4 counts, and not the one that claims its id.
            (
                commit([add_snapshot(4, 2, "append"), set_branch("main", 4)]),
                moves_over("delete"),
            ),
            (
                commit([set_branch("main", 1)]),
                Verdict::broken(NOT_FORWARD),
            ),
            (
                commit([expire(3), set_branch("main", 3)]),
                Verdict::broken(NOT_FORWARD),
            ),
        ] {
            let act = Act::Commit(&updates, Some(&table));
            assert_eq!(AppendOnly.judge(act), expected, "{updates:?}");
            assert_eq!(AppendOnly.advice(act), Some("Append rows instead"));
        }
    }

    #[test]
    fn the_manifests_must_agree_with_the_summaries() {
        let adding = |content| Delta {
            added: vec![file(content, 1)],
            ..Delta::default()
        };
        let removes_rows = Some("an append whose manifests remove rows");
        for (delta, expected) in [
            (adding(Content::Data), None),
            (
                Delta {
                    only_compacts: true,
                    ..Delta::default()
                },
                None,
            ),
            (adding(Content::PositionDeletes), removes_rows),
            (adding(Content::EqualityDeletes), removes_rows),
            (
                Delta {
                    removes_files: true,
                    ..Delta::default()
                },
                removes_rows,
            ),
            (
                Delta {
                    has_false_compaction: true,
                    removes_files: true,
                    ..Delta::default()
                },
                Some("a \"replace\" snapshot whose manifests do not keep the number of rows"),
            ),
        ] {
            let change = FileChange {
                table: ObjectId::NONE,
                field: None,
                delta: &delta,
            };
            assert_eq!(
                AppendOnly.judge_files(&change),
                expected.map(Finding::failed),
                "{delta:?}"
            );
        }
    }
}
