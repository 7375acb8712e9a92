//! Sends a recorded commit upstream, and finds out what became of it.

use std::sync::Arc;

use tokio::time::timeout_at;

use super::Commits;
use super::queue::LocalTurn;
use super::record::Recorded;
use super::request::Request;
use crate::datasets::Claim;
use crate::index::Turn;
use crate::load::{Confirmation, LoadResponse};
use crate::model::{ErrorKind, Result};
use crate::upstream::{Attempt, Outcome, Warehouse};

pub struct Forwarded<'r> {
    /// A transaction lands with no response.
    pub outcome: Outcome<Option<LoadResponse>>,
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

impl Commits {
    pub(super) async fn forward<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        turn: Option<LocalTurn>,
    ) -> Forwarded<'r> {
        let late = || {
            Err(ErrorKind::Unavailable.with(
                "Earlier commits to the same table took too long. Nothing was changed; try again later",
            ))
        };
        let ready = timeout_at(request.deadline, self.get_ready(request, recorded, turn)).await;
        let Ready { turn, claims, warehouse, confirmation } = match ready.unwrap_or_else(|_| late()) {
            Ok(ready) => ready,
            Err(refusal) => {
                return Forwarded { outcome: Outcome::Refused(refusal), claims: Vec::new(), turn: None };
            }
        };
        let mut turn = Some(turn);
        let outcome = match self.claim(recorded, &claims).await {
            Ok(()) => self.send(request, recorded, &warehouse, confirmation, &mut turn).await,
            Err(refusal) => Outcome::Refused(refusal),
        };
        Forwarded { outcome, claims, turn }
    }

    /// Waits for its turn, and then looks at its datasets again. Whoever closes one to commits stores that and then
    /// looks in the ledger, where this commit now is, so at least one of the two sees the other.
    async fn get_ready<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        turn: Option<LocalTurn>,
    ) -> Result<Ready<'r>> {
        let parts = recorded.authorized.parts();
        let warehouse = self.upstream.warehouse(parts[0].permit.warehouse()).await?;
        let (turn, Turn { version, calm, .. }) = self.wait_for_turn(request, recorded, turn).await?;
        if version != self.index.known_version() {
            self.index.refresh().await?;
        }
        let (mut claims, sending) = (Vec::new(), recorded.authorized.sending(request));
        for (part, change) in parts.iter().zip(&request.changes) {
            let now =
                self.authorizer.current(&part.permit).ok_or_else(|| change.kind.missing(&change.ident))?;
            claims.extend(part.claim(change, now.dataset())?);
            // On the snapshot that allowed it, the rules have said all that they can without the table.
            if part.needs_table || now.version() != part.permit.version() {
                self.obey_rules(request, sending, (part, change), &now).await?;
            }
        }
        Ok(Ready { turn, claims, warehouse, confirmation: calm.map(Confirmation::now) })
    }

    /// Takes the names of the tables that a commit creates, and the locations that it adds.
    async fn claim(&self, recorded: &Recorded, claims: &[Claim<'_>]) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        // Whatever became of the claim, the commit was not sent.
        self.datasets.claim(recorded.entries[0].commit, claims).await.map_err(|error| match error.kind {
            ErrorKind::StateUnknown => {
                ErrorKind::Unavailable.with("icefront lost its Index. The commit was not sent")
            }
            _ => error,
        })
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
            match self.upstream.commit(permits, request.transaction, recorded.body.clone(), commit.id()).await
            {
                Ok(reply) if !request.transaction => {
                    self.loader.respond_without_storage(permits[0], &reply, confirmation).await.map(Some)
                }
                Err(failure) if !(request.transaction && failure.is_acceptance()) => Err(failure),
                _ => Ok(None),
            }
        };
        // A table refuses a snapshot that it already has, and a second create.
        let leaves_proof = recorded.entries.iter().any(|entry| entry.evidence.exists());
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
