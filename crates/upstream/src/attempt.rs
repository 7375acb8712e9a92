//! Sends a change to the upstream, and finds out what became of it when the answer does not say.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use icefront_core::error::Error;
use icefront_runtime::telemetry::Wait;
use tokio::time::{Instant, sleep, timeout_at};

use crate::failure::Failure;

const MAX_RESENDS: usize = 3;
/// The shortest time between two searches for proof while an answer is awaited.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What became of a change.
#[derive(Clone)]
pub enum Outcome<T> {
    Landed(T),
    /// It landed, but the gateway has no result to answer with.
    LandedWithoutResult,
    /// It did not land, and never will.
    Refused(Error),
    /// It may have landed, or may still land.
    Unknown,
}

/// Endless pauses between retries. On average they double from 20 ms up to a second.
pub fn retry_delays() -> impl Iterator<Item = Duration> {
    // Jitter adds up to the whole delay again, so these bounds are two thirds of the averages.
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(13))
        .with_max_delay(Duration::from_millis(667))
        .without_max_times()
        .with_jitter()
        .build()
}

/// One change on its way to the upstream.
pub struct Attempt<S, L> {
    /// Nothing is sent, and nothing is waited for, after this.
    pub deadline: Instant,
    /// Sends the change once.
    pub send: S,
    /// Whether it is safe to send again, because it cannot land twice.
    pub repeatable: bool,
    /// Searches the upstream for proof that the change landed, and returns its result. The
    /// argument says whether the upstream is known to have accepted the change.
    pub find_proof: L,
    /// Whether `look` can find proof even if the upstream is not known to have accepted.
    pub leaves_proof: bool,
}

impl<T, S, Sent, L, Proof> Attempt<S, L>
where
    S: Fn() -> Sent,
    Sent: Future<Output = Result<T, Failure>>,
    L: Fn(bool) -> Proof,
    Proof: Future<Output = Option<T>>,
{
    /// Sends the change, and works until its outcome is known or the deadline passes.
    ///
    /// `lock` is released early once nothing more will be sent, and only proof is awaited.
    pub async fn until_settled<Lock>(self, lock: &mut Option<Lock>) -> Outcome<T> {
        if Instant::now() >= self.deadline {
            return Outcome::Refused(Failure::never_sent("its deadline passed first").into());
        }
        let mut accepted = false;
        match timeout_at(self.deadline, self.settle(lock, &mut accepted)).await {
            Ok(outcome) => outcome,
            Err(_) if accepted => Outcome::LandedWithoutResult,
            Err(_) => Outcome::Unknown,
        }
    }

    /// Sends the change as often as is safe, and then polls for proof until it is cancelled.
    async fn settle<Lock>(&self, lock: &mut Option<Lock>, accepted: &mut bool) -> Outcome<T> {
        let mut pauses = retry_delays();
        let resends = if self.repeatable { MAX_RESENDS } else { 0 };
        for attempt in 0..=resends {
            let failure = match self.send_while_polling().await {
                Ok(result) => return Outcome::Landed(result),
                Err(failure) => failure,
            };
            // The refusal of a later attempt proves nothing: it may be refused because the first
            // one landed.
            if attempt == 0 && failure.had_no_effect() {
                return Outcome::Refused(failure.into());
            }
            *accepted = failure.was_accepted();
            if *accepted || failure.refusal_status().is_some() {
                break;
            }

            if let Some(proof) = self.find_proof_if_any().await {
                return Outcome::Landed(proof);
            }
            Wait::Upstream
                .sleep(pauses.next().unwrap_or_default())
                .await;
        }

        *lock = None;
        if !*accepted && !self.leaves_proof {
            return Outcome::Unknown;
        }
        loop {
            if let Some(proof) = (self.find_proof)(*accepted).await {
                return Outcome::Landed(proof);
            }
            Wait::Upstream
                .sleep(pauses.next().unwrap_or_default())
                .await;
        }
    }

    /// Sends the change, and polls for proof meanwhile: a slow answer may be stuck on its way back.
    async fn send_while_polling(&self) -> Result<T, Failure> {
        let time_left = self.deadline - Instant::now();
        let interval = (time_left / 10).max(MIN_POLL_INTERVAL);
        let poll = async {
            loop {
                sleep(interval).await;
                if let Some(proof) = self.find_proof_if_any().await {
                    return proof;
                }
            }
        };
        tokio::select! {
            biased;
            result = (self.send)() => result,
            proof = poll => Ok(proof),
        }
    }

    async fn find_proof_if_any(&self) -> Option<T> {
        if self.leaves_proof {
            (self.find_proof)(false).await
        } else {
            None
        }
    }
}
