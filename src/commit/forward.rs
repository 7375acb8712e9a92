//! Sends a recorded commit upstream, and finds out what became of it.

use tokio::time::timeout_at;

use super::Commits;
use super::record::Recorded;
use super::request::Request;
use crate::load::LoadResponse;
use crate::model::{ErrorKind, Result};
use crate::upstream::{Attempt, Failure, Outcome};

impl Commits {
    /// A transaction lands with no response.
    pub(super) async fn forward(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
    ) -> Outcome<Option<LoadResponse>> {
        if let Err(refusal) = self.claim(recorded).await {
            return Outcome::Refused(refusal);
        }
        let commit = recorded.in_ledger();
        let permits = &commit.permits;
        let ready = async {
            let warehouse = self.upstream.warehouse(permits[0].warehouse()).await?;
            Ok((warehouse, self.queues.turn(permits.iter().map(|permit| permit.dataset().id)).await))
        };
        let late = || Err(Failure::never_sent("a commit's deadline passed while it waited for its turn"));
        let (warehouse, turn) = match timeout_at(request.deadline, ready).await.unwrap_or_else(|_| late()) {
            Ok(ready) => ready,
            Err(failure) => return Outcome::Refused(failure.into()),
        };
        let send = || async {
            match self.upstream.commit(permits, request.transaction, recorded.body.clone(), commit.id()).await
            {
                Ok(reply) if !request.transaction => {
                    self.loader.respond_without_storage(permits[0], &reply).map(Some)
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

    /// Takes the names of the tables that a commit creates, and the locations that it adds.
    async fn claim(&self, recorded: &Recorded) -> Result<()> {
        let claims = recorded.authorized.claims();
        if claims.is_empty() {
            return Ok(());
        }
        // Whatever became of the claim, the commit was not sent.
        self.datasets.claim(recorded.entries[0].commit, &claims).await.map_err(|error| match error.kind {
            ErrorKind::StateUnknown => {
                ErrorKind::Unavailable.with("icefront lost its Index. The commit was not sent")
            }
            _ => error,
        })
    }
}
