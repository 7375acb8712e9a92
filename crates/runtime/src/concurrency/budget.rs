//! Memory for answers on their way in from the upstream, and on their way out to clients.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tokio::sync::{Mutex, MutexGuard, Notify};

/// Whoever is about to make something large waits for room first. What exists already is only counted.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    freed: Notify,
    /// Held by the first of those who wait, so that small ones cannot starve a large one.
    line: Mutex<()>,
    overdraft: Mutex<()>,
}

/// Bytes that count until this is dropped.
pub struct Charge {
    budget: Arc<Budget>,
    size: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        let (line, overdraft) = Default::default();
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
            freed: Notify::new(),
            line,
            overdraft,
        })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn used(&self) -> usize {
        self.used.load(SeqCst)
    }

    /// A little over the limit is no cause for alarm: most of what goes to clients is in the cache anyway.
    fn is_overdrawn(&self) -> bool {
        self.used() / 2 > self.limit
    }

    /// Whether it is overdrawn, or someone waits for room.
    pub fn is_short(&self) -> bool {
        self.is_overdrawn() || self.line.try_lock().is_err()
    }

    /// Counts bytes whether or not there is room.
    pub fn charge(self: &Arc<Self>, size: usize) -> Charge {
        self.used.fetch_add(size, SeqCst);
        Charge {
            budget: self.clone(),
            size,
        }
    }

    /// Waits for room, first come first served. What is larger than the whole budget gets it when no one else has any.
    pub async fn reserve(self: &Arc<Self>, size: usize) -> Charge {
        let _first = self.line.lock().await;
        loop {
            let freed = self.freed.notified();
            if self.used() <= self.limit.saturating_sub(size) {
                return self.charge(size);
            }
            freed.await;
        }
    }

    /// For what is of unknown size, and mostly small. It waits only if the budget is overdrawn.
    pub async fn room(self: &Arc<Self>) {
        if self.is_overdrawn() {
            self.reserve(0).await;
        }
    }

    /// The right to outgrow a reservation, which one holds at a time. To wait for more room instead could be to wait for
    /// others who do the same.
    pub async fn overdraft(&self) -> MutexGuard<'_, ()> {
        self.overdraft.lock().await
    }
}

impl Charge {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn resize(&mut self, size: usize) {
        let was = std::mem::replace(&mut self.size, size);
        if size >= was {
            self.budget.used.fetch_add(size - was, SeqCst);
        } else {
            self.budget.used.fetch_sub(was - size, SeqCst);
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

    #[tokio::test]
    async fn one_that_is_larger_than_the_budget_waits_to_be_alone_and_is_not_overtaken() {
        let budget = Budget::new(10);
        let first = budget.reserve(6).await;
        let mut large = Box::pin(budget.reserve(15));
        assert!((&mut large).now_or_never().is_none() && budget.is_short());
        assert!(budget.reserve(1).now_or_never().is_none());
        drop(first);
        let large = large.await;
        assert_eq!(budget.used(), 15);
        drop(large);
        assert!(budget.used() == 0 && !budget.is_short());
    }
}
