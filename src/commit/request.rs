//! A request to commit, read but not yet judged.

use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::{self, Shape, TableCommit};
use icefront_core::protocol::json::Body;
use icefront_runtime::config::Config;
use tokio::time::Instant;

use crate::authorize::{Call, Fingerprint};

pub struct Request<'a> {
    pub call: &'a Call,
    pub body: &'a Body,
    pub changes: Vec<TableCommit<'a>>,
    pub transaction: bool,
    /// By which a resend is known, if one can be.
    pub fingerprint: Option<Fingerprint>,
    pub deadline: Instant,
    pub undoing: Option<&'a Undoing>,
}

/// Marks the commits of an undo.
pub struct Undoing {
    pub own_id: OperationId,
    pub of: OperationId,
}

impl<'a> Request<'a> {
    pub fn read(config: &Config, call: &'a Call, shape: &Shape, body: &'a Body) -> Result<Self> {
        let changes = commit::read(body, shape, config.limits.transaction_tables)?;
        // The same bytes with no snapshot in them may be meant again, so only a key can say that they are a resend.
        let leaves_evidence = changes
            .iter()
            .any(|change| change.updates.creates || !change.snapshots.is_empty());
        Ok(Self {
            call,
            body,
            changes,
            transaction: matches!(shape, Shape::Transaction),
            fingerprint: if leaves_evidence {
                Some(call.fingerprint(body.bytes()))
            } else {
                call.receipt()
            },
            deadline: call.deadline(&config.commits),
            undoing: None,
        })
    }
}
