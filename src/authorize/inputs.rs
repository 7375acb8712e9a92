//! What was read under an operation id, gathered in memory and stored in batches, off the request path.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use icefront_core::access::Access;
use icefront_core::catalog::Object;
use icefront_core::ledger::Input;
use icefront_core::time::Millis;
use icefront_index::Index;

use super::call::Call;

/// How many loads wait for the Index before further ones go to the log instead.
const MAX_WAITING: usize = 50_000;
const BATCH: usize = 1000;

#[derive(Default)]
pub struct Inputs {
    waiting: Mutex<BTreeMap<Input, Millis>>,
    storing: tokio::sync::Mutex<()>,
}

impl Inputs {
    fn waiting(&self) -> MutexGuard<'_, BTreeMap<Input, Millis>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, call: &Call, access: &Access<'_>, object: Object<'_>) {
        let Some(operation) = call.label.clone() else {
            return;
        };
        let input = Input {
            workspace: access.workspace.id,
            operation,
            object: object.id(),
            reader: access.caller.id,
        };
        let mut waiting = self.waiting();
        if waiting.len() < MAX_WAITING {
            waiting.entry(input).or_insert(call.arrived);
        } else {
            tracing::error!(?input, "a load could not be stored for lineage");
        }
    }

    /// What the Index does not take now is kept for the next time.
    pub async fn flush(&self, index: &Index) {
        let _one_at_a_time = self.storing.lock().await;
        let all: Vec<_> = self.waiting().clone().into_iter().collect();
        for batch in all.chunks(BATCH) {
            if index.store_inputs(batch).await.is_err() {
                return;
            }
            let mut waiting = self.waiting();
            for (input, _) in batch {
                waiting.remove(input);
            }
        }
    }
}
