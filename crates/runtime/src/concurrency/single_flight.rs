//! Single flight: one fetch for all callers that want the same thing at the same time.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::telemetry::SharedWork;

/// How long a running fetch can hold up the next one. It may be stuck where the next would not be.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// Shares fetches among concurrent callers with the same key.
///
/// A caller never gets the result of a fetch that began before it arrived, since that could be
/// older than what it already knows. So while one fetch runs, all who arrive share the next.
pub struct SingleFlight<K, T> {
    /// One shard for each value of a hash's lowest byte.
    shards: Box<[Shard<K, T>]>,
    hasher: RandomState,
}

type Shard<K, T> = Mutex<HashMap<K, KeyState<T>>>;

/// The state of a key that has callers.
struct KeyState<T> {
    /// Held while a fetch runs.
    running: Arc<tokio::sync::Mutex<()>>,
    /// Where the result of the next fetch will go, if a caller waits for one that has not begun.
    next: Option<Arc<OnceCell<T>>>,
    callers: usize,
    /// Times the fetches for all who wait for them.
    work: SharedWork,
}

/// Counts as one of a key's callers until it is dropped. The last one removes the key.
struct CallerGuard<'a, K: Hash + Eq, T> {
    shard: &'a Shard<K, T>,
    key: &'a K,
}

impl<K: Hash + Eq, T> Drop for CallerGuard<'_, K, T> {
    fn drop(&mut self) {
        let mut states = self.shard.lock();
        match states.get_mut(self.key) {
            Some(state) if state.callers > 1 => state.callers -= 1,
            _ => drop(states.remove(self.key)),
        }
    }
}

impl<K, T> Default for SingleFlight<K, T> {
    fn default() -> Self {
        Self {
            shards: (0..=u8::MAX).map(|_| Mutex::default()).collect(),
            hasher: RandomState::default(),
        }
    }
}

impl<K: Hash + Eq + Clone, T: Clone> SingleFlight<K, T> {
    /// Returns the result of `fetch`, or of another caller's with the same key. If the caller that
    /// fetches is cancelled, another one takes over.
    pub async fn share<Fut: Future<Output = T>>(&self, key: &K, fetch: impl FnOnce() -> Fut) -> T {
        let lowest_byte = self.hasher.hash_one(key).to_le_bytes()[0];
        let shard = &self.shards[usize::from(lowest_byte)];
        let running;
        let result;
        let work;
        {
            let mut states = shard.lock();
            let state = states.entry(key.clone()).or_insert_with(|| KeyState {
                running: Arc::default(),
                next: None,
                callers: 0,
                work: SharedWork::default(),
            });
            state.callers += 1;
            running = state.running.clone();
            result = state.next.get_or_insert_default().clone();
            work = state.work.clone();
        }
        let _caller = CallerGuard { shard, key };
        let _following = work.follow(None);

        let fetch_for_all = async || {
            let _running = match running.try_lock() {
                Ok(guard) => Some(guard),
                Err(_) => Box::pin(timeout(MAX_WAIT, running.lock())).await.ok(),
            };
            // The fetch begins now, so later callers must wait for another.
            if let Some(state) = shard.lock().get_mut(key) {
                state.next.take_if(|next| Arc::ptr_eq(next, &result));
            }
            work.run(fetch).await
        };
        result.get_or_init(fetch_for_all).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Instant;

    use http::HeaderValue;

    use super::*;
    use crate::telemetry::{Trace, Wait};

    #[tokio::test]
    async fn a_caller_has_waited_for_whomever_the_fetches_waited_for() {
        let flights = SingleFlight::default();
        let pause = Duration::from_millis(20);
        let traces =
            [(); 3].map(|()| Trace::new(HeaderValue::from_static("id"), None, Instant::now()));
        // The first fetch waits for the store, and the one that the other two share for the Index.
        let waits = [Wait::Store, Wait::Index, Wait::Upstream];
        let calls = traces.iter().zip(waits).map(|(trace, wait)| {
            let call = flights.share(&(), move || wait.sleep(pause));
            trace.clone().over(call)
        });
        futures_util::future::join_all(calls).await;

        let has_waited =
            |trace: &Arc<Trace>| waits.map(|wait| !trace.timing().waited(wait).is_zero());
        assert_eq!(
            traces.each_ref().map(has_waited),
            [
                [true, false, false],
                [true, true, false],
                [true, true, false]
            ]
        );
    }

    #[tokio::test]
    async fn callers_that_arrive_during_a_fetch_share_the_next() {
        let flights = SingleFlight::default();
        let fetches = AtomicUsize::new(0);
        let fetch = async || {
            let number = fetches.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            number
        };
        let all = ["a", "a", "a", "b"]
            .iter()
            .map(|key| flights.share(key, fetch));
        assert_eq!(futures_util::future::join_all(all).await, [0, 2, 2, 1]);
        assert!(flights.shards.iter().all(|shard| shard.lock().is_empty()));
    }
}
