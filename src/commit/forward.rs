//! Sends a recorded commit upstream, and finds out what became of it.

use std::borrow::Cow;
use std::sync::Arc;

use icefront_core::catalog::Dataset;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::ledger::LedgerEntry;
use icefront_index::TableLock;
use icefront_upstream::{Attempt, Outcome, Warehouse};
use tokio::time::timeout_at;

use super::Commits;
use super::queue::LocalTurn;
use super::rebase::{Append, Ride};
use super::record::Recorded;
use super::request::Request;
use crate::datasets::Claim;
use crate::load::{Confirmation, LoadResponse};

/// A commit's entries as the ledger now has them.
pub type Entries<'r> = Cow<'r, [LedgerEntry]>;

pub struct Forwarded<'r> {
    /// A transaction lands with no response.
    pub outcome: Outcome<Option<LoadResponse>>,
    pub entries: Entries<'r>,
    /// What it has taken in the Index, or tried to.
    pub claims: Vec<Claim<'r>>,
    /// Kept until the ledger has the outcome, so that the next in the queue finds no rival.
    pub turn: Option<LocalTurn>,
}

/// A commit that may be sent.
struct Ready<'r> {
    turn: LocalTurn,
    claims: Vec<Claim<'r>>,
    warehouse: Arc<Warehouse>,
    /// With this, its answer needs no load to confirm it.
    confirmation: Option<Confirmation>,
}

pub fn too_late() -> Error {
    ErrorKind::Unavailable.with(
        "Earlier commits to the same table took too long. Nothing was changed; try again later",
    )
}

/// Whatever became of a write to the Index, the commit was not sent.
pub fn not_sent(error: Error) -> Error {
    match error.kind {
        ErrorKind::StateUnknown => {
            ErrorKind::Unavailable.with("icefront lost its Index. The commit was not sent")
        }
        _ => error,
    }
}

pub fn is_conflict(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Relayed { status: 409, .. })
}

impl<'r> Forwarded<'r> {
    pub fn refused(refusal: Error, entries: Entries<'r>) -> Self {
        Self {
            outcome: Outcome::Refused(refusal),
            entries,
            claims: Vec::new(),
            turn: None,
        }
    }
}

impl Commits {
    pub(super) async fn forward<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        mut turn: Option<LocalTurn>,
    ) -> Forwarded<'r> {
        let mut entries = Entries::from(&recorded.entries);
        let mut is_judged = false;
        // Where appends are being rebased, this one is all but sure to be stale too.
        if self.lines.is_busy(entries[0].dataset)
            && let Some(append) = Append::of(request, recorded)
        {
            match Box::pin(self.rebase_unsent(request, recorded, append, turn)).await {
                Ride::Over(forwarded) => return forwarded,
                Ride::Left(left) => (entries, turn, is_judged) = (left.entries, left.turn, true),
            }
        }
        let forwarded = self
            .forward_as_it_is(request, recorded, entries, turn, is_judged)
            .await;
        match &forwarded.outcome {
            Outcome::Refused(refusal) if is_conflict(refusal) && forwarded.turn.is_some() => {
                let Some(append) = Append::of(request, recorded) else {
                    return forwarded;
                };
                let conflict = refusal.clone();
                Box::pin(self.rebase_refused(request, recorded, append, forwarded, conflict)).await
            }
            _ => forwarded,
        }
    }

    async fn forward_as_it_is<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        mut entries: Entries<'r>,
        turn: Option<LocalTurn>,
        is_judged: bool,
    ) -> Forwarded<'r> {
        let getting_ready = async {
            let warehouse = self
                .upstream
                .warehouse(recorded.authorized.parts()[0].permit.warehouse())
                .await?;
            let (turn, TableLock { version, calm, .. }) =
                self.wait_for_turn(request, recorded, turn).await?;
            if version != self.index.known_version() {
                self.index.refresh().await?;
            }
            let claims = if is_judged {
                Vec::new()
            } else {
                self.look_again(request, recorded, &mut entries).await?
            };
            Ok(Ready {
                turn,
                claims,
                warehouse,
                confirmation: calm.map(Confirmation::now),
            })
        };
        let ready = timeout_at(request.deadline, getting_ready)
            .await
            .unwrap_or_else(|_| Err(too_late()));
        let Ready {
            turn,
            claims,
            warehouse,
            confirmation,
        } = match ready {
            Ok(ready) => ready,
            Err(refusal) => return Forwarded::refused(refusal, entries),
        };
        let mut turn = Some(turn);
        let outcome = match self.claim(recorded, &claims).await {
            Ok(()) => {
                self.send(request, recorded, &warehouse, confirmation, &mut turn)
                    .await
            }
            Err(refusal) => Outcome::Refused(refusal),
        };
        Forwarded {
            outcome,
            entries,
            claims,
            turn,
        }
    }

    /// Looks at its datasets again, on a snapshot from after it was recorded. Whoever closes one to commits stores that
    /// and then looks in the ledger, so at least one of the two sees the other.
    pub(super) async fn look_again<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        entries: &mut Entries<'_>,
    ) -> Result<Vec<Claim<'r>>> {
        let mut claims = Vec::new();
        let sending = recorded.authorized.sending(request);
        for (part, change) in recorded.authorized.parts().iter().zip(&request.changes) {
            let now = self
                .authorizer
                .current(&part.permit)
                .ok_or_else(|| change.kind.missing(&change.ident))?;
            claims.extend(part.claim(change, now.dataset())?);
            // On the snapshot that allowed it, the rules have said all that they can without the table.
            if part.needs_table || part.needs_files || now.version() != part.permit.version() {
                // A stage's record does not have its name yet.
                let now = if change.updates.creates {
                    now.planned(Dataset::clone(part.permit.dataset()))
                } else {
                    now
                };
                self.obey_rules(request, sending, (part, change), &now, entries)
                    .await?;
            }
        }
        Ok(claims)
    }

    /// Takes the names of the tables that a commit creates, and the locations that it adds.
    async fn claim(&self, recorded: &Recorded, claims: &[Claim<'_>]) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        self.datasets
            .claim(recorded.entries[0].commit, claims)
            .await
            .map_err(not_sent)
    }

    async fn send(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        warehouse: &Warehouse,
        confirmation: Option<Confirmation>,
        turn: &mut Option<LocalTurn>,
    ) -> Outcome<Option<LoadResponse>> {
        let commit = recorded.in_ledger();
        let permits = &commit.permits;
        let send = || async {
            match self
                .upstream
                .commit(
                    permits,
                    request.transaction,
                    recorded.body.clone(),
                    commit.id(),
                )
                .await
            {
                Ok(reply) if !request.transaction => self
                    .loader
                    .respond_without_storage(permits[0], &reply, confirmation)
                    .await
                    .map(Some),
                Err(failure) if !(request.transaction && failure.is_acceptance()) => Err(failure),
                _ => Ok(None),
            }
        };
        // A table refuses a snapshot that it already has, and a second create.
        let leaves_proof = commit.leaves_proof();
        let attempt = Attempt {
            deadline: request.deadline,
            send,
            repeatable: leaves_proof || warehouse.idempotent,
            look: |accepted| self.response_if_landed(&commit, request.transaction, accepted),
            leaves_proof,
        };
        attempt.until_settled(turn).await
    }
}
