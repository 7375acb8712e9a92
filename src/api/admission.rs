//! What a request may cost before it is worked on: its body, and its place among the requests in flight.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::{self, Limits};
use crate::model::{Error, ErrorKind, Result};
use crate::telemetry::{METRICS, Wait};

/// The other end of a connection.
pub struct Peer {
    pub address: IpAddr,
    /// Its requests that are being worked on. One that is still arriving does not count.
    pub working: AtomicUsize,
}

pub struct Admission {
    limits: Limits,
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// A request's place among those in flight.
pub struct Place {
    peer: Arc<Peer>,
    _permit: OwnedSemaphorePermit,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.peer.working.fetch_sub(1, Ordering::Relaxed);
        METRICS.requests_in_flight.dec();
    }
}

/// A body that gives its share of the budget back when the last copy of it goes.
struct Counted {
    bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn busy(setting: &str) -> Error {
    ErrorKind::Overloaded.with(format!("icefront is busy (limits.{setting}). Nothing was changed; try again"))
}

impl Admission {
    pub fn new(limits: &Limits) -> Self {
        let semaphore = |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        let bytes = semaphore(config::bytes(limits.bytes_in_flight));
        Self { requests: semaphore(limits.requests_in_flight), bytes, limits: limits.clone() }
    }

    /// Taken only once the body is in, so that a slow client holds none.
    pub fn place(&self, peer: &Arc<Peer>) -> Result<Place> {
        let permit = self.requests.clone().try_acquire_owned().map_err(|_| busy("requests_in_flight"))?;
        peer.working.fetch_add(1, Ordering::Relaxed);
        METRICS.requests_in_flight.inc();
        Ok(Place { peer: peer.clone(), _permit: permit })
    }

    /// Reads a body of up to `max` bytes. `limit` names that bound for the refusal.
    pub async fn read(&self, mut body: Incoming, max: usize, limit: &str) -> Result<Bytes> {
        let too_large =
            || ErrorKind::TooLarge.with(format!("The request body is over {max} bytes, icefront's {limit}"));
        if body.size_hint().lower() > max as u64 {
            return Err(too_large());
        }
        let _waiting = Wait::Client.begin();
        // Bytes count as they arrive: a length that is only announced reserves nothing.
        let mut counted = Counted { bytes: Vec::new(), share: None };
        let reading = async {
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|_| Error::bad_request("The request body was cut off"))?;
                let Ok(chunk) = frame.into_data() else { continue };
                if counted.bytes.len() + chunk.len() > max {
                    return Err(too_large());
                }
                let size = u32::try_from(chunk.len()).map_err(|_| too_large())?;
                let share =
                    self.bytes.clone().try_acquire_many_owned(size).map_err(|_| busy("bytes_in_flight"))?;
                match &mut counted.share {
                    Some(held) => held.merge(share),
                    None => counted.share = Some(share),
                }
                counted.bytes.extend_from_slice(&chunk);
            }
            Ok(())
        };
        let late = |_| {
            ErrorKind::RequestTimeout
                .with("The request body did not arrive within icefront's limits.body_timeout")
        };
        tokio::time::timeout(self.limits.body_timeout, reading).await.map_err(late)??;
        Ok(Bytes::from_owner(counted))
    }
}
