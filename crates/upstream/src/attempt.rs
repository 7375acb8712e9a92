//! Sending a change upstream, and finding out what became of it when the answer does not say.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use icefront_core::error::Error;
use tokio::time::{Instant, sleep, timeout_at};

use crate::failure::Failure;

const MAX_RESENDS: usize = 3;

#[derive(Clone)]
pub enum Outcome<T> {
    Landed(T),
    /// It landed, but there is nothing to answer with.
    LandedUnseen,
    /// It did not land, and never will.
    Refused(Error),
    Unknown,
}

/// Endless pauses between retries. On average they double from 20 ms up to a second.
pub fn pauses() -> impl Iterator<Item = Duration> {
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
    /// Nothing is sent, and nothing waited for, after this.
    pub deadline: Instant,
    pub send: S,
    /// Whether sending it twice cannot make it land twice.
    pub repeatable: bool,
    /// Finds proof that it landed. Its argument says that the upstream is known to have accepted.
    pub look: L,
    /// Whether there is proof to find, without that.
    pub leaves_proof: bool,
}

impl<T, S, Sent, L, Looked> Attempt<S, L>
where
    S: Fn() -> Sent,
    Sent: Future<Output = Result<T, Failure>>,
    L: Fn(bool) -> Looked,
    Looked: Future<Output = Option<T>>,
{
    /// `turn` is given up early if there is nothing more to send, and only proof to wait for.
    pub async fn until_settled<TableLock>(self, turn: &mut Option<TableLock>) -> Outcome<T> {
        if Instant::now() >= self.deadline {
            return Outcome::Refused(Failure::never_sent("its deadline passed first").into());
        }
        let mut accepted = false;
        let outcome = timeout_at(self.deadline, self.send_then_look(turn, &mut accepted)).await;
        outcome.unwrap_or(if accepted {
            Outcome::LandedUnseen
        } else {
            Outcome::Unknown
        })
    }

    async fn send_then_look<TableLock>(
        &self,
        turn: &mut Option<TableLock>,
        accepted: &mut bool,
    ) -> Outcome<T> {
        let mut pauses = pauses();
        for attempt in 0..=if self.repeatable { MAX_RESENDS } else { 0 } {
            let failure = match self.send_and_watch().await {
                Ok(proof) => return Outcome::Landed(proof),
                // Once an attempt may have landed, the refusal of a later one proves nothing: the first may be its cause.
                Err(failure) if attempt == 0 && failure.is_sure() => {
                    return Outcome::Refused(failure.into());
                }
                Err(failure) => failure,
            };
            *accepted = failure.is_acceptance();
            if *accepted || failure.refused_with().is_some() {
                break;
            }
            if let Some(proof) = self.look_for_proof().await {
                return Outcome::Landed(proof);
            }
            sleep(pauses.next().unwrap_or_default()).await;
        }
        *turn = None;
        if !*accepted && !self.leaves_proof {
            return Outcome::Unknown;
        }
        loop {
            if let Some(proof) = (self.look)(*accepted).await {
                return Outcome::Landed(proof);
            }
            sleep(pauses.next().unwrap_or_default()).await;
        }
    }

    /// An answer that is slow to come may be stuck on its way back.
    async fn send_and_watch(&self) -> Result<T, Failure> {
        let patience = (self.deadline - Instant::now())
            .div_f64(10.0)
            .max(Duration::from_millis(50));
        let watch = async {
            loop {
                sleep(patience).await;
                if let Some(proof) = self.look_for_proof().await {
                    return proof;
                }
            }
        };
        tokio::select! {
            biased;
            sent = (self.send)() => sent,
            proof = watch => Ok(proof),
        }
    }

    async fn look_for_proof(&self) -> Option<T> {
        if self.leaves_proof {
            (self.look)(false).await
        } else {
            None
        }
    }
}
