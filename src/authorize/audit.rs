//! Access events, gathered in memory and stored in batches, off the request path. The events of a
//! change to the Index do not come here: they are stored in its transaction.

use std::collections::BTreeMap;

use foldhash::HashMap;
use icefront_core::audit::{AccessEvent, AccessOutcome, Decision};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Error;
use icefront_core::time::Millis;
use icefront_index::Index;
use icefront_runtime::concurrency::PerThread;
use icefront_runtime::telemetry::METRICS;
use parking_lot::Mutex;

use super::call::Call;
use super::pending_audit::{EventContext, PendingAudit, count_breach};

/// How many events can wait for the Index. Further ones go to the log instead.
const MAX_WAITING: usize = 50_000;

const LOAD_TABLE: &str = "load_table";

/// How often one read was repeated since the last flush, with the time and id of its first request.
struct Tally {
    at: Millis,
    request_id: Box<str>,
    count: i64,
}

/// The tallies of reads, by decision and route.
type Reads = HashMap<(Decision, &'static str), Tally>;

/// The access events that have yet to be stored.
#[derive(Default)]
pub struct Audit {
    /// Each thread counts its own reads, so that loads do not contend for a lock.
    reads: PerThread<Reads>,
    writes: Mutex<Vec<AccessEvent>>,
    /// The events that a flush has taken and the Index has not. A flush holds this lock throughout.
    unstored: tokio::sync::Mutex<Vec<AccessEvent>>,
}

impl Audit {
    /// Takes every thread's tallies, and merges them.
    fn take_reads(&self) -> Reads {
        let mut merged = Reads::default();
        for mut of_thread in self.reads.all() {
            let taken = std::mem::take(&mut *of_thread);
            // That thread's requests need not wait for the merge.
            drop(of_thread);

            for (key, mut tally) in taken {
                if let Some(other) = merged.remove(&key) {
                    let count = tally.count + other.count;
                    if other.at < tally.at {
                        tally = other;
                    }
                    tally.count = count;
                }
                merged.insert(key, tally);
            }
        }
        merged
    }

    /// Takes the decisions of a request. Those of a read are counted at once, and those of a write
    /// wait for [`Self::finish`].
    pub(super) fn record(&self, call: &Call, decisions: Vec<Decision>) {
        call.trace.note_decisions(&decisions, call.label.as_ref());
        let labelled = decisions.into_iter().map(|mut decision| {
            decision.operation = decision.operation.or_else(|| call.label.clone());
            decision
        });
        if let Some(mut pending) = call.pending_audit() {
            pending.decisions.extend(labelled);
            return;
        }

        let new_tally = |count| Tally {
            at: call.arrived,
            request_id: call.trace.id().into(),
            count,
        };
        let mut reads = self.reads.lock_local();
        for decision in labelled {
            count_breach(&decision);
            let key = (decision, call.action);
            if reads.len() < MAX_WAITING || reads.contains_key(&key) {
                reads.entry(key).or_insert_with(|| new_tally(0)).count += 1;
            } else {
                log_lost(&read_event(key, &new_tally(1)));
            }
        }
    }

    /// Takes the events of a request that could change something, now that its answer is known.
    pub fn finish(&self, call: &Call, failure: Option<&Error>) {
        let pending = match call.pending_audit() {
            Some(mut pending) => std::mem::take(&mut *pending),
            None => PendingAudit::default(),
        };
        let events = pending.finish(&call.event_context(), failure);

        let mut writes = self.writes.lock();
        if writes.len() < MAX_WAITING {
            writes.extend(events);
        } else {
            events.iter().for_each(log_lost);
        }
    }

    /// Stores the waiting events. What the Index does not take now is kept for the next flush.
    pub(super) async fn flush(&self, index: &Index) {
        let mut unstored = self.unstored.lock().await;
        let reads = self.take_reads();
        let loads = last_loads(&reads);
        let writes = std::mem::take(&mut *self.writes.lock());
        unstored.extend(
            reads
                .into_iter()
                .map(|(key, tally)| read_event(key, &tally)),
        );
        unstored.extend(writes);

        while !unstored.is_empty() {
            let batch = unstored.len().min(index.event_batch());
            if index.store_events(&unstored[..batch]).await.is_err() {
                let excess = unstored.len().saturating_sub(MAX_WAITING);
                for event in unstored.drain(..excess) {
                    log_lost(&event);
                }
                return;
            }

            let stored = unstored.drain(..batch);
            let count = stored.map(|event| event.count.unsigned_abs()).sum();
            METRICS.events_written.inc_by(count);
        }
        if !loads.is_empty() {
            let _ = index.store_reads(&loads).await;
        }
    }

    /// Flushes for the last time, and logs what the Index does not take.
    pub(super) async fn close(&self, index: &Index) {
        self.flush(index).await;
        let mut unstored = self.unstored.lock().await;
        for event in unstored.drain(..) {
            log_lost(&event);
        }
    }
}

/// When each table in these reads was last loaded, to within the time between two flushes.
fn last_loads(reads: &Reads) -> BTreeMap<ObjectId, Millis> {
    let mut loads = BTreeMap::new();
    for ((decision, action), tally) in reads {
        if *action == LOAD_TABLE
            && decision.outcome == AccessOutcome::Allowed
            && let Some(table) = decision.subject.object
        {
            let last = loads.entry(table).or_insert(tally.at);
            *last = tally.at.max(*last);
        }
    }
    loads
}

/// The one event that stands for all the reads in a tally.
fn read_event((decision, action): (Decision, &'static str), tally: &Tally) -> AccessEvent {
    let context = EventContext {
        at: tally.at,
        action,
        request_id: &tally.request_id,
    };
    AccessEvent {
        count: tally.count,
        ..context.event(decision)
    }
}

/// Logs and counts an event that cannot be stored.
fn log_lost(event: &AccessEvent) {
    METRICS.events_lost.inc_by(event.count.unsigned_abs());
    tracing::error!(?event, "an access event could not be stored");
}
