//! Rewrites a batch of appends as one commit on top of their branch's head.

use bytes::Bytes;
use icefront_core::catalog::{CommitId, Totals};
use icefront_core::ledger::{AddedSnapshot, Head, MAIN, Rebase};
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::table_state::{TOTALS, TableState};
use icefront_core::time::Millis;
use icefront_files::{NewManifestList, VerifiedAppend};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;

use super::queue::QueuedAppend;

/// The manifest list that was written for one append of a batch.
pub(super) struct WrittenList {
    pub list: NewManifestList,
    pub file: String,
}

/// The body of a batch's commit.
#[derive(Serialize)]
struct CommitBody<'a> {
    requirements: Vec<&'a RawValue>,
    updates: Vec<Update>,
}

/// The requirement that a branch has not moved.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct AssertRef<'a> {
    r#ref: &'a str,
    snapshot_id: Option<i64>,
    r#type: &'static str,
}

/// The requirement that the table has not been replaced.
#[derive(Serialize)]
struct AssertUuid {
    r#type: &'static str,
    uuid: Uuid,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
enum Update {
    AddSnapshot {
        /// The client's own, with the fields that a rebase changes.
        snapshot: Value,
    },
    /// A whole `set-snapshot-ref`, which keeps the branch's retention settings.
    #[serde(untagged)]
    SetRef(Value),
}

/// What the next snapshot of a branch takes from the last one.
struct BranchTip {
    timestamp_ms: i64,
    /// In the order of [`TOTALS`]. `None` is a total that is not known.
    totals: [Option<u64>; TOTALS.len()],
}

impl BranchTip {
    fn of(table: &TableState, branch: &str) -> Self {
        match table.head(branch).and_then(|id| table.snapshots.get(&id)) {
            Some(head) => Self {
                timestamp_ms: head.timestamp_ms,
                totals: TOTALS.map(|key| head.summary(key)?.parse().ok()),
            },
            None => Self {
                timestamp_ms: 0,
                totals: [Some(0); TOTALS.len()],
            },
        }
    }

    /// Moves on to the snapshot of an append. Its time is `at`, or just after the last one's.
    fn advance(&mut self, appended: &VerifiedAppend, at: i64) {
        self.timestamp_ms = at.max(self.timestamp_ms.saturating_add(1));

        // The last three totals are of deletes, and an append has none.
        let added = [appended.rows, appended.files, appended.bytes, 0, 0, 0];
        for (total, added) in self.totals.iter_mut().zip(added) {
            *total = total.and_then(|total| total.checked_add(added));
        }
    }

    /// One of the totals, as a summary has it.
    fn total(&self, key: &str) -> Option<String> {
        let position = TOTALS.iter().position(|known| *known == key)?;
        self.totals[position].map(|total| total.to_string())
    }
}

/// Gives each append's ledger entry the form in which it goes upstream, and returns the body of the
/// commit that has them all. `lists` has one for each append.
pub(super) fn rewrite_batch(
    table: &TableState,
    batch: &mut [QueuedAppend],
    lists: &[WrittenList],
) -> Bytes {
    let branch = batch[0].append.branch.clone();
    let now = Millis::now();
    let mut tip = BranchTip::of(table, &branch);

    // DuckDB goes by snapshots' times, so each has its own, and none is in the future.
    let first_time = now.0 - i64::try_from(batch.len()).unwrap_or(0) + 1;
    let mut snapshots = Vec::new();
    for ((queued, written), time) in batch.iter_mut().zip(lists).zip(first_time..) {
        tip.advance(&queued.appended, time);
        snapshots.push(rebased_snapshot(table, queued, written, &tip));

        let position = written.list.sequence_number - lists[0].list.sequence_number;
        rewrite_entry(queued, written, position);
    }

    // The entries are settled in any order, so each tells what the table has after the whole batch.
    if branch == MAIN {
        for queued in batch.iter_mut() {
            queued.entry.evidence.totals = Some(Totals::from_summary(|key| tip.total(key)));
            queued.entry.created_at = now;
        }
    }

    let new_head = batch[batch.len() - 1].append.added.id;
    let requirements = batch
        .iter()
        .flat_map(|queued| &queued.append.requirements)
        .map(Box::as_ref);
    commit_body(table, &branch, snapshots, new_head, requirements)
}

/// An append's snapshot with its new parent and manifest list, and the time and totals of `tip`.
fn rebased_snapshot(
    table: &TableState,
    queued: &QueuedAppend,
    written: &WrittenList,
    tip: &BranchTip,
) -> Value {
    let mut snapshot = queued.append.snapshot.clone();
    snapshot["timestamp-ms"] = tip.timestamp_ms.into();
    snapshot["parent-snapshot-id"] = written.list.parent.into();
    snapshot["sequence-number"] = written.list.sequence_number.into();
    snapshot["manifest-list"] = written.file.as_str().into();
    snapshot["schema-id"] = table.counters.current_schema_id.into();
    if let Some((first_row_id, added_rows)) = written.list.row_ids {
        snapshot["first-row-id"] = first_row_id.into();
        snapshot["added-rows"] = added_rows.into();
    }

    if let Some(summary) = snapshot["summary"].as_object_mut() {
        for key in TOTALS {
            match tip.total(key) {
                Some(total) => summary.insert(key.to_owned(), total.into()),
                None => summary.remove(key),
            };
        }
    }
    snapshot
}

/// Makes an append's ledger entry describe the snapshot that is sent, at `position` in its batch.
fn rewrite_entry(queued: &mut QueuedAppend, written: &WrittenList, position: i64) {
    let original = &queued.append.added;
    let evidence = &mut queued.entry.evidence;

    evidence.snapshots = vec![AddedSnapshot {
        id: original.id,
        parent: written.list.parent,
        sequence_number: written.list.sequence_number,
        manifest_list: written.file.clone(),
    }];
    for moved in &mut evidence.refs {
        moved.from = Head::from(written.list.parent);
    }
    evidence.rebase = Some(Rebase {
        order: CommitId::generate(),
        first_list: original.manifest_list.clone(),
        position,
    });
}

/// The commit that adds `snapshots` and moves `branch` to `new_head`. It requires that the branch
/// is still where `table` has it, and all that the clients required.
fn commit_body<'a>(
    table: &TableState,
    branch: &str,
    snapshots: Vec<Value>,
    new_head: i64,
    client_requirements: impl Iterator<Item = &'a RawValue>,
) -> Bytes {
    let same_head = raw_json(&AssertRef {
        r#ref: branch,
        snapshot_id: table.head(branch),
        r#type: "assert-ref-snapshot-id",
    });
    let same_table = table.uuid.map(|uuid| {
        raw_json(&AssertUuid {
            r#type: "assert-table-uuid",
            uuid,
        })
    });

    let mut requirements: Vec<&RawValue> = client_requirements.collect();
    requirements.push(&same_head);
    requirements.extend(same_table.as_deref());
    requirements.sort_by_key(|requirement| requirement.get());
    requirements.dedup_by_key(|requirement| requirement.get());

    let mut updates: Vec<_> = snapshots
        .into_iter()
        .map(|snapshot| Update::AddSnapshot { snapshot })
        .collect();
    if let Some(old_ref) = table.refs.get(branch) {
        updates.push(Update::SetRef(old_ref.at(new_head).to_update(branch)));
    }

    let body = CommitBody {
        requirements,
        updates,
    };
    to_json(&body).into()
}

fn raw_json(requirement: &impl Serialize) -> Box<RawValue> {
    to_raw_value(requirement).expect("a requirement has text keys")
}

#[cfg(test)]
mod tests {
    use icefront_core::protocol::table_state::Ref;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_batch_requires_its_head_and_each_other_requirement_once() {
        let mut table = TableState {
            uuid: Some(Uuid::nil()),
            ..TableState::default()
        };
        table.refs.insert(MAIN.into(), Ref::new(1, false));

        let same_table = json!({"type": "assert-table-uuid", "uuid": Uuid::nil()});
        let from_client = raw_json(&same_table);
        let snapshots = vec![json!({"snapshot-id": 2}), json!({"snapshot-id": i64::MAX})];
        let requirements = [&*from_client, &*from_client].into_iter();
        let body = commit_body(&table, MAIN, snapshots, i64::MAX, requirements);

        let expected = json!({
            "requirements": [
                {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": 1},
                same_table,
            ],
            "updates": [
                {"action": "add-snapshot", "snapshot": {"snapshot-id": 2}},
                {"action": "add-snapshot", "snapshot": {"snapshot-id": i64::MAX}},
                {
                    "action": "set-snapshot-ref",
                    "ref-name": "main",
                    "type": "branch",
                    "snapshot-id": i64::MAX,
                },
            ],
        });
        assert_eq!(serde_json::from_slice::<Value>(&body).unwrap(), expected);
    }
}
