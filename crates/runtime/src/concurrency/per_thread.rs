//! A value for each thread, for state that every load touches. If cores shared it, they would spend
//! their time passing its cache line back and forth.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};

const SLOTS: usize = 128;

thread_local! {
    static SLOT: usize = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        THREADS.fetch_add(1, Ordering::Relaxed) % SLOTS
    };
}

/// A value for each thread. With very many threads, some share one, so each has a lock.
pub struct PerThread<T>(Box<[Slot<T>]>);

/// One thread's value, aligned so that no two share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Slot<T>(Mutex<T>);

impl<T: Default> Default for PerThread<T> {
    fn default() -> Self {
        Self((0..SLOTS).map(|_| Slot::default()).collect())
    }
}

impl<T> PerThread<T> {
    /// Locks the current thread's value.
    pub fn lock_local(&self) -> MutexGuard<'_, T> {
        let slot = &self.0[SLOT.with(|index| *index)];
        slot.0.lock()
    }

    /// Locks each thread's value in turn.
    pub fn all(&self) -> impl Iterator<Item = MutexGuard<'_, T>> {
        self.0.iter().map(|slot| slot.0.lock())
    }
}
