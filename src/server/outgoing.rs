//! Answers that wait for their clients. They count against the budget until they are sent, each copy once.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::task::{Context, Poll, ready};

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use hyper::body::{Frame, SizeHint};
use icefront_core::error::Error;
use icefront_runtime::concurrency::{Budget, Charge};

use crate::http::response::{Body, Pages};
use crate::server::api::Peer;

/// A smaller answer goes into the socket's buffer at once, and takes no more than its connection does.
const COUNTED_FROM: usize = 16 << 10;

pub struct Outbox {
    budget: Arc<Budget>,
    /// By the address of the copy.
    charges: Mutex<HashMap<usize, Weak<Charge>>>,
}

impl Outbox {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self {
            budget,
            charges: Mutex::default(),
        }
    }

    /// The result must not outlive `copy`.
    pub fn count(&self, copy: &Bytes) -> Option<Arc<Charge>> {
        if copy.len() < COUNTED_FROM {
            return None;
        }
        let mut charges = self.charges.lock().unwrap_or_else(PoisonError::into_inner);
        if charges.len() == charges.capacity() {
            charges.retain(|_, charge| charge.strong_count() > 0);
        }
        let known = charges.entry(copy.as_ptr().addr()).or_default();
        let charge = known
            .upgrade()
            .unwrap_or_else(|| Arc::new(self.budget.charge(copy.len())));
        *known = Arc::downgrade(&charge);
        Some(charge)
    }

    pub fn send(&self, body: Body, to: &Arc<Peer>) -> Outgoing {
        let unsent = self.count(&body.head).map(|charge| Unsent::new(charge, to));
        Outgoing {
            first: Some(Part {
                unsent,
                bytes: body.head.chain(body.tail),
            })
            .filter(Buf::has_remaining),
            rest: body
                .pages
                .map(|pages| (pages, self.budget.clone(), to.clone())),
        }
    }
}

/// Tells the sweep of connections that this one holds memory, and how fast it frees it.
struct Unsent {
    _charge: Arc<Charge>,
    peer: Arc<Peer>,
}

impl Unsent {
    fn new(charge: Arc<Charge>, peer: &Arc<Peer>) -> Self {
        peer.unsent.fetch_add(1, Ordering::Relaxed);
        Self {
            _charge: charge,
            peer: peer.clone(),
        }
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.peer.unsent.fetch_sub(1, Ordering::Relaxed);
    }
}

pub struct Part {
    unsent: Option<Unsent>,
    bytes: Chain<Bytes, Bytes>,
}

impl Buf for Part {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn chunks_vectored<'a>(&'a self, slices: &mut [std::io::IoSlice<'a>]) -> usize {
        self.bytes.chunks_vectored(slices)
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        if let Some(unsent) = &self.unsent {
            unsent.peer.taken.fetch_add(count as u64, Ordering::Relaxed);
        }
    }
}

pub struct Outgoing {
    first: Option<Part>,
    rest: Option<(Pages, Arc<Budget>, Arc<Peer>)>,
}

/// A page that fails ends the connection in mid-answer, so that no client takes a part for the whole.
impl hyper::body::Body for Outgoing {
    type Data = Part;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Part>, Error>>> {
        if let Some(first) = self.first.take() {
            return Poll::Ready(Some(Ok(Frame::data(first))));
        }
        let Some((pages, budget, peer)) = &mut self.rest else {
            return Poll::Ready(None);
        };
        let part = |page: Bytes| Part {
            unsent: Some(Unsent::new(budget.charge(page.len()).into(), peer)),
            bytes: page.chain(Bytes::new()),
        };
        Poll::Ready(
            ready!(pages.poll_next_unpin(context)).map(|page| page.map(part).map(Frame::data)),
        )
    }

    fn is_end_stream(&self) -> bool {
        self.first.is_none() && self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.rest {
            Some(_) => SizeHint::new(),
            None => SizeHint::with_exact(self.first.as_ref().map_or(0, Buf::remaining) as u64),
        }
    }
}
