//! The bodies of maintenance's commits: a snapshot that replaces files, and an expiry.

use std::collections::BTreeSet;

use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::maintenance::{Expiry, MaintenanceOptions};
use icefront_core::protocol::metadata::OtherFiles;
use icefront_core::protocol::table_state::TableState;
use icefront_files::{Files, Replacement};
use serde_json::{Value, json};

use crate::commit::Draft;

pub(super) struct ReplaceDraft<'a> {
    pub files: &'a Files,
    pub permit: &'a Permit,
    pub replacement: Replacement,
    /// Whether to give way to a branch that is ahead of `main`.
    pub waits_for_branches: bool,
}

pub(super) struct ExpiryDraft<'a> {
    pub permit: &'a Permit,
    pub options: MaintenanceOptions,
    pub pinned: BTreeSet<i64>,
    pub other_files: &'a OtherFiles,
    /// What was planned. Each draft leaves out what the table has come to need again.
    pub expiry: Expiry,
}

impl Draft for ReplaceDraft<'_> {
    async fn body(&mut self, table: &TableState) -> Result<Option<Bytes>> {
        if self.waits_for_branches && table.branch_ahead_of_main().is_some() {
            return Ok(None);
        }
        // Writers may be waiting, so this has a request's priority and time.
        let files = self.files.for_table(self.permit);
        let Some(snapshot) = files
            .snapshot_of(&mut self.replacement, table, MAIN)
            .await?
        else {
            return Ok(None);
        };

        let moved = table.branches_that_compactions_move();
        let mut updates = vec![json!({"action": "add-snapshot", "snapshot": snapshot.json})];
        for name in &moved {
            updates.push(table.refs[name].at(snapshot.id).to_update(name));
        }
        Ok(Some(body(table, &moved, &updates)))
    }
}

impl Draft for ExpiryDraft<'_> {
    async fn body(&mut self, table: &TableState) -> Result<Option<Bytes>> {
        let now = self.permit.expiry(table, &self.options, &self.pinned)?;
        let Expiry {
            snapshots, refs, ..
        } = &mut self.expiry;
        if now.refs != *refs {
            return Ok(None);
        }
        snapshots.retain(|id| now.snapshots.contains(id));

        let remove_ref = |name| json!({"action": "remove-snapshot-ref", "ref-name": name});
        let mut updates: Vec<_> = refs.iter().map(remove_ref).collect();
        updates.extend(expiry_updates(self.other_files, snapshots));
        Ok((!updates.is_empty()).then(|| body(table, table.refs.keys(), &updates)))
    }
}

/// The updates that remove some snapshots, and their statistics.
pub(crate) fn expiry_updates(others: &OtherFiles, snapshots: &BTreeSet<i64>) -> Vec<Value> {
    let mut updates = Vec::new();
    for (action, files) in [
        ("remove-statistics", &others.statistics),
        ("remove-partition-statistics", &others.partition_statistics),
    ] {
        let ids = files.iter().map(|file| file.snapshot_id);
        let expiring = ids.filter(|id| snapshots.contains(id));
        updates.extend(expiring.map(|id| json!({"action": action, "snapshot-id": id})));
    }
    if !snapshots.is_empty() {
        updates.push(json!({"action": "remove-snapshots", "snapshot-ids": snapshots}));
    }
    updates
}

/// A commit that requires the same table, with these refs where they are.
pub(crate) fn body<'n>(
    table: &TableState,
    refs: impl IntoIterator<Item = &'n String>,
    updates: &[Value],
) -> Bytes {
    let same_table = |uuid| json!({"type": "assert-table-uuid", "uuid": uuid});
    let same_head = |name: &String| json!({"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": table.head(name)});
    let mut requirements = Vec::from_iter(table.uuid.map(same_table));
    requirements.extend(refs.into_iter().map(same_head));
    let body = json!({"requirements": requirements, "updates": updates});
    body.to_string().into()
}
