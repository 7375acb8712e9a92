//! A commit that has the shape of an append, and the snapshot that it becomes on another parent.

use icefront_core::ledger::{AddedSnapshot, Head};
use icefront_core::principals::Caller;
use icefront_core::protocol::json::Object;
use icefront_core::protocol::table_state::{Ref, TOTALS, TableState};
use icefront_core::protocol::updates::Step;
use serde_json::{Value, json};

use crate::commit::record::Recorded;
use crate::commit::request::Request;
use crate::files::{Appended, NewList};

/// A snapshot with any other field has something in it that a rebase would not know to make right.
const FIELDS: &[&str] = &[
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

/// Parts of the summary keys of writers that count on a conflict: sinks that keep their place in a snapshot, and
/// cherry-picks, which check that they are not published twice.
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

pub struct Append {
    pub branch: String,
    /// Under an operation, the opener.
    pub writer: Caller,
    /// As its client sent it.
    pub added: AddedSnapshot,
    /// With its stamp.
    snapshot: Value,
    /// All but the one on its branch, in JSON.
    pub requirements: Vec<String>,
}

/// The last snapshot of a branch, as far as the next one goes on from it.
pub struct Tip {
    timestamp_ms: i64,
    totals: [Option<u64>; TOTALS.len()],
}

impl Tip {
    pub fn of(table: &TableState, head: Option<i64>) -> Self {
        match head.and_then(|id| table.snapshots.get(&id)) {
            Some(link) => Self {
                timestamp_ms: link.timestamp_ms,
                totals: TOTALS.map(|key| link.summary(key)?.parse().ok()),
            },
            None => Self {
                timestamp_ms: 0,
                totals: [Some(0); TOTALS.len()],
            },
        }
    }

    pub fn total(&self, key: &str) -> Option<String> {
        Some(self.totals[TOTALS.iter().position(|own| *own == key)?]?.to_string())
    }
}

impl Append {
    /// If a commit adds one `append` snapshot to one branch, requires that branch to be at its parent, and does no more.
    pub fn of(request: &Request<'_>, recorded: &Recorded) -> Option<Self> {
        let ([change], [part]) = (&request.changes[..], recorded.authorized.parts()) else {
            return None;
        };
        let (
            [snapshot],
            [
                Step::AddSnapshot { id, parent, .. },
                Step::SetRef {
                    name,
                    to,
                    is_tag: false,
                    ..
                },
            ],
        ) = (&change.snapshots[..], &change.updates.steps[..])
        else {
            return None;
        };
        let is_plain = snapshot.operation == "append"
            && id == to
            && snapshot.added.sequence_number > 0
            && change.updates.asserted_head(name) == Head::from(*parent)
            && change.update_count() == 2
            && !(change.updates.creates || part.needs_table || recorded.has_watched_rival);
        if !is_plain {
            return None;
        }
        let mut body: Value = serde_json::from_slice(&recorded.body).ok()?;
        let within = if request.transaction {
            "/table-changes/0"
        } else {
            ""
        };
        let stamped = body
            .pointer_mut(&format!("{within}/updates/0/snapshot"))?
            .take();
        let is_known = stamped
            .as_object()?
            .iter()
            .all(|(key, value)| value.is_null() || FIELDS.contains(&key.as_str()));
        let is_on_branch = |one: &Object<'_>| {
            one.get::<String>("ref")
                .is_ok_and(|own| own.as_ref() == Some(name))
                && one.get::<i64>("snapshot-id").is_ok_and(|at| at == *parent)
        };
        let requirements = change
            .requirements()
            .ok()?
            .into_iter()
            .filter(|one| !is_on_branch(one));
        (is_known
            && stamped["summary"]
                .as_object()?
                .values()
                .all(Value::is_string))
        .then(|| Self {
            branch: name.clone(),
            writer: part.opener.clone(),
            added: snapshot.added.clone(),
            snapshot: stamped,
            requirements: requirements.map(|one| one.text.to_owned()).collect(),
        })
    }

    /// Why it cannot go on top of its branch in this table, as far as that shows without its manifests.
    pub fn objection(&self, table: &TableState) -> Option<String> {
        let AddedSnapshot { id, parent, .. } = self.added;
        let keys = self.snapshot["summary"]
            .as_object()
            .into_iter()
            .flat_map(|summary| summary.keys());
        let is_telling = |key: &&String| {
            !key.starts_with("partitions.")
                && COUNTS_ON_CONFLICT
                    .iter()
                    .any(|part| key.to_lowercase().contains(part))
        };
        let mut line = table
            .ancestry(table.head(&self.branch))
            .map_while(|id| Some((id, table.snapshots.get(&id)?)));
        let is_unmet = |text: &&String| {
            !Object::parse(text, "a requirement").is_ok_and(|one| table.meets(&one))
        };
        if let Some(key) = keys.into_iter().find(is_telling) {
            Some(format!(
                "its summary has {key:?}, and such a writer counts on the conflict"
            ))
        } else if table.snapshots.contains_key(&id) {
            Some("the table has a snapshot with its id".to_owned())
        } else if table.refs.get(&self.branch).is_none_or(Ref::is_tag) {
            Some(format!("the table has no branch {}", self.branch))
        } else if parent.is_some_and(|parent| !table.snapshots.contains_key(&parent)) {
            Some("its parent has expired".to_owned())
        } else if !line
            .any(|(id, link)| parent.map_or(link.parent.is_none(), |parent| parent == id))
        {
            Some(format!(
                "{} no longer descends from its parent",
                self.branch
            ))
        } else {
            self.requirements
                .iter()
                .find(is_unmet)
                .map(|unmet| format!("the table does not meet {unmet}"))
        }
    }

    /// The snapshot on top of `tip`, which it then is. Its time is `at`, or just after the tip's.
    pub fn rebased(
        &self,
        tip: &mut Tip,
        appended: &Appended,
        (list, name): (&NewList, &str),
        at: i64,
    ) -> Value {
        let mut snapshot = self.snapshot.clone();
        tip.timestamp_ms = at.max(tip.timestamp_ms.saturating_add(1));
        snapshot["timestamp-ms"] = json!(tip.timestamp_ms);
        snapshot["parent-snapshot-id"] = json!(list.parent);
        snapshot["sequence-number"] = json!(list.sequence_number);
        snapshot["manifest-list"] = json!(name);
        if let Some((first, count)) = list.row_ids {
            (snapshot["first-row-id"], snapshot["added-rows"]) = (json!(first), json!(count));
        }
        let added = [appended.rows, appended.files, appended.bytes, 0, 0, 0];
        for ((key, total), added) in TOTALS.iter().zip(&mut tip.totals).zip(added) {
            *total = total.and_then(|total| total.checked_add(added));
            match (total, snapshot["summary"].as_object_mut()) {
                (Some(total), Some(summary)) => {
                    _ = summary.insert((*key).to_owned(), total.to_string().into());
                }
                (None, Some(summary)) => _ = summary.remove(*key),
                (_, None) => {}
            }
        }
        snapshot
    }
}
