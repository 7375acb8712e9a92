//! What forwarding a commit gives, whether it was sent as it came or was rebased.

use std::borrow::Cow;

use icefront_core::error::Error;
use icefront_core::ledger::LedgerEntry;
use icefront_upstream::Outcome;

use super::local_lock::LocalLock;
use crate::datasets::Claim;
use crate::load::LoadResponse;

/// A commit's entries as the ledger now has them. A rule's checks and a rebase amend them.
pub(super) type Entries<'r> = Cow<'r, [LedgerEntry]>;

/// A commit with an outcome that the ledger has yet to be told.
pub(super) struct Forwarded<'r> {
    /// A transaction lands with no response.
    pub outcome: Outcome<Option<LoadResponse>>,
    pub entries: Entries<'r>,
    /// The names and locations that it has taken in the Index, or tried to take.
    pub claims: Vec<Claim<'r>>,
    /// Held until the ledger has the outcome, so that the next commit finds the table lock free.
    pub lock: Option<LocalLock>,
}

impl<'r> Forwarded<'r> {
    /// A commit that has claimed nothing.
    pub(super) fn without_claims(
        outcome: Outcome<Option<LoadResponse>>,
        entries: Entries<'r>,
        lock: Option<LocalLock>,
    ) -> Self {
        Self {
            outcome,
            entries,
            claims: Vec::new(),
            lock,
        }
    }

    /// A refused commit that has claimed nothing and holds no lock.
    pub(super) fn refused(refusal: Error, entries: Entries<'r>) -> Self {
        Self::without_claims(Outcome::Refused(refusal), entries, None)
    }
}
