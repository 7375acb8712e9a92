//! Access events, gathered in memory and stored in batches, off the request path.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use http::HeaderValue;
use uuid::Uuid;

use super::Call;
use crate::index::Index;
use crate::model::{AccessEvent, Decision, Millis, Subject};
use crate::telemetry::METRICS;

/// How many events wait for the Index before further ones go to the log instead.
const MAX_WAITING: usize = 50_000;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    decision: Decision,
    action: &'static str,
    /// Set for a write, which never shares an event.
    request: Option<HeaderValue>,
}

struct Tally {
    at: Millis,
    request_id: Box<str>,
    count: i64,
}

#[derive(Default)]
pub struct Audit {
    fresh: Mutex<HashMap<Key, Tally>>,
    unstored: tokio::sync::Mutex<Vec<AccessEvent>>,
}

impl Audit {
    pub fn record(&self, call: &Call, decisions: Vec<Decision>) {
        let first = || Tally { at: call.arrived, request_id: call.trace.id().into(), count: 0 };
        let mut fresh = self.fresh.lock().unwrap_or_else(PoisonError::into_inner);
        for mut decision in decisions {
            decision.operation = decision.operation.or_else(|| call.label.clone());
            let key = Key {
                decision,
                action: call.action,
                request: call.writes.then(|| call.trace.request_id.clone()),
            };
            if fresh.len() < MAX_WAITING || fresh.contains_key(&key) {
                fresh.entry(key).or_insert_with(first).count += 1;
            } else {
                lose(&event(key, Tally { count: 1, ..first() }));
            }
        }
    }

    /// What the Index does not take now is kept for the next time.
    pub async fn flush(&self, index: &Index) {
        let mut unstored = self.unstored.lock().await;
        let fresh = std::mem::take(&mut *self.fresh.lock().unwrap_or_else(PoisonError::into_inner));
        let mut fresh: Vec<_> = fresh.into_iter().collect();
        fresh.sort_by_key(|(_, tally)| tally.at);
        unstored.extend(fresh.into_iter().map(|(key, tally)| event(key, tally)));
        let excess = unstored.len().saturating_sub(MAX_WAITING);
        unstored.drain(..excess).for_each(|event| lose(&event));
        while !unstored.is_empty() {
            let batch = unstored.len().min(Index::EVENT_BATCH);
            if index.store_events(&unstored[..batch]).await.is_err() {
                return;
            }
            METRICS
                .events_written
                .inc_by(unstored.drain(..batch).map(|event| event.count.unsigned_abs()).sum());
        }
    }

    pub async fn close(&self, index: &Index) {
        self.flush(index).await;
        self.unstored.lock().await.drain(..).for_each(|event| lose(&event));
    }
}

fn event(Key { decision, action, .. }: Key, tally: Tally) -> AccessEvent {
    let (object, names) = match decision.subject {
        Subject::Object(id) => (Some(id), Vec::new()),
        Subject::Names(names) => (None, names),
    };
    AccessEvent {
        id: Uuid::now_v7().simple().to_string(),
        at: tally.at,
        workspace: decision.workspace,
        principal: decision.principal.to_string(),
        on_behalf_of: decision.on_behalf_of.map(|name| name.to_string()),
        action: action.to_owned(),
        object,
        names,
        privilege: decision.privilege,
        outcome: decision.outcome,
        operation: decision.operation,
        request_id: tally.request_id.into(),
        count: tally.count,
    }
}

fn lose(event: &AccessEvent) {
    METRICS.events_lost.inc_by(event.count.unsigned_abs());
    tracing::error!(?event, "an access event could not be stored");
}
