//! The objects that were read under an operation id, for lineage. They are gathered in memory and
//! stored in batches, off the request path.

use std::collections::BTreeMap;

use icefront_core::access::Access;
use icefront_core::catalog::Object;
use icefront_core::ledger::Input;
use icefront_core::time::Millis;
use icefront_index::Index;
use parking_lot::Mutex;

use super::call::Call;

/// How many inputs can wait for the Index. Further ones go to the log instead.
const MAX_WAITING: usize = 50_000;
/// How many inputs are stored at a time.
const BATCH: usize = 1000;

/// The inputs that have yet to be stored.
#[derive(Default)]
pub(super) struct Inputs {
    /// Each input, with the time when it was first read.
    waiting: Mutex<BTreeMap<Input, Millis>>,
    /// Held during a flush, so that only one runs at a time.
    storing: tokio::sync::Mutex<()>,
}

impl Inputs {
    /// Records a read, if the request has an operation id.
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

        let mut waiting = self.waiting.lock();
        if waiting.len() < MAX_WAITING {
            waiting.entry(input).or_insert(call.arrived);
        } else {
            tracing::error!(?input, "a load could not be stored for lineage");
        }
    }

    /// Stores the waiting inputs. What the Index does not take now is kept for the next flush.
    pub async fn flush(&self, index: &Index) {
        let _one_at_a_time = self.storing.lock().await;
        let all: Vec<_> = self.waiting.lock().clone().into_iter().collect();
        for batch in all.chunks(BATCH) {
            if index.store_inputs(batch).await.is_err() {
                return;
            }
            let mut waiting = self.waiting.lock();
            for (input, _) in batch {
                waiting.remove(input);
            }
        }
    }
}
