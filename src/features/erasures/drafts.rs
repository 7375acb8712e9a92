//! The bodies of an erasure's commits: a snapshot without the rows, and the expiry of those with them.

use std::collections::BTreeSet;

use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::metadata::OtherFiles;
use icefront_core::protocol::table_state::TableState;
use icefront_files::{Files, Replacement};
use serde_json::json;

use crate::commit::Draft;
use crate::features::maintenance::drafts::{body, expiry_updates};

pub(super) struct RewriteDraft<'a> {
    pub files: &'a Files,
    pub permit: &'a Permit,
    /// The refs that are at one snapshot, and are all branches or all tags.
    pub refs: &'a [String],
    pub replacement: Replacement,
    /// If the last draft moves `main`: the snapshots that had its rows, and the new one.
    pub moved_main: Option<(Vec<i64>, i64)>,
}

pub(super) struct ExpiryDraft<'a> {
    pub other_files: &'a OtherFiles,
    /// Each draft leaves out those that a ref has come to point at.
    pub snapshots: BTreeSet<i64>,
}

impl Draft for RewriteDraft<'_> {
    async fn body(&mut self, table: &TableState) -> Result<Option<Bytes>> {
        let first = &self.refs[0];
        // Writers may be waiting, so this has a request's priority and time.
        let files = self.files.for_table(self.permit);
        let Some(snapshot) = files
            .snapshot_of(&mut self.replacement, table, first)
            .await?
        else {
            return Ok(None);
        };
        let moved: Vec<_> = self
            .refs
            .iter()
            .filter(|name| table.head(name) == table.head(first))
            .collect();
        self.moved_main = moved.iter().any(|name| *name == MAIN).then(|| {
            let head = table.head(MAIN);
            let with_its_rows = table
                .ancestry(head)
                .take_while(|id| table.have_same_rows(Some(*id), head));
            (with_its_rows.collect(), snapshot.id)
        });
        let mut updates = vec![json!({"action": "add-snapshot", "snapshot": snapshot.json})];
        updates.extend(
            moved
                .iter()
                .map(|name| table.refs[*name].at(snapshot.id).to_update(name)),
        );
        Ok(Some(body(table, moved, &updates)))
    }
}

impl Draft for ExpiryDraft<'_> {
    async fn body(&mut self, table: &TableState) -> Result<Option<Bytes>> {
        let is_head = |id: &i64| table.refs.values().any(|target| target.snapshot_id == *id);
        self.snapshots
            .retain(|id| table.snapshots.contains_key(id) && !is_head(id));
        let updates = expiry_updates(self.other_files, &self.snapshots);
        Ok((!updates.is_empty()).then(|| body(table, table.refs.keys(), &updates)))
    }
}
