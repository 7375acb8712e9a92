//! A commit as the ledger has it, which is all that is needed to find out and store its outcome.

use icefront_core::access::Permit;
use icefront_core::catalog::CommitId;
use icefront_core::ledger::{CommitStatus, LedgerEntry};

use super::{Commits, Committed};
use crate::authorize::RecordedCommit;
use crate::load::LoadResponse;

/// A commit's ledger entries, with permits for their datasets. It may be this request's commit, an
/// earlier attempt's, or one that a crash left.
pub(super) struct LedgerCommit<'a> {
    /// Never empty.
    pub entries: &'a [LedgerEntry],
    /// A dataset that no longer exists has none.
    pub permits: Vec<&'a Permit>,
}

impl<'a> From<&'a RecordedCommit> for LedgerCommit<'a> {
    fn from(commit: &'a RecordedCommit) -> Self {
        Self {
            entries: &commit.entries,
            permits: commit.permits.iter().collect(),
        }
    }
}

impl LedgerCommit<'_> {
    pub(super) fn id(&self) -> CommitId {
        self.entries[0].commit
    }

    pub(super) fn status(&self) -> CommitStatus {
        self.entries[0].status
    }

    /// Whether it adds a snapshot or a table, which proves afterwards that it landed.
    pub(super) fn leaves_proof(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.evidence.is_findable())
    }

    pub(super) fn permit_for(&self, entry: &LedgerEntry) -> Option<&Permit> {
        self.permits
            .iter()
            .copied()
            .find(|permit| permit.dataset().id == entry.dataset)
    }

    /// The answer that says that it has landed.
    pub(super) fn success(&self, table: Option<LoadResponse>) -> Committed {
        Committed {
            table,
            operation: self.entries[0].operation.clone(),
        }
    }
}

impl Commits {
    /// The permit for an entry's dataset as that is now. It may have been dropped, or moved in the
    /// upstream, since the commit began.
    pub(super) fn current_permit(
        &self,
        commit: &LedgerCommit<'_>,
        entry: &LedgerEntry,
    ) -> Option<Permit> {
        self.authorizer.current(commit.permit_for(entry)?)
    }
}

/// Ledger entries for unit tests.
#[cfg(test)]
pub(super) mod samples {
    use icefront_core::catalog::{CommitId, ObjectId, PrincipalId};
    use icefront_core::ledger::{CommitStatus, Evidence, Head, IdSource, LedgerEntry, RefMove};
    use icefront_core::operations::OperationId;
    use icefront_core::time::Millis;

    /// A pending commit to a dataset of its own, made at the millisecond `at`.
    pub(crate) fn entry(at: i64, evidence: Evidence) -> LedgerEntry {
        LedgerEntry {
            commit: CommitId::first_at(Millis(at)),
            workspace: ObjectId::generate(),
            dataset: ObjectId::generate(),
            operation: OperationId::generate(),
            id_source: IdSource::Generated,
            opener: PrincipalId::generate(),
            opener_name: String::new(),
            executor: PrincipalId::generate(),
            executor_name: String::new(),
            engine: String::new(),
            change: String::new(),
            evidence,
            once_key: None,
            status: CommitStatus::Pending,
            request_id: String::new(),
            created_at: Millis(at),
            deadline: Millis(at),
            settled_at: None,
        }
    }

    /// The evidence of a commit that moves one branch, and does no more.
    pub(crate) fn moving(branch: &str, from: Head, to: Option<i64>) -> Evidence {
        Evidence {
            refs: vec![RefMove {
                name: branch.to_owned(),
                from,
                to,
                is_tag: false,
            }],
            ..Evidence::default()
        }
    }
}
