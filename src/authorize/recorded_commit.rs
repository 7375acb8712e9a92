//! Permits that need no caller, and the commits in the ledger that are settled with them.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::catalog::Dataset;
use icefront_core::ledger::LedgerEntry;
use icefront_core::snapshot::IndexSnapshot;

/// A commit in the ledger, with permits for those of its datasets that still exist.
pub struct RecordedCommit {
    /// One for each dataset in the commit. Never empty.
    pub entries: Vec<LedgerEntry>,
    pub permits: Vec<Permit>,
}

impl RecordedCommit {
    pub(super) fn new(snapshot: &Arc<IndexSnapshot>, entries: Vec<LedgerEntry>) -> Self {
        let permits = entries
            .iter()
            .filter_map(|entry| snapshot.dataset(entry.dataset))
            .map(|dataset| permit_without_caller(snapshot, dataset))
            .collect();
        Self { entries, permits }
    }
}

/// A permit for any dataset in a snapshot. This is the only call of [`Permit::without_caller`].
#[expect(clippy::disallowed_methods, reason = "the one place")]
pub(super) fn permit_without_caller(
    snapshot: &Arc<IndexSnapshot>,
    dataset: &Arc<Dataset>,
) -> Permit {
    Permit::without_caller(snapshot, dataset)
}
