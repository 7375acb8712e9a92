//! What a request may cost before it is worked on: its body, and its slot among the requests in flight.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::principals::Identity;
use icefront_runtime::config;
use icefront_runtime::config::Limits;
use icefront_runtime::telemetry::{METRICS, Wait};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::fairness::{Occupancy, Seat};

/// The other end of a connection.
pub struct Peer {
    pub address: IpAddr,
    /// Its requests that are being worked on. One that is still arriving does not count.
    pub working: AtomicUsize,
    /// Its large answers that are not yet sent, and how many bytes of such answers it has taken.
    pub unsent: AtomicUsize,
    pub taken: AtomicU64,
}

impl Peer {
    pub fn at(address: IpAddr) -> Self {
        Self {
            address,
            working: 0.into(),
            unsent: 0.into(),
            taken: 0.into(),
        }
    }
}

/// A body up to this size that arrives whole is bounded by the number of requests, and needs no share of a budget.
const SMALL_BODY: usize = 64 << 10;
/// Anyone may send a token request, so those get little room, and none of the others'.
const MAX_FORM: usize = 16 << 10;
const FORMS_IN_FLIGHT: usize = 4 << 20;

pub struct Admission {
    limits: Limits,
    bytes: Arc<Semaphore>,
    form_bytes: Arc<Semaphore>,
    occupancy: Occupancy,
    feed_readers: Occupancy,
}

/// A request's slot among those in flight.
pub struct Slot {
    peer: Arc<Peer>,
    _spare: Option<OwnedSemaphorePermit>,
    seat: Option<Seat>,
}

impl Slot {
    /// With `spare`, it is beyond the limit, in room that was taken from a reserve.
    pub fn new(peer: &Arc<Peer>, spare: Option<OwnedSemaphorePermit>) -> Self {
        peer.working.fetch_add(1, Ordering::Relaxed);
        METRICS.requests_in_flight.inc();
        Self {
            peer: peer.clone(),
            _spare: spare,
            seat: None,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.peer.working.fetch_sub(1, Ordering::Relaxed);
        METRICS.requests_in_flight.dec();
    }
}

/// A place among the readers of the feed. They mostly wait, and so have a limit of their own.
pub struct ReaderSlot(Option<Seat>);

impl Drop for ReaderSlot {
    fn drop(&mut self) {
        METRICS.feed_readers.dec();
    }
}

/// A body that gives its shares of the budgets back when the last copy of it goes.
#[derive(Default)]
struct Counted {
    bytes: Vec<u8>,
    shares: [Option<OwnedSemaphorePermit>; 2],
}

impl Counted {
    /// Takes `size` bytes from the first budget that has them.
    fn take(&mut self, size: usize, budgets: &[&Arc<Semaphore>]) -> Option<()> {
        let size = u32::try_from(size).ok()?;
        let take = |(budget, held): (&&Arc<Semaphore>, _)| {
            Some((Arc::clone(budget).try_acquire_many_owned(size).ok()?, held))
        };
        match budgets.iter().zip(&mut self.shares).find_map(take)? {
            (share, Some(held)) => held.merge(share),
            (share, held) => *held = Some(share),
        }
        Some(())
    }
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn busy(setting: &str) -> Error {
    ErrorKind::Overloaded.with(format!(
        "icefront is busy (limits.{setting}). Nothing was changed; try again"
    ))
}

impl Admission {
    pub fn new(limits: &Limits) -> Self {
        let semaphore =
            |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        Self {
            bytes: semaphore(config::bytes(limits.bytes_in_flight)),
            form_bytes: semaphore(FORMS_IN_FLIGHT),
            occupancy: Occupancy::default(),
            feed_readers: Occupancy::default(),
            limits: limits.clone(),
        }
    }

    /// Taken only once the body is in, so that a slow client holds none.
    pub fn slot(&self, peer: &Arc<Peer>, caller: Option<&Identity>) -> Result<Slot> {
        let mut slot = Slot::new(peer, None);
        let limit = self.limits.requests_in_flight;
        // The gauge is the count, so that a request touches one shared counter and not two.
        let count = usize::try_from(METRICS.requests_in_flight.get()).unwrap_or(0);
        let free = limit
            .checked_sub(count)
            .ok_or_else(|| busy("requests_in_flight"))?;
        if let Some(caller) = caller.filter(|_| count > limit / 4) {
            slot.seat = Some(
                self.occupancy
                    .take(caller, free)
                    .ok_or_else(|| busy("requests_in_flight"))?,
            );
        }
        Ok(slot)
    }

    pub fn reader_slot(&self, caller: &Identity) -> Result<ReaderSlot> {
        METRICS.feed_readers.inc();
        let mut slot = ReaderSlot(None);
        let count = usize::try_from(METRICS.feed_readers.get()).unwrap_or(0);
        slot.0 = self
            .limits
            .feed_readers
            .checked_sub(count)
            .and_then(|free| self.feed_readers.take(caller, free));
        if slot.0.is_some() {
            Ok(slot)
        } else {
            Err(busy("feed_readers"))
        }
    }

    pub async fn read_form(&self, body: Incoming) -> Result<Bytes> {
        let counted = self
            .read(
                body,
                MAX_FORM,
                "limit for a token request",
                &[&self.form_bytes],
            )
            .await?;
        Ok(Bytes::from_owner(counted))
    }

    /// With a `reserve`, a body is read even when the budget is spent. It then comes with the refusal that is due.
    pub async fn read_body(
        &self,
        body: Incoming,
        reserve: Option<&Arc<Semaphore>>,
    ) -> Result<(Bytes, Option<Error>)> {
        let budgets = &std::iter::once(&self.bytes)
            .chain(reserve)
            .collect::<Vec<_>>();
        let counted = self
            .read(
                body,
                config::bytes(self.limits.request_body),
                "limits.request_body",
                budgets,
            )
            .await?;
        let shed = counted.shares[1].is_some().then(|| busy("bytes_in_flight"));
        Ok((Bytes::from_owner(counted), shed))
    }

    /// `limit` names `max` in the refusal.
    async fn read(
        &self,
        mut body: Incoming,
        max: usize,
        limit: &str,
        budgets: &[&Arc<Semaphore>],
    ) -> Result<Counted> {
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
            let mut counted = Counted::default();
            while let Some(frame) = body.frame().await {
                let frame =
                    frame.map_err(|_| Error::bad_request("The request body was cut off"))?;
                let Ok(chunk) = frame.into_data() else {
                    continue;
                };
                let total = counted.bytes.len() + chunk.len();
                if total > max {
                    return Err(too_large());
                }
                if total > SMALL_BODY || !body.is_end_stream() {
                    counted
                        .take(chunk.len(), budgets)
                        .ok_or_else(|| busy("bytes_in_flight"))?;
                }
                counted.bytes.extend_from_slice(&chunk);
            }
            Ok(counted)
        };
        let late = |_| {
            ErrorKind::RequestTimeout
                .with("The request body did not arrive within icefront's limits.body_timeout")
        };
        tokio::time::timeout(self.limits.body_timeout, reading)
            .await
            .map_err(late)?
    }
}
