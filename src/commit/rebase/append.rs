//! Recognises a commit that is a plain append, and decides whether a table's metadata lets it be
//! rebased.

use icefront_core::ledger::{AddedSnapshot, Head};
use icefront_core::principals::Caller;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::json::Object;
use icefront_core::protocol::table_state::{Ref, TableState};
use icefront_core::protocol::updates::Step;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::commit::record::Recorded;
use crate::commit::request::Request;

/// The fields of a snapshot that a rebase knows how to make right. A snapshot with any other is not
/// rebased.
const KNOWN_FIELDS: &[&str] = &[
    "snapshot-id",
    "parent-snapshot-id",
    "sequence-number",
    "timestamp-ms",
    "manifest-list",
    "summary",
    "schema-id",
    "first-row-id",
    "added-rows",
];

/// Parts of the summary keys of writers that count on a conflict: sinks that keep their position in
/// a snapshot, and cherry-picks, which check that they are not published twice.
const COUNTS_ON_CONFLICT: &[&str] = &[
    "kafka.",
    "flink.",
    "streaming",
    "offset",
    "checkpoint",
    "epoch",
    "watermark",
    "wap",
    "source-snapshot-id",
];

/// A commit that adds one `append` snapshot to one branch, requires that branch to be at the
/// snapshot's parent, and does no more.
pub(crate) struct Append {
    pub(super) branch: String,
    /// Under an operation, this is the opener.
    pub(super) writer: Caller,
    /// The snapshot as its client sent it.
    pub(super) added: AddedSnapshot,
    /// The whole snapshot with its stamp. If there is no `obstacle`, it is an object, whose
    /// `summary` is an object of strings.
    pub(super) snapshot: Value,
    /// The client's requirements, but for the one on its branch.
    pub(super) requirements: Vec<Box<RawValue>>,
    /// Why it cannot be rebased, whatever its table holds.
    pub(super) obstacle: Option<&'static str>,
}

impl Append {
    pub(super) const JUDGED_ON_TABLE: &str = "a rule has to judge it on the table as that is now";

    /// Whether a commit has the shape of an append. Unlike [`Self::of`], this parses nothing.
    pub(super) fn is_shape_of(request: &Request<'_>) -> bool {
        matches!(&request.changes[..], [change] if appended_branch(change).is_some())
    }

    /// Reads a commit as an append, if it is one.
    pub(in crate::commit) fn of(request: &Request<'_>, recorded: &Recorded) -> Option<Self> {
        let ([change], [allowed]) = (&request.changes[..], recorded.authorized.changes()) else {
            return None;
        };
        let (branch, parent) = appended_branch(change)?;

        let pointer = if request.is_transaction {
            "/table-changes/0/updates/0/snapshot"
        } else {
            "/updates/0/snapshot"
        };
        let mut body: Value = serde_json::from_slice(&recorded.body).ok()?;
        let snapshot = body.pointer_mut(pointer)?.take();
        let obstacle = if allowed.needs_table {
            Some(Self::JUDGED_ON_TABLE)
        } else if recorded.competes_with_watched {
            Some("an earlier attempt may still land in its place")
        } else if !is_understood(&snapshot) {
            Some("its snapshot has a field that icefront does not know how to rewrite")
        } else {
            None
        };

        let mut requirements = Vec::new();
        for requirement in change.requirements().ok()? {
            if !requires_head(&requirement, branch, parent) {
                requirements.push(RawValue::from_string(requirement.text.to_owned()).ok()?);
            }
        }

        Some(Self {
            branch: branch.to_owned(),
            writer: allowed.opener.clone(),
            added: change.snapshots[0].added.clone(),
            snapshot,
            requirements,
            obstacle,
        })
    }

    /// Whether maintenance has committed since this append's writer loaded the table, and the branch
    /// has the rows that the writer saw. Whatever the append was made from is then still true.
    pub(super) fn is_only_behind_maintenance(&self, table: &TableState) -> bool {
        self.has_met_maintenance(table)
            && table.have_same_rows(table.head(&self.branch), self.added.parent)
    }

    /// The first half of that, for which the snapshots at the table's refs are enough.
    pub(super) fn has_met_maintenance(&self, table: &TableState) -> bool {
        let mut snapshots = table.snapshots.values();
        snapshots
            .any(|one| one.is_maintenance() && one.sequence_number >= self.added.sequence_number)
    }

    /// Checks that its writer does not count on a conflict with others. The error says that it does.
    pub(super) fn check_is_blind(&self) -> Result<(), String> {
        let summary = self.snapshot["summary"].as_object();
        match summary.and_then(|summary| summary.keys().find(|key| counts_on_conflict(key))) {
            Some(key) => Err(format!(
                "its summary has {key:?}, and such a writer counts on the conflict"
            )),
            None => Ok(()),
        }
    }

    /// Checks that this can go on top of its branch, as far as the table's metadata shows. The
    /// error is the reason why not.
    pub(super) fn check_against(&self, table: &TableState) -> Result<(), String> {
        check_ancestry(table, &self.branch, &self.added)?;

        for requirement in &self.requirements {
            let text = requirement.get();
            let is_met = Object::parse(text, "a requirement").is_ok_and(|read| table.meets(&read));
            if !is_met {
                return Err(format!("the table does not meet {text}"));
            }
        }
        Ok(())
    }
}

/// The branch and the snapshot's parent, if a change has the shape of an [`Append`].
fn appended_branch<'c>(change: &'c TableCommit<'_>) -> Option<(&'c str, Option<i64>)> {
    let updates = &change.updates;
    let ([snapshot], [add, set_ref]) = (&change.snapshots[..], &updates.steps[..]) else {
        return None;
    };
    let Step::AddSnapshot { id, parent, .. } = add else {
        return None;
    };
    let Step::SetRef {
        name, to, is_tag, ..
    } = set_ref
    else {
        return None;
    };

    let is_plain_append = snapshot.operation == "append"
        && !is_tag
        && id == to
        && snapshot.added.sequence_number > 0
        && updates.asserted_head(name) == Head::from(*parent)
        && change.update_count() == 2
        && !updates.creates;
    is_plain_append.then_some((name, *parent))
}

/// Whether a snapshot has only fields that a rebase knows, and a summary of strings.
fn is_understood(snapshot: &Value) -> bool {
    let (Some(fields), Some(summary)) = (snapshot.as_object(), snapshot["summary"].as_object())
    else {
        return false;
    };
    let is_known =
        |(key, value): (&String, &Value)| value.is_null() || KNOWN_FIELDS.contains(&key.as_str());
    fields.iter().all(is_known) && summary.values().all(Value::is_string)
}

/// Whether a requirement is that `branch` is at `head`.
fn requires_head(requirement: &Object<'_>, branch: &str, head: Option<i64>) -> bool {
    let name = requirement.get::<String>("ref");
    let snapshot = requirement.get::<i64>("snapshot-id");
    name.is_ok_and(|name| name.as_deref() == Some(branch)) && snapshot.is_ok_and(|id| id == head)
}

/// Whether a summary key is that of a writer which counts on a conflict. The keys of partition
/// summaries hold users' column names and values, and so say nothing of the writer.
fn counts_on_conflict(key: &str) -> bool {
    if key.starts_with("partitions.") {
        return false;
    }
    let key = key.to_lowercase();
    COUNTS_ON_CONFLICT.iter().any(|part| key.contains(part))
}

/// Checks that a snapshot is new to a table, and that `branch` still descends from its parent.
fn check_ancestry(table: &TableState, branch: &str, added: &AddedSnapshot) -> Result<(), String> {
    if table.snapshots.contains_key(&added.id) {
        return Err("the table has a snapshot with its id".to_owned());
    }
    if table.refs.get(branch).is_none_or(Ref::is_tag) {
        return Err(format!("the table has no branch {branch}"));
    }
    if let Some(parent) = added.parent
        && !table.snapshots.contains_key(&parent)
    {
        return Err("its parent has expired".to_owned());
    }

    // For a snapshot with no parent, the branch must still reach back to its first snapshot.
    let mut ancestors = table
        .ancestry(table.head(branch))
        .map_while(|id| Some((id, table.snapshots.get(&id)?)));
    let descends = match added.parent {
        Some(parent) => ancestors.any(|(id, _)| id == parent),
        None => ancestors.any(|(_, snapshot)| snapshot.parent.is_none()),
    };
    if !descends {
        return Err(format!("{branch} no longer descends from its parent"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sinks_and_cherry_picks_count_on_their_conflicts() {
        let cases = [
            ("added-records", false),
            ("spark.app.id", false),
            ("flink.job-id", true),
            ("kafka.connect.offsets.control", true),
            ("spark.sql.streaming.epochId", true),
            ("WAP.id", true),
            ("source-snapshot-id", true),
            ("partitions.epoch=3", false),
        ];
        for (key, expected) in cases {
            assert_eq!(counts_on_conflict(key), expected, "{key}");
        }
    }

    #[test]
    fn an_append_goes_only_on_a_branch_that_descends_from_its_parent() {
        // `main` has 1 and 2. `audit` has 5, whose parent 4 has expired.
        let mut table = TableState::default();
        for snapshot in [
            r#"{"snapshot-id":1}"#,
            r#"{"snapshot-id":2,"parent-snapshot-id":1}"#,
            r#"{"snapshot-id":5,"parent-snapshot-id":4}"#,
        ] {
            table.add_snapshot(snapshot).unwrap();
        }
        table.refs.insert("main".into(), Ref::new(2, false));
        table.refs.insert("audit".into(), Ref::new(5, false));
        table.refs.insert("v1".into(), Ref::new(1, true));

        // Each has a branch, the snapshot's id and parent, and the end of the reason to decline.
        let cases = [
            ("main", 9, Some(1), None),
            ("main", 9, None, None),
            ("main", 2, Some(1), Some("a snapshot with its id")),
            ("main", 9, Some(5), Some("descends from its parent")),
            ("audit", 9, None, Some("descends from its parent")),
            ("audit", 9, Some(4), Some("its parent has expired")),
            ("v1", 9, Some(1), Some("no branch v1")),
            ("gone", 9, Some(1), Some("no branch gone")),
        ];
        for (branch, id, parent, expected) in cases {
            let added = AddedSnapshot {
                id,
                parent,
                sequence_number: 2,
                manifest_list: String::new(),
            };
            let reason = check_ancestry(&table, branch, &added).err();
            let is_expected = match (&reason, expected) {
                (Some(reason), Some(end)) => reason.ends_with(end),
                (None, None) => true,
                _ => false,
            };
            assert!(is_expected, "{added:?} on {branch}: {reason:?}");
        }
    }
}
