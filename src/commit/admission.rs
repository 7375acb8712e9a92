//! Commits at a gateway that is too busy for them. DuckDB deletes a commit's files after a 429 or a 503 too, so a
//! commit is turned away only once the ledger has said that it is no resend.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::json::Body;
use icefront_runtime::config;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Commits;
use crate::authorize::Call;

const SPARE_REQUESTS: usize = 64;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(2);

/// Room beyond the limits, for commits that would be shed while they are checked for being resends.
pub struct Reserve {
    requests: Arc<Semaphore>,
    pub bytes: Arc<Semaphore>,
}

impl Reserve {
    pub(super) fn new(limits: &config::Limits) -> Self {
        let bytes = config::bytes(limits.request_body).min(Semaphore::MAX_PERMITS);
        Self {
            requests: Semaphore::new(SPARE_REQUESTS).into(),
            bytes: Semaphore::new(bytes).into(),
        }
    }

    pub async fn room(&self) -> Result<OwnedSemaphorePermit> {
        let room = tokio::time::timeout(WAIT_FOR_ROOM, self.requests.clone().acquire_owned()).await;
        room.ok().and_then(Result::ok).ok_or_else(maybe_a_resend)
    }
}

impl Commits {
    pub fn reserve(&self) -> &Reserve {
        &self.reserve
    }

    /// The answer to a commit that failed before the ledger could be asked about it.
    pub fn unchecked(error: Error) -> Error {
        match error.kind {
            ErrorKind::Unavailable | ErrorKind::Overloaded => maybe_a_resend(),
            _ => error,
        }
    }

    /// Lets a commit past a limit if the ledger has an attempt at it that was not rejected.
    pub async fn admit_if_resend(&self, call: &Call, body: &Body, refusal: Error) -> Result<()> {
        for fingerprint in [Some(call.fingerprint(body.bytes())), call.receipt()]
            .into_iter()
            .flatten()
        {
            if self
                .authorizer
                .has_attempt(fingerprint)
                .await
                .map_err(|_| maybe_a_resend())?
            {
                return Ok(());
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
