//! Keeps one caller from taking all the slots of a limit that callers share.

use std::collections::HashMap;
use std::sync::Arc;

use icefront_core::principals::Identity;
use parking_lot::Mutex;

type CountsByCaller = Arc<Mutex<HashMap<Box<[u8]>, usize>>>;

/// Counts each caller's requests in flight.
#[derive(Default)]
pub struct FairShare(CountsByCaller);

/// Counts one request against its caller until it is dropped.
pub struct FairShareGuard {
    counts: CountsByCaller,
    caller: Box<[u8]>,
}

impl FairShare {
    /// Counts a request, unless its caller already holds more slots than are free for the others.
    pub fn try_acquire(&self, caller: &Identity, free_slots: usize) -> Option<FairShareGuard> {
        let mut counts = self.0.lock();
        let held = counts.entry(caller.key().into()).or_default();
        if *held > free_slots {
            return None;
        }
        *held += 1;
        Some(FairShareGuard {
            counts: self.0.clone(),
            caller: caller.key().into(),
        })
    }
}

impl Drop for FairShareGuard {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        match counts.get_mut(&self.caller) {
            Some(held @ 2..) => *held -= 1,
            _ => drop(counts.remove(&self.caller)),
        }
    }
}
