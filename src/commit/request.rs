//! The first stage of a commit: reads its body.

use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::{self, CommitTarget, TableCommit};
use icefront_core::protocol::json::Body;
use icefront_runtime::config::Config;
use tokio::time::Instant;

use crate::authorize::{Call, Fingerprint};

/// A request to commit that has been read, but not yet judged.
pub(super) struct Request<'a> {
    pub call: &'a Call,
    pub body: &'a Body,
    /// One for each dataset that it changes.
    pub changes: Vec<TableCommit<'a>>,
    /// Whether it came by the route for transactions, even with only one change.
    pub is_transaction: bool,
    /// Identifies resends of this commit. `None` if a resend cannot be told from a new commit.
    pub fingerprint: Option<Fingerprint>,
    /// After this moment nothing is sent, and nothing is waited for.
    pub deadline: Instant,
    /// The operation id of a commit that icefront has written itself.
    pub own_id: Option<OperationId>,
    /// The operation that it undoes.
    pub undone_id: Option<&'a OperationId>,
}

/// Marks a commit as part of an undo.
pub(crate) struct UndoMarker {
    /// The operation id of the undo itself.
    pub own_id: OperationId,
    /// The operation that is being undone.
    pub undone_id: OperationId,
}

impl<'a> Request<'a> {
    #[tracing::instrument(name = "read", level = "debug", skip_all)]
    pub(super) fn read(
        config: &Config,
        call: &'a Call,
        shape: &CommitTarget,
        body: &'a Body,
    ) -> Result<Self> {
        let changes = commit::read(body, shape, config.limits.transaction_tables)?;

        // A client may mean the same bytes twice if they add no snapshot and no table. Then only an
        // idempotency key can say that they are a resend.
        let leaves_proof = changes
            .iter()
            .any(|change| change.updates.creates || !change.snapshots.is_empty());
        let fingerprint = if leaves_proof {
            Some(call.fingerprint(body.bytes()))
        } else {
            call.receipt()
        };

        Ok(Self {
            call,
            body,
            changes,
            is_transaction: matches!(shape, CommitTarget::Transaction),
            fingerprint,
            deadline: call.deadline(&config.commits),
            own_id: None,
            undone_id: None,
        })
    }
}

/// Both fingerprints that an attempt may have in the ledger, for a body that has not been read.
pub(super) fn possible_fingerprints(call: &Call, body: &Body) -> impl Iterator<Item = Fingerprint> {
    std::iter::once(call.fingerprint(body.bytes())).chain(call.receipt())
}
