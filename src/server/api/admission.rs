//! Admission control: limits the bytes of request bodies, and the number of requests in flight.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::principals::Identity;
use icefront_runtime::config;
use icefront_runtime::config::Limits;
use icefront_runtime::telemetry::{METRICS, Wait};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::fair_share::{FairShare, FairShareGuard};
use crate::server::peer::Peer;

/// A body up to this size that arrives in one piece is not charged to a budget. The limit on the
/// number of requests bounds its memory.
const SMALL_BODY: usize = 64 << 10;
/// The largest token or sign-in request. Anyone may send one, so they have a small budget of their
/// own.
const MAX_FORM_BYTES: usize = 16 << 10;
const FORM_BYTES_IN_FLIGHT: usize = 4 << 20;

/// The budgets and counts behind `limits`.
pub struct Admission {
    limits: Limits,
    body_budget: Arc<Semaphore>,
    form_budget: Arc<Semaphore>,
    request_shares: FairShare,
    feed_reader_shares: FairShare,
}

/// A request's slot among those in flight.
pub struct Slot {
    peer: Arc<Peer>,
    _reserved: Option<OwnedSemaphorePermit>,
    share: Option<FairShareGuard>,
}

impl Slot {
    /// Counts a request without checking the limit. `reserved` is the permit of a commit that goes
    /// beyond the limit as a possible resend.
    pub fn new(peer: &Arc<Peer>, reserved: Option<OwnedSemaphorePermit>) -> Self {
        peer.active_requests.fetch_add(1, Ordering::Relaxed);
        METRICS.requests_in_flight.inc();
        Self {
            peer: peer.clone(),
            _reserved: reserved,
            share: None,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.peer.active_requests.fetch_sub(1, Ordering::Relaxed);
        METRICS.requests_in_flight.dec();
    }
}

/// A slot among the change feed's readers. They mostly wait, so they have a limit of their own.
pub struct FeedReaderSlot {
    share: Option<FairShareGuard>,
}

impl Drop for FeedReaderSlot {
    fn drop(&mut self) {
        METRICS.feed_readers.dec();
    }
}

/// A request body that returns its bytes to the budgets when its last copy is dropped.
#[derive(Default)]
struct BudgetedBody {
    bytes: Vec<u8>,
    /// What it holds of the ordinary budget, and of the reserve.
    permits: [Option<OwnedSemaphorePermit>; 2],
}

impl BudgetedBody {
    /// Takes `size` bytes from the first budget that has them. Returns whether one had.
    fn try_charge(&mut self, size: usize, budgets: &[&Arc<Semaphore>]) -> bool {
        let Ok(size) = u32::try_from(size) else {
            return false;
        };
        for (budget, held) in budgets.iter().zip(&mut self.permits) {
            let Ok(permit) = Arc::clone(budget).try_acquire_many_owned(size) else {
                continue;
            };
            match held {
                Some(held) => held.merge(permit),
                None => *held = Some(permit),
            }
            return true;
        }
        false
    }
}

impl AsRef<[u8]> for BudgetedBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn overloaded(setting: &str) -> Error {
    ErrorKind::Overloaded.with(format!(
        "icefront is busy (limits.{setting}). Nothing was changed; try again"
    ))
}

impl Admission {
    pub fn new(limits: &Limits) -> Self {
        let semaphore =
            |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        Self {
            body_budget: semaphore(config::bytes(limits.bytes_in_flight)),
            form_budget: semaphore(FORM_BYTES_IN_FLIGHT),
            request_shares: FairShare::default(),
            feed_reader_shares: FairShare::default(),
            limits: limits.clone(),
        }
    }

    /// Takes a slot among the requests in flight. Call it only once the body has arrived, so that a
    /// slow client holds none.
    pub fn slot(&self, peer: &Arc<Peer>, caller: Option<&Identity>) -> Result<Slot> {
        let mut slot = Slot::new(peer, None);
        let limit = self.limits.requests_in_flight;
        // The gauge is the count, so that a request touches one shared counter and not two.
        let count = usize::try_from(METRICS.requests_in_flight.get()).unwrap_or(0);
        let free = limit
            .checked_sub(count)
            .ok_or_else(|| overloaded("requests_in_flight"))?;

        // Callers are counted one by one only under load, since that takes a lock.
        if let Some(caller) = caller
            && count > limit / 4
        {
            let share = self.request_shares.try_acquire(caller, free);
            slot.share = Some(share.ok_or_else(|| overloaded("requests_in_flight"))?);
        }
        Ok(slot)
    }

    pub fn feed_reader_slot(&self, caller: &Identity) -> Result<FeedReaderSlot> {
        METRICS.feed_readers.inc();
        // Made at once, so that a refusal lowers the gauge again.
        let mut slot = FeedReaderSlot { share: None };
        let count = usize::try_from(METRICS.feed_readers.get()).unwrap_or(0);
        let free = self.limits.feed_readers.checked_sub(count);
        slot.share = free.and_then(|free| self.feed_reader_shares.try_acquire(caller, free));
        if slot.share.is_none() {
            return Err(overloaded("feed_readers"));
        }
        Ok(slot)
    }

    /// Reads the body of a token or sign-in request.
    pub async fn read_form(&self, body: Incoming) -> Result<Bytes> {
        let received = self
            .read(
                body,
                MAX_FORM_BYTES,
                "limit for a token request",
                &[&self.form_budget],
            )
            .await?;
        Ok(Bytes::from_owner(received))
    }

    /// Reads the body of an authenticated request.
    ///
    /// With a `reserve`, the body is read even when the budget is spent. It is then returned with
    /// the refusal to give unless the request is a resend.
    pub async fn read_body(
        &self,
        body: Incoming,
        reserve: Option<&Arc<Semaphore>>,
    ) -> Result<(Bytes, Option<Error>)> {
        let budgets: &[&Arc<Semaphore>] = match reserve {
            Some(reserve) => &[&self.body_budget, reserve],
            None => &[&self.body_budget],
        };
        let max = config::bytes(self.limits.request_body);
        let received = self.read(body, max, "limits.request_body", budgets).await?;

        let used_reserve = received.permits[1].is_some();
        let over_budget = used_reserve.then(|| overloaded("bytes_in_flight"));
        Ok((Bytes::from_owner(received), over_budget))
    }

    /// Reads at most `max` bytes within `limits.body_timeout`. `limit` names `max` in the refusal.
    async fn read(
        &self,
        mut body: Incoming,
        max: usize,
        limit: &str,
        budgets: &[&Arc<Semaphore>],
    ) -> Result<BudgetedBody> {
        let too_large = || {
            ErrorKind::TooLarge.with(format!(
                "The request body is over {max} bytes, icefront's {limit}"
            ))
        };
        if body.size_hint().lower() > max as u64 {
            return Err(too_large());
        }

        let _waiting = Wait::Client.begin();
        // Bytes count as they arrive: a length that is only announced reserves nothing.
        let reading = async {
            let mut received = BudgetedBody::default();
            while let Some(frame) = body.frame().await {
                let frame =
                    frame.map_err(|_| Error::bad_request("The request body was cut off"))?;
                let Ok(chunk) = frame.into_data() else {
                    continue;
                };
                let total = received.bytes.len() + chunk.len();
                if total > max {
                    return Err(too_large());
                }
                let needs_budget = total > SMALL_BODY || !body.is_end_stream();
                if needs_budget && !received.try_charge(chunk.len(), budgets) {
                    return Err(overloaded("bytes_in_flight"));
                }
                received.bytes.extend_from_slice(&chunk);
            }
            Ok(received)
        };
        let timed_out = |_| {
            ErrorKind::RequestTimeout
                .with("The request body did not arrive within icefront's limits.body_timeout")
        };
        tokio::time::timeout(self.limits.body_timeout, reading)
            .await
            .map_err(timed_out)?
    }
}
