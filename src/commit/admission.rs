//! Admits commits at a gateway that is too busy for them.
//!
//! DuckDB deletes a commit's files after a 429 or a 503 too. So a commit is turned away only once
//! the ledger has said that it is no resend.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::protocol::json::Body;
use icefront_runtime::config;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Commits;
use super::request::possible_fingerprints;
use crate::authorize::Call;

const RESERVED_REQUESTS: usize = 64;
const MAX_WAIT_FOR_SLOT: Duration = Duration::from_secs(2);

/// Capacity beyond the limits, which commits use while they are checked for being resends.
pub(crate) struct ResendReserve {
    requests: Arc<Semaphore>,
    /// The budget for their bodies, which holds one of the largest size.
    pub bytes: Arc<Semaphore>,
}

impl ResendReserve {
    pub(super) fn new(limits: &config::Limits) -> Self {
        let bytes = config::bytes(limits.request_body).min(Semaphore::MAX_PERMITS);
        Self {
            requests: Semaphore::new(RESERVED_REQUESTS).into(),
            bytes: Semaphore::new(bytes).into(),
        }
    }

    /// Waits briefly for one of the reserved request slots.
    pub(crate) async fn acquire_slot(&self) -> Result<OwnedSemaphorePermit> {
        let acquiring = self.requests.clone().acquire_owned();
        match timeout(MAX_WAIT_FOR_SLOT, acquiring).await {
            Ok(Ok(slot)) => Ok(slot),
            _ => Err(maybe_a_resend().caused_by(Blame::Gateway, "no reserved slot became free")),
        }
    }
}

impl Commits {
    pub(crate) fn resend_reserve(&self) -> &ResendReserve {
        &self.reserve
    }

    /// The answer to a commit that failed before the ledger could be asked about it. An outage or
    /// an overload becomes an unknown outcome, so that the engine keeps its files.
    pub(crate) fn error_before_resend_check(error: Error) -> Error {
        match error.kind {
            ErrorKind::Unavailable | ErrorKind::Overloaded => {
                maybe_a_resend().caused_by(error.blame(), error)
            }
            _ => error,
        }
    }

    /// Lets a commit past a limit if the ledger has an attempt at it that was not rejected.
    /// Otherwise it fails with `refusal`.
    pub(crate) async fn admit_if_resend(
        &self,
        call: &Call,
        body: &Body,
        refusal: Error,
    ) -> Result<()> {
        for fingerprint in possible_fingerprints(call, body) {
            match self.authorizer.has_attempt(fingerprint).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => return Err(maybe_a_resend().caused_by(Blame::Index, error)),
            }
        }
        Err(refusal)
    }
}

fn maybe_a_resend() -> Error {
    ErrorKind::StateUnknown.with(
        "icefront cannot take this commit now, nor check whether it was made before. Send it again",
    )
}
