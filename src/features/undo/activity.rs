//! Finds what was done under an operation id or a label: its commits and its changes of names.

use std::collections::BTreeMap;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::undo::NameHistories;
use icefront_index::LedgerFilter;

use super::UndoService;
use super::earlier::EarlierUndos;
use crate::authorize::Call;

const MAX_COMMITS: u32 = 10_000;

/// An operation's commits by dataset, oldest first.
type CommitsByDataset = BTreeMap<ObjectId, Vec<LedgerEntry>>;

/// Everything that was done under one id.
pub(super) struct Activity {
    pub committed: CommitsByDataset,
    pub names: NameHistories,
    /// Whether the Index has been recovered since the activity began, and so may lack some of what
    /// it and others did.
    pub spans_recovery: bool,
    pub workspace: ObjectId,
    /// What they have taken back is no longer in `committed` and `names`.
    pub earlier_undos: EarlierUndos,
}

impl Activity {
    /// Going back a second time would take back only what others have done since.
    fn leave_out_what_is_undone(&mut self) {
        let undone = &self.earlier_undos;
        if undone.is_complete {
            self.committed.clear();
            self.names.clear();
            self.spans_recovery = false;
        }
        self.committed
            .retain(|table, _| !undone.tables.contains(table));
    }

    /// Whether the caller took part in it, or may read one of its datasets.
    fn is_known_to(&self, access: &Access<'_>) -> bool {
        let mut datasets = self.committed.keys().chain(self.names.keys());
        let mut entries = self.committed.values().flatten();
        let mut histories = self.names.values();
        datasets.any(|dataset| access.holds(*dataset, Privilege::ReadData))
            || entries.any(|entry| entry.opener == access.caller.id)
            || histories.any(|history| history.by.contains(&*access.caller.name))
    }
}

impl UndoService {
    /// Returns what was done under an id, and the workspace's warehouse. It fails unless the caller
    /// may know of the activity, and all of it is settled.
    pub(super) async fn find_activity(
        &self,
        call: &Call,
        id: &OperationId,
        partial: bool,
    ) -> Result<(Activity, String)> {
        let workspace = self
            .authorizer
            .read(call, |access| Ok(access.workspace.id))
            .await?;
        let operation = self.index.operation(workspace, id).await?;
        let committed = self.committed_under(workspace, id).await?;
        let names = self.names_under(workspace, id).await?;

        let recovered_at = self.index.recovered_at().await?;
        let spans_recovery = committed
            .values()
            .flatten()
            .any(|entry| entry.created_at < recovered_at)
            || names.values().any(|history| history.since < recovered_at);
        let mut activity = Activity {
            committed,
            names,
            spans_recovery,
            workspace,
            earlier_undos: EarlierUndos::of(&self.index, workspace, id).await?,
        };

        self.index.refresh().await?;
        let find = |access: &Access<'_>| {
            let is_known = activity.is_known_to(access)
                || operation
                    .as_ref()
                    .is_some_and(|operation| access.is_party(operation));
            if !is_known {
                return Err(ErrorKind::NotFound.with(format!("Operation does not exist: {id}")));
            }
            access.audit_read(access.workspace);
            Ok(access.workspace.warehouse.clone())
        };
        let warehouse = self.authorizer.read(call, find).await?;
        activity.leave_out_what_is_undone();
        let plan = |access: &Access<'_>| access.plan_names(&activity.names, partial);
        let draft = self.authorizer.read(call, plan).await?;

        self.check_size_and_settled(id, &activity.committed)?;
        self.check_undrops(&draft, &mut activity.names).await?;
        Ok((activity, warehouse))
    }

    async fn committed_under(
        &self,
        workspace: ObjectId,
        id: &OperationId,
    ) -> Result<CommitsByDataset> {
        let filter = LedgerFilter {
            operation: Some(id.clone()),
            ..LedgerFilter::of(workspace, MAX_COMMITS + 1)
        };
        let mut entries = self.index.entries(filter).await?;
        if entries.chunk_by(|a, b| a.commit == b.commit).count() > MAX_COMMITS as usize {
            return Err(Error::bad_request(format!(
                "{id} has more than the {MAX_COMMITS} commits that an undo can take back"
            )));
        }
        entries.retain(|entry| entry.status != CommitStatus::Rejected);
        let mut committed = CommitsByDataset::new();
        for entry in entries.into_iter().rev() {
            committed.entry(entry.dataset).or_default().push(entry);
        }
        for entries in committed.values_mut() {
            entries.sort_by_key(LedgerEntry::order);
        }
        Ok(committed)
    }

    fn check_size_and_settled(&self, id: &OperationId, committed: &CommitsByDataset) -> Result<()> {
        let most = self.config.limits.transaction_tables;
        if committed.len() > most {
            return Err(Error::bad_request(format!(
                "{id} wrote more than the {most} tables that one undo can take back (icefront's limits.transaction_tables)"
            )));
        }

        let mut entries = committed.values().flatten();
        if entries.any(|entry| entry.status.is_open()) {
            return Err(ErrorKind::Conflict.with(format!(
                "A commit of {id} is not settled yet. Nothing was changed; try again in a minute"
            )));
        }
        Ok(())
    }
}
