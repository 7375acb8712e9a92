//! A memory budget, such as that for answers on their way in from the upstream and out to clients.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tokio::sync::{Mutex, MutexGuard, Notify};

/// A limit on bytes in memory. Code that is about to allocate something large reserves room first.
/// What is allocated already is only charged, and never waits.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    freed: Notify,
    /// The queue for room. Its first member holds this lock, so that small reservations cannot
    /// starve a large one.
    waiters: Mutex<()>,
    overdraft: Mutex<()>,
}

/// Bytes that count against a budget until this is dropped.
pub struct Charge {
    budget: Arc<Budget>,
    size: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
            freed: Notify::new(),
            waiters: Mutex::default(),
            overdraft: Mutex::default(),
        })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn used(&self) -> usize {
        self.used.load(SeqCst)
    }

    /// Whether over twice the limit is in use. A little over the limit does no harm, since most of
    /// what goes to clients is in the cache anyway.
    fn is_overdrawn(&self) -> bool {
        self.used() / 2 > self.limit
    }

    /// Whether the budget is overdrawn, or a reservation is waiting.
    pub fn is_under_pressure(&self) -> bool {
        self.is_overdrawn() || self.waiters.try_lock().is_err()
    }

    /// Counts bytes whether or not there is room.
    pub fn charge(self: &Arc<Self>, size: usize) -> Charge {
        self.used.fetch_add(size, SeqCst);
        Charge {
            budget: self.clone(),
            size,
        }
    }

    /// Waits for room, first come first served. A size over the whole limit is granted once nothing
    /// else is charged.
    pub async fn reserve(self: &Arc<Self>, size: usize) -> Charge {
        let _first_in_queue = self.waiters.lock().await;
        loop {
            let freed = self.freed.notified();
            if self.used() <= self.limit.saturating_sub(size) {
                return self.charge(size);
            }
            freed.await;
        }
    }

    /// Waits while the budget is overdrawn. It is for allocations of unknown size that are mostly
    /// small.
    pub async fn wait_while_overdrawn(self: &Arc<Self>) {
        if self.is_overdrawn() {
            self.reserve(0).await;
        }
    }

    /// Waits for the right to outgrow a reservation, which only one holder has at a time. Waiting
    /// for more room instead could deadlock with others that do the same.
    pub async fn overdraft(&self) -> MutexGuard<'_, ()> {
        self.overdraft.lock().await
    }
}

impl Charge {
    pub fn size(&self) -> usize {
        self.size
    }

    /// Charges `more` bytes if the budget has room for them, and says whether it had.
    pub fn try_grow(&mut self, more: usize) -> bool {
        let Budget { used, limit, .. } = &*self.budget;
        let with_more = |used: usize| used.checked_add(more).filter(|sum| sum <= limit);
        let has_room = used.fetch_update(SeqCst, SeqCst, with_more).is_ok();
        if has_room {
            self.size += more;
        }
        has_room
    }

    /// Changes the number of bytes that are charged, whether or not there is room.
    pub fn resize(&mut self, size: usize) {
        let old_size = std::mem::replace(&mut self.size, size);
        if size >= old_size {
            self.budget.used.fetch_add(size - old_size, SeqCst);
        } else {
            self.budget.used.fetch_sub(old_size - size, SeqCst);
            self.budget.freed.notify_waiters();
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn charges_grow_only_while_their_budget_has_room() {
        let budget = Budget::new(10);
        let mut first = budget.charge(0);
        let mut second = budget.charge(0);
        assert!(first.try_grow(6) && !second.try_grow(5) && second.try_grow(4));
        drop(first);
        assert!(second.try_grow(6));
        assert_eq!((second.size(), budget.used()), (10, 10));
    }

    #[tokio::test]
    async fn one_that_is_larger_than_the_budget_waits_to_be_alone_and_is_not_overtaken() {
        let budget = Budget::new(10);
        let first = budget.reserve(6).await;
        let mut large = Box::pin(budget.reserve(15));
        assert!((&mut large).now_or_never().is_none() && budget.is_under_pressure());
        assert!(budget.reserve(1).now_or_never().is_none());
        drop(first);
        let large = large.await;
        assert_eq!(budget.used(), 15);
        drop(large);
        assert!(budget.used() == 0 && !budget.is_under_pressure());
    }
}
