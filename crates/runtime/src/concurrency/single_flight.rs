//! One question for all who want the same answer at the same time.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

/// How long a question that is under way holds up the next. It may be stuck where the next would not be.
const PATIENCE: Duration = Duration::from_secs(2);

/// No one takes the answer to a question that began before they came, since it could be older than what they already
/// know. So one question is under way for a key, and all who come meanwhile share the next.
pub struct SingleFlight<K, T> {
    shards: Box<[Shard<K, T>]>,
    hasher: RandomState,
}

type Shard<K, T> = Mutex<HashMap<K, Line<T>>>;

struct Line<T> {
    asking: Arc<tokio::sync::Mutex<()>>,
    /// The question that has not begun, if anyone waits for one.
    next: Option<Arc<OnceCell<T>>>,
    members: usize,
}

/// A place in a line. The last to leave takes the line away.
struct Member<'q, K: Hash + Eq, T>(&'q Shard<K, T>, &'q K);

impl<K: Hash + Eq, T> Drop for Member<'_, K, T> {
    fn drop(&mut self) {
        let mut lines = self.0.lock();
        match lines.get_mut(self.1) {
            Some(line) if line.members > 1 => line.members -= 1,
            _ => drop(lines.remove(self.1)),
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
    /// The answer to `ask`, or to another caller's with the same key. If that caller is cancelled, the next one asks.
    pub async fn share<Asked: Future<Output = T>>(
        &self,
        key: &K,
        ask: impl FnOnce() -> Asked,
    ) -> T {
        let shard = &self.shards[usize::from(self.hasher.hash_one(key).to_le_bytes()[0])];
        let (asking, question) = {
            let mut lines = shard.lock();
            let line = lines.entry(key.clone()).or_insert_with(|| Line {
                asking: Arc::default(),
                next: None,
                members: 0,
            });
            line.members += 1;
            (
                line.asking.clone(),
                line.next.get_or_insert_default().clone(),
            )
        };
        let _member = Member(shard, key);
        let begin = async || {
            let _turn = match asking.try_lock() {
                Ok(turn) => Some(turn),
                Err(_) => Box::pin(tokio::time::timeout(PATIENCE, asking.lock()))
                    .await
                    .ok(),
            };
            if let Some(line) = shard.lock().get_mut(key) {
                line.next.take_if(|next| Arc::ptr_eq(next, &question));
            }
            ask().await
        };
        question.get_or_init(begin).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[tokio::test]
    async fn those_who_come_during_a_question_share_the_next() {
        let questions = SingleFlight::default();
        let asked = AtomicUsize::new(0);
        let ask = async || {
            let number = asked.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            number
        };
        let all = ["a", "a", "a", "b"]
            .iter()
            .map(|key| questions.share(key, ask));
        assert_eq!(futures_util::future::join_all(all).await, [0, 2, 2, 1]);
        assert!(questions.shards.iter().all(|shard| shard.lock().is_empty()));
    }
}
