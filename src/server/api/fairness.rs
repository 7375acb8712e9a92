//! Keeps one caller from taking what the others need. A caller that is doing no harm is never looked up.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::principals::Identity;

/// A caller may be this far ahead of its rate of refusals before it has to wait.
const BURST: Duration = Duration::from_secs(2);
/// A request that would wait longer is answered 429, after [`PAUSE`].
const MAX_WAIT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_secs(1);
/// A refusal counts once more for each so many bytes that were read for it.
const BYTES_PER_REFUSAL: usize = 64 << 10;

type Callers<T> = Mutex<HashMap<Box<[u8]>, T>>;

fn lock<T>(callers: &Callers<T>) -> MutexGuard<'_, HashMap<Box<[u8]>, T>> {
    callers.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Slows a caller whose requests are refused too often. Each costs a look at the Index and an access event.
pub struct Pace {
    /// What one refusal costs.
    step: Duration,
    started: Instant,
    /// When each caller will have paid for its refusals, counted from `started`.
    paid_at: Callers<Duration>,
    /// In microseconds from `started`. No one has to wait after this.
    calm_at: AtomicU64,
}

/// Whether a request has paid for a refusal in advance.
#[derive(Clone, Copy)]
pub struct Paid(bool);

impl Pace {
    pub fn new(refusals_per_second: u32) -> Self {
        let step = Duration::from_secs(1) / refusals_per_second;
        Self {
            step,
            started: Instant::now(),
            paid_at: Mutex::default(),
            calm_at: AtomicU64::new(0),
        }
    }

    pub async fn turn(&self, caller: &Identity) -> Result<Paid> {
        let calm_at = self.calm_at.load(Ordering::Relaxed);
        if calm_at == 0 || Duration::from_micros(calm_at) <= self.started.elapsed() {
            return Ok(Paid(false));
        }
        let wait = {
            let mut callers = lock(&self.paid_at);
            let Some(paid_at) = callers.get_mut(caller.key()) else {
                return Ok(Paid(false));
            };
            let wait = paid_at.saturating_sub(self.started.elapsed() + BURST);
            if wait.is_zero() {
                return Ok(Paid(false));
            } else if wait <= MAX_WAIT {
                self.charge(paid_at, self.step);
            }
            wait
        };
        Box::pin(tokio::time::sleep(if wait <= MAX_WAIT {
            wait
        } else {
            PAUSE
        }))
        .await;
        (wait <= MAX_WAIT).then_some(Paid(true)).ok_or_else(|| {
            ErrorKind::Overloaded.with(
                "Too many of this caller's requests were refused (icefront's limits.refusals_per_second). \
                 Nothing was changed; try again",
            )
        })
    }

    /// Charges a caller for a refusal, or gives back what it paid for a request that was none.
    pub fn settle(
        &self,
        caller: &Identity,
        Paid(paid): Paid,
        failure: Option<&Error>,
        body: usize,
    ) {
        let is_refusal = failure.is_some_and(is_callers_doing);
        if !is_refusal && !paid {
            return;
        }
        let now = self.started.elapsed();
        let mut callers = lock(&self.paid_at);
        if callers.len() == callers.capacity() {
            callers.retain(|_, paid_at| *paid_at > now);
        }
        let paid_at = callers.entry(caller.key().into()).or_default();
        *paid_at = paid_at.saturating_sub(self.step * u32::from(paid)).max(now);
        if is_refusal {
            self.charge(
                paid_at,
                self.step * u32::try_from(1 + body / BYTES_PER_REFUSAL).unwrap_or(u32::MAX),
            );
        }
    }

    fn charge(&self, paid_at: &mut Duration, cost: Duration) {
        *paid_at += cost;
        if *paid_at > self.started.elapsed() + BURST {
            let calm_at = paid_at.saturating_sub(BURST).as_micros();
            self.calm_at
                .fetch_max(calm_at.try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
        }
    }
}

/// A conflict is how writers take turns, and no fault of theirs.
fn is_callers_doing(error: &Error) -> bool {
    let status = super::response::classify(&error.kind).0;
    status.is_client_error()
        && !matches!(
            error.kind,
            ErrorKind::Conflict | ErrorKind::Relayed { status: 409, .. }
        )
}

/// Counts each caller's requests in flight, while there are many.
#[derive(Default)]
pub struct Occupancy(Arc<Callers<usize>>);

pub struct Seat {
    callers: Arc<Callers<usize>>,
    caller: Box<[u8]>,
}

impl Occupancy {
    /// `None` if the caller has more than are left for all the others.
    pub fn take(&self, caller: &Identity, free: usize) -> Option<Seat> {
        let mut callers = lock(&self.0);
        let held = callers.entry(caller.key().into()).or_default();
        (*held <= free).then(|| {
            *held += 1;
            Seat {
                callers: self.0.clone(),
                caller: caller.key().into(),
            }
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut callers = lock(&self.callers);
        match callers.get_mut(&self.caller) {
            Some(held @ 2..) => *held -= 1,
            _ => drop(callers.remove(&self.caller)),
        }
    }
}
