//! Slows a caller whose requests are refused too often, since each refusal costs a read of the
//! Index and an access event.
//!
//! Each refusal adds to its caller's debt, which is measured in time and so runs down by itself.
//! While no caller is being slowed, a request that succeeds takes no lock.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::principals::Identity;
use parking_lot::Mutex;

use crate::http::response;

/// How much debt a caller may have before its requests wait.
const BURST: Duration = Duration::from_secs(2);
/// A request that would wait longer than this is answered 429, after [`REJECTION_DELAY`].
const MAX_WAIT: Duration = Duration::from_secs(5);
const REJECTION_DELAY: Duration = Duration::from_secs(1);
/// A refusal counts once more for each time that this many bytes of its body were read.
const BYTES_PER_REFUSAL: usize = 64 << 10;

/// Enforces `limits.refusals_per_second` for each caller.
pub struct RefusalThrottle {
    refusal_cost: Duration,
    started: Instant,
    /// When each caller's debt ends, counted from `started`.
    debt_ends: Mutex<HashMap<Box<[u8]>, Duration>>,
    /// The time after which no caller has to wait, in microseconds from `started`.
    throttled_until: AtomicU64,
}

/// Whether a request was charged for a refusal before it ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prepayment {
    None,
    OneRefusal,
}

impl RefusalThrottle {
    pub fn new(refusals_per_second: u32) -> Self {
        Self {
            refusal_cost: Duration::from_secs(1) / refusals_per_second,
            started: Instant::now(),
            debt_ends: Mutex::default(),
            throttled_until: AtomicU64::new(0),
        }
    }

    /// Waits until the caller may make a request. One that waits is charged in advance, so that
    /// concurrent requests queue up behind it.
    pub async fn wait(&self, caller: &Identity) -> Result<Prepayment> {
        let until = self.throttled_until.load(Ordering::Relaxed);
        if until == 0 || Duration::from_micros(until) <= self.started.elapsed() {
            return Ok(Prepayment::None);
        }

        let wait = {
            let mut debt_ends = self.debt_ends.lock();
            let Some(debt_end) = debt_ends.get_mut(caller.key()) else {
                return Ok(Prepayment::None);
            };
            let wait = debt_end.saturating_sub(self.started.elapsed() + BURST);
            if wait.is_zero() {
                return Ok(Prepayment::None);
            }
            if wait <= MAX_WAIT {
                self.charge(debt_end, self.refusal_cost);
            }
            wait
        };

        if wait > MAX_WAIT {
            Box::pin(tokio::time::sleep(REJECTION_DELAY)).await;
            return Err(ErrorKind::Overloaded.with(
                "Too many of this caller's requests were refused (icefront's limits.refusals_per_second). \
                 Nothing was changed; try again",
            ));
        }
        Box::pin(tokio::time::sleep(wait)).await;
        Ok(Prepayment::OneRefusal)
    }

    /// Refunds a finished request's prepayment, and charges its caller if it was refused.
    pub fn settle(
        &self,
        caller: &Identity,
        prepayment: Prepayment,
        failure: Option<&Error>,
        body_bytes: usize,
    ) {
        let is_refusal = failure.is_some_and(is_callers_fault);
        if !is_refusal && prepayment == Prepayment::None {
            return;
        }

        let now = self.started.elapsed();
        let mut debt_ends = self.debt_ends.lock();
        // Forget the debts that have ended before the map grows.
        if debt_ends.len() == debt_ends.capacity() {
            debt_ends.retain(|_, debt_end| *debt_end > now);
        }

        let refund = match prepayment {
            Prepayment::None => Duration::ZERO,
            Prepayment::OneRefusal => self.refusal_cost,
        };
        let debt_end = debt_ends.entry(caller.key().into()).or_default();
        *debt_end = debt_end.saturating_sub(refund).max(now);
        if is_refusal {
            let refusals = u32::try_from(1 + body_bytes / BYTES_PER_REFUSAL).unwrap_or(u32::MAX);
            self.charge(debt_end, self.refusal_cost * refusals);
        }
    }

    fn charge(&self, debt_end: &mut Duration, cost: Duration) {
        *debt_end += cost;
        if *debt_end > self.started.elapsed() + BURST {
            let until = debt_end.saturating_sub(BURST).as_micros();
            self.throttled_until
                .fetch_max(until.try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
        }
    }
}

/// Whether an error counts as a refusal. Conflicts do not: they are normal among concurrent
/// writers.
fn is_callers_fault(error: &Error) -> bool {
    let (status, _) = response::classify(&error.kind);
    let is_conflict = matches!(
        error.kind,
        ErrorKind::Conflict | ErrorKind::Relayed { status: 409, .. }
    );
    status.is_client_error() && !is_conflict
}
