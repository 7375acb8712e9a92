//! Batching, for work that costs as much for many items as for one, such as a write to the disk.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// The most items in a batch. A much longer one could make all of its callers time out.
const MAX_BATCH: usize = 256;

/// Runs submitted items in batches, one batch at a time.
///
/// Items that arrive during a batch make up the next. So a lone item does not wait, and every item
/// is in a batch that began after it was submitted.
pub struct Batches<In, Out>(Arc<Shared<In, Out>>);

struct Shared<In, Out> {
    run: Box<dyn Fn(Vec<In>) -> BoxFuture<'static, Vec<Out>> + Send + Sync>,
    queue: Mutex<Queue<In, Out>>,
}

struct Queue<In, Out> {
    waiting: Vec<(In, oneshot::Sender<Out>)>,
    running: bool,
}

impl<In: Send + 'static, Out: Send + 'static> Batches<In, Out> {
    /// Makes batches for `run`, which returns one result for each item, in the items' order.
    pub fn new<Run>(run: impl Fn(Vec<In>) -> Run + Send + Sync + 'static) -> Self
    where
        Run: Future<Output = Vec<Out>> + Send + 'static,
    {
        let queue = Mutex::new(Queue {
            waiting: Vec::new(),
            running: false,
        });
        Self(Arc::new(Shared {
            run: Box::new(move |items| run(items).boxed()),
            queue,
        }))
    }

    /// Adds an item to the next batch, and returns its result, or `None` if the batch gave none. If
    /// this is cancelled before the batch begins, the item is left out.
    pub async fn submit(&self, item: In) -> Option<Out> {
        let (sender, result) = oneshot::channel();
        let was_running = {
            let mut queue = self.0.queue.lock();
            queue.waiting.push((item, sender));
            std::mem::replace(&mut queue.running, true)
        };
        if !was_running {
            tokio::spawn(self.0.clone().run_until_empty());
        }
        result.await.ok()
    }
}

impl<In, Out> Shared<In, Out> {
    /// Takes the next items whose callers still wait. If there are none, the queue stops running.
    fn next_batch(&self) -> Option<(Vec<In>, Vec<oneshot::Sender<Out>>)> {
        let mut queue = self.queue.lock();
        queue.waiting.retain(|(_, sender)| !sender.is_closed());
        let size = queue.waiting.len().min(MAX_BATCH);

        if size == 0 {
            queue.running = false;
            return None;
        }
        Some(queue.waiting.drain(..size).unzip())
    }

    async fn run_until_empty(self: Arc<Self>) {
        while let Some((items, senders)) = self.next_batch() {
            // A batch that panics gives no results, and the next one still runs.
            let batch = std::panic::AssertUnwindSafe((self.run)(items));
            let results = batch.catch_unwind().await.unwrap_or_default();
            for (sender, result) in senders.into_iter().zip(results) {
                let _ = sender.send(result);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn items_that_come_together_share_a_batch_and_each_gets_its_own_result() {
        let batches = Batches::new(async |items: Vec<usize>| {
            assert!(!items.contains(&0), "a batch that fails");
            items.iter().map(|item| (*item, items.len())).collect()
        });
        assert_eq!(batches.submit(0).await, None);
        let results = tokio::join!(batches.submit(1), batches.submit(2));
        assert_eq!(results, (Some((1, 2)), Some((2, 2))));
    }
}
