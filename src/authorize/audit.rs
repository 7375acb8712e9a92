//! Access events, gathered in memory and stored in batches, off the request path. Those of a change to the Index do
//! not come here: they are stored in its transaction.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use icefront_core::audit::{AccessEvent, Decision};
use icefront_core::error::Error;
use icefront_core::time::Millis;
use icefront_index::Index;
use icefront_runtime::concurrency::PerThread;
use icefront_runtime::telemetry::METRICS;

use super::call::Call;
use super::trail::{Occasion, count_breach};

/// How many events wait for the Index before further ones go to the log instead.
const MAX_WAITING: usize = 50_000;

/// Equal reads, since the last flush.
struct Tally {
    at: Millis,
    request_id: Box<str>,
    count: i64,
}

/// By decision and route.
type Reads = HashMap<(Decision, &'static str), Tally>;

#[derive(Default)]
pub struct Audit {
    reads: PerThread<Reads>,
    writes: Mutex<Vec<AccessEvent>>,
    unstored: tokio::sync::Mutex<Vec<AccessEvent>>,
}

impl Audit {
    fn writes(&self) -> MutexGuard<'_, Vec<AccessEvent>> {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_reads(&self) -> Reads {
        let mut all = Reads::default();
        for (key, tally) in self
            .reads
            .all()
            .flat_map(|mut reads| std::mem::take(&mut *reads))
        {
            let merged = match all.remove(&key) {
                Some(other) => Tally {
                    count: tally.count + other.count,
                    ..std::cmp::min_by_key(tally, other, |one| one.at)
                },
                None => tally,
            };
            all.insert(key, merged);
        }
        all
    }

    pub(super) fn record(&self, call: &Call, decisions: Vec<Decision>) {
        let labelled = decisions.into_iter().map(|mut decision| {
            decision.operation = decision.operation.or_else(|| call.label.clone());
            decision
        });
        if let Some(mut trail) = call.trail() {
            return trail.decisions.extend(labelled);
        }
        let first = || Tally {
            at: call.arrived,
            request_id: call.trace.id().into(),
            count: 0,
        };
        let mut reads = self.reads.own();
        for key in labelled
            .inspect(count_breach)
            .map(|decision| (decision, call.action))
        {
            if reads.len() < MAX_WAITING || reads.contains_key(&key) {
                reads.entry(key).or_insert_with(first).count += 1;
            } else {
                lose(&read_event((
                    key,
                    Tally {
                        count: 1,
                        ..first()
                    },
                )));
            }
        }
    }

    /// Takes the events of a request that could change something, now that its answer is known.
    pub fn finish(&self, call: &Call, failure: Option<&Error>) {
        let trail = call
            .trail()
            .map(|mut trail| std::mem::take(&mut *trail))
            .unwrap_or_default();
        let events = trail.finish(&call.occasion(), failure);
        let mut writes = self.writes();
        if writes.len() < MAX_WAITING {
            writes.extend(events)
        } else {
            events.iter().for_each(lose)
        }
    }

    /// What the Index does not take now is kept for the next time.
    pub(super) async fn flush(&self, index: &Index) {
        let mut unstored = self.unstored.lock().await;
        let reads = self.take_reads();
        let writes = std::mem::take(&mut *self.writes());
        unstored.extend(reads.into_iter().map(read_event).chain(writes));
        while !unstored.is_empty() {
            let batch = unstored.len().min(Index::EVENT_BATCH);
            if index.store_events(&unstored[..batch]).await.is_err() {
                let excess = unstored.len().saturating_sub(MAX_WAITING);
                return unstored.drain(..excess).for_each(|event| lose(&event));
            }
            METRICS.events_written.inc_by(
                unstored
                    .drain(..batch)
                    .map(|event| event.count.unsigned_abs())
                    .sum(),
            );
        }
    }

    pub(super) async fn close(&self, index: &Index) {
        self.flush(index).await;
        self.unstored
            .lock()
            .await
            .drain(..)
            .for_each(|event| lose(&event));
    }
}

fn read_event(((decision, action), tally): ((Decision, &'static str), Tally)) -> AccessEvent {
    let occasion = Occasion {
        at: tally.at,
        action,
        request_id: &tally.request_id,
    };
    AccessEvent {
        count: tally.count,
        ..occasion.event(decision)
    }
}

fn lose(event: &AccessEvent) {
    METRICS.events_lost.inc_by(event.count.unsigned_abs());
    tracing::error!(?event, "an access event could not be stored");
}
