//! Charges response bodies to the memory budget until their clients have read them. A buffer that
//! several responses share is charged once.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use hyper::body::{Frame, SizeHint};
use icefront_core::error::Error;
use icefront_runtime::concurrency::{Budget, Charge};
use parking_lot::Mutex;

use super::peer::Peer;
use crate::http::response::{Body, Pages};

/// A smaller response is not charged. It goes into the socket's buffer at once, and so takes no
/// more memory than its connection does.
const MIN_CHARGED_SIZE: usize = 16 << 10;

/// Turns response bodies into [`Outgoing`] ones, which are charged to the budget.
pub struct Outbox {
    budget: Arc<Budget>,
    /// The charge for each buffer, by the buffer's address.
    charges: Mutex<HashMap<usize, Weak<Charge>>>,
}

impl Outbox {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self {
            budget,
            charges: Mutex::default(),
        }
    }

    /// Charges a large buffer to the budget, or shares the charge that it has. The result must not
    /// outlive `buffer`, whose address may be used again.
    pub fn charge(&self, buffer: &Bytes) -> Option<Arc<Charge>> {
        if buffer.len() < MIN_CHARGED_SIZE {
            return None;
        }
        let mut charges = self.charges.lock();
        if charges.len() == charges.capacity() {
            charges.retain(|_, charge| charge.strong_count() > 0);
        }
        let existing = charges.entry(buffer.as_ptr().addr()).or_default();
        let charge = existing
            .upgrade()
            .unwrap_or_else(|| Arc::new(self.budget.charge(buffer.len())));
        *existing = Arc::downgrade(&charge);
        Some(charge)
    }

    pub fn send(&self, body: Body, peer: &Arc<Peer>) -> Outgoing {
        let unsent = self
            .charge(&body.head)
            .map(|charge| UnsentGuard::new(charge, peer));
        let first = Chunk {
            unsent,
            bytes: body.head.chain(body.tail),
        };
        let rest = body.pages.map(|pages| StreamedPages {
            pages,
            budget: self.budget.clone(),
            peer: peer.clone(),
        });
        Outgoing {
            first: Some(first).filter(Buf::has_remaining),
            rest,
        }
    }
}

/// Tells the sweep of connections that this one holds memory, and how fast it frees it.
struct UnsentGuard {
    _charge: Arc<Charge>,
    peer: Arc<Peer>,
}

impl UnsentGuard {
    fn new(charge: Arc<Charge>, peer: &Arc<Peer>) -> Self {
        peer.unsent_responses.fetch_add(1, Ordering::Relaxed);
        Self {
            _charge: charge,
            peer: peer.clone(),
        }
    }
}

impl Drop for UnsentGuard {
    fn drop(&mut self) {
        self.peer.unsent_responses.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A piece of a body. It counts its bytes as hyper writes them.
pub struct Chunk {
    unsent: Option<UnsentGuard>,
    bytes: Chain<Bytes, Bytes>,
}

impl Buf for Chunk {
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
            unsent
                .peer
                .bytes_sent
                .fetch_add(count as u64, Ordering::Relaxed);
        }
    }
}

/// A response body as hyper sends it.
pub struct Outgoing {
    first: Option<Chunk>,
    rest: Option<StreamedPages>,
}

/// The part of a body that is made as the client reads.
struct StreamedPages {
    pages: Pages,
    budget: Arc<Budget>,
    peer: Arc<Peer>,
}

/// A page that fails ends the connection in mid-answer, so that no client takes a part for the
/// whole.
impl hyper::body::Body for Outgoing {
    type Data = Chunk;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Chunk>, Error>>> {
        if let Some(first) = self.first.take() {
            return Poll::Ready(Some(Ok(Frame::data(first))));
        }
        let Some(StreamedPages {
            pages,
            budget,
            peer,
        }) = &mut self.rest
        else {
            return Poll::Ready(None);
        };
        let into_chunk = |page: Bytes| Chunk {
            unsent: Some(UnsentGuard::new(budget.charge(page.len()).into(), peer)),
            bytes: page.chain(Bytes::new()),
        };
        let next = ready!(pages.poll_next_unpin(context));
        Poll::Ready(next.map(|page| page.map(into_chunk).map(Frame::data)))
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
